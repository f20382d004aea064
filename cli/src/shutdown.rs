//! Ctrl-C and SIGTERM. The first asks for a drain; a second, or the end of the grace period, cuts it short.

use std::{io::IsTerminal, time::Duration};

use anyhow::Result;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

#[derive(Clone, Default)]
pub struct Shutdown {
    pub asked: CancellationToken,
    pub out_of_time: CancellationToken,
}

impl Shutdown {
    pub fn on_signals(grace: Duration) -> Result<Self> {
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut terminate = signal(SignalKind::terminate())?;
        let shutdown = Self::default();
        let Self { asked, out_of_time } = shutdown.clone();
        tokio::spawn(async move {
            let mut next = async || tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} };
            next().await;
            asked.cancel();
            announce(grace);
            let _ = tokio::time::timeout(grace, next()).await;
            out_of_time.cancel();
        });
        Ok(shutdown)
    }
}

fn announce(grace: Duration) {
    let seconds = grace.as_secs();
    if std::io::stderr().is_terminal() {
        eprintln!("\nStopping. Calls in flight have {seconds} s to finish, or until the next Ctrl-C.");
    } else {
        tracing::info!("stopping: calls in flight have {seconds} s to finish");
    }
}
