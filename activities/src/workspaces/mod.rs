//! Moves files between a sandbox and storage: commits, shelves, saves, and what else a sandbox is given.

pub mod merging;
mod packages;
mod restore;
mod save;
mod shelf;
pub mod source;
mod supplies;
pub mod uncovered;

use std::sync::Arc;

use siesta_commands::Repositories;
use siesta_events::ProjectId;
use siesta_history::{Blob, History, Repository};
use siesta_sandbox::PreviewBase;
use siesta_store::{Sealer, SessionRow, Store};

pub use packages::{Install, install_over, install_over_template, install_packages};
pub use restore::{Template, send_pieces};
pub use save::wait_for_uploads;
pub use shelf::{late_shelf_event, subject};

use crate::{Result, disk::DataDisk, folds::Folds};

#[derive(Clone)]
pub struct Workspaces {
    store: Store,
    history: Arc<History>,
    sealer: Sealer,
    folds: Folds,
    disk: DataDisk,
    previews: PreviewBase,
}

impl Workspaces {
    pub fn new(
        store: Store,
        history: Arc<History>,
        sealer: Sealer,
        folds: Folds,
        disk: DataDisk,
        previews: PreviewBase,
    ) -> Self {
        Self { store, history, sealer, folds, disk, previews }
    }

    pub async fn repository(&self, project: ProjectId) -> Result<Repository> {
        Ok(self.history.open(project, &self.store.packs(project).await?).await?)
    }

    /// The repository for the session's latest commit and those before it, which Postgres is seldom asked for.
    pub async fn latest_repository(&self, session: &SessionRow) -> Result<Repository> {
        Ok(Repositories::new(self.store.clone(), self.history.clone()).open_latest(session).await?)
    }

    /// Deletes the screenshots that the project will never show again.
    pub async fn prune_screenshots(&self, project: ProjectId) -> Result<()> {
        if self.store.is_being_backed_up().await? {
            return Ok(());
        }
        Ok(self.history.prune_screenshots(project, &self.store.pictured_commits(project).await?).await?)
    }

    pub async fn save_blob(&self, project: ProjectId, blob: Blob<'_>, bytes: Vec<u8>) -> Result<()> {
        Ok(self.history.save_blob(project, blob, bytes).await?)
    }
}
