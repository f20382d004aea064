//! A live app's data folder: flushed before any answer leaves, and offered for saving when it has changed.

use std::{
    collections::HashSet,
    fs, io,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use cap_std::fs::MetadataExt;
use nix::libc;
use siesta_sandbox::{
    WORKSPACE,
    app::DATA_FOLDER,
    proto::{AppStatus, Digest, Replica, SaveData, reply::Kind},
};
use tokio::net::UnixStream;

use super::{changes::Changes, databases::Databases, log::Log, replicas::Replicas};
use crate::{
    files::Workspace,
    flush,
    inventory::visit_all,
    lock,
    processes::{self, Paused, Processes},
    reply::send,
    save::send_save,
    unversioned::{ChunkSink, Chunker},
};

const TEND_EVERY: Duration = Duration::from_millis(200);
/// A long upload keeps its file open, so a moment between writes is sought only so often.
const PAUSE_TRIES: u32 = 30;
const PAUSE_AGAIN_AFTER: Duration = Duration::from_millis(3);

pub struct Data {
    folder: Workspace,
    processes: Arc<Processes>,
    chunker: Chunker,
    /// A chunker forgets the files that a listing leaves out, so saves of only the databases have their own.
    database_chunker: Chunker,
    changes: Mutex<Changes>,
    flushing: Arc<tokio::sync::Mutex<()>>,
    state: Mutex<State>,
}

struct State {
    replicas: Replicas,
    databases: Databases,
    is_replicating: bool,
    files_version: u64,
    databases_version: u64,
    bytes: u64,
}

impl Data {
    pub fn watch(processes: Arc<Processes>, log: Arc<Log>) -> io::Result<Arc<Self>> {
        let folder = Workspace::make(&Path::new(WORKSPACE).join(DATA_FOLDER))?;
        // A worker must not take this guest's version for one that it saw of an earlier guest.
        let first_version = chrono::Utc::now().timestamp_micros() as u64;
        let state = State {
            replicas: Replicas::new(processes.clone(), log),
            databases: Databases::new(&folder.root),
            is_replicating: false,
            files_version: first_version,
            databases_version: first_version,
            bytes: 0,
        };
        let data = Arc::new(Self {
            changes: Mutex::new(Changes::watch(&folder.root)),
            folder,
            processes,
            chunker: Chunker::default(),
            database_chunker: Chunker::default(),
            flushing: Arc::default(),
            state: Mutex::new(state),
        });
        tokio::spawn(data.clone().keep_tending());
        tokio::spawn(data.clone().keep_measuring());
        Ok(data)
    }

    pub fn status(&self) -> AppStatus {
        let state = lock(&self.state);
        AppStatus {
            data_bytes: state.bytes,
            files_version: state.files_version,
            databases_version: if state.databases.is_empty() { 0 } else { state.databases_version },
            replicas: state.replicas.list(),
            ..Default::default()
        }
    }

    pub fn start_replicating(&self) {
        lock(&self.state).is_replicating = true;
    }

    /// From here on every database is saved as the files that it is.
    pub fn stop_replicating(&self) {
        let mut state = lock(&self.state);
        state.is_replicating = false;
        state.replicas.end_all();
        state.files_version += 1;
    }

    /// Returns once all that has been written so far is on the disk, whether or not the app asked for that.
    pub async fn flush(&self) {
        // A flush that is under way may hold this caller's write.
        let turn = self.flushing.clone().lock_owned().await;
        let unflushed = lock(&self.changes).take_unflushed();
        if unflushed.as_ref().is_some_and(|paths| paths.is_empty()) {
            return;
        }
        let flushing = tokio::task::spawn_blocking(move || {
            unflushed.map_or_else(flush::flush_disk, |paths| flush::flush_each(&paths));
            drop(turn);
        });
        let _ = flushing.await;
    }

    /// Sends all but the last reply, which it returns.
    pub async fn save(self: Arc<Self>, save: SaveData, connection: &mut UnixStream) -> io::Result<Digest> {
        let (replicas, database_paths) = {
            let state = lock(&self.state);
            let replicas = state.replicas.list();
            let paths = state.databases.paths(|database| replicas.iter().any(|replica| replica.database == database));
            (replicas, paths)
        };
        let scope = AppStatus { replicas, database_paths, ..Default::default() };
        send(connection, Ok(Kind::AppStatus(scope.clone()))).await?;
        let data = self.clone();
        let list = move |sink: &mut dyn ChunkSink| {
            if save.only_databases {
                let wanted: HashSet<_> =
                    scope.database_paths.iter().flat_map(|path| Path::new(path).ancestors()).collect();
                data.database_chunker.list_folder(&data.folder, |path| !wanted.contains(path), sink)
            } else {
                data.chunker.list_folder(&data.folder, |path| data.needs_no_saving(path, &scope.replicas), sink)
            }
        };
        send_save(Arc::new(list), save.stored, || self.pause_between_writes(), connection).await
    }

    /// SQLite makes a database's `-shm` file again from its log.
    fn needs_no_saving(&self, path: &Path, replicas: &[Replica]) -> bool {
        let Some(path) = path.to_str() else { return false };
        if let Some(database) = path.strip_suffix("-shm") {
            return self.folder.root.join(format!("{database}-wal")).exists();
        }
        let database = path.strip_suffix("-wal").unwrap_or(path);
        replicas.iter().any(|replica| replica.database == database)
    }

    /// An app that keeps its data in one file empties it at each write. A save of that moment would hold nothing.
    async fn pause_between_writes(&self) -> io::Result<Paused> {
        for _ in 1..PAUSE_TRIES {
            let paused = self.processes.pause().await?;
            if !is_rewriting_a_file(&self.folder.root) {
                return Ok(paused);
            }
            drop(paused);
            tokio::time::sleep(PAUSE_AGAIN_AFTER).await;
        }
        self.processes.pause().await
    }

    async fn keep_tending(self: Arc<Self>) {
        loop {
            tokio::time::sleep(TEND_EVERY).await;
            self.processes.unpaused().await;
            self.tend();
        }
    }

    fn tend(&self) {
        let changed = lock(&self.changes).take_changed();
        let mut state = lock(&self.state);
        let (mut files_changed, mut databases_changed) = (changed.is_none(), changed.is_none());
        for path in changed.into_iter().flatten() {
            let is_database = state.databases.see_change(&path);
            if state.is_replicating && state.replicas.see_change(&path) {
                continue;
            }
            databases_changed |= is_database;
            files_changed |= !is_database;
        }
        let cover_changed = state.replicas.tend();
        state.files_version += u64::from(files_changed || cover_changed);
        state.databases_version += u64::from(databases_changed || cover_changed);
    }

    async fn keep_measuring(self: Arc<Self>) {
        loop {
            let started = Instant::now();
            let root = self.folder.root.clone();
            let bytes = tokio::task::spawn_blocking(move || bytes_in(root)).await.unwrap_or_default();
            lock(&self.state).bytes = bytes;
            // A tree of many files is measured less often, so that this stays a small share of a core.
            tokio::time::sleep(Duration::from_secs(1).max(started.elapsed() * 100)).await;
        }
    }
}

fn bytes_in(root: PathBuf) -> u64 {
    let mut bytes = 0;
    let _ = visit_all(&root, |_| false, |_, metadata| bytes += if metadata.is_file() { metadata.size() } else { 0 });
    bytes
}

/// Whether any process has a file under `root` open only for writing, and not to append. Databases open theirs for
/// reading too, and survive being caught in the middle.
fn is_rewriting_a_file(root: &Path) -> bool {
    processes::all().any(|pid| {
        let descriptors = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
        let mut in_data = descriptors.filter(|entry| fs::read_link(entry.path()).is_ok_and(|to| to.starts_with(root)));
        in_data.any(|entry| {
            let info = fs::read_to_string(format!("/proc/{pid}/fdinfo/{}", entry.file_name().display()));
            let flags = info.ok().and_then(|info| {
                i32::from_str_radix(info.lines().find_map(|line| line.strip_prefix("flags:"))?.trim(), 8).ok()
            });
            flags.is_some_and(|flags| flags & (libc::O_ACCMODE | libc::O_APPEND) == libc::O_WRONLY)
        })
    })
}
