//! Work on sandboxes that belongs to no job. All of it is safe to repeat, so here Temporal may retry.

use std::fmt;

use serde::{Deserialize, Serialize};
use siesta_events::{ProjectId, SessionId};
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{WorkflowContext, WorkflowResult};

use crate::definitions::{Activities, options};

const ERRAND_ATTEMPTS: u32 = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Errand {
    Resume(SessionId),
    PutAway(SessionId),
    Delete(ProjectId),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrandOutcome {
    Done,
    Busy,
}

/// Also its workflow's id, so that the same errand asked for twice runs once.
impl fmt::Display for Errand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Resume(session) => write!(f, "resume-{session}"),
            Self::PutAway(session) => write!(f, "put-away-{session}"),
            Self::Delete(project) => write!(f, "delete-{project}"),
        }
    }
}

#[workflow]
#[derive(Default)]
pub struct ErrandWorkflow;

#[workflow_methods]
impl ErrandWorkflow {
    #[run(name = "errand")]
    pub async fn run(ctx: &mut WorkflowContext<Self>, errand: Errand) -> WorkflowResult<ErrandOutcome> {
        Ok(ctx.execute_activity(Activities::run_errand, errand, options(errand.to_string(), ERRAND_ATTEMPTS)).await?)
    }
}

#[workflow]
#[derive(Default)]
pub struct SweepWorkflow;

#[workflow_methods]
impl SweepWorkflow {
    /// Tried once: the schedule's next run is the retry.
    #[run(name = "sweep")]
    pub async fn run(ctx: &mut WorkflowContext<Self>, _input: ()) -> WorkflowResult<()> {
        Ok(ctx.execute_activity(Activities::sweep, (), options("Put idle sandboxes away".into(), 1)).await?)
    }
}
