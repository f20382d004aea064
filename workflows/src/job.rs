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
    definitions::{Activities, local_options, options},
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

/// What an activity answers.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Next {
    #[serde(flatten)]
    pub step: Step,
    /// It should take milliseconds, so it is a local activity, which costs no round trip to Temporal.
    #[serde(default)]
    pub quick: bool,
    /// Unix time, if the job is waiting out an outage.
    #[serde(default)]
    pub retry_at_ms: u64,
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
        let (mut next, mut tries) = (read(ctx, address).await?, 0);
        loop {
            let after = match &next.step {
                Step::Ended { outcome } => return Ok(*outcome),
                Step::Paused => wait(ctx, address, doubling(PAUSE_RECHECK, tries, LONGEST_PAUSE_RECHECK)).await?,
                // The log has set this wait, so the workflow's own backoff starts again.
                _ if next.retry_at_ms > now_ms(ctx) => {
                    (tries, next) =
                        (0, wait(ctx, address, Duration::from_millis(next.retry_at_ms - now_ms(ctx))).await?);
                    continue;
                }
                Step::CallModel { not_before_ms, .. } if *not_before_ms > now_ms(ctx) => {
                    wait(ctx, address, Duration::from_millis(not_before_ms - now_ms(ctx))).await?
                }
                step => match take_step(ctx, Order { address, step: step.clone(), tries }, next.quick).await {
                    Some(after) => after,
                    // Temporal retries nothing: the log says how far the step got, and so what is safe to do now.
                    None => wait(ctx, address, doubling(FAILURE_BACKOFF, tries, LONGEST_FAILURE_BACKOFF)).await?,
                },
            };
            (tries, next) = (if after.step == next.step { tries + 1 } else { 0 }, after);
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

async fn take_step(ctx: &Context, order: Order, quick: bool) -> Option<Next> {
    ctx.state_mut(|workflow| workflow.woken = false);
    let summary = order.step.to_string();
    macro_rules! once {
        ($activity:ident) => {
            match quick && order.tries == 0 {
                true => ctx.execute_local_activity(Activities::$activity, order, local_options(summary)).await.ok(),
                false => ctx.execute_activity(Activities::$activity, order, options(summary, 1)).await.ok(),
            }
        };
    }
    match order.step {
        Step::StartTurn { .. } => once!(start_turn),
        Step::CallModel { .. } => once!(call_model),
        Step::RunTool { .. } => once!(run_tool),
        Step::SettleEffect { .. } => once!(settle_effect),
        Step::CommitTurn { .. } => once!(commit_turn),
        Step::FailTurn { .. } => once!(fail_turn),
        Step::Verify { .. } => once!(verify),
        Step::EndJob { .. } => once!(end_job),
        Step::Paused | Step::Ended { .. } => None,
    }
}

/// Waits that long or until woken, and reads the log again.
async fn wait(ctx: &Context, address: JobAddress, longest: Duration) -> WorkflowResult<Next> {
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

async fn read(ctx: &Context, address: JobAddress) -> WorkflowResult<Next> {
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
