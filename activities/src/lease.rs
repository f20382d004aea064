//! Work that only the holder of a lease may do.

use siesta_store::{LEASE, Lease, StoreError};

use crate::{Error, Result};

/// Does `work` for as long as `renew` says that it is still this worker's to do.
pub async fn while_leased<T, Renewal: Future<Output = Result<Lease, StoreError>>>(
    renew: impl Fn() -> Renewal,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let lost = async {
        loop {
            tokio::time::sleep(LEASE / 4).await;
            // While Postgres is down nobody else can take over either, so the work goes on.
            if matches!(renew().await, Ok(Lease::Lost)) {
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
