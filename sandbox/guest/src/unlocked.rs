//! Opens up files and folders that their owner may not read, for as long as a listing needs them.

use std::{
    collections::{BTreeMap, HashMap},
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard},
};

use cap_std::fs::{Metadata, MetadataExt};

use crate::lock;

/// What is opened up just now. Listings overlap, and none may take another's change for the file's own mode.
#[derive(Default)]
pub struct Unlocks(Mutex<HashMap<PathBuf, Unlock>>);

struct Unlock {
    own_mode: u32,
    listings: usize,
}

/// One listing's share. Dropping it gives each file its own mode back, unless another listing still needs it.
pub struct Unlocked<'a> {
    all: &'a Unlocks,
    own_modes: BTreeMap<PathBuf, u32>,
}

/// While this lives, no other listing changes a mode.
pub struct Walk<'a> {
    all: MutexGuard<'a, HashMap<PathBuf, Unlock>>,
    own_modes: &'a mut BTreeMap<PathBuf, u32>,
}

impl Unlocks {
    pub fn begin(&self) -> Unlocked<'_> {
        Unlocked { all: self, own_modes: BTreeMap::new() }
    }
}

impl Unlocked<'_> {
    pub fn walk(&mut self) -> Walk<'_> {
        Walk { all: lock(&self.all.0), own_modes: &mut self.own_modes }
    }

    /// The mode that the file had before it was opened up, if it has been.
    pub fn own_mode(&self, path: &Path) -> Option<u32> {
        self.own_modes.get(path).copied()
    }
}

impl Walk<'_> {
    pub fn make_readable(&mut self, path: PathBuf, metadata: &Metadata) {
        let mode = metadata.mode();
        let needed = if metadata.is_dir() { 0o500 } else { 0o400 };
        if mode & needed != needed && fs::set_permissions(&path, Permissions::from_mode(mode | needed)).is_ok() {
            self.all.entry(path.clone()).or_insert(Unlock { own_mode: mode, listings: 0 });
        }
        if let Some(unlock) = self.all.get_mut(&path)
            && self.own_modes.insert(path, unlock.own_mode).is_none()
        {
            unlock.listings += 1;
        }
    }
}

impl Drop for Unlocked<'_> {
    fn drop(&mut self) {
        let mut all = lock(&self.all.0);
        // A folder is closed after what it holds.
        for (path, own_mode) in self.own_modes.iter().rev() {
            let Some(unlock) = all.get_mut(path) else { continue };
            unlock.listings -= 1;
            if unlock.listings == 0 {
                all.remove(path);
                let _ = fs::set_permissions(path, Permissions::from_mode(*own_mode));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn listings_that_overlap_both_see_a_files_own_mode_and_leave_it_so() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mode = || file.path().metadata().unwrap().permissions().mode() & 0o777;
        fs::set_permissions(&file, Permissions::from_mode(0o200)).unwrap();
        let unlocks = Unlocks::default();
        let list = || {
            let mut unlocked = unlocks.begin();
            let metadata = Metadata::from_just_metadata(file.path().metadata().unwrap());
            unlocked.walk().make_readable(file.path().into(), &metadata);
            unlocked
        };
        let (first, second) = (list(), list());
        drop(first);
        assert_eq!((mode(), second.own_mode(file.path()).unwrap() & 0o777), (0o600, 0o200));
        drop(second);
        assert_eq!(mode(), 0o200);
    }
}
