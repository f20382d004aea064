//! Restores and hand edits. Each is a job that calls no model, so it is a new commit and is checked like any other.

use axum::extract::State;
use siesta_events::{Body as EventBody, ChangeKind, CommitSha, JobId, SessionId, payload::ChangeRequested};
use siesta_history::{Entry, File, Mode, NewCommit};
use siesta_store::{PackKind, PackRecord};

use super::{
    admission::{Accepted, RequestKey, admit, admit_once},
    files,
};
use crate::{
    MAX_EDIT_BYTES, Shared,
    extract::{Body, OwnedSession, too_large},
    problem::{Problem, Reply},
    wire::{FileEdit, RestoreRequest, TurnAccepted},
};

const MAX_PATH_BYTES: usize = 255;
const NEVER_COMMITTED: &[&str] = &[".git", "node_modules"];

/// Makes the files those of any commit or shelf of the project. It queues behind an open job.
#[utoipa::path(post, path = "/api/sessions/{id}/restore", operation_id = "restoreCommit",
    params(("id" = SessionId, Path), ("Idempotency-Key" = Option<String>, Header, description = "The same key gives the same job")),
    request_body = RestoreRequest, responses((status = 202, body = TurnAccepted)))]
pub async fn restore(
    State(server): State<Shared>,
    OwnedSession(session, _): OwnedSession,
    key: RequestKey,
    Body(RestoreRequest { commit_sha }): Body<RestoreRequest>,
) -> Reply<Accepted> {
    files::require_recorded(&server, &session, &commit_sha).await?;
    let (job_id, objective) = (key.job_id(session.id), format!("Restore {}", &commit_sha.as_str()[..7]));
    admit_once(&server, &session, ChangeRequested { job_id, kind: ChangeKind::Restore, commit_sha, objective }).await
}

/// Creates or replaces one text file. 409 while any job is unfinished, as that may be changing the same file.
#[utoipa::path(put, path = "/api/sessions/{id}/file", operation_id = "editFile",
    params(("id" = SessionId, Path)), request_body = FileEdit, responses((status = 202, body = TurnAccepted)))]
pub async fn edit(
    State(server): State<Shared>,
    OwnedSession(session, _): OwnedSession,
    Body(FileEdit { path, content, base_commit }): Body<FileEdit>,
) -> Reply<Accepted> {
    if content.len() > MAX_EDIT_BYTES {
        return Err(too_large());
    }
    let (repository, base) = files::open(&server, &session, base_commit).await?;
    let path = path.trim_start_matches("./").to_owned();
    let mode = mode_for(&path, &repository.entries(base.as_str()).await?)
        .map_err(|why| Problem::invalid("invalid_path", format!("This path cannot be edited: {why}.")))?;
    let committed = repository.files(base.as_str(), vec![path.clone()]).await?.pop().map(|file| file.content);
    let redactor = server.redactor(&session);
    if let Some(redacted) = redactor.redact_file(content.as_bytes(), &committed.unwrap_or_default()) {
        let redacted = String::from_utf8_lossy(&redacted);
        let changed = (1..).zip(redacted.lines().zip(content.lines())).find(|(_, (now, before))| now != before);
        let (line, value) = changed
            .and_then(|(line, (now, _))| Some((line, redactor.stand_in_within(now)?)))
            .unwrap_or((1, "value of a variable"));
        let detail = format!(
            "Line {line} holds the {}, which is never committed. Read it from the environment. A former value that is \
             no secret can be forgotten under Environment values.",
            value.trim_matches(['[', ']'])
        );
        return Err(Problem::invalid("holds_env_value", detail));
    }
    let objective = format!("Edit {path}");
    let draft = NewCommit {
        parent: Some(base.to_string()),
        delete: Vec::new(),
        write: vec![File { path, mode, content: content.into() }],
        message: objective.clone(),
        unix_time: chrono::Utc::now().timestamp(),
    };
    let commit_sha = CommitSha::try_from(repository.commit(draft).await?).map_err(Problem::internal)?;

    let mut tx = server.store.lock(session.id).await?;
    if !tx.unfinished_jobs().await?.is_empty() {
        return Err(Problem::busy());
    }
    if tx.latest_commit().await? != base {
        return Err(Problem::conflict("stale", "The project has changed since this file was read. Read it again."));
    }
    let shelf = PackRecord { name: commit_sha.to_string(), tip: commit_sha.clone(), kind: PackKind::Shelf };
    tx.record_pack(session.project, &shelf).await?;
    let job_id = JobId::random();
    let request = ChangeRequested { job_id, kind: ChangeKind::Edit, commit_sha, objective };
    admit(&server, &session, tx, job_id, EventBody::ChangeRequested(request)).await
}

/// The mode that a file at this path gets, or why there can be none.
fn mode_for(path: &str, entries: &[Entry]) -> Result<Mode, String> {
    let is_under = |inner: &str, outer: &str| inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with('/'));
    if path.len() > MAX_PATH_BYTES || path.contains(|c: char| c.is_control() || c == '\\') {
        return Err(format!("a path is one line of at most {MAX_PATH_BYTES} bytes, with / between its folders"));
    }
    if path.split('/').any(|part| ["", ".", ".."].contains(&part)) {
        return Err("it must name a file inside the project, from its root".into());
    }
    if let Some(part) = path.split('/').find(|part| NEVER_COMMITTED.contains(&&*part.to_lowercase())) {
        return Err(format!("{part} is never committed"));
    }
    if let Some(entry) = entries.iter().find(|entry| is_under(path, &entry.path) || is_under(&entry.path, path)) {
        return Err(format!("it would replace {}", entry.path));
    }
    match entries.iter().find(|entry| entry.path == path).map_or(Mode::Regular, |entry| entry.mode) {
        Mode::Symlink => Err("it is a symbolic link".into()),
        mode => Ok(mode),
    }
}
