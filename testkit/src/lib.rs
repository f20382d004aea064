//! Drives real Siesta processes from outside, as their users and operators do, and stands in for hosted services.
//! The tests and `siesta-bench` share it. Nothing shipped uses it.

mod client;
mod disk;
mod live;
pub mod model;
mod process;
pub mod s3;
mod shared;
mod stack;

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use anyhow::{Result, bail};

pub use client::{Answer, Api, Log, Session, Socket};
pub use disk::Disk;
pub use live::LiveApp;
pub use process::{Process, children_of, free_port, processes_mentioning};
pub use stack::Stack;

/// It is long because a wait is only ever for a fact, and the machine may be busy.
pub const WAIT_TIMEOUT: Duration = Duration::from_secs(180);

/// Each ask costs an unoptimized server milliseconds, which a long wait would take from the work that it waits for.
async fn pause_since(began: Instant) {
    tokio::time::sleep((began.elapsed() / 4).clamp(Duration::from_millis(50), Duration::from_millis(600))).await;
}

/// Asks until there is an answer.
pub async fn eventually<T, Look: Future<Output = Option<T>>>(what: &str, mut look: impl FnMut() -> Look) -> Result<T> {
    let began = Instant::now();
    loop {
        if let Some(found) = look().await {
            return Ok(found);
        }
        if began.elapsed() > WAIT_TIMEOUT {
            bail!("gave up waiting for {what}");
        }
        pause_since(began).await;
    }
}

/// A thread that panicked has failed its test already, so poisoning is passed over.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
