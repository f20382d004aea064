//! The one way in which a step reads and writes its job's log.

use std::time::Duration;

use chrono::Utc;
use siesta_events::{Body, EffectId, Job, NewEvent, SessionId, TurnId};
use siesta_store::{Epoch, SessionRow, SessionTx};
use siesta_workflows::{JobAddress, Limits, StepInput, next_step};

use super::{Effect, JobEnd, Journal, Write, Writes, stale::again_if_stale, writes};
use crate::{Error, Result, folds::Fold, models::Hold};

const ASK_FOR_THE_LEASE_EVERY: Duration = Duration::from_millis(250);

/// A write passes only while the log still calls for the step. Once the step has taken the session over, it passes
/// only until another does. So a worker that was frozen, cut off or replaced can change nothing.
pub struct Fence<'a> {
    journal: &'a Journal,
    input: &'a StepInput,
    epoch: Option<Epoch>,
}

/// An effect that a step is about to carry out.
pub struct ClaimRequest {
    pub id: EffectId,
    pub turn: TurnId,
    /// A `model.call` or a `tool.call`.
    pub call: Body,
    /// These are appended before the call, in its transaction.
    pub preamble: Vec<NewEvent>,
    pub hold: Option<Hold>,
    /// Where a model call will be kept.
    pub kept_at: Option<String>,
}

impl<'a> Fence<'a> {
    pub(super) fn new(journal: &'a Journal, input: &'a StepInput) -> Self {
        Self { journal, input, epoch: None }
    }

    pub fn input(&self) -> &'a StepInput {
        self.input
    }

    pub fn limits(&self) -> &'a Limits {
        &self.journal.limits
    }

    pub fn session_id(&self) -> SessionId {
        self.input.address.session
    }

    pub async fn session(&self) -> Result<SessionRow> {
        Ok(self.journal.store.session(self.session_id()).await?)
    }

    /// Whether a person is looking at the session.
    pub async fn is_watched(&self) -> Result<bool> {
        Ok(self.journal.store.is_watched(self.session_id()).await?)
    }

    /// Where the open model call is kept.
    pub async fn call_kept_at(&self) -> Result<Option<String>> {
        Ok(self.journal.store.call_kept_at(self.session_id()).await?)
    }

    /// Looks at the log as it was at some moment when it called for this step. That is often the one at which this
    /// worker chose the step, and then nothing is read.
    pub async fn view<T>(&self, look: impl FnOnce(&Fold, &Job) -> Result<T>) -> Result<T> {
        let mut fold = self.journal.folds.cached(self.session_id()).await;
        if self.job_in(&fold).is_err() {
            drop(fold);
            fold = self.journal.folds.latest(self.session_id()).await?;
        }
        look(&fold, self.job_in(&fold)?)
    }

    pub async fn job(&self) -> Result<Job> {
        self.view(|_, job| Ok(job.clone())).await
    }

    /// Reads what has been logged since, so that later views have it too.
    pub async fn latest_job(&self) -> Result<Job> {
        self.job_in(&*self.journal.folds.latest(self.session_id()).await?).cloned()
    }

    /// Whether the job may still wait for a sandbox or for storage.
    pub async fn may_wait(&self) -> Result<bool> {
        Ok(self.limits().may_wait(&self.latest_job().await?, Utc::now()))
    }

    /// Drops `work` if the job is cancelled, so it must be safe to leave half done.
    pub async fn unless_cancelled<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            biased;
            done = work => done,
            () = self.journal.cancelled(self.input.address) => Err(Error::Superseded),
        }
    }

    /// Makes all of the writes in one transaction, or none. Returns the job's end, if that is among them.
    pub async fn write(&self, writes: Writes) -> Result<Option<JobEnd>> {
        if writes.is_empty() {
            return Ok(None);
        }
        again_if_stale(|| async {
            let (mut tx, ()) = self.lock(|_, _| Ok(())).await?;
            let end = self.apply(&mut tx, writes.clone()).await?;
            tx.commit().await?;
            Ok(end)
        })
        .await
    }

    /// Takes the session over, so that an earlier worker can change nothing more, and makes these writes.
    /// Returns the job as it is then, and the epoch that the sandbox must be told.
    pub async fn take_over(&mut self, writes: Writes) -> Result<(Job, u64)> {
        let taking = again_if_stale(|| async {
            let (mut tx, job) = self.lock(|_, job| Ok(job.clone())).await?;
            let epoch = tx.raise_epoch();
            self.apply(&mut tx, writes.clone()).await?;
            tx.commit().await?;
            Ok((job, epoch))
        });
        let (job, epoch) = taking.await?;
        self.epoch = Some(epoch);
        Ok((job, epoch.number))
    }

    /// Whether the step took the session over, and has lost it since.
    pub async fn is_replaced(&self) -> Result<bool> {
        let Some(epoch) = self.epoch else { return Ok(false) };
        Ok(!self.journal.store.is_current(epoch).await?)
    }

    /// Claims the effect that `prepare` makes from the very log that the claim is appended to.
    pub async fn claim<T>(
        &mut self,
        prepare: impl Fn(&Fold, &Job) -> Result<(ClaimRequest, T)>,
    ) -> Result<(Effect<'_>, T)> {
        let claiming = again_if_stale(|| async {
            let (mut tx, (request, prepared)) = self.lock(&prepare).await?;
            let ClaimRequest { id, turn, call, preamble, hold, kept_at } = request;
            if let Some(hold) = &hold {
                hold.require_room(&mut tx).await?;
            }
            self.apply(&mut tx, preamble.into_iter().map(Write::Event).collect()).await?;
            let claim =
                tx.claim(NewEvent::new(&id, Some(turn), call), kept_at.as_deref()).await?.ok_or(Error::Superseded)?;
            if let Some(hold) = &hold {
                tx.hold_usd(hold.beyond_estimate_usd)?;
            }
            tx.commit().await?;
            Ok((claim, id, turn, prepared))
        });
        let (claim, id, turn, prepared) = claiming.await?;
        self.epoch = Some(claim.epoch);
        Ok((Effect::new(self.journal, self.input.address, claim, id, turn), prepared))
    }

    /// Waits until the worker that claimed the open effect has lost its lease, and takes that over.
    pub async fn adopt_effect(&mut self) -> Result<(Effect<'_>, Job)> {
        loop {
            let asking = again_if_stale(|| async {
                let (mut tx, job) = self.lock(|_, job| Ok(job.clone())).await?;
                let Some(claim) = tx.take_over_effect().await? else { return Ok(None) };
                tx.commit().await?;
                Ok(Some((claim, job)))
            });
            if let Some((claim, job)) = asking.await? {
                let turn = job.running_turn().ok_or(Error::Superseded)?;
                let id = turn.open_effect.as_ref().ok_or(Error::Superseded)?.id().clone();
                self.epoch = Some(claim.epoch);
                return Ok((Effect::new(self.journal, self.input.address, claim, id, turn.id), job));
            }
            tokio::time::sleep(ASK_FOR_THE_LEASE_EVERY).await;
        }
    }

    /// Locks the session at a moment when its log calls for this step. `look` sees the very log that is locked.
    async fn lock<T>(&self, look: impl Fn(&Fold, &Job) -> Result<T>) -> Result<(SessionTx, T)> {
        loop {
            let (head, seen) = self.view(|fold, job| Ok((fold.head, look(fold, job)?))).await?;
            let tx = self.journal.store.lock_optimistically(self.session_id(), self.epoch).await?;
            if tx.head() == head {
                return Ok((tx, seen));
            }
            drop(tx);
            self.journal.folds.latest(self.session_id()).await?;
        }
    }

    async fn apply(&self, tx: &mut SessionTx, writes: Writes) -> Result<Option<JobEnd>> {
        writes::apply(tx, self.input.address, &self.journal.previews, writes).await
    }

    fn job_in<'f>(&self, fold: &'f Fold) -> Result<&'f Job> {
        let JobAddress { job, .. } = self.input.address;
        let job = fold.job(job)?;
        if next_step(job, self.limits()) == self.input.step { Ok(job) } else { Err(Error::Superseded) }
    }
}
