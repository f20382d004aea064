//! Messages: sending one, steering with one, rewording or cancelling its job, and accepting a plan. Carrying a
//! failed turn on, and asking for a second look.

use axum::{Json, extract::State, http::StatusCode};
use siesta_commands::{
    carrying_on,
    messages::{self, Message},
    plans::accepting,
    reviews,
};
use siesta_events::SessionId;

use super::{JobAccepted, accepted, attachments};
use crate::{
    Shared,
    extract::{Body, EditedSession, IdempotencyKey},
    problem::ApiResult,
    wire::{CancelRequest, Cancelling, JobModel, NewTurn, PlanAcceptance, QueuedEdit, TurnAccepted},
};

/// Logs a message and starts its job, or queues it behind the open one, or steers that one. A job that a lost call
/// paused is continued.
#[utoipa::path(post, path = "/api/sessions/{id}/turns", operation_id = "sendMessage",
    params(("id" = SessionId, Path), ("Idempotency-Key" = Option<String>, Header, description = "The same key gives the same job")),
    request_body = NewTurn, responses((status = 202, body = TurnAccepted)))]
pub async fn send(
    State(server): State<Shared>,
    EditedSession(session, user): EditedSession,
    IdempotencyKey(key): IdempotencyKey,
    Body(turn): Body<NewTurn>,
) -> ApiResult<JobAccepted> {
    let message = Message {
        text: turn.message,
        model: turn.model,
        mode: turn.mode,
        steer: turn.steer.unwrap_or(false),
        references: attachments::checked_references(turn.references.unwrap_or_default())?,
        images: attachments::images(&server, &session, &turn.images.unwrap_or_default()).await?,
        key,
    };
    Ok(accepted(messages::submit(&server.queue, &server.models, &user, &session, message).await?))
}

/// Rewords a message that is still queued. To withdraw one, cancel its job.
#[utoipa::path(patch, path = "/api/sessions/{id}/turns", operation_id = "editQueuedMessage",
    params(("id" = SessionId, Path)), request_body = QueuedEdit, responses((status = 204)))]
pub async fn edit(
    State(server): State<Shared>,
    EditedSession(session, _): EditedSession,
    Body(QueuedEdit { job_id, message }): Body<QueuedEdit>,
) -> ApiResult<StatusCode> {
    messages::edit_queued(&server.queue, &server.redactor(&session), &session, job_id, message).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Asks for a job that carries a plan out, with the model that made it. Accepting it again gives the same job.
#[utoipa::path(post, path = "/api/sessions/{id}/accept", operation_id = "acceptPlan",
    params(("id" = SessionId, Path)), request_body = PlanAcceptance, responses((status = 202, body = TurnAccepted)))]
pub async fn accept_plan(
    State(server): State<Shared>,
    EditedSession(session, user): EditedSession,
    Body(plan): Body<PlanAcceptance>,
) -> ApiResult<JobAccepted> {
    Ok(accepted(accepting::accept_plan(&server.queue, &server.models, &user, &session, plan.job_id, plan.mode).await?))
}

/// Carries the last failed turn on, from its shelf and its conversation, in a job with limits of its own. If the turn
/// was a plan's, the plan goes on too.
#[utoipa::path(post, path = "/api/sessions/{id}/continue", operation_id = "continueTurn",
    params(("id" = SessionId, Path), ("Idempotency-Key" = Option<String>, Header, description = "The same key gives the same job")),
    request_body = Option<JobModel>, responses((status = 202, body = TurnAccepted)))]
pub async fn carry_on(
    State(server): State<Shared>,
    EditedSession(session, user): EditedSession,
    IdempotencyKey(key): IdempotencyKey,
    Body(JobModel { model }): Body<JobModel>,
) -> ApiResult<JobAccepted> {
    Ok(accepted(carrying_on::continue_turn(&server.queue, &server.models, &user, &session, model, key).await?))
}

/// Has a model with a fresh context try the app. If it writes a flow that fails, the job goes on to repair the app.
#[utoipa::path(post, path = "/api/sessions/{id}/review", operation_id = "askForReview",
    params(("id" = SessionId, Path), ("Idempotency-Key" = Option<String>, Header, description = "The same key gives the same job")),
    request_body = Option<JobModel>, responses((status = 202, body = TurnAccepted)))]
pub async fn review(
    State(server): State<Shared>,
    EditedSession(session, user): EditedSession,
    IdempotencyKey(key): IdempotencyKey,
    Body(JobModel { model }): Body<JobModel>,
) -> ApiResult<JobAccepted> {
    Ok(accepted(reviews::ask(&server.queue, &server.models, &user, &session, model, key).await?))
}

/// Stops the open job, or the one named, and pauses its plan. Its `job.completed` says when it has.
#[utoipa::path(post, path = "/api/sessions/{id}/cancel", operation_id = "cancelJob", params(("id" = SessionId, Path)),
    request_body = Option<CancelRequest>, responses((status = 202, body = Cancelling)))]
pub async fn cancel(
    State(server): State<Shared>,
    EditedSession(session, _): EditedSession,
    Body(request): Body<CancelRequest>,
) -> ApiResult<(StatusCode, Json<Cancelling>)> {
    let job_id = server.queue.cancel(session.project, session.id, request.job_id, Some(session.actor())).await?;
    Ok((StatusCode::ACCEPTED, Json(Cancelling { job_id })))
}
