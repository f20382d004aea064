//! Resuming a session, and putting it away.

use std::time::Duration;

use axum::{Json, extract::State, http::StatusCode};
use siesta_events::SessionId;
use siesta_workflows::{Errand, ErrandOutcome};

use super::admission::{commit_and_continue, require_sandbox_share};
use crate::{
    Shared,
    extract::OwnedSession,
    problem::{Problem, Reply},
    wire::Session,
};

const PUT_AWAY_PATIENCE: Duration = Duration::from_secs(60);

/// One session.
#[utoipa::path(get, path = "/api/sessions/{id}", operation_id = "getSession", params(("id" = SessionId, Path)),
    responses((status = 200, body = Session)))]
pub async fn show(OwnedSession(session, _): OwnedSession) -> Json<Session> {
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
pub async fn open(State(server): State<Shared>, OwnedSession(session, _): OwnedSession) -> Reply<StatusCode> {
    server.store.mark_active(session.id).await?;
    let mut tx = server.store.lock(session.id).await?;
    require_sandbox_share(&server, &session, &mut tx).await?;
    if !commit_and_continue(&server, &session, tx).await? {
        server.dispatcher.start_errand(Errand::Resume(session.id)).await?;
    }
    Ok(StatusCode::ACCEPTED)
}

/// Puts the sandbox away, and answers once it is. 409 while the session is busy.
#[utoipa::path(post, path = "/api/sessions/{id}/close", operation_id = "closeSession", params(("id" = SessionId, Path)),
    responses((status = 204)))]
pub async fn close(State(server): State<Shared>, OwnedSession(session, _): OwnedSession) -> Reply<StatusCode> {
    if server.store.lock(session.id).await?.is_busy().await? {
        return Err(Problem::busy());
    }
    let put_away = tokio::time::timeout(PUT_AWAY_PATIENCE, server.dispatcher.run_errand(Errand::PutAway(session.id)));
    match put_away.await.map_err(|late| Problem::unavailable("a worker", late))? {
        Ok(ErrandOutcome::Done) => Ok(StatusCode::NO_CONTENT),
        Ok(ErrandOutcome::Busy) => Err(Problem::busy()),
        Err(error) => Err(Problem::unavailable("what it needs to put this project away", error)),
    }
}
