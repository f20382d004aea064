//! The activities' names, signatures and options. `activities/src/registration.rs` implements them.

use std::time::Duration;

use siesta_events::ProjectId;
use temporalio_macros::activity_definitions;
use temporalio_sdk::{ActivityOptions, LocalActivityOptions, WorkflowCancellationToken, activities::ActivityError};
use temporalio_workflow::RetryPolicy;

use crate::{
    AppStep, AppStepInput, JobAddress, Maintenance, MaintenanceOutcome, Next, PlanAddress, PlanStanding, StepInput,
    SweepReport, TaskAddress,
};

/// How soon a dead worker is noticed.
const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(6);
/// This is only a backstop: models, commands and checks have deadlines of their own.
const ACTIVITY_TIMEOUT: Duration = Duration::from_secs(2 * 3600);
const LOG_ACCESS_TIMEOUT: Duration = Duration::from_secs(30);
/// How long a worker that died while deciding holds its workflow up.
pub const WORKFLOW_TASK_TIMEOUT: Duration = Duration::from_secs(5);
pub(crate) const LONGEST_FAILURE_BACKOFF: Duration = Duration::from_secs(4);

pub use self::activities::*;

pub struct Activities;

macro_rules! definitions {
    ($($name:literal => $function:ident($input:ty) -> $output:ty;)*) => {
        #[activity_definitions]
        impl Activities {$(
            #[activity(name = $name)]
            pub fn $function(input: $input) -> Result<$output, ActivityError> {
                unimplemented!()
            }
        )*}
    };
}

definitions! {
    "read_log" => read_log(JobAddress) -> Next;
    "step" => take_step(StepInput) -> Next;
    "cancel_job" => cancel_job(JobAddress) -> ();
    "advance_plan" => advance_plan(PlanAddress) -> PlanStanding;
    "pause_plan" => pause_plan(PlanAddress) -> ();
    "maintain" => maintain(Maintenance) -> MaintenanceOutcome;
    "sweep" => sweep(()) -> SweepReport;
    "read_app" => read_app(ProjectId) -> AppStep;
    "app_step" => take_app_step(AppStepInput) -> AppStep;
    "run_task" => run_task(TaskAddress) -> ();
}

pub(crate) fn options(summary: String, attempts: u32) -> ActivityOptions {
    ActivityOptions::with_start_to_close_timeout(ACTIVITY_TIMEOUT)
        .heartbeat_timeout(HEARTBEAT_TIMEOUT)
        .retry_policy(RetryPolicy::builder().maximum_attempts(attempts).build())
        .summary(summary)
        .build()
}

pub(crate) fn locally_once(summary: String) -> LocalActivityOptions {
    LocalActivityOptions::builder()
        .schedule_to_close_timeout(ACTIVITY_TIMEOUT)
        .retry_policy(RetryPolicy::builder().maximum_attempts(1).build())
        .summary(summary)
        .build()
}

pub(crate) fn locally_until_it_works(summary: &str) -> LocalActivityOptions {
    LocalActivityOptions::builder()
        .start_to_close_timeout(LOG_ACCESS_TIMEOUT)
        .retry_policy(RetryPolicy::builder().maximum_interval(LONGEST_FAILURE_BACKOFF).build())
        .summary(summary.to_owned())
        .build()
}

/// Only the log stops a step, so nothing inherits the workflow's cancel.
pub(crate) fn uncancellable() -> Option<WorkflowCancellationToken> {
    Some(WorkflowCancellationToken::new())
}
