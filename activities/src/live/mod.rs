//! Runs published apps that have a server. `workflows/src/app_steps.rs` picks an app's next step, and this takes it.
//!
//! Every step may be taken again. Each begins by raising the app's epoch, which its row and its guest both check.

mod launch;
mod mail;
mod pace;
mod past;
mod release;
mod saving;
mod sleep;
mod sweep;
mod tasks;
mod wake;
mod watcher;

use std::{sync::Arc, time::Duration};

use chrono::{TimeDelta, Utc};
use siesta_commands::live::LiveApps;
use siesta_events::{AppState, Body, NewEvent, NoticeCode, ProjectId};
use siesta_history::History;
use siesta_sandbox::{PreviewBase, SandboxProvider, app::AppSandbox, blob_id};
use siesta_store::{AppEpoch, AppRow, Change, ChangeEnd, LogEntry, Sealer, Store, StoreError};
use siesta_workflows::{AppFacts, AppStep, AppStepInput, OpenChange, next_app_step};

use crate::{Error, Mailer, Result, disk::DataDisk, error::Remedy};

#[derive(Clone)]
pub struct AppSettings {
    pub idle_after: Duration,
    pub max_awake: u32,
    pub max_data_bytes: u64,
    /// It is `None` if the operator has named no mail server.
    pub mailer: Option<Mailer>,
}

pub struct AppRunner {
    pub apps: LiveApps,
    pub store: Store,
    pub history: Arc<History>,
    pub provider: Arc<dyn SandboxProvider>,
    pub sealer: Sealer,
    pub previews: PreviewBase,
    pub disk: DataDisk,
    pub settings: AppSettings,
    /// How long a change waits for what is down.
    pub outage: TimeDelta,
}

impl AppRunner {
    pub async fn next(&self, project: ProjectId) -> Result<AppStep> {
        let Some(app) = self.store.app(project).await?.filter(|app| !app.is_deleting) else { return Ok(AppStep::Done) };
        let change = self.store.open_change(project).await?.map(|open| match open.change {
            Change::Release(_) => OpenChange::Release(open.state),
            Change::RestoreTo(_) => OpenChange::Restore,
        });
        // Trying again and again would keep such an app from sleeping, and from the release that may mend it.
        let cannot_wake = app.trouble.as_deref() == Some(wake::CANNOT_WAKE);
        let is_launched = app.launched == Some(self.published_launch_id(&app));
        Ok(next_app_step(&AppFacts {
            state: app.state,
            is_wanted: app.is_wanted && !(cannot_wake && change.is_some()),
            should_sleep: app.sleep_cause.is_some(),
            has_stale_launch: app.state == AppState::Awake && !is_launched && !cannot_wake,
            has_stale_schedules: app.scheduled_release != app.release,
            change,
        }))
    }

    /// Takes the step if the app still calls for it, and answers with the next.
    #[tracing::instrument(skip_all, fields(project = %input.project, step = %input.step))]
    pub async fn take(&self, input: AppStepInput) -> Result<AppStep> {
        let AppStepInput { project, step } = input;
        let epoch = match self.store.take_over_app(project).await {
            Err(StoreError::NotFound) => return Ok(AppStep::Done),
            epoch => epoch?,
        };
        let due = self.next(project).await?;
        // A new workflow asks just once for the schedules, which Temporal may have lost, whatever else is due by then.
        if due != step && (step != AppStep::Schedule || due == AppStep::Done) {
            return Ok(due);
        }
        let taken = match step {
            AppStep::WakeQuickly | AppStep::Wake => Box::pin(self.wake(epoch)).await.map(drop),
            AppStep::TryRelease => Box::pin(self.try_release(epoch)).await,
            AppStep::Switch => Box::pin(self.switch(epoch)).await,
            AppStep::UndoSwitch => Box::pin(self.undo_switch(epoch)).await,
            AppStep::RestoreData => Box::pin(self.restore_data(epoch)).await,
            AppStep::Schedule => Box::pin(self.schedule(epoch)).await,
            AppStep::Sleep => Box::pin(self.sleep(epoch, sleep::Urgency::IfIdle)).await,
            AppStep::Wait | AppStep::Done => Ok(()),
        };
        if let Err(error) = taken {
            self.end_change_unless_retryable(epoch, step, error).await?;
        }
        self.next(project).await
    }

    /// Ends the open change if waiting cannot mend what stopped it. Any other error comes back, for another try.
    async fn end_change_unless_retryable(&self, epoch: AppEpoch, step: AppStep, error: Error) -> Result<()> {
        let is_its_step = matches!(step, AppStep::TryRelease | AppStep::Switch | AppStep::RestoreData);
        let Some(change) = self.store.open_change(epoch.project).await? else { return Err(error) };
        let is_overdue = Utc::now() - change.created_at > self.outage.max(TimeDelta::minutes(1));
        let is_lasting = is_its_step && error.remedy() == Remedy::GiveUp;
        if !is_overdue && !is_lasting {
            return Err(error);
        }
        // The error may name the app's files, so it goes only to the live log.
        self.log_error(epoch.project, format!("Siesta could not go on: {error}.")).await?;
        let why = "Siesta could not go on. The live log says why.".into();
        self.end_change(epoch, &change, ChangeEnd::Failed(why)).await
    }

    async fn row(&self, project: ProjectId) -> Result<AppRow> {
        Ok(self.store.app(project).await?.ok_or(StoreError::NotFound)?)
    }

    fn sandbox_of(&self, app: &AppRow, epoch: AppEpoch) -> AppSandbox {
        AppSandbox(self.apps.sandbox(app.project, app.generation, &app.place).0.at_epoch(epoch.number))
    }

    async fn tell_owner(&self, project: ProjectId, trouble: &str) -> Result<()> {
        let Some(release) = self.store.published_release(project).await? else { return Ok(()) };
        // The key refuses a second notice of the same trouble in the same hour.
        let scope = format!("live:{}:{}:{}", release.id, Utc::now().timestamp() / 3600, blob_id(trouble.as_bytes()));
        let notice = NewEvent::new(scope, None, Body::warning(NoticeCode::LiveAppTrouble, trouble));
        Ok(self.store.append(release.session, notice).await.map(drop)?)
    }

    async fn log(&self, project: ProjectId, text: String) -> Result<()> {
        Ok(self.store.append_to_live_log(project, &[LogEntry { at: Utc::now(), is_error: false, text }]).await?)
    }

    async fn log_error(&self, project: ProjectId, text: String) -> Result<()> {
        Ok(self.store.append_to_live_log(project, &[LogEntry { at: Utc::now(), is_error: true, text }]).await?)
    }
}
