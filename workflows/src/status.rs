//! Where a job stands, as an operator sees it in Temporal. It is made of fixed words and numbers alone.

use std::fmt;

use serde::{Deserialize, Serialize};
use siesta_events::{CheckName, FailureReason, Job, JobKind, JobOutcome, PauseReason, WaitCause};

use crate::Step;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Working,
    Verifying,
    Repairing,
    /// An outage is being waited out.
    Waiting,
    /// The job's owner has to answer.
    Paused,
    Ended,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub kind: JobKind,
    pub phase: Phase,
    pub outcome: Option<JobOutcome>,
    pub repairs: u32,
    /// The check that failed when the checks last ran.
    pub failed_check: Option<CheckName>,
    /// Why the job's last turn failed.
    pub failure: Option<FailureReason>,
    /// It is a pull that has stopped at conflicts.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_conflicts: bool,
    pub cancel_requested: bool,
    pub paused_for: Option<PauseReason>,
    pub waiting_for: Option<WaitCause>,
    pub cost_usd: Option<f64>,
    /// The job's page in Siesta. A deleted project has none.
    pub workspace_url: Option<String>,
}

/// What a job of that kind is for, as its workflow's summary.
pub fn describe_kind(kind: JobKind) -> &'static str {
    match kind {
        JobKind::Build => "Build and verify",
        JobKind::Restore => "Restore an earlier version",
        JobKind::Edit => "Apply and verify an edit",
        JobKind::Import => "Verify an imported project",
        JobKind::Publish => "Publish a checkpoint",
        JobKind::Check => "Check the latest commit again",
        JobKind::Pull => "Merge and verify a remote's branch",
        JobKind::Review => "Take a second look",
        JobKind::Other => "A job of a later version of Siesta",
    }
}

impl Status {
    pub fn of(job: &Job, next: &Step, workspace_url: String) -> Self {
        let phase = match next {
            Step::Done => Phase::Ended,
            Step::Wait if job.paused.is_some() => Phase::Paused,
            Step::Wait => Phase::Waiting,
            _ if job.waiting.is_some() => Phase::Waiting,
            Step::Verify { .. } | Step::JudgeReview => Phase::Verifying,
            Step::EndJob { .. } if job.turns.last().is_some_and(|turn| turn.verification.is_some()) => Phase::Verifying,
            Step::StartRepair { .. } => Phase::Repairing,
            _ if job.repairs() > 0 => Phase::Repairing,
            _ => Phase::Working,
        };
        Self {
            kind: job.kind,
            phase,
            outcome: job.outcome,
            repairs: job.repairs(),
            failed_check: job.failed_check().map(|check| check.name),
            failure: job.failure(),
            has_conflicts: !job.pull_conflicts().is_empty(),
            cancel_requested: job.cancel_requested,
            paused_for: job.paused,
            waiting_for: job.waiting.as_ref().map(|wait| wait.cause),
            cost_usd: job.spend().cost_usd,
            workspace_url: Some(workspace_url),
        }
    }

    /// The status of a job whose project was deleted while it was paused. Its log is gone.
    pub(crate) fn deleted() -> Self {
        Self {
            kind: JobKind::Other,
            phase: Phase::Ended,
            outcome: Some(JobOutcome::Abandoned),
            repairs: 0,
            failed_check: None,
            failure: None,
            has_conflicts: false,
            cancel_requested: true,
            paused_for: None,
            waiting_for: None,
            cost_usd: None,
            workspace_url: None,
        }
    }

    /// The workflow's current details, in Markdown.
    pub fn details(&self, next: &Step) -> String {
        let mut details = self.sentence();
        if !matches!(next, Step::Done | Step::Wait) {
            details += &format!(" Current step: {next}.");
        }
        if let Some(usd) = self.cost_usd {
            details += &format!(" It has cost ${usd:.2}.");
        }
        if let Some(url) = &self.workspace_url {
            details += &format!("\n\n[Open its workspace]({url})");
        }
        details
    }

    pub fn sentence(&self) -> String {
        if let Some(outcome) = self.outcome {
            return self.ending(outcome);
        }
        match (self.phase, self.failed_check) {
            (Phase::Paused, _) => format!("Paused until its owner {}.", awaited_answer(self.paused_for)),
            (Phase::Waiting, _) => format!("Waiting for {}.", awaited_service(self.waiting_for)),
            _ if self.cancel_requested => "Stopping, because it was cancelled.".into(),
            (Phase::Verifying, _) => "Checking the app.".into(),
            (Phase::Repairing, Some(check)) => format!("Repairing the app, because the check {check} failed."),
            _ => "Working.".into(),
        }
    }

    fn ending(&self, outcome: JobOutcome) -> String {
        let repairs = match self.repairs {
            0 => String::new(),
            1 => " after 1 repair".into(),
            count => format!(" after {count} repairs"),
        };
        match outcome {
            JobOutcome::Verified => format!("Verified: the checks passed{repairs}."),
            JobOutcome::Unverified if self.kind == JobKind::Publish => "Published.".into(),
            JobOutcome::Unverified => "Finished. It changed no file, so there was nothing to check.".into(),
            JobOutcome::Exhausted => {
                format!("Exhausted: the check {} fails{repairs}.", self.failed_check.unwrap_or(CheckName::Other))
            }
            JobOutcome::Abandoned => format!("Abandoned: {}.", self.why_abandoned()),
        }
    }

    fn why_abandoned(&self) -> &'static str {
        match self.failure {
            None if self.has_conflicts => "the remote's branch conflicts with the session",
            Some(FailureReason::MergeRefused) => "the merge could not be finished",
            Some(FailureReason::Refusal) => "the model refused",
            Some(FailureReason::BudgetExceeded) => "it reached a limit on steps, tokens or money",
            Some(FailureReason::PlanCapReached) => "its plan reached its cap",
            Some(FailureReason::AccessEnded) => "its author may no longer work there",
            Some(FailureReason::SandboxUnavailable) => "no sandbox could be used",
            Some(FailureReason::ModelUnavailable) => "the model could not be used",
            Some(FailureReason::Internal | FailureReason::Other) => "a step failed, and its workspace says why",
            Some(FailureReason::Cancelled) => "it was cancelled",
            None if self.workspace_url.is_none() => "its project was deleted",
            None if self.cancel_requested => "it was cancelled",
            None => "the checks could not be run",
        }
    }
}

fn awaited_answer(reason: Option<PauseReason>) -> &'static str {
    match reason {
        Some(PauseReason::Approval) => "approves or denies a command",
        Some(PauseReason::Interrupted) => "comes back, because a model call was lost and another would be paid for",
        Some(PauseReason::Blocked) => "mends a key or a spending limit, which would fail the queued jobs too",
        _ => "comes back",
    }
}

fn awaited_service(cause: Option<WaitCause>) -> &'static str {
    match cause {
        Some(WaitCause::Model) => "the model's provider",
        Some(WaitCause::Sandbox) => "a sandbox",
        Some(WaitCause::Storage) => "storage: a disk, the object store or the database",
        Some(WaitCause::Other) | None => "a worker of a later version",
    }
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
