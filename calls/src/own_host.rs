//! The call host that a worker starts for itself, where the operator has named none.

use std::{io, net::SocketAddr, process::Stdio, time::Duration};

use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    process::{Child, Command},
    sync::Mutex,
};

use crate::READY;

/// A host that keeps no call ends within this.
const STOP_TIMEOUT: Duration = Duration::from_secs(2);

pub struct OwnHost {
    secret: String,
    state: Mutex<(Command, Option<Running>)>,
}

struct Running {
    /// The host drains once its input closes, which happens however this process ends.
    child: Child,
    address: SocketAddr,
}

impl OwnHost {
    pub fn new(mut command: Command, secret: &str) -> Self {
        // It gets a process group of its own, so that Ctrl-C leaves it to finish its calls.
        command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        Self { secret: secret.into(), state: Mutex::new((command, None)) }
    }

    /// Starts a host unless one is running. That at `failed` counts as none.
    pub async fn address(&self, failed: Option<SocketAddr>) -> io::Result<SocketAddr> {
        let (command, running) = &mut *self.state.lock().await;
        if let Some(running) = running.as_ref().filter(|running| Some(running.address) != failed) {
            return Ok(running.address);
        }
        let mut child = command.spawn()?;
        let (Some(input), Some(output)) = (&mut child.stdin, child.stdout.take()) else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        input.write_all(format!("{}\n", serde_json::to_string(&self.secret)?).as_bytes()).await?;
        let said = BufReader::new(output).lines().next_line().await?.unwrap_or_default();
        let address = said.strip_prefix(READY).and_then(|address| address.parse().ok());
        let address = address.ok_or_else(|| io::Error::other("it did not start"))?;
        *running = Some(Running { child, address });
        Ok(address)
    }

    /// A host that still keeps a call is left running, for the next worker.
    pub async fn stop(&self) {
        if let Some(mut running) = self.state.lock().await.1.take() {
            // Waiting closes its input.
            let _ = tokio::time::timeout(STOP_TIMEOUT, running.child.wait()).await;
        }
    }
}
