//! `siesta backup`: the embedded stack as one `.tar.gz`. Temporal's file is left out, as the log is enough.

use std::{
    collections::HashSet,
    fs::{self, File},
    io::{self, BufReader, ErrorKind},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    process::Command,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use flate2::{Compression, bufread::GzDecoder, write::GzEncoder};
use siesta_store::{BackupHold, Store};
use url::Url;

use crate::{
    block_on,
    folders::{Folders, OBJECTS_FOLDER, SECRET_FILE, TOKEN_FILE},
    install,
    prepared::{Needs, Prepared},
    services::Embedded,
    settings::{self, Settings},
};

/// The database's dump in the archive. Its name holds the version of the backup's format.
const DUMP: &str = "database-1.dump";
const SAVES_TIMEOUT: Duration = Duration::from_secs(120);
const POLL_EVERY: Duration = Duration::from_millis(200);

#[derive(clap::Subcommand)]
pub enum Backup {
    /// Save accounts, logs, history, apps' data and secrets, whether Siesta is running or not
    Create { file: PathBuf },
    /// Fill a new data folder from a backup
    Restore { file: PathBuf },
}

type Archive<'a> = tar::Builder<GzEncoder<&'a File>>;

/// Creates or restores a backup. Its file is opened first, as the user who asked, because root is given up soon after.
pub fn run(folders: Folders, backup: Backup) -> Result<()> {
    let settings = Settings::from_environment()?;
    ensure!(
        settings.database_url.is_none() && settings.store_url.is_none(),
        "this is for the embedded stack. With SIESTA_DATABASE_URL or SIESTA_STORE_URL, use those services' own backups"
    );
    let has_database = folders.database().exists();
    let data = folders.data.display().to_string();
    let prepare = || Prepared::new("backup", folders, settings, Needs::Programs);
    match backup {
        Backup::Create { file: path } => {
            ensure!(has_database, "{data} holds no database. Name the server's folder with --data-dir");
            let file = File::options().write(true).create_new(true).mode(0o600).open(&path);
            let file = file.with_context(|| format!("{} cannot be made", path.display()))?;
            prepare()
                .and_then(|prepared| block_on(create(&prepared, &file)))
                .inspect_err(|_| _ = fs::remove_file(&path))?;
            println!("Saved {}. It holds the server's secrets, so keep it private.", path.display());
            if settings::text("SIESTA_SECRET")?.is_some() {
                println!("It lacks SIESTA_SECRET. Keep that too: saved keys and environment values need it.");
            }
        }
        Backup::Restore { file: path } => {
            ensure!(!has_database, "{data} holds a database already. Restore into a new folder, with --data-dir");
            let file = File::open(&path).with_context(|| format!("{} cannot be read", path.display()))?;
            let prepared = prepare()?;
            block_on(restore(&prepared, file))?;
            println!("Restored into {data}. Jobs that were open are cancelled, as they may have gone on since.");
        }
    }
    Ok(())
}

async fn create(prepared: &Prepared, file: &File) -> Result<()> {
    let folders = &prepared.folders;
    let Ok(_lock) = folders.lock_services() else {
        let url = folders.addresses().and_then(|running| running.database_url);
        let url = url.context("Siesta is starting or stopping. Try again")?;
        let mut hold = BackupHold::take(&url).await?;
        save_apps(&mut hold, SAVES_TIMEOUT).await;
        return write(prepared, &url, file);
    };
    with_postgres(prepared, async |url| {
        // No worker runs, so this only tells of the sandboxes that a crash has left.
        save_apps(&mut BackupHold::take(url).await?, Duration::ZERO).await;
        write(prepared, url, file)
    })
    .await
}

/// Has the workers save every running app's data. A backup that lacks the last seconds of it is still better than none.
async fn save_apps(hold: &mut BackupHold, timeout: Duration) {
    let deadline = Instant::now() + timeout;
    let unsaved = async {
        let asked = hold.ask_for_saves().await?;
        loop {
            let unsaved = hold.unsaved_since(asked).await?;
            if unsaved == 0 || Instant::now() >= deadline {
                return anyhow::Ok(unsaved);
            }
            tokio::time::sleep(POLL_EVERY).await;
        }
    };
    match unsaved.await {
        Ok(0) => {}
        Ok(count) => eprintln!("Apps that could not be saved now are in the backup as they were last saved: {count}."),
        Err(error) => eprintln!("Running apps are in the backup as they were last saved: {error}."),
    }
}

fn write(prepared: &Prepared, database_url: &str, file: &File) -> Result<()> {
    let data = &prepared.folders.data;
    let dump = prepared.scratch.join(DUMP);
    let mut archive = tar::Builder::new(GzEncoder::new(file, Compression::fast()));
    let mut saved = HashSet::new();
    // Objects are read twice: before the dump, in case a project is deleted meanwhile, and after it, to get every
    // object that the dump names.
    append_objects(&mut archive, data, &mut saved)?;
    install::run(postgres_tool(prepared, "pg_dump", database_url)?.args(["--format=custom", "--file"]).arg(&dump))?;
    append_objects(&mut archive, data, &mut saved)?;
    archive.append_path_with_name(dump, DUMP)?;
    for secret in [SECRET_FILE, TOKEN_FILE].into_iter().filter(|name| data.join(name).exists()) {
        archive.append_path_with_name(data.join(secret), secret)?;
    }
    Ok(archive.into_inner()?.finish()?.sync_all()?)
}

fn append_objects(archive: &mut Archive, data: &Path, saved: &mut HashSet<PathBuf>) -> Result<()> {
    for entry in walkdir::WalkDir::new(data.join(OBJECTS_FOLDER)) {
        let opened = entry.map_err(io::Error::from).and_then(|entry| Ok((File::open(entry.path())?, entry)));
        match opened {
            // The object store ends the name of what it is still writing with # and a number.
            Ok((mut object, entry))
                if entry.file_type().is_file()
                    && !entry.file_name().as_encoded_bytes().contains(&b'#')
                    && saved.insert(entry.path().into()) =>
            {
                archive.append_file(entry.path().strip_prefix(data)?, &mut object)?;
            }
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error.into()),
            _ => {}
        }
    }
    Ok(())
}

async fn restore(prepared: &Prepared, file: File) -> Result<()> {
    let folders = &prepared.folders;
    let unpacked = prepared.scratch.join("backup");
    let _lock = folders.lock_services()?;
    let mut archive = tar::Archive::new(GzDecoder::new(BufReader::new(file)));
    // The stream is read to its end, as gzip's checksum comes last.
    (archive.unpack(&unpacked).and_then(|()| io::copy(&mut archive.into_inner(), &mut io::sink())))
        .context("this is not a whole backup")?;
    ensure!(unpacked.join(DUMP).exists(), "this is no backup of Siesta's, or it is one of a later version");

    let restored = with_postgres(prepared, async |url| {
        let mut pg_restore = postgres_tool(prepared, "pg_restore", url)?;
        install::run(pg_restore.args(["--single-transaction", "--no-owner"]).arg(unpacked.join(DUMP)))?;
        Store::connect(url).await?.cancel_every_job().await?;
        for name in [OBJECTS_FOLDER, SECRET_FILE, TOKEN_FILE].into_iter().filter(|name| unpacked.join(name).exists()) {
            fs::rename(unpacked.join(name), folders.data.join(name)).with_context(|| format!("placing {name}"))?;
        }
        Ok(())
    });
    restored.await.inspect_err(|_| _ = fs::remove_dir_all(folders.database()))
}

async fn with_postgres(prepared: &Prepared, work: impl AsyncFnOnce(&str) -> Result<()>) -> Result<()> {
    let embedded = Embedded::start_postgres(prepared).await?;
    let done = work(embedded.addresses.database_url.as_deref().unwrap_or_default()).await;
    embedded.stop().await;
    done
}

/// A command for one of Postgres's tools. The password stays off the command line, which any user can read.
fn postgres_tool(prepared: &Prepared, name: &str, database_url: &str) -> Result<Command> {
    let mut url = Url::parse(database_url)?;
    let mut tool = Command::new(prepared.installed()?.programs.join("bin").join(name));
    tool.env_clear().env("PGPASSWORD", url.password().unwrap_or_default());
    let _ = url.set_password(None);
    tool.args(["--dbname", url.as_str()]);
    Ok(tool)
}
