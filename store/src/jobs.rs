//! Admitting, queueing, cancelling and ending jobs: every decision that keeps one job open per session.

use std::time::Duration;

use siesta_events::{
    Body, Event, JobId, JobOutcome, JobState, MAX_REPAIRS, NewEvent, ProjectId, Seq, SessionId, UnfinishedJob,
    payload::{JobCompleted, JobRef, JobStarted},
};

use crate::{Result, SessionTx, Store, StoreError, Topic, log, unreadable};

pub(crate) const STALLED_AFTER: Duration = Duration::from_secs(3);

#[derive(Debug, Clone, Copy)]
pub struct OpenJob {
    pub project: ProjectId,
    pub session: SessionId,
    pub id: JobId,
    /// It is paused, and has not been cancelled.
    pub awaits_owner: bool,
    /// Nothing has been logged for a while, and no worker holds an effect of it.
    pub is_stalled: bool,
    /// It rises with each event and each takeover.
    pub progress: i64,
}

impl Store {
    /// Every job that should have a workflow.
    pub async fn open_jobs(&self) -> Result<Vec<OpenJob>> {
        let query = sqlx::query_as!(
            OpenJob,
            r#"SELECT s.project_id AS "project!", s.id AS "session!", j.job_id AS "id!",
                      j.state = 'paused' AND NOT j.cancel_requested AS "awaits_owner!",
                      s.updated_at < now() - $1::interval AND coalesce(c.lease_until < now(), true) AS "is_stalled!",
                      s.head + s.epoch AS "progress!"
               FROM unfinished_jobs j JOIN sessions s ON s.id = j.session_id LEFT JOIN claims c USING (session_id)
               WHERE j.state <> 'queued'"#,
            STALLED_AFTER as _,
        );
        Ok(query.fetch_all(&self.pool).await?)
    }

    pub async fn traceparent(&self, session: SessionId, job: JobId) -> Result<Option<String>> {
        let query = sqlx::query_scalar!(
            "SELECT traceparent FROM unfinished_jobs WHERE session_id = $1 AND job_id = $2",
            session.0,
            job.0,
        );
        Ok(query.fetch_optional(&self.pool).await?.flatten())
    }

    /// A restored database needs this: its jobs may have gone on since the backup, and would do the same things again.
    /// Its news may have been sent too.
    pub async fn cancel_every_job(&self) -> Result<()> {
        sqlx::query!("DELETE FROM deliveries").execute(&self.pool).await?;
        for plan in self.running_plans().await? {
            let mut tx = self.lock(plan.session).await?;
            tx.pause_plan_for(None, "Siesta was restored from a backup.").await?;
            tx.commit().await?;
        }
        for open in self.open_jobs().await? {
            let mut tx = self.lock(open.session).await?;
            for job in tx.state().unfinished_jobs().to_vec() {
                tx.request_cancel(job).await?;
            }
            tx.commit().await?;
        }
        Ok(())
    }
}

impl SessionTx {
    pub async fn set_traceparent(&mut self, job: JobId, traceparent: &str) -> Result<()> {
        let query = sqlx::query!(
            "UPDATE unfinished_jobs SET traceparent = $3 WHERE session_id = $1 AND job_id = $2",
            self.session.0,
            job.0,
            traceparent,
        );
        query.execute(self.db().await?).await?;
        Ok(())
    }

    /// Finds the event that a request with this job id became.
    pub async fn request_event(&mut self, job: JobId) -> Result<Option<Event>> {
        let session = self.session;
        log::request_of(self.db().await?, session, job).await
    }

    /// Logs a `user.message` or `change.requested` with a new job id, and starts its job or queues it behind the open one.
    pub async fn admit(&mut self, request: Body) -> Result<UnfinishedJob> {
        // A delete holds this same lock while it records its intent.
        let is_deleting = sqlx::query_scalar!(
            "SELECT p.deleting FROM projects p JOIN sessions s ON s.project_id = p.id WHERE s.id = $1",
            self.session.0,
        );
        if is_deleting.fetch_one(self.db().await?).await? {
            return Err(StoreError::NotFound);
        }
        let (job_id, objective) = request.objective().ok_or(StoreError::Refused("this event asks for no job"))?;
        let objective = objective.to_owned();
        self.insert_new(NewEvent::new(job_id, None, request)).await?;
        if self.state().open_job().is_some() {
            self.append(NewEvent::new(job_id, None, Body::JobQueued(JobRef { job_id }))).await?;
        } else {
            self.start_job(job_id, objective).await?;
        }
        self.state().unfinished_job(job_id).ok_or(StoreError::Refused("a job is asked for once"))
    }

    /// A queued job ends here. An open one ends when its workflow sees the request.
    pub async fn request_cancel(&mut self, job: UnfinishedJob) -> Result<()> {
        self.append(NewEvent::new(job.id, None, Body::JobCancelRequested(JobRef { job_id: job.id }))).await?;
        if job.state == JobState::Queued {
            self.end_job(job.id, JobOutcome::Abandoned).await?;
            return Ok(());
        }
        // Postgres delivers it once this transaction has committed.
        let message = format!("{} {}", self.session, self.head());
        sqlx::query!("SELECT FROM pg_notify($1, $2)", Topic::Cancels.channel(), message)
            .execute(self.db().await?)
            .await?;
        Ok(())
    }

    /// Ends a job, and starts the oldest queued one if that leaves none open. Returns the job that it started.
    pub async fn end_job(&mut self, job_id: JobId, outcome: JobOutcome) -> Result<Option<UnfinishedJob>> {
        self.append(NewEvent::new(job_id, None, Body::JobCompleted(JobCompleted { job_id, outcome }))).await?;
        if self.state().open_job().is_some() {
            return Ok(None);
        }
        let Some(next) = self.state().unfinished_jobs().first().copied() else { return Ok(None) };
        let session = self.session;
        let worded = log::page(self.db().await?, session, Seq(next.objective_seq.0 - 1), 1).await?;
        let worded = worded.first().ok_or(StoreError::NotFound)?.read()?;
        let (_, objective) = worded.body.objective().ok_or_else(|| unreadable("a queued job has no message"))?;
        self.start_job(next.id, objective.into()).await?;
        Ok(Some(next))
    }

    /// Continues the paused job, if there is one, and returns it. A job that waits for an approval stays paused.
    pub async fn continue_job(&mut self) -> Result<Option<UnfinishedJob>> {
        let Some(job) = self.state().open_job() else { return Ok(None) };
        if job.state != JobState::Paused || self.state().open_approval().is_some() {
            return Ok(None);
        }
        self.append_next(Body::JobContinued(JobRef { job_id: job.id })).await?;
        Ok(Some(job))
    }

    async fn start_job(&mut self, job_id: JobId, objective: String) -> Result<()> {
        let started = JobStarted { job_id, objective, max_repairs: MAX_REPAIRS };
        self.insert_new(NewEvent::new(job_id, None, Body::JobStarted(started))).await?;
        Ok(())
    }
}
