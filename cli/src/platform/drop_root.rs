//! Becoming an ordinary user for good, without losing the way to Siesta's own folders.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    os::{fd::AsRawFd, unix::fs::MetadataExt},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use nix::{
    mount::{MsFlags, mount},
    sched::{CloneFlags, unshare},
    unistd::{self, User},
};

use crate::privileges::run_user;

/// Gives up root, if this process has it, and keeps the `needed` folders reachable. The process must have one thread.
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
    // Libraries look for their settings at home, and some take a folder that they may not enter for an error.
    #[expect(unsafe_code, reason = "the environment has no safe setter")]
    // SAFETY: the process has one thread.
    unsafe {
        std::env::set_var("HOME", &user.dir);
        std::env::remove_var("XDG_CONFIG_HOME");
    }
    let parent_death_signal = nix::sys::prctl::get_pdeathsig()?;
    unistd::setgroups(&[user.gid])?;
    unistd::setgid(user.gid)?;
    unistd::setuid(user.uid)?;
    // Changing user clears the signal, and whoever started this process may be counting on it.
    Ok(nix::sys::prctl::set_pdeathsig(parent_death_signal)?)
}

/// The outermost folder above `folder` that `user` may not enter.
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
