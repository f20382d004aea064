//! A session's sandbox through its life: `starting`, `running`, `saving`, `gone`. One whose processes have died is
//! `restarting`, and one that cannot be rid of a failed turn's files is `retiring`.

mod put_away;
mod restart;
mod resume;
mod save_timer;

use std::{sync::Arc, time::Duration};

use siesta_events::{
    Body, NewEvent, NoticeCode, SessionId,
    payload::{PreviewReady, PreviewStopped},
};
use siesta_sandbox::{Grant, Host, PreviewBase, Sandbox, SandboxError, SandboxName, SandboxProvider};
use siesta_store::{SandboxRow, SandboxState, SessionRow, SessionTx, Store, Transition};

use crate::{Error, Result, disk::DataDisk, folds::Folds, workspaces::Workspaces};
pub use put_away::PutAwayCause;

const ASK_EVERY: Duration = Duration::from_millis(50);
const PING_TIMEOUT: Duration = Duration::from_secs(15);

const LOST_NOTICE: &str = "The sandbox was lost with its files. A new one is built from history and the latest save, which may be a little behind.";
const LOST_NOTE: &str = "The sandbox was lost and has been rebuilt from history. The processes of this turn are \
                         gone, and its latest changes may be. Read the files, and redo what is missing.";

pub fn name_of(session: SessionId, row: &SandboxRow) -> SandboxName {
    SandboxName::new(session, row.generation).at(&row.place)
}

pub struct Settings {
    pub previews: PreviewBase,
    pub disk: DataDisk,
    pub max_sandboxes: u32,
    /// The operator has no such limit.
    pub max_per_user: u32,
}

/// What this logs is about the sandbox and belongs to no step. It is fenced by the sandbox's own row and lease.
pub struct Sandboxes {
    store: Store,
    provider: Arc<dyn SandboxProvider>,
    folds: Folds,
    workspaces: Workspaces,
    settings: Settings,
}

impl Sandboxes {
    pub fn new(
        store: Store,
        provider: Arc<dyn SandboxProvider>,
        folds: Folds,
        workspaces: Workspaces,
        settings: Settings,
    ) -> Arc<Self> {
        Arc::new(Self { store, provider, folds, workspaces, settings })
    }

    fn sandbox(&self, name: SandboxName) -> Sandbox {
        Sandbox::new(self.provider.clone(), name)
    }

    /// The sandbox that the session's row calls running. It has not been asked whether it is.
    pub fn of(&self, session: &SessionRow) -> Option<Sandbox> {
        let running = session.sandbox.as_ref()?;
        Some(self.sandbox(SandboxName::new(session.id, running.generation).at(&running.place)))
    }

    pub async fn is_retiring(&self, session: SessionId) -> Result<bool> {
        Ok(self.store.is_retiring(session).await?)
    }

    /// Whether the session has a sandbox that holds its files, whether that answers or not.
    pub async fn holds_files(&self, session: SessionId) -> Result<bool> {
        Ok(holds_files(&self.store.lock(session).await?.sandbox().await?))
    }

    /// The hosts that every sandbox may reach.
    pub fn open_hosts(&self) -> Vec<Host> {
        self.provider.open_hosts()
    }

    pub async fn grant(&self, sandbox: &Sandbox, grants: &[Grant]) -> Result<()> {
        if !grants.is_empty() {
            self.provider.grant(sandbox.name(), grants).await?;
        }
        Ok(())
    }

    /// New environment values restart the dev server, which a job's checks may be using. So a busy session gets them at
    /// its next turn or at its job's end.
    pub async fn give_env_unless_busy(self: &Arc<Self>, session: SessionId) -> Result<()> {
        let session = self.store.session(session).await?;
        if !self.store.lock(session.id).await?.state().is_busy()
            && let Some(sandbox) = self.running(session.id).await?
        {
            self.workspaces.give_env(&sandbox, &session).await?;
        }
        Ok(())
    }

    /// For a job's end. Most projects have no values, and are spared the look at their sandbox.
    pub async fn give_env_if_any(self: &Arc<Self>, session: SessionId) -> Result<()> {
        if self.store.session(session).await?.env.is_set() {
            self.give_env_unless_busy(session).await?;
        }
        Ok(())
    }

    /// The session's sandbox if it has one, restarted if it had stopped or hung. Waits out a start or a save, and
    /// finishes any that was orphaned.
    pub async fn running(self: &Arc<Self>, session: SessionId) -> Result<Option<Sandbox>> {
        loop {
            let mut tx = self.store.lock(session).await?;
            let row @ SandboxRow { generation, state, is_leased, .. } = tx.sandbox().await?;
            let sandbox = self.sandbox(name_of(session, &row));
            match state {
                SandboxState::Gone => return Ok(None),
                SandboxState::Running => {
                    let head = tx.head();
                    drop(tx);
                    let hangs = match tokio::time::timeout(PING_TIMEOUT, sandbox.ping()).await {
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
                    if tx.state().has_open_effect() {
                        let silent = SandboxError::Unreachable("the guest does not answer".into());
                        return if hangs { Err(silent.into()) } else { Ok(None) };
                    }
                    Box::pin(self.restart_sandbox(tx, session)).await?;
                }
                _ if is_leased => {
                    drop(tx);
                    tokio::time::sleep(ASK_EVERY).await;
                }
                SandboxState::Starting => {
                    tx.move_sandbox(generation, state, SandboxState::Gone).await?;
                    tx.commit().await?;
                    self.provider.destroy(sandbox.name()).await?;
                }
                SandboxState::Restarting => {
                    if tx.state().has_open_effect() {
                        return Ok(None);
                    }
                    Box::pin(self.restart_sandbox(tx, session)).await?;
                }
                SandboxState::Saving | SandboxState::Retiring => Box::pin(self.save_and_destroy(tx, session)).await?,
            }
        }
    }

    /// Call this only for a sandbox of which its provider says that the files are gone too.
    async fn record_loss(&self, session: SessionId, name: &SandboxName, from: SandboxState) -> Result<()> {
        let generation = name.generation;
        let turn = self.folds.latest(session).await?.running_turn().map(|turn| turn.id);
        let mut tx = self.store.lock(session).await?;
        if mark_gone(&mut tx, generation, from).await? == Transition::Stale {
            return Err(Error::Superseded);
        }
        let scope = format!("lost:{generation}");
        tx.append(NewEvent::new(&scope, turn, Body::warning(NoticeCode::SandboxLost, LOST_NOTICE))).await?;
        if turn.is_some() {
            tx.append(NewEvent::new(&scope, turn, Body::note(LOST_NOTE))).await?;
        }
        tx.commit().await?;
        Ok(self.provider.destroy(name).await?)
    }

    /// It waits in the background, so that the model starts work while the dev server is still coming up.
    pub fn announce_preview_when_up(self: &Arc<Self>, session: SessionId, sandbox: Sandbox) {
        let sandboxes = self.clone();
        tokio::spawn(async move {
            if sandbox.probe().await.is_ok_and(|probed| probed.status != 0)
                && let Err(error) = sandboxes.announce(session, &sandbox).await
            {
                tracing::warn!(%error, "the preview will be announced when it is next checked");
            }
        });
    }

    pub fn has_announced_preview(&self, session: &SessionRow) -> bool {
        session.preview_url == Some(self.settings.previews.url_for(&session.preview_key))
    }

    async fn announce(&self, session: SessionId, sandbox: &Sandbox) -> Result<()> {
        let mut tx = self.store.lock(session).await?;
        announce_preview(&mut tx, &self.settings.previews, sandbox.name().generation).await?;
        Ok(tx.commit().await?)
    }
}

/// Logs `preview.ready`, if that sandbox is still the session's and its address has not been announced.
pub async fn announce_preview(tx: &mut SessionTx, previews: &PreviewBase, generation: u64) -> Result<()> {
    let key = tx.preview_key().await?;
    let url = previews.url_for(&key);
    let row = tx.sandbox().await?;
    let is_current = row.state == SandboxState::Running && row.generation == generation;
    if is_current && tx.preview_url().await?.as_ref() != Some(&url) {
        tx.append_next(Body::PreviewReady(PreviewReady { url, port: previews.port_for(&key) })).await?;
    }
    Ok(())
}

/// Takes the sandbox out of use, if there is one, and leaves it to be saved by whoever next looks at it.
pub async fn retire(tx: &mut SessionTx) -> Result<()> {
    let row = tx.sandbox().await?;
    if holds_files(&row) {
        tx.move_sandbox(row.generation, row.state, SandboxState::Retiring).await?;
        tx.release_sandbox().await?;
        tx.append(NewEvent::new(row.generation, None, Body::PreviewStopped(PreviewStopped {}))).await?;
    }
    Ok(())
}

fn holds_files(row: &SandboxRow) -> bool {
    !matches!(row.state, SandboxState::Starting | SandboxState::Gone)
}

async fn mark_gone(tx: &mut SessionTx, generation: u64, from: SandboxState) -> Result<Transition> {
    let moved = tx.move_sandbox(generation, from, SandboxState::Gone).await?;
    if moved == Transition::Made {
        tx.append(NewEvent::new(generation, None, Body::PreviewStopped(PreviewStopped {}))).await?;
    }
    Ok(moved)
}

/// Only a restart can tell that a sandbox's files are gone. To any other call, one that has stopped is gone too.
fn not_yet_lost(error: Error) -> Error {
    match error {
        Error::Sandbox(SandboxError::Gone) => SandboxError::Unreachable("it has stopped".into()).into(),
        error => error,
    }
}
