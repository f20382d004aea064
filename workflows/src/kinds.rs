//! What each kind of job does next, as a pure function of its fold.

use siesta_events::{CheckName, Job, JobKind, JobOutcome, PolicyMode, ReplyState, Turn, TurnEnding};

use crate::{Limits, Step, failure::sandbox_failure, turn_failure};

/// How far a job has got.
enum Stage<'a> {
    NotStarted,
    InTurn(&'a Turn),
    /// Its first turn has completed, and made no commit.
    Unchanged,
    Committed,
    ChecksPassed,
    CheckFailed(CheckName),
}

pub fn next_step(job: &Job, limits: &Limits) -> Step {
    if let Some(step) = interruption(job, limits) {
        return step;
    }
    match job.kind {
        JobKind::Build | JobKind::Review => build(job, limits),
        JobKind::Restore => change_files(job, Step::RestoreFiles),
        JobKind::Edit => change_files(job, Step::ApplyEdit),
        JobKind::Import => change_files(job, Step::RecordImport),
        JobKind::Check => change_files(job, Step::NameLatestCommit),
        JobKind::Pull => pull(job),
        JobKind::Publish => publish(job),
        // It is left to a worker of the version that knows it.
        JobKind::Other => Step::Wait,
    }
}

fn build(job: &Job, limits: &Limits) -> Step {
    match stage(job) {
        Stage::NotStarted => Step::StartTurn,
        Stage::InTurn(_) if job.is_merging() && job.merge.is_none() => Step::LayOutConflicts,
        Stage::InTurn(_) if job.must_unshelve() => Step::Unshelve,
        Stage::InTurn(turn) => agent_loop(job, turn, limits),
        Stage::Unchanged => end(JobOutcome::Unverified),
        Stage::Committed => verify(job),
        Stage::ChecksPassed => end(JobOutcome::Verified),
        Stage::CheckFailed(check) if job.repairs() >= job.max_repairs => exhausted(check),
        Stage::CheckFailed(failed_check) => Step::StartRepair { number: job.repairs() + 1, failed_check },
    }
}

/// The owner asked for exactly these files, so no model is paid to repair them.
fn change_files(job: &Job, change: Step) -> Step {
    match stage(job) {
        Stage::NotStarted => Step::StartTurn,
        Stage::InTurn(_) => change,
        Stage::Unchanged => end(JobOutcome::Unverified),
        Stage::Committed => verify(job),
        Stage::ChecksPassed => end(JobOutcome::Verified),
        Stage::CheckFailed(check) => exhausted(check),
    }
}

fn pull(job: &Job) -> Step {
    match stage(job) {
        Stage::Unchanged if !job.pull_conflicts().is_empty() => end(JobOutcome::Abandoned),
        _ => change_files(job, Step::Merge),
    }
}

fn publish(job: &Job) -> Step {
    match stage(job) {
        Stage::NotStarted => Step::StartTurn,
        Stage::InTurn(_) => Step::Publish,
        _ => end(JobOutcome::Unverified),
    }
}

fn agent_loop(job: &Job, turn: &Turn, limits: &Limits) -> Step {
    if let Some(call) = turn.pending_tools.front() {
        // Any other name is the model's own text, which stays out of Temporal.
        let known = limits.tool_names.iter().find(|name| **name == call.tool_name);
        let tool = known.unwrap_or(&"an unknown tool").to_string();
        return Step::RunTool { call: call.tool_call_id.clone(), tool };
    }
    if turn.reply != ReplyState::Final {
        Step::CallModel { call: turn.next_call_id() }
    } else if job.is_reviewing() {
        Step::JudgeReview
    } else if job.mode == PolicyMode::Plan {
        Step::ProposePlan
    } else if job.is_merging() {
        Step::CommitMerge
    } else {
        Step::CommitTurn { repairs: job.repairs() }
    }
}

/// What comes first in every kind of job: its end, an open effect, a failure, a cancel or a pause.
fn interruption(job: &Job, limits: &Limits) -> Option<Step> {
    if job.outcome.is_some() {
        return Some(Step::Done);
    }
    let Some(turn) = job.running_turn() else {
        let is_over = job.cancel_requested || job.has_failed();
        return if is_over { Some(end(JobOutcome::Abandoned)) } else { job.paused.map(|_| Step::Wait) };
    };
    if let Some(effect) = &turn.open_effect {
        return Some(Step::SettleEffect { effect: effect.id().clone() });
    }
    if let Some(failure) = turn_failure(job, turn, limits) {
        return Some(Step::FailTurn { reason: failure.reason });
    }
    job.paused.map(|_| Step::Wait)
}

fn stage(job: &Job) -> Stage<'_> {
    let Some(turn) = job.turns.last() else { return Stage::NotStarted };
    match (&turn.ending, &turn.verification) {
        (None, _) => Stage::InTurn(turn),
        (Some(TurnEnding::Completed(None)), _) if job.repairs() == 0 => Stage::Unchanged,
        (_, None) => Stage::Committed,
        (_, Some(checks)) => checks.failure().map_or(Stage::ChecksPassed, |check| Stage::CheckFailed(check.name)),
    }
}

fn verify(job: &Job) -> Step {
    if sandbox_failure(job).is_some() { end(JobOutcome::Abandoned) } else { Step::Verify { repairs: job.repairs() } }
}

fn end(outcome: JobOutcome) -> Step {
    Step::EndJob { outcome, failed_check: None }
}

fn exhausted(check: CheckName) -> Step {
    Step::EndJob { outcome: JobOutcome::Exhausted, failed_check: Some(check) }
}
