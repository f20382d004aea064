//! Admitting, queueing, cancelling and ending jobs: every decision that keeps one job open per session.

use std::time::Duration;

use siesta_events::{
    Body, Event, JobId, JobOutcome, NewEvent, ProjectId, Seq, SessionId, TurnId,
    payload::{JobCompleted, JobRef, JobStarted},
};
use sqlx::{PgConnection, Row, postgres::PgRow};
use uuid::Uuid;

use crate::{Result, SessionTx, Store, StoreError, Topic, log, unreadable};

const STANDS_STILL_AFTER: Duration = Duration::from_secs(3);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum JobState {
    Queued,
    Running,
    Paused,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct UnfinishedJob {
    pub session: SessionId,
    pub id: JobId,
    pub state: JobState,
    pub cancel_requested: bool,
    pub awaits_approval: bool,
    /// Its turn, while that is one that a model takes.
    pub steerable_turn: Option<TurnId>,
    objective_seq: Seq,
}

#[derive(Debug, Clone, Copy)]
pub struct OpenJob {
    pub project: ProjectId,
    pub job: UnfinishedJob,
    /// Nothing has been logged for a while, and no worker holds an effect of it.
    pub stands_still: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Admission {
    pub message_seq: Seq,
    /// Whether this call started the job, which then needs its workflow.
    pub started: bool,
}

impl UnfinishedJob {
    fn from_row(row: &PgRow) -> Result<Self> {
        let (turn, edited): (Option<Uuid>, Option<i64>) = (row.try_get("turn_id")?, row.try_get("edited_seq")?);
        let calls_a_model: bool = row.try_get("calls_a_model")?;
        Ok(Self {
            session: SessionId(row.try_get("session_id")?),
            id: JobId(row.try_get("job_id")?),
            state: match row.try_get("state")? {
                "queued" => JobState::Queued,
                "paused" => JobState::Paused,
                _ => JobState::Running,
            },
            cancel_requested: row.try_get("cancel_requested")?,
            awaits_approval: row.try_get::<Option<&str>, _>("approval")?.is_some(),
            steerable_turn: turn.filter(|_| calls_a_model).map(TurnId),
            objective_seq: Seq(edited.map_or_else(|| row.try_get("message_seq"), Ok)? as u64),
        })
    }
}

/// Whether an open job is not waiting on a person. Close, delete and the sweep all ask this.
pub(crate) async fn is_busy(db: &mut PgConnection, session: SessionId) -> Result<bool> {
    let query = sqlx::query_scalar(
        "SELECT EXISTS (SELECT FROM unfinished_jobs WHERE session_id = $1 AND (state = 'running' OR cancel_requested))",
    );
    Ok(query.bind(session.0).fetch_one(db).await?)
}

impl Store {
    /// Every job that should have a workflow.
    pub async fn open_jobs(&self) -> Result<Vec<OpenJob>> {
        let query = sqlx::query(
            "SELECT j.*, s.project_id, s.updated_at < now() - $1 AND coalesce(c.lease_until < now(), true) AS still
             FROM unfinished_jobs j JOIN sessions s ON s.id = j.session_id LEFT JOIN claims c USING (session_id)
             WHERE j.state <> 'queued'",
        );
        let open = |row: &PgRow| {
            let (project, job) = (ProjectId(row.try_get("project_id")?), UnfinishedJob::from_row(row)?);
            Ok(OpenJob { project, job, stands_still: row.try_get("still")? })
        };
        query.bind(STANDS_STILL_AFTER).fetch_all(&self.pool).await?.iter().map(open).collect()
    }

    pub async fn traceparent(&self, session: SessionId, job: JobId) -> Result<Option<String>> {
        let query = sqlx::query_scalar("SELECT traceparent FROM unfinished_jobs WHERE session_id = $1 AND job_id = $2");
        Ok(query.bind(session.0).bind(job.0).fetch_optional(&self.pool).await?.flatten())
    }

    /// For a database that was restored. Its jobs may have gone on since, and would do the same things again.
    pub async fn cancel_every_job(&self) -> Result<()> {
        for open in self.open_jobs().await? {
            let mut tx = self.lock(open.job.session).await?;
            for job in tx.unfinished_jobs().await? {
                tx.request_cancel(job).await?;
            }
            tx.commit().await?;
        }
        Ok(())
    }
}

impl SessionTx {
    pub async fn set_traceparent(&mut self, job: JobId, traceparent: &str) -> Result<()> {
        let query = sqlx::query("UPDATE unfinished_jobs SET traceparent = $3 WHERE session_id = $1 AND job_id = $2");
        query.bind(self.session.0).bind(job.0).bind(traceparent).execute(&mut *self.tx).await?;
        Ok(())
    }

    /// Oldest first.
    pub async fn unfinished_jobs(&mut self) -> Result<Vec<UnfinishedJob>> {
        let rows = sqlx::query("SELECT * FROM unfinished_jobs WHERE session_id = $1 ORDER BY message_seq")
            .bind(self.session.0)
            .fetch_all(&mut *self.tx)
            .await?;
        rows.iter().map(UnfinishedJob::from_row).collect()
    }

    pub async fn open_job(&mut self) -> Result<Option<UnfinishedJob>> {
        Ok(self.unfinished_jobs().await?.into_iter().find(|job| job.state != JobState::Queued))
    }

    pub async fn is_busy(&mut self) -> Result<bool> {
        is_busy(&mut self.tx, self.session).await
    }

    /// The event that a request with this job id became.
    pub async fn request_event(&mut self, job: JobId) -> Result<Option<Event>> {
        let keys = ["user.message", "user.steered", "change.requested"].map(|kind| format!("{kind}:{job}"));
        log::by_key(&mut *self.tx, self.session, &keys).await
    }

    /// Logs a `user.message` or a `change.requested`, and starts its job or queues it behind the open one.
    pub async fn admit(&mut self, request: Body) -> Result<Admission> {
        // Delete holds this same lock while it records its intent.
        let query = sqlx::query_as(
            "SELECT p.deleting, EXISTS (SELECT FROM unfinished_jobs WHERE session_id = $1 AND state <> 'queued')
             FROM projects p JOIN sessions s ON s.project_id = p.id WHERE s.id = $1",
        );
        let (deleting, has_open_job): (bool, bool) = query.bind(self.session.0).fetch_one(&mut *self.tx).await?;
        if deleting {
            return Err(StoreError::NotFound);
        }
        let (job_id, objective) = request.objective().ok_or(StoreError::Refused("this event asks for no job"))?;
        let objective = objective.to_owned();
        let (event, is_new) = self.insert(NewEvent::new(job_id, None, request)).await?;
        let started = is_new && !has_open_job;
        if started {
            self.append(NewEvent::new(job_id, None, Body::JobStarted(JobStarted { job_id, objective }))).await?;
        } else if is_new {
            self.append(NewEvent::new(job_id, None, Body::JobQueued(JobRef { job_id }))).await?;
        }
        Ok(Admission { message_seq: event.seq, started })
    }

    /// A queued job ends here. An open one ends when its workflow sees the request.
    pub async fn request_cancel(&mut self, job: UnfinishedJob) -> Result<()> {
        self.append(NewEvent::new(job.id, None, Body::JobCancelRequested(JobRef { job_id: job.id }))).await?;
        if job.state == JobState::Queued {
            return self.end_job(job.id, JobOutcome::Abandoned).await.map(drop);
        }
        // Postgres delivers it once this transaction has committed.
        let notify = sqlx::query("SELECT pg_notify($1, $2)").bind(Topic::Cancels.channel());
        notify.bind(format!("{} {}", self.session, self.head())).execute(&mut *self.tx).await?;
        Ok(())
    }

    /// Ends a job, and starts the oldest queued one if that leaves none open. Returns the job it started.
    pub async fn end_job(&mut self, job_id: JobId, outcome: JobOutcome) -> Result<Option<JobId>> {
        self.append(NewEvent::new(job_id, None, Body::JobCompleted(JobCompleted { job_id, outcome }))).await?;
        let waiting = self.unfinished_jobs().await?;
        let Some(next) = waiting.first().filter(|_| waiting.iter().all(|job| job.state == JobState::Queued)) else {
            return Ok(None);
        };
        let worded = log::page(&mut *self.tx, self.session, Seq(next.objective_seq.0 - 1), 1).await?;
        let worded = worded.first().ok_or(StoreError::NotFound)?.read()?;
        let (job_id, objective) = worded.body.objective().ok_or_else(|| unreadable("a queued job has no message"))?;
        let started = JobStarted { job_id, objective: objective.into() };
        self.append(NewEvent::new(next.id, None, Body::JobStarted(started))).await?;
        Ok(Some(next.id))
    }

    /// Returns the paused job that it continued, if there was one. One that waits for an approval stays paused.
    pub async fn continue_job(&mut self) -> Result<Option<JobId>> {
        let Some(job) = self.open_job().await?.filter(|job| job.state == JobState::Paused && !job.awaits_approval)
        else {
            return Ok(None);
        };
        self.append(NewEvent::new(self.head(), None, Body::JobContinued(JobRef { job_id: job.id }))).await?;
        Ok(Some(job.id))
    }
}
