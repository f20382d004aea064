//! Putting a sandbox away: all that it holds is stored first, and only then is anything destroyed.

use std::{sync::Arc, time::Duration};

use siesta_events::SessionId;
use siesta_sandbox::{Sandbox, SandboxError};
use siesta_store::{Fence, PackKind, PackRecord, SandboxState, SessionTx, Snapshot};

use super::{mark_gone, name_of, restart::not_yet_lost};
use crate::{Error, Result, Runtime, error::Remedy, folds::Folded, while_leased};

#[derive(Debug, Clone, Copy)]
pub enum Occasion {
    Asked,
    IdleFor(Duration),
    /// Its provider is about to end it. Its job goes on in another, and is only not interrupted in an effect.
    Expiring,
    /// The worker has stopped, so even a busy session is put away. Its job goes on at the next start.
    Shutdown,
}

impl Runtime {
    /// False if the session is in use, and so was left as it is.
    pub(crate) async fn put_away(self: &Arc<Self>, session: SessionId, occasion: Occasion) -> Result<bool> {
        loop {
            let is_alive = self.running_sandbox(session).await?.is_some();
            let mut tx = self.store.lock(session).await?;
            let in_use = match occasion {
                Occasion::Asked => tx.is_busy().await?,
                Occasion::IdleFor(idle) => tx.is_busy().await? || !tx.has_idled(idle).await?,
                Occasion::Expiring => tx.has_open_effect().await?,
                Occasion::Shutdown => false,
            };
            if in_use || !is_alive {
                return Ok(!in_use);
            }
            if tx.sandbox().await?.state != SandboxState::Running {
                continue;
            }
            let saved = Box::pin(self.save_and_destroy(tx, session)).await;
            // The app was stopped for the save, and runs again since it stays.
            if saved.is_err()
                && let Err(error) = self.running_sandbox(session).await
            {
                tracing::warn!(%error, "the sweep will start a sandbox again");
            }
            return saved.map(|()| true);
        }
    }

    /// Takes a sandbox that is running or retiring, or that someone else began to save.
    pub(super) async fn save_and_destroy(&self, mut tx: SessionTx, session: SessionId) -> Result<()> {
        let row = tx.sandbox().await?;
        let generation = row.generation;
        let state = if row.state == SandboxState::Retiring { row.state } else { SandboxState::Saving };
        tx.move_sandbox(generation, row.state, state).await?;
        let fence = tx.raise_epoch();
        tx.commit().await?;

        let sandbox = self.sandbox(name_of(session, &row)).at_epoch(fence.epoch);
        let attend = || self.store.attend_sandbox(session, generation, state);
        if row.snapshot.is_none_or(|snapshot| snapshot.generation != generation) {
            let snapshot = async {
                self.shut_down(&sandbox).await?;
                self.take_snapshot(&sandbox, fence, state).await.map_err(not_yet_lost)
            };
            match while_leased(attend, snapshot).await {
                Ok(()) => {}
                Err(Error::Sandbox(SandboxError::Gone)) => {
                    return self.record_loss(session, sandbox.name(), state).await;
                }
                // The snapshot may have been recorded after all, so the row stays as it is for whoever comes next.
                Err(error) if error.remedy() == Remedy::Retry => return Err(error),
                Err(error) => {
                    let mut tx = self.store.lock_fenced(fence).await?;
                    tx.move_sandbox(generation, SandboxState::Saving, SandboxState::Restarting).await?;
                    tx.release_sandbox().await?;
                    tx.commit().await?;
                    return Err(error);
                }
            }
        }
        while_leased(attend, async { Ok(self.sandboxes.destroy(sandbox.name()).await?) }).await?;
        let mut tx = self.store.lock(session).await?;
        mark_gone(&mut tx, generation, state).await?;
        Ok(tx.commit().await?)
    }

    /// Leaves a guest that answers, and nothing that writes. One that has stopped, hangs or is of an earlier version is
    /// restarted for that.
    async fn shut_down(&self, sandbox: &Sandbox) -> Result<()> {
        match sandbox.shut_down().await {
            done @ (Ok(()) | Err(SandboxError::Fenced)) => Ok(done?),
            Err(_) => {
                self.sandboxes.restart(sandbox.name()).await?;
                sandbox.shut_down().await.map_err(|error| not_yet_lost(error.into()))
            }
        }
    }

    async fn take_snapshot(&self, sandbox: &Sandbox, fence: Fence, state: SandboxState) -> Result<()> {
        let session = self.store.session(fence.session).await?;
        self.make_up_for_the_template(sandbox, &session).await?;
        let look = |fold: &Folded| {
            let open = fold.jobs.0.iter().find(|job| job.is_open());
            let failed = match state {
                SandboxState::Retiring => fold.jobs.0.iter().rfind(|job| job.has_failed()),
                _ => open.filter(|job| job.has_failed()),
            };
            Ok((open.cloned(), failed.cloned()))
        };
        let (open, failed) = self.read(session.id, look).await?;
        // Between jobs too: the app may have written files that nothing ignores. A failed turn's do not come back.
        let shelf = match failed {
            Some(job) => self.shelve_late(sandbox, fence, &job).await.map(|()| None)?,
            None => self.shelve(sandbox, fence, open.as_ref()).await?,
        };
        self.save(sandbox, session.id).await?;

        let mut tx = self.store.lock_fenced(fence).await?;
        if let Some(tip) = shelf.clone() {
            tx.record_pack(session.project, &PackRecord { name: tip.to_string(), tip, kind: PackKind::Shelf }).await?;
        }
        if !tx.record_snapshot(&Snapshot { generation: sandbox.name().generation, shelf }).await? {
            return Err(Error::Superseded);
        }
        Ok(tx.commit().await?)
    }
}
