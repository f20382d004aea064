//! What a plan does next, as a pure function of its fold and its jobs'.

use siesta_events::{
    FailureReason, Job, JobId, JobOutcome, Jobs, Plan, PlanTask,
    payload::{PlanOutcome, PlanPause},
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PlanStep {
    /// `continues` is the task's failed job, if its turn can be carried on.
    Start {
        task: PlanTask,
        continues: Option<JobId>,
    },
    /// `text` is for the owner, and never goes to Temporal.
    Pause {
        reason: PlanPause,
        text: String,
    },
    Finish,
    /// A job is unfinished. The owner's own go first too.
    Wait,
    Paused(PlanPause),
    Ended(PlanOutcome),
}

pub fn next_plan_step(plan: &Plan, jobs: &Jobs) -> PlanStep {
    if let Some(outcome) = plan.outcome {
        return PlanStep::Ended(outcome);
    }
    if let Some(paused) = &plan.paused {
        return PlanStep::Paused(paused.reason);
    }
    if jobs.0.iter().any(|job| job.outcome.is_none()) {
        return PlanStep::Wait;
    }
    let Some(task) = plan.current_task(jobs) else {
        return if jobs.are_verified() { PlanStep::Finish } else { unverified() };
    };
    // Once work has been sent back, what fails is the plan's own to mend.
    let needs_a_checkpoint =
        matches!(task, PlanTask::Review(_)) && !plan.jobs_for(task, jobs).any(Job::has_sent_work_back);
    match plan.jobs_for(task, jobs).next_back() {
        Some(failed) if !plan.is_answered => pause_after(task, failed),
        _ if needs_a_checkpoint && !jobs.are_verified() => unverified(),
        failed => {
            let continues = jobs.to_carry_on().map(|job| job.id).filter(|id| failed.is_some_and(|job| job.id == *id));
            PlanStep::Start { task, continues }
        }
    }
}

fn unverified() -> PlanStep {
    let text = "The latest changes have not passed their checks. Have them mended or undone, and then resume the plan.";
    PlanStep::Pause { reason: PlanPause::Blocked, text: text.into() }
}

fn pause_after(task: PlanTask, job: &Job) -> PlanStep {
    let what = match task {
        PlanTask::Milestone(number) => format!("Milestone {number}"),
        PlanTask::Review(_) => "The second look".into(),
    };
    let (reason, text) = match (job.outcome, job.failure()) {
        _ if job.cancel_requested => (PlanPause::Owner, format!("{what} was stopped.")),
        (_, Some(FailureReason::PlanCapReached)) => (PlanPause::Cap, format!("{what} needs more than the cap leaves.")),
        (Some(JobOutcome::Unverified), _) => (PlanPause::Unchanged, format!("{what} changed no file.")),
        (Some(JobOutcome::Exhausted), _) => {
            (PlanPause::Failed, format!("{what} still fails a check after its repairs."))
        }
        _ => (PlanPause::Failed, format!("{what} could not be finished.")),
    };
    PlanStep::Pause { reason, text }
}
