//! Putting a sandbox away: the snapshot is stored first, and only then is anything destroyed.

use std::{sync::Arc, time::Duration};

use siesta_events::{NewEvent, SessionId};
use siesta_sandbox::{Sandbox, SandboxError};
use siesta_store::{Fence, PackKind, PackRecord, SandboxState, SessionTx, Snapshot};

use super::{mark_gone, name_of, workspace};
use crate::{Error, Result, Runtime, while_leased};

#[derive(Debug, Clone, Copy)]
pub enum Occasion {
    Asked,
    IdleFor(Duration),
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
                Occasion::Shutdown => false,
            };
            if in_use || !is_alive {
                return Ok(!in_use);
            }
            if tx.sandbox().await?.state == SandboxState::Running {
                return self.save_and_destroy(tx, session).await.map(|()| true);
            }
        }
    }

    /// Takes a sandbox that is running, or that someone else began to save.
    pub(super) async fn save_and_destroy(&self, mut tx: SessionTx, session: SessionId) -> Result<()> {
        let row = tx.sandbox().await?;
        let generation = row.generation;
        tx.move_sandbox(generation, row.state, SandboxState::Saving).await?;
        let fence = tx.raise_epoch();
        tx.commit().await?;

        let sandbox = self.sandbox(name_of(session, &row)).at_epoch(fence.epoch);
        let attend = || self.store.attend_sandbox(session, generation, SandboxState::Saving);
        if row.snapshot.is_none_or(|snapshot| snapshot.generation != generation) {
            match while_leased(attend, self.take_snapshot(&sandbox, fence)).await {
                Ok(()) => {}
                Err(Error::Sandbox(SandboxError::Gone)) => {
                    return self.record_loss(session, sandbox.name(), SandboxState::Saving).await.map(drop);
                }
                // The snapshot may have been recorded after all, so the row stays `saving` for whoever comes next.
                Err(error @ Error::Store(_)) => return Err(error),
                Err(error) => {
                    let mut tx = self.store.lock_fenced(fence).await?;
                    tx.move_sandbox(generation, SandboxState::Saving, SandboxState::Running).await?;
                    tx.commit().await?;
                    return Err(error);
                }
            }
        }
        while_leased(attend, async { Ok(self.sandboxes.destroy(sandbox.name()).await?) }).await?;
        let mut tx = self.store.lock(session).await?;
        mark_gone(&mut tx, generation, SandboxState::Saving).await?;
        tx.commit().await?;

        let repository = self.repository(self.store.session(session).await?.project).await?;
        Ok(repository.delete_snapshots_before(session, generation).await?)
    }

    async fn take_snapshot(&self, sandbox: &Sandbox, fence: Fence) -> Result<()> {
        let generation = sandbox.name().generation;
        let session = self.store.session(fence.session).await?;
        let job = self.read(session.id, |fold| Ok(fold.jobs.0.iter().find(|job| job.is_open()).cloned())).await?;
        sandbox.end_processes().await?;
        // Between jobs too: the app may have written files that nothing ignores. A failed turn's are shelved already.
        let shelf = match &job {
            Some(job) if job.has_failed() => None,
            job => self.shelve(sandbox, fence, job.as_ref()).await?,
        };
        let repository = self.repository(session.project).await?;
        let (data, left_out) = workspace::ignored_data(sandbox, &repository, &session.commit).await?;
        repository.save_snapshot(session.id, generation, session.commit.as_str(), &data).await?;

        let mut tx = self.store.lock_fenced(fence).await?;
        if let Some(tip) = shelf.clone() {
            tx.record_pack(session.project, &PackRecord { name: tip.to_string(), tip, kind: PackKind::Shelf }).await?;
        }
        if let Some(notice) = workspace::left_out_notice("kept when the project was put away", &left_out) {
            tx.append(NewEvent::new(format!("left-out:{generation}"), None, notice)).await?;
        }
        if !tx.record_snapshot(&Snapshot { generation, shelf }).await? {
            return Err(Error::Superseded);
        }
        Ok(tx.commit().await?)
    }
}
