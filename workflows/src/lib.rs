//! The Temporal workflows, and the pure functions that choose a job's, a plan's or a live app's next step. Nothing here does I/O, and only ids
//! and fixed words pass through Temporal.

mod app;
mod app_steps;
pub mod attributes;
pub mod definitions;
mod failure;
mod job;
mod kinds;
mod limits;
mod maintenance;
mod messages;
mod plan;
mod plan_steps;
mod status;
mod step;
mod waiting;

pub use app::{AppWorkflow, TaskWorkflow};
pub use app_steps::{AppFacts, AppStep, OpenChange, next_app_step};
pub use failure::{MAX_SAME_FAILURES, TurnFailure, turn_failure};
pub use job::JobWorkflow;
pub use kinds::next_step;
pub use limits::Limits;
pub use maintenance::{MaintenanceWorkflow, SweepWorkflow};
pub use messages::{
    AppStepInput, JobAddress, Maintenance, MaintenanceOutcome, Next, PlanAddress, PlanStanding, StepInput, SweepReport,
    TaskAddress, app_workflow_id,
};
pub use plan::PlanWorkflow;
pub use plan_steps::{PlanStep, next_plan_step};
pub use status::{Phase, Status, describe_kind};
pub use step::Step;
