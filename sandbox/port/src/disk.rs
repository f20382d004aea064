//! When a disk counts as full.

use std::path::Path;

/// With less than this, a command or a check could fail for want of room, and the project would be blamed.
pub const MIN_FREE_BYTES: u64 = 64 << 20;

/// The free room on the disk that holds `path`. A disk that has no file entries left has no room either. One that
/// cannot be asked is taken to have enough.
#[allow(clippy::useless_conversion, reason = "the counts are narrower on macOS")]
pub fn free_bytes(path: &Path) -> u64 {
    match nix::sys::statvfs::statvfs(path) {
        Ok(disk) if disk.files() > 0 && disk.files_available() == 0 => 0,
        Ok(disk) => u64::from(disk.blocks_available()).saturating_mul(disk.fragment_size()),
        Err(_) => u64::MAX,
    }
}

pub fn is_full(path: &Path) -> bool {
    free_bytes(path) < MIN_FREE_BYTES
}
