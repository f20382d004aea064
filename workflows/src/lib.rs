//! The Temporal workflows, and the pure functions that choose a job's next step. Nothing here does I/O, and only ids
//! and fixed words pass through Temporal.

pub mod attributes;
pub mod definitions;
mod failure;
mod job;
mod kinds;
mod limits;
mod maintenance;
mod messages;
mod status;
mod step;
mod waiting;

pub use failure::{MAX_SAME_FAILURES, TurnFailure, turn_failure};
pub use job::JobWorkflow;
pub use kinds::next_step;
pub use limits::Limits;
pub use maintenance::{MaintenanceWorkflow, SweepWorkflow};
pub use messages::{JobAddress, Maintenance, MaintenanceOutcome, Next, StepInput, SweepReport};
pub use status::{Phase, Status, describe_kind};
pub use step::Step;
