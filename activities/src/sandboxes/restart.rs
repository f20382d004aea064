//! Starting a sandbox again on the files that it left, after a crash or a power cut.

use std::sync::Arc;

use siesta_events::{Body, NewEvent, NoticeCode, Reply, SessionId, payload::PreviewStopped};
use siesta_sandbox::{Sandbox, SandboxError, template::MISSING_MARKER};
use siesta_store::{SandboxState, SessionRow, SessionTx};

use super::{PACKAGE_FILES, PING_PATIENCE, name_of, workspace};
use crate::{Error, Result, Runtime, folds::Folded, while_leased};

const RESTARTED_NOTICE: &str = "The sandbox had stopped, and was started again with all of its files.";
const RESTARTED_NOTE: &str = "The sandbox stopped and was started again. Its files are as they were, but the processes \
                              that you had started are gone.";

impl Runtime {
    /// Takes a sandbox that has stopped, or that someone else began to restart. No effect may be open.
    pub(super) async fn restart_sandbox(self: &Arc<Self>, mut tx: SessionTx, session: SessionId) -> Result<()> {
        let row = tx.sandbox().await?;
        let generation = row.generation;
        tx.move_sandbox(generation, row.state, SandboxState::Restarting).await?;
        let fence = tx.raise_epoch();
        tx.commit().await?;

        let sandbox = self.sandbox(name_of(session, &row)).at_epoch(fence.epoch);
        let attend = || self.store.attend_sandbox(session, generation, SandboxState::Restarting);
        let restart = async {
            // It may only have been slow, or be coming back from a put-away that failed.
            let had_stopped = !matches!(tokio::time::timeout(PING_PATIENCE, sandbox.ping()).await, Ok(Ok(())));
            self.sandboxes.restart(sandbox.name()).await?;
            self.refit(&sandbox, session).await.map_err(not_yet_lost)?;
            Ok(had_stopped)
        };
        let had_stopped = match while_leased(attend, restart).await {
            Ok(had_stopped) => had_stopped,
            Err(Error::Sandbox(SandboxError::Gone)) => {
                return self.record_loss(session, sandbox.name(), SandboxState::Restarting).await;
            }
            Err(error) => {
                let mut tx = self.store.lock_fenced(fence).await?;
                tx.release_sandbox().await?;
                tx.commit().await?;
                return Err(error);
            }
        };

        // A model that has finished is not called again just to hear this.
        let listening_turn = |fold: &Folded| {
            let turn = fold.jobs.0.iter().find_map(|job| job.running_turn());
            Ok(turn.filter(|turn| turn.model_calls > 0 && turn.reply != Reply::Final).map(|turn| turn.id))
        };
        let turn = self.read(session, listening_turn).await?;
        let mut tx = self.store.lock_fenced(fence).await?;
        if tx.move_sandbox(generation, SandboxState::Restarting, SandboxState::Running).await? && had_stopped {
            let event = |turn, body| NewEvent::new(format!("restarted:{}", fence.epoch), turn, body);
            tx.append(event(None, Body::PreviewStopped(PreviewStopped {}))).await?;
            tx.append(event(turn, Body::info(NoticeCode::SandboxRestarted, RESTARTED_NOTICE))).await?;
            if turn.is_some() {
                tx.append(event(turn, Body::note(RESTARTED_NOTE))).await?;
            }
        }
        tx.commit().await?;
        self.announce_preview_when_up(session, sandbox);
        Ok(())
    }

    /// Gives a new guest what the last one held only in memory. The first call tells it the epoch.
    async fn refit(&self, sandbox: &Sandbox, session: SessionId) -> Result<()> {
        sandbox.ping().await?;
        let session = self.store.session(session).await?;
        self.give_env(sandbox, &session).await?;
        if self.make_up_for_the_template(sandbox, &session).await? {
            self.install_packages(sandbox, &session, &[PACKAGE_FILES[0].into()]).await?;
            sandbox.apply(vec![MISSING_MARKER.into()], Vec::new()).await?;
        }
        Ok(sandbox.start_preview().await?)
    }

    /// A workspace lies over the installed template, and lacks the files that it never changed if that has since been
    /// deleted. Returns whether that is so, in which case it has no packages either.
    pub(super) async fn make_up_for_the_template(&self, sandbox: &Sandbox, session: &SessionRow) -> Result<bool> {
        match sandbox.read(MISSING_MARKER, 0).await {
            Ok(_) => {}
            Err(SandboxError::NotFound(_) | SandboxError::Refused(_)) => return Ok(false),
            Err(error) => return Err(error.into()),
        }
        workspace::write_missing(sandbox, &self.repository(session.project).await?, &session.commit).await?;
        Ok(true)
    }
}

/// Only a restart can tell that a sandbox's files are gone. To any other call, one that has stopped is gone too.
pub(super) fn not_yet_lost(error: Error) -> Error {
    match error {
        Error::Sandbox(SandboxError::Gone) => SandboxError::Unreachable("it has stopped".into()).into(),
        error => error,
    }
}
