//! The activities: where effects meet the log. Each takes one step of a job, or does one errand.

mod effects;
mod errands;
mod error;
mod folds;
mod measures;
pub mod memory;
mod registration;
mod sandboxes;
mod steps;
mod worker;

use std::{path::PathBuf, sync::Arc, time::Duration};

use siesta_agent::models::{self, Models};
use siesta_events::ProjectId;
use siesta_history::{History, Repository};
use siesta_sandbox::{PreviewBase, SandboxProvider, disk};
use siesta_store::{Feed, Sealer, Store, StoreError, UserLimits};
use siesta_workflows::{Dispatcher, Rules};
use tokio_util::sync::CancellationToken;

pub use error::{Error, Result};
pub use worker::work;

/// Everything that a worker works with.
pub struct Runtime {
    pub store: Store,
    pub cancels: Feed,
    pub history: Arc<History>,
    pub sandboxes: Arc<dyn SandboxProvider>,
    pub dispatcher: Dispatcher,
    pub model_client: models::Client,
    pub models: Models,
    pub sealer: Sealer,
    pub memories: Vec<Box<dyn memory::MemorySource>>,
    pub settings: Settings,
    /// Cancelled when a draining worker's time is up. Whatever is still running is then left to the next worker.
    pub out_of_time: CancellationToken,
    pub folds: Folds,
}

pub use folds::Folds;

#[derive(Debug, Clone)]
pub struct Settings {
    pub rules: Rules,
    pub previews: PreviewBase,
    /// Jobs wait while its disk is full.
    pub data_folder: PathBuf,
    pub max_sandboxes: u32,
    pub user_limits: UserLimits,
    /// How many activities this worker runs at once.
    pub slots: usize,
    pub unattended_retries: u32,
    pub idle_after: Duration,
    pub sweep_every: Duration,
}

impl Runtime {
    async fn repository(&self, project: ProjectId) -> Result<Repository> {
        Ok(self.history.open(project, &self.store.packs(project).await?).await?)
    }

    fn require_room(&self) -> Result<()> {
        if disk::is_full(&self.settings.data_folder) { Err(Error::DiskFull) } else { Ok(()) }
    }
}

/// Does `work` for as long as `renew` says that it is still this worker's to do.
async fn while_leased<T, Renewal: Future<Output = Result<bool, StoreError>>>(
    renew: impl Fn() -> Renewal,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let lost = async {
        loop {
            tokio::time::sleep(siesta_store::LEASE / 4).await;
            // While Postgres is down nobody else can take over either, so the work goes on.
            if matches!(renew().await, Ok(false)) {
                return;
            }
        }
    };
    tokio::select! {
        biased;
        done = work => done,
        () = lost => Err(Error::Superseded),
    }
}
