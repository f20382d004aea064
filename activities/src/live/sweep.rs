//! What the sweep, a delete and a clean stop do about live apps.

use siesta_events::{AppState, JobId, ProjectId, SleepCause};
use siesta_sandbox::{Listed, SandboxName};
use siesta_workflows::{AppStep, AppStepInput, TaskAddress};

use super::{AppRunner, release::TRIAL, sleep::Urgency};
use crate::Result;

const ID_LENGTH: usize = 36;

impl AppRunner {
    /// Sees to one listed sandbox of a live app or of a trial. Returns whether it was destroyed.
    pub async fn sweep_sandbox(&self, listed: &Listed) -> Result<bool> {
        let is_stray = match listed.name.live_owner().unwrap_or_default().parse() {
            Ok(project) => self.is_given_up(project, listed).await?,
            Err(_) => self.is_trial_over(&listed.name).await?,
        };
        if is_stray {
            self.provider.destroy(&listed.name).await?;
        }
        Ok(is_stray)
    }

    async fn is_given_up(&self, project: ProjectId, listed: &Listed) -> Result<bool> {
        let generation = listed.name.generation;
        if listed.leaving {
            self.store.forget_sleeping_sandbox(project, generation).await?;
        }
        let Some(app) = self.store.app(project).await? else { return Ok(true) };
        let is_elsewhere = app.state != AppState::Starting && app.place != listed.name.place;
        if app.state == AppState::Gone || app.generation != generation || is_elsewhere {
            return Ok(true);
        }
        if listed.leaving {
            self.store.ask_app_to_sleep(project, generation, SleepCause::Moving).await?;
            self.apps.dispatcher.wake_app(project).await?;
        }
        Ok(false)
    }

    async fn is_trial_over(&self, name: &SandboxName) -> Result<bool> {
        let ids = name.live_owner().and_then(|owner| owner.strip_prefix(TRIAL)?.split_at_checked(ID_LENGTH));
        let ids =
            ids.and_then(|(project, change)| Some((project.parse().ok()?, change.get(1..)?.parse::<JobId>().ok()?)));
        let Some((project, change)) = ids else { return Ok(false) };
        Ok(self.store.change(project, change).await?.is_none_or(|change| change.state.has_ended()))
    }

    /// Removes all that a project which is being deleted has outside Postgres and the object store.
    pub async fn delete(&self, project: ProjectId) -> Result<()> {
        let Some(app) = self.store.app(project).await? else { return Ok(()) };
        // A step that is under way can record nothing more, and nor can a watcher.
        let epoch = self.store.take_over_app(project).await?;
        self.store.move_app(epoch, AppState::Gone, &app.place).await?;
        self.provider.destroy(self.sandbox_of(&app, epoch).0.name()).await?;
        for number in 0..app.schedule_count {
            self.apps.dispatcher.unschedule_task(TaskAddress { project, number }).await?;
        }
        // Its workflow finds it deleted, and ends.
        Ok(self.apps.dispatcher.wake_app(project).await?)
    }

    /// For a clean stop, when no worker takes steps any more. An app is saved and stopped whatever it is doing.
    pub async fn stop_for_shutdown(&self, listed: &Listed) -> Result<()> {
        let Ok(project) = listed.name.live_owner().unwrap_or_default().parse() else {
            return Ok(self.provider.destroy(&listed.name).await?);
        };
        if self.next(project).await? == AppStep::UndoSwitch {
            self.take(AppStepInput { project, step: AppStep::UndoSwitch }).await?;
        }
        if self.sweep_sandbox(listed).await? || self.row(project).await?.state == AppState::Asleep {
            return Ok(());
        }
        self.sleep(self.store.take_over_app(project).await?, Urgency::Now).await
    }
}
