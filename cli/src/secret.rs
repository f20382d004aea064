//! The secret that encrypts saved keys and environment values. Siesta runs only with the one that its database knows.

use std::fs;

use anyhow::{Context, Result, bail};
use siesta_store::{MovedEnv, Sealer, SecretCheck, Store};

use crate::{
    block_on,
    folders::{Folders, SECRET_FILE},
    roles::{Needs, Prepared},
    services::Embedded,
    settings::Settings,
};

pub const REPLACE_COMMAND: &str = "replace-secret";
const IF_LOST: &str = "Nothing has been changed. If the secret is lost for good, `siesta replace-secret` goes on \
                       without the saved model keys and environment values";

/// The file is made for a new data folder, and after that only by `siesta replace-secret`.
pub fn find(command: &str, folders: &Folders, settings: &Settings) -> Result<String> {
    let path = folders.data.join(SECRET_FILE);
    // Asked first, as a process that starts beside this one makes the file and then the database.
    let has_database = folders.database().exists();
    if !has_database {
        folders.kept_secret(SECRET_FILE)?;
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
    folders.kept_secret(SECRET_FILE)
}

pub async fn check(prepared: &Prepared, store: &Store) -> Result<()> {
    if store.check_secret(&Sealer::new(&prepared.secret)).await? == SecretCheck::Matches {
        return Ok(());
    }
    let path = prepared.folders.data.join(SECRET_FILE);
    let path = path.display();
    if prepared.settings.secret.is_some() {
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

/// `siesta replace-secret`.
pub fn replace(folders: Folders) -> Result<()> {
    let settings = Settings::from_environment()?;
    let has_outside_database = settings.database_url.is_some();
    if !has_outside_database && !folders.database().exists() {
        bail!("{} holds no database. Give --data-dir or SIESTA_DATABASE_URL", folders.data.display());
    }
    let needs = if has_outside_database { Needs::ProgramsForLocalSandboxes } else { Needs::Programs };
    let prepared = Prepared::new(REPLACE_COMMAND, folders, settings, needs)?;
    let _lock = prepared.folders.lock_services()?;
    let MovedEnv { set_aside, brought_back } = block_on(async {
        let embedded = Embedded::start_postgres(&prepared).await?;
        let replaced = async {
            let url = prepared.settings.database_url.as_ref().or(embedded.addresses.database_url.as_ref());
            let store = Store::connect(url.context("no database")?).await?;
            Ok(store.replace_secret(&Sealer::new(&prepared.secret)).await?)
        };
        let replaced = replaced.await;
        embedded.stop().await;
        replaced
    })?;
    let source = match prepared.settings.secret {
        Some(_) => "SIESTA_SECRET".into(),
        None => prepared.folders.data.join(SECRET_FILE).display().to_string(),
    };
    println!(
        "Siesta now uses the secret in {source}.\n\
         Projects whose environment values were set aside: {set_aside}. Brought back: {brought_back}.\n\
         Values and model keys that were saved with another secret must be entered again. If that secret turns up, \
         put it in place and run this command again."
    );
    Ok(())
}
