//! What a worker knows of a session's log, and how it comes to act on exactly that.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use siesta_agent::context::Conversation;
use siesta_events::{Body, Job, JobOutcome, Jobs, Seq, SessionId};
use siesta_store::{SessionTx, StoreError};
use siesta_workflows::{JobAddress, Next, Order, Step};

use crate::{Error, Result, Runtime, effects::Grants};

/// Long enough to span a slow model call, or the time to write the next message.
const KEPT_FOR: Duration = Duration::from_secs(300);
const SESSIONS_KEPT: usize = 4096;
/// Most work ends sooner, and so never has to look.
const LOOK_FOR_A_CANCEL_AFTER: Duration = Duration::from_millis(100);

/// The log only grows, so a fold is never stale: it is only behind, and reads the rest.
#[derive(Default)]
pub struct Folds(Mutex<HashMap<SessionId, (Instant, SharedFold)>>);

type SharedFold = Arc<tokio::sync::Mutex<Folded>>;

#[derive(Default)]
pub(crate) struct Folded {
    pub head: Seq,
    pub jobs: Jobs,
    pub conversation: Conversation,
    pub grants: Grants,
    /// And so a sandbox, which need not be waited for.
    has_preview: bool,
}

impl Folds {
    fn of(&self, session: SessionId) -> SharedFold {
        let mut folds = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let fold = folds.remove(&session).map(|(_, fold)| fold).unwrap_or_else(|| {
            let is_full = folds.len() >= SESSIONS_KEPT;
            folds.retain(|_, (used, _)| used.elapsed() < if is_full { KEPT_FOR / 10 } else { KEPT_FOR });
            SharedFold::default()
        });
        folds.insert(session, (Instant::now(), fold.clone()));
        fold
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
        let (events, head) = self.store.decisive_events(session, fold.head).await?;
        for event in events {
            fold.jobs.apply(&event);
            fold.conversation.apply(&event.body);
            fold.grants.apply(&event.body);
            if let Body::PreviewReady(_) | Body::PreviewStopped(_) = event.body {
                fold.has_preview = matches!(event.body, Body::PreviewReady(_));
            }
        }
        fold.head = head;
        look(&fold)
    }

    /// Looks at the log as it was at some moment when it called for the ordered step. That is often the one at which
    /// this worker chose the step, and then nothing is read.
    pub(crate) async fn recall<T>(&self, order: &Order, look: impl Fn(&Folded, &Job) -> Result<T>) -> Result<T> {
        let look = |fold: &Folded| match fold.job(order.address) {
            Ok(job) if self.settings.rules.next_step(job) == order.step => Some(look(fold, job)),
            _ => None,
        };
        if let Some(seen) = look(&*self.folds.of(order.address.session).lock().await) {
            return seen;
        }
        self.read(order.address.session, |fold| look(fold).ok_or(Error::Superseded)?).await
    }

    pub(crate) async fn next_step(&self, address: JobAddress) -> Result<Next> {
        let choose = |fold: &Folded| {
            let job = fold.job(address)?;
            let step = self.settings.rules.next_step(job);
            // Undoing a turn and making a change may each install packages.
            let quick = match &step {
                Step::StartTurn { .. } => fold.has_preview,
                Step::RunTool { tool, .. } => tool != "run_command",
                Step::CommitTurn { .. } => job.change.is_none(),
                Step::EndJob { .. } => !job.has_failed(),
                _ => false,
            };
            Ok(Next { step, quick, retry_at_ms: self.settings.rules.retry_at_ms(job) })
        };
        match self.read(address.session, choose).await {
            // Its project was deleted while it was paused.
            Err(Error::Store(StoreError::NotFound)) => {
                Ok(Next { step: Step::Ended { outcome: JobOutcome::Abandoned }, quick: false, retry_at_ms: 0 })
            }
            next => next,
        }
    }

    pub(crate) async fn may_wait(&self, order: &Order) -> Result<bool> {
        let look = |fold: &Folded| Ok(self.settings.rules.may_wait(fold.job(order.address)?, chrono::Utc::now()));
        self.read(order.address.session, look).await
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
            let (head, prepared) = self.recall(order, |fold, job| Ok((fold.head, prepare(fold, job)?))).await?;
            let tx = self.store.lock(order.address.session).await?;
            if tx.expect_head(head).is_ok() {
                return Ok((tx, prepared));
            }
            drop(tx);
            self.read(order.address.session, |_| Ok(())).await?;
        }
    }

    /// Returns once the job's cancel is in the log. It comes by NOTIFY, as Temporal's own would take seconds.
    pub(crate) async fn cancelled(&self, address: JobAddress) {
        while self.wait_for_cancel(address).await.is_err() {
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
    }

    async fn wait_for_cancel(&self, address: JobAddress) -> Result<()> {
        let mut cancels = self.cancels.tail(address.session, Seq::default());
        let _ = tokio::time::timeout(LOOK_FOR_A_CANCEL_AFTER, cancels.grown()).await;
        loop {
            let (head, cancelled) =
                self.read(address.session, |fold| Ok((fold.head, fold.job(address)?.cancel_requested))).await?;
            if cancelled {
                return Ok(());
            }
            cancels.skip_to(head);
            cancels.grown().await?;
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
