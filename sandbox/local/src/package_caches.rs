//! The packages that a session has downloaded, kept past its sandbox so that a resume does not download them again.
//!
//! A sandbox can write anything into its cache. So no two sessions share one, and a session's clean rooms have their own.

use std::{
    cmp::Reverse,
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use siesta_sandbox::SandboxName;

use crate::disk;

/// It lies beside the sandboxes' folder.
const FOLDER: &str = "package-caches";
/// A resting cache's size, in a file whose time says since when it rests. No sandbox can see it.
const SIZE: &str = "size";
const KEPT_FOR: Duration = Duration::from_secs(14 * 24 * 3600);
/// The resting caches together hold at most this many times `max_bytes_each`.
const TOTAL_SHARES: u64 = 4;

pub struct PackageCaches {
    pub sandboxes: PathBuf,
    /// A cache counts toward its sandbox's disk, so a larger one would leave too little.
    pub max_bytes_each: u64,
}

impl PackageCaches {
    pub fn of(&self, name: &SandboxName) -> PathBuf {
        self.folder().join(&name.owner).join(if name.clean_room.is_some() { "checks" } else { "workspace" })
    }

    /// Call it once a sandbox of `owner` has gone. What cannot be removed now is left for the next time.
    pub fn prune_after(&self, owner: &str) {
        let own = self.folder().join(owner);
        let _ = fs::write(own.join(SIZE), disk::used_bytes(&own, &own).to_string());

        let names = names_in(&self.sandboxes);
        let in_use: HashSet<_> = names.filter_map(|name| Some(SandboxName::parse(&name)?.owner)).collect();
        let resting = names_in(&self.folder()).filter(|owner| !in_use.contains(owner));
        let mut resting: Vec<_> = resting.map(|owner| Resting::at(self.folder().join(owner))).collect();
        resting.sort_by_key(|cache| Reverse(cache.since));
        let mut total = 0;
        for Resting { path, bytes, since } in resting {
            let is_old = since.elapsed().is_ok_and(|age| age > KEPT_FOR);
            if is_old || bytes > self.max_bytes_each || total + bytes > self.max_bytes_each * TOTAL_SHARES {
                let _ = disk::remove(&path);
            } else {
                total += bytes;
            }
        }
    }

    fn folder(&self) -> PathBuf {
        self.sandboxes.with_file_name(FOLDER)
    }
}

struct Resting {
    path: PathBuf,
    bytes: u64,
    since: SystemTime,
}

impl Resting {
    /// One whose size was never written counts as old.
    fn at(path: PathBuf) -> Self {
        let record = path.join(SIZE);
        let bytes = fs::read_to_string(&record).ok().and_then(|text| text.parse().ok()).unwrap_or_default();
        let since = record.metadata().and_then(|file| file.modified()).unwrap_or(SystemTime::UNIX_EPOCH);
        Self { path, bytes, since }
    }
}

fn names_in(folder: &Path) -> impl Iterator<Item = String> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().filter_map(|entry| entry.file_name().into_string().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_resting_caches_go_first_and_one_in_use_stays() {
        let root = tempfile::tempdir().unwrap();
        let caches = PackageCaches { sandboxes: root.path().join("sandboxes"), max_bytes_each: 100_000 };
        fs::create_dir_all(caches.sandboxes.join("busy.1")).unwrap();
        for (number, owner) in ["busy", "a", "b", "c", "d", "e", "huge"].into_iter().enumerate() {
            let cache = caches.of(&SandboxName::new(owner, 1));
            fs::create_dir_all(&cache).unwrap();
            fs::write(cache.join("package"), vec![1; if owner == "huge" { 200_000 } else { 85_000 }]).unwrap();
            caches.prune_after(owner);
            if let Ok(record) = fs::File::open(caches.folder().join(owner).join(SIZE)) {
                record.set_modified(SystemTime::now() - Duration::from_secs(100 - number as u64)).unwrap();
            }
        }
        let mut left: Vec<_> = names_in(&caches.folder()).collect();
        left.sort();
        assert_eq!(left, ["b", "busy", "c", "d", "e"]);
    }
}
