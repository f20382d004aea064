//! Sends a save: the workspace's unversioned files, all as they were at one instant.
//!
//! A first pass sends the bulk while the app runs on. A second, with every process paused, sends what changed
//! meanwhile. To a database the result looks like a crash, from which it knows how to recover.

use std::{collections::HashSet, io, sync::Arc, time::Duration};

use prost::Message;
use siesta_sandbox::{
    chunk_id,
    proto::{Digest, Entry, Save, Unversioned, reply::Kind},
};
use tokio::{net::UnixStream, sync::mpsc, time::timeout};

use crate::{
    files::Workspace,
    inventory::Scanner,
    processes::{Paused, Processes},
    reply::send,
    unversioned::{ChunkId, ChunkSink, Chunker},
};

/// This many changed chunks wait in memory, so that the app need not stay paused while they are uploaded.
const CHUNKS_HELD: usize = 32;
/// If more chunks than that have changed, the app runs on and the pass is made again. Only the pass with this number
/// keeps it paused for as long as it takes.
const LAST_PAUSED_PASS: u32 = 4;
/// A worker that has stopped reading must not keep the app paused.
const SEND_TIMEOUT: Duration = Duration::from_secs(30);
const FILES_PER_REPLY: usize = 200;

pub struct Saver {
    pub workspace: Arc<Workspace>,
    pub scanner: Arc<Scanner>,
    pub chunker: Chunker,
}

/// The sink for a survey, which wants no content.
struct Discard;

impl ChunkSink for Discard {
    fn has(&self, _: &ChunkId) -> bool {
        true
    }

    fn take(&mut self, _: &ChunkId, _: Vec<u8>) -> io::Result<()> {
        Ok(())
    }
}

struct Outbox {
    sent: HashSet<ChunkId>,
    chunks: mpsc::Sender<Vec<u8>>,
    paused: Option<Paused>,
    must_stay_paused: bool,
}

struct Pass {
    unversioned: Unversioned,
    sent: HashSet<ChunkId>,
    /// Whether the app stood still throughout.
    is_of_one_instant: bool,
}

impl ChunkSink for Outbox {
    fn has(&self, id: &ChunkId) -> bool {
        self.sent.contains(id)
    }

    fn take(&mut self, id: &ChunkId, content: Vec<u8>) -> io::Result<()> {
        self.sent.insert(id.clone());
        if self.chunks.capacity() == 0 && !self.must_stay_paused {
            self.paused = None;
        }
        self.chunks.blocking_send(content).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }
}

impl Saver {
    pub fn survey(&self, committed: &[Entry]) -> io::Result<Digest> {
        Ok(digest(&self.chunker.list(&self.workspace, &self.scanner, committed, &mut Discard)?))
    }

    /// Sends all but the last reply, which it returns.
    pub async fn save(
        self: Arc<Self>,
        save: Save,
        processes: &Processes,
        connection: &mut UnixStream,
    ) -> io::Result<Digest> {
        let Save { committed, stored } = save;
        let list = move |sink: &mut dyn ChunkSink| self.chunker.list(&self.workspace, &self.scanner, &committed, sink);
        send_save(Arc::new(list), stored, || processes.pause(), connection).await
    }
}

/// Lists the files to save, and gives the sink their chunks.
pub type Listing = Arc<dyn Fn(&mut dyn ChunkSink) -> io::Result<Unversioned> + Send + Sync>;

/// Sends all but the last reply, which it returns.
pub async fn send_save<Pausing: Future<Output = io::Result<Paused>>>(
    listing: Listing,
    stored: Vec<ChunkId>,
    pause: impl Fn() -> Pausing,
    connection: &mut UnixStream,
) -> io::Result<Digest> {
    let mut pass = send_pass(listing.clone(), stored.into_iter().collect(), None, false, connection).await?;
    let mut number = 0;
    while !pass.is_of_one_instant {
        number += 1;
        let paused = Some(pause().await?);
        pass = send_pass(listing.clone(), pass.sent, paused, number == LAST_PAUSED_PASS, connection).await?;
    }

    let unversioned = pass.unversioned;
    for files in unversioned.files.chunks(FILES_PER_REPLY) {
        send(connection, Ok(Kind::Unversioned(Unversioned { files: files.into(), deleted: Vec::new() }))).await?;
    }
    let digest = digest(&unversioned);
    send(connection, Ok(Kind::Unversioned(Unversioned { files: Vec::new(), ..unversioned }))).await?;
    Ok(digest)
}

async fn send_pass(
    list: Listing,
    sent: HashSet<ChunkId>,
    paused: Option<Paused>,
    must_stay_paused: bool,
    connection: &mut UnixStream,
) -> io::Result<Pass> {
    let (chunks, mut waiting) = mpsc::channel(if paused.is_some() { CHUNKS_HELD } else { 1 });
    let listing = tokio::task::spawn_blocking(move || {
        let mut outbox = Outbox { sent, chunks, paused, must_stay_paused };
        let unversioned = list(&mut outbox)?;
        Ok(Pass { unversioned, is_of_one_instant: outbox.paused.is_some(), sent: outbox.sent })
    });
    while let Some(chunk) = waiting.recv().await {
        let sending = send(connection, Ok(Kind::Chunk(chunk)));
        if must_stay_paused && !listing.is_finished() {
            timeout(SEND_TIMEOUT, sending).await??;
        } else {
            sending.await?;
        }
    }
    listing.await?
}

fn digest(unversioned: &Unversioned) -> Digest {
    let encoded = unversioned.encode_to_vec();
    Digest {
        id: if encoded.is_empty() { String::new() } else { hex::encode(chunk_id(&encoded)) },
        has_source: !unversioned.deleted.is_empty() || unversioned.files.iter().any(|file| file.is_source),
    }
}
