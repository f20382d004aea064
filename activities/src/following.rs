//! Follows a model call past the local activity that started it. A regular activity would cost Temporal a round trip and
//! a heartbeat every few seconds, to learn what the claim's lease says already.

use std::{sync::Arc, time::Duration};

use siesta_workflows::{Next, StepInput};
use tokio::sync::{Semaphore, oneshot};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{Error, Result, steps::StepRunner};

/// A call that ends within this needs no signal and no timer. The workflow hears nothing from outside meanwhile.
const ANSWER_WITHIN: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Following {
    steps: Arc<StepRunner>,
    slots: Arc<Semaphore>,
    tasks: TaskTracker,
    out_of_time: CancellationToken,
}

impl Following {
    pub fn new(steps: Arc<StepRunner>, slots: usize, out_of_time: CancellationToken) -> Self {
        Self { steps, slots: Semaphore::new(slots).into(), tasks: TaskTracker::new(), out_of_time }
    }

    /// Answers when the step has ended, or else once its call is claimed. The workflow is then woken at the call's end.
    pub async fn call_model(&self, input: StepInput) -> Result<Next> {
        let address = input.address;
        // The workflow tries again with a regular activity, which waits its turn in Temporal.
        let slot = self.slots.clone().try_acquire_owned().map_err(|_| Error::NoSlot)?;
        let (answer, mut answered) = oneshot::channel();
        let steps = self.steps.clone();
        self.tasks.spawn(self.out_of_time.clone().run_until_cancelled_owned(async move {
            let ended = steps.take(&input).await;
            drop(slot);
            if let Err(unheard) = answer.send(ended)
                && let Err(error) = wake(&steps, &input, unheard).await
            {
                tracing::warn!(%error, "a model call has ended, and the reconciler will tell its workflow");
            }
        }));
        loop {
            if let Ok(ended) = tokio::time::timeout(ANSWER_WITHIN, &mut answered).await {
                return ended.map_err(|_| Error::Superseded)?;
            }
            let next = self.steps.next(address).await?;
            if next.awaited_call.is_some() {
                // From here on the task sends a signal, unless it has just answered.
                answered.close();
                return answered.try_recv().unwrap_or(Ok(next));
            }
        }
    }

    /// Returns once every call has ended, or has been left to the next worker.
    pub async fn drain(&self) {
        self.tasks.close();
        self.tasks.wait().await;
    }
}

async fn wake(steps: &StepRunner, input: &StepInput, ended: Result<Next>) -> Result<()> {
    let status = match ended {
        Ok(next) => next.status,
        Err(_) => steps.next(input.address).await?.status,
    };
    // A job that another worker has ended meanwhile must not be given a new workflow.
    if status.outcome.is_none() {
        steps.dispatcher.wake_job(input.address, status.kind).await?;
    }
    Ok(())
}
