//! Where Siesta keeps things: one data folder per instance, and one cache that all share.

use std::{
    fs::{self, File, TryLockError},
    io::{ErrorKind, Write},
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use nix::unistd;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::{privileges, settings};

pub const SECRET_FILE: &str = "secret";
pub const PASSWORD_FILE: &str = "postgres-password";
pub const TOKEN_FILE: &str = "token";
pub const OBJECTS_FOLDER: &str = "objects";
const ADDRESSES_FILE: &str = "server.json";
const LOCK_FILE: &str = "services.lock";
/// How long a server waits for the lock. A client command holds it for a moment, to see whether a server does.
const LOCK_TIMEOUT: Duration = Duration::from_millis(250);
const STICKY: u32 = 0o1000;

#[derive(Clone)]
pub struct Folders {
    pub data: PathBuf,
    pub cache: PathBuf,
}

/// Where a running server and its services listen. It is kept in a file, so that client commands can find them.
#[derive(Default, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Addresses {
    pub url: Option<String>,
    pub database_url: Option<String>,
    pub temporal_address: Option<String>,
    pub temporal_ui: Option<String>,
}

impl Folders {
    /// Chooses both folders. Root's defaults are under `/var`, as its home is closed to the user that Siesta runs as.
    pub fn locate(data: Option<PathBuf>) -> Result<Self> {
        let choose = |given: Option<PathBuf>, for_root: &str, for_user: Option<PathBuf>| {
            let default = if privileges::is_root() { Some(for_root.into()) } else { for_user };
            let folder = given
                .or(default.map(|base| base.join("siesta")))
                .context("HOME is not set, so there is no default folder")?;
            anyhow::Ok(std::path::absolute(folder)?)
        };
        Ok(Self {
            data: choose(data, "/var/lib", dirs::data_dir())?,
            cache: choose(settings::text("SIESTA_CACHE_DIR")?.map(Into::into), "/var/cache", dirs::cache_dir())?,
        })
    }

    pub fn database(&self) -> PathBuf {
        self.data.join("postgres")
    }

    /// Reads a secret, first making a random one if there is none. Processes that start together agree on it.
    pub fn ensure_secret(&self, name: &str) -> Result<String> {
        let path = self.data.join(name);
        if !path.exists() {
            match self.draft(name, &format!("{}\n", random_secret()))?.persist_noclobber(&path) {
                Err(lost) if lost.error.kind() != ErrorKind::AlreadyExists => return Err(lost.error.into()),
                _ => self.sync()?,
            }
        }
        self.read_secret(name)
    }

    /// Replaces a file in the data folder with one that only its owner can read. A power cut leaves the old or the new.
    pub fn write(&self, name: &str, text: &str) -> Result<()> {
        self.draft(name, text)?.persist(self.data.join(name))?;
        self.sync()
    }

    fn draft(&self, name: &str, text: &str) -> Result<NamedTempFile> {
        let written = NamedTempFile::new_in(&self.data).and_then(|draft| {
            draft.as_file().write_all(text.as_bytes())?;
            draft.as_file().sync_all()?;
            Ok(draft)
        });
        written.with_context(|| format!("writing {}", self.data.join(name).display()))
    }

    /// Flushes the data folder itself, without which a new file's name may not outlast a power cut.
    pub fn sync(&self) -> Result<()> {
        File::open(&self.data)?.sync_all().with_context(|| format!("writing {}", self.data.display()))
    }

    pub fn read_secret(&self, name: &str) -> Result<String> {
        let path = self.data.join(name);
        let secret =
            fs::read_to_string(&path).with_context(|| format!("reading {}", path.display()))?.trim().to_owned();
        if secret.is_empty() {
            bail!("{} is empty", path.display());
        }
        Ok(secret)
    }

    /// Takes the lock that is held for as long as the embedded services run.
    pub fn lock_services(&self) -> Result<File> {
        let lock = File::create(self.data.join(LOCK_FILE))?;
        let deadline = Instant::now() + LOCK_TIMEOUT;
        while lock.try_lock().is_err() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(10));
        }
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                bail!(
                    "Siesta is already running on {}. Stop it, or give this one another --data-dir",
                    self.data.display()
                )
            }
            locked => locked?,
        }
        self.withdraw_addresses();
        Ok(lock)
    }

    pub fn publish_addresses(&self, addresses: &Addresses) -> Result<()> {
        self.write(ADDRESSES_FILE, &serde_json::to_string_pretty(addresses)?)
    }

    /// The running server's addresses. The file counts only while the lock is held: a server that was killed leaves it
    /// behind, and other programs may have those ports by now.
    pub fn addresses(&self) -> Option<Addresses> {
        if File::open(self.data.join(LOCK_FILE)).is_ok_and(|lock| lock.try_lock_shared().is_ok()) {
            return None;
        }
        serde_json::from_slice(&fs::read(self.data.join(ADDRESSES_FILE)).ok()?).ok()
    }

    pub fn withdraw_addresses(&self) {
        let _ = fs::remove_file(self.data.join(ADDRESSES_FILE));
    }

    /// Makes a folder for this process alone, which lasts while the returned lock is held. The folders of processes
    /// that have died are removed.
    pub fn scratch(&self) -> Result<(PathBuf, File)> {
        let all = self.data.join("scratch");
        fs::create_dir_all(&all)?;
        let one_at_a_time = File::open(&all)?;
        one_at_a_time.lock()?;
        for other in fs::read_dir(&all)?.flatten().map(|entry| entry.path()) {
            if File::open(&other).is_ok_and(|folder| folder.try_lock().is_ok()) {
                let _ = fs::remove_dir_all(other);
            }
        }
        let own = tempfile::tempdir_in(&all)?.keep();
        let in_use = File::open(&own)?;
        in_use.lock()?;
        Ok((own, in_use))
    }
}

/// Makes the data folder, and gives it to the user that Siesta will run as.
pub fn prepare_data_folder(data: &Path) -> Result<()> {
    let user = privileges::run_user()?;
    let made = data
        .parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| fs::DirBuilder::new().recursive(true).mode(0o700).create(data));
    made.with_context(|| format!("the data folder {} cannot be made", data.display()))?;
    let Some(user) = user else { return Ok(()) };
    let has_other_owner = fs::metadata(data).is_ok_and(|folder| folder.uid() != user.uid.as_raw());
    if !has_other_owner {
        return Ok(());
    }
    let has_own_files = data.join(SECRET_FILE).is_file() || data.join(PASSWORD_FILE).is_file();
    if has_own_files && data.join("scratch").is_dir() {
        return privileges::chown_tree(&data.canonicalize()?, &user);
    }
    let has_folders =
        fs::read_dir(data)?.flatten().any(|entry| entry.path().is_dir() && entry.file_name() != "lost+found");
    if has_folders || fs::metadata(data)?.mode() & STICKY != 0 || dirs::home_dir() == Some(data.canonicalize()?) {
        bail!(
            "{} is in use for other things, so it is not given to the user {}. Name a new folder",
            data.display(),
            user.name
        );
    }
    Ok(unistd::chown(data, Some(user.uid), Some(user.gid))?)
}

pub fn random_secret() -> String {
    hex::encode(rand::random::<[u8; 24]>())
}
