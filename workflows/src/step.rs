//! The one decision of a job: what its log calls for next. Pure.

use std::fmt;

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use siesta_events::{
    EffectId, FailureReason, Job, JobOutcome, MAX_REPAIRS, ModelError, ModelErrorKind, Reply, Turn, TurnEnding,
};

use crate::waiting::passing_failures;

/// New calls after a failed one, of each kind of failure. An outage is waited out instead.
const MAX_NEW_CALLS: usize = 3;
pub const MAX_SAME_FAILURES: usize = 5;
const MAX_LOST_SANDBOXES: u32 = 2;
/// A restart loses nothing, so this only ends a job whose own work keeps bringing its sandbox down.
const MAX_RESTARTS: u32 = 9;
/// A provider that asks for a longer wait is passed over for the fallback at once.
const LONGEST_WAIT_BEFORE_FALLBACK_MS: u64 = 60_000;

/// `attempt` is 0 for the user's turn, and counts the repairs from 1.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum Step {
    StartTurn {
        attempt: u32,
    },
    /// `not_before_ms` is Unix time, so that waking early does not start the wait again.
    CallModel {
        call: EffectId,
        not_before_ms: u64,
    },
    RunTool {
        call: EffectId,
        tool: String,
    },
    /// It is claimed, and whoever claimed it may have died.
    SettleEffect {
        effect: EffectId,
    },
    CommitTurn {
        attempt: u32,
    },
    FailTurn {
        reason: FailureReason,
    },
    Verify {
        attempt: u32,
    },
    EndJob {
        outcome: JobOutcome,
    },
    Paused,
    Ended {
        outcome: JobOutcome,
    },
}

/// The operator's settings that bear on the decision.
#[derive(Debug, Clone, PartialEq)]
pub struct Rules {
    pub steps_per_turn: u32,
    pub tokens_per_turn: u64,
    pub dollars_per_job: f64,
    pub fallback_model: Option<String>,
    /// How long an outage is waited out.
    pub outage: TimeDelta,
    /// Any other name is the model's own text, which stays out of Temporal.
    pub tool_names: &'static [&'static str],
}

impl Rules {
    pub fn next_step(&self, job: &Job) -> Step {
        let end = |outcome| Step::EndJob { outcome };
        if let Some(outcome) = job.outcome {
            return Step::Ended { outcome };
        }
        if let Some(turn) = job.running_turn() {
            return self.step_in_turn(job, turn);
        }
        if job.cancel_requested {
            return end(JobOutcome::Abandoned);
        }
        let Some(turn) = job.turns.last() else { return Step::StartTurn { attempt: 0 } };
        match (&turn.ending, &turn.verification) {
            (Some(TurnEnding::Failed(_)), _) => end(JobOutcome::Abandoned),
            (Some(TurnEnding::Completed(None)), _) if job.repairs() == 0 => end(JobOutcome::Unverified),
            (_, None) if sandbox_keeps_failing(job).is_some() => end(JobOutcome::Abandoned),
            (_, None) => Step::Verify { attempt: job.repairs() },
            (_, Some(checks)) if checks.failure().is_none() => end(JobOutcome::Verified),
            // The owner asked for exactly these files, so no model is paid to make others of them.
            _ if job.repairs() >= MAX_REPAIRS || job.change.is_some() => end(JobOutcome::Exhausted),
            _ => Step::StartTurn { attempt: job.repairs() + 1 },
        }
    }

    fn step_in_turn(&self, job: &Job, turn: &Turn) -> Step {
        if let Some(effect) = &turn.open_effect {
            return Step::SettleEffect { effect: effect.id().clone() };
        }
        if let Some((reason, _)) = self.failure(job, turn) {
            return Step::FailTurn { reason };
        }
        if job.paused {
            return Step::Paused;
        }
        if job.change.is_some() {
            return Step::CommitTurn { attempt: 0 };
        }
        if let Some(call) = turn.pending_tools.front() {
            let tool = self.tool_names.iter().find(|name| **name == call.tool_name).unwrap_or(&"an unknown tool");
            return Step::RunTool { call: call.tool_call_id.clone(), tool: (*tool).into() };
        }
        if turn.reply == Reply::Final {
            return Step::CommitTurn { attempt: job.repairs() };
        }
        let not_before_ms = self.model_wait(job, turn).map_or(0, |wait| wait.retry_at.timestamp_millis() as u64);
        Step::CallModel { call: turn.next_call_id(), not_before_ms }
    }

    /// Why the turn must fail now, if it must, with the message for its owner.
    pub fn failure(&self, job: &Job, turn: &Turn) -> Option<(FailureReason, String)> {
        if job.cancel_requested {
            return Some((FailureReason::Cancelled, "The job was cancelled.".into()));
        }
        if let Some(message) = sandbox_keeps_failing(job) {
            return Some((FailureReason::SandboxUnavailable, message));
        }
        if turn.repeated_failures >= MAX_SAME_FAILURES {
            let message =
                format!("The model made the same failing tool call {MAX_SAME_FAILURES} times, so it was stopped.");
            return Some((FailureReason::BudgetExceeded, message));
        }
        if let Reply::Failed(error) = &turn.reply
            && let Some(failure) = self.hopeless(turn, error)
        {
            return Some(failure);
        }
        if let Some(message) = self.model_wait_is_over(job, turn) {
            return Some((FailureReason::ModelUnavailable, message));
        }
        // What has been paid for is used: a budget stops only the next call.
        let needs_a_call = job.change.is_none() && turn.reply != Reply::Final && turn.pending_tools.is_empty();
        self.spent_budget(job, turn).filter(|_| needs_a_call).map(|message| (FailureReason::BudgetExceeded, message))
    }

    /// The fallback takes over after a refusal or a second outage, and keeps the rest of the turn.
    pub fn model_for<'a>(&'a self, job: &'a Job, turn: &Turn) -> &'a str {
        let is_long_wait =
            matches!(&turn.reply, Reply::Failed(error) if error.retry_after_ms > Some(LONGEST_WAIT_BEFORE_FALLBACK_MS));
        let needed = setbacks(turn, ModelErrorKind::Refusal) > 0 || passing_failures(turn) > 1 || is_long_wait;
        let fallback = self.fallback_model.as_deref().filter(|_| needed || self.has_fallen_back(turn));
        fallback.or(job.model.as_deref()).unwrap_or_default()
    }

    fn has_fallen_back(&self, turn: &Turn) -> bool {
        turn.last_call.as_ref().is_some_and(|call| Some(&call.model) == self.fallback_model.as_ref())
    }

    fn hopeless(&self, turn: &Turn, error: &ModelError) -> Option<(FailureReason, String)> {
        use ModelErrorKind::*;
        let tries = setbacks(turn, error.kind);
        match error.kind {
            Refusal if self.fallback_model.is_some() && !self.has_fallen_back(turn) => None,
            Refusal => Some((FailureReason::Refusal, error.message.clone())),
            Rejected | NoTools | Cancelled => Some((FailureReason::ModelUnavailable, error.message.clone())),
            Unavailable | Unreachable => None,
            Transient | TooLong | CutOff | Empty | NoVision | Unsupported => (tries > MAX_NEW_CALLS).then(|| {
                (FailureReason::ModelUnavailable, format!("{tries} calls in a row failed. {}", error.message))
            }),
        }
    }

    fn spent_budget(&self, job: &Job, turn: &Turn) -> Option<String> {
        if turn.model_calls - turn.unanswered_calls >= self.steps_per_turn {
            Some(format!("The turn used its {} model calls (SIESTA_MAX_STEPS).", self.steps_per_turn))
        } else if turn.spend.usage.total() >= self.tokens_per_turn {
            Some(format!("The turn used its {} tokens (SIESTA_MAX_TURN_TOKENS).", self.tokens_per_turn))
        } else if job.spend().cost_usd.is_some_and(|dollars| dollars >= self.dollars_per_job) {
            Some(format!("The job used its ${:.2} (SIESTA_MAX_JOB_USD).", self.dollars_per_job))
        } else {
            None
        }
    }
}

fn sandbox_keeps_failing(job: &Job) -> Option<String> {
    if job.lost_sandboxes > MAX_LOST_SANDBOXES {
        Some(format!("The sandbox was lost {} times during this job.", job.lost_sandboxes))
    } else if job.restarted_sandboxes > MAX_RESTARTS {
        Some(format!("The sandbox stopped {} times during this job.", job.restarted_sandboxes))
    } else {
        None
    }
}

fn setbacks(turn: &Turn, kind: ModelErrorKind) -> usize {
    turn.setbacks.iter().filter(|setback| **setback == kind).count()
}

/// An activity's summary in the Temporal UI.
impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let turn = |attempt: &u32| if *attempt == 0 { "the user's turn".into() } else { format!("repair {attempt}") };
        match self {
            Self::StartTurn { attempt } => write!(f, "Start {}", turn(attempt)),
            Self::CallModel { call, .. } => write!(f, "Call the model ({call})"),
            Self::RunTool { call, tool } => write!(f, "Run {tool} ({call})"),
            Self::SettleEffect { effect } => write!(f, "Settle {effect}"),
            Self::CommitTurn { attempt } => write!(f, "Commit {}", turn(attempt)),
            Self::FailTurn { reason } => write!(f, "Fail the turn: {reason}"),
            Self::Verify { attempt } => write!(f, "Verify {}", turn(attempt)),
            Self::EndJob { outcome } | Self::Ended { outcome } => write!(f, "End as {outcome}"),
            Self::Paused => f.write_str("Paused"),
        }
    }
}
