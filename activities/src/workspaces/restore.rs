//! Reading a session's latest save back: into a new sandbox, or as the files for a shelf.

use std::collections::HashSet;

use futures::{StreamExt, TryStreamExt, stream::BoxStream};
use siesta_events::CommitSha;
use siesta_history::{File, Mode, Saves};
use siesta_sandbox::{
    CHUNK_BYTES, MAX_FILE_BYTES, Sandbox, SandboxError,
    proto::{SavedFile, restore::Piece},
    template::MISSING_MARKER,
};
use siesta_store::SessionRow;

use super::{
    Workspaces,
    save::{ChunkPlaces, chunk_places, read_manifest},
    source,
    uncovered::IGNORE_FILE,
};
use crate::{Error, Result};

const DOWNLOADS_AT_ONCE: usize = 8;
const BATCH_BYTES: usize = 8 << 20;
const BATCH_PIECES: usize = 1000;

#[derive(PartialEq, Eq)]
pub enum Template {
    Present,
    /// The workspace then has no packages either.
    Missing,
}

struct Save {
    saves: Saves,
    files: Vec<SavedFile>,
    deleted: Vec<String>,
    places: ChunkPlaces,
    /// Whether the session's work still stands where it did, so that the saved source counts.
    is_current: bool,
}

impl Workspaces {
    /// Gives a new sandbox the session's source and the app's data. Returns the source paths that it wrote.
    pub async fn restore(
        &self,
        sandbox: &Sandbox,
        session: &SessionRow,
        shelf: Option<&CommitSha>,
    ) -> Result<Vec<String>> {
        let repository = self.repository(session.project).await?;
        let saved = self.store.saved(session.id).await?;
        let save = self.read_save(session, saved.number).await?;
        // A save is never older than the shelf of a put-away.
        let is_current = save.as_ref().is_some_and(|save| save.is_current);
        let commit = shelf.filter(|_| !is_current).unwrap_or(&session.commit);
        let mut written = source::reset(sandbox, &repository, commit).await?.written;
        // What was ignored then may have been committed since, and history is the later of the two.
        let entries = repository.entries(commit.as_str()).await?;
        let tracked: HashSet<Vec<u8>> = entries.into_iter().map(|entry| entry.path.into_bytes()).collect();

        if let Some(generation) = saved.tar_generation {
            let mut files = self.history.saves(session.project, session.id).tar_files(generation).await?;
            files.retain(|file| !tracked.contains(file.path.as_bytes()));
            sandbox.apply(Vec::new(), source::to_sandbox(files)).await?;
        }
        let Some(Save { saves, mut files, deleted, places, .. }) = save else { return Ok(written) };
        let saved_source: HashSet<String> = files.iter().filter(|file| file.is_source).map(path_of).collect();
        if is_current {
            sandbox.apply(deleted, Vec::new()).await?;
            write_files(sandbox, saves, files, &places).await?;
            written.extend(saved_source);
            return Ok(written);
        }
        // The saved source no longer counts. But it was told from data by ignore rules that may have been undone since,
        // so the commit's rules are asked again.
        files.retain(|file| {
            let is_a_rule = file.is_source && file.path.ends_with(IGNORE_FILE.as_bytes());
            !is_a_rule && (file.size > MAX_FILE_BYTES || !tracked.contains(&file.path))
        });
        write_files(sandbox, saves, files, &places).await?;
        if !saved_source.is_empty() {
            let unignored = sandbox.scan(Vec::new()).await?.entries.into_iter().map(|entry| entry.path);
            let stale = unignored.filter(|path| saved_source.contains(path) && !tracked.contains(path.as_bytes()));
            sandbox.apply(stale.collect(), Vec::new()).await?;
        }
        Ok(written)
    }

    /// What the latest save would delete from the session's commit and write to it, if that still counts.
    pub(super) async fn saved_source(&self, session: &SessionRow) -> Result<Option<(Vec<String>, Vec<File>)>> {
        let saved = self.store.saved(session.id).await?;
        if saved.base.is_none() {
            return Ok(None);
        }
        let Some(save) = self.read_save(session, saved.number).await?.filter(|save| save.is_current) else {
            return Ok(None);
        };
        let mut write = Vec::new();
        for file in &save.files {
            if !file.is_source {
                continue;
            }
            let mut content = file.link_target.clone();
            for id in &file.chunks {
                content.extend_from_slice(&save.saves.chunk(place_of(&save.places, id)?, id).await?);
            }
            let mode = match file.mode & 0o100 {
                _ if file.is_link() => Mode::Symlink,
                0 => Mode::Regular,
                _ => Mode::Executable,
            };
            write.push(File { path: path_of(file), mode, content });
        }
        Ok(Some((save.deleted, write)))
    }

    /// A workspace lies over the installed template, and lacks the files that it never changed if that has since been
    /// deleted. This writes them from history.
    pub async fn fill_in_for_template(&self, sandbox: &Sandbox, session: &SessionRow) -> Result<Template> {
        match sandbox.read(MISSING_MARKER, 0).await {
            Ok(_) => {}
            Err(SandboxError::NotFound(_) | SandboxError::Refused(_)) => return Ok(Template::Present),
            Err(error) => return Err(error.into()),
        }
        source::write_missing(sandbox, &self.repository(session.project).await?, &session.commit).await?;
        Ok(Template::Missing)
    }

    async fn read_save(&self, session: &SessionRow, number: Option<u64>) -> Result<Option<Save>> {
        let Some(number) = number else { return Ok(None) };
        let saves = self.history.saves(session.project, session.id);
        let manifest = read_manifest(&saves, number).await?;
        let is_current = self.base_of(session).await? == Some(manifest.base);
        let unversioned = manifest.unversioned.unwrap_or_default();
        let places = chunk_places(manifest.chunks);
        Ok(Some(Save { saves, files: unversioned.files, deleted: unversioned.deleted, places, is_current }))
    }
}

async fn write_files(sandbox: &Sandbox, saves: Saves, files: Vec<SavedFile>, places: &ChunkPlaces) -> Result<()> {
    let mut wanted = Vec::new();
    for mut file in files {
        let chunks = std::mem::take(&mut file.chunks);
        let piece =
            |index| Piece { file: Some(file.clone()), offset: (index * CHUNK_BYTES) as u64, content: Vec::new() };
        if chunks.is_empty() {
            wanted.push((piece(0), None));
        }
        for (index, id) in chunks.into_iter().enumerate() {
            wanted.push((piece(index), Some((place_of(places, &id)?, id))));
        }
    }
    let downloads = futures::stream::iter(wanted).map(move |(piece, chunk)| download(saves.clone(), piece, chunk));
    send_pieces(sandbox, downloads.buffered(DOWNLOADS_AT_ONCE).boxed()).await
}

/// Writes files' pieces into a sandbox as they are downloaded, a batch at a time.
pub async fn send_pieces(sandbox: &Sandbox, mut pieces: BoxStream<'_, Result<Piece>>) -> Result<()> {
    let mut batch = Vec::new();
    let mut batch_bytes = 0;
    while let Some(piece) = pieces.try_next().await? {
        batch_bytes += piece.content.len();
        batch.push(piece);
        if batch_bytes >= BATCH_BYTES || batch.len() >= BATCH_PIECES {
            sandbox.restore(std::mem::take(&mut batch)).await?;
            batch_bytes = 0;
        }
    }
    Ok(sandbox.restore(batch).await?)
}

async fn download(saves: Saves, mut piece: Piece, chunk: Option<(u64, Vec<u8>)>) -> Result<Piece> {
    if let Some((save, id)) = chunk {
        piece.content = saves.chunk(save, &id).await?.into();
    }
    Ok(piece)
}

fn place_of(places: &ChunkPlaces, id: &[u8]) -> Result<u64> {
    places.get(id).copied().ok_or_else(|| Error::Internal("a save does not say where one of its chunks is".into()))
}

/// This is only for source, whose paths are text.
fn path_of(file: &SavedFile) -> String {
    String::from_utf8_lossy(&file.path).into()
}
