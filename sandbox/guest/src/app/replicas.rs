//! Runs Litestream beside each database that the app writes in WAL mode. Its files stay here until a worker fetches them.
//!
//! Litestream 0.5.10 can miss a commit that lands during its own checkpoint, or while it is not running. So it is never
//! let checkpoint, and never continues an earlier run: each run is a new lineage, which begins with a whole copy. When
//! the log has grown as large as that copy, the run is ended, the log is emptied, and another begins.

use std::{
    collections::{BTreeMap, HashMap},
    fs, io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use nix::unistd::Pid;
use serde_json::json;
use siesta_sandbox::{
    Scratch, WORKSPACE,
    app::{DATA_FOLDER, replica_file},
    proto::{ReadReplica, Replica},
};
use tokio::{net::UnixStream, task::JoinHandle};

use super::{databases::is_in_wal_mode, log::Log};
use crate::{
    flush,
    inventory::visit_all,
    processes::{Processes, end_group},
    reply::send_chunks,
};

const LITESTREAM: &str = "/opt/node/bin/litestream";
const LINEAGES: &str = "/tmp/.lineages";
const MAX_DATABASES: usize = 8;
const LEAST_LOG_BYTES: u64 = 16 << 20;
const MAX_FILES: u64 = 2000;
/// A reader can keep the log from being emptied, and that must not lead to one whole copy after another.
const SHORTEST_RUN: Duration = Duration::from_secs(15);
/// A run that takes longer over its first file, or over a later one, is given up, and its database is saved as a file.
const FIRST_FILE_TIMEOUT: Duration = Duration::from_secs(60);
const NEXT_FILE_TIMEOUT: Duration = Duration::from_secs(10);
const RETRY_AFTER: Duration = Duration::from_secs(60);
/// The passive checkpoint does most of the work while the app still writes.
const EMPTY_THE_LOG: &str =
    "const db = new (require('node:sqlite').DatabaseSync)(process.env.DATABASE, { timeout: 1000 });
    db.exec('PRAGMA wal_checkpoint(PASSIVE); PRAGMA wal_checkpoint(TRUNCATE)')";

pub struct Replicas {
    processes: Arc<Processes>,
    log: Arc<Log>,
    /// By each database's path in the data folder.
    runs: BTreeMap<String, Run>,
    failed_at: HashMap<String, Instant>,
}

struct Run {
    lineage: Lineage,
    /// It stands in until this run has its first file.
    previous: Option<Lineage>,
    inode: u64,
    started: Instant,
    /// When the app made a write that no file has followed.
    waiting_since: Option<Instant>,
    group: Pid,
    ending: JoinHandle<Result<(), (i32, String)>>,
}

/// Its files are deleted when it is dropped.
#[derive(Default)]
struct Lineage {
    id: String,
    count: u64,
}

impl Replicas {
    pub fn new(processes: Arc<Processes>, log: Arc<Log>) -> Self {
        let _ = fs::remove_dir_all(LINEAGES);
        Self { processes, log, runs: BTreeMap::new(), failed_at: HashMap::new() }
    }

    /// The newest lineage of each database that has one with a file.
    pub fn list(&self) -> Vec<Replica> {
        let newest = |(database, run): (&String, &Run)| {
            let lineage = if run.lineage.count > 0 { &run.lineage } else { run.previous.as_ref()? };
            Some(Replica { database: database.clone(), lineage: lineage.id.clone(), count: lineage.count })
        };
        self.runs.iter().filter_map(newest).collect()
    }

    /// Notes that a file has changed, and returns whether Litestream sees to it. A run begins only at the first write,
    /// so an app that wakes just to be read copies nothing.
    pub fn see_change(&mut self, path: &Path) -> bool {
        let Some(path) = path.to_str() else { return false };
        let Some(database) = path.strip_suffix("-wal") else {
            return self.runs.contains_key(path.strip_suffix("-shm").unwrap_or(path));
        };
        if !self.runs.contains_key(database) && self.may_start(database) {
            self.start(database, "", None);
        }
        let Some(run) = self.runs.get_mut(database) else { return false };
        run.waiting_since.get_or_insert_with(Instant::now);
        true
    }

    /// Looks after every run. Returns whether any database has gained or lost its replica.
    pub fn tend(&mut self) -> bool {
        let covered_before: Vec<_> = self.list().into_iter().map(|replica| replica.database).collect();
        let mut has_ended_one = false;
        for (database, mut run) in std::mem::take(&mut self.runs) {
            run.count_files();
            let file = fs::metadata(in_data(&database));
            if !file.as_ref().is_ok_and(|file| file.ino() == run.inode) {
                has_ended_one = true;
            } else if run.has_failed() {
                self.log.push(&format!("Litestream has stopped following {database}, so it is saved whole."), false);
                self.failed_at.insert(database, Instant::now());
                has_ended_one = true;
            } else if run.is_full(&database) {
                let previous = std::mem::take(&mut run.lineage);
                drop(run);
                self.start(&database, r#"/opt/node/bin/node --no-warnings -e "$EMPTY_THE_LOG";"#, Some(previous));
            } else {
                self.runs.insert(database, run);
            }
        }
        has_ended_one || !self.list().into_iter().map(|replica| replica.database).eq(covered_before)
    }

    pub fn end_all(&mut self) {
        self.runs.clear();
    }

    fn may_start(&self, database: &str) -> bool {
        self.runs.len() < MAX_DATABASES
            && self.failed_at.get(database).is_none_or(|at| at.elapsed() > RETRY_AFTER)
            // Litestream puts the path in a URI as it is.
            && !database.contains(['?', '#', '%'])
            && fs::exists(LITESTREAM).unwrap_or_default()
            && size_of(&format!("{database}-wal")) > 0
            // Only a database that is open has this file, so one that a visitor has uploaded is left alone.
            && size_of(&format!("{database}-shm")) > 0
            && is_in_wal_mode(&in_data(database))
    }

    fn start(&mut self, database: &str, first: &str, previous: Option<Lineage>) {
        match self.spawn(database, first, previous) {
            Ok(run) => _ = self.runs.insert(database.into(), run),
            Err(_) => _ = self.failed_at.insert(database.into(), Instant::now()),
        }
    }

    fn spawn(&self, database: &str, first: &str, previous: Option<Lineage>) -> io::Result<Run> {
        let lineage = Lineage { id: uuid::Uuid::new_v4().to_string(), count: 0 };
        let folder = format!("{LINEAGES}/{}", lineage.id);
        let path = in_data(database);
        let never = "87600h";
        let config = json!({
            "logging": {"level": "error"},
            "levels": [{"interval": never}],
            "snapshot": {"interval": never, "retention": never},
            "l0-retention": never,
            "dbs": [{
                "path": path,
                "meta-path": format!("{folder}/meta"),
                "monitor-interval": "1s",
                "checkpoint-interval": "0s",
                "min-checkpoint-page-count": i32::MAX,
                "truncate-page-n": 0,
                "replica": {"path": folder, "sync-interval": "200ms"},
            }],
        });
        fs::create_dir_all(&folder)?;
        fs::write(format!("{folder}/config.yml"), config.to_string())?;
        let inode = fs::metadata(&path)?.ino();
        let variables = [("DATABASE", path.to_string_lossy().into()), ("EMPTY_THE_LOG", EMPTY_THE_LOG.to_owned())];
        let script = format!("{first} exec {LITESTREAM} replicate -no-expand-env -config {folder}/config.yml");
        let child = self.processes.spawn(&script, &variables.map(|(name, value)| (name.to_owned(), value)).into())?;
        let started = Instant::now();
        let group = child.pid;
        Ok(Run { lineage, previous, inode, started, waiting_since: None, group, ending: tokio::spawn(child.succeed()) })
    }
}

impl Run {
    fn count_files(&mut self) {
        while fs::exists(file_of(&self.lineage.id, self.lineage.count + 1)).unwrap_or_default() {
            self.lineage.count += 1;
            self.waiting_since = None;
            self.previous = None;
        }
    }

    fn has_failed(&self) -> bool {
        let is_late = match self.lineage.count {
            0 => self.started.elapsed() > FIRST_FILE_TIMEOUT,
            _ => self.waiting_since.is_some_and(|since| since.elapsed() > NEXT_FILE_TIMEOUT),
        };
        is_late || self.ending.is_finished()
    }

    fn is_full(&self, database: &str) -> bool {
        let is_log_large = size_of(&format!("{database}-wal")) > size_of(database).max(LEAST_LOG_BYTES);
        let is_large = is_log_large || self.lineage.count >= MAX_FILES;
        is_large && self.lineage.count > 0 && self.started.elapsed() > SHORTEST_RUN
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        if !self.ending.is_finished() {
            end_group(self.group);
        }
    }
}

impl Drop for Lineage {
    fn drop(&mut self) {
        if !self.id.is_empty() {
            let folder = format!("{LINEAGES}/{}", self.id);
            tokio::task::spawn_blocking(move || fs::remove_dir_all(folder));
        }
    }
}

pub async fn send_file(read: &ReadReplica, connection: &mut UnixStream) -> io::Result<()> {
    send_chunks(connection, tokio::fs::File::open(file_of(&read.lineage, read.number)).await?).await
}

/// Puts the database of each replica in `Scratch::Replicas` in the place of any older copy in the data folder.
pub async fn adopt(processes: &Processes) -> io::Result<()> {
    let replicas = PathBuf::from(Scratch::Replicas.path());
    let first_file = format!("/{}", replica_file(1));
    let mut databases = Vec::new();
    visit_all(
        &replicas,
        |_| false,
        |path, _| databases.extend(path.to_str().and_then(|path| path.strip_suffix(&first_file)).map(str::to_owned)),
    )?;
    for database in databases {
        let path = in_data(&database);
        // The replica's path goes into a URL, so a link with a plain name stands for it.
        let script = format!(
            r#"set -e
            mkdir -p "$(dirname "$DATABASE")"
            rm -f "$DATABASE" "$DATABASE-wal" "$DATABASE-shm" "$DATABASE-journal"
            ln -sfn "$REPLICA" /tmp/.replica
            {LITESTREAM} restore -o "$DATABASE" file:///tmp/.replica"#
        );
        let variables = [("DATABASE", &path), ("REPLICA", &replicas.join(&database))];
        processes
            .run(&script, &variables.map(|(name, path)| (name.into(), path.to_string_lossy().into())).into())
            .await?;
        flush::files(vec![path]).await;
    }
    tokio::fs::remove_dir_all(replicas).await
}

fn file_of(lineage: &str, number: u64) -> String {
    format!("{LINEAGES}/{lineage}/{}", replica_file(number))
}

fn in_data(path: &str) -> PathBuf {
    Path::new(WORKSPACE).join(DATA_FOLDER).join(path)
}

fn size_of(path: &str) -> u64 {
    fs::metadata(in_data(path)).map_or(0, |file| file.len())
}
