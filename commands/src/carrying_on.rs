//! Carrying a failed turn on, from its shelf and its conversation.

use siesta_agent::models::ModelName;
use siesta_events::{
    Body, Job, JobId, Jobs, Payer, Plan, Seq,
    payload::{PlanPaused, UserMessage},
};
use siesta_store::{SessionRow, User};
use siesta_workflows::{PlanStep, next_plan_step};

use crate::{
    Accepted, CommandError, ModelAccess, Queue, RequestKey, Result,
    plans::{Folded, advance::start_now},
    requests::carry_on,
};

/// The new job has limits of its own, and the failed one's model unless another is named. If the turn was a plan's,
/// the plan goes on too. Asking again while that job is at work gives the same job.
pub async fn continue_turn(
    queue: &Queue,
    models: &ModelAccess,
    user: &User,
    session: &SessionRow,
    model: Option<String>,
    key: RequestKey,
) -> Result<Accepted> {
    let job_id = key.job_id(session.id);
    let seen = Jobs::fold(&queue.store.events_to_fold(session.id, Seq::default()).await?.0);
    let seen = seen.to_carry_on();
    // Its error waits, so that a repeat gets its first answer.
    let chosen = choose(models, user, model.or_else(|| seen?.model.clone())).await;

    let mut folded = Folded::lock(&queue.store, session.id).await?;
    let is_at_work = |job: &&Job| job.continues.is_some() && job.outcome.is_none();
    let earlier = folded.jobs.0.iter().find(is_at_work).map_or(job_id, |job| job.id);
    if let Some(earlier) = folded.tx.request_event(earlier).await? {
        let is_the_same = matches!(&earlier.body, Body::UserMessage(message) if message.continues.is_some());
        return if is_the_same { Accepted::of(&earlier) } else { Err(CommandError::KeyReused) };
    }
    let failed = folded.jobs.to_carry_on().ok_or(CommandError::NothingToContinue)?.clone();
    let (model, payer) = chosen?;
    if folded.plan.as_ref().is_some_and(|plan| is_stuck_at(plan, &folded.jobs, failed.id)) {
        let plan = folded.callers_plan(session)?;
        // Its workflow may not have seen the failure yet.
        if let PlanStep::Pause { reason, text } = next_plan_step(&plan, &folded.jobs) {
            folded.append(Body::PlanPaused(PlanPaused { plan_id: plan.id, reason, text, by_another: false })).await?;
        }
        folded.resume(&folded.callers_plan(session)?, None).await?;
        return start_now(queue, session, folded, job_id, (model, payer)).await;
    }
    let message = UserMessage::new(job_id, String::new(), session.author(), model, payer);
    let request = UserMessage { request_key: key.0, ..carry_on(&failed, message) };
    queue.admit(session, folded.tx, Body::UserMessage(request)).await
}

async fn choose(models: &ModelAccess, user: &User, model: Option<String>) -> Result<(String, Payer)> {
    let model: ModelName = model.ok_or(CommandError::NothingToContinue)?.parse()?;
    Ok((model.to_string(), models.payer_for(user, &model).await?))
}

fn is_stuck_at(plan: &Plan, jobs: &Jobs, failed: JobId) -> bool {
    let latest = plan.current_task(jobs).and_then(|task| plan.jobs_for(task, jobs).next_back());
    plan.outcome.is_none() && latest.is_some_and(|job| job.id == failed)
}
