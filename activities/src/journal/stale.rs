//! The second try at an optimistic append.

use siesta_store::StoreError;

use crate::{Error, Result};

/// A stale change has stored nothing, and has made the store forget what misled it.
pub async fn again_if_stale<T, Change: Future<Output = Result<T>>>(change: impl Fn() -> Change) -> Result<T> {
    loop {
        match change().await {
            Err(Error::Store(StoreError::Stale)) => {}
            done => return done,
        }
    }
}
