//! Moving files between a workspace and history. Content ids are compared, so only what differs travels.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, Utc};
use prost::Message;
use siesta_events::CommitSha;
use siesta_history::{File, Mode, NewCommit, Repository};
use siesta_sandbox::{
    APPLY_BATCH_BYTES, Redactor, Sandbox, chunk_id,
    proto::{self, FileKind},
};
use siesta_verify::{Definitions, MANIFEST};

use crate::{Error, Result};

pub struct Captured {
    /// It deletes and writes nothing if the workspace is as the parent was.
    pub changes: NewCommit,
    pub left_out: Vec<String>,
    /// The files that an environment value was taken out of.
    pub redacted: Vec<String>,
}

/// Each path's mode and content id.
type Listing = BTreeMap<String, (Mode, String)>;

/// Ends the workspace's processes, so that nothing is still writing, and reads what changed.
pub async fn capture(
    sandbox: &Sandbox,
    repository: &Repository,
    parent: &CommitSha,
    redactor: &Redactor,
    message: String,
    at: DateTime<Utc>,
) -> Result<Captured> {
    sandbox.end_processes().await?;
    let committed = committed(repository, parent).await?;
    let (present, left_out) = scan(sandbox, &committed).await?;
    let kept_as_committed: BTreeSet<_> = left_out.iter().collect();
    let delete: Vec<_> = only_in(&committed, &present).filter(|path| !kept_as_committed.contains(path)).collect();
    let mut write = from_sandbox(sandbox.fetch(differing(&present, &committed)).await?);
    let redacted = redact(&mut write, repository, parent, redactor).await?;
    if !redacted.is_empty() {
        // The workspace is changed too, so that the checks judge what is committed.
        let files = write.iter().filter(|file| redacted.contains(&file.path)).cloned().collect();
        sandbox.apply(Vec::new(), to_sandbox(files)).await?;
    }
    let changes = NewCommit { parent: Some(parent.to_string()), delete, write, message, unix_time: at.timestamp() };
    Ok(Captured { changes, left_out, redacted })
}

/// Takes environment values out of the files, and returns the paths that it changed.
pub async fn redact(
    files: &mut [File],
    repository: &Repository,
    parent: &CommitSha,
    redactor: &Redactor,
) -> Result<Vec<String>> {
    let mut redacted = Vec::new();
    for file in files.iter_mut().filter(|file| redactor.redact_file(&file.content, b"").is_some()) {
        let committed = repository.files(parent.as_str(), vec![file.path.clone()]).await?.pop();
        if let Some(content) = redactor.redact_file(&file.content, committed.as_ref().map_or(&[], |file| &file.content))
        {
            file.content = content;
            redacted.push(file.path.clone());
        }
    }
    Ok(redacted)
}

pub async fn upload(repository: &Repository, new: NewCommit) -> Result<CommitSha> {
    commit_sha(repository.commit(new).await?)
}

pub async fn upload_if_any(repository: &Repository, changes: NewCommit) -> Result<Option<CommitSha>> {
    if changes.delete.is_empty() && changes.write.is_empty() {
        return Ok(None);
    }
    upload(repository, changes).await.map(Some)
}

/// The id of a commit that `history` has just made.
pub fn commit_sha(id: String) -> Result<CommitSha> {
    id.try_into().map_err(|why: &str| Error::Internal(why.into()))
}

/// What to delete and write so that one commit's files become another's.
pub async fn difference(repository: &Repository, from: &CommitSha, to: &CommitSha) -> Result<(Vec<String>, Vec<File>)> {
    let present = committed(repository, from).await?;
    let wanted = committed(repository, to).await?;
    Ok((only_in(&present, &wanted).collect(), repository.files(to.as_str(), differing(&wanted, &present)).await?))
}

pub struct Reset {
    pub written: Vec<String>,
    /// Whether it deleted or replaced an ignore rule, so that other files are source now. They were left alone.
    pub has_uncovered: bool,
}

/// Makes the workspace's source that of `commit`. It touches only files that a capture just before would have taken.
pub async fn reset(sandbox: &Sandbox, repository: &Repository, commit: &CommitSha) -> Result<Reset> {
    let wanted = committed(repository, commit).await?;
    let (captured, left_out) = scan(sandbox, &wanted).await?;
    let left_out: BTreeSet<_> = left_out.into_iter().collect();
    let mut written = differing(&wanted, &captured);
    written.retain(|path| !left_out.contains(path));
    // Writes come first: they put the ignore rules back, which say what is data and must not be deleted.
    send_files(sandbox, repository, commit, Vec::new(), written.clone()).await?;
    let mut extra: Vec<_> = only_in(&scan(sandbox, &wanted).await?.0, &wanted).collect();
    let doomed: Vec<_> = extra.iter().filter(|path| captured.contains_key(*path)).cloned().collect();
    if !doomed.is_empty() {
        sandbox.apply(doomed, Vec::new()).await?;
        extra = only_in(&scan(sandbox, &wanted).await?.0, &wanted).collect();
    }
    Ok(Reset { written, has_uncovered: extra.iter().any(|path| !left_out.contains(path)) })
}

/// Writes those of the commit's files that the workspace lacks, and changes no other.
pub async fn write_missing(sandbox: &Sandbox, repository: &Repository, commit: &CommitSha) -> Result<()> {
    let wanted = committed(repository, commit).await?;
    let (present, left_out) = scan(sandbox, &wanted).await?;
    let missing = only_in(&wanted, &present).filter(|path| !left_out.contains(path)).collect();
    send_files(sandbox, repository, commit, Vec::new(), missing).await
}

/// Puts the commit's files in the place of those that a new clean room has, which it returns.
pub async fn check_out(
    room: &Sandbox,
    repository: &Repository,
    commit: &CommitSha,
) -> Result<BTreeMap<String, String>> {
    let wanted = committed(repository, commit).await?;
    let (present, _) = scan(room, &Listing::new()).await?;
    send_files(room, repository, commit, differing(&present, &wanted), differing(&wanted, &present)).await?;
    Ok(present.into_iter().map(|(path, (_, blob_id))| (path, blob_id)).collect())
}

/// Deletes some paths, and then writes others as the commit has them, with one batch at a time in memory.
async fn send_files(
    sandbox: &Sandbox,
    repository: &Repository,
    commit: &CommitSha,
    mut delete: Vec<String>,
    mut paths: Vec<String>,
) -> Result<()> {
    loop {
        let (files, rest) = repository.first_files(commit.as_str(), paths, APPLY_BATCH_BYTES).await?;
        sandbox.apply(std::mem::take(&mut delete), to_sandbox(files)).await?;
        if rest.is_empty() {
            return Ok(());
        }
        paths = rest;
    }
}

/// A commit's files, as a guest compares them with its own.
pub async fn entries(repository: &Repository, commit: &CommitSha) -> Result<Vec<proto::Entry>> {
    let entry = |(path, (mode, blob_id))| proto::Entry { path, kind: kind(mode).into(), size: 0, blob_id };
    Ok(committed(repository, commit).await?.into_iter().map(entry).collect())
}

/// A digest that changes whenever a source file does.
pub async fn source_digest(sandbox: &Sandbox) -> Result<String> {
    Ok(hex::encode(&chunk_id(&sandbox.scan(Vec::new()).await?.encode_to_vec())[..8]))
}

pub fn to_sandbox(files: Vec<File>) -> Vec<proto::File> {
    files
        .into_iter()
        .map(|File { path, mode, content }| proto::File { path, kind: kind(mode).into(), content })
        .collect()
}

fn from_sandbox(files: Vec<proto::File>) -> Vec<File> {
    files.into_iter().map(|file| File { mode: mode(file.kind()), path: file.path, content: file.content }).collect()
}

fn kind(mode: Mode) -> FileKind {
    match mode {
        Mode::Regular => FileKind::Regular,
        Mode::Executable => FileKind::Executable,
        Mode::Symlink => FileKind::Symlink,
    }
}

fn mode(kind: FileKind) -> Mode {
    match kind {
        FileKind::Regular => Mode::Regular,
        FileKind::Executable => Mode::Executable,
        FileKind::Symlink => Mode::Symlink,
    }
}

async fn committed(repository: &Repository, commit: &CommitSha) -> Result<Listing> {
    let entries = repository.entries(commit.as_str()).await?;
    Ok(entries.into_iter().map(|entry| (entry.path, (entry.mode, entry.blob_id))).collect())
}

async fn scan(sandbox: &Sandbox, tracked: &Listing) -> Result<(Listing, Vec<String>)> {
    let proto::Inventory { entries, left_out, .. } = sandbox.scan(tracked.keys().cloned().collect()).await?;
    Ok((entries.into_iter().map(|entry| (entry.path.clone(), (mode(entry.kind()), entry.blob_id))).collect(), left_out))
}

fn differing(these: &Listing, those: &Listing) -> Vec<String> {
    these.iter().filter(|(path, file)| those.get(*path) != Some(file)).map(|(path, _)| path.clone()).collect()
}

fn only_in<'a>(these: &'a Listing, those: &'a Listing) -> impl Iterator<Item = String> + 'a {
    these.keys().filter(|path| !those.contains_key(*path)).cloned()
}

pub async fn definitions(repository: &Repository, commit: &str) -> Result<Definitions> {
    let manifest = repository.files(commit, vec![MANIFEST.into()]).await?.pop();
    let files = repository.entries(commit).await?.into_iter().map(|entry| (entry.path, entry.blob_id));
    Ok(Definitions::new(manifest.as_ref().map(|file| file.content.as_slice()), files.collect()))
}
