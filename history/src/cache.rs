//! The local repositories of the projects that this process has used of late.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
    io,
    path::Path,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, Instant},
};

use tempfile::TempDir;

use crate::Entry;

const KEPT_FOR: Duration = Duration::from_secs(3600);
/// Past this many bytes of packs, the projects that were used longest ago go.
const MAX_BYTES: u64 = 1 << 30;
/// An open repository holds memory and a file for each of its packs, so it lasts only from one step to the next.
const KEPT_OPEN_FOR: Duration = Duration::from_secs(10);
/// A job reads a commit and its parent.
const LISTINGS_KEPT: usize = 2;

pub(crate) struct Cache {
    /// It lasts only as long as the process, so a crash cannot leave a damaged cache to the next.
    folder: TempDir,
    projects: Mutex<HashMap<String, (Instant, Arc<Cached>)>>,
}

/// One project's repository. Its folder goes once the cache has forgotten it and nobody uses it any more.
pub(crate) struct Cached {
    pub folder: TempDir,
    pub installed: tokio::sync::Mutex<HashSet<String>>,
    bytes: AtomicU64,
    open: Mutex<Open>,
}

/// What one use leaves for the next.
#[derive(Default)]
struct Open {
    git: Option<git2::Repository>,
    listings: Vec<(git2::Oid, Vec<Entry>)>,
}

impl Cache {
    pub fn new(scratch: &Path) -> io::Result<Self> {
        Ok(Self { folder: tempfile::tempdir_in(scratch)?, projects: Mutex::default() })
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn of(&self, project: &str) -> io::Result<Arc<Cached>> {
        let mut projects = lock(&self.projects);
        if let Some((used_at, cached)) = projects.get_mut(project) {
            *used_at = Instant::now();
            return Ok(cached.clone());
        }
        let folder = tempfile::Builder::new().prefix(project).tempdir_in(self.folder())?;
        let cached =
            Arc::new(Cached { folder, installed: Default::default(), bytes: 0.into(), open: Mutex::default() });
        projects.insert(project.into(), (Instant::now(), cached.clone()));
        Ok(cached)
    }

    pub fn projects(&self) -> Vec<String> {
        lock(&self.projects).keys().cloned().collect()
    }

    /// It blocks while the folder is removed.
    pub fn forget(&self, project: &str) {
        let forgotten = lock(&self.projects).remove(project);
        drop(forgotten);
    }

    /// Keeps the cache within its bounds. It blocks while folders are removed.
    pub fn trim(&self) {
        self.trim_to(MAX_BYTES, Instant::now());
    }

    fn trim_to(&self, max_bytes: u64, now: Instant) {
        let mut projects: Vec<_> = lock(&self.projects).clone().into_iter().collect();
        projects.sort_by_key(|(_, (used_at, _))| Reverse(*used_at));
        let mut total = 0;
        for (project, (used_at, cached)) in projects {
            total += cached.bytes.load(Ordering::Relaxed);
            let idle = now.duration_since(used_at);
            if idle < KEPT_OPEN_FOR {
                continue;
            }
            *lock(&cached.open) = Open::default();
            if idle > KEPT_FOR || total > max_bytes {
                self.forget(&project);
            }
        }
    }
}

impl Cached {
    pub fn count_bytes(&self, bytes: u64) {
        self.bytes.fetch_add(bytes, Ordering::Relaxed);
    }

    /// Lends the open repository, with the objects that it has parsed. Whoever comes meanwhile opens another.
    pub fn with_git<T>(&self, work: impl FnOnce(&git2::Repository) -> crate::Result<T>) -> crate::Result<T> {
        let open = lock(&self.open).git.take();
        let git = open.map_or_else(|| git2::Repository::open_bare(self.folder.path()), Ok)?;
        let done = work(&git);
        lock(&self.open).git = Some(git);
        done
    }

    pub fn listing(&self, commit: git2::Oid) -> Option<Vec<Entry>> {
        lock(&self.open).listings.iter().find(|(listed, _)| *listed == commit).map(|(_, entries)| entries.clone())
    }

    pub fn keep_listing(&self, commit: git2::Oid, entries: Vec<Entry>) {
        let listings = &mut lock(&self.open).listings;
        listings.insert(0, (commit, entries));
        listings.truncate(LISTINGS_KEPT);
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_projects_go_first_and_a_folder_in_use_stays_until_it_is_let_go() -> io::Result<()> {
        let scratch = tempfile::tempdir()?;
        let cache = Cache::new(scratch.path())?;
        let in_use = cache.of("a")?;
        for project in ["a", "b", "c", "d"] {
            cache.of(project)?.count_bytes(100);
        }
        let folders = || std::fs::read_dir(cache.folder()).map(Iterator::count);
        cache.trim_to(250, Instant::now());
        assert_eq!(cache.projects().len(), 4, "each was used just now");

        cache.trim_to(250, Instant::now() + KEPT_OPEN_FOR);
        assert_eq!(HashSet::from_iter(cache.projects()), HashSet::from(["c".to_owned(), "d".into()]));
        assert_eq!(folders()?, 3);
        drop(in_use);
        assert_eq!(folders()?, 2);

        cache.trim_to(250, Instant::now() + KEPT_FOR);
        assert_eq!(folders()?, 0);
        Ok(())
    }
}
