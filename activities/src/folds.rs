//! What a worker knows of a session's log, and how it comes to act on exactly that.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use siesta_agent::context::Conversation;
use siesta_events::{Body, Job, Jobs, Seq, SessionId};
use siesta_store::{SessionTx, StoreError};
use siesta_workflows::{JobAddress, Order, Step};

use crate::{Error, Result, Runtime, effects::Grants};

const SESSIONS_KEPT: usize = 128;

/// The log only grows, so a fold is never stale: it is only behind, and reads the rest.
#[derive(Default)]
pub struct Folds(Mutex<HashMap<SessionId, Arc<tokio::sync::Mutex<Folded>>>>);

#[derive(Default)]
pub(crate) struct Folded {
    pub head: Seq,
    pub jobs: Jobs,
    pub conversation: Conversation,
    pub grants: Grants,
}

impl Folds {
    fn of(&self, session: SessionId) -> Arc<tokio::sync::Mutex<Folded>> {
        let mut folds = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if folds.len() >= SESSIONS_KEPT {
            folds.retain(|kept, fold| *kept == session || Arc::strong_count(fold) > 1);
        }
        folds.entry(session).or_default().clone()
    }
}

impl Folded {
    pub fn job(&self, address: JobAddress) -> Result<&Job> {
        Ok(self.jobs.0.iter().rev().find(|job| job.id == address.job).ok_or(StoreError::NotFound)?)
    }
}

impl Runtime {
    pub(crate) async fn read<T>(&self, session: SessionId, look: impl FnOnce(&Folded) -> Result<T>) -> Result<T> {
        let fold = self.folds.of(session);
        let mut fold = fold.lock().await;
        let head = self.store.head(session).await?;
        if head > fold.head {
            for event in self.store.decisive_events(session, fold.head, head).await? {
                fold.jobs.apply(&event);
                fold.conversation.apply(&event.body);
                fold.grants.apply(&event.body);
            }
            fold.head = head;
        }
        look(&fold)
    }

    pub(crate) async fn next_step(&self, address: JobAddress) -> Result<Step> {
        match self.read(address.session, |fold| Ok(self.settings.rules.next_step(fold.job(address)?))).await {
            // Its project was deleted while it was paused.
            Err(Error::Store(StoreError::NotFound)) => {
                Ok(Step::Ended { outcome: siesta_events::JobOutcome::Abandoned })
            }
            step => step,
        }
    }

    /// Locks the session at a moment when its log calls for the ordered step.
    pub(crate) async fn begin(&self, order: &Order) -> Result<(SessionTx, Job)> {
        self.begin_with(order, |_, job| Ok(job.clone())).await
    }

    /// `prepare` sees the very log that is then locked.
    pub(crate) async fn begin_with<T>(
        &self,
        order: &Order,
        prepare: impl Fn(&Folded, &Job) -> Result<T>,
    ) -> Result<(SessionTx, T)> {
        loop {
            let look = |fold: &Folded| match fold.job(order.address)? {
                job if self.settings.rules.next_step(job) == order.step => Ok((fold.head, prepare(fold, job)?)),
                _ => Err(Error::Superseded),
            };
            let (head, prepared) = self.read(order.address.session, look).await?;
            let tx = self.store.lock(order.address.session).await?;
            if tx.expect_head(head).is_ok() {
                return Ok((tx, prepared));
            }
        }
    }

    /// Returns once the job's cancel is in the log. It comes by NOTIFY, as Temporal's own would take seconds.
    pub(crate) async fn cancelled(&self, address: JobAddress) {
        while self.wait_for_cancel(address).await.is_err() {
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
    }

    async fn wait_for_cancel(&self, address: JobAddress) -> Result<()> {
        let (head, cancelled) =
            self.read(address.session, |fold| Ok((fold.head, fold.job(address)?.cancel_requested))).await?;
        if cancelled {
            return Ok(());
        }
        let mut tail = self.feed.tail(address.session, head);
        loop {
            let events = tail.stored().await?;
            for event in &events {
                if matches!(event.read()?.body, Body::JobCancelRequested(cancel) if cancel.job_id == address.job) {
                    return Ok(());
                }
            }
            if events.is_empty() {
                tail.grown().await?;
            }
        }
    }

    /// For work that is safe to drop half done.
    pub(crate) async fn unless_cancelled<T>(
        &self,
        address: JobAddress,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        tokio::select! {
            biased;
            done = work => done,
            () = self.cancelled(address) => Err(Error::Superseded),
        }
    }
}
