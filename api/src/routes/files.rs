//! Files and diffs, from history. None of these needs a sandbox.

use axum::{Json, extract::State};
use serde::Deserialize;
use siesta_events::{ChangeType, CommitSha, SessionId};
use siesta_history::Change;
use utoipa::IntoParams;

use crate::{
    Shared,
    extract::{Query, ViewedSession},
    problem::{ApiResult, Problem},
    wire::{Commit, CommitDiff, CommitList, FileDiff, FileEntry, FileList},
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct At {
    /// A commit or a shelf. Left out, the session's latest commit.
    commit: Option<CommitSha>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Which {
    path: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Against {
    /// Left out, the commit's parent.
    base: Option<CommitSha>,
}

/// The files at a commit.
#[utoipa::path(get, path = "/api/sessions/{id}/files", operation_id = "listFiles", params(("id" = SessionId, Path), At),
    responses((status = 200, body = FileList)))]
pub async fn list(
    State(server): State<Shared>,
    ViewedSession(session, _): ViewedSession,
    Query(at): Query<At>,
) -> ApiResult<Json<FileList>> {
    let (repository, commit_sha) = server.repositories.open_at(&session, at.commit).await?;
    let entries = repository.sized_entries(commit_sha.as_str()).await?.into_iter();
    Ok(Json(FileList {
        commit_sha,
        files: entries.map(|(entry, size)| FileEntry { path: entry.path, size }).collect(),
    }))
}

/// A file's bytes. They are never served as a page, whatever they hold.
#[utoipa::path(get, path = "/api/sessions/{id}/file", operation_id = "getFile", params(("id" = SessionId, Path), Which, At),
    responses((status = 200, content_type = "application/octet-stream")))]
pub async fn content(
    State(server): State<Shared>,
    ViewedSession(session, _): ViewedSession,
    Query(which): Query<Which>,
    Query(at): Query<At>,
) -> ApiResult<Vec<u8>> {
    let (repository, commit) = server.repositories.open_at(&session, at.commit).await?;
    let file = repository.files(commit.as_str(), vec![which.path.trim_start_matches("./").into()]).await?.pop();
    Ok(file.ok_or_else(|| Problem::not_found("file at that commit"))?.content)
}

/// What a commit changed.
#[utoipa::path(get, path = "/api/sessions/{id}/diff", operation_id = "getDiff", params(("id" = SessionId, Path), At, Against),
    responses((status = 200, body = CommitDiff)))]
pub async fn diff(
    State(server): State<Shared>,
    ViewedSession(session, _): ViewedSession,
    Query(at): Query<At>,
    Query(against): Query<Against>,
) -> ApiResult<Json<CommitDiff>> {
    if let Some(base) = &against.base {
        server.repositories.require_recorded(session.project, base).await?;
    }
    let (repository, commit_sha) = server.repositories.open_at(&session, at.commit).await?;
    let diffs = repository.diff(against.base.as_ref().map(CommitSha::as_str), commit_sha.as_str()).await?;
    let files = diffs.into_iter().map(|diff| FileDiff {
        path: diff.path,
        change_type: change_type(diff.change),
        diff: diff.text,
    });
    Ok(Json(CommitDiff { commit_sha, files: files.collect() }))
}

/// The session's commits, newest first.
#[utoipa::path(get, path = "/api/sessions/{id}/commits", operation_id = "listCommits",
    params(("id" = SessionId, Path)), responses((status = 200, body = CommitList)))]
pub async fn commits(
    State(server): State<Shared>,
    ViewedSession(session, _): ViewedSession,
) -> ApiResult<Json<CommitList>> {
    let (repository, latest) = server.repositories.open_at(&session, None).await?;
    let commits = repository.log(latest.as_str()).await?.into_iter().map(|logged| {
        Ok(Commit {
            commit_sha: logged.id.try_into().map_err(Problem::internal)?,
            message: logged.message,
            created_at: chrono::DateTime::from_timestamp(logged.unix_time, 0).unwrap_or_default(),
        })
    });
    Ok(Json(CommitList { commits: commits.collect::<ApiResult<_>>()? }))
}

fn change_type(change: Change) -> ChangeType {
    match change {
        Change::Created => ChangeType::Created,
        Change::Modified => ChangeType::Modified,
        Change::Deleted => ChangeType::Deleted,
    }
}
