//! The rows that follow from the log, for queries that span sessions. They hold no rule: an event gets here only after
//! `LogState` has taken it.

use siesta_events::{
    Body, CommitSha, EffectId, Event, JobId, JobKind, JobOutcome, JobState, LogState, News, Seq, SessionId, TurnId,
};
use sqlx::PgConnection;

use crate::{Result, deliveries};

/// A row of `unfinished_jobs`.
#[derive(PartialEq)]
pub(crate) struct JobRow {
    kind: JobKind,
    state: JobState,
    cancel_requested: bool,
    request_seq: Seq,
    objective_seq: Seq,
    turn: Option<TurnId>,
    has_unheard_steer: bool,
    approval: Option<EffectId>,
}

impl JobRow {
    fn of(state: &LogState, id: JobId) -> Option<Self> {
        let job = state.unfinished_job(id)?;
        let turn = if job.state == JobState::Queued { None } else { state.running_turn() };
        Some(Self {
            kind: job.kind,
            state: job.state,
            cancel_requested: job.cancel_requested,
            request_seq: job.request_seq,
            objective_seq: job.objective_seq,
            turn: turn.map(|turn| turn.id),
            has_unheard_steer: turn.is_some_and(|turn| turn.has_unheard_steer),
            approval: state.open_approval().filter(|_| job.state != JobState::Queued).cloned(),
        })
    }
}

/// One statement's worth of those rows. An effect's own rows are stored with its event, by `Draft`.
pub(crate) enum Change {
    Job(JobId, JobRow),
    JobEnded { job: JobId, verdict: Option<JobOutcome>, was_stopped: bool },
    Plan { running: Option<JobId>, is_paused: bool },
    Branched { source: SessionId, seq: Seq },
    Checkpoint(CommitSha),
    PreviewUrl(Option<String>),
    News(News),
}

/// Adds what follows from `event`. `before` and `after` are the log's state on either side of it.
pub(crate) fn follow(changes: &mut Vec<Change>, before: &LogState, after: &LogState, event: &Event) {
    if let Some(job) = event.body.job_id().or(after.open_job().map(|job| job.id))
        && let Some(row) = JobRow::of(after, job)
        && JobRow::of(before, job).as_ref() != Some(&row)
    {
        changes.pop_if(|last| matches!(last, Change::Job(id, _) if *id == job));
        changes.push(Change::Job(job, row));
    }
    if before.open_plan() != after.open_plan() {
        let is_paused = after.open_plan().is_some_and(|plan| plan.is_paused);
        changes.push(Change::Plan { running: after.running_plan(), is_paused });
    }
    changes.push(match &event.body {
        Body::JobCompleted(ended) => {
            let job = before.unfinished_job(ended.job_id);
            let is_verdict =
                job.is_some_and(|job| job.state != JobState::Queued && job.kind.judges_the_app(ended.outcome));
            let was_stopped = ended.outcome == JobOutcome::Abandoned && job.is_some_and(|job| job.cancel_requested);
            Change::JobEnded { job: ended.job_id, verdict: is_verdict.then_some(ended.outcome), was_stopped }
        }
        Body::SessionBranched(branch) => Change::Branched { source: branch.source_session_id, seq: branch.seq },
        Body::JobCheckpointed(checkpoint) => Change::Checkpoint(checkpoint.commit_sha.clone()),
        Body::PreviewReady(ready) => Change::PreviewUrl(Some(ready.url.clone())),
        Body::PreviewStopped(_) => Change::PreviewUrl(None),
        _ => return,
    });
}

impl Change {
    pub fn news_of(event: &Event, before: &LogState) -> Option<Self> {
        News::of(&event.body, before).map(Self::News)
    }

    pub async fn write(self, db: &mut PgConnection, session: SessionId) -> Result<()> {
        let query = match self {
            Self::Job(job, row) => return write_job(db, session, job, row).await,
            Self::Checkpoint(commit) => return make_push_due(db, session, &commit).await,
            Self::News(news) => return deliveries::announce(db, session, news).await,
            Self::JobEnded { job, verdict, was_stopped } => sqlx::query!(
                "WITH ended AS (DELETE FROM unfinished_jobs WHERE session_id = $1 AND job_id = $2)
                 UPDATE sessions SET worked_at = now(), last_outcome = coalesce($3, last_outcome),
                                     last_stopped = CASE WHEN $3 IS NULL THEN last_stopped ELSE $4 END,
                                     last_cause = CASE WHEN $3 IS NULL THEN last_cause END
                 WHERE id = $1",
                session.0,
                job.0,
                verdict.map(|outcome| outcome.to_string()),
                was_stopped,
            ),
            Self::Plan { running, is_paused } => sqlx::query!(
                "UPDATE sessions SET running_plan = $2, has_paused_plan = $3 WHERE id = $1",
                session.0,
                running.map(|plan| plan.0),
                is_paused,
            ),
            Self::Branched { source, seq } => sqlx::query!(
                "UPDATE sessions SET source_session_id = $2, source_seq = $3 WHERE id = $1",
                session.0,
                source.0,
                seq.0 as i64,
            ),
            Self::PreviewUrl(url) => sqlx::query!("UPDATE sessions SET preview_url = $2 WHERE id = $1", session.0, url),
        };
        query.execute(db).await?;
        Ok(())
    }
}

/// Most columns are read only by the previous release, which runs beside this one during a rolling upgrade.
async fn write_job(db: &mut PgConnection, session: SessionId, job: JobId, row: JobRow) -> Result<()> {
    let state = match row.state {
        JobState::Queued => "queued",
        JobState::Running => "running",
        JobState::Paused => "paused",
    };
    let query = sqlx::query!(
        "INSERT INTO unfinished_jobs (session_id, job_id, state, cancel_requested, edited_seq, turn_id, unheard_steer,
                                      approval, message_seq, calls_a_model, publishes)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
         ON CONFLICT (session_id, job_id) DO UPDATE
         SET state = $3, cancel_requested = $4, edited_seq = $5, turn_id = $6, unheard_steer = $7, approval = $8",
        session.0,
        job.0,
        state,
        row.cancel_requested,
        row.objective_seq.0 as i64,
        row.turn.map(|turn| turn.0),
        row.has_unheard_steer,
        row.approval.map(|call| call.0),
        row.request_seq.0 as i64,
        row.kind.calls_a_model(),
        row.kind == JobKind::Publish,
    );
    query.execute(db).await?;
    Ok(())
}

/// This is in the checkpoint's own transaction, so no crash can come between the two. It takes the place of one that
/// still waits, which is in its history.
async fn make_push_due(db: &mut PgConnection, session: SessionId, checkpoint: &CommitSha) -> Result<()> {
    let query = sqlx::query!(
        "UPDATE remotes SET due_commit = $2, due_at = coalesce(due_at, now())
         WHERE project_id = (SELECT project_id FROM sessions WHERE id = $1) AND auto_push_session = $1",
        session.0,
        checkpoint.as_str(),
    );
    query.execute(db).await?;
    Ok(())
}
