//! Getting an app a sandbox that holds its data, and the published release running there.

use std::time::Duration;

use siesta_events::AppState;
use siesta_sandbox::{SandboxError, app::AppSandbox, proto};
use siesta_store::{AppEpoch, AppRow, Reservation, Transition};

use super::{
    AppRunner,
    launch::{NO_LAUNCH, Purpose},
};
use crate::{Error, Result, error::Remedy};

/// A guest that takes longer is restarted.
const PING_TIMEOUT: Duration = Duration::from_secs(30);
const LOST: &str = "The app's sandbox was lost with its files, so its data comes back as it was last saved.";
pub const CANNOT_WAKE: &str = "The live app cannot be woken. Its log says why. Publishing it again may mend that.";

impl AppRunner {
    /// A failure that waiting cannot mend is the app's trouble until it next wakes.
    pub(super) async fn wake(&self, epoch: AppEpoch) -> Result<AppSandbox> {
        let woken = Box::pin(self.run_published(epoch)).await;
        match &woken {
            Ok(_) => self.store.clear_trouble(epoch.project, CANNOT_WAKE).await?,
            Err(error) if error.remedy() == Remedy::GiveUp => {
                if self.store.set_trouble(epoch.project, CANNOT_WAKE).await? == Transition::Made {
                    self.log_error(epoch.project, format!("The app cannot be woken: {error}.")).await?;
                    self.tell_owner(epoch.project, CANNOT_WAKE).await?;
                }
            }
            Err(_) => {}
        }
        woken
    }

    /// A new release needs only the data, so it can replace one that cannot be unpacked any more.
    pub(super) async fn wake_for_release(&self, epoch: AppEpoch) -> Result<AppSandbox> {
        match self.wake(epoch).await {
            Err(error) if error.remedy() == Remedy::GiveUp => self.ensure_sandbox(epoch).await,
            woken => woken,
        }
    }

    async fn run_published(&self, epoch: AppEpoch) -> Result<AppSandbox> {
        let sandbox = self.ensure_sandbox(epoch).await?;
        let app = self.row(epoch.project).await?;
        let wanted = self.published_launch_id(&app);
        let running = sandbox.peek().await?;
        let release = app.release.filter(|_| wanted != NO_LAUNCH);
        let server = match release {
            Some(release) => self.server_of(app.project, release).await?,
            None => None,
        };
        let Some((release, server)) = release.zip(server) else {
            if !running.launch.is_empty() {
                sandbox.hold().await?;
            }
            self.store.record_launch(epoch, &wanted).await?;
            return Ok(sandbox);
        };
        if running.launch != wanted {
            let is_installed = running.release == release.to_string();
            if !is_installed {
                self.stage(&sandbox, app.project, release, &server).await?;
            }
            sandbox.hold().await?;
            if !is_installed {
                let plants_seeds = self.store.is_data_older_than_release(app.project).await?;
                sandbox.install(proto::Install { release: release.to_string(), plants_seeds }).await?;
            }
            // If it does not start, its guest goes on trying, and its watcher reports it.
            self.launch(&sandbox, &app, release, server, Purpose::Serve).await?;
        }
        sandbox.open().await?;
        self.store.record_launch(epoch, &wanted).await?;
        Ok(sandbox)
    }

    /// Leaves the app `awake`, with a guest that answers. No server need run there yet.
    pub(super) async fn ensure_sandbox(&self, epoch: AppEpoch) -> Result<AppSandbox> {
        let app = self.row(epoch.project).await?;
        let sandbox = self.sandbox_of(&app, epoch);
        match app.state {
            AppState::Awake => {
                match tokio::time::timeout(PING_TIMEOUT, sandbox.0.ping()).await {
                    Ok(Ok(())) => return Ok(sandbox),
                    Ok(Err(SandboxError::Gone)) | Err(_) => {}
                    Ok(Err(error)) => return Err(error.into()),
                }
                self.store.move_app(epoch, AppState::Awake, &app.place).await?;
                // It may hold writes that are not saved, so it is given up only if its provider says that they are gone.
                match self.provider.restart(sandbox.0.name()).await {
                    Err(SandboxError::Gone) => self.log(app.project, LOST.into()).await?,
                    restarted => return Ok(restarted.map(|()| sandbox)?),
                }
            }
            AppState::Asleep => {
                self.reserve(epoch, app.generation).await?;
                if self.provider.restart(sandbox.0.name()).await.is_ok() {
                    self.store.move_app(epoch, AppState::Awake, &app.place).await?;
                    return Ok(sandbox);
                }
            }
            AppState::Gone | AppState::Starting | AppState::Stopping => {}
        }
        Box::pin(self.rebuild(epoch, app)).await
    }

    /// Makes a sandbox of the next generation from the saved data. Nothing of an earlier one counts from here on.
    async fn rebuild(&self, epoch: AppEpoch, earlier: AppRow) -> Result<AppSandbox> {
        self.disk.require_room()?;
        let mut app = AppRow { generation: earlier.generation + 1, place: String::new(), ..earlier.clone() };
        self.reserve(epoch, app.generation).await?;
        self.discard(&self.sandbox_of(&earlier, epoch));
        app.place = self.provider.create(self.sandbox_of(&app, epoch).0.name()).await?;
        self.store.move_app(epoch, AppState::Starting, &app.place).await?;
        let sandbox = self.sandbox_of(&app, epoch);
        self.fill_with_data(&sandbox, app.project).await?;
        self.store.move_app(epoch, AppState::Awake, &app.place).await?;
        Ok(sandbox)
    }

    async fn reserve(&self, epoch: AppEpoch, generation: u64) -> Result<()> {
        match self.store.reserve_app(epoch, generation, self.settings.max_awake).await? {
            Reservation::Made => Ok(()),
            Reservation::NoRoom => {
                // An idle app makes room only for one that is wanted, which a release alone does not say.
                if self.store.open_change(epoch.project).await?.is_some() {
                    self.store.want_app(epoch.project).await?;
                }
                Err(Error::Sandbox(SandboxError::NoRoom))
            }
        }
    }

    /// Destroys a sandbox that no longer counts. Its host may be down, so nothing waits for that.
    pub(super) fn discard(&self, sandbox: &AppSandbox) {
        let (provider, name) = (self.provider.clone(), sandbox.0.name().clone());
        tokio::spawn(async move {
            if let Err(error) = provider.destroy(&name).await {
                tracing::warn!(%error, %name, "a live app's former sandbox is left for the sweep");
            }
        });
    }
}
