//! Accepting what a job in `plan` mode has proposed.

use siesta_events::{Body, JobId, Jobs, PolicyMode, clip, payload::UserMessage};
use siesta_store::{SessionRow, User};
use uuid::Uuid;

use super::{Folded, advance::start_now};
use crate::{Accepted, CommandError, MAX_MESSAGE_BYTES, ModelAccess, Queue, Result};

/// The events that say what a job was asked, and what plan it proposed.
const PLAN_EVENTS: &[&str] = &["user.message", "change.requested", "job.started", "plan.proposed"];

/// Asks for a job that carries a plan out, with the model that made it. Accepting it again gives the same job.
/// A plan of milestones is started, and the job is its first.
pub async fn accept_plan(
    queue: &Queue,
    models: &ModelAccess,
    user: &User,
    session: &SessionRow,
    planned: JobId,
    mode: Option<PolicyMode>,
) -> Result<Accepted> {
    let mut events = queue.store.events_of(session.id, PLAN_EVENTS).await?;
    events.retain(|event| event.body.job_id() == Some(planned));
    let planned = Jobs::fold(&events).0.pop().ok_or(CommandError::NotFound("job"))?;
    let (Some(_), Some(model)) = (planned.plan, planned.model) else { return Err(CommandError::NoPlan) };
    let mode = match (mode, session.policy.mode) {
        (Some(PolicyMode::Plan), _) => return Err(CommandError::PlanInPlanMode),
        (None, PolicyMode::Plan) => PolicyMode::Auto,
        (Some(mode), _) | (None, mode) => mode,
    };
    let job_id = JobId(Uuid::new_v5(&planned.id.0, session.id.0.as_bytes()));
    // Its error waits, so that a repeat gets its first answer.
    let payer = models.payer_for(user, &model.parse()?).await;
    let mut folded = Folded::lock(&queue.store, session.id).await?;
    if let Some(earlier) = folded.tx.request_event(job_id).await? {
        return Accepted::of(&earlier);
    }
    if let Some(plan) = folded.plan.as_ref().filter(|plan| plan.id == planned.id) {
        if let Some(first) = plan.jobs(&folded.jobs).next() {
            return Ok(Accepted { job: first.id, seq: first.message_seq, is_steer: false });
        }
        folded.resume(&folded.callers_plan(session)?, Some(mode)).await?;
        return start_now(queue, session, folded, job_id, (model, payer?)).await;
    }
    let text = format!("Carry out the plan for: {}", clip(&planned.objective, MAX_MESSAGE_BYTES / 2));
    let message = UserMessage::new(job_id, text, session.author(), model, payer?);
    let request = UserMessage { mode, accepted_plan: Some(planned.id), ..message };
    queue.admit(session, folded.tx, Body::UserMessage(request)).await
}
