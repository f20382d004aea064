//! A job's log, as its steps see it. No step is given the store, so a `Fence` is its only way to write.

mod effect;
mod fence;
mod stale;
mod writes;

use std::time::Duration;

use siesta_events::{Seq, SessionId};
use siesta_sandbox::PreviewBase;
use siesta_store::{Feed, Store};
use siesta_workflows::{JobAddress, Limits, StepInput};

pub use effect::{Effect, Piece};
pub use fence::{ClaimRequest, Fence};
pub use writes::{JobEnd, Write, Writes};

use crate::{Result, folds::Folds};

/// Most work ends sooner than this, and so never has to read the log for a cancel.
const LOOK_FOR_A_CANCEL_AFTER: Duration = Duration::from_millis(100);
const READ_RETRY: Duration = Duration::from_millis(500);

pub struct Journal {
    store: Store,
    folds: Folds,
    cancels: Feed,
    limits: Limits,
    previews: PreviewBase,
}

impl Journal {
    pub fn new(store: Store, folds: Folds, cancels: Feed, limits: Limits, previews: PreviewBase) -> Self {
        Self { store, folds, cancels, limits, previews }
    }

    /// Each try at a step has a fence of its own.
    pub fn fence<'a>(&'a self, input: &'a StepInput) -> Fence<'a> {
        Fence::new(self, input)
    }

    /// The trace context of the request that asked for the job.
    pub async fn traceparent(&self, address: JobAddress) -> Result<Option<String>> {
        Ok(self.store.traceparent(address.session, address.job).await?)
    }

    /// Whether a worker that still lives has the session's open effect.
    pub async fn is_effect_held(&self, session: SessionId) -> Result<bool> {
        Ok(self.store.is_effect_held(session).await?)
    }

    /// Returns once the job's cancel is in the log. It comes by NOTIFY, as Temporal's own would take seconds.
    async fn cancelled(&self, address: JobAddress) {
        while self.wait_for_cancel(address).await.is_err() {
            tokio::time::sleep(READ_RETRY).await;
        }
    }

    async fn wait_for_cancel(&self, address: JobAddress) -> Result<()> {
        let mut cancels = self.cancels.tail(address.session, Seq::default());
        let _ = tokio::time::timeout(LOOK_FOR_A_CANCEL_AFTER, cancels.grown()).await;
        loop {
            let fold = self.folds.latest(address.session).await?;
            if fold.job(address.job)?.cancel_requested {
                return Ok(());
            }
            cancels.skip_to(fold.head);
            drop(fold);
            cancels.grown().await?;
        }
    }
}
