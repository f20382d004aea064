//! Tells the owner of a model that is being waited for, and ends the wait for an address that is probably wrong.

use chrono::{TimeDelta, Utc};
use siesta_events::{
    Body, Job, ModelErrorKind, NewEvent, Seq, SessionId,
    payload::{ModelCall, ModelResult},
};

use siesta_workflows::{Limits, turn_failure};

use super::Models;

/// This is long enough for a server that was started together with Siesta, and short enough to say so within a minute.
const NEVER_ANSWERED_TIMEOUT: TimeDelta = TimeDelta::seconds(15);

impl Models {
    /// Records that an address answers, or rejects one that never has. `job` has the call open.
    /// This cannot fail, because a result that was paid for must be recorded.
    pub async fn note_reachability(&self, job: &Job, address: &str, result: &mut ModelResult) {
        let Some(turn) = job.running_turn() else { return };
        match &mut result.error {
            Some(error) if error.kind == ModelErrorKind::Cancelled => {}
            Some(error) if error.kind == ModelErrorKind::Unreachable => {
                if turn.model_calls > turn.unanswered_calls + 1
                    || self.store.has_answered(address).await.unwrap_or(true)
                {
                    return;
                }
                error.message += " This address has never answered, so it is more likely wrong than down.";
                if turn.failing_since.is_some_and(|since| Utc::now() - since >= NEVER_ANSWERED_TIMEOUT) {
                    error.kind = ModelErrorKind::Rejected;
                }
            }
            // The turn's earlier call has marked it.
            _ if turn.model_calls > 1 && turn.failed_calls.is_empty() => {}
            _ => {
                if let Err(error) = self.store.mark_answered(address).await {
                    tracing::warn!(%error, "that a model's address answers will be noted at its next turn");
                }
            }
        }
    }
}

/// The `job.waiting` that goes with a result, if the next call is to wait. `job` has the call open.
pub fn wait_after(
    limits: &Limits,
    session: SessionId,
    mut job: Job,
    call: &ModelCall,
    result: &ModelResult,
) -> Option<Body> {
    if result.error.is_none() || call.compaction.is_some() {
        return None;
    }
    job.apply(&NewEvent::new(&call.call_id, None, Body::ModelResult(result.clone())).at(session, Seq::default()));
    let turn = job.running_turn()?;
    if turn_failure(&job, turn, limits).is_some() {
        return None;
    }
    limits.model_wait(&job, turn).map(Body::JobWaiting)
}
