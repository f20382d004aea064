//! Keeps a little of the data folder's disk in reserve, and gives it up when the disk fills. Postgres and Temporal can
//! then still write, so a job can say that it waits, and can be stopped.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use siesta_sandbox::disk::{MIN_FREE_BYTES, free_bytes};
use tokio_util::task::AbortOnDropHandle;

const RESERVE_FILE: &str = "reserve";
/// The reserve has room for two segments of Postgres's log. With it given up, the disk still counts as full.
const RESERVE_BYTES: u64 = MIN_FREE_BYTES / 2;
const GIVE_UP_BELOW_BYTES: u64 = MIN_FREE_BYTES / 4;
const TAKE_ABOVE_BYTES: u64 = 2 * MIN_FREE_BYTES;
const CHECK_EVERY: Duration = Duration::from_millis(250);

/// Takes and gives up the reserve in the background, until the handle is dropped.
pub fn keep(data: PathBuf) -> AbortOnDropHandle<()> {
    adjust(&data);
    AbortOnDropHandle::new(tokio::spawn(async move {
        loop {
            tokio::time::sleep(CHECK_EVERY).await;
            let data = data.clone();
            let _ = tokio::task::spawn_blocking(move || adjust(&data)).await;
        }
    }))
}

fn adjust(data: &Path) {
    let file = data.join(RESERVE_FILE);
    let free = free_bytes(data);
    if free < GIVE_UP_BELOW_BYTES && fs::remove_file(&file).is_ok() {
        tracing::warn!("the disk of {} is full, so jobs wait until it has room", data.display());
    }
    // A write that is cut short is made again.
    if free > TAKE_ABOVE_BYTES && !file.metadata().is_ok_and(|held| held.len() == RESERVE_BYTES) {
        let _ = fs::write(&file, vec![0; RESERVE_BYTES as usize]);
    }
}
