//! The owner's answer to a command that waits for approval.

use axum::{extract::State, http::StatusCode};
use siesta_events::{Body as EventBody, Decision, NewEvent, SessionId, payload::ApprovalAnswered};

use super::admission::commit_and_continue;
use crate::{
    MAX_MESSAGE_BYTES, Shared,
    extract::{Body, OwnedSession, too_large},
    problem::{Problem, Reply},
    wire::ApprovalAnswer,
};

/// Approves or denies, once. The same answer again changes nothing, and any other is a 409.
#[utoipa::path(post, path = "/api/sessions/{id}/approval", operation_id = "answerApproval",
    params(("id" = SessionId, Path)), request_body = ApprovalAnswer, responses((status = 204)))]
pub async fn answer(
    State(server): State<Shared>,
    OwnedSession(session, user): OwnedSession,
    Body(ApprovalAnswer { tool_call_id, approve, note }): Body<ApprovalAnswer>,
) -> Reply<StatusCode> {
    if note.as_ref().is_some_and(|note| note.len() > MAX_MESSAGE_BYTES) {
        return Err(too_large());
    }
    let decision = if approve { Decision::Approved } else { Decision::Denied };
    let mut tx = server.store.lock(session.id).await?;
    let asked = tx.event("approval.requested", &tool_call_id).await?.ok_or_else(|| Problem::not_found("approval"))?;
    if let Some(EventBody::ApprovalAnswered(earlier)) =
        tx.event("approval.answered", &tool_call_id).await?.map(|event| event.body)
    {
        let detail = format!("This request has been {} already.", earlier.decision);
        return if earlier.decision == decision {
            Ok(StatusCode::NO_CONTENT)
        } else {
            Err(Problem::conflict("already_answered", detail))
        };
    }
    let job = tx.open_job().await?.filter(|job| !job.cancel_requested);
    let job = job.ok_or_else(|| Problem::conflict("already_answered", "Its job has been stopped."))?;
    let note = note.filter(|note| !note.trim().is_empty()).map(|note| server.redactor(&session).redact(note));
    let answer = ApprovalAnswered { job_id: job.id, tool_call_id, decision, note, by_operator: user.operator };
    tx.append(NewEvent::new(answer.tool_call_id.clone(), asked.turn_id, EventBody::ApprovalAnswered(answer))).await?;
    commit_and_continue(&server, &session, tx).await?;
    Ok(StatusCode::NO_CONTENT)
}
