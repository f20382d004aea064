//! Saving what a workspace holds and history does not: the app's data, and source that is not committed yet.
//! Only chunks that the latest save lacks are uploaded, a few at a time.

use std::{collections::HashMap, time::Duration};

use prost::Message;
use siesta_events::{Job, SessionId};
use siesta_history::Saves;
use siesta_sandbox::{Sandbox, SavePart, chunk_id, proto};
use siesta_store::{SaveGrant, SaveLease, SessionRow, Transition};
use tokio::task::JoinSet;

use super::{Workspaces, source};
use crate::{Error, Result, lease::while_leased};

const UPLOADS_AT_ONCE: usize = 8;
const ASK_EVERY: Duration = Duration::from_millis(100);

/// For each chunk's id, the number of the save that it lies under.
pub(super) type ChunkPlaces = HashMap<Vec<u8>, u64>;

/// What a workspace is compared with.
struct Baseline {
    session: SessionRow,
    committed: Vec<proto::Entry>,
    /// It is empty if the source is not to come back.
    base: String,
}

impl Workspaces {
    /// Saves the workspace, unless the latest save is up to date.
    pub async fn save(&self, sandbox: &Sandbox, session: SessionId) -> Result<()> {
        let Baseline { committed, base, .. } = self.baseline(session).await?;
        let digest = sandbox.survey(committed).await?;
        let saved = self.store.saved(session).await?;
        if saved.tar_generation.is_none()
            && saved.digest == digest.id
            && saved.base == digest.has_source.then_some(base)
        {
            return Ok(());
        }
        self.disk.require_room()?;
        loop {
            match self.store.begin_save(session, sandbox.name().generation).await? {
                SaveGrant::Granted(lease) => {
                    // The baseline may have moved while another save was waited for.
                    let baseline = self.baseline(session).await?;
                    return Box::pin(self.make_save(sandbox, baseline, lease)).await;
                }
                SaveGrant::Busy => tokio::time::sleep(ASK_EVERY).await,
                SaveGrant::Gone => return Err(Error::Superseded),
            }
        }
    }

    /// Names the point of the session's work that its uncommitted source belongs to. A commit moves it, and so does a
    /// turn whose work was undone. There is none while the workspace may still hold such work.
    pub(super) async fn base_of(&self, session: &SessionRow) -> Result<Option<String>> {
        let fold = self.folds.latest(session.id).await?;
        let failed = || fold.jobs.0.iter().filter(|job| job.has_failed());
        if failed().any(Job::is_open) {
            return Ok(None);
        }
        let has_worked = |job: &&Job| {
            let begins_with_files = !job.kind.calls_a_model() || job.merges.is_some() || job.continues.is_some();
            begins_with_files || job.turns.iter().any(|turn| turn.model_calls > 0)
        };
        Ok(Some(format!("{}:{}", session.commit, failed().filter(has_worked).count())))
    }

    async fn baseline(&self, session: SessionId) -> Result<Baseline> {
        let session = self.store.session(session).await?;
        let mut base = self.base_of(&session).await?.unwrap_or_default();
        // This is asked second, because a sandbox is retired before its failed job ends.
        if self.store.is_retiring(session.id).await? {
            base.clear();
        }
        let committed = source::entries(&self.latest_repository(&session).await?, &session.commit).await?;
        Ok(Baseline { session, committed, base })
    }

    async fn make_save(&self, sandbox: &Sandbox, baseline: Baseline, lease: SaveLease) -> Result<()> {
        let Baseline { session, committed, base } = baseline;
        let saves = self.history.saves(session.project, session.id);
        let uploading = upload(sandbox, &saves, lease.number, lease.previous, committed, &base);
        let recorded = match while_leased(|| self.store.renew_save(lease), uploading).await {
            Ok((digest, places)) => {
                // If this fails the save may count all the same, so its chunks are left alone.
                match self.store.record_save(lease, &digest.id, digest.has_source.then_some(&*base)).await? {
                    Transition::Made => Ok(places),
                    Transition::Stale => Err(Error::Superseded),
                }
            }
            Err(error) => Err(error),
        };
        // Whatever cannot be deleted now goes after the next save.
        let tidied = match &recorded {
            Ok(_) if self.store.is_being_backed_up().await? => Ok(()),
            Ok(places) => saves.prune(lease.number, |save, id| places.get(id) == Some(&save)).await,
            Err(_) => {
                self.store.abandon_save(lease).await?;
                saves.delete(lease.number).await
            }
        };
        if let Err(error) = tidied {
            tracing::warn!(%error, "chunks that no save uses are left for now");
        }
        recorded.map(drop)
    }
}

/// Returns where each chunk of the new save lies.
async fn upload(
    sandbox: &Sandbox,
    saves: &Saves,
    number: u64,
    latest: Option<u64>,
    committed: Vec<proto::Entry>,
    base: &str,
) -> Result<(proto::Digest, ChunkPlaces)> {
    let mut stored = ChunkPlaces::new();
    if let Some(latest) = latest {
        match read_manifest(saves, latest).await {
            Ok(manifest) => stored = chunk_places(manifest.chunks),
            // The sandbox still has everything, so the loss is made good.
            Err(Error::History(error)) if error.is_missing() => {}
            Err(error) => return Err(error),
        }
    }
    let mut stream = sandbox.save(committed, stored.keys().cloned().collect()).await?;
    let mut uploads = JoinSet::new();
    let (unversioned, digest) = loop {
        let content = match stream.next().await? {
            SavePart::Chunk(content) => content,
            SavePart::End(unversioned, digest) => break (unversioned, digest),
        };
        wait_for_uploads(&mut uploads, UPLOADS_AT_ONCE - 1).await?;
        let (saves, id) = (saves.clone(), chunk_id(&content));
        stored.insert(id.clone(), number);
        uploads.spawn(async move { Ok(saves.put_chunk(number, &id, content).await?) });
    };
    wait_for_uploads(&mut uploads, 0).await?;

    let mut places = ChunkPlaces::new();
    for id in unversioned.files.iter().flat_map(|file| &file.chunks) {
        let save = stored.get(id).ok_or_else(|| Error::Internal("a save names a chunk that was not sent".into()))?;
        places.insert(id.clone(), *save);
    }
    let chunks = places.iter().map(|(id, save)| proto::StoredChunk { id: id.clone(), save: *save }).collect();
    let manifest = proto::Manifest { unversioned: Some(unversioned), base: base.into(), chunks };
    saves.put_manifest(number, manifest.encode_to_vec()).await?;
    Ok((digest, places))
}

pub async fn wait_for_uploads(uploads: &mut JoinSet<Result<()>>, most_left: usize) -> Result<()> {
    while uploads.len() > most_left
        && let Some(upload) = uploads.join_next().await
    {
        upload.map_err(|error| Error::Internal(error.to_string()))??;
    }
    Ok(())
}

pub(super) async fn read_manifest(saves: &Saves, number: u64) -> Result<proto::Manifest> {
    let stored = saves.manifest(number).await?;
    proto::Manifest::decode(stored).map_err(|error| Error::Internal(format!("save {number} is damaged: {error}")))
}

pub(super) fn chunk_places(chunks: Vec<proto::StoredChunk>) -> ChunkPlaces {
    chunks.into_iter().map(|chunk| (chunk.id, chunk.save)).collect()
}
