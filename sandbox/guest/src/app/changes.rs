//! Learns from the kernel what an app writes in its data folder. A write is reported before its call returns, so what
//! has not been reported has not been written.

use std::{
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
};

use nix::{
    errno::Errno,
    sys::inotify::{AddWatchFlags, InitFlags, Inotify, InotifyEvent, WatchDescriptor},
};

use crate::inventory::visit_all;

const NAME_CHANGES: AddWatchFlags =
    AddWatchFlags::IN_CREATE.union(AddWatchFlags::IN_DELETE).union(AddWatchFlags::IN_MOVE);

pub struct Changes {
    root: PathBuf,
    /// It is `None` once the kernel's limits have left any folder unwatched. Anything may then have changed.
    inotify: Option<Inotify>,
    folders: HashMap<WatchDescriptor, PathBuf>,
    /// Absolute paths.
    unflushed: BTreeSet<PathBuf>,
    /// Paths relative to the root.
    changed: BTreeSet<PathBuf>,
}

impl Changes {
    pub fn watch(root: &Path) -> Self {
        let mut changes = Self {
            root: root.into(),
            inotify: Inotify::init(InitFlags::IN_NONBLOCK | InitFlags::IN_CLOEXEC).ok(),
            folders: HashMap::new(),
            unflushed: BTreeSet::new(),
            changed: BTreeSet::new(),
        };
        changes.add_tree(Path::new(""));
        // What is there already was written by an earlier guest, which flushed all that it let anyone hear of.
        changes.unflushed.clear();
        changes.changed.clear();
        changes
    }

    /// The files and folders that have changed since this was last called, or `None` if that is not known.
    pub fn take_unflushed(&mut self) -> Option<BTreeSet<PathBuf>> {
        self.read_events();
        self.inotify.as_ref().map(|_| std::mem::take(&mut self.unflushed))
    }

    /// The same, for a reader of its own, and without the folders whose entries have changed.
    pub fn take_changed(&mut self) -> Option<BTreeSet<PathBuf>> {
        self.read_events();
        self.inotify.as_ref().map(|_| std::mem::take(&mut self.changed))
    }

    fn read_events(&mut self) {
        while let Some(Ok(events)) = self.inotify.as_ref().map(Inotify::read_events) {
            events.into_iter().for_each(|event| self.record(event));
        }
    }

    fn record(&mut self, event: InotifyEvent) {
        if event.mask.contains(AddWatchFlags::IN_Q_OVERFLOW) {
            return self.add_tree(Path::new(""));
        }
        if event.mask.contains(AddWatchFlags::IN_IGNORED) {
            self.folders.remove(&event.wd);
        }
        let Some((folder, name)) = self.folders.get(&event.wd).zip(event.name) else { return };
        let path = folder.join(name);
        if event.mask.intersects(NAME_CHANGES) {
            self.unflushed.insert(self.root.join(folder));
        }
        let has_arrived = event.mask.intersects(AddWatchFlags::IN_CREATE | AddWatchFlags::IN_MOVED_TO);
        if has_arrived && event.mask.contains(AddWatchFlags::IN_ISDIR) {
            self.add_tree(&path);
        } else {
            self.mark(path);
        }
    }

    /// Watches a folder and those in it. What they hold by now counts as changed.
    fn add_tree(&mut self, top: &Path) {
        self.add_folder(top);
        let _ = visit_all(
            &self.root.join(top),
            |_| false,
            |path, metadata| {
                if metadata.is_dir() {
                    self.add_folder(&top.join(path));
                } else {
                    self.mark(top.join(path));
                }
            },
        );
    }

    fn add_folder(&mut self, folder: &Path) {
        let Some(inotify) = &self.inotify else { return };
        match inotify.add_watch(&self.root.join(folder), NAME_CHANGES | AddWatchFlags::IN_MODIFY) {
            Ok(watch) => _ = self.folders.insert(watch, folder.into()),
            Err(Errno::ENOENT) => {}
            Err(_) => self.inotify = None,
        }
        self.mark(folder.into());
    }

    fn mark(&mut self, path: PathBuf) {
        self.unflushed.insert(self.root.join(&path));
        self.changed.insert(path);
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn every_write_is_reported_once_even_in_a_folder_that_was_just_made() {
        let root = tempfile::tempdir().unwrap();
        let at = |path: &str| root.path().join(path);
        let all = |paths: &[&str]| Some(paths.iter().map(|path| at(path)).collect::<BTreeSet<_>>());
        fs::write(at("old"), "1").unwrap();
        let mut changes = Changes::watch(root.path());
        assert_eq!(changes.take_unflushed(), all(&[]));

        fs::write(at("old"), "2").unwrap();
        assert_eq!(changes.take_unflushed(), all(&["old"]));
        fs::create_dir_all(at("a/b")).unwrap();
        fs::write(at("a/b/new"), "1").unwrap();
        assert_eq!(changes.take_unflushed(), all(&["", "a", "a/b", "a/b/new"]));
        fs::rename(at("a"), at("c")).unwrap();
        changes.take_unflushed();
        fs::write(at("c/b/new"), "2").unwrap();
        assert_eq!(changes.take_unflushed(), all(&["c/b/new"]));
        assert_eq!(changes.take_unflushed(), all(&[]));
        assert!(changes.take_changed().unwrap().contains(Path::new("c/b/new")));
    }
}
