//! The owner's answer to a command that waits for approval.

use axum::{extract::State, http::StatusCode};
use siesta_events::{Decision, SessionId};

use crate::{
    Shared,
    extract::{Body, EditedSession},
    problem::ApiResult,
    wire::ApprovalAnswer,
};

/// Approves or denies, once. The same answer again changes nothing, and any other is a 409.
#[utoipa::path(post, path = "/api/sessions/{id}/approval", operation_id = "answerApproval",
    params(("id" = SessionId, Path)), request_body = ApprovalAnswer, responses((status = 204)))]
pub async fn answer(
    State(server): State<Shared>,
    EditedSession(session, _): EditedSession,
    Body(ApprovalAnswer { tool_call_id, approve, note }): Body<ApprovalAnswer>,
) -> ApiResult<StatusCode> {
    let decision = if approve { Decision::Approved } else { Decision::Denied };
    server.queue.answer_approval(&server.redactor(&session), &session, tool_call_id, decision, note).await?;
    Ok(StatusCode::NO_CONTENT)
}
