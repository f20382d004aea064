//! Releasing: a trial on a copy of the data, and then a switch that visitors only wait through.

use siesta_commands::site_settings::published;
use siesta_events::{JobId, Loss, ProjectId, ServerRelease};
use siesta_sandbox::{Inspection, Sandbox, SandboxName, app::AppSandbox, proto};
use siesta_store::{AppEpoch, Change, ChangeEnd, ChangeRow, StoreError, Transition};

use super::{AppRunner, launch::Purpose};
use crate::{Error, Result};

/// The owner of a trial's sandbox is this, and then its project and its change.
pub const TRIAL: &str = "trial-";
/// A switch that is cut short this often may be what brings its worker or its host down.
const MAX_SWITCHES: u32 = 5;
const STOPPED: &str = "It was stopped.";
const DOES_NOT_START: &str = "It does not start with the live data. The live log says why.";

impl AppRunner {
    pub(super) async fn try_release(&self, epoch: AppEpoch) -> Result<()> {
        let (change, release, server) = self.open_release(epoch.project).await?;
        // The app runs during the trial, because no other step can wake it until this one has ended.
        let live = self.wake_for_release(epoch).await?;
        self.save_files(&live, epoch.project).await?;
        self.save_replicas(&live, epoch.project).await?;
        if self.store.data_files(epoch.project).await?.is_empty() {
            return self.end_change(epoch, &change, ChangeEnd::Tried).await;
        }

        let name = SandboxName::live(format!("{TRIAL}{}-{}", epoch.project, change.id), epoch.number);
        let place = self.provider.create(&name).await?;
        let trial = AppSandbox(Sandbox::new(self.provider.clone(), name.at(place)));
        let tried = async {
            self.provider.disconnect(trial.0.name()).await?;
            self.fill_with_data(&trial, epoch.project).await?;
            self.stage(&trial, epoch.project, release, &server).await?;
            self.start_and_judge(&trial, epoch.project, &change, release, server, Purpose::Trial).await
        };
        let tried = tried.await;
        self.discard(&trial);
        self.end_change(epoch, &change, tried?.unwrap_or(ChangeEnd::Tried)).await
    }

    pub(super) async fn switch(&self, epoch: AppEpoch) -> Result<()> {
        let project = epoch.project;
        let (change, release, server) = self.open_release(project).await?;
        let sandbox = self.wake_for_release(epoch).await?;
        self.stage(&sandbox, project, release, &server).await?;
        self.save_while_serving(&sandbox, epoch).await?;

        sandbox.hold().await?;
        self.save_all(&sandbox, epoch).await?;
        if self.store.begin_switch(epoch, change.id).await? == Transition::Stale {
            return self.end_change(epoch, &change, ChangeEnd::Failed(STOPPED.into())).await;
        }
        // It is judged again, as visitors may have written what the trial's copy lacked.
        let launch = self.launch_id(&self.row(project).await?, release);
        if let Some(end) = self.start_and_judge(&sandbox, project, &change, release, server, Purpose::Switch).await? {
            return self.end_change(epoch, &change, end).await;
        }

        let release = self.store.release(project, release).await?.ok_or(StoreError::NotFound)?;
        let mut tx = self.store.lock(release.session).await?;
        tx.serve_release(project, Some(release.id)).await?;
        if tx.finish_switch(epoch, change.id).await? == Transition::Stale {
            drop(tx);
            return self.end_change(epoch, &change, ChangeEnd::Failed(STOPPED.into())).await;
        }
        let address = tx.site_address(project).await?;
        tx.append_next(published(&self.previews, &address, &release)).await?;
        tx.commit().await?;
        sandbox.open().await?;
        self.store.record_launch(epoch, &launch).await?;
        self.log(project, format!("Commit {} is live.", &release.commit.as_str()[..7])).await
    }

    pub(super) async fn undo_switch(&self, epoch: AppEpoch) -> Result<()> {
        let (change, ..) = self.open_release(epoch.project).await?;
        let gave_up = ChangeEnd::Failed(format!("The switch to it was cut short {MAX_SWITCHES} times."));
        self.end_change(epoch, &change, if change.switches < MAX_SWITCHES { ChangeEnd::Tried } else { gave_up }).await
    }

    /// If the change has touched the data, that goes back to its backup, and the sandbox goes. Visitors who wait there
    /// then ask for the app again.
    pub(super) async fn end_change(&self, epoch: AppEpoch, change: &ChangeRow, end: ChangeEnd) -> Result<()> {
        self.store.end_change(epoch, change.id, end).await?;
        self.discard_if_given_up(epoch).await
    }

    async fn open_release(&self, project: ProjectId) -> Result<(ChangeRow, JobId, ServerRelease)> {
        let change = self.store.open_change(project).await?.ok_or(Error::Superseded)?;
        let Change::Release(release) = change.change else { return Err(Error::Superseded) };
        Ok((change, release, self.required_server(project, release).await?))
    }

    /// Unpacks a staged release and starts it. Returns how the change ends, unless the release may serve.
    async fn start_and_judge(
        &self,
        sandbox: &AppSandbox,
        project: ProjectId,
        change: &ChangeRow,
        release: JobId,
        server: ServerRelease,
        purpose: Purpose,
    ) -> Result<Option<ChangeEnd>> {
        let has_data = !self.store.data_files(project).await?.is_empty();
        if has_data {
            sandbox.0.inspect_as::<()>(&Inspection::Remember).await?;
        }
        sandbox.install(proto::Install { release: release.to_string(), plants_seeds: true }).await?;
        // No later sandbox of this release plants its seeds again.
        if purpose == Purpose::Switch {
            self.save_files(sandbox, project).await?;
        }
        if let Some(why) = self.launch(sandbox, &self.row(project).await?, release, server, purpose).await? {
            self.log_error(project, format!("A new release does not start, so nothing was changed. {why}")).await?;
            // What an app prints may hold its visitors' data, which no event may.
            let why = if has_data { DOES_NOT_START.into() } else { format!("It does not start. {why}") };
            return Ok(Some(ChangeEnd::Failed(why)));
        }
        if !has_data {
            return Ok(None);
        }
        let losses: Vec<Loss> = sandbox.0.inspect_as(&Inspection::Losses).await?;
        let is_accepted = losses.iter().all(|loss| change.accepted.contains(&loss.id));
        Ok((!is_accepted).then_some(ChangeEnd::Held(losses)))
    }
}
