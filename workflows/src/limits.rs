//! The operator's settings that bear on a job's next step, and the choice between its model and the fallback.

use chrono::TimeDelta;
use siesta_events::{Job, ModelErrorKind, ReplyState, Turn};

/// A provider that asks for a longer wait is passed over for the fallback at once.
const LONGEST_WAIT_BEFORE_FALLBACK_MS: u64 = 60_000;

#[derive(Debug, Clone, PartialEq)]
pub struct Limits {
    pub steps_per_turn: u32,
    pub tokens_per_turn: u64,
    pub dollars_per_job: f64,
    pub fallback_model: Option<String>,
    /// How long an outage is waited out.
    pub outage: TimeDelta,
    /// How many lost model calls of a job are made again while nobody watches.
    pub unattended_retries: u32,
    /// The names that a step's summary may show.
    pub tool_names: Vec<&'static str>,
}

impl Limits {
    /// The fallback takes over after a refusal or a second outage, and keeps the rest of the turn.
    pub fn model_for<'a>(&'a self, job: &'a Job, turn: &Turn) -> &'a str {
        let is_long_wait = matches!(
            &turn.reply,
            ReplyState::Failed(error) if error.retry_after_ms > Some(LONGEST_WAIT_BEFORE_FALLBACK_MS)
        );
        let was_refused = turn.failed_calls.contains(&ModelErrorKind::Refusal);
        match &self.fallback_model {
            Some(fallback) if was_refused || retryable_failures(turn) > 1 || is_long_wait => fallback,
            Some(fallback) if self.has_fallen_back(turn) => fallback,
            _ => job.model.as_deref().unwrap_or_default(),
        }
    }

    pub(crate) fn has_fallen_back(&self, turn: &Turn) -> bool {
        turn.last_call.as_ref().is_some_and(|call| Some(&call.model) == self.fallback_model.as_ref())
    }
}

pub(crate) fn is_retryable(kind: ModelErrorKind) -> bool {
    kind.is_outage() || kind == ModelErrorKind::Transient
}

pub(crate) fn retryable_failures(turn: &Turn) -> usize {
    turn.failed_calls.iter().filter(|kind| is_retryable(**kind)).count()
}
