//! Drives real Siesta processes from outside, as their users and operators do. The tests and `siesta-bench` share it;
//! nothing shipped uses it.

pub mod cancel;
pub mod chaos;
mod client;
mod disk;
pub mod load;
pub mod long_session;
pub mod model;
mod process;
pub mod running;
pub mod s3;
pub mod scoring;
mod stack;

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use anyhow::{Result, bail};

pub use client::{Answer, Api, Log, Session, Socket};
pub use disk::Disk;
pub use process::{Process, children_of, free_port, processes_mentioning};
pub use stack::Stack;

/// Long, because a wait is only ever for a fact, and the machine may be busy.
pub const PATIENCE: Duration = Duration::from_secs(180);

/// Asks until there is an answer.
pub async fn eventually<T, Look: Future<Output = Option<T>>>(what: &str, mut look: impl FnMut() -> Look) -> Result<T> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(found) = look().await {
            return Ok(found);
        }
        if Instant::now() > deadline {
            bail!("gave up waiting for {what}");
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
