//! `siesta call-host`, and the one that a worker starts for itself. It needs no data folder and no service.

use std::{io, os::unix::process::CommandExt, time::Duration};

use anyhow::{Context, Result};
use siesta_agent::models::{Client, StreamLimits};
use siesta_calls::{CallHost, Placement, READY};
use tokio_util::sync::CancellationToken;

use super::listeners::{bind, serve_metrics};
use crate::{block_on, platform, prepared::Prepared, settings::Settings, shutdown::Shutdown};

/// A worker's own host is stopped together with it, and that worker collects nothing more.
const OWN_DRAINS_FOR: Duration = Duration::from_secs(10);
const COUNT_EVERY: Duration = Duration::from_millis(200);
const FORGET_EVERY: Duration = Duration::from_secs(600);
const OWN_COMMAND: &str = "own-call-host";
/// All that a worker's own host is given of its environment, which may hold keys.
const INHERITED: [&str; 6] = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR"];

pub fn call_host(host: &str, port: u16) -> Result<()> {
    siesta_agent::models::use_ring_for_tls();
    let settings = Settings::from_environment()?;
    let secret = settings.secret.as_ref().context("SIESTA_SECRET is not set. A call host needs the workers' own")?;
    crate::settings::require_long_secret(secret)?;
    let listener = bind(host, port, "--port")?;
    platform::drop_root(&[])?;
    let _telemetry = siesta_telemetry::start("call-host", &settings.telemetry).map_err(anyhow::Error::msg)?;
    block_on(async {
        // No call takes longer than its deadline.
        let shutdown = Shutdown::on_signals(settings.drain_for.unwrap_or(settings.stream_limits.deadline))?;
        serve_metrics(&settings).await?;
        serve(listener, secret, shutdown.asked, shutdown.out_of_time).await
    })
}

/// It reads the secret from its input. When that closes, its worker is gone, and it stays until its calls are collected.
pub fn own_call_host() -> Result<()> {
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    let secret: String = serde_json::from_str(&line).ok().context("only a worker can start this")?;
    let listener = bind("127.0.0.1", 0, "a call host")?;
    block_on(async {
        let shutdown = Shutdown::on_signals(OWN_DRAINS_FOR)?;
        let draining = shutdown.asked.child_token();
        let orphaned = draining.clone();
        std::thread::spawn(move || {
            let _ = io::copy(&mut io::stdin(), &mut io::sink());
            orphaned.cancel();
        });
        serve(listener, &secret, draining, shutdown.out_of_time).await
    })
}

/// Where a worker's calls are made.
pub fn placement(prepared: &Prepared) -> Result<Placement> {
    if let Some(names) = &prepared.settings.call_hosts {
        return Ok(Placement::Named(names.clone()));
    }
    let program = match prepared.installed() {
        Ok(installed) => installed.own_copy.clone(),
        // This link holds even if the program has been replaced, or is in a folder that its user may not enter.
        Err(_) if cfg!(target_os = "linux") => "/proc/self/exe".into(),
        Err(_) => std::env::current_exe()?,
    };
    let mut command = std::process::Command::new(program);
    // The folder is named only so that an operator can tell whose host it is.
    command.arg0("siesta").arg(OWN_COMMAND).arg("--data-dir").arg(&prepared.folders.data).env_clear();
    let is_inherited = |name: &std::ffi::OsStr| INHERITED.iter().any(|known| name.eq_ignore_ascii_case(known));
    command.envs(std::env::vars_os().filter(|(name, _)| is_inherited(name)));
    Ok(Placement::Own(Box::new(command.into())))
}

async fn serve(
    listener: std::net::TcpListener,
    secret: &str,
    draining: CancellationToken,
    out_of_time: CancellationToken,
) -> Result<()> {
    let host = CallHost::new(Client::new(StreamLimits::default())?, secret, draining.clone());
    println!("{READY}{}", listener.local_addr()?);
    let drained = async {
        while draining.run_until_cancelled(tokio::time::sleep(FORGET_EVERY)).await.is_some() {
            host.forget_stale();
        }
        while host.forget_stale() > 0 {
            tokio::time::sleep(COUNT_EVERY).await;
        }
    };
    tokio::select! {
        never = host.clone().serve(tokio::net::TcpListener::from_std(listener)?) => match never {},
        _ = out_of_time.run_until_cancelled(drained) => Ok(()),
    }
}
