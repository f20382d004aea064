//! Started as root, Siesta installs what it needs and then becomes an ordinary user for good: Postgres refuses to run
//! as root, and a sandbox that root made would still be root to the host.

use std::{fs, os::unix::fs::lchown, path::Path};

use anyhow::{Context, Result};
use nix::{
    sys::stat::{Mode, umask},
    unistd::{self, User},
};

pub fn is_root() -> bool {
    unistd::geteuid().is_root()
}

/// The user that Siesta becomes when root starts it, or `None` when anyone else does.
pub fn run_user() -> Result<Option<User>> {
    if !is_root() {
        return Ok(None);
    }
    // What root installs has to be readable by that user.
    umask(Mode::from_bits_truncate(0o022));
    let user = ["siesta", "nobody"].into_iter().find_map(|name| User::from_name(name).ok()?);
    user.map(Some).context("Siesta does not run as root, and there is no user named siesta or nobody to run as")
}

/// Makes `user` the owner of `path` and all that is under it. Links are not followed.
pub fn chown_tree(path: &Path, user: &User) -> Result<()> {
    if path.symlink_metadata()?.is_dir() {
        fs::read_dir(path)?.try_for_each(|entry| chown_tree(&entry?.path(), user))?;
    }
    Ok(lchown(path, Some(user.uid.as_raw()), Some(user.gid.as_raw()))?)
}
