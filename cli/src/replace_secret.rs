//! `siesta replace-secret`: goes on with a new secret when the one that the database knows is lost.

use anyhow::{Context, Result, bail};
use siesta_store::{MovedEnv, Sealer, Store};

use crate::{
    block_on,
    folders::{Folders, SECRET_FILE},
    prepared::{Needs, Prepared},
    secret::REPLACE_COMMAND,
    services::Embedded,
    settings::Settings,
};

pub fn run(folders: Folders) -> Result<()> {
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
         Values, model keys and git tokens that were saved with another secret must be entered again. If that secret turns up, \
         put it in place and run this command again."
    );
    Ok(())
}
