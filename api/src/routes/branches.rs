//! A project's sessions, and branching one from another.

use axum::{Json, extract::State, http::StatusCode};
use siesta_events::{ProjectId, Seq, SessionId, nearest_boundary};

use crate::{
    Shared,
    extract::{Body, OwnedProject, OwnedSession},
    problem::{Problem, Reply},
    wire::{Branch, BranchList, BranchRequest, Branched},
};

/// A new session of the same project, with the conversation and the files as they were at the end of a turn or job.
#[utoipa::path(post, path = "/api/sessions/{id}/branch", operation_id = "branchSession",
    params(("id" = SessionId, Path)), request_body = BranchRequest, responses((status = 201, body = Branched)))]
pub async fn create(
    State(server): State<Shared>,
    OwnedSession(session, _): OwnedSession,
    Body(BranchRequest { seq }): Body<BranchRequest>,
) -> Reply<(StatusCode, Json<Branched>)> {
    let events = server.store.decisive_events(session.id, Seq::default()).await?.0;
    let refusal = |advice: String| {
        Problem::invalid("not_a_boundary", format!("Seq {seq} is not the end of a turn or a job. {advice}"))
    };
    let boundary =
        nearest_boundary(&events, seq).ok_or_else(|| refusal("None has ended in this session yet.".into()))?;
    if boundary.seq != seq {
        return Err(refusal(format!("The nearest boundary is seq {}.", boundary.seq)));
    }
    Ok((StatusCode::CREATED, Json(Branched { session_id: server.store.branch(&session, boundary).await? })))
}

/// The project's sessions, oldest first.
#[utoipa::path(get, path = "/api/projects/{id}/sessions", operation_id = "listSessions",
    params(("id" = ProjectId, Path)), responses((status = 200, body = BranchList)))]
pub async fn list(State(server): State<Shared>, OwnedProject(project, _): OwnedProject) -> Reply<Json<BranchList>> {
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
