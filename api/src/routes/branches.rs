//! A project's sessions, and branching one from another.

use axum::{Json, extract::State, http::StatusCode};
use siesta_commands::sessions;
use siesta_events::{ProjectId, SessionId};

use crate::{
    Shared,
    extract::{Body, EditedSession, ViewedProject},
    problem::ApiResult,
    wire::{Branch, BranchList, BranchRequest, Branched},
};

/// A new session of the same project, with the conversation and the files as they were at the end of a turn or job.
#[utoipa::path(post, path = "/api/sessions/{id}/branch", operation_id = "branchSession",
    params(("id" = SessionId, Path)), request_body = BranchRequest, responses((status = 201, body = Branched)))]
pub async fn create(
    State(server): State<Shared>,
    EditedSession(session, _): EditedSession,
    Body(BranchRequest { seq }): Body<BranchRequest>,
) -> ApiResult<(StatusCode, Json<Branched>)> {
    Ok((StatusCode::CREATED, Json(Branched { session_id: sessions::branch(&server.store, &session, seq).await? })))
}

/// The project's sessions, oldest first.
#[utoipa::path(get, path = "/api/projects/{id}/sessions", operation_id = "listSessions",
    params(("id" = ProjectId, Path)), responses((status = 200, body = BranchList)))]
pub async fn list(
    State(server): State<Shared>,
    ViewedProject(project, _): ViewedProject,
) -> ApiResult<Json<BranchList>> {
    let sessions = server.store.branches(project.id).await?.into_iter().map(|row| Branch {
        session_id: row.session,
        source_session_id: row.source.map(|(session, _)| session),
        source_seq: row.source.map(|(_, seq)| seq),
        created_at: row.created_at,
        updated_at: row.updated_at,
        last_outcome: row.last_outcome,
    });
    Ok(Json(BranchList { sessions: sessions.collect() }))
}
