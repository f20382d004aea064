//! Resuming a session, and putting it away.

use axum::{Json, extract::State, http::StatusCode};
use siesta_commands::sessions;
use siesta_events::SessionId;

use crate::{
    Shared,
    extract::{EditedSession, ViewedSession},
    problem::ApiResult,
    wire::Session,
};

/// One session.
#[utoipa::path(get, path = "/api/sessions/{id}", operation_id = "getSession", params(("id" = SessionId, Path)),
    responses((status = 200, body = Session)))]
pub async fn show(ViewedSession(session, _): ViewedSession) -> Json<Session> {
    Json(Session {
        session_id: session.id,
        project_id: session.project,
        head: session.head,
        commit_sha: session.commit,
        preview_url: session.preview_url,
    })
}

/// Resumes the sandbox, which `preview.ready` then announces, and continues a paused job.
#[utoipa::path(post, path = "/api/sessions/{id}/open", operation_id = "openSession", params(("id" = SessionId, Path)),
    responses((status = 202)))]
pub async fn open(State(server): State<Shared>, ViewedSession(session, _): ViewedSession) -> ApiResult<StatusCode> {
    sessions::open(&server.queue, &session).await?;
    Ok(StatusCode::ACCEPTED)
}

/// Puts the sandbox away, and answers once it is. 409 while the session is busy.
#[utoipa::path(post, path = "/api/sessions/{id}/close", operation_id = "closeSession", params(("id" = SessionId, Path)),
    responses((status = 204)))]
pub async fn close(State(server): State<Shared>, EditedSession(session, _): EditedSession) -> ApiResult<StatusCode> {
    sessions::close(&server.queue, &session).await?;
    Ok(StatusCode::NO_CONTENT)
}
