//! Puts the workspace's changes on the disk before they are reported, so that a power cut undoes no finished step.
//! A flush that fails changes nothing about what was done, so none is an error.

use std::{
    collections::BTreeSet,
    fs::File,
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use cap_std::fs::{Metadata, MetadataExt};
use nix::libc;
use siesta_sandbox::{CLEAN_ROOM_MARKER, WORKSPACE};

use crate::inventory::{is_generated, visit_all};

/// Flushing the whole disk also waits for other sandboxes' writes, so it pays only past this many files.
const MAX_SINGLE_FLUSHES: usize = 200;
/// A file's times come from a clock that lags by up to one tick.
const CLOCK_GRAIN: Duration = Duration::from_millis(20);

/// Flushes those files, and the folders that name them.
pub async fn files(paths: Vec<PathBuf>) {
    unless_in_a_clean_room(move || flush_paths(&paths)).await;
}

pub async fn changed_since(start: SystemTime) {
    unless_in_a_clean_room(move || flush_changed(start - CLOCK_GRAIN)).await;
}

async fn unless_in_a_clean_room(flush: impl FnOnce() + Send + 'static) {
    if std::env::var_os(CLEAN_ROOM_MARKER).is_none() {
        let _ = tokio::task::spawn_blocking(flush).await;
    }
}

fn flush_changed(start: SystemTime) {
    let start = start.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    let has_changed =
        |metadata: &Metadata| Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32) >= start;
    let has_changed_at = |path: &str| {
        let metadata = Path::new(WORKSPACE).join(path).metadata();
        metadata.is_ok_and(|metadata| has_changed(&Metadata::from_just_metadata(metadata)))
    };
    // The package managers write these at the end of each install.
    let records = [".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml", ".siesta-installed"];
    if records.iter().any(|name| has_changed_at(&format!("node_modules/{name}"))) {
        return flush_disk();
    }
    let mut changed = Vec::new();
    if has_changed_at("") {
        changed.push(PathBuf::new());
    }
    let _ = visit_all(WORKSPACE.as_ref(), is_generated, |path, metadata| {
        if has_changed(&metadata) && changed.len() <= MAX_SINGLE_FLUSHES {
            changed.push(path.to_owned());
        }
    });
    flush_paths(&changed);
}

fn flush_paths(paths: &[PathBuf]) {
    flush_each(&paths.iter().flat_map(|path| path.ancestors()).map(Path::to_owned).collect());
}

/// Flushes just those files and folders. A path is absolute, or relative to the workspace.
pub fn flush_each(paths: &BTreeSet<PathBuf>) {
    if paths.len() > MAX_SINGLE_FLUSHES {
        return flush_disk();
    }
    for path in paths.iter().rev() {
        // Opening a named pipe would otherwise wait for ever.
        let flags = libc::O_NONBLOCK | libc::O_NOFOLLOW;
        if let Ok(file) = File::options().read(true).custom_flags(flags).open(Path::new(WORKSPACE).join(path)) {
            let _ = file.sync_all();
        }
    }
}

pub fn flush_disk() {
    if let Ok(root) = File::open(WORKSPACE) {
        let _ = nix::unistd::syncfs(root);
    }
}
