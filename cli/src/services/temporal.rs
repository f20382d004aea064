//! The embedded Temporal: its development server, with a database file. It has no authentication, so it stays on
//! loopback.

use std::{ffi::OsString, fs, path::Path};

use anyhow::Result;
use siesta_workflows::attributes;
use temporalio_client::{Client, ClientOptions, Connection, ConnectionOptions};

use super::Service;
use crate::{folders::Folders, install::Installed};

const DATABASE: &str = "temporal.db";
/// What SQLite says of a file that is half made or damaged.
const DAMAGE: &[&str] = &["no such table", "file is not a database", "disk image is malformed"];

pub(super) fn start(folders: &Folders, installed: &Installed, port: u16, ui_port: u16) -> Result<Service> {
    let options = [
        "server",
        "start-dev",
        "--ip=127.0.0.1",
        &format!("--port={port}"),
        &format!("--ui-port={ui_port}"),
        "--log-level=warn",
        // Together these more than halve what each activity costs. The log, not this file, is what must be durable.
        "--dynamic-config-value=system.enableActivityEagerExecution=true",
        "--sqlite-pragma=journal_mode=WAL",
        "--sqlite-pragma=synchronous=NORMAL",
        // Tasks are otherwise picked up only 20 times a second. Faster than this, polling costs more than it saves.
        "--dynamic-config-value=history.transferProcessorMaxPollRPS=50",
        // The development server would otherwise read the namespace and its attributes again for every use of one.
        "--dynamic-config-value=system.forceSearchAttributesCacheRefreshOnRead=false",
        // The rows behind Temporal's lists are a third of its work. A short job's are then written once, not three times.
        "--dynamic-config-value=history.visibilityProcessorMaxPollRPS=2",
        "--sqlite-pragma=cache_size=-16000",
        "--sqlite-pragma=wal_autocheckpoint=8000",
        "--sqlite-pragma=temp_store=MEMORY",
    ];
    let mut command: Vec<OsString> = vec![installed.programs.join("bin/temporal").into()];
    command.extend(options.map(OsString::from));
    command.extend(attributes::ALL.map(|name| format!("--search-attribute={name}=Keyword").into()));
    command.push("--db-filename".into());
    command.push(folders.data.join(DATABASE).into());
    let data = folders.data.clone();
    let before_start = move |last_output: &str| {
        if DAMAGE.iter().any(|words| last_output.contains(words)) {
            set_database_aside(&data);
        }
    };
    // Go then collects garbage half as often.
    Service::start("Temporal", folders, installed, command, &[("GOGC", "200")], before_start)
}

/// Temporal makes its tables only if there is no file, so a full disk or a power cut at that moment would stop every
/// later start. No work is lost with the file: each open job gets a new workflow from the log.
fn set_database_aside(data: &Path) {
    tracing::warn!("Temporal cannot read {DATABASE}, which is renamed to damaged-{DATABASE} and made anew");
    for name in ["-shm", "-wal", ""].map(|suffix| format!("{DATABASE}{suffix}")) {
        let _ = fs::rename(data.join(&name), data.join(format!("damaged-{name}")));
    }
}

pub async fn connect(address: &str) -> Result<Client> {
    let options = ConnectionOptions::new(url::Url::parse(&format!("http://{address}"))?).build();
    Ok(Client::new(Connection::connect(options).await?, ClientOptions::new("default").build())?)
}

pub(super) async fn is_ready(address: &str) -> bool {
    tokio::net::TcpStream::connect(address).await.is_ok() && connect(address).await.is_ok()
}
