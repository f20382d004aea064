//! What one sandbox keeps on disk.

use std::{
    fs::{self, File},
    io::{self, Write},
    os::fd::AsRawFd,
    path::PathBuf,
};

use nix::{
    fcntl::{FcntlArg, fcntl},
    libc,
    unistd::Pid,
};
use siesta_sandbox::{Grant, Host, template::MISSING_MARKER};
use tokio::net::UnixStream;

use crate::{Config, Overlay, disk};

pub const GUEST_SOCKET: &str = "guest.sock";
pub const PROXY_SOCKET: &str = "proxy.sock";

const CONFIG: &str = "config.json";
const KEEPER_LOCK: &str = "keeper.lock";
const GRANTS: &str = "grants.json";
const DISCONNECTED: &str = "disconnected";
const WARM: &str = "warm";
const MAX_MISSED_HOSTS: usize = 100;
const CLEAN_ROOMS: &str = "clean-rooms";
const ETC_FILES: &[(&str, &str)] = &[
    ("hosts", "127.0.0.1 localhost sandbox\n::1 localhost\n"),
    ("passwd", "app:x:1000:1000::/home/app:/bin/bash\n"),
    ("group", "app:x:1000:\n"),
];

#[derive(Clone)]
pub struct Folder(pub PathBuf);

impl Folder {
    /// The workspace's changes over the template, or all of it where overlays are not allowed.
    pub fn workspace(&self) -> PathBuf {
        self.0.join("workspace")
    }

    pub fn overlay_scratch(&self) -> PathBuf {
        self.0.join("overlay")
    }

    pub fn tmp(&self) -> PathBuf {
        self.0.join("tmp")
    }

    pub fn home(&self) -> PathBuf {
        self.0.join("home")
    }

    /// The folder of its clean rooms, each of which has limits of its own.
    pub fn clean_rooms_folder(&self) -> PathBuf {
        self.0.join(CLEAN_ROOMS)
    }

    pub fn clean_room(&self, epoch: u64) -> Self {
        Self(self.clean_rooms_folder().join(epoch.to_string()))
    }

    /// The epochs of the clean rooms that it has.
    pub fn clean_rooms(&self) -> Vec<u64> {
        let entries = fs::read_dir(self.clean_rooms_folder()).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
    }

    pub fn etc_files(&self) -> impl Iterator<Item = (&'static str, PathBuf)> {
        ETC_FILES.iter().map(|(name, _)| (*name, self.0.join(name)))
    }

    pub fn log(&self) -> PathBuf {
        self.0.join("keeper.log")
    }

    pub async fn prepare(&self, config: &Config) -> io::Result<()> {
        [self.workspace(), self.overlay_scratch(), self.tmp(), self.home()].iter().try_for_each(fs::create_dir_all)?;
        self.lay_out(config)?;
        if config.copies_template() {
            let mut copy = tokio::process::Command::new("cp");
            let copied = copy.arg("-a").arg(config.installed_template.join(".")).arg(self.workspace()).output().await?;
            if !copied.status.success() {
                return Err(io::Error::other(String::from_utf8_lossy(&copied.stderr)));
            }
        }
        Ok(())
    }

    /// Writes a copied template to the disk, so that a restart after a power cut finds it whole.
    pub async fn flush(&self, config: &Config) -> io::Result<()> {
        if config.copies_template() {
            let workspace = File::open(self.workspace())?;
            tokio::task::spawn_blocking(move || nix::unistd::syncfs(workspace)).await??;
        }
        Ok(())
    }

    /// Readies the folder of a sandbox that has stopped for a new keeper, with today's settings.
    pub fn reopen(&self, current: &Config) -> io::Result<()> {
        let made_with = self.config()?;
        let mut config = current.clone();
        // An overlay holds only changes, which mean something only over the template that they were made on.
        if made_with.overlay == Overlay::Copy {
            config.overlay = Overlay::Copy;
        } else if made_with.installed_template.exists() {
            config.overlay = Overlay::Mount;
            config.installed_template = made_with.installed_template;
        } else {
            // Its worker brings back from history what the template had given, and installs the packages again.
            config.installed_template = self.0.join("no-template");
            fs::create_dir_all(&config.installed_template)?;
            let packages = self.workspace().join("node_modules");
            match packages.symlink_metadata() {
                Ok(found) if found.is_dir() => disk::remove(&packages)?,
                Ok(_) => fs::remove_file(&packages)?,
                Err(_) => {}
            }
            fs::create_dir(packages)?;
            File::create(self.workspace().join(MISSING_MARKER))?.sync_all()?;
        }
        disk::remove(&self.overlay_scratch())?;
        // Nothing else is made again: an empty workspace in the place of a lost one would be saved over the app's data.
        fs::create_dir(self.overlay_scratch())?;
        self.lay_out(&config)
    }

    fn lay_out(&self, config: &Config) -> io::Result<()> {
        config.package_cache.iter().try_for_each(fs::create_dir_all)?;
        ETC_FILES.iter().try_for_each(|(name, content)| fs::write(self.0.join(name), content))?;
        File::create(self.missed_hosts())?;
        if config.is_clean_room {
            return fs::write(self.0.join(CONFIG), serde_json::to_vec(config)?);
        }
        self.write_config(config)
    }

    /// The settings are flushed and then renamed into place, as a restart after a power cut needs them whole.
    pub fn write_config(&self, config: &Config) -> io::Result<()> {
        let draft = self.0.join(format!("{CONFIG}.new"));
        let mut file = File::create(&draft)?;
        file.write_all(&serde_json::to_vec(config)?)?;
        file.sync_all()?;
        fs::rename(draft, self.0.join(CONFIG))?;
        File::open(&self.0)?.sync_all()
    }

    pub fn config(&self) -> io::Result<Config> {
        Ok(serde_json::from_slice(&fs::read(self.0.join(CONFIG))?)?)
    }

    /// The hosts that the owner approved. The list is empty if there is no file or it cannot be read.
    pub fn grants(&self) -> Vec<Grant> {
        let stored = fs::read(self.0.join(GRANTS)).unwrap_or_default();
        serde_json::from_slice(&stored).unwrap_or_default()
    }

    /// Replaces the grants. It does so by a rename, as the proxy may be reading them.
    pub fn set_grants(&self, grants: &[Grant]) -> io::Result<()> {
        let draft = self.0.join(format!("{GRANTS}.{}", std::process::id()));
        fs::write(&draft, serde_json::to_vec(grants)?)?;
        fs::rename(draft, self.0.join(GRANTS))
    }

    pub fn missed_hosts(&self) -> PathBuf {
        self.0.join("missed-hosts")
    }

    /// The record only explains a failure, so it is no loss if this cannot be written.
    pub fn note_missed_host(&self, how: &str, host: &Host) {
        let line = format!("{how} {host}");
        let noted = fs::read_to_string(self.missed_hosts()).unwrap_or_default();
        if noted.lines().count() < MAX_MISSED_HOSTS && !noted.lines().any(|old| old == line) {
            let _ =
                File::options().append(true).open(self.missed_hosts()).and_then(|mut file| writeln!(file, "{line}"));
        }
    }

    pub fn disconnect(&self) -> io::Result<()> {
        File::create(self.0.join(DISCONNECTED)).map(drop)
    }

    pub fn is_disconnected(&self) -> bool {
        self.0.join(DISCONNECTED).exists()
    }

    /// A warm sandbox belongs to no project yet, and so ends with the process that made it.
    pub fn is_warm(&self) -> bool {
        self.0.join(WARM).exists()
    }

    pub fn begin_being_warm(&self) -> io::Result<()> {
        File::create(self.0.join(WARM)).map(drop)
    }

    pub fn end_being_warm(&self) -> io::Result<()> {
        fs::remove_file(self.0.join(WARM))
    }

    pub async fn connect_to_guest(&self) -> io::Result<UnixStream> {
        // A socket's address holds about 100 bytes, and a data folder's path may be longer.
        let folder = File::open(&self.0)?;
        UnixStream::connect(format!("/proc/self/fd/{}/{GUEST_SOCKET}", folder.as_raw_fd())).await
    }

    /// Marks this process as the keeper for as long as the file stays open.
    pub fn become_keeper(&self) -> io::Result<File> {
        let file = File::create(self.0.join(KEEPER_LOCK))?;
        fcntl(&file, FcntlArg::F_SETLK(&whole_file_lock()))?;
        Ok(file)
    }

    pub fn has_lost_keeper_lock(&self) -> bool {
        matches!(self.0.join(KEEPER_LOCK).try_exists(), Ok(false))
    }

    /// The keeper's process, if one runs. The kernel names the lock's holder, so a recycled process id is never taken
    /// for the keeper.
    pub fn keeper(&self) -> io::Result<Option<Pid>> {
        let file = match File::open(self.0.join(KEEPER_LOCK)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            file => file?,
        };
        let mut lock = whole_file_lock();
        fcntl(&file, FcntlArg::F_GETLK(&mut lock))?;
        match lock.l_pid {
            _ if lock.l_type == libc::F_UNLCK as libc::c_short => Ok(None),
            pid @ 1.. => Ok(Some(Pid::from_raw(pid))),
            _ => Err(io::Error::other("the sandbox's keeper runs in another container")),
        }
    }
}

fn whole_file_lock() -> libc::flock {
    libc::flock { l_type: libc::F_WRLCK as libc::c_short, l_whence: 0, l_start: 0, l_len: 0, l_pid: 0 }
}
