//! Putting an app to sleep: all of its data is saved first, and only then is its sandbox stopped.

use std::time::Duration;

use siesta_events::{AppState, SleepCause};
use siesta_sandbox::{
    SandboxError,
    app::{AppSandbox, Held},
};
use siesta_store::{AppEpoch, AppRow};

use super::AppRunner;
use crate::Result;

/// An app that has been idle this long makes room for one that waits to wake.
pub const IDLE_ENOUGH_TO_MAKE_ROOM: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Urgency {
    /// A visitor who has come meanwhile keeps it awake, unless it has to move or to give way.
    IfIdle,
    Now,
}

impl AppRunner {
    pub(super) async fn sleep(&self, epoch: AppEpoch, urgency: Urgency) -> Result<()> {
        let mut app = self.row(epoch.project).await?;
        let mut keeps_files = app.state == AppState::Stopping;
        if app.state == AppState::Awake {
            keeps_files = app.sleep_cause != Some(SleepCause::Moving);
            let may_stay_awake = urgency == Urgency::IfIdle && app.sleep_cause == Some(SleepCause::Idle);
            let sandbox = self.ensure_sandbox(epoch).await?;
            self.save_while_serving(&sandbox, epoch).await?;
            let least_idle = self.settings.idle_after.min(IDLE_ENOUGH_TO_MAKE_ROOM);
            if !may_stay_awake {
                sandbox.hold().await?;
            } else if sandbox.hold_if_idle_for(least_idle).await? == Held::InUse {
                return Ok(());
            }
            self.save_all(&sandbox, epoch).await?;
            app = AppRow { state: AppState::Stopping, ..self.row(epoch.project).await? };
        }
        // Nothing fences a provider's `stop`, so this write shows that the row which was read is still this step's.
        self.store.move_app(epoch, app.state, &app.place).await?;
        let sandbox = self.sandbox_of(&app, epoch);
        if keeps_files {
            match self.provider.stop(sandbox.0.name()).await {
                Ok(()) => return Ok(self.store.move_app(epoch, AppState::Asleep, &app.place).await?),
                Err(SandboxError::Gone | SandboxError::Unreachable(_)) => {}
                Err(error) => return Err(error.into()),
            }
        }
        self.store.move_app(epoch, AppState::Gone, &app.place).await?;
        Ok(self.provider.destroy(sandbox.0.name()).await?)
    }

    /// Call this before a hold. Visitors are then not kept waiting for the bulk of the data, or for a store that is down.
    /// If the step is cut short from here on, the next one opens the app again.
    pub(super) async fn save_while_serving(&self, sandbox: &AppSandbox, epoch: AppEpoch) -> Result<()> {
        self.store.move_app(epoch, AppState::Awake, &sandbox.0.name().place).await?;
        self.save_files(sandbox, epoch.project).await.map(drop)
    }

    /// Call this once the app is held. Its databases are then saved as plain files, which owe nothing to a replica.
    pub(super) async fn save_all(&self, sandbox: &AppSandbox, epoch: AppEpoch) -> Result<()> {
        self.save_files(sandbox, epoch.project).await?;
        // A replica that a watcher recorded during that save would count before it, though it is older.
        if self.store.data_files(epoch.project).await?.iter().any(|file| !file.lineage.is_empty()) {
            self.save_files(sandbox, epoch.project).await?;
        }
        self.keep_log(epoch.project, sandbox.status().await?.log).await
    }
}
