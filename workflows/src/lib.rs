//! The Temporal workflows, and the signatures of the activities that they call. A workflow does no I/O, and only ids
//! and small summaries pass through it.

pub mod definitions;
mod dispatch;
mod errands;
mod job;
mod step;
mod waiting;

pub use dispatch::{DispatchError, Dispatcher, PROJECT_ATTRIBUTE, SESSION_ATTRIBUTE};
pub use errands::{Errand, ErrandOutcome, ErrandWorkflow, SweepWorkflow};
pub use job::{JobAddress, JobWorkflow, Next, Order};
pub use step::{MAX_SAME_FAILURES, Rules, Step};
