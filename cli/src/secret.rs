//! The secret that encrypts saved keys and environment values. Siesta runs only with the one that its database knows.

use std::fs;

use anyhow::{Result, bail};
use siesta_store::{Sealer, SecretCheck, Store};

use crate::{
    folders::{Folders, SECRET_FILE},
    settings::Settings,
};

pub const REPLACE_COMMAND: &str = "replace-secret";
const IF_LOST: &str = "Nothing has been changed. If the secret is lost for good, `siesta replace-secret` goes on \
                       without the saved model keys and environment values";

/// Reads the secret from the settings or its file. The file is made for a new data folder, and after that only by
/// `siesta replace-secret`.
pub fn find(command: &str, folders: &Folders, settings: &Settings) -> Result<String> {
    let path = folders.data.join(SECRET_FILE);
    // This is asked first, as a process that starts beside this one makes the file and then the database.
    let has_database = folders.database().exists();
    if !has_database {
        folders.ensure_secret(SECRET_FILE)?;
    }
    if let Some(secret) = &settings.secret {
        return Ok(secret.clone());
    }
    let is_blank = fs::read(&path).is_ok_and(|bytes| bytes.trim_ascii().is_empty());
    if is_blank || !path.try_exists()? {
        if command != REPLACE_COMMAND {
            let state = if is_blank { "empty" } else { "missing" };
            bail!("{} is {state}. Put it back from a backup, or set SIESTA_SECRET to it. {IF_LOST}", path.display());
        }
        if is_blank {
            fs::remove_file(&path)?;
        }
    }
    folders.ensure_secret(SECRET_FILE)
}

/// Fails unless `secret` is the one that the database is used with. The error says where it was read from.
pub async fn check(secret: &str, folders: &Folders, settings: &Settings, store: &Store) -> Result<()> {
    if store.check_secret(&Sealer::new(secret)).await? == SecretCheck::Matches {
        return Ok(());
    }
    let path = folders.data.join(SECRET_FILE);
    let path = path.display();
    if settings.secret.is_some() {
        bail!(
            "SIESTA_SECRET is not the secret that this database is used with. Set it to that one, or unset it if \
             that one is in {path}. {IF_LOST}"
        );
    }
    bail!(
        "{path} does not hold the secret that this database is used with. Put that one back, or set SIESTA_SECRET to \
         it. {IF_LOST}"
    )
}
