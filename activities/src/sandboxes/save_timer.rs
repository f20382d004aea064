//! Saves each running sandbox on a timer. The timers are rows in Postgres, so any worker can serve them, and they run
//! on while Temporal is down.

use std::{sync::Arc, time::Duration};

use chrono::TimeDelta;
use siesta_events::{Body, NewEvent, NoticeCode, SessionId};
use siesta_sandbox::{SandboxError, UNKNOWN_CALL};
use siesta_store::{DueSave, SandboxState, StoreError};
use tokio::task::JoinSet;

use super::Sandboxes;
use crate::{Error, Result, error::Remedy};

/// This is a third of the minute that may be lost, which leaves time for one save that a crash cuts short.
const SAVE_EVERY: Duration = Duration::from_secs(20);
const WARN_AFTER: TimeDelta = TimeDelta::minutes(1);
const ASK_EVERY: Duration = Duration::from_secs(1);
const SAVES_AT_ONCE: usize = 16;

impl Sandboxes {
    pub async fn save_on_a_timer(self: Arc<Self>) {
        let mut saving = JoinSet::new();
        loop {
            while saving.try_join_next().is_some() {}
            let room = SAVES_AT_ONCE - saving.len();
            // The reconciler reports an outage of Postgres already.
            for due in self.store.claim_due_saves(SAVE_EVERY, room).await.unwrap_or_default() {
                saving.spawn(self.clone().save_or_warn(due));
            }
            if saving.len() < SAVES_AT_ONCE {
                tokio::time::sleep(ASK_EVERY).await;
            } else {
                saving.join_next().await;
            }
        }
    }

    async fn save_or_warn(self: Arc<Self>, due: DueSave) {
        let Err(error) = self.save_due(due).await else { return };
        if error.remedy() == Remedy::Retry || matches!(error, Error::Store(StoreError::NotFound)) {
            return;
        }
        tracing::warn!(%error, session = %due.session, "the app's data could not be saved");
        if due.claimed_at - due.saved_at >= WARN_AFTER {
            let text = format!(
                "The app's data cannot be saved just now: {error}. It is still in the sandbox, and Siesta keeps trying."
            );
            // The key refuses a second notice of the same outage.
            let scope = format!("unsaved:{}", due.saved_at.timestamp_millis());
            let _ = self
                .store
                .append(due.session, NewEvent::new(scope, None, Body::warning(NoticeCode::DataNotSaved, text)))
                .await;
        }
    }

    async fn save_due(self: &Arc<Self>, due: DueSave) -> Result<()> {
        if let Some(sandbox) = self.running(due.session).await? {
            match self.workspaces.save(&sandbox, due.session).await {
                Err(Error::Sandbox(SandboxError::Refused(why))) if why == UNKNOWN_CALL => {
                    self.replace_guest(due.session).await?;
                    self.workspaces.save(&sandbox, due.session).await?;
                }
                saved => saved?,
            }
            self.store.finish_due_save(due).await?;
        }
        Ok(())
    }

    /// Restarts a sandbox that has outlived an upgrade, which gives it this version's guest. A job's processes would
    /// end with the old one, so a job is left to finish first.
    async fn replace_guest(self: &Arc<Self>, session: SessionId) -> Result<()> {
        let mut tx = self.store.lock(session).await?;
        if tx.state().is_busy() || tx.sandbox().await?.state != SandboxState::Running {
            return Ok(());
        }
        Box::pin(self.restart_sandbox(tx, session)).await
    }
}
