//! A job's end, and the start of the one queued behind it.

use std::sync::Arc;

use siesta_events::{
    Body, ChangeKind, JobOutcome, MAX_REPAIRS, NewEvent, NoticeCode, SessionId, clip, payload::JobCheckpointed,
};
use siesta_store::{SandboxState, SessionTx};
use siesta_workflows::{JobAddress, Order};

use crate::{
    Result, Runtime,
    error::Remedy,
    measures,
    sandboxes::{retire, workspace},
};

/// Undoing a `.gitignore` uncovers files that must go too, after they have been shelved.
const UNDO_PASSES: usize = 3;

impl Runtime {
    pub(super) async fn end_job(self: &Arc<Self>, order: &Order, outcome: JobOutcome) -> Result<()> {
        let address = order.address;
        if self.recall(order, |_, job| Ok(job.has_failed())).await? {
            match self.undo_failed_turn(order).await {
                // The next job must not build on a failed turn's files, and a new sandbox has none of them.
                Err(error) if error.remedy() != Remedy::Retry => {
                    tracing::warn!(%error, "a failed turn cannot be undone, so its sandbox is retired");
                    let (mut tx, _) = self.begin(order).await?;
                    retire(&mut tx).await?;
                    tx.commit().await?;
                }
                undone => undone?,
            }
        }
        self.save_before_the_end(order).await?;
        let (mut tx, job) = self.begin(order).await?;
        if let (JobOutcome::Exhausted, Some(failure)) =
            (outcome, job.turns.last().and_then(|turn| turn.verification.as_ref()?.failure()))
        {
            let note =
                format!("As the files stand, the check `{}` fails:\n{}", failure.name, clip(&failure.output, 2000));
            tx.append(NewEvent::new(job.id, None, Body::note(note))).await?;
        }
        let last_word = match outcome {
            JobOutcome::Verified => {
                let checkpoint = |commit: &_| JobCheckpointed { job_id: job.id, commit_sha: Clone::clone(commit) };
                job.commits().last().map(checkpoint).map(Body::JobCheckpointed)
            }
            JobOutcome::Unverified if job.plan.is_some() || job.is_change(ChangeKind::Publish) => None,
            JobOutcome::Exhausted if job.change.is_some() => Some(Body::warning(
                NoticeCode::RepairsExhausted,
                "The checks fail on these files. They are committed as you asked, and no repair was paid for. Send a message to have them mended.",
            )),
            JobOutcome::Unverified => Some(Body::info(
                NoticeCode::NothingChanged,
                "Nothing changed: no file was written, so nothing was checked.",
            )),
            JobOutcome::Exhausted => Some(Body::warning(
                NoticeCode::RepairsExhausted,
                format!(
                    "The checks still fail after {MAX_REPAIRS} repairs. The work is committed, and any earlier checkpoint is intact."
                ),
            )),
            JobOutcome::Abandoned => None,
        };
        self.complete_job(tx, address, outcome, last_word.map(|body| NewEvent::new(job.id, None, body))).await?;
        if let Err(error) = self.give_late_env(address.session).await {
            tracing::warn!(%error, "the sandbox will get its environment values at its next turn");
        }
        Ok(())
    }

    /// Neither a Stop nor a save that fails holds the end up. The data is still in the sandbox, for the timer to save.
    async fn save_before_the_end(&self, order: &Order) -> Result<()> {
        let session = self.store.session(order.address.session).await?;
        let Some(sandbox) = self.sandbox_of(&session) else { return Ok(()) };
        if !self.recall(order, |_, job| Ok(job.cancel_requested)).await? {
            match self.unless_cancelled(order.address, self.save(&sandbox, session.id)).await {
                Ok(()) => return Ok(()),
                Err(error) => tracing::warn!(%error, "the app's data will be saved by the timer"),
            }
        }
        Ok(self.store.ask_for_save(session.id).await?)
    }

    /// Values that were changed while the job was at work.
    async fn give_late_env(self: &Arc<Self>, session: SessionId) -> Result<()> {
        let session = self.store.session(session).await?;
        if session.env.is_set()
            && !self.store.lock(session.id).await?.is_busy().await?
            && let Some(sandbox) = self.running_sandbox(session.id).await?
        {
            self.give_env(&sandbox, &session).await?;
        }
        Ok(())
    }

    pub(super) async fn complete_job(
        &self,
        mut tx: SessionTx,
        address: JobAddress,
        outcome: JobOutcome,
        last_word: Option<NewEvent>,
    ) -> Result<()> {
        if let Some(event) = last_word {
            tx.append(event).await?;
        }
        let next = tx.end_job(address.job, outcome).await?;
        tx.commit().await?;
        measures::job(outcome);
        if let Some(job) = next
            && let Err(error) = self.dispatcher.start_job(JobAddress { job, ..address }).await
        {
            tracing::warn!(%error, %job, "the next job's workflow will be started later");
        }
        Ok(())
    }

    async fn undo_failed_turn(self: &Arc<Self>, order: &Order) -> Result<()> {
        let state = self.store.lock(order.address.session).await?.sandbox().await?.state;
        if state == SandboxState::Retiring {
            return Ok(());
        }
        let Some(sandbox) = self.running_sandbox(order.address.session).await? else { return Ok(()) };
        let (fence, job) = self.fence(order, None).await?;
        let session = self.store.session(fence.session).await?;
        let repository = self.repository(session.project).await?;
        let sandbox = sandbox.at_epoch(fence.epoch);
        let mut written = Vec::new();
        for _ in 0..UNDO_PASSES {
            self.shelve_late(&sandbox, fence, &job).await?;
            let reset = workspace::reset(&sandbox, &repository, &session.commit).await?;
            written.extend(reset.written);
            if !reset.has_uncovered {
                break;
            }
        }
        if self.install_packages(&sandbox, &session, &written).await? {
            sandbox.start_preview().await?;
        }
        Ok(())
    }
}
