//! The workflow of a plan, whose children are ordinary jobs. Like theirs, it holds nothing that the log does not.

use std::time::Duration;

use siesta_events::{JobKind, payload::PlanOutcome};
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{
    ChildWorkflowOptions, ContinueAsNewOptions, ParentClosePolicy, SyncWorkflowContext, TimerOptions, WorkflowContext,
    WorkflowResult, WorkflowTermination,
};
use temporalio_workflow::WaitConditionOptions;

use crate::{
    JobAddress, JobWorkflow, Phase, PlanAddress, PlanStanding, attributes,
    definitions::{Activities, WORKFLOW_TASK_TIMEOUT, locally_until_it_works, uncancellable},
};

/// A job's end and an owner's answer each come as a signal, and the reconciler makes up for one that is lost.
const RECHECK: Duration = Duration::from_secs(3600);

#[workflow]
#[derive(Default)]
pub struct PlanWorkflow {
    is_woken: bool,
}

type Context = WorkflowContext<PlanWorkflow>;

#[workflow_methods]
impl PlanWorkflow {
    #[run(name = "plan")]
    pub async fn run(ctx: &mut WorkflowContext<Self>, address: PlanAddress) -> WorkflowResult<PlanOutcome> {
        let mut steps = std::pin::pin!(futures::FutureExt::fuse(take_steps(ctx, address)));
        temporalio_workflow::select! {
            ended = steps => return ended,
            _ = ctx.cancelled() => {}
        }
        // An operator's cancel goes into the log, or the reconciler would only start the plan again.
        let mut options = locally_until_it_works("Pause the plan");
        options.cancellation_token = uncancellable();
        ctx.execute_local_activity(Activities::pause_plan, address, options).await?;
        Err(WorkflowTermination::cancelled())
    }

    /// Says only that the log has changed.
    #[signal]
    pub fn wake(&mut self, _ctx: &mut SyncWorkflowContext<Self>, _input: ()) {
        self.is_woken = true;
    }
}

async fn take_steps(ctx: &Context, address: PlanAddress) -> WorkflowResult<PlanOutcome> {
    loop {
        if ctx.continue_as_new_suggested() {
            ctx.continue_as_new(address, ContinueAsNewOptions::default())?;
        }
        ctx.state_mut(|workflow| workflow.is_woken = false);
        let mut options = locally_until_it_works("Advance the plan");
        options.cancellation_token = uncancellable();
        let (phase, summary) = match ctx.execute_local_activity(Activities::advance_plan, address, options).await? {
            PlanStanding::Ended(outcome) => {
                let attributes =
                    [(attributes::PHASE, Phase::Ended.to_string()), (attributes::OUTCOME, outcome.to_string())];
                ctx.upsert_search_attributes(attributes.map(|(name, value)| attributes::keyword(name, value)));
                return Ok(outcome);
            }
            PlanStanding::Started { job, kind } => {
                start_child(ctx, JobAddress { project: address.project, session: address.session, job }, kind).await;
                (Phase::Working, "Wait for the job".to_owned())
            }
            PlanStanding::Waiting => (Phase::Working, "Wait for the job".to_owned()),
            PlanStanding::Paused(reason) => (Phase::Paused, format!("Wait for the owner: {reason}")),
        };
        ctx.upsert_search_attributes([attributes::keyword(attributes::PHASE, phase)]);
        let timer = TimerOptions::builder(RECHECK).summary(summary).maybe_cancellation_token(uncancellable()).build();
        let condition = WaitConditionOptions::builder().maybe_cancellation_token(uncancellable()).build();
        temporalio_workflow::select! {
            _ = ctx.timer(timer) => {}
            _ = ctx.wait_condition_with_options(|workflow| workflow.is_woken, condition) => {}
        }
    }
}

/// Only the log stops a job, so it outlives this workflow. If it cannot be started, it has a workflow already or gets
/// one from the reconciler.
async fn start_child(ctx: &Context, job: JobAddress, kind: JobKind) {
    let mut options = ChildWorkflowOptions::workflow_id(job.workflow_id());
    options.parent_close_policy = ParentClosePolicy::Abandon;
    options.cancellation_token = uncancellable();
    options.task_timeout = Some(WORKFLOW_TASK_TIMEOUT);
    options.static_summary = Some(job.summary(kind));
    options.search_attributes = Some(attributes::at_start(job.project, job.session, kind));
    let _ = ctx.start_child_workflow(JobWorkflow::run, job, options).await;
}
