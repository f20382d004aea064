//! The embedded Postgres and Temporal: started on free loopback ports, restarted if they die, and stopped in order.

mod postgres;
pub mod temporal;

use std::{
    ffi::OsString,
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom},
    net::TcpListener,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::Stdio,
    time::{Duration, Instant},
};

use anyhow::{Result, bail};
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::{
    folders::{Addresses, Folders},
    install::Installed,
    prepared::Prepared,
};

const RESTART_AFTER: Duration = Duration::from_millis(500);
const START_TIMEOUT: Duration = Duration::from_secs(60);
const STOP_TIMEOUT: Duration = Duration::from_secs(10);
const LOG_TAIL_BYTES: u64 = 16 << 10;
/// With less room the disk counts as full, since Postgres writes its log in files of this size.
const LEAST_FREE_BYTES: u128 = 16 << 20;

/// The services that this process runs, which are those that no setting names an outside one for.
pub struct Embedded {
    pub addresses: Addresses,
    running: Vec<Service>,
}

struct Service {
    name: &'static str,
    log: PathBuf,
    stop: CancellationToken,
    supervisor: JoinHandle<()>,
}

impl Embedded {
    pub async fn start(prepared: &Prepared) -> Result<Self> {
        Self::start_some(prepared, !prepared.settings.has_outside_temporal).await
    }

    pub async fn start_postgres(prepared: &Prepared) -> Result<Self> {
        Self::start_some(prepared, false).await
    }

    async fn start_some(prepared: &Prepared, with_temporal: bool) -> Result<Self> {
        let mut embedded = Self { addresses: Addresses::default(), running: Vec::new() };
        let [database_port, temporal_port, ui_port] = free_ports()?;
        if with_temporal {
            embedded.running.push(temporal::start(&prepared.folders, prepared.installed()?, temporal_port, ui_port)?);
            embedded.addresses.temporal_address = Some(format!("127.0.0.1:{temporal_port}"));
            embedded.addresses.temporal_ui = Some(format!("http://127.0.0.1:{ui_port}"));
        }
        if let Err(error) = embedded.start_postgres_and_wait(prepared, database_port).await {
            embedded.stop().await;
            return Err(error);
        }
        Ok(embedded)
    }

    async fn start_postgres_and_wait(&mut self, prepared: &Prepared, port: u16) -> Result<()> {
        if prepared.settings.database_url.is_none() {
            let (service, url) = postgres::start(&prepared.folders, prepared.installed()?, port)?;
            let service = self.running.push_mut(service);
            service.wait_until(async || siesta_store::Store::answers(&url).await).await?;
            self.addresses.database_url = Some(url);
        }
        if let Some(address) = &self.addresses.temporal_address {
            self.running[0].wait_until(async || temporal::is_ready(address).await).await?;
        }
        Ok(())
    }

    pub async fn stop(self) {
        for service in &self.running {
            service.stop.cancel();
        }
        futures_util::future::join_all(self.running.into_iter().map(|service| service.supervisor)).await;
    }
}

impl Service {
    /// Runs `command` under a supervisor. `before_start` clears away what would stop a start, and is given the end of
    /// the previous run's output, if any.
    fn start(
        name: &'static str,
        folders: &Folders,
        installed: &Installed,
        command: Vec<OsString>,
        env: &[(&str, &str)],
        before_start: impl Fn(&str) + Send + 'static,
    ) -> Result<Self> {
        let log = folders.data.join(format!("{}.log", name.to_lowercase()));
        let output = File::create(&log)?;
        let mut tethered = tokio::process::Command::new(&installed.own_copy);
        tethered.args(["tether", &std::process::id().to_string(), "--"]).args(command);
        // It gets a process group of its own, so that Ctrl-C leaves it up until the sandboxes have been put away.
        tethered.process_group(0).env_clear().env("HOME", &folders.data).envs(env.iter().copied());
        tethered.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output);
        let stop = CancellationToken::new();
        let supervisor = tokio::spawn(supervise(name, tethered, log.clone(), before_start, stop.clone()));
        Ok(Self { name, log, supervisor, stop })
    }

    async fn wait_until(&self, is_ready: impl AsyncFn() -> bool) -> Result<()> {
        let deadline = Instant::now() + START_TIMEOUT;
        while !is_ready().await {
            if Instant::now() > deadline {
                let log = fs::read_to_string(&self.log).unwrap_or_default();
                let cause = full_disk_clause(&self.log);
                let said = siesta_events::clip(&log, 2000);
                bail!("{} did not start{cause}. {} says:\n{said}", self.name, self.log.display());
            }
            tokio::time::sleep(Duration::from_millis(40)).await;
        }
        Ok(())
    }
}

async fn supervise(
    name: &'static str,
    mut command: tokio::process::Command,
    log: PathBuf,
    before_start: impl Fn(&str),
    stop: CancellationToken,
) {
    let mut log_offset = 0;
    while !stop.is_cancelled() {
        before_start(&read_new_output(&log, &mut log_offset).unwrap_or_default());
        match command.spawn() {
            Ok(mut child) => match stop.run_until_cancelled(child.wait()).await {
                Some(status) => {
                    tracing::warn!(?status, "{name} ended{}, and is being started again", full_disk_clause(&log))
                }
                None => {
                    if let Some(id) = child.id() {
                        let _ = kill(Pid::from_raw(id as i32), Signal::SIGINT);
                    }
                    if tokio::time::timeout(STOP_TIMEOUT, child.wait()).await.is_err() {
                        let _ = child.kill().await;
                    }
                }
            },
            Err(error) => tracing::error!(%error, "{name} cannot be started"),
        }
        stop.run_until_cancelled(tokio::time::sleep(RESTART_AFTER)).await;
    }
}

/// Reads the end of what has been logged past `offset`, and moves `offset` on.
fn read_new_output(log: &Path, offset: &mut u64) -> io::Result<String> {
    let mut file = File::open(log)?;
    let length = file.metadata()?.len();
    file.seek(SeekFrom::Start(length.saturating_sub(LOG_TAIL_BYTES).max(*offset)))?;
    *offset = length;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into())
}

/// A clause for an error message if the disk is full. A service's log is on that disk, so it cannot say so itself.
fn full_disk_clause(log: &Path) -> &'static str {
    let free = nix::sys::statvfs::statvfs(log)
        .map(|disk| u128::from(disk.blocks_available()) * u128::from(disk.fragment_size()));
    if free.is_ok_and(|free| free < LEAST_FREE_BYTES) { ", as the data folder's disk is full" } else { "" }
}

/// Becomes `command`, which the kernel then stops if `parent` dies, however that happens.
pub fn tether(parent: u32, command: &[OsString]) -> Result<()> {
    crate::platform::end_with_parent()?;
    if std::os::unix::process::parent_id() != parent {
        bail!("the parent has already ended");
    }
    Err(std::process::Command::new(&command[0]).args(&command[1..]).exec().into())
}

/// Finds free loopback ports. They are below the range that outgoing connections are given, so that none of those
/// takes a port while its service is restarting.
fn free_ports<const N: usize>() -> Result<[u16; N]> {
    let tries = std::iter::repeat_with(|| TcpListener::bind(("127.0.0.1", rand::random_range(10_000..32_000))));
    let held: Vec<_> = tries.take(1000).flatten().take(N).collect();
    let ports: Vec<_> = held.iter().filter_map(|listener| Some(listener.local_addr().ok()?.port())).collect();
    ports.try_into().map_err(|_| anyhow::anyhow!("no port is free on 127.0.0.1"))
}
