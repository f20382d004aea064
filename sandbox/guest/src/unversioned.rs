//! Lists what the workspace holds and history does not, with each file cut into chunks.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    ffi::OsStr,
    fs,
    io::{self, Read},
    os::unix::ffi::{OsStrExt, OsStringExt},
    path::{Path, PathBuf},
    sync::Mutex,
};

use cap_std::fs::{Metadata, MetadataExt, OpenOptions, OpenOptionsExt};
use nix::libc;
use siesta_sandbox::{
    CHUNK_BYTES, chunk_id,
    proto::{Entry, SavedFile, Scan, Unversioned},
};

use crate::{
    files::Workspace,
    inventory::{Scanner, Stamp, is_generated, stamp, unless_vanished, visit_all},
    lock, processes,
    unlocked::{Unlocked, Unlocks, Walk},
};

pub type ChunkId = Vec<u8>;

/// Takes the chunks that a listing comes across.
pub trait ChunkSink {
    fn has(&self, id: &ChunkId) -> bool;
    fn take(&mut self, id: &ChunkId, content: Vec<u8>) -> io::Result<()>;
}

/// Remembers each file's chunks, so that a listing reads only the files that changed.
#[derive(Default)]
pub struct Chunker {
    chunks: Mutex<HashMap<PathBuf, (Stamp, Vec<ChunkId>)>>,
    unlocks: Unlocks,
}

impl Chunker {
    /// Lists what differs from `committed`, and gives `sink` the chunks that it lacks. Nothing is left out: a file that
    /// cannot be read is an error.
    pub fn list(
        &self,
        workspace: &Workspace,
        scanner: &Scanner,
        committed: &[Entry],
        sink: &mut dyn ChunkSink,
    ) -> io::Result<Unversioned> {
        let mut unlocked = self.unlocks.begin();
        let mut found = everything(&workspace.root, is_generated, unlocked.walk())?;

        let tracked = committed.iter().map(|entry| entry.path.clone()).collect();
        let scanned = scanner.scan(workspace, &Scan { tracked });
        let mut missing: BTreeMap<&str, &Entry> = committed.iter().map(|entry| (&*entry.path, entry)).collect();
        let mut source = HashSet::new();
        for entry in &scanned.entries {
            let path = Path::new(&entry.path);
            let before = missing.remove(&*entry.path);
            if before.is_some_and(|before| (before.kind, &before.blob_id) == (entry.kind, &entry.blob_id)) {
                found.remove(path);
            } else if let Some(metadata) = unless_vanished(workspace.dir.symlink_metadata(path))? {
                // A tracked file may lie in a folder of build output, where the walk does not go.
                found.insert(path.into(), metadata);
                source.insert(path);
            }
        }
        for path in &scanned.left_out {
            missing.remove(&**path);
        }

        let mut files = self.describe_all(workspace, &found, &unlocked, sink)?;
        for file in &mut files {
            file.is_source = source.contains(Path::new(OsStr::from_bytes(&file.path)));
        }
        Ok(Unversioned { files, deleted: missing.into_keys().map(Into::into).collect() })
    }

    /// Lists all of a folder that has no history, but for what it is to skip.
    pub fn list_folder(
        &self,
        folder: &Workspace,
        skip: impl Fn(&Path) -> bool,
        sink: &mut dyn ChunkSink,
    ) -> io::Result<Unversioned> {
        let mut unlocked = self.unlocks.begin();
        let found = everything(&folder.root, skip, unlocked.walk())?;
        Ok(Unversioned { files: self.describe_all(folder, &found, &unlocked, sink)?, deleted: Vec::new() })
    }

    fn describe_all(
        &self,
        workspace: &Workspace,
        found: &BTreeMap<PathBuf, Metadata>,
        unlocked: &Unlocked,
        sink: &mut dyn ChunkSink,
    ) -> io::Result<Vec<SavedFile>> {
        let mapped = mapped_for_writing();
        let mut files = Vec::new();
        for (path, metadata) in found {
            let stamp = if mapped.contains(&metadata.ino()) { None } else { stamp(metadata) };
            let described = self.describe(workspace, path, metadata, stamp, sink);
            let described = unless_vanished(described)
                .map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", path.display())))?;
            if let Some(file) = described {
                let mode = unlocked.own_mode(&workspace.root.join(path)).unwrap_or(file.mode);
                files.push(SavedFile { mode, ..file });
            }
        }
        lock(&self.chunks).retain(|path, _| found.contains_key(path));
        Ok(files)
    }

    fn describe(
        &self,
        workspace: &Workspace,
        path: &Path,
        metadata: &Metadata,
        stamp: Option<Stamp>,
        sink: &mut dyn ChunkSink,
    ) -> io::Result<SavedFile> {
        let mut file =
            SavedFile { path: path.as_os_str().as_bytes().into(), mode: metadata.mode(), ..Default::default() };
        if metadata.is_symlink() {
            file.link_target = workspace.dir.read_link_contents(path)?.into_os_string().into_vec();
        }
        if !metadata.is_file() {
            return Ok(file);
        }
        file.modified_ms = metadata.mtime().saturating_mul(1000).saturating_add(metadata.mtime_nsec() / 1_000_000);
        if let Some((known, chunks)) = lock(&self.chunks).get(path)
            && Some(*known) == stamp
            && chunks.iter().all(|id| sink.has(id))
        {
            return Ok(SavedFile { size: metadata.len(), chunks: chunks.clone(), ..file });
        }

        // Opening a named pipe that has taken the file's place would otherwise wait for ever.
        let opened = workspace.dir.open_with(path, OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK))?;
        // A power cut must not leave the disk with less than the save, which the next save would then replace.
        let _ = opened.sync_data();
        let mut rest = opened.take(metadata.len());
        loop {
            let mut content = Vec::with_capacity(rest.limit().min(CHUNK_BYTES as u64) as usize);
            let length = rest.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut content)?;
            if length > 0 {
                let id = chunk_id(&content);
                if !sink.has(&id) {
                    sink.take(&id, content)?;
                }
                file.size += length as u64;
                file.chunks.push(id);
            }
            if length < CHUNK_BYTES {
                break;
            }
        }
        if let Some(stamp) = stamp {
            lock(&self.chunks).insert(path.into(), (stamp, file.chunks.clone()));
        }
        Ok(file)
    }
}

/// Finds every file, link and empty folder. Other folders are restored with what they hold.
fn everything(root: &Path, skip: impl Fn(&Path) -> bool, mut walk: Walk) -> io::Result<BTreeMap<PathBuf, Metadata>> {
    walk.make_readable(root.to_owned(), &Metadata::from_just_metadata(root.metadata()?));
    let mut found = BTreeMap::new();
    visit_all(root, skip, |path, metadata| {
        if let Some(parent) = path.parent() {
            found.remove(parent);
        }
        if metadata.is_file() || metadata.is_symlink() || metadata.is_dir() {
            walk.make_readable(root.join(path), &metadata);
            found.insert(path.to_owned(), metadata);
        }
    })?;
    Ok(found)
}

/// The inodes of files that a process can write through memory, which leaves their stamps as they are.
fn mapped_for_writing() -> HashSet<u64> {
    let mut inodes = HashSet::new();
    for pid in processes::all() {
        let maps = fs::read(format!("/proc/{pid}/maps")).unwrap_or_default();
        for line in String::from_utf8_lossy(&maps).lines().filter(|line| line.contains(" rw-s ")) {
            inodes.extend(line.split_whitespace().nth(4).and_then(|inode| inode.parse::<u64>().ok()));
        }
    }
    inodes
}
