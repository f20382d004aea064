//! Taking an app's data back to an earlier time. What it holds now is saved first, so that this can be undone.

use siesta_events::AppState;
use siesta_store::{AppEpoch, Change, ChangeEnd, StoreError};

use super::AppRunner;
use crate::{Error, Result};

impl AppRunner {
    pub(super) async fn restore_data(&self, epoch: AppEpoch) -> Result<()> {
        let change = self.store.open_change(epoch.project).await?.ok_or(Error::Superseded)?;
        let Change::RestoreTo(to) = change.change else { return Err(Error::Superseded) };
        if self.row(epoch.project).await?.state == AppState::Awake {
            let sandbox = self.ensure_sandbox(epoch).await?;
            self.save_while_serving(&sandbox, epoch).await?;
            sandbox.hold().await?;
            self.save_all(&sandbox, epoch).await?;
        }
        match self.store.restore_data(epoch, change.id, to).await {
            Err(StoreError::NotFound) => {
                return self.end_change(epoch, &change, ChangeEnd::Failed("Nothing is kept from then.".into())).await;
            }
            restored => restored?,
        }
        self.discard_if_given_up(epoch).await?;
        self.log(epoch.project, format!("The data was taken back to {}.", to.format("%Y-%m-%d %H:%M:%S UTC"))).await
    }

    pub(super) async fn discard_if_given_up(&self, epoch: AppEpoch) -> Result<()> {
        let app = self.row(epoch.project).await?;
        if app.state == AppState::Gone {
            self.discard(&self.sandbox_of(&app, epoch));
        }
        Ok(())
    }
}
