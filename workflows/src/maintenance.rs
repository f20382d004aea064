//! Work on sandboxes that belongs to no job. All of it is safe to repeat, so here Temporal may retry.

use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{WorkflowContext, WorkflowResult};

use crate::{
    Maintenance, MaintenanceOutcome, SweepReport,
    attributes::keyword,
    definitions::{Activities, options},
};

const ATTEMPTS: u32 = 3;
/// Temporal leaves a workflow that has this attribute out of every list whose filter does not name it.
const DIVISION: &str = "TemporalNamespaceDivision";
const IDLE_SWEEPS: &str = "SiestaIdleSweep";

#[workflow]
#[derive(Default)]
pub struct MaintenanceWorkflow;

#[workflow_methods]
impl MaintenanceWorkflow {
    // No worker could end a running workflow whose type had been renamed, so the name in Temporal stays.
    #[run(name = "errand")]
    pub async fn run(ctx: &mut WorkflowContext<Self>, work: Maintenance) -> WorkflowResult<MaintenanceOutcome> {
        Ok(ctx.execute_activity(Activities::maintain, work, options(work.to_string(), ATTEMPTS)).await?)
    }
}

#[workflow]
#[derive(Default)]
pub struct SweepWorkflow;

#[workflow_methods]
impl SweepWorkflow {
    /// It is tried once, because the schedule's next run is the retry.
    #[run(name = "sweep")]
    pub async fn run(ctx: &mut WorkflowContext<Self>, _input: ()) -> WorkflowResult<SweepReport> {
        let report = ctx.execute_activity(Activities::sweep, (), options("Put idle sandboxes away".into(), 1)).await?;
        if report == SweepReport::default() {
            ctx.upsert_search_attributes([keyword(DIVISION, IDLE_SWEEPS)]);
        }
        Ok(report)
    }
}
