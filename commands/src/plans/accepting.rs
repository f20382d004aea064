//! Accepting what a job in `plan` mode has proposed.

use siesta_events::{Body, Job, JobId, Jobs, PolicyMode, clip, payload::UserMessage};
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
    let Jobs(jobs) = Jobs::fold(&queue.store.events_of(session.id, PLAN_EVENTS).await?);
    let place = jobs.iter().position(|job| job.id == planned).ok_or(CommandError::NotFound("job"))?;
    let (so_far, later) = jobs.split_at(place + 1);
    let planned = &so_far[place];
    let (Some(_), Some(model)) = (&planned.plan, planned.model.clone()) else { return Err(CommandError::NoPlan) };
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
    if later.iter().any(|job| job.plan.is_some()) {
        return Err(CommandError::ReplacedPlan);
    }
    let text = format!("Carry out the plan for: {}", clip(&requests_behind(so_far), MAX_MESSAGE_BYTES / 2));
    let message = UserMessage::new(job_id, text, session.author(), model, payer?);
    let request = UserMessage { mode, accepted_plan: Some(planned.id), ..message };
    queue.admit(session, folded.tx, Body::UserMessage(request)).await
}

/// The request that the last of these jobs' plan began with, and then each remark that revised it.
fn requests_behind(jobs: &[Job]) -> String {
    let started = jobs.iter().rev().filter(|job| job.started);
    let mut requests: Vec<_> =
        started.take_while(|job| job.mode == PolicyMode::Plan).map(|job| &*job.objective).collect();
    requests.reverse();
    requests.join("\n\n")
}
