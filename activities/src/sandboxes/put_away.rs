//! Putting a sandbox away: all that it holds is stored first, and only then is anything destroyed.

use std::{sync::Arc, time::Duration};

use siesta_events::SessionId;
use siesta_sandbox::{Sandbox, SandboxError};
use siesta_store::{Epoch, PackKind, PackRecord, SandboxState, SessionTx, Snapshot, Transition};
use siesta_workflows::MaintenanceOutcome;

use super::{Sandboxes, mark_gone, name_of, not_yet_lost};
use crate::{Error, Result, error::Remedy, lease::while_leased, workspaces::late_shelf_event};

#[derive(Debug, Clone, Copy)]
pub enum PutAwayCause {
    Asked,
    IdleFor(Duration),
    /// Its provider is about to end it. Its job goes on in another, and is only not interrupted in an effect.
    Expiring,
    /// The worker has stopped, so even a busy session is put away. Its job goes on at the next start.
    Shutdown,
}

impl Sandboxes {
    /// Saves and destroys the session's sandbox, unless it is in use.
    pub async fn put_away(self: &Arc<Self>, session: SessionId, cause: PutAwayCause) -> Result<MaintenanceOutcome> {
        loop {
            let is_alive = self.running(session).await?.is_some();
            let mut tx = self.store.lock(session).await?;
            let in_use = match cause {
                PutAwayCause::Asked => tx.state().is_busy(),
                PutAwayCause::IdleFor(idle) => tx.state().is_busy() || !tx.has_idled(idle).await?,
                PutAwayCause::Expiring => tx.state().has_open_effect(),
                PutAwayCause::Shutdown => false,
            };
            if in_use {
                return Ok(MaintenanceOutcome::Busy);
            }
            if !is_alive {
                return Ok(MaintenanceOutcome::Done);
            }
            if tx.sandbox().await?.state != SandboxState::Running {
                continue;
            }
            let saved = Box::pin(self.save_and_destroy(tx, session)).await;
            // The app was stopped for the save, and runs again since it stays.
            if saved.is_err()
                && let Err(error) = self.running(session).await
            {
                tracing::warn!(%error, "the sweep will start a sandbox again");
            }
            return saved.map(|()| MaintenanceOutcome::Done);
        }
    }

    /// Takes a sandbox that is running or retiring, or that someone else began to save.
    pub(super) async fn save_and_destroy(&self, mut tx: SessionTx, session: SessionId) -> Result<()> {
        let row = tx.sandbox().await?;
        let generation = row.generation;
        let state = if row.state == SandboxState::Retiring { row.state } else { SandboxState::Saving };
        tx.move_sandbox(generation, row.state, state).await?;
        let epoch = tx.raise_epoch();
        tx.commit().await?;

        let sandbox = self.sandbox(name_of(session, &row)).at_epoch(epoch.number);
        let renew = || self.store.renew_sandbox(session, generation, state);
        if row.snapshot.is_none_or(|snapshot| snapshot.generation != generation) {
            let snapshot = async {
                self.shut_down(&sandbox, session).await?;
                self.take_snapshot(&sandbox, epoch, state).await.map_err(not_yet_lost)
            };
            match while_leased(renew, snapshot).await {
                Ok(()) => {}
                Err(Error::Sandbox(SandboxError::Gone)) => {
                    return self.record_loss(session, sandbox.name(), state).await;
                }
                // The snapshot may have been recorded after all, so the row stays as it is for whoever comes next.
                Err(error) if error.remedy() == Remedy::Retry => return Err(error),
                Err(error) => {
                    let mut tx = self.store.lock_at(epoch).await?;
                    tx.move_sandbox(generation, SandboxState::Saving, SandboxState::Restarting).await?;
                    tx.release_sandbox().await?;
                    tx.commit().await?;
                    return Err(error);
                }
            }
        }
        while_leased(renew, async { Ok(self.provider.destroy(sandbox.name()).await?) }).await?;
        let mut tx = self.store.lock(session).await?;
        mark_gone(&mut tx, generation, state).await?;
        Ok(tx.commit().await?)
    }

    /// Leaves a guest that answers, and nothing that writes. One that has stopped, hangs or is of an earlier version is
    /// restarted for that.
    async fn shut_down(&self, sandbox: &Sandbox, session: SessionId) -> Result<()> {
        match sandbox.shut_down().await {
            done @ (Ok(()) | Err(SandboxError::Fenced)) => Ok(done?),
            Err(_) => {
                self.restart_unless_deleted(sandbox, session).await?;
                sandbox.shut_down().await.map_err(|error| not_yet_lost(error.into()))
            }
        }
    }

    async fn take_snapshot(&self, sandbox: &Sandbox, epoch: Epoch, state: SandboxState) -> Result<()> {
        let session = self.store.session(epoch.session).await?;
        self.workspaces.fill_in_for_template(sandbox, &session).await?;
        let fold = self.folds.latest(session.id).await?;
        let open = fold.jobs.0.iter().find(|job| job.is_open()).cloned();
        let failed = match state {
            SandboxState::Retiring => fold.jobs.0.iter().rfind(|job| job.has_failed()).cloned(),
            _ => open.clone().filter(|job| job.has_failed()),
        };
        drop(fold);

        // There may be a shelf between jobs too, as the app may have written files that nothing ignores.
        let mut shelf = self.workspaces.shelve(sandbox, session.id, failed.as_ref().or(open.as_ref())).await?;
        // A failed turn's files are logged as its own, and do not come back with the next sandbox.
        if let Some(job) = &failed
            && let Some(tip) = shelf.take()
            && let Some(event) = late_shelf_event(job, &tip)
        {
            let mut tx = self.store.lock_at(epoch).await?;
            tx.append(event).await?;
            tx.record_pack(session.project, &PackRecord { tip, kind: PackKind::Shelf }).await?;
            tx.commit().await?;
        }
        self.workspaces.save(sandbox, session.id).await?;

        let mut tx = self.store.lock_at(epoch).await?;
        if let Some(tip) = shelf.clone() {
            tx.record_pack(session.project, &PackRecord { tip, kind: PackKind::Shelf }).await?;
        }
        if tx.record_snapshot(&Snapshot { generation: sandbox.name().generation, shelf }).await? == Transition::Stale {
            return Err(Error::Superseded);
        }
        Ok(tx.commit().await?)
    }
}
