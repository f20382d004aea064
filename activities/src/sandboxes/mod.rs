//! A session's sandbox through its life: `starting`, `running`, `saving`, `gone`. One whose processes have died is
//! `restarting`, and one that cannot be rid of a failed turn's files is `retiring`.

mod put_away;
mod restart;
mod restore;
mod resume;
mod save;
mod save_timer;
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

use crate::{Error, Result, Runtime};
pub use put_away::Occasion;
pub use resume::PACKAGE_FILES;

const ASK_EVERY: Duration = Duration::from_millis(50);
const PING_PATIENCE: Duration = Duration::from_secs(15);

const LOST_NOTICE: &str = "The sandbox was lost with its files. A new one is built from history and the latest save, which may be a little behind.";
const LOST_NOTE: &str = "The sandbox was lost and has been rebuilt from history. The processes of this turn are \
                         gone, and its latest changes may be. Read the files, and redo what is missing.";

pub(crate) fn name_of(session: SessionId, row: &SandboxRow) -> SandboxName {
    SandboxName::new(session, row.generation).at(&row.place)
}

impl Runtime {
    fn sandbox(&self, name: SandboxName) -> Sandbox {
        Sandbox::new(self.sandboxes.clone(), name)
    }

    /// The one that its row calls running. It has not been asked.
    pub(crate) fn sandbox_of(&self, session: &SessionRow) -> Option<Sandbox> {
        let (generation, place) = session.sandbox.as_ref()?;
        Some(self.sandbox(SandboxName::new(session.id, *generation).at(place)))
    }

    /// The session's sandbox if it has one, restarted if it had stopped or hung. Waits out a start or a save, and finishes any
    /// that was orphaned.
    pub(crate) async fn running_sandbox(self: &Arc<Self>, session: SessionId) -> Result<Option<Sandbox>> {
        loop {
            let mut tx = self.store.lock(session).await?;
            let row @ SandboxRow { generation, state, attended, .. } = tx.sandbox().await?;
            let sandbox = self.sandbox(name_of(session, &row));
            match state {
                SandboxState::Gone => return Ok(None),
                SandboxState::Running => {
                    let head = tx.head();
                    drop(tx);
                    let hangs = match tokio::time::timeout(PING_PATIENCE, sandbox.ping()).await {
                        Ok(Ok(())) => return Ok(Some(sandbox)),
                        Ok(Err(SandboxError::Gone)) => false,
                        Ok(Err(error)) => return Err(error.into()),
                        Err(_) => true,
                    };
                    let mut tx = self.store.lock(session).await?;
                    // Someone else may have restarted it since the ping.
                    if tx.head() != head || tx.sandbox().await?.state != state {
                        continue;
                    }
                    // A new guest would say of the open call that it never started, which may not be so.
                    if tx.has_open_effect().await? {
                        let silent = SandboxError::Unreachable("the guest does not answer".into());
                        return if hangs { Err(silent.into()) } else { Ok(None) };
                    }
                    Box::pin(self.restart_sandbox(tx, session)).await?;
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
                SandboxState::Restarting => {
                    if tx.has_open_effect().await? {
                        return Ok(None);
                    }
                    Box::pin(self.restart_sandbox(tx, session)).await?;
                }
                SandboxState::Saving | SandboxState::Retiring => Box::pin(self.save_and_destroy(tx, session)).await?,
            }
        }
    }

    /// Only for a sandbox of which its provider says that the files are gone too.
    async fn record_loss(&self, session: SessionId, name: &SandboxName, from: SandboxState) -> Result<()> {
        let generation = name.generation;
        let turn = self
            .read(session, |fold| Ok(fold.jobs.0.iter().find_map(|job| job.running_turn()).map(|turn| turn.id)))
            .await?;
        let mut tx = self.store.lock(session).await?;
        if !mark_gone(&mut tx, generation, from).await? {
            return Err(Error::Superseded);
        }
        let scope = format!("lost:{generation}");
        tx.append(NewEvent::new(&scope, turn, Body::warning(NoticeCode::SandboxLost, LOST_NOTICE))).await?;
        if turn.is_some() {
            tx.append(NewEvent::new(&scope, turn, Body::note(LOST_NOTE))).await?;
        }
        tx.commit().await?;
        Ok(self.sandboxes.destroy(name).await?)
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
        let mut tx = self.store.lock(session).await?;
        let key = tx.preview_key().await?;
        let url = self.settings.previews.url_for(&key);
        let row = tx.sandbox().await?;
        let is_current = (row.state, row.generation) == (SandboxState::Running, sandbox.name().generation);
        if is_current && tx.preview_url().await?.as_ref() != Some(&url) {
            let ready = PreviewReady { url, port: self.settings.previews.port_for(&key) };
            tx.append(NewEvent::new(tx.head(), None, Body::PreviewReady(ready))).await?;
        }
        Ok(tx.commit().await?)
    }
}

/// Takes the sandbox out of use, and leaves it to be saved by whoever next looks at it. False if there is none.
pub(crate) async fn retire(tx: &mut SessionTx) -> Result<bool> {
    let SandboxRow { generation, state, .. } = tx.sandbox().await?;
    if matches!(state, SandboxState::Starting | SandboxState::Gone) {
        return Ok(false);
    }
    tx.move_sandbox(generation, state, SandboxState::Retiring).await?;
    tx.release_sandbox().await?;
    tx.append(NewEvent::new(generation, None, Body::PreviewStopped(PreviewStopped {}))).await?;
    Ok(true)
}

/// False if the row has moved on already.
async fn mark_gone(tx: &mut SessionTx, generation: u64, from: SandboxState) -> Result<bool> {
    let moved = tx.move_sandbox(generation, from, SandboxState::Gone).await?;
    if moved {
        tx.append(NewEvent::new(generation, None, Body::PreviewStopped(PreviewStopped {}))).await?;
    }
    Ok(moved)
}
