//! Starting a sandbox again on the files that it left, after a crash or a power cut.

use std::sync::Arc;

use siesta_events::{Body, NewEvent, NoticeCode, ReplyState, SessionId, payload::PreviewStopped};
use siesta_sandbox::{Sandbox, SandboxError, template::MISSING_MARKER};
use siesta_store::{SandboxState, SessionTx, Transition};

use super::{PING_TIMEOUT, Sandboxes, name_of, not_yet_lost};
use crate::{
    Error, Result,
    lease::while_leased,
    workspaces::{Install, Template, install_packages},
};

const RESTARTED_NOTICE: &str = "The sandbox had stopped, and was started again with all of its files.";
const RESTARTED_NOTE: &str = "The sandbox stopped and was started again. Its files are as they were, but the processes \
                              that you had started are gone.";

impl Sandboxes {
    /// Takes a sandbox that has stopped, or that someone else began to restart. No effect may be open.
    pub(super) async fn restart_sandbox(self: &Arc<Self>, mut tx: SessionTx, session: SessionId) -> Result<()> {
        let row = tx.sandbox().await?;
        let generation = row.generation;
        tx.move_sandbox(generation, row.state, SandboxState::Restarting).await?;
        let epoch = tx.raise_epoch();
        tx.commit().await?;

        let sandbox = self.sandbox(name_of(session, &row)).at_epoch(epoch.number);
        let renew = || self.store.renew_sandbox(session, generation, SandboxState::Restarting);
        let restart = async {
            // It may only have been slow, or be coming back from a put-away that failed.
            let had_stopped = !matches!(tokio::time::timeout(PING_TIMEOUT, sandbox.ping()).await, Ok(Ok(())));
            self.restart_unless_deleted(&sandbox, session).await?;
            let install = self.set_up_again(&sandbox, session).await.map_err(not_yet_lost)?;
            Ok((had_stopped, install))
        };
        let (had_stopped, install) = match while_leased(renew, restart).await {
            Ok(restarted) => restarted,
            Err(Error::Sandbox(SandboxError::Gone)) => {
                return self.record_loss(session, sandbox.name(), SandboxState::Restarting).await;
            }
            Err(error) => {
                let mut tx = self.store.lock_at(epoch).await?;
                tx.release_sandbox().await?;
                tx.commit().await?;
                return Err(error);
            }
        };

        // A model that has finished is not called again just to hear this.
        let fold = self.folds.latest(session).await?;
        let turn = fold.running_turn().filter(|turn| turn.model_calls > 0 && turn.reply != ReplyState::Final);
        let turn = turn.map(|turn| turn.id);
        drop(fold);
        let mut tx = self.store.lock_at(epoch).await?;
        for event in install.events(tx.head()) {
            tx.append(event).await?;
        }
        let moved = tx.move_sandbox(generation, SandboxState::Restarting, SandboxState::Running).await?;
        if moved == Transition::Made && had_stopped {
            let event = |turn, body| NewEvent::new(format!("restarted:{}", epoch.number), turn, body);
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

    /// A delete stops the sandbox and then removes its files, and must find nothing running on them.
    pub(super) async fn restart_unless_deleted(&self, sandbox: &Sandbox, session: SessionId) -> Result<()> {
        // The session of a project that is being deleted is not found.
        self.store.session(session).await?;
        Ok(self.provider.restart(sandbox.name()).await?)
    }

    /// Gives a new guest what the last one held only in memory. The first call tells it the epoch.
    async fn set_up_again(&self, sandbox: &Sandbox, session: SessionId) -> Result<Install> {
        sandbox.ping().await?;
        let session = self.store.session(session).await?;
        self.workspaces.give_env(sandbox, &session).await?;
        let mut install = Install::NotNeeded;
        if self.workspaces.fill_in_for_template(sandbox, &session).await? == Template::Missing {
            install = install_packages(sandbox, &[siesta_verify::MANIFEST.into()]).await?;
        }
        sandbox.start_preview().await?;
        // The marker goes last, so that another try installs again and can still report a failure.
        if install != Install::NotNeeded {
            sandbox.apply(vec![MISSING_MARKER.into()], Vec::new()).await?;
        }
        Ok(install)
    }
}
