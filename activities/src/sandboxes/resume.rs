//! Making a session's sandbox, from its history and its latest save.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use siesta_events::{Body, NewEvent, NoticeCode, SessionId, UserId, clip};
use siesta_sandbox::{Sandbox, SandboxError, SandboxName, proto};
use siesta_store::{SandboxState, SessionRow, Snapshot};
use siesta_workflows::JobAddress;
use tracing::Instrument;

use super::Occasion;
use crate::{Error, Result, Runtime, folds::Folded, while_leased};

pub const PACKAGE_FILES: &[&str] = &["package.json", "package-lock.json"];
/// A sandbox that takes longer is looked into.
const PROMPT_ANSWER: Duration = Duration::from_secs(2);
const INSTALL_DEADLINE: Duration = Duration::from_secs(600);
const ASK_FOR_ROOM_EVERY: Duration = Duration::from_millis(500);
/// Then the step ends, to be taken again. Waiting jobs could otherwise fill every slot, and stall those that hold the
/// sandboxes.
const WAIT_FOR_ROOM: Duration = Duration::from_secs(5);
/// A sandbox that was just resumed is not idle, though no job has reached it yet.
const IDLE_ENOUGH_TO_MAKE_ROOM: Duration = Duration::from_secs(3);

impl Runtime {
    /// What most steps begin with. A cancel cuts the wait for a new sandbox short. Nothing is done, or paid for, on a
    /// full disk.
    pub(crate) async fn session_with_sandbox(self: &Arc<Self>, address: JobAddress) -> Result<(SessionRow, Sandbox)> {
        let ready = async {
            self.require_room()?;
            let session = self.store.session(address.session).await?;
            if session.sandbox_is_expiring {
                Box::pin(self.put_away(session.id, Occasion::Expiring)).await?;
            } else if let Some(sandbox) = self.sandbox_of(&session)
                && let Ok(Ok(())) = tokio::time::timeout(PROMPT_ANSWER, sandbox.require_room()).await
            {
                return Ok((session, sandbox));
            }
            let sandbox = self.ensure_sandbox(address.session).await?;
            sandbox.require_room().await?;
            Ok((self.store.session(address.session).await?, sandbox))
        };
        self.unless_cancelled(address, ready).await
    }

    /// Safe to cancel: a start that has begun is finished in the background.
    pub(crate) async fn ensure_sandbox(self: &Arc<Self>, session: SessionId) -> Result<Sandbox> {
        // Hosts can fill up between being asked and being used, and one wait gets one notice.
        let mut first_generation = None;
        let began = Instant::now();
        loop {
            if let Some(sandbox) = self.running_sandbox(session).await? {
                return Ok(sandbox);
            }
            let SessionRow { owner, owner_is_operator, .. } = self.store.session(session).await?;
            let share = if owner_is_operator { u32::MAX } else { self.settings.user_limits.sandboxes };
            let mut tx = self.store.lock(session).await?;
            // A new guest would say of the open call that it never started, which may not be so.
            if tx.has_open_effect().await? {
                return Err(Error::Superseded);
            }
            let row = tx.sandbox().await?;
            if row.state != SandboxState::Gone {
                continue;
            }
            let reserved = match self.sandboxes.has_room() {
                true => tx.reserve_sandbox(self.settings.max_sandboxes, owner, share).await?,
                false => None,
            };
            let first_generation = *first_generation.get_or_insert(row.generation);
            tx.commit().await?;
            let runtime = self.clone();
            let work = async move {
                let started = match reserved {
                    Some(generation) => runtime.start_sandbox(session, generation, row.snapshot).await,
                    None => Err(SandboxError::NoRoom.into()),
                };
                match started {
                    Err(Error::Sandbox(SandboxError::NoRoom)) if began.elapsed() < WAIT_FOR_ROOM => {
                        runtime.wait_for_room(session, owner, share, first_generation).await
                    }
                    started => started,
                }
            };
            tokio::spawn(work.in_current_span()).await.map_err(|error| Error::Internal(error.to_string()))??;
        }
    }

    async fn wait_for_room(
        self: &Arc<Self>,
        session: SessionId,
        owner: UserId,
        share: u32,
        generation: u64,
    ) -> Result<()> {
        let mut in_use = self.store.sandboxes_in_use().await?;
        // An owner who has their whole share gains nothing from another's going.
        if in_use.iter().filter(|other| other.owner == owner).count() >= share as usize {
            in_use.retain(|other| other.owner == owner);
        }
        for idle in in_use.iter().filter(|other| other.idle_for.is_some_and(|idle| idle >= IDLE_ENOUGH_TO_MAKE_ROOM)) {
            match self.put_away(idle.session, Occasion::IdleFor(IDLE_ENOUGH_TO_MAKE_ROOM)).await {
                Ok(true) => return Ok(()),
                Ok(false) => {}
                Err(error) => tracing::warn!(%error, session = %idle.session, "an idle sandbox could not make room"),
            }
        }
        let notice = Body::info(
            NoticeCode::WaitingForSandbox,
            "Every sandbox is in use. This one starts as soon as there is room.",
        );
        self.store.append(session, NewEvent::new(format!("waiting:{generation}"), None, notice)).await?;
        tokio::time::sleep(ASK_FOR_ROOM_EVERY).await;
        Ok(())
    }

    async fn start_sandbox(
        self: &Arc<Self>,
        session: SessionId,
        generation: u64,
        snapshot: Option<Snapshot>,
    ) -> Result<()> {
        let mut name = SandboxName::new(session, generation);
        let attend = || self.store.attend_sandbox(session, generation, SandboxState::Starting);
        let make = async {
            name.place = self.sandboxes.create(&name).await?;
            self.fill(&self.sandbox(name.clone()), session, snapshot).await
        };
        let filled = while_leased(attend, make).await;

        self.store.mark_active(session).await?;
        let mut tx = self.store.lock(session).await?;
        let moved = match filled {
            Ok(()) => tx.place_sandbox(generation, &name.place).await?,
            Err(_) => tx.move_sandbox(generation, SandboxState::Starting, SandboxState::Gone).await?,
        };
        tx.commit().await?;
        if moved && filled.is_ok() {
            self.announce_preview_when_up(session, self.sandbox(name));
        } else {
            self.sandboxes.destroy(&name).await?;
        }
        filled
    }

    async fn fill(&self, sandbox: &Sandbox, session: SessionId, snapshot: Option<Snapshot>) -> Result<()> {
        let session = self.store.session(session).await?;
        let look = |fold: &Folded| Ok((fold.grants.granted.clone(), fold.conversation.attachments.clone()));
        let (grants, images) = self.read(session.id, look).await?;
        self.open_granted_hosts(grants, sandbox).await?;
        self.give_env(sandbox, &session).await?;
        self.give_images(sandbox, session.project, images).await?;
        let shelf = snapshot.as_ref().and_then(|snapshot| snapshot.shelf.as_ref());
        let written = Box::pin(self.restore_workspace(sandbox, &session, shelf)).await?;
        self.install_packages(sandbox, &session, &written).await?;
        Ok(sandbox.start_preview().await?)
    }

    /// Only if `written` holds a file that names them, which is what it returns.
    pub(crate) async fn install_packages(
        &self,
        sandbox: &Sandbox,
        session: &SessionRow,
        written: &[String],
    ) -> Result<bool> {
        if !written.iter().any(|path| PACKAGE_FILES.contains(&path.as_str())) {
            return Ok(false);
        }
        let install = proto::Run {
            command: "npm install --no-save".into(),
            timeout_ms: INSTALL_DEADLINE.as_millis() as u64,
            keep_bytes: 1000,
            ..Default::default()
        };
        let finished = sandbox.run(install).await?.finish().await?.unless_disk_was_full()?;
        if !finished.succeeded() {
            let text = format!(
                "The project's packages could not be installed:\n{}",
                clip(finished.plain_output().trim(), 1500)
            );
            let mut tx = self.store.lock(session.id).await?;
            let scope = format!("install:{}", tx.head());
            tx.append(NewEvent::new(&scope, None, Body::note(format!("{text}\nMend that, and run `npm install`."))))
                .await?;
            tx.append(NewEvent::new(&scope, None, Body::warning(NoticeCode::InstallFailed, text))).await?;
            tx.commit().await?;
        }
        Ok(true)
    }
}
