//! Work that belongs to no job: resume, put away, delete, and the sweep.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use futures::StreamExt;
use siesta_events::{ProjectId, SessionId};
use siesta_sandbox::{Listed, SandboxError, SandboxName};
use siesta_store::{SandboxInUse, SandboxState, StoreError};
use siesta_telemetry::metrics::METRICS;
use siesta_workflows::{Errand, ErrandOutcome};

use crate::{
    Error, Result, Runtime,
    sandboxes::{Occasion, name_of},
};

const PUT_AWAY_AT_ONCE: usize = 4;
/// How long a resume waits for room after its session was last opened or watched.
const STILL_WANTED: Duration = Duration::from_secs(120);

impl Runtime {
    #[tracing::instrument(skip_all, fields(%errand))]
    pub(crate) async fn run_errand(self: &Arc<Self>, errand: Errand) -> Result<ErrandOutcome> {
        match errand {
            Errand::Resume(session) => self.resume(session).await?,
            Errand::PutAway(session) if self.put_away(session, Occasion::Asked).await? => {}
            Errand::PutAway(_) => return Ok(ErrandOutcome::Busy),
            Errand::Delete(project) => self.delete(project).await?,
        }
        Ok(ErrandOutcome::Done)
    }

    async fn resume(self: &Arc<Self>, session: SessionId) -> Result<()> {
        loop {
            match self.ensure_sandbox(session).await {
                Ok(sandbox) => {
                    // They restart the dev server, which a job's checks may be using. Its next turn or its end gives them.
                    if !self.store.lock(session).await?.is_busy().await? {
                        self.give_env(&sandbox, &self.store.session(session).await?).await?;
                    }
                    self.announce_preview_when_up(session, sandbox);
                }
                Err(Error::Sandbox(SandboxError::NoRoom))
                    if !self.store.lock(session).await?.has_idled(STILL_WANTED).await? =>
                {
                    continue;
                }
                // Nobody waits any more, or a job is at work there and sees to it, or the project has been deleted.
                Err(Error::Sandbox(SandboxError::NoRoom) | Error::Superseded | Error::Store(StoreError::NotFound)) => {}
                Err(error) => return Err(error),
            }
            return Ok(());
        }
    }

    /// The rows go last, because they are the only record of what else is left to remove.
    async fn delete(&self, project: ProjectId) -> Result<()> {
        let sessions = self.store.doomed_sessions(project).await?;
        if sessions.is_empty() {
            return Ok(());
        }
        for session in sessions {
            let row = self.store.lock(session).await?.sandbox().await?;
            self.sandboxes.destroy(&name_of(session, &row)).await?;
        }
        self.history.delete(project).await?;
        Ok(self.store.finish_deleting(project).await?)
    }

    /// One session's trouble does not keep the sweep from the others.
    pub(crate) async fn sweep(self: &Arc<Self>) -> Result<()> {
        let began = std::time::Instant::now();
        self.store.forget_expired().await?;
        for project in self.store.deleting_projects().await? {
            warn_of(self.delete(project).await);
        }
        // Rows first: a sandbox made in between is then only in the listing, where its row is looked up again.
        let in_use = self.store.sandboxes_in_use().await?;
        let listed = self.sandboxes.list().await?;
        let reserved: HashSet<_> = in_use.iter().map(|sandbox| name_of(sandbox.session, &sandbox.row)).collect();
        for Listed { name, .. } in listed.iter().filter(|listed| !reserved.contains(&listed.name)) {
            warn_of(self.destroy_if_unreserved(name).await);
        }
        let listed =
            listed.into_iter().filter(|listed| listed.alive).map(|listed| (listed.name.clone(), listed)).collect();
        let tend = async |sandbox| warn_of(self.tend(sandbox, &listed).await);
        futures::stream::iter(in_use).for_each_concurrent(PUT_AWAY_AT_ONCE, tend).await;
        METRICS.sweep_seconds.observe(began.elapsed().as_secs_f64());
        Ok(())
    }

    async fn tend(
        self: &Arc<Self>,
        SandboxInUse { session, row, idle_for, .. }: SandboxInUse,
        alive: &HashMap<SandboxName, Listed>,
    ) -> Result<()> {
        let name = name_of(session, &row);
        let listed = alive.get(&name);
        let needs_a_look = match row.state {
            SandboxState::Running => listed.is_none(),
            _ if row.attended => return Ok(()),
            _ => true,
        };
        if listed.is_some_and(|listed| listed.expiring) {
            self.store.mark_expiring(session, row.generation).await?;
        }
        if idle_for.is_some_and(|idle| idle >= self.settings.idle_after) {
            self.put_away(session, Occasion::IdleFor(self.settings.idle_after)).await?;
        } else if listed.is_some_and(|listed| listed.leaving) {
            self.put_away(session, Occasion::Asked).await?;
        } else if needs_a_look {
            self.running_sandbox(session).await?;
        }
        Ok(())
    }

    async fn destroy_if_unreserved(&self, name: &SandboxName) -> Result<()> {
        let Ok(session) = name.session.parse::<SessionId>() else { return Ok(()) };
        let row = match self.store.lock(session).await {
            Ok(mut tx) => tx.sandbox().await?,
            Err(StoreError::NotFound) => Default::default(),
            Err(error) => return Err(error.into()),
        };
        let is_elsewhere = row.state != SandboxState::Starting && row.place != name.place;
        if row.state == SandboxState::Gone || row.generation != name.generation || is_elsewhere {
            self.sandboxes.destroy(name).await?;
        }
        Ok(())
    }

    /// For a clean stop, once the worker has drained. A sandbox that cannot be saved is left running, not lost.
    pub async fn put_all_away(self: &Arc<Self>) -> Result<()> {
        let put_away = async |Listed { name, .. }| {
            if let Ok(session) = name.session.parse() {
                match self.put_away(session, Occasion::Shutdown).await {
                    // Its project is being deleted.
                    Err(Error::Store(StoreError::NotFound)) => self.sandboxes.destroy(&name).await?,
                    put_away => _ = put_away?,
                }
            }
            self.destroy_if_unreserved(&name).await
        };
        let listed = futures::stream::iter(self.sandboxes.list().await?);
        listed.map(put_away).buffer_unordered(PUT_AWAY_AT_ONCE).collect::<Vec<_>>().await.into_iter().collect()
    }
}

fn warn_of(result: Result<()>) {
    if let Err(error) = result {
        tracing::warn!(%error, "the sweep left something for its next run");
    }
}
