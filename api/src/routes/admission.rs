//! What every request for a job shares: its idempotency key, and its way into the log and to a workflow.

use std::time::Duration;

use axum::{
    Json,
    extract::FromRequestParts,
    http::{StatusCode, request::Parts},
};
use siesta_events::{Body, Event, JobId, SessionId, payload::ChangeRequested};
use siesta_store::{SessionRow, SessionTx, StoreError};
use siesta_telemetry::traces;
use uuid::Uuid;

use super::{address, in_background};
use crate::{
    Server, Shared,
    problem::{Problem, Reply},
    wire::TurnAccepted,
};

const MAX_KEY_BYTES: usize = 255;
/// Nobody knows when a job will end, so this is only a polite pace.
const ASK_FOR_A_SANDBOX_AFTER: Duration = Duration::from_secs(14);

pub type Accepted = (StatusCode, Json<TurnAccepted>);

/// The `Idempotency-Key` header.
pub struct RequestKey(pub Option<String>);

impl<S: Send + Sync> FromRequestParts<S> for RequestKey {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Reply<Self> {
        let Some(key) = parts.headers.get("idempotency-key") else { return Ok(Self(None)) };
        let key = key.to_str().ok().filter(|key| (1..=MAX_KEY_BYTES).contains(&key.len())).ok_or_else(|| {
            let detail = format!("An Idempotency-Key is 1 to {MAX_KEY_BYTES} ASCII characters.");
            Problem::invalid("invalid_idempotency_key", detail)
        })?;
        Ok(Self(Some(key.into())))
    }
}

impl RequestKey {
    pub fn job_id(&self, session: SessionId) -> JobId {
        self.0.as_ref().map_or_else(JobId::random, |key| JobId(Uuid::new_v5(&session.0, key.as_bytes())))
    }
}

/// The first answer again, if `earlier` is what this very request became.
pub fn repeat(earlier: &Event, is_the_same: bool) -> Reply<Accepted> {
    let job_id = earlier.body.job_id().filter(|_| is_the_same).ok_or(StoreError::Conflict(earlier.seq.to_string()))?;
    let steered = matches!(earlier.body, Body::UserSteered(_));
    Ok((StatusCode::ACCEPTED, Json(TurnAccepted { job_id, seq: earlier.seq, steered })))
}

/// As `admit`, unless this very change has been asked for already.
pub async fn admit_once(server: &Shared, session: &SessionRow, change: ChangeRequested) -> Reply<Accepted> {
    let (job_id, request) = (change.job_id, Body::ChangeRequested(change));
    let mut tx = server.store.lock(session.id).await?;
    match tx.request_event(job_id).await? {
        Some(earlier) => repeat(&earlier, earlier.body == request),
        None => admit(server, session, tx, job_id, request).await,
    }
}

/// Starts the job or queues it. Its sender is present, so a job that a lost call paused is continued.
pub async fn admit(
    server: &Shared,
    session: &SessionRow,
    mut tx: SessionTx,
    job_id: JobId,
    request: Body,
) -> Reply<Accepted> {
    if !session.owner_is_operator
        && let Some(wait) = tx.attempt_turn(session.owner, server.limits.turns).await?
    {
        return Err(Problem::rate_limited("jobs of yours this hour", wait));
    }
    require_sandbox_share(server, session, &mut tx).await?;
    let admission = tx.admit(request).await?;
    if let Some(traceparent) = traces::traceparent() {
        tx.set_traceparent(job_id, &traceparent).await?;
    }
    if admission.started {
        tx.commit().await?;
        let (dispatcher, address) = (server.dispatcher.clone(), address(session, job_id));
        in_background(async move { dispatcher.start_job(address).await });
    } else {
        commit_and_continue(server, session, tx).await?;
    }
    Ok((StatusCode::ACCEPTED, Json(TurnAccepted { job_id, seq: admission.message_seq, steered: false })))
}

/// The owner's idle sandboxes do not count: a worker puts one away to make room.
pub async fn require_sandbox_share(server: &Server, session: &SessionRow, tx: &mut SessionTx) -> Reply<()> {
    let limit = server.limits.sandboxes;
    if session.owner_is_operator || !tx.exceeds_sandboxes(session.owner, limit).await? {
        return Ok(());
    }
    let detail = format!("Your limit of sessions at work or open is {limit}. Wait for one of them, or put one away.");
    Err(Problem::too_many("too_many_sandboxes", detail, ASK_FOR_A_SANDBOX_AFTER))
}

/// Says whether there was a paused job to continue.
pub async fn commit_and_continue(server: &Server, session: &SessionRow, mut tx: SessionTx) -> Reply<bool> {
    let continued = tx.continue_job().await?;
    tx.commit().await?;
    if let Some(job) = continued {
        let (dispatcher, address) = (server.dispatcher.clone(), address(session, job));
        in_background(async move { dispatcher.wake_job(address).await });
    }
    Ok(continued.is_some())
}
