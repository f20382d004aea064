//! Moves a live app's data between its sandbox and the object store. The sandbox never has a key to the store.

use std::collections::HashMap;

use chrono::DateTime;
use futures::StreamExt;
use siesta_events::ProjectId;
use siesta_history::Blob;
use siesta_sandbox::{
    CHUNK_BYTES, Sandbox, SavePart, Scratch,
    app::{AppSandbox, DATA_FOLDER, replica_file},
    chunk_id,
    proto::{self, restore::Piece},
};
use siesta_store::{DataFile, Ticket, Transition};
use tokio::task::JoinSet;

use super::AppRunner;
use crate::{
    Error, Result,
    workspaces::{send_pieces, wait_for_uploads},
};

const TRANSFERS_AT_ONCE: usize = 8;
/// A watcher that has fallen behind records this many of a replica's files at a time.
const REPLICA_FILES_AT_ONCE: u64 = 50;
/// An app's recent versions, and its older ones, may each take this many times what its data may.
const PAST_PER_LIMIT: u64 = 4;
const PRUNES_PER_SWEEP: u32 = 20;
const PLAIN_FILE_MODE: u32 = 0o100_644;

type Uploads = JoinSet<Result<()>>;

/// A save whose chunks are in the object store, and which is yet to be recorded.
struct Sent {
    status: proto::AppStatus,
    files: Vec<DataFile>,
    uploaded: u64,
}

impl AppRunner {
    /// Saves the data as it is now, but for the databases that a replica covers. Returns how many bytes it uploaded.
    pub(super) async fn save_files(&self, sandbox: &AppSandbox, project: ProjectId) -> Result<u64> {
        let ticket = self.store.ticket(project, sandbox.0.name().generation).await?;
        let Sent { status, files, uploaded } = self.upload_data(sandbox, ticket, proto::SaveData::default()).await?;
        let replicas: Vec<_> = status.replicas.into_iter().map(|replica| (replica.database, replica.lineage)).collect();
        self.store.record_files(ticket, files, &replicas).await?;
        Ok(uploaded)
    }

    /// The same for only the databases, so that no other file can hold them up.
    pub(super) async fn save_databases(&self, sandbox: &AppSandbox, project: ProjectId) -> Result<()> {
        let ticket = self.store.ticket(project, sandbox.0.name().generation).await?;
        let save = proto::SaveData { only_databases: true, ..Default::default() };
        let Sent { status, files, .. } = self.upload_data(sandbox, ticket, save).await?;
        let paths: Vec<_> = status.database_paths.into_iter().map(String::into_bytes).collect();
        Ok(self.store.record_databases(ticket, files, &paths).await?)
    }

    async fn upload_data(&self, sandbox: &AppSandbox, ticket: Ticket, mut save: proto::SaveData) -> Result<Sent> {
        let saved = self.store.data_files(ticket.project).await?.into_iter().filter(|file| file.lineage.is_empty());
        let mut names: HashMap<_, _> = saved.flat_map(|file| file.chunks).filter_map(with_chunk_id).collect();
        save.stored = names.keys().cloned().collect();

        let (status, mut stream) = sandbox.save_data(save).await?;
        let mut uploads = Uploads::new();
        let mut uploaded = 0;
        let listed = loop {
            match stream.next().await? {
                SavePart::Chunk(content) => {
                    uploaded += content.len() as u64;
                    let id = chunk_id(&content);
                    let name = self.upload(&mut uploads, ticket, &id, content).await?;
                    names.insert(id, name);
                }
                SavePart::End(listed, _) => break listed.files,
            }
        };
        wait_for_uploads(&mut uploads, 0).await?;

        let mut files = Vec::new();
        for proto::SavedFile { path, mode, size, modified_ms, chunks, link_target, .. } in listed {
            let chunks = chunks.iter().map(|id| names.get(id).cloned()).collect::<Option<_>>();
            let chunks = chunks.ok_or_else(|| Error::Internal("a save names a chunk that was not sent".into()))?;
            files.push(DataFile { path, mode, size, modified_ms, link_target, chunks, ..Default::default() });
        }
        Ok(Sent { status, files, uploaded })
    }

    /// Saves what Litestream has written since the last time. It is stale if there is more, or it must be tried again.
    pub(super) async fn save_replicas(&self, sandbox: &AppSandbox, project: ProjectId) -> Result<Transition> {
        let ticket = self.store.ticket(project, sandbox.0.name().generation).await?;
        let mut outcome = Transition::Made;
        for proto::Replica { database, lineage, count } in sandbox.peek().await?.replicas {
            let saved = self.store.replica_length(project, &lineage).await?;
            let last = count.min(saved + REPLICA_FILES_AT_ONCE);
            let mut uploads = Uploads::new();
            let mut files = Vec::new();
            for number in saved + 1..=last {
                let mut file =
                    DataFile { path: database.clone().into(), lineage: lineage.clone(), number, ..Default::default() };
                let mut stream = sandbox.read_replica(&lineage, number).await?;
                while let Some(content) = stream.next().await? {
                    file.size += content.len() as u64;
                    file.chunks.push(self.upload(&mut uploads, ticket, &chunk_id(&content), content).await?);
                }
                files.push(file);
            }
            wait_for_uploads(&mut uploads, 0).await?;
            if self.store.record_replica(ticket, &files).await? == Transition::Stale || last < count {
                outcome = Transition::Stale;
            }
        }
        Ok(outcome)
    }

    /// Gives a new sandbox the data as it was last saved.
    pub(super) async fn fill_with_data(&self, sandbox: &AppSandbox, project: ProjectId) -> Result<()> {
        let (mut plain, mut replicas): (Vec<_>, Vec<_>) =
            self.store.data_files(project).await?.into_iter().partition(|file| file.lineage.is_empty());
        plain.retain(|file| replicas.iter().all(|replica| replica.number > 1 || replica.path != file.path));
        for file in &mut plain {
            file.path = [DATA_FOLDER.as_bytes(), b"/", &file.path].concat();
        }
        self.write_files(&sandbox.0, project, plain).await?;
        if replicas.is_empty() {
            return Ok(());
        }
        for file in &mut replicas {
            file.path = [&file.path[..], b"/", replica_file(file.number).as_bytes()].concat();
            file.mode = PLAIN_FILE_MODE;
        }
        self.write_files(&sandbox.0.in_scratch(Scratch::Replicas), project, replicas).await?;
        Ok(sandbox.adopt_replicas().await?)
    }

    /// Deletes the earlier data that is kept no longer, of the apps that are due.
    pub async fn prune_some(&self) -> Result<()> {
        let most_bytes = self.settings.max_data_bytes * PAST_PER_LIMIT;
        for project in self.store.claim_apps_to_prune(PRUNES_PER_SWEEP, most_bytes).await? {
            self.prune(project, most_bytes).await?;
        }
        Ok(())
    }

    async fn prune(&self, project: ProjectId, most_bytes: u64) -> Result<()> {
        let (named, before) = self.store.prune_data(project, most_bytes).await?;
        if self.store.is_being_backed_up().await? {
            return Ok(());
        }
        let is_unused = |name: &str| {
            let uploaded =
                name.split_once('-').and_then(|(time, _)| DateTime::from_timestamp_micros(time.parse().ok()?));
            uploaded.is_some_and(|uploaded| uploaded < before) && !named.contains(name)
        };
        Ok(self.history.prune_live(project, is_unused).await?)
    }

    /// Begins an upload, and returns the chunk's name. That has the ticket's time, so no two saves share an object that
    /// one of them is yet to record.
    async fn upload(&self, uploads: &mut Uploads, ticket: Ticket, id: &[u8], content: Vec<u8>) -> Result<String> {
        wait_for_uploads(uploads, TRANSFERS_AT_ONCE - 1).await?;
        let name = format!("{}-{}", ticket.at.timestamp_micros(), hex::encode(id));
        let (history, object) = (self.history.clone(), name.clone());
        uploads.spawn(async move { Ok(history.save_blob(ticket.project, Blob::Live(&object), content).await?) });
        Ok(name)
    }

    async fn write_files(&self, sandbox: &Sandbox, project: ProjectId, files: Vec<DataFile>) -> Result<()> {
        let mut wanted = Vec::new();
        for DataFile { path, mode, size, modified_ms, link_target, chunks, .. } in files {
            let file = proto::SavedFile { path, mode, size, modified_ms, link_target, ..Default::default() };
            let piece =
                |index| Piece { file: Some(file.clone()), offset: (index * CHUNK_BYTES) as u64, content: Vec::new() };
            if chunks.is_empty() {
                wanted.push((piece(0), None));
            }
            wanted.extend(chunks.into_iter().enumerate().map(|(index, name)| (piece(index), Some(name))));
        }
        let history = self.history.clone();
        let downloads = futures::stream::iter(wanted).map(move |(mut piece, name): (Piece, Option<String>)| {
            let history = history.clone();
            async move {
                if let Some(name) = name {
                    piece.content = history.blob(project, Blob::Live(&name)).await?.into();
                }
                Result::<_>::Ok(piece)
            }
        });
        send_pieces(sandbox, downloads.buffered(TRANSFERS_AT_ONCE).boxed()).await
    }
}

fn with_chunk_id(name: String) -> Option<(Vec<u8>, String)> {
    Some((hex::decode(name.split_once('-')?.1).ok()?, name))
}
