//! The steps of a job that are not effects. Each is safe to take again after a crash.

mod change;
mod ending;
mod publishing;
mod turn;
mod verification;

use std::sync::Arc;

use siesta_events::{FailureReason, Job, Turn};
use siesta_sandbox::SandboxError;
use siesta_store::Fence;
use siesta_telemetry::traces;
use siesta_workflows::{JobAddress, Next, Order, Step};
use tracing::Instrument;

use crate::{Error, Result, Runtime};

/// After this many tries, an error that is no outage ends the job.
const MAX_TRIES: u32 = 3;

pub(crate) fn running_turn(job: &Job) -> Result<&Turn> {
    job.running_turn().ok_or(Error::Superseded)
}

impl Runtime {
    /// Takes the step, and answers with the one that the log then calls for.
    pub(crate) async fn take_step(self: &Arc<Self>, order: &Order) -> Result<Next> {
        let JobAddress { session, job, .. } = order.address;
        let request = if traces::are_enabled() { self.store.traceparent(session, job).await? } else { None };
        let span = tracing::info_span!("step", %session, %job, step = %order.step);
        self.try_step(order).instrument(traces::child_of(request.as_deref(), span)).await
    }

    async fn try_step(self: &Arc<Self>, order: &Order) -> Result<Next> {
        let taken = match order.step {
            Step::StartTurn { attempt } => Box::pin(self.start_turn(order, attempt)).await,
            Step::CallModel { .. } => Box::pin(self.call_model(order)).await,
            Step::RunTool { .. } => Box::pin(self.run_tool(order)).await,
            Step::SettleEffect { .. } => Box::pin(self.settle_effect(order)).await,
            Step::CommitTurn { .. } => Box::pin(self.commit_turn(order)).await,
            Step::FailTurn { .. } => Box::pin(self.fail_turn(order)).await,
            Step::Verify { .. } => Box::pin(self.verify(order)).await,
            Step::EndJob { outcome } => Box::pin(self.end_job(order, outcome)).await,
            Step::Paused | Step::Ended { .. } => Ok(()),
        };
        let next = self.next_step(order.address).await?;
        match taken {
            Err(error) if next.step == order.step && !error.passes() && order.tries + 1 >= max_tries(order, &error) => {
                tracing::error!(%error, "giving up on a job");
                Box::pin(self.give_up(order, &error)).await?;
                self.next_step(order.address).await
            }
            Err(error @ Error::Sandbox(SandboxError::NoRoom)) if next.step == order.step => Err(error),
            Err(error) if next.step == order.step => {
                tracing::warn!(%error, "a step failed, and will be tried again");
                Err(error)
            }
            _ => Ok(next),
        }
    }

    async fn give_up(self: &Arc<Self>, order: &Order, error: &Error) -> Result<()> {
        let (reason, message) = match error {
            Error::Sandbox(_) => (
                FailureReason::SandboxUnavailable,
                format!("No work is possible: {error}. `siesta doctor` may say why."),
            ),
            _ => (FailureReason::Internal, format!("Siesta could not go on: {error}.")),
        };
        match order.step {
            Step::StartTurn { attempt } => self.fail_turn_at_its_start(order, attempt, reason, message).await,
            Step::Verify { .. } => self.abandon_unchecked(order, &error.to_string()).await,
            _ => self.fail_turn_because(order, reason, message).await,
        }
    }

    /// Takes the session over, so that an earlier worker at this step can change nothing more.
    async fn fence(&self, order: &Order) -> Result<(Fence, Job)> {
        let (mut tx, job) = self.begin(order).await?;
        let fence = tx.raise_epoch();
        tx.commit().await?;
        Ok((fence, job))
    }
}

/// Crashes and outages use up tries too, and one lost sandbox after them must not leave finished work unchecked.
fn max_tries(order: &Order, error: &Error) -> u32 {
    match (&order.step, error) {
        (Step::Verify { .. }, Error::Sandbox(SandboxError::Gone | SandboxError::Unreachable(_))) => 2 * MAX_TRIES,
        _ => MAX_TRIES,
    }
}
