//! One job: `start turn ─► (call model ─► run tool …)* ─► commit ─► verify ─► repair or end`.
//!
//! Each activity answers with the step that the log now calls for, so the workflow holds nothing that could go stale.

use std::time::{Duration, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use siesta_events::{JobId, JobOutcome, ProjectId, SessionId};
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{
    ContinueAsNewOptions, LocalActivityOptions, SyncWorkflowContext, WorkflowContext, WorkflowResult,
    WorkflowTermination,
};
use temporalio_workflow::RetryPolicy;

use crate::{
    Step,
    definitions::{Activities, options},
};

/// A signal ends a pause at once. This only covers one that was lost.
const PAUSE_RECHECK: Duration = Duration::from_secs(5);
const LONGEST_PAUSE_RECHECK: Duration = Duration::from_secs(3600);
const FAILURE_BACKOFF: Duration = Duration::from_millis(100);
const LONGEST_FAILURE_BACKOFF: Duration = Duration::from_secs(4);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct JobAddress {
    pub project: ProjectId,
    pub session: SessionId,
    pub job: JobId,
}

/// An activity takes its step only if the log still calls for it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Order {
    pub address: JobAddress,
    pub step: Step,
    /// How often this step has been tried already.
    pub tries: u32,
}

#[workflow]
#[derive(Default)]
pub struct JobWorkflow {
    woken: bool,
}

type Context = WorkflowContext<JobWorkflow>;

#[workflow_methods]
impl JobWorkflow {
    #[run(name = "job")]
    pub async fn run(ctx: &mut WorkflowContext<Self>, address: JobAddress) -> WorkflowResult<JobOutcome> {
        let mut order = Order { address, step: read(ctx, address).await?, tries: 0 };
        loop {
            let next = match &order.step {
                Step::Ended { outcome } => return Ok(*outcome),
                Step::Paused => wait(ctx, address, doubling(PAUSE_RECHECK, order.tries, LONGEST_PAUSE_RECHECK)).await?,
                Step::CallModel { not_before_ms, .. } if *not_before_ms > now_ms(ctx) => {
                    wait(ctx, address, Duration::from_millis(not_before_ms - now_ms(ctx))).await?
                }
                _ => match take_step(ctx, order.clone()).await {
                    Some(next) => next,
                    // Temporal retries nothing: the log says how far the step got, and so what is safe to do now.
                    None => wait(ctx, address, doubling(FAILURE_BACKOFF, order.tries, LONGEST_FAILURE_BACKOFF)).await?,
                },
            };
            order = Order { address, tries: if next == order.step { order.tries + 1 } else { 0 }, step: next };
            if ctx.continue_as_new_suggested() {
                ctx.continue_as_new(address, ContinueAsNewOptions::default())?;
            }
        }
    }

    /// Says only that the log has changed.
    #[signal]
    pub fn wake(&mut self, _ctx: &mut SyncWorkflowContext<Self>, _input: ()) {
        self.woken = true;
    }
}

async fn take_step(ctx: &Context, order: Order) -> Option<Step> {
    ctx.state_mut(|workflow| workflow.woken = false);
    let once = options(order.step.to_string(), 1);
    let taken = match order.step {
        Step::StartTurn { .. } => ctx.execute_activity(Activities::start_turn, order, once).await,
        Step::CallModel { .. } => ctx.execute_activity(Activities::call_model, order, once).await,
        Step::RunTool { .. } => ctx.execute_activity(Activities::run_tool, order, once).await,
        Step::SettleEffect { .. } => ctx.execute_activity(Activities::settle_effect, order, once).await,
        Step::CommitTurn { .. } => ctx.execute_activity(Activities::commit_turn, order, once).await,
        Step::FailTurn { .. } => ctx.execute_activity(Activities::fail_turn, order, once).await,
        Step::Verify { .. } => ctx.execute_activity(Activities::verify, order, once).await,
        Step::EndJob { .. } => ctx.execute_activity(Activities::end_job, order, once).await,
        Step::Paused | Step::Ended { .. } => return None,
    };
    taken.ok()
}

/// Waits that long or until woken, and reads the log again.
async fn wait(ctx: &Context, address: JobAddress, longest: Duration) -> WorkflowResult<Step> {
    temporalio_workflow::select! {
        _ = ctx.timer(longest) => {}
        _ = ctx.wait_condition(|workflow| workflow.woken) => {}
    }
    // An operator's cancel ends this run and not the job, for which a worker then starts another.
    if ctx.cancellation_token().is_cancelled() {
        return Err(WorkflowTermination::cancelled());
    }
    read(ctx, address).await
}

async fn read(ctx: &Context, address: JobAddress) -> WorkflowResult<Step> {
    ctx.state_mut(|workflow| workflow.woken = false);
    let until_it_works = LocalActivityOptions::builder()
        .start_to_close_timeout(Duration::from_secs(30))
        .retry_policy(RetryPolicy::builder().maximum_interval(LONGEST_FAILURE_BACKOFF).build())
        .summary("Read the log".to_owned())
        .build();
    Ok(ctx.execute_local_activity(Activities::read_job, address, until_it_works).await?)
}

fn now_ms(ctx: &Context) -> u64 {
    ctx.workflow_time()
        .and_then(|now| now.duration_since(UNIX_EPOCH).ok())
        .map_or(u64::MAX, |now| now.as_millis() as u64)
}

fn doubling(first: Duration, times: u32, longest: Duration) -> Duration {
    first.saturating_mul(2u32.saturating_pow(times)).min(longest)
}
