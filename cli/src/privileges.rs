//! Started as root, Siesta installs what it needs and then becomes an ordinary user for good: Postgres refuses to run
//! as root, and a sandbox that root made would still be root to the host.

use std::{
    fs,
    os::unix::fs::{DirBuilderExt, MetadataExt, lchown},
    path::Path,
};

use anyhow::{Context, Result, bail};
use nix::{
    sys::stat::{Mode, umask},
    unistd::{self, User},
};

use crate::folders::{PASSWORD_FILE, SECRET_FILE};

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
    let has_own_files = data.join(SECRET_FILE).is_file() || data.join(PASSWORD_FILE).is_file();
    if has_own_files && data.join("scratch").is_dir() {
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
