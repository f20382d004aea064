//! Work that belongs to no job: resume, put away, delete, and the sweep.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use futures::StreamExt;
use siesta_events::{ProjectId, SessionId};
use siesta_history::History;
use siesta_sandbox::{Listed, SandboxError, SandboxName, SandboxProvider};
use siesta_store::{SandboxInUse, SandboxState, Store, StoreError};
use siesta_telemetry::metrics::METRICS;
use siesta_workflows::{Maintenance, MaintenanceOutcome, SweepReport};

use crate::{
    Error, Result,
    live::AppRunner,
    sandboxes::{PutAwayCause, Sandboxes, name_of},
};

const PUT_AWAY_AT_ONCE: usize = 4;
/// How long a resume waits for room after its session was last opened or watched.
const STILL_WANTED: Duration = Duration::from_secs(120);

pub struct Maintainer {
    pub store: Store,
    pub history: Arc<History>,
    pub provider: Arc<dyn SandboxProvider>,
    pub sandboxes: Arc<Sandboxes>,
    pub apps: Arc<AppRunner>,
    pub idle_after: Duration,
}

/// What the sweep did about one sandbox or project.
enum Swept {
    Nothing,
    PutAway,
    Recovered,
    Destroyed,
    DeletedProject,
}

impl Maintainer {
    #[tracing::instrument(skip_all, fields(work = work.workflow_id()))]
    pub async fn run(&self, work: Maintenance) -> Result<MaintenanceOutcome> {
        let outcome = match work {
            Maintenance::Resume(session) => self.resume(session).await.map(|()| MaintenanceOutcome::Done),
            Maintenance::PutAway(session) => self.sandboxes.put_away(session, PutAwayCause::Asked).await,
            Maintenance::Delete(project) => self.delete(project).await.map(|()| MaintenanceOutcome::Done),
        };
        outcome.inspect_err(|error| tracing::warn!(%error, "maintenance failed"))
    }

    async fn resume(&self, session: SessionId) -> Result<()> {
        loop {
            match self.sandboxes.ensure_running(session).await {
                Ok(sandbox) => {
                    self.sandboxes.give_env_unless_busy(session).await?;
                    self.sandboxes.announce_preview_when_up(session, sandbox);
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
        let sessions = self.store.sessions_to_delete(project).await?;
        if sessions.is_empty() {
            return Ok(());
        }
        for session in sessions {
            let row = self.store.lock(session).await?.sandbox().await?;
            self.provider.destroy(&name_of(session, &row)).await?;
        }
        self.apps.delete(project).await?;
        self.history.delete(project).await?;
        Ok(self.store.finish_deleting(project).await?)
    }

    /// One session's trouble does not keep the sweep from the others.
    pub async fn sweep(&self) -> Result<SweepReport> {
        let began = std::time::Instant::now();
        let swept = self.sweep_all().await.inspect_err(|error| tracing::warn!(%error, "the sweep failed"))?;
        let mut report = SweepReport::default();
        for swept in swept {
            match swept {
                Ok(Swept::Nothing) => {}
                Ok(Swept::PutAway) => report.put_away += 1,
                Ok(Swept::Recovered) => report.recovered += 1,
                Ok(Swept::Destroyed) => report.destroyed += 1,
                Ok(Swept::DeletedProject) => report.deleted_projects += 1,
                Err(error) => {
                    tracing::warn!(%error, "the sweep left something for its next run");
                    report.failed += 1;
                }
            }
        }
        METRICS.sweep_seconds.observe(began.elapsed().as_secs_f64());
        Ok(report)
    }

    async fn sweep_all(&self) -> Result<Vec<Result<Swept>>> {
        let mut swept = Vec::new();
        self.store.forget_expired().await?;
        for project in self.store.deleting_projects().await? {
            swept.push(self.delete(project).await.map(|()| Swept::DeletedProject));
        }
        // Rows come first: a sandbox made in between is then only in the listing, where its row is looked up again.
        let in_use = self.store.sandboxes_in_use().await?;
        let (live, listed): (Vec<_>, Vec<_>) =
            self.provider.list().await?.into_iter().partition(|listed| listed.name.is_live());
        for listed in &live {
            let is_destroyed = self.apps.sweep_sandbox(listed).await;
            swept.push(is_destroyed.map(|is_destroyed| if is_destroyed { Swept::Destroyed } else { Swept::Nothing }));
        }
        let reserved: HashSet<_> = in_use.iter().map(|sandbox| name_of(sandbox.session, &sandbox.row)).collect();
        for Listed { name, .. } in listed.iter().filter(|listed| !reserved.contains(&listed.name)) {
            swept.push(self.destroy_if_unreserved(name).await);
        }
        let alive =
            listed.into_iter().filter(|listed| listed.alive).map(|listed| (listed.name.clone(), listed)).collect();
        let sweeping = futures::stream::iter(in_use).map(|sandbox| self.sweep_sandbox(sandbox, &alive));
        swept.extend(sweeping.buffer_unordered(PUT_AWAY_AT_ONCE).collect::<Vec<_>>().await);
        swept.push(self.apps.prune_some().await.map(|()| Swept::Nothing));
        Ok(swept)
    }

    async fn sweep_sandbox(
        &self,
        SandboxInUse { session, row, idle_for, .. }: SandboxInUse,
        alive: &HashMap<SandboxName, Listed>,
    ) -> Result<Swept> {
        let listed = alive.get(&name_of(session, &row));
        let is_running = row.state == SandboxState::Running;
        if !is_running && row.is_leased {
            return Ok(Swept::Nothing);
        }
        if listed.is_some_and(|listed| listed.expiring) {
            self.store.mark_expiring(session, row.generation).await?;
        }
        let cause = if idle_for.is_some_and(|idle| idle >= self.idle_after) {
            PutAwayCause::IdleFor(self.idle_after)
        } else if listed.is_some_and(|listed| listed.leaving) {
            PutAwayCause::Asked
        } else if is_running && listed.is_some() {
            return Ok(Swept::Nothing);
        } else {
            self.sandboxes.running(session).await?;
            return Ok(Swept::Recovered);
        };
        Ok(match self.sandboxes.put_away(session, cause).await? {
            MaintenanceOutcome::Done => Swept::PutAway,
            MaintenanceOutcome::Busy => Swept::Nothing,
        })
    }

    async fn destroy_if_unreserved(&self, name: &SandboxName) -> Result<Swept> {
        let Ok(session) = name.owner.parse::<SessionId>() else { return Ok(Swept::Nothing) };
        let row = match self.store.lock(session).await {
            Ok(mut tx) => tx.sandbox().await?,
            Err(StoreError::NotFound) => Default::default(),
            Err(error) => return Err(error.into()),
        };
        let is_elsewhere = row.state != SandboxState::Starting && row.place != name.place;
        if row.state == SandboxState::Gone || row.generation != name.generation || is_elsewhere {
            self.provider.destroy(name).await?;
            return Ok(Swept::Destroyed);
        }
        Ok(Swept::Nothing)
    }

    pub async fn put_all_away(&self) -> Result<()> {
        let put_away = async |listed: Listed| {
            if listed.name.is_live() {
                return self.apps.stop_for_shutdown(&listed).await;
            }
            let name = listed.name;
            if let Ok(session) = name.owner.parse() {
                match self.sandboxes.put_away(session, PutAwayCause::Shutdown).await {
                    // Its project is being deleted.
                    Err(Error::Store(StoreError::NotFound)) => self.provider.destroy(&name).await?,
                    put_away => _ = put_away?,
                }
            }
            self.destroy_if_unreserved(&name).await.map(drop)
        };
        let listed = futures::stream::iter(self.provider.list().await?);
        listed.map(put_away).buffer_unordered(PUT_AWAY_AT_ONCE).collect::<Vec<_>>().await.into_iter().collect()
    }
}
