//! The rows that follow from the log, for queries that span sessions. They hold no rule: an event gets here only after
//! `LogState` has taken it.

use siesta_events::{
    Body, CommitSha, EffectId, EffectKind, Event, JobId, JobKind, JobState, LogState, Payer, Seq, SessionId, TurnId,
};
use sqlx::PgConnection;

use crate::Result;

/// A row of `unfinished_jobs`.
#[derive(PartialEq)]
struct JobRow {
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

/// `before` and `after` are the log's state on either side of `event`.
pub(crate) async fn update(db: &mut PgConnection, before: &LogState, after: &LogState, event: &Event) -> Result<()> {
    let session = event.session_id;
    if let Some(job) = event.body.job_id().or(after.open_job().map(|job| job.id))
        && let Some(row) = JobRow::of(after, job)
        && JobRow::of(before, job).as_ref() != Some(&row)
    {
        write_job(db, session, job, row).await?;
    }
    if before.open_plan() != after.open_plan() {
        let query = sqlx::query!(
            "UPDATE sessions SET running_plan = $2, has_paused_plan = $3 WHERE id = $1",
            session.0,
            after.running_plan().map(|plan| plan.0),
            after.open_plan().is_some_and(|plan| plan.is_paused),
        );
        query.execute(&mut *db).await?;
    }
    match &event.body {
        Body::JobCompleted(ended) => {
            let job = before.unfinished_job(ended.job_id);
            let is_verdict =
                job.is_some_and(|job| job.state != JobState::Queued && job.kind.judges_the_app(ended.outcome));
            let query = sqlx::query!(
                "WITH ended AS (DELETE FROM unfinished_jobs WHERE session_id = $1 AND job_id = $2)
                 UPDATE sessions SET last_outcome = $3 WHERE id = $1 AND $4",
                session.0,
                ended.job_id.0,
                ended.outcome.to_string(),
                is_verdict,
            );
            query.execute(db).await?;
        }
        Body::ModelCall(call) => open_claim(db, session, &call.call_id, call.estimated_cost_usd).await?,
        Body::ToolCall(call) => open_claim(db, session, &call.tool_call_id, None).await?,
        Body::ModelResult(result) => close_model_claim(db, session, Some(result.cost_usd.unwrap_or(0.0))).await?,
        Body::EffectIndeterminate(lost) if lost.kind == EffectKind::Model => {
            close_model_claim(db, session, None).await?
        }
        Body::ToolResult(_) => {
            sqlx::query!("DELETE FROM claims WHERE session_id = $1", session.0).execute(db).await?;
        }
        Body::SessionBranched(branch) => {
            let query = sqlx::query!(
                "UPDATE sessions SET spent_usd = 0, source_session_id = $2, source_seq = $3 WHERE id = $1",
                session.0,
                branch.source_session_id.0,
                branch.seq.0 as i64,
            );
            query.execute(db).await?;
        }
        Body::JobCheckpointed(checkpoint) => make_push_due(db, session, &checkpoint.commit_sha).await?,
        Body::PreviewReady(ready) => set_preview_url(db, session, Some(&ready.url)).await?,
        Body::PreviewStopped(_) => set_preview_url(db, session, None).await?,
        _ => {}
    }
    Ok(())
}

/// Records what the operator pays for a new event. What a branch inherits was paid for once, and is not passed here.
pub(crate) async fn charge_operator(db: &mut PgConnection, event: &Event) -> Result<()> {
    let query = match &event.body {
        Body::ModelCall(call) if call.payer == Payer::Operator => sqlx::query!(
            "INSERT INTO charges (session_id, effect_id, user_id, usd)
             SELECT $1, $2, coalesce($4, p.owner_id), $3
             FROM sessions s JOIN projects p ON p.id = s.project_id WHERE s.id = $1
             ON CONFLICT DO NOTHING",
            event.session_id.0,
            call.call_id.0,
            call.estimated_cost_usd.unwrap_or(0.0),
            call.user_id.map(|user| user.0),
        ),
        Body::ModelResult(result) => sqlx::query!(
            "UPDATE charges SET usd = $3 WHERE session_id = $1 AND effect_id = $2",
            event.session_id.0,
            result.call_id.0,
            result.cost_usd.unwrap_or(0.0),
        ),
        _ => return Ok(()),
    };
    query.execute(db).await?;
    Ok(())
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

async fn open_claim(db: &mut PgConnection, session: SessionId, effect: &EffectId, estimate: Option<f64>) -> Result<()> {
    let query = sqlx::query!(
        "INSERT INTO claims (session_id, effect_id, estimated_usd) VALUES ($1, $2, $3)",
        session.0,
        effect.0,
        estimate,
    );
    query.execute(db).await?;
    Ok(())
}

/// A call whose cost is not known counts as its estimate.
async fn close_model_claim(db: &mut PgConnection, session: SessionId, cost_usd: Option<f64>) -> Result<()> {
    let query = sqlx::query!(
        "WITH claim AS (DELETE FROM claims WHERE session_id = $1 RETURNING estimated_usd)
         UPDATE sessions SET spent_usd = spent_usd + coalesce($2, estimated_usd, 0) FROM claim WHERE id = $1",
        session.0,
        cost_usd,
    );
    query.execute(db).await?;
    Ok(())
}

async fn set_preview_url(db: &mut PgConnection, session: SessionId, url: Option<&str>) -> Result<()> {
    sqlx::query!("UPDATE sessions SET preview_url = $2 WHERE id = $1", session.0, url).execute(db).await?;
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
