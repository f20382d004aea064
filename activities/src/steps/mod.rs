//! The steps of a job that are not effects. Each is safe to take again after a crash.

mod change;
mod ending;
mod failing;
mod publishing;
mod retrying;
mod turn;
mod verification;

use std::{sync::Arc, time::Duration};

use siesta_events::{Job, Turn};
use siesta_store::{Fence, SessionTx, StoreError};
use siesta_telemetry::traces;
use siesta_workflows::{JobAddress, Next, Order, Step};
use tracing::Instrument;

use crate::{Error, Result, Runtime, error::Remedy};

/// An error that is no outage ends the job at its third try. They are counted here, and not by the workflow, so that
/// crashes and outages use up none.
const PAUSES_BETWEEN_TRIES: [Duration; 2] = [Duration::from_millis(200), Duration::from_secs(1)];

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
        let mut pauses = PAUSES_BETWEEN_TRIES.into_iter();
        loop {
            let taken = self.try_once(order).await;
            let next = self.next_step(order.address).await?;
            let error = match taken {
                Err(error) if next.step == order.step => self.blame_full_disk(error),
                _ => return Ok(next),
            };
            if error.remedy() == Remedy::GiveUp
                && let Some(pause) = pauses.next()
            {
                tracing::warn!(%error, "a step failed, and will be tried again");
                tokio::time::sleep(pause).await;
                continue;
            }
            Box::pin(self.recover(order, error)).await?;
            return self.next_step(order.address).await;
        }
    }

    async fn try_once(self: &Arc<Self>, order: &Order) -> Result<()> {
        match order.step {
            Step::StartTurn { attempt } => Box::pin(self.start_turn(order, attempt)).await,
            Step::CallModel { .. } => Box::pin(self.call_model(order)).await,
            Step::RunTool { .. } => Box::pin(self.run_tool(order)).await,
            Step::SettleEffect { .. } => Box::pin(self.settle_effect(order)).await,
            Step::CommitTurn { .. } => Box::pin(self.commit_turn(order)).await,
            Step::FailTurn { .. } => Box::pin(self.fail_turn(order)).await,
            Step::Verify { .. } => Box::pin(self.verify(order)).await,
            Step::EndJob { outcome } => Box::pin(self.end_job(order, outcome)).await,
            Step::Paused | Step::Ended { .. } => Ok(()),
        }
    }

    /// Takes the session over, so that an earlier worker at this step can change nothing more.
    async fn fence(&self, order: &Order, held: Option<Fence>) -> Result<(Fence, Job)> {
        let (mut tx, job) = self.begin_holding(order, held).await?;
        let fence = tx.raise_epoch();
        tx.commit().await?;
        Ok((fence, job))
    }

    /// As `begin`, for a step that may have taken a fence already. It is refused if it has been replaced since.
    async fn begin_holding(&self, order: &Order, held: Option<Fence>) -> Result<(SessionTx, Job)> {
        let (tx, job) = self.begin(order).await?;
        if held.is_some_and(|fence| !tx.is_held_by(fence)) {
            return Err(StoreError::Fenced.into());
        }
        Ok((tx, job))
    }

    /// A worker that takes a step over ends its predecessor's processes. The errors that the predecessor then meets
    /// must not count against the job.
    async fn unless_replaced(&self, fence: Fence, taken: Result<()>) -> Result<()> {
        if taken.is_err() && !self.store.holds(fence).await? {
            return Err(Error::Superseded);
        }
        taken
    }
}
