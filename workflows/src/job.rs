//! The workflow of a job of any kind: a loop that takes the step which the log calls for.
//!
//! Each activity answers with the next step, so the workflow holds nothing that could go stale, and a new one can take
//! any job up where it stands.

use std::{
    pin::pin,
    time::{Duration, UNIX_EPOCH},
};

use siesta_events::{JobKind, JobOutcome};
use temporalio_common::{error::ApplicationFailure, search_attributes::SearchAttributeKey};
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{
    ContinueAsNewOptions, SyncWorkflowContext, TimerOptions, WorkflowContext, WorkflowContextView, WorkflowResult,
    WorkflowTermination,
};
use temporalio_workflow::WaitConditionOptions;

use crate::{
    JobAddress, Next, Status, Step, StepInput, attributes,
    definitions::{Activities, LONGEST_FAILURE_BACKOFF, locally_once, locally_until_it_works, options, uncancellable},
};

/// A signal ends a pause at once. Reading the log again only covers a signal that was lost.
const PAUSE_RECHECK: Duration = Duration::from_secs(5);
const LONGEST_PAUSE_RECHECK: Duration = Duration::from_secs(3600);
/// The reconciler wakes a workflow whose call has lost its worker, so this only covers a signal that was lost twice.
const CALL_RECHECK: Duration = Duration::from_secs(60);
const FAILURE_BACKOFF: Duration = Duration::from_millis(100);

#[workflow]
#[derive(Default)]
pub struct JobWorkflow {
    is_woken: bool,
    status: Option<Status>,
}

type Context = WorkflowContext<JobWorkflow>;

#[workflow_methods]
impl JobWorkflow {
    #[run(name = "job")]
    pub async fn run(ctx: &mut WorkflowContext<Self>, address: JobAddress) -> WorkflowResult<JobOutcome> {
        let mut steps = pin!(futures::FutureExt::fuse(take_steps(ctx, address)));
        temporalio_workflow::select! {
            ended = steps => return ended,
            _ = ctx.cancelled() => {}
        }
        // An operator's cancel goes into the log like an owner's. The steps go on, to shelve the work and end the job.
        let (logged, ended) = temporalio_workflow::join!(log_cancel(ctx, address), steps);
        logged?;
        ended
    }

    /// Says only that the log has changed.
    #[signal]
    pub fn wake(&mut self, _ctx: &mut SyncWorkflowContext<Self>, _input: ()) {
        self.is_woken = true;
    }

    /// The answer is `null` until the log has first been read.
    #[query]
    pub fn status(&self, _ctx: &WorkflowContextView) -> Option<Status> {
        self.status.clone()
    }
}

async fn take_steps(ctx: &Context, address: JobAddress) -> WorkflowResult<JobOutcome> {
    let mut next = read_log(ctx, address).await?;
    let mut tries = 0;
    loop {
        show(ctx, &next);
        if let Some(outcome) = next.status.outcome {
            return close(outcome, &next.status);
        }
        // A cancel would not be handed on to the next run.
        if ctx.continue_as_new_suggested() && !ctx.cancellation_token().is_cancelled() {
            ctx.continue_as_new(address, ContinueAsNewOptions::default())?;
        }
        let outage = Duration::from_millis(next.not_before_ms.saturating_sub(now_ms(ctx)));
        let after = if let Some(call) = &next.awaited_call {
            tries = 0;
            next = wait(ctx, address, CALL_RECHECK, format!("Wait for the model's reply ({call})")).await?;
            continue;
        } else if next.step == Step::Wait {
            wait(ctx, address, doubling(PAUSE_RECHECK, tries, LONGEST_PAUSE_RECHECK), next.status.sentence()).await?
        } else if !outage.is_zero() {
            // The log has set this wait, so the workflow's own backoff starts again.
            tries = 0;
            next = wait(ctx, address, outage, next.status.sentence()).await?;
            continue;
        } else if let Some(after) = take_step(ctx, address, &next, tries).await {
            after
        } else {
            // Temporal retries nothing: the log says how far the step got, and so what is safe to do now.
            let backoff = doubling(FAILURE_BACKOFF, tries, LONGEST_FAILURE_BACKOFF);
            wait(ctx, address, backoff, "Back off after a failed step".into()).await?
        };
        tries = if after.step == next.step { tries + 1 } else { 0 };
        next = after;
    }
}

/// Returns `None` if the activity failed.
async fn take_step(ctx: &Context, address: JobAddress, next: &Next, tries: u32) -> Option<Next> {
    ctx.state_mut(|workflow| workflow.is_woken = false);
    let summary = next.step.to_string();
    let input = StepInput { address, step: next.step.clone(), tries };
    if next.is_quick && tries == 0 {
        let mut options = locally_once(summary);
        options.cancellation_token = uncancellable();
        ctx.execute_local_activity(Activities::take_step, input, options).await.ok()
    } else {
        let mut options = options(summary, 1);
        options.cancellation_token = uncancellable();
        ctx.execute_activity(Activities::take_step, input, options).await.ok()
    }
}

/// Waits that long or until it is woken, and then reads the log again.
async fn wait(ctx: &Context, address: JobAddress, longest: Duration, summary: String) -> WorkflowResult<Next> {
    let timer = TimerOptions::builder(longest).summary(summary).maybe_cancellation_token(uncancellable()).build();
    let condition = WaitConditionOptions::builder().maybe_cancellation_token(uncancellable()).build();
    temporalio_workflow::select! {
        _ = ctx.timer(timer) => {}
        _ = ctx.wait_condition_with_options(|workflow| workflow.is_woken, condition) => {}
    }
    read_log(ctx, address).await
}

async fn read_log(ctx: &Context, address: JobAddress) -> WorkflowResult<Next> {
    ctx.state_mut(|workflow| workflow.is_woken = false);
    let mut options = locally_until_it_works("Read the log");
    options.cancellation_token = uncancellable();
    Ok(ctx.execute_local_activity(Activities::read_log, address, options).await?)
}

async fn log_cancel(ctx: &Context, address: JobAddress) -> WorkflowResult<()> {
    let mut options = locally_until_it_works("Cancel the job");
    options.cancellation_token = uncancellable();
    ctx.execute_local_activity(Activities::cancel_job, address, options).await?;
    ctx.state_mut(|workflow| workflow.is_woken = true);
    Ok(())
}

/// Tells Temporal where the job stands. An attribute is set only when it changes, as each change is a history event.
fn show(ctx: &Context, next: &Next) {
    let status = &next.status;
    let mut wanted = vec![(attributes::PHASE, status.phase.to_string())];
    if let Some(outcome) = status.outcome {
        wanted.push((attributes::OUTCOME, outcome.to_string()));
    }
    if status.kind != JobKind::Other {
        wanted.push((attributes::KIND, status.kind.to_string()));
    }
    let current = ctx.search_attributes();
    wanted.retain(|(name, value)| current.get(&SearchAttributeKey::<String>::keyword(name)).as_ref() != Some(value));
    if !wanted.is_empty() {
        ctx.upsert_search_attributes(wanted.into_iter().map(|(name, value)| attributes::keyword(name, value)));
    }
    let awaited = next.awaited_call.clone().map(|call| Step::CallModel { call });
    ctx.set_current_details(status.details(awaited.as_ref().unwrap_or(&next.step)));
    ctx.state_mut(|workflow| workflow.status = Some(status.clone()));
}

/// The workflow's own status follows the job's outcome, so that a bad one stands out in any list.
fn close(outcome: JobOutcome, status: &Status) -> WorkflowResult<JobOutcome> {
    match outcome {
        JobOutcome::Verified | JobOutcome::Unverified => Ok(outcome),
        JobOutcome::Abandoned if status.cancel_requested => Err(WorkflowTermination::cancelled()),
        JobOutcome::Abandoned | JobOutcome::Exhausted => {
            Err(WorkflowTermination::failed_application(ApplicationFailure::non_retryable(status.sentence())))
        }
    }
}

fn now_ms(ctx: &Context) -> u64 {
    ctx.workflow_time()
        .and_then(|now| now.duration_since(UNIX_EPOCH).ok())
        .map_or(u64::MAX, |now| now.as_millis() as u64)
}

fn doubling(first: Duration, times: u32, longest: Duration) -> Duration {
    first.saturating_mul(2u32.saturating_pow(times)).min(longest)
}
