//! What becomes of a step that failed: it is tried again at once, or after a wait, or the job is given up.

use std::sync::Arc;

use chrono::{SubsecRound, Utc};
use siesta_events::{Body, FailureReason, NewEvent, WaitCause};
use siesta_sandbox::SandboxError;
use siesta_workflows::{Order, Step};

use crate::{Error, Result, Runtime, error::Remedy};

impl Runtime {
    /// Libraries report a full disk in many ways, and some in none that can be recognised.
    pub(super) fn blame_full_disk(&self, error: Error) -> Error {
        match self.require_room() {
            Err(full) if error.remedy() != Remedy::Retry => full,
            _ => error,
        }
    }

    /// Succeeds if the log now says what comes next. An error leaves the workflow to try the step again shortly.
    pub(super) async fn recover(self: &Arc<Self>, order: &Order, error: Error) -> Result<()> {
        if !matches!(error, Error::Sandbox(SandboxError::NoRoom)) {
            tracing::warn!(%error, "a step failed");
        }
        let look = |fold: &crate::folds::Folded| fold.job(order.address).cloned();
        let job = self.read(order.address.session, look).await?;
        match error.remedy() {
            Remedy::Retry => Err(error),
            // Most failures pass within one quick retry, and are not worth a word.
            Remedy::Wait(_) if job.cancel_requested || (order.tries == 0 && job.waits == 0) => Err(error),
            Remedy::Wait(cause) if self.settings.rules.may_wait(&job, Utc::now()) => {
                self.wait(order, cause, &error).await
            }
            Remedy::Wait(_) | Remedy::GiveUp => match Box::pin(self.give_up(order, &error)).await {
                Ok(()) => Ok(()),
                // The job cannot even be ended, so at least its owner learns why it stands still.
                Err(_) if !job.cancel_requested => self.wait(order, WaitCause::Storage, &error).await,
                Err(error) => Err(error),
            },
        }
    }

    async fn wait(&self, order: &Order, cause: WaitCause, error: &Error) -> Result<()> {
        let (mut tx, job) = self.begin(order).await?;
        let text = format!("Siesta cannot go on just now: {error}.");
        let waiting = self.settings.rules.service_wait(&job, cause, &text, Utc::now().trunc_subsecs(3));
        tx.append(NewEvent::new(tx.head(), None, Body::JobWaiting(waiting))).await?;
        Ok(tx.commit().await?)
    }

    async fn give_up(self: &Arc<Self>, order: &Order, error: &Error) -> Result<()> {
        tracing::error!(%error, "giving up on a job");
        let why = match error.remedy() {
            Remedy::Wait(_) => format!("{error}, and SIESTA_OUTAGE_SECONDS have passed"),
            _ => error.to_string(),
        };
        let (reason, message) = match error {
            Error::Sandbox(_) => {
                (FailureReason::SandboxUnavailable, format!("No work is possible: {why}. `siesta doctor` may say why."))
            }
            _ => (FailureReason::Internal, format!("Siesta could not go on: {why}.")),
        };
        match order.step {
            Step::StartTurn { attempt } => self.fail_turn_at_its_start(order, attempt, reason, message).await,
            Step::Verify { .. } => self.abandon_unchecked(order, None, &why).await,
            _ => self.fail_turn_because(order, reason, message).await,
        }
    }
}
