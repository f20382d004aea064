//! Tells a job what became of the release that it gave to a live app. It only reads.

use siesta_commands::live::LiveApps;
use siesta_store::ChangeRow;
use siesta_workflows::JobAddress;

use crate::Result;

pub struct Releases(pub LiveApps);

impl Releases {
    /// Whether an earlier try at the job's step has got that far.
    pub async fn is_handed_over(&self, address: JobAddress) -> Result<bool> {
        Ok(self.0.store.change(address.project, address.job).await?.is_some())
    }

    pub async fn outcome(&self, address: JobAddress) -> Result<ChangeRow> {
        Ok(self.0.ended(address.project, address.job).await?)
    }
}
