//! The embedded Temporal: its development server, with a database file. It has no authentication, so it stays on loopback.

use std::ffi::OsString;

use anyhow::Result;
use siesta_workflows::{PROJECT_ATTRIBUTE, SESSION_ATTRIBUTE};
use temporalio_client::{Client, ClientOptions, Connection, ConnectionOptions};

use super::Service;
use crate::{folders::Folders, install::Installed};

pub(super) fn start(folders: &Folders, installed: &Installed, port: u16, ui_port: u16) -> Result<Service> {
    let options = [
        "server",
        "start-dev",
        "--ip=127.0.0.1",
        &format!("--port={port}"),
        &format!("--ui-port={ui_port}"),
        "--log-level=warn",
        &format!("--search-attribute={PROJECT_ATTRIBUTE}=Keyword"),
        &format!("--search-attribute={SESSION_ATTRIBUTE}=Keyword"),
        // Together these more than halve what each activity costs. The log, not this file, is what must be durable.
        "--dynamic-config-value=system.enableActivityEagerExecution=true",
        "--sqlite-pragma=journal_mode=WAL",
        "--sqlite-pragma=synchronous=NORMAL",
        // Tasks are otherwise picked up only 20 times a second. Faster than this, polling costs more than it saves.
        "--dynamic-config-value=history.transferProcessorMaxPollRPS=50",
        "--db-filename",
    ];
    let mut command: Vec<OsString> = vec![installed.programs.join("bin/temporal").into()];
    command.extend(options.map(OsString::from));
    command.push(folders.data.join("temporal.db").into());
    // Go then collects garbage half as often.
    Service::start("Temporal", folders, installed, command, &[("GOGC", "200")])
}

pub async fn connect(address: &str) -> Result<Client> {
    let options = ConnectionOptions::new(url::Url::parse(&format!("http://{address}"))?).build();
    Ok(Client::new(Connection::connect(options).await?, ClientOptions::new("default").build())?)
}

pub(super) async fn is_ready(address: &str) -> bool {
    tokio::net::TcpStream::connect(address).await.is_ok() && connect(address).await.is_ok()
}
