//! Making a session's sandbox, from its history and its latest save.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use siesta_events::{Body, NewEvent, NoticeCode, SessionId, UserId};
use siesta_sandbox::{Sandbox, SandboxError, SandboxName};
use siesta_store::{Capacity, SandboxState, SessionRow, Snapshot, Transition};
use siesta_workflows::MaintenanceOutcome;
use tracing::Instrument;

use super::{PutAwayCause, Sandboxes};
use crate::{
    Error, Result,
    lease::while_leased,
    workspaces::{Install, install_over_template},
};

/// A sandbox that takes longer is looked into.
const QUICK_ANSWER_TIMEOUT: Duration = Duration::from_secs(2);
const ASK_FOR_ROOM_EVERY: Duration = Duration::from_millis(500);
/// Then the step ends, to be taken again. Waiting jobs could otherwise fill every slot, and stall those that hold the
/// sandboxes.
const WAIT_FOR_ROOM: Duration = Duration::from_secs(5);
/// A sandbox that was just resumed is not idle, though no job has reached it yet.
const IDLE_ENOUGH_TO_MAKE_ROOM: Duration = Duration::from_secs(3);

impl Sandboxes {
    /// The session and its sandbox, which is made if need be. Nothing is done, or paid for, on a full disk.
    pub async fn ready_for_work(self: &Arc<Self>, id: SessionId) -> Result<(SessionRow, Sandbox)> {
        self.settings.disk.require_room()?;
        let session = self.store.session(id).await?;
        if session.sandbox.as_ref().is_some_and(|running| running.is_expiring) {
            Box::pin(self.put_away(id, PutAwayCause::Expiring)).await?;
        } else if let Some(sandbox) = self.of(&session)
            && let Ok(Ok(())) = tokio::time::timeout(QUICK_ANSWER_TIMEOUT, sandbox.require_room()).await
        {
            return Ok((session, sandbox));
        }
        let sandbox = self.ensure_running(id).await?;
        sandbox.require_room().await?;
        Ok((self.store.session(id).await?, sandbox))
    }

    /// This is safe to cancel: a start that has begun is finished in the background.
    pub async fn ensure_running(self: &Arc<Self>, session: SessionId) -> Result<Sandbox> {
        // Hosts can fill up between being asked and being used, and one wait gets one notice.
        let mut first_generation = None;
        let began = Instant::now();
        loop {
            if let Some(sandbox) = self.running(session).await? {
                return Ok(sandbox);
            }
            let SessionRow { owner, owner_is_operator, .. } = self.store.session(session).await?;
            let share = if owner_is_operator { u32::MAX } else { self.settings.max_per_user };
            let mut tx = self.store.lock(session).await?;
            // A new guest would say of the open call that it never started, which may not be so.
            if tx.state().has_open_effect() {
                return Err(Error::Superseded);
            }
            let row = tx.sandbox().await?;
            if row.state != SandboxState::Gone {
                continue;
            }
            let capacity = Capacity { in_all: self.settings.max_sandboxes, share, provider_room: self.provider.room() };
            let reserved = tx.reserve_sandbox(owner, capacity).await?;
            let first_generation = *first_generation.get_or_insert(row.generation);
            tx.commit().await?;
            let sandboxes = self.clone();
            let work = async move {
                let started = match reserved {
                    Some(generation) => sandboxes.start_sandbox(session, generation, row.snapshot).await,
                    None => Err(SandboxError::NoRoom.into()),
                };
                match started {
                    Err(Error::Sandbox(SandboxError::NoRoom)) if began.elapsed() < WAIT_FOR_ROOM => {
                        sandboxes.wait_for_room(session, owner, share, first_generation).await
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
            match self.put_away(idle.session, PutAwayCause::IdleFor(IDLE_ENOUGH_TO_MAKE_ROOM)).await {
                Ok(MaintenanceOutcome::Done) => return Ok(()),
                Ok(MaintenanceOutcome::Busy) => {}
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
        let renew = || self.store.renew_sandbox(session, generation, SandboxState::Starting);
        let make = async {
            name.place = self.provider.create(&name).await?;
            self.fill(&self.sandbox(name.clone()), session, snapshot).await
        };
        let filled = while_leased(renew, make).await;

        self.store.mark_active(session).await?;
        let mut tx = self.store.lock(session).await?;
        let moved = match &filled {
            Ok(install) => {
                for event in install.events(tx.head()) {
                    tx.append(event).await?;
                }
                tx.place_sandbox(generation, &name.place).await?
            }
            Err(_) => tx.move_sandbox(generation, SandboxState::Starting, SandboxState::Gone).await?,
        };
        tx.commit().await?;
        if moved == Transition::Made && filled.is_ok() {
            self.announce_preview_when_up(session, self.sandbox(name));
        } else {
            self.provider.destroy(&name).await?;
        }
        filled.map(drop)
    }

    async fn fill(&self, sandbox: &Sandbox, session: SessionId, snapshot: Option<Snapshot>) -> Result<Install> {
        let session = self.store.session(session).await?;
        let fold = self.folds.latest(session.id).await?;
        let grants = fold.grants.clone();
        let images = fold.conversation.attachments.clone();
        drop(fold);
        self.grant(sandbox, &grants).await?;
        self.workspaces.give_env(sandbox, &session).await?;
        self.workspaces.give_images(sandbox, session.project, images).await?;
        let shelf = snapshot.as_ref().and_then(|snapshot| snapshot.shelf.as_ref());
        let written = Box::pin(self.workspaces.restore(sandbox, &session, shelf)).await?;
        let install = install_over_template(sandbox, written).await?;
        sandbox.start_preview().await?;
        Ok(install)
    }
}
