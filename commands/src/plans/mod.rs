//! What an owner can do with a plan: edit, steer, pause, resume and stop it. `advance` starts its jobs.

pub mod accepting;
pub mod advance;

use siesta_agent::milestones::{MAX_OUTCOME_BYTES, MAX_TITLE_BYTES};
use siesta_events::{
    Body, JobKind, Jobs, MAX_MILESTONES, MilestoneState, NewEvent, Plan, PlanTask, PlanView, PolicyMode, Seq,
    SessionId,
    payload::{Milestone, PlanEdited, PlanPause, PlanResumed, PlanSteered, UserSteered},
};
use siesta_sandbox::Redactor;
use siesta_store::{SessionRow, SessionTx, Store, User};
use siesta_workflows::PlanAddress;

use crate::{
    CommandError, ModelAccess, Queue, Result,
    messages::{Message, check_text, submit},
};

/// The range of a project's own caps.
const CAPS_USD: std::ops::RangeInclusive<f64> = 0.0001..=1e6;

/// A session under its lock, with the folds of its whole log.
pub(crate) struct Folded {
    pub tx: SessionTx,
    pub jobs: Jobs,
    pub plan: Option<Plan>,
}

impl Folded {
    /// Most of the log is read before the lock is taken, so that a running job is hardly held up.
    pub async fn lock(store: &Store, session: SessionId) -> Result<Self> {
        let (mut events, head) = store.events_to_fold(session, Seq::default()).await?;
        let mut tx = store.lock(session).await?;
        events.extend(tx.events_to_fold(head).await?);
        Ok(Self { tx, jobs: Jobs::fold(&events), plan: Plan::fold(&events) })
    }

    /// A plan spends its author's money, so only they may change what it does.
    pub fn callers_plan(&self, session: &SessionRow) -> Result<Plan> {
        let plan = self.plan.clone().filter(|plan| plan.outcome.is_none()).ok_or(CommandError::NoOpenPlan)?;
        let author = self.jobs.get(plan.id).and_then(|job| job.author).unwrap_or(session.owner);
        if author != session.actor() {
            return Err(CommandError::NotAllowed("Only whoever asked for a plan can change it or let it go on."));
        }
        Ok(plan)
    }

    /// Lets a paused plan go on. One that stands at its cap gets a single job's worth more, or it would stop again.
    pub async fn resume(&mut self, plan: &Plan, mode: Option<PolicyMode>) -> Result<()> {
        let Some(paused) = &plan.paused else { return Ok(()) };
        if paused.reason == PlanPause::Cap && !plan.has_higher_cap {
            let cap_usd = plan.cap_usd + plan.first_cap_usd;
            self.append(Body::PlanEdited(PlanEdited {
                plan_id: plan.id,
                milestones: plan.milestones.clone(),
                cap_usd,
            }))
            .await?;
        }
        self.append(Body::PlanResumed(PlanResumed { plan_id: plan.id, mode })).await
    }

    /// Appends one of a plan's own events.
    pub async fn append(&mut self, body: Body) -> Result<()> {
        Plan::follow(&mut self.plan, &self.tx.append_next(body).await?);
        Ok(())
    }
}

pub async fn latest(store: &Store, session: SessionId) -> Result<Option<PlanView>> {
    let events = store.events_to_fold(session, Seq::default()).await?.0;
    Ok(Plan::fold(&events).map(|plan| plan.view(&Jobs::fold(&events))))
}

/// What is `None` stays as it is.
pub async fn edit(
    queue: &Queue,
    redactor: &Redactor,
    session: &SessionRow,
    milestones: Option<Vec<Milestone>>,
    cap_usd: Option<f64>,
) -> Result<()> {
    if cap_usd.is_some_and(|cap| !CAPS_USD.contains(&cap)) {
        return Err(CommandError::InvalidPlan("A plan's cap is between $0.0001 and $1,000,000.".into()));
    }
    let milestones = milestones.map(|given| checked(given, redactor)).transpose()?;
    let mut folded = Folded::lock(&queue.store, session.id).await?;
    let plan = folded.callers_plan(session)?;
    let milestones = milestones.unwrap_or_else(|| plan.milestones.clone());
    for (index, milestone) in plan.milestones.iter().enumerate() {
        let state = plan.state_of(PlanTask::Milestone(index as u32 + 1), &folded.jobs);
        if matches!(state, MilestoneState::Done | MilestoneState::Running) && milestones.get(index) != Some(milestone) {
            return Err(CommandError::StalePlan(index + 1));
        }
    }
    let has_been_reviewed = plan.jobs_for(PlanTask::Review(1), &folded.jobs).next().is_some();
    if has_been_reviewed && milestones != plan.milestones {
        return Err(CommandError::InvalidPlan("Its second look has begun. Ask for more in a new message.".into()));
    }
    let edited = PlanEdited { plan_id: plan.id, milestones, cap_usd: cap_usd.unwrap_or(plan.cap_usd) };
    folded.append(Body::PlanEdited(edited)).await?;
    Ok(folded.tx.commit().await?)
}

/// Every later job of the plan is told, and so is the turn that is building a milestone. Once the second look is under
/// way no builder may follow, so it becomes an ordinary message.
pub async fn steer(queue: &Queue, models: &ModelAccess, user: &User, session: &SessionRow, text: String) -> Result<()> {
    check_text(&text)?;
    let text = crate::redactor(&models.sealer, session).redact(text);
    let mut folded = Folded::lock(&queue.store, session.id).await?;
    let plan = folded.callers_plan(session)?;
    if plan.paused.is_none() && !matches!(plan.current_task(&folded.jobs), Some(PlanTask::Milestone(_))) {
        drop(folded);
        return submit(queue, models, user, session, Message { text, ..Message::default() }).await.map(drop);
    }
    let steered = PlanSteered { plan_id: plan.id, text: text.clone(), author: session.author() };
    folded.append(Body::PlanSteered(steered)).await?;
    let Folded { mut tx, .. } = folded;
    if let Some(job) = tx.state().open_job().filter(|job| job.is_part_of_plan && !job.cancel_requested)
        && let Some(turn) = tx.state().running_turn().filter(|_| job.kind == JobKind::Build).map(|turn| turn.id)
    {
        let steer = UserSteered { author: session.author(), job_id: job.id, text, request_key: None };
        tx.append(NewEvent::new(tx.head(), Some(turn), Body::UserSteered(steer))).await?;
    }
    queue.commit_and_continue_own(session, tx).await.map(drop)
}

/// Its running job goes on to its end.
pub async fn pause(queue: &Queue, session: &SessionRow) -> Result<()> {
    let mut tx = queue.store.lock(session.id).await?;
    let plan = tx.state().open_plan().ok_or(CommandError::NoOpenPlan)?;
    tx.pause_plan_for(Some(session.actor()), "The plan was paused.").await?;
    tx.commit().await?;
    queue.wake_plan(PlanAddress { project: session.project, session: session.id, plan: plan.id });
    Ok(())
}

pub async fn resume(queue: &Queue, session: &SessionRow) -> Result<()> {
    let mut folded = Folded::lock(&queue.store, session.id).await?;
    let plan = folded.callers_plan(session)?;
    folded.resume(&plan, None).await?;
    queue.commit_and_continue_own(session, folded.tx).await?;
    queue.wake_plan(PlanAddress { project: session.project, session: session.id, plan: plan.id });
    Ok(())
}

/// Ends the plan for good, and cancels its job. What it has built stays.
pub async fn stop(queue: &Queue, session: &SessionRow) -> Result<()> {
    let mut tx = queue.store.lock(session.id).await?;
    let plan = tx.state().open_plan().ok_or(CommandError::NoOpenPlan)?;
    let job = tx.state().open_job().filter(|job| job.is_part_of_plan);
    tx.stop_plan_for(session.actor()).await?;
    if let Some(job) = job {
        tx.request_cancel(job).await?;
    }
    tx.commit().await?;
    if let Some(job) = job {
        queue.wake_job(session.project, session.id, job);
    }
    queue.wake_plan(PlanAddress { project: session.project, session: session.id, plan: plan.id });
    Ok(())
}

fn checked(milestones: Vec<Milestone>, redactor: &Redactor) -> Result<Vec<Milestone>> {
    if !(1..=MAX_MILESTONES).contains(&milestones.len()) {
        return Err(CommandError::InvalidPlan(format!("A plan has 1 to {MAX_MILESTONES} milestones.")));
    }
    let check = |(Milestone { title, outcome }, number): (Milestone, usize)| {
        let (title, outcome) = (title.trim(), outcome.trim());
        if title.is_empty() || title.len() > MAX_TITLE_BYTES || outcome.len() > MAX_OUTCOME_BYTES {
            return Err(CommandError::InvalidPlan(format!(
                "Milestone {number} needs a title of at most {MAX_TITLE_BYTES} bytes, and its outcome may hold \
                 {MAX_OUTCOME_BYTES}."
            )));
        }
        Ok(Milestone { title: redactor.redact(title.into()), outcome: redactor.redact(outcome.into()) })
    };
    milestones.into_iter().zip(1..).map(check).collect()
}
