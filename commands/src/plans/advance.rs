//! Takes a plan's next step. Its jobs are admitted in its author's name, by the rules of any other.

use siesta_agent::context::briefing;
use siesta_events::{
    Body, Job, JobId, NewEvent, NoticeCode, Payer, Plan, PlanTask, Role,
    payload::{PlanCompleted, PlanOutcome, PlanPause, UserMessage},
};
use siesta_store::{SessionRow, Store, StoreError};
use siesta_workflows::{PlanAddress, PlanStanding, PlanStep, next_plan_step};

use super::Folded;
use crate::{Accepted, CommandError, Queue, Result, requests};

const MEND: &str = "Mend what the second look found";
const AUTHOR_IS_BARRED: &str = "Whoever asked for this plan may no longer edit the project.";

/// It is safe to call at any time, and as often as wanted.
pub async fn advance(queue: &Queue, address: PlanAddress) -> Result<PlanStanding> {
    match try_to_advance(queue, address).await {
        // Its project has been deleted.
        Err(CommandError::Store(StoreError::NotFound)) => Ok(PlanStanding::Ended(PlanOutcome::Stopped)),
        Err(limit @ (CommandError::RateLimited { .. } | CommandError::TooManySandboxes(_))) => {
            let text = format!("The plan waits, and goes on by itself. {limit}");
            let scope = format!("{}:{text}", address.plan);
            queue
                .store
                .append(address.session, NewEvent::new(scope, None, Body::info(NoticeCode::PlanWaits, text)))
                .await?;
            Ok(PlanStanding::Waiting)
        }
        standing => standing,
    }
}

async fn try_to_advance(queue: &Queue, address: PlanAddress) -> Result<PlanStanding> {
    let author = as_author(&queue.store, address).await?;
    let mut folded = Folded::lock(&queue.store, address.session).await?;
    // A later plan has taken its place, or the database is from a backup.
    let Some(plan) = folded.plan.clone().filter(|plan| plan.id == address.plan) else {
        return Ok(PlanStanding::Ended(PlanOutcome::Stopped));
    };
    let standing = match (next_plan_step(&plan, &folded.jobs), author) {
        (PlanStep::Start { task, continues }, Some(session)) => {
            let request = request_for(&folded, &plan, &session, JobId::random(), task, continues)?;
            let job = queue.admit_in(&session, &mut folded.tx, Body::UserMessage(request)).await?;
            PlanStanding::Started { job: job.id, kind: job.kind }
        }
        (PlanStep::Start { .. }, None) => {
            folded.tx.pause_plan(PlanPause::Blocked, AUTHOR_IS_BARRED).await?;
            PlanStanding::Paused(PlanPause::Blocked)
        }
        (PlanStep::Pause { reason, text }, _) => {
            folded.tx.pause_plan(reason, text).await?;
            PlanStanding::Paused(reason)
        }
        (PlanStep::Finish, _) => {
            let ended = PlanCompleted { plan_id: plan.id, outcome: PlanOutcome::Verified, by_another: false };
            folded.append(Body::PlanCompleted(ended)).await?;
            PlanStanding::Ended(PlanOutcome::Verified)
        }
        (PlanStep::Wait, _) => PlanStanding::Waiting,
        (PlanStep::Paused(reason), _) => PlanStanding::Paused(reason),
        (PlanStep::Ended(outcome), _) => PlanStanding::Ended(outcome),
    };
    folded.tx.commit().await?;
    Ok(standing)
}

/// Starts the next job of a plan that its author has just resumed, for a request that answers with a job.
pub(crate) async fn start_now(
    queue: &Queue,
    session: &SessionRow,
    mut folded: Folded,
    job_id: JobId,
    model: (String, Payer),
) -> Result<Accepted> {
    let plan = folded.callers_plan(session)?;
    let PlanStep::Start { task, continues } = next_plan_step(&plan, &folded.jobs) else {
        return Err(CommandError::Busy);
    };
    let (model, payer) = model;
    let request = UserMessage { model, payer, ..request_for(&folded, &plan, session, job_id, task, continues)? };
    let job = queue.admit_in(session, &mut folded.tx, Body::UserMessage(request)).await?;
    folded.tx.commit().await?;
    queue.wake_job(session.project, session.id, job);
    queue.wake_plan(PlanAddress { project: session.project, session: session.id, plan: plan.id });
    Ok(Accepted { job: job.id, seq: job.request_seq, is_steer: false })
}

/// The session as the plan's author finds it, unless they may no longer edit it.
async fn as_author(store: &Store, address: PlanAddress) -> Result<Option<SessionRow>> {
    let owner = store.session(address.session).await?.owner;
    let request = store.lock(address.session).await?.request_event(address.plan).await?;
    let author = request.and_then(|request| Some(request.body.author()?.user_id));
    let author = store.user(author.unwrap_or(owner)).await?;
    match store.session_for(&author, address.session).await {
        Ok(session) => Ok((!author.disabled && session.role() != Role::Viewer).then_some(session)),
        Err(StoreError::NotFound) => Ok(None),
        Err(error) => Err(error.into()),
    }
}

fn request_for(
    Folded { jobs, .. }: &Folded,
    plan: &Plan,
    session: &SessionRow,
    job_id: JobId,
    task: PlanTask,
    continues: Option<JobId>,
) -> Result<UserMessage> {
    let planned = jobs.get(plan.id).ok_or(StoreError::NotFound)?;
    // The owner may have carried a failed turn on with another model.
    let Job { model, payer, .. } = plan.jobs(jobs).next_back().unwrap_or(planned);
    let message = |text| UserMessage::new(job_id, text, session.author(), model.clone().unwrap_or_default(), *payer);
    let to_build = |text| UserMessage {
        briefing: Some(briefing::for_builder(plan, jobs, task)),
        images: planned.images.clone(),
        ..message(text)
    };
    let request = match (continues.and_then(|id| jobs.get(id)), task) {
        (Some(failed), _) => requests::carry_on(failed, message(String::new())),
        (None, PlanTask::Milestone(number)) => {
            let milestone = plan.milestones.get(number as usize - 1).ok_or(StoreError::NotFound)?;
            to_build(format!("{}\n\n{}", milestone.title, milestone.outcome).trim_end().into())
        }
        (None, PlanTask::Review(_)) if !jobs.are_verified() => to_build(MEND.into()),
        (None, PlanTask::Review(_)) => {
            UserMessage { images: planned.images.clone(), ..requests::review(Some(plan), jobs, message(String::new())) }
        }
    };
    Ok(UserMessage { part: Some(task.in_plan(plan.id)), mode: plan.mode, ..request })
}
