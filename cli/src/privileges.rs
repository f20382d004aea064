//! Started as root, Siesta installs what it needs and then becomes an ordinary user for good: Postgres refuses to run
//! as root, and a sandbox that root made would still be root to the host.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    os::{
        fd::AsRawFd,
        unix::fs::{DirBuilderExt, MetadataExt, lchown},
    },
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use nix::{
    mount::{MsFlags, mount},
    sched::{CloneFlags, unshare},
    sys::stat::{Mode, umask},
    unistd::{self, User},
};

use crate::folders::SECRET_FILE;

const STICKY: u32 = 0o1000;

pub fn is_root() -> bool {
    unistd::geteuid().is_root()
}

/// Whom root becomes. `None` for anyone else.
pub fn run_user() -> Result<Option<User>> {
    if !is_root() {
        return Ok(None);
    }
    // What root installs has to be readable by that user.
    umask(Mode::from_bits_truncate(0o022));
    let user = ["siesta", "nobody"].into_iter().find_map(|name| User::from_name(name).ok()?);
    user.map(Some).context("Siesta does not run as root, and there is no user named siesta or nobody to run as")
}

/// Makes the data folder, and gives it to the user that Siesta will run as.
pub fn prepare_data_folder(data: &Path) -> Result<()> {
    let user = run_user()?;
    let made = data
        .parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| fs::DirBuilder::new().recursive(true).mode(0o700).create(data));
    made.with_context(|| format!("the data folder {} cannot be made", data.display()))?;
    let Some(user) = user.filter(|user| fs::metadata(data).is_ok_and(|folder| folder.uid() != user.uid.as_raw()))
    else {
        return Ok(());
    };
    if data.join(SECRET_FILE).is_file() && data.join("scratch").is_dir() {
        return give(&data.canonicalize()?, &user);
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

/// The whole tree. Links are not followed.
pub fn give(path: &Path, user: &User) -> Result<()> {
    if path.symlink_metadata()?.is_dir() {
        fs::read_dir(path)?.try_for_each(|entry| give(&entry?.path(), user))?;
    }
    Ok(lchown(path, Some(user.uid.as_raw()), Some(user.gid.as_raw()))?)
}

/// `needed` are the folders that must still be reachable afterwards. The process must have one thread.
pub fn drop_root(needed: &[&Path]) -> Result<()> {
    let Some(user) = run_user()? else { return Ok(()) };
    let needed: Vec<_> = needed.iter().map(|folder| folder.canonicalize()).collect::<Result<_, _>>()?;
    let closed: BTreeSet<_> = needed.iter().filter_map(|folder| closed_ancestor(folder, &user)).collect();
    if let Some(first) = closed.first() {
        open_privately(&closed, &needed).with_context(|| {
            format!(
                "Siesta runs as {}, who cannot enter {}. Use a folder outside it, such as /var/lib/siesta",
                user.name,
                first.display()
            )
        })?;
    }
    std::env::set_current_dir("/")?;
    // Libraries look for their settings there, and some take a folder that they may not enter for an error.
    #[expect(unsafe_code, reason = "the environment has no safe setter")]
    // SAFETY: the process has one thread.
    unsafe {
        std::env::set_var("HOME", &user.dir);
        std::env::remove_var("XDG_CONFIG_HOME");
    }
    let asked_for = nix::sys::prctl::get_pdeathsig()?;
    unistd::setgroups(&[user.gid])?;
    unistd::setgid(user.gid)?;
    unistd::setuid(user.uid)?;
    // Changing user clears it, and whoever started this process may be counting on it.
    Ok(nix::sys::prctl::set_pdeathsig(asked_for)?)
}

fn closed_ancestor(folder: &Path, user: &User) -> Option<PathBuf> {
    let may_enter = |path: &&Path| {
        fs::metadata(path).is_ok_and(|folder| {
            let bit = if folder.uid() == user.uid.as_raw() {
                0o100
            } else if folder.gid() == user.gid.as_raw() {
                0o010
            } else {
                0o001
            };
            folder.mode() & bit != 0
        })
    };
    folder.ancestors().skip(1).filter(|path| !may_enter(path)).last().map(Into::into)
}

/// Covers each closed folder, for this process alone, with an empty one that holds only what is needed from it.
/// No permission on the host changes.
fn open_privately(closed: &BTreeSet<PathBuf>, needed: &[PathBuf]) -> Result<()> {
    const NONE: Option<&str> = None;
    unshare(CloneFlags::CLONE_NEWNS)?;
    mount(NONE, "/", NONE, MsFlags::MS_REC | MsFlags::MS_SLAVE, NONE)?;
    for cover in closed {
        let inside: BTreeSet<_> = needed.iter().filter(|folder| folder.starts_with(cover)).collect();
        let handles = inside.iter().map(File::open).collect::<Result<Vec<_>, _>>()?;
        mount(Some("tmpfs"), cover, Some("tmpfs"), MsFlags::empty(), Some("mode=755,size=64k"))?;
        for (folder, handle) in inside.into_iter().zip(handles) {
            fs::create_dir_all(folder)?;
            mount(Some(&*format!("/proc/self/fd/{}", handle.as_raw_fd())), folder, NONE, MsFlags::MS_BIND, NONE)?;
        }
    }
    Ok(())
}
