//! Starting, reaching and ending the processes of one sandbox's folder.

use std::{
    io,
    process::Stdio,
    time::{Duration, Instant},
};

use nix::sys::signal::{Signal, kill};
use siesta_sandbox::{
    Result, SandboxError, frame,
    proto::{self, request::Call},
};
use tokio::process::Command;

use crate::{Config, disk, folder::Folder};

/// How long a guest may take to answer a ping, whether it is starting or already running.
pub const PING_TIMEOUT: Duration = Duration::from_secs(30);
const KEEPER_STOP_TIMEOUT: Duration = Duration::from_secs(30);
const POLL_EVERY: Duration = Duration::from_millis(5);

pub async fn start_keeper(config: &Config, folder: &Folder) -> io::Result<()> {
    let mut keeper = Command::new(&config.program)
        .arg("sandbox-keeper")
        .arg(&folder.0)
        .env_clear()
        .current_dir("/")
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(std::fs::File::create(folder.log())?)
        .spawn()?;
    let answered = async {
        while tell_guest(folder, Call::Ping(proto::Empty {})).await.is_err() {
            tokio::time::sleep(POLL_EVERY).await;
        }
    };
    tokio::select! {
        answered = tokio::time::timeout(PING_TIMEOUT, answered) => answered?,
        _ = keeper.wait() => return Err(io::Error::other(std::fs::read_to_string(folder.log())?.trim())),
    }
    // Reaps the keeper, if it ends while this process lives.
    tokio::spawn(async move { keeper.wait().await });
    Ok(())
}

pub async fn remove(folder: Folder) -> Result<()> {
    stop_keeper(&folder).await?;
    Ok(tokio::task::spawn_blocking(move || disk::remove(&folder.0)).await.map_err(io::Error::other)??)
}

pub async fn remove_clean_rooms(sandbox: &Folder, up_to_epoch: u64) -> Result<()> {
    for epoch in sandbox.clean_rooms().into_iter().filter(|epoch| *epoch <= up_to_epoch) {
        remove(sandbox.clean_room(epoch)).await?;
    }
    Ok(())
}

pub async fn stop_keeper(folder: &Folder) -> Result<()> {
    let deadline = Instant::now() + KEEPER_STOP_TIMEOUT;
    while let Some(keeper) = folder.keeper()? {
        if Instant::now() > deadline {
            return Err(SandboxError::Unreachable(format!("its keeper, process {keeper}, will not stop")));
        }
        // It may have ended since it was looked up.
        let _ = kill(keeper, Signal::SIGTERM);
        tokio::time::sleep(POLL_EVERY).await;
    }
    Ok(())
}

pub async fn tell_guest(folder: &Folder, call: Call) -> io::Result<proto::Reply> {
    let mut connection = folder.connect_to_guest().await?;
    frame::write(&mut connection, &proto::Request { call: Some(call), ..Default::default() }).await?;
    frame::read(&mut connection).await
}
