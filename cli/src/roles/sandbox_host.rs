//! `siesta sandbox-host`. It runs beside project code, so it holds nothing but its one secret.

use std::time::Duration;

use anyhow::Result;
use siesta_sandbox_remote::{SandboxHost, SharedSecret};
use siesta_telemetry::metrics::METRICS;

use super::listeners::{bind, serve_metrics};
use crate::{
    block_on,
    folders::Folders,
    local,
    prepared::{Needs, Prepared},
    settings::{
        Settings,
        sandboxes::{self, Adapter, SANDBOXES_PER_MACHINE},
    },
    shutdown::Shutdown,
};

/// This is long enough for most jobs to end, and a sweep to put their sandboxes away.
const DRAINS_FOR: Duration = Duration::from_secs(600);
const COUNT_EVERY: Duration = Duration::from_millis(500);

pub fn sandbox_host(folders: Folders, host: &str, port: u16) -> Result<()> {
    let mut settings = Settings::from_environment()?;
    let secret = sandboxes::host_secret()?;
    settings.sandboxes.adapter = Adapter::Local;
    let listener = bind(host, port, "--port")?;
    let prepared = Prepared::new("sandbox-host", folders, settings, Needs::Programs)?;
    prepared.require_sandboxes()?;
    let settings = &prepared.settings;
    block_on(async {
        let shutdown = Shutdown::on_signals(settings.drain_for.unwrap_or(DRAINS_FOR))?;
        let capacity = settings.sandboxes.max_sandboxes.unwrap_or(SANDBOXES_PER_MACHINE);
        let provider = local::sandboxes(&prepared)?;
        let secret = SharedSecret::new(&secret);
        let host = SandboxHost::new(provider.clone(), secret, capacity, shutdown.asked.clone()).await?;
        serve_metrics(settings).await?;
        println!("Siesta's sandbox host is at {}", listener.local_addr()?);
        let drained = async {
            while !shutdown.asked.is_cancelled() || host.count() > 0 {
                METRICS.sandboxes.set(host.count() as i64);
                tokio::time::sleep(COUNT_EVERY).await;
            }
        };
        // Sandboxes that are left keep running, for a host that starts here again.
        tokio::select! {
            never = host.clone().serve(tokio::net::TcpListener::from_std(listener)?) => match never {},
            _ = shutdown.out_of_time.run_until_cancelled(drained) => {}
            // A machine for one sandbox, as at E2B, is made for a project that is waiting already.
            never = provider.keep_one_warm(), if capacity > 1 => match never {},
        }
        provider.discard_warm().await;
        Ok(())
    })
}
