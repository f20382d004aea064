//! A session's sandbox through its life: `starting`, `running`, `saving`, `gone`.

mod put_away;
mod resume;
mod supplies;
pub mod uncovered;
pub mod workspace;

use std::{sync::Arc, time::Duration};

use siesta_events::{
    Body, NewEvent, NoticeCode, SessionId,
    payload::{PreviewReady, PreviewStopped},
};
use siesta_sandbox::{Sandbox, SandboxError, SandboxName};
use siesta_store::{SandboxRow, SandboxState, SessionRow, SessionTx};

use crate::{Result, Runtime};
pub use put_away::Occasion;
pub use resume::PACKAGE_FILES;

const ASK_EVERY: Duration = Duration::from_millis(50);
const PING_PATIENCE: Duration = Duration::from_secs(15);

const LOST_NOTICE: &str =
    "The sandbox was lost. A new one is built from history, without anything that was not yet saved.";
const LOST_NOTE: &str = "The sandbox was lost and has been rebuilt from history. The changes and processes of this \
                         turn may be gone. Read the files, and redo what is missing.";

pub(crate) fn name_of(session: SessionId, row: &SandboxRow) -> SandboxName {
    SandboxName::new(session, row.generation).at(&row.place)
}

impl Runtime {
    fn sandbox(&self, name: SandboxName) -> Sandbox {
        Sandbox::new(self.sandboxes.clone(), name)
    }

    /// The session's sandbox if it has a live one. Waits out a start or a save, and finishes any that was orphaned.
    pub(crate) async fn running_sandbox(self: &Arc<Self>, session: SessionId) -> Result<Option<Sandbox>> {
        loop {
            let mut tx = self.store.lock(session).await?;
            let row @ SandboxRow { generation, state, attended, .. } = tx.sandbox().await?;
            let sandbox = self.sandbox(name_of(session, &row));
            match state {
                SandboxState::Gone => return Ok(None),
                SandboxState::Running => {
                    drop(tx);
                    let silent = || Err(SandboxError::Unreachable("the guest does not answer".into()));
                    match tokio::time::timeout(PING_PATIENCE, sandbox.ping()).await.unwrap_or_else(|_| silent()) {
                        Ok(()) => return Ok(Some(sandbox)),
                        Err(SandboxError::Gone) if self.record_loss(session, sandbox.name(), state).await? => {}
                        Err(SandboxError::Gone) => return Ok(None),
                        Err(error) => return Err(error.into()),
                    }
                }
                _ if attended => {
                    drop(tx);
                    tokio::time::sleep(ASK_EVERY).await;
                }
                SandboxState::Starting => {
                    tx.move_sandbox(generation, state, SandboxState::Gone).await?;
                    tx.commit().await?;
                    self.sandboxes.destroy(sandbox.name()).await?;
                }
                SandboxState::Saving => self.save_and_destroy(tx, session).await?,
            }
        }
    }

    /// False while an effect is open. It is settled first, so that the model hears of the loss after it.
    async fn record_loss(&self, session: SessionId, name: &SandboxName, from: SandboxState) -> Result<bool> {
        let generation = name.generation;
        let turn = self
            .read(session, |fold| Ok(fold.jobs.0.iter().find_map(|job| job.running_turn()).map(|turn| turn.id)))
            .await?;
        let mut tx = self.store.lock(session).await?;
        if from == SandboxState::Running && tx.has_open_effect().await? {
            return Ok(false);
        }
        if mark_gone(&mut tx, generation, from).await? {
            let scope = format!("lost:{generation}");
            tx.append(NewEvent::new(&scope, turn, Body::warning(NoticeCode::SandboxLost, LOST_NOTICE))).await?;
            if turn.is_some() {
                tx.append(NewEvent::new(&scope, turn, Body::note(LOST_NOTE))).await?;
            }
        }
        tx.commit().await?;
        self.sandboxes.destroy(name).await?;
        Ok(true)
    }

    /// For a sandbox that no longer does as it is told. Nothing of it is saved.
    pub(crate) async fn discard_sandbox(&self, session: SessionId) -> Result<()> {
        let mut tx = self.store.lock(session).await?;
        let name = name_of(session, &tx.sandbox().await?);
        mark_gone(&mut tx, name.generation, SandboxState::Running).await?;
        tx.commit().await?;
        if let Err(error) = self.sandboxes.destroy(&name).await {
            tracing::warn!(%error, "the sweep will try again to destroy a sandbox");
        }
        Ok(())
    }

    /// In the background, so that the model starts work while the dev server is still coming up.
    pub(crate) fn announce_preview_when_up(self: &Arc<Self>, session: SessionId, sandbox: Sandbox) {
        let runtime = self.clone();
        tokio::spawn(async move {
            if sandbox.probe().await.is_ok_and(|probed| probed.status != 0)
                && let Err(error) = runtime.announce_preview(session, &sandbox).await
            {
                tracing::warn!(%error, "the preview will be announced when it is next checked");
            }
        });
    }

    pub(crate) fn has_announced_preview(&self, session: &SessionRow) -> bool {
        session.preview_url == Some(self.settings.previews.url_for(&session.preview_key))
    }

    pub(crate) async fn announce_preview(&self, session: SessionId, sandbox: &Sandbox) -> Result<()> {
        let key = self.store.session(session).await?.preview_key;
        let url = self.settings.previews.url_for(&key);
        let mut tx = self.store.lock(session).await?;
        let row = tx.sandbox().await?;
        let is_current = (row.state, row.generation) == (SandboxState::Running, sandbox.name().generation);
        if is_current && tx.preview_url().await?.as_ref() != Some(&url) {
            let ready = PreviewReady { url, port: self.settings.previews.port_for(&key) };
            tx.append(NewEvent::new(tx.head(), None, Body::PreviewReady(ready))).await?;
        }
        Ok(tx.commit().await?)
    }
}

/// False if the row has moved on already.
async fn mark_gone(tx: &mut SessionTx, generation: u64, from: SandboxState) -> Result<bool> {
    let moved = tx.move_sandbox(generation, from, SandboxState::Gone).await?;
    if moved {
        tx.append(NewEvent::new(generation, None, Body::PreviewStopped(PreviewStopped {}))).await?;
    }
    Ok(moved)
}
