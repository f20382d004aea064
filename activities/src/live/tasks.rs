//! An app's scheduled tasks. Temporal keeps the times, and each run is one request to the app.

use std::time::Duration;

use siesta_commands::{Scheduled, site_settings::site_url};
use siesta_events::Task;
use siesta_sandbox::status_of;
use siesta_store::{AppEpoch, AppRow};
use siesta_workflows::TaskAddress;

use super::AppRunner;
use crate::{Error, Result};

const TASK_TIMEOUT: Duration = Duration::from_secs(600);

impl AppRunner {
    pub(super) async fn schedule(&self, epoch: AppEpoch) -> Result<()> {
        let app = self.row(epoch.project).await?;
        let tasks = self.tasks_of(&app).await?;
        let count = tasks.len() as u32;
        if count > app.schedule_count {
            self.store.record_schedules(epoch, app.scheduled_release, count).await?;
        }
        let address = |number| TaskAddress { project: app.project, number };
        for (number, task) in (0..).zip(&tasks) {
            if let Scheduled::Refused(why) = self.apps.dispatcher.schedule_task(address(number), task).await? {
                self.log_error(app.project, format!("The task {} in package.json will not run: {why}.", task.name))
                    .await?;
            }
        }
        for number in count..app.schedule_count {
            self.apps.dispatcher.unschedule_task(address(number)).await?;
        }
        Ok(self.store.record_schedules(epoch, app.release, count).await?)
    }

    pub async fn run_task(&self, address: TaskAddress) -> Result<()> {
        let Some(app) = self.store.app(address.project).await?.filter(|app| !app.is_deleting) else {
            return Ok(self.apps.dispatcher.unschedule_task(address).await?);
        };
        // Until the schedules have followed a new release, a number may stand for another task.
        let is_due = !app.owner_is_disabled && app.scheduled_release == app.release;
        let tasks = self.tasks_of(&app).await?;
        let Some(task) = tasks.get(address.number as usize).filter(|_| is_due) else { return Ok(()) };
        let why = match tokio::time::timeout(TASK_TIMEOUT, self.request(&app, task)).await {
            Ok(Ok(200..300)) => return self.log(app.project, format!("The task {} has run.", task.name)).await,
            Ok(Ok(status)) => format!("POST {} was answered with {status}", task.path),
            Ok(Err(error)) => error.to_string(),
            Err(_) => format!("it took more than {} minutes", TASK_TIMEOUT.as_secs() / 60),
        };
        self.log_error(app.project, format!("The task {} failed: {why}.", task.name)).await?;
        Err(Error::Internal("a scheduled task failed, and its app's live log says why".into()))
    }

    async fn tasks_of(&self, app: &AppRow) -> Result<Vec<Task>> {
        let Some(release) = app.release else { return Ok(Vec::new()) };
        Ok(self.server_of(app.project, release).await?.map(|server| server.tasks).unwrap_or_default())
    }

    async fn request(&self, app: &AppRow, task: &Task) -> Result<u16> {
        let url = site_url(&self.previews, &app.address);
        let host = url.split('/').nth(2).unwrap_or_default();
        let request = format!(
            "POST {} HTTP/1.1\r\nHost: {host}\r\nAuthorization: Bearer {}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n",
            task.path,
            self.task_token(app.project)
        );
        let mut connection =
            self.apps.ask(app.project, |sandbox| async move { sandbox.connect(false).await }).await??;
        let status = status_of(&request, &mut connection).await.map_err(|error| Error::Internal(error.to_string()))?;
        // The task may work on while it sends its answer, and the app stays awake for as long as this is open.
        let _ = tokio::io::copy(&mut connection, &mut tokio::io::sink()).await;
        Ok(status)
    }
}
