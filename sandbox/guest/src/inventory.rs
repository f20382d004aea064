//! Finds the workspace's files, and which of them are source.

use std::{
    collections::{HashMap, HashSet},
    ffi::OsStr,
    fs, io,
    path::{Path, PathBuf},
    sync::Mutex,
    time::SystemTime,
};

use cap_std::fs::{Metadata, MetadataExt};
use ignore::WalkBuilder;
use siesta_sandbox::{
    MAX_FILE_BYTES, Scratch, blob_id,
    proto::{Entry, Inventory, Scan},
};

use crate::{
    files::{Workspace, kind_of},
    lock,
};

const BUILD_OUTPUT: &[&str] = &["dist", "build", "coverage", ".vite"];
/// These are a tool's own wherever they lie, as in each package of a workspace.
const TOOL_FOLDERS: &[&str] = &["node_modules", ".next", ".svelte-kit", ".nuxt", ".turbo"];
const MAX_FILES: usize = 20_000;
const MAX_SOURCE_BYTES: u64 = 200 << 20;

/// Remembers content ids, so that a scan reads only the files that changed.
#[derive(Default)]
pub struct Scanner(Mutex<HashMap<String, (Stamp, String)>>);

/// A file with the same stamp has the same content.
pub type Stamp = (u64, u64, i64, i64);

/// A file's stamp, or `None` if it changed just now: it could change again within the clock's grain, and keep its
/// stamp.
pub fn stamp(metadata: &Metadata) -> Option<Stamp> {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() as i64;
    (metadata.ctime() < now - 1).then(|| (metadata.ino(), metadata.len(), metadata.ctime(), metadata.ctime_nsec()))
}

impl Scanner {
    pub fn scan(&self, workspace: &Workspace, scan: &Scan) -> Inventory {
        let source: Vec<PathBuf> = walk(workspace, Path::new("")).collect();
        let walked: HashSet<&OsStr> = source.iter().map(|path| path.as_os_str()).collect();
        // The walk follows no link, so only what it did not find can lie behind one.
        let is_behind_a_link =
            |path: &Path| path.ancestors().skip(1).any(|parent| workspace.root.join(parent).is_symlink());
        let tracked = scan
            .tracked
            .iter()
            .map(Path::new)
            .filter(|path| walked.contains(path.as_os_str()) || !is_behind_a_link(path));
        let tracked: Vec<&Path> = tracked.collect();
        let known: HashSet<&OsStr> = tracked.iter().map(|path| path.as_os_str()).collect();
        let is_new = |path: &&Path| !known.contains(path.as_os_str());
        // Tracked files come first, so that a limit falls on new ones.
        let paths = tracked.iter().copied().chain(source.iter().map(PathBuf::as_path).filter(is_new));

        let mut room = MAX_SOURCE_BYTES;
        let mut inventory = Inventory::default();
        for path in paths {
            let metadata = match unless_vanished(workspace.root.join(path).symlink_metadata()) {
                Ok(Some(metadata)) => Metadata::from_just_metadata(metadata),
                Ok(None) => continue,
                // Its folder cannot be read, which must not pass for a deletion.
                Err(_) => {
                    inventory.left_out.push(path.to_string_lossy().into());
                    continue;
                }
            };
            if metadata.is_dir() && holds_other_files(workspace, path, &known) {
                inventory.occupied.push(path.to_string_lossy().into());
            }
            let Some(kind) = kind_of(&metadata) else { continue };
            let fits = metadata.len() <= MAX_FILE_BYTES.min(room) && inventory.entries.len() < MAX_FILES;
            let name = if fits { path.to_str().filter(|name| git_can_hold(name)) } else { None };
            match name.and_then(|name| Some((name, self.content_id(workspace, name, &metadata)?))) {
                Some((name, blob_id)) => {
                    room -= metadata.len();
                    inventory.entries.push(Entry {
                        path: name.into(),
                        kind: kind.into(),
                        size: metadata.len(),
                        blob_id,
                    });
                }
                None if inventory.left_out.len() < MAX_FILES => inventory.left_out.push(path.to_string_lossy().into()),
                None => break,
            }
        }
        inventory
    }

    fn content_id(&self, workspace: &Workspace, path: &str, metadata: &Metadata) -> Option<String> {
        let stamp = stamp(metadata);
        if let Some((_, id)) = lock(&self.0).get(path).filter(|(known, _)| Some(*known) == stamp) {
            return Some(id.clone());
        }
        let id = blob_id(&workspace.fetch(path).ok()?.content);
        if let Some(stamp) = stamp {
            lock(&self.0).insert(path.into(), (stamp, id.clone()));
        }
        Some(id)
    }
}

/// A folder that cannot be read may hold anything.
fn holds_other_files(workspace: &Workspace, folder: &Path, known: &HashSet<&OsStr>) -> bool {
    let mut holds = false;
    let see = |path: &Path, metadata: Metadata| {
        holds |= !metadata.is_dir() && !known.contains(folder.join(path).as_os_str());
    };
    visit_all(&workspace.root.join(folder), |path| is_generated(&folder.join(path)), see).is_err() || holds
}

/// The files under `start` that are not ignored, in order and relative to the workspace. Packages and build output
/// are entered only if `start` is inside them.
pub fn walk(workspace: &Workspace, start: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let (root, filter_root) = (workspace.root.clone(), workspace.root.clone());
    // A build that is to be published is taken whole.
    let is_site = root == Path::new(&Scratch::Site.path());
    WalkBuilder::new(root.join(start))
        .standard_filters(false)
        .git_ignore(!is_site)
        .parents(true)
        .require_git(false)
        .sort_by_file_path(|one, other| one.as_os_str().cmp(other.as_os_str()))
        .filter_entry(move |entry| {
            let is_generated = entry.path().strip_prefix(&filter_root).is_ok_and(is_generated);
            entry.file_name() != ".git" && (is_site || !is_generated)
        })
        .build()
        .flatten()
        .filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()))
        .filter_map(move |entry| Some(entry.path().strip_prefix(&root).ok()?.to_owned()))
}

/// Sees every file and folder but those that it is to skip, and follows no link. A folder is seen before it is opened.
/// What vanishes meanwhile is passed over.
pub fn visit_all(root: &Path, skip: impl Fn(&Path) -> bool, mut see: impl FnMut(&Path, Metadata)) -> io::Result<()> {
    let mut folders = vec![PathBuf::new()];
    while let Some(folder) = folders.pop() {
        let Some(entries) = unless_vanished(fs::read_dir(root.join(&folder)))? else { continue };
        for entry in entries {
            let Some(entry) = unless_vanished(entry)? else { break };
            let path = folder.join(entry.file_name());
            if skip(&path) {
                continue;
            }
            let Some(metadata) = unless_vanished(entry.metadata())? else { continue };
            if metadata.is_dir() {
                folders.push(path.clone());
            }
            see(&path, Metadata::from_just_metadata(metadata));
        }
    }
    Ok(())
}

pub fn unless_vanished<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
        result => result.map(Some),
    }
}

/// Whether a path, relative to the workspace, is packages or build output. Those can be made again, so they are never
/// kept.
pub fn is_generated(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_build_output = path.parent() == Some(Path::new("")) && BUILD_OUTPUT.contains(&&*name);
    is_build_output || TOOL_FOLDERS.contains(&&*name) || name.ends_with(".tsbuildinfo")
}

/// Git refuses every name that some file system would take for `.git`.
fn git_can_hold(path: &str) -> bool {
    !path.split(['/', '\\']).any(|name| {
        let name = name.split(':').next().unwrap_or(name).trim_end_matches([' ', '.']);
        name.eq_ignore_ascii_case(".git") || name.eq_ignore_ascii_case("git~1")
    })
}
