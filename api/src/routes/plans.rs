//! A session's plan of milestones. Only its author may edit, steer or resume it, and any editor may pause or stop it.

use axum::{Json, extract::State, http::StatusCode};
use siesta_commands::plans;
use siesta_events::SessionId;

use crate::{
    Shared,
    extract::{Body, EditedSession, ViewedSession},
    problem::ApiResult,
    wire::{LatestPlan, PlanChanges, PlanSteer},
};

/// The session's latest plan.
#[utoipa::path(get, path = "/api/sessions/{id}/plan", operation_id = "getPlan", params(("id" = SessionId, Path)),
    responses((status = 200, body = LatestPlan)))]
pub async fn show(
    State(server): State<Shared>,
    ViewedSession(session, _): ViewedSession,
) -> ApiResult<Json<LatestPlan>> {
    Ok(Json(LatestPlan { plan: plans::latest(&server.store, session.id).await? }))
}

/// Changes the milestones that are still to be built, or the cap.
#[utoipa::path(patch, path = "/api/sessions/{id}/plan", operation_id = "editPlan", params(("id" = SessionId, Path)),
    request_body = PlanChanges, responses((status = 204)))]
pub async fn edit(
    State(server): State<Shared>,
    EditedSession(session, _): EditedSession,
    Body(PlanChanges { milestones, cap_usd }): Body<PlanChanges>,
) -> ApiResult<StatusCode> {
    plans::edit(&server.queue, &server.redactor(&session), &session, milestones, cap_usd).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Tells the turn that is building a milestone, and every later job of the plan. During the second look it is
/// queued as an ordinary message.
#[utoipa::path(post, path = "/api/sessions/{id}/plan/steer", operation_id = "steerPlan", params(("id" = SessionId, Path)),
    request_body = PlanSteer, responses((status = 204)))]
pub async fn steer(
    State(server): State<Shared>,
    EditedSession(session, user): EditedSession,
    Body(PlanSteer { message }): Body<PlanSteer>,
) -> ApiResult<StatusCode> {
    plans::steer(&server.queue, &server.models, &user, &session, message).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Its running job goes on to its end, and no other is started.
#[utoipa::path(post, path = "/api/sessions/{id}/plan/pause", operation_id = "pausePlan", params(("id" = SessionId, Path)),
    responses((status = 204)))]
pub async fn pause(State(server): State<Shared>, EditedSession(session, _): EditedSession) -> ApiResult<StatusCode> {
    plans::pause(&server.queue, &session).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Starts a proposed plan, or lets a paused one go on. What failed is tried again. A plan that stands at its cap has
/// that raised by its first cap, unless it has been raised since.
#[utoipa::path(post, path = "/api/sessions/{id}/plan/resume", operation_id = "resumePlan", params(("id" = SessionId, Path)),
    responses((status = 204)))]
pub async fn resume(State(server): State<Shared>, EditedSession(session, _): EditedSession) -> ApiResult<StatusCode> {
    plans::resume(&server.queue, &session).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Ends the plan for good, and cancels its job. What it has built stays.
#[utoipa::path(post, path = "/api/sessions/{id}/plan/stop", operation_id = "stopPlan", params(("id" = SessionId, Path)),
    responses((status = 204)))]
pub async fn stop(State(server): State<Shared>, EditedSession(session, _): EditedSession) -> ApiResult<StatusCode> {
    plans::stop(&server.queue, &session).await?;
    Ok(StatusCode::NO_CONTENT)
}
