//! Restores, hand edits and checking again.

use axum::extract::State;
use siesta_commands::changes::{self, Edit};
use siesta_events::SessionId;

use super::{JobAccepted, accepted};
use crate::{
    Shared,
    extract::{Body, EditedSession, IdempotencyKey},
    problem::ApiResult,
    wire::{FileEdit, RestoreRequest, TurnAccepted},
};

/// Makes the files those of any commit or shelf of the project. It queues behind an open job.
#[utoipa::path(post, path = "/api/sessions/{id}/restore", operation_id = "restoreCommit",
    params(("id" = SessionId, Path), ("Idempotency-Key" = Option<String>, Header, description = "The same key gives the same job")),
    request_body = RestoreRequest, responses((status = 202, body = TurnAccepted)))]
pub async fn restore(
    State(server): State<Shared>,
    EditedSession(session, _): EditedSession,
    IdempotencyKey(key): IdempotencyKey,
    Body(RestoreRequest { commit_sha }): Body<RestoreRequest>,
) -> ApiResult<JobAccepted> {
    Ok(accepted(changes::restore(&server.queue, &server.repositories, &session, commit_sha, key).await?))
}

/// Runs the checks on the latest commit, and calls no model. It queues behind an open job.
#[utoipa::path(post, path = "/api/sessions/{id}/check", operation_id = "checkAgain",
    params(("id" = SessionId, Path), ("Idempotency-Key" = Option<String>, Header, description = "The same key gives the same job")),
    responses((status = 202, body = TurnAccepted)))]
pub async fn check(
    State(server): State<Shared>,
    EditedSession(session, _): EditedSession,
    IdempotencyKey(key): IdempotencyKey,
) -> ApiResult<JobAccepted> {
    Ok(accepted(changes::check(&server.queue, &session, key).await?))
}

/// Creates or replaces one text file. 409 while any job is unfinished, as that may be changing the same file.
#[utoipa::path(put, path = "/api/sessions/{id}/file", operation_id = "editFile",
    params(("id" = SessionId, Path)), request_body = FileEdit, responses((status = 202, body = TurnAccepted)))]
pub async fn edit(
    State(server): State<Shared>,
    EditedSession(session, _): EditedSession,
    Body(FileEdit { path, content, base_commit }): Body<FileEdit>,
) -> ApiResult<JobAccepted> {
    let edit = Edit { path, content, base: base_commit };
    Ok(accepted(changes::edit(&server.queue, &server.repositories, &server.redactor(&session), &session, edit).await?))
}
