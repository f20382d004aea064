//! The tables that are derived from the log. Keeping them is also how the store refuses an event out of order:
//! each statement must touch a row, or the append fails.

use siesta_events::{Body, ChangeKind, EffectId, EffectKind, Event, JobId, Seq, SessionId};
use sqlx::{PgConnection, Postgres, postgres::PgArguments, query::Query};

use crate::{Result, Store, StoreError, log};

type Statement<'a> = Query<'a, Postgres, PgArguments>;

pub(crate) async fn apply(db: &mut PgConnection, event: &Event) -> Result<()> {
    let sql = |text: &'static str| sqlx::query(text).bind(event.session_id.0);
    let turn = event.turn_id.map(|turn| turn.0);
    let job = |text: &'static str, job: JobId| sql(text).bind(job.0);
    let ask = |id: JobId, change: Option<ChangeKind>| {
        let insert = "INSERT INTO unfinished_jobs (session_id, job_id, message_seq, state, calls_a_model, publishes)
                      VALUES ($1, $2, $3, 'queued', $4, $5)";
        let insert = job(insert, id).bind(event.seq.0 as i64).bind(change.is_none());
        (insert.bind(change == Some(ChangeKind::Publish)), "a job is asked for once")
    };
    let claim = |effect: &EffectId, estimated_usd: Option<f64>, carries_steers: bool| {
        sql("WITH heard AS (
                 UPDATE unfinished_jobs SET unheard_steer = false WHERE session_id = $1 AND unheard_steer AND $5
             )
             INSERT INTO claims (session_id, effect_id, estimated_usd)
             SELECT $1, $2, $4 FROM unfinished_jobs WHERE session_id = $1 AND turn_id = $3 AND approval IS NULL
             ON CONFLICT DO NOTHING")
        .bind(effect.0.clone())
        .bind(turn)
        .bind(estimated_usd)
        .bind(carries_steers)
    };
    let settle_and_charge = |effect: &EffectId, usd_if_known: Option<f64>| {
        sql("WITH claim AS (DELETE FROM claims WHERE session_id = $1 AND effect_id = $2 RETURNING estimated_usd)
             UPDATE sessions SET spent_usd = spent_usd + coalesce($3, estimated_usd, 0) FROM claim WHERE id = $1")
        .bind(effect.0.clone())
        .bind(usd_if_known)
    };

    let end_turn = |failed: bool| {
        sql("UPDATE unfinished_jobs SET turn_id = NULL, unheard_steer = false
             WHERE session_id = $1 AND turn_id = $2 AND approval IS NULL
               AND ($3 OR NOT (cancel_requested OR unheard_steer))
             AND NOT EXISTS (SELECT FROM claims WHERE session_id = $1)")
        .bind(turn)
        .bind(failed)
    };
    const CLAIM_RULE: &str = "an effect needs a running turn with no other effect open";
    const SETTLE_RULE: &str = "only an open effect is settled";

    let (statement, rule): (Statement, _) = match &event.body {
        Body::UserMessage(message) => ask(message.job_id, None),
        Body::ChangeRequested(change) => ask(change.job_id, Some(change.kind)),
        Body::MessageEdited(edited) => (
            job(
                "UPDATE unfinished_jobs SET edited_seq = $3
                 WHERE session_id = $1 AND job_id = $2 AND state = 'queued' AND calls_a_model",
                edited.job_id,
            )
            .bind(event.seq.0 as i64),
            "only a queued message is edited",
        ),
        Body::UserSteered(steer) => (
            job(
                "UPDATE unfinished_jobs SET unheard_steer = true WHERE session_id = $1 AND job_id = $2 AND turn_id = $3",
                steer.job_id,
            )
            .bind(turn),
            "only a running turn is steered",
        ),
        Body::ApprovalRequested(request) => (
            job(
                "UPDATE unfinished_jobs SET approval = $3 WHERE session_id = $1 AND job_id = $2 AND approval IS NULL",
                request.job_id,
            )
            .bind(&request.tool_call_id.0),
            "one approval is open at a time",
        ),
        Body::ApprovalAnswered(answer) => (
            job(
                "UPDATE unfinished_jobs SET approval = NULL WHERE session_id = $1 AND job_id = $2 AND approval = $3",
                answer.job_id,
            )
            .bind(&answer.tool_call_id.0),
            "only an open approval is answered",
        ),
        Body::SessionBranched(branch) => (
            sql("UPDATE sessions SET spent_usd = 0, source_session_id = $2, source_seq = $3 WHERE id = $1")
                .bind(branch.source_session_id.0)
                .bind(branch.seq.0 as i64),
            "",
        ),
        Body::JobStarted(started) => (
            job(
                "UPDATE unfinished_jobs SET state = 'running' WHERE session_id = $1 AND job_id = $2
                 AND NOT EXISTS (SELECT FROM unfinished_jobs WHERE session_id = $1 AND state <> 'queued')",
                started.job_id,
            ),
            "a job starts after its message, when no other is open",
        ),
        Body::JobCancelRequested(cancel) => (
            job(
                "UPDATE unfinished_jobs SET cancel_requested = true WHERE session_id = $1 AND job_id = $2",
                cancel.job_id,
            ),
            "only an unfinished job is cancelled",
        ),
        Body::JobPaused(paused) => (
            job(
                "UPDATE unfinished_jobs SET state = 'paused' WHERE session_id = $1 AND job_id = $2 AND state = 'running'",
                paused.job_id,
            ),
            "only a running job pauses",
        ),
        Body::JobContinued(continued) => (
            job(
                "UPDATE unfinished_jobs SET state = 'running' WHERE session_id = $1 AND job_id = $2 AND state = 'paused'",
                continued.job_id,
            ),
            "only a paused job continues",
        ),
        Body::JobCheckpointed(checkpoint) => (
            job(
                "SELECT FROM unfinished_jobs WHERE session_id = $1 AND job_id = $2 AND NOT cancel_requested",
                checkpoint.job_id,
            ),
            "a cancelled or ended job makes no checkpoint",
        ),
        Body::JobCompleted(ended) => (
            job(
                "WITH ended AS (
                     DELETE FROM unfinished_jobs WHERE session_id = $1 AND job_id = $2 AND turn_id IS NULL
                     RETURNING state = 'queued' OR publishes AS judged_nothing
                 )
                 UPDATE sessions SET last_outcome = CASE WHEN judged_nothing THEN last_outcome ELSE $3 END
                 FROM ended WHERE id = $1",
                ended.job_id,
            )
            .bind(ended.outcome.to_string()),
            "a job ends once, and not during a turn",
        ),
        Body::TurnStarted(started) => (
            job(
                "UPDATE unfinished_jobs SET turn_id = $3
                 WHERE session_id = $1 AND job_id = $2 AND state = 'running' AND turn_id IS NULL AND $3 IS NOT NULL",
                started.job_id,
            )
            .bind(turn),
            "a turn starts in the open job, when no other turn runs",
        ),
        Body::TurnCompleted(_) => (end_turn(false), "a turn completes once, with nothing open, unheard or cancelled"),
        Body::TurnFailed(_) => (end_turn(true), "a turn fails once, with no effect open"),
        Body::ModelCall(call) => (claim(&call.call_id, call.estimated_cost_usd, call.compaction.is_none()), CLAIM_RULE),
        Body::ToolCall(call) => (claim(&call.tool_call_id, None, false), CLAIM_RULE),
        Body::ModelResult(result) => (settle_and_charge(&result.call_id, result.cost_usd.or(Some(0.0))), SETTLE_RULE),
        Body::ToolResult(result) => (sql("DELETE FROM claims WHERE session_id = $1 AND effect_id = $2").bind(&result.tool_call_id.0), SETTLE_RULE),
        // An indeterminate tool call is settled by the `tool.result` that tells the model so.
        Body::EffectIndeterminate(lost) if lost.kind == EffectKind::Model => (settle_and_charge(&lost.effect_id, None), SETTLE_RULE),
        Body::PreviewReady(ready) => (sql("UPDATE sessions SET preview_url = $2 WHERE id = $1").bind(&ready.url), ""),
        Body::PreviewStopped(_) => (sql("UPDATE sessions SET preview_url = NULL WHERE id = $1"), ""),
        _ => return Ok(()),
    };
    match statement.execute(db).await?.rows_affected() {
        0 => Err(StoreError::Refused(rule)),
        _ => Ok(()),
    }
}

impl Store {
    /// Makes a session's derived rows again from its log. An open effect comes back with no lease.
    pub async fn rebuild_derived(&self, session: SessionId) -> Result<()> {
        let mut lock = self.lock(session).await?;
        sqlx::query(
            "WITH jobs AS (DELETE FROM unfinished_jobs WHERE session_id = $1),
                  claim AS (DELETE FROM claims WHERE session_id = $1)
             UPDATE sessions SET last_outcome = NULL, preview_url = NULL, spent_usd = 0 WHERE id = $1",
        )
        .bind(session.0)
        .execute(&mut *lock.tx)
        .await?;
        let mut cursor = Seq::default();
        while cursor < lock.head() {
            for stored in log::page(&mut *lock.tx, session, cursor, 1000).await? {
                apply(&mut lock.tx, &stored.read()?).await?;
                cursor = stored.seq;
            }
        }
        lock.commit().await
    }
}
