//! Tells a live app's SQLite databases from its other files, so that one which has no replica can be saved by itself.

use std::{
    collections::BTreeSet,
    fs,
    io::Read,
    path::{Path, PathBuf},
};

/// SQLite keeps these beside a database. The third, `-shm`, it makes again.
const JOURNALS: [&str; 2] = ["-journal", "-wal"];
const HEADER_BYTES: usize = 20;

/// The databases that have been written since the guest started. One stays here when it is deleted, so that its next
/// save says so.
pub struct Databases {
    root: PathBuf,
    written: BTreeSet<String>,
}

impl Databases {
    pub fn new(root: &Path) -> Self {
        Self { root: root.into(), written: BTreeSet::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.written.is_empty()
    }

    /// Notes that a file has changed, and returns whether it is a database or the journal of one.
    pub fn see_change(&mut self, path: &Path) -> bool {
        let Some(path) = path.to_str() else { return false };
        let database = JOURNALS.iter().find_map(|suffix| path.strip_suffix(suffix)).unwrap_or(path);
        if !self.written.contains(database) && header(&self.root.join(database)).is_some() {
            self.written.insert(database.into());
        }
        self.written.contains(database)
    }

    /// Every file that the databases can have, whether or not it exists now.
    pub fn paths(&self, skip: impl Fn(&str) -> bool) -> Vec<String> {
        let paths_of = |database| ["", JOURNALS[0], JOURNALS[1]].map(|suffix| format!("{database}{suffix}"));
        self.written.iter().filter(|database| !skip(database)).flat_map(paths_of).collect()
    }
}

pub fn is_in_wal_mode(database: &Path) -> bool {
    header(database).is_some_and(|header| header[18] == 2)
}

fn header(database: &Path) -> Option<[u8; HEADER_BYTES]> {
    // Opening a named pipe would wait for ever.
    database.symlink_metadata().ok().filter(fs::Metadata::is_file)?;
    let mut header = [0; HEADER_BYTES];
    fs::File::open(database).ok()?.read_exact(&mut header).ok()?;
    header.starts_with(b"SQLite format 3\0").then_some(header)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_database_is_known_by_its_content_and_is_remembered_once_it_is_gone() {
        let root = tempfile::tempdir().unwrap();
        fs::write(root.path().join("store"), b"SQLite format 3\0\x10\0\x01\x01").unwrap();
        fs::write(root.path().join("photo.db"), [7; 100]).unwrap();
        let mut databases = Databases::new(root.path());
        assert!(!databases.see_change(Path::new("photo.db")));
        assert!(!databases.see_change(Path::new("travel-journal")));
        assert!(databases.see_change(Path::new("store-journal")));

        fs::remove_file(root.path().join("store")).unwrap();
        assert!(databases.see_change(Path::new("store")));
        assert_eq!(databases.paths(|_| false), ["store", "store-journal", "store-wal"]);
        assert_eq!(databases.paths(|database| database == "store"), [""; 0]);
    }
}
