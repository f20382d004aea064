//! A session's queue of jobs: the way into the log and to a workflow that every kind of job shares, and the way out.

use siesta_events::{
    Body, Decision, EffectId, Event, JobId, JobState, NewEvent, ProjectId, Seq, SessionId, UnfinishedJob, UserId,
    payload::{ApprovalAnswered, Author, ChangeRequested},
};
use siesta_sandbox::Redactor;
use siesta_store::{SessionRow, SessionTx, Store, StoreError, UserLimits};
use siesta_telemetry::traces;
use siesta_workflows::{JobAddress, PlanAddress};
use uuid::Uuid;

use crate::{CommandError, Dispatcher, MAX_MESSAGE_BYTES, Result};

#[derive(Clone)]
pub struct Queue {
    pub(crate) store: Store,
    pub(crate) dispatcher: Dispatcher,
    pub(crate) limits: UserLimits,
}

/// The sender's own name for a request. The same key gives the same job.
#[derive(Debug, Default, Clone)]
pub struct RequestKey(pub Option<String>);

#[derive(Debug, Clone, Copy)]
pub struct Accepted {
    pub job: JobId,
    /// The event that the request became.
    pub seq: Seq,
    /// The request was handed to that job's running turn, and is no job of its own.
    pub is_steer: bool,
}

impl RequestKey {
    pub(crate) fn job_id(&self, session: SessionId) -> JobId {
        self.0.as_ref().map_or_else(JobId::random, |key| JobId(Uuid::new_v5(&session.0, key.as_bytes())))
    }
}

impl Accepted {
    /// The answer to the request that became `event`.
    pub(crate) fn of(event: &Event) -> Result<Self> {
        let job = event.body.job_id().ok_or(CommandError::KeyReused)?;
        Ok(Self { job, seq: event.seq, is_steer: matches!(event.body, Body::UserSteered(_)) })
    }
}

impl Queue {
    pub fn new(store: Store, dispatcher: Dispatcher, limits: UserLimits) -> Self {
        Self { store, dispatcher, limits }
    }

    /// Stops the job that is named, or else the open one. Returns the job, unless it had ended already. A plan that the
    /// job is part of is paused, even if it is just between two jobs. With no `by`, it is not a user who asks.
    pub async fn cancel(
        &self,
        project: ProjectId,
        session: SessionId,
        named: Option<JobId>,
        by: Option<UserId>,
    ) -> Result<Option<JobId>> {
        let mut tx = self.store.lock(session).await?;
        let mut plan = tx.state().running_plan();
        let job = match named {
            Some(id) => {
                let request = tx.request_event(id).await?.ok_or(CommandError::NotFound("job"))?;
                let part = if let Body::UserMessage(message) = request.body { message.part } else { None };
                plan = plan.filter(|plan| *plan == part.map_or(id, |part| part.plan_id));
                tx.state().unfinished_job(id)
            }
            None => {
                let open = tx.state().open_job();
                plan = plan.filter(|_| open.is_none_or(|job| job.is_part_of_plan));
                open
            }
        };
        if plan.is_some() {
            tx.pause_plan_for(by, "Its job was stopped.").await?;
        }
        if let Some(job) = job {
            tx.request_cancel(job).await?;
        }
        tx.commit().await?;
        if let Some(job) = job.filter(|job| job.state != JobState::Queued) {
            self.wake_job(project, session, job);
        }
        if let Some(plan) = plan {
            self.wake_plan(PlanAddress { project, session, plan });
        }
        Ok(job.map(|job| job.id))
    }

    /// An operator's cancel of a plan's workflow.
    pub async fn cancel_plan(&self, address: PlanAddress) -> Result<()> {
        let open = self.store.lock(address.session).await?.state().open_job();
        // The job that drew the plan up has ended, so naming it only pauses the plan.
        let job = open.filter(|job| job.is_part_of_plan).map_or(address.plan, |job| job.id);
        self.cancel(address.project, address.session, Some(job), None).await.map(drop)
    }

    pub(crate) fn wake_job(&self, project: ProjectId, session: SessionId, job: UnfinishedJob) {
        let address = JobAddress { project, session, job: job.id };
        self.dispatcher.in_background(move |dispatcher| async move { dispatcher.wake_job(address, job.kind).await });
    }

    pub(crate) fn wake_plan(&self, address: PlanAddress) {
        self.dispatcher.in_background(move |dispatcher| async move { dispatcher.wake_plan(address).await });
    }

    /// Approves or denies a command, once. The same answer again changes nothing.
    pub async fn answer_approval(
        &self,
        redactor: &Redactor,
        session: &SessionRow,
        call: EffectId,
        decision: Decision,
        note: Option<String>,
    ) -> Result<()> {
        if note.as_ref().is_some_and(|note| note.len() > MAX_MESSAGE_BYTES) {
            return Err(CommandError::TooLong);
        }
        let mut tx = self.store.lock(session.id).await?;
        let asked = tx.event("approval.requested", &call).await?.ok_or(CommandError::NotFound("approval"))?;
        if let Some(Event { body: Body::ApprovalAnswered(earlier), .. }) = tx.event("approval.answered", &call).await? {
            return if earlier.decision == decision {
                Ok(())
            } else {
                Err(CommandError::AlreadyAnswered(earlier.decision))
            };
        }
        let job = tx.state().open_job().filter(|job| !job.cancel_requested).ok_or(CommandError::JobStopped)?;
        let note = note.filter(|note| !note.trim().is_empty());
        if note.is_some() && has_anothers_job(&mut tx, session).await? {
            return Err(CommandError::NotAllowed("A reason steers the job, so only its author can give one."));
        }
        let answer = ApprovalAnswered {
            job_id: job.id,
            tool_call_id: call.clone(),
            decision,
            note: note.map(|note| redactor.redact(note)),
            by_operator: session.actor_is_operator(),
        };
        tx.append(NewEvent::new(call, asked.turn_id, Body::ApprovalAnswered(answer))).await?;
        self.commit_and_continue(session, tx).await?;
        Ok(())
    }

    /// Admits a job that calls no model, unless this very one has been asked for already.
    pub(crate) async fn admit_once(&self, session: &SessionRow, change: ChangeRequested) -> Result<Accepted> {
        let mut tx = self.store.lock(session.id).await?;
        let earlier = tx.request_event(change.job_id).await?;
        let is_the_same = |earlier: &Body| {
            *earlier == Body::ChangeRequested(ChangeRequested { author: earlier.author().cloned(), ..change.clone() })
        };
        match earlier {
            Some(earlier) if is_the_same(&earlier.body) => Accepted::of(&earlier),
            Some(_) => Err(CommandError::KeyReused),
            None => self.admit(session, tx, Body::ChangeRequested(change)).await,
        }
    }

    /// Starts a new job or queues it. Its sender is present, so their own job that a lost call paused is continued.
    pub(crate) async fn admit(&self, session: &SessionRow, mut tx: SessionTx, request: Body) -> Result<Accepted> {
        let job = self.admit_in(session, &mut tx, request).await?;
        if job.state == JobState::Queued {
            self.commit_and_continue_own(session, tx).await?;
        } else {
            tx.commit().await?;
            let address = JobAddress { project: session.project, session: session.id, job: job.id };
            self.dispatcher
                .in_background(move |dispatcher| async move { dispatcher.start_job(address, job.kind).await });
        }
        Ok(Accepted { job: job.id, seq: job.request_seq, is_steer: false })
    }

    /// Logs a new job, if its sender's limits allow one. It has no workflow yet.
    pub(crate) async fn admit_in(
        &self,
        session: &SessionRow,
        tx: &mut SessionTx,
        request: Body,
    ) -> Result<UnfinishedJob> {
        if !session.actor_is_operator()
            && let Some(wait) = tx.attempt_turn(session.actor(), self.limits.turns).await?
        {
            return Err(CommandError::RateLimited { what: "jobs of yours this hour", wait });
        }
        self.require_sandbox_share(session, tx).await?;
        let job = tx.admit(request).await?;
        if let Some(traceparent) = traces::traceparent() {
            tx.set_traceparent(job.id, &traceparent).await?;
        }
        Ok(job)
    }

    /// The owner's idle sandboxes do not count, because a worker puts one away to make room.
    pub(crate) async fn require_sandbox_share(&self, session: &SessionRow, tx: &mut SessionTx) -> Result<()> {
        let limit = self.limits.sandboxes;
        if !session.owner_is_operator && tx.exceeds_sandboxes(session.owner, limit).await? {
            return Err(CommandError::TooManySandboxes(limit));
        }
        Ok(())
    }

    /// A lost call is paid for again when its job goes on, and that is for the job's author to cause.
    pub(crate) async fn commit_and_continue_own(
        &self,
        session: &SessionRow,
        mut tx: SessionTx,
    ) -> Result<Option<JobId>> {
        if has_anothers_job(&mut tx, session).await? {
            tx.commit().await?;
            return Ok(None);
        }
        self.commit_and_continue(session, tx).await
    }

    /// Returns the paused job that it continued, if there was one.
    pub(crate) async fn commit_and_continue(&self, session: &SessionRow, mut tx: SessionTx) -> Result<Option<JobId>> {
        let continued = tx.continue_job().await?;
        tx.commit().await?;
        let Some(job) = continued else { return Ok(None) };
        self.wake_job(session.project, session.id, job);
        Ok(Some(job.id))
    }
}

pub(crate) fn is_callers(session: &SessionRow, author: Option<&Author>) -> bool {
    author.map_or(session.owner, |author| author.user_id) == session.actor()
}

/// Whether the session's open job is one that someone other than the caller pays for.
pub async fn has_anothers_job(tx: &mut SessionTx, session: &SessionRow) -> Result<bool, StoreError> {
    let Some(job) = tx.state().open_job() else { return Ok(false) };
    Ok(tx.request_event(job.id).await?.is_some_and(|request| !is_callers(session, request.body.author())))
}
