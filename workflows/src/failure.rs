//! When a running turn must fail, as a pure function of its job's fold.

use siesta_events::{FailureReason, Job, ModelError, ModelErrorKind, ReplyState, Turn};

use crate::Limits;

/// How many new calls may follow a failed one, for each kind of failure. An outage is waited out instead.
const MAX_NEW_CALLS: usize = 3;
pub const MAX_SAME_FAILURES: usize = 5;
const MAX_LOST_SANDBOXES: u32 = 2;
/// A restart loses nothing, so this only ends a job whose own work keeps bringing its sandbox down.
const MAX_RESTARTS: u32 = 9;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TurnFailure {
    pub reason: FailureReason,
    /// It is for the job's owner, and never goes to Temporal.
    pub message: String,
    /// Its cause would fail the next job just the same, until someone mends it.
    pub outlasts_the_job: bool,
}

impl TurnFailure {
    pub fn new(reason: FailureReason, message: impl Into<String>) -> Self {
        Self { reason, message: message.into(), outlasts_the_job: false }
    }

    pub fn lasting(reason: FailureReason, message: impl Into<String>) -> Self {
        Self { outlasts_the_job: true, ..Self::new(reason, message) }
    }
}

/// Why the turn must fail now, if it must.
pub fn turn_failure(job: &Job, turn: &Turn, limits: &Limits) -> Option<TurnFailure> {
    if job.cancel_requested {
        return Some(TurnFailure::new(FailureReason::Cancelled, "The job was cancelled."));
    }
    if let Some(message) = sandbox_failure(job) {
        return Some(TurnFailure::new(FailureReason::SandboxUnavailable, message));
    }
    if turn.repeated_failures >= MAX_SAME_FAILURES {
        let message =
            format!("The model made the same failing tool call {MAX_SAME_FAILURES} times, so it was stopped.");
        return Some(TurnFailure::new(FailureReason::BudgetExceeded, message));
    }
    if let ReplyState::Failed(error) = &turn.reply
        && let Some(failure) = model_failure(turn, error, limits)
    {
        return Some(failure);
    }
    if let Some(message) = limits.model_wait_is_over(job, turn) {
        return Some(TurnFailure::new(FailureReason::ModelUnavailable, message));
    }
    // What has been paid for is used: a budget stops only the next call.
    if turn.reply == ReplyState::Final || !turn.pending_tools.is_empty() {
        return None;
    }
    spent_budget(job, turn, limits).map(|message| TurnFailure::new(FailureReason::BudgetExceeded, message))
}

pub(crate) fn sandbox_failure(job: &Job) -> Option<String> {
    if job.lost_sandboxes > MAX_LOST_SANDBOXES {
        Some(format!("The sandbox was lost {} times during this job.", job.lost_sandboxes))
    } else if job.restarted_sandboxes > MAX_RESTARTS {
        Some(format!("The sandbox stopped {} times during this job.", job.restarted_sandboxes))
    } else {
        None
    }
}

/// The failure that a model's error amounts to, unless another call may still work.
fn model_failure(turn: &Turn, error: &ModelError, limits: &Limits) -> Option<TurnFailure> {
    use ModelErrorKind::*;
    let tries = turn.failed_calls.iter().filter(|kind| **kind == error.kind).count();
    match error.kind {
        Refusal if limits.fallback_model.is_some() && !limits.has_fallen_back(turn) => None,
        Refusal => Some(TurnFailure::new(FailureReason::Refusal, &error.message)),
        Rejected if error.is_about_the_key() => {
            Some(TurnFailure::lasting(FailureReason::ModelUnavailable, &error.message))
        }
        Rejected | NoTools | Cancelled => Some(TurnFailure::new(FailureReason::ModelUnavailable, &error.message)),
        Unavailable | Unreachable => None,
        Transient | TooLong | CutOff | Empty | NoVision | Unsupported | Other => (tries > MAX_NEW_CALLS).then(|| {
            let message = format!("{tries} calls in a row failed. {}", error.message);
            TurnFailure::new(FailureReason::ModelUnavailable, message)
        }),
    }
}

fn spent_budget(job: &Job, turn: &Turn, limits: &Limits) -> Option<String> {
    if turn.model_calls - turn.unanswered_calls >= limits.steps_per_turn {
        Some(format!("The turn used its {} model calls (SIESTA_MAX_STEPS).", limits.steps_per_turn))
    } else if turn.spend.usage.total() >= limits.tokens_per_turn {
        Some(format!("The turn used its {} tokens (SIESTA_MAX_TURN_TOKENS).", limits.tokens_per_turn))
    } else if job.spend().cost_usd.is_some_and(|dollars| dollars >= limits.dollars_per_job) {
        Some(format!("The job used its ${:.2} (SIESTA_MAX_JOB_USD).", limits.dollars_per_job))
    } else {
        None
    }
}
