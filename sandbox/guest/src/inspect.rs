//! Runs the script that looks into the app's databases, and sends what it writes.

use std::{collections::HashMap, fs, io, time::Duration};

use siesta_sandbox::proto::{Failure, failure};
use tokio::net::UnixStream;

use crate::{
    processes::{Processes, end_group},
    refused,
    reply::send_chunks,
};

const ASSETS: &[(&str, &str)] = &[
    ("data-files.mjs", include_str!("../assets/data-files.mjs")),
    ("data-losses.mjs", include_str!("../assets/data-losses.mjs")),
    ("data-tables.mjs", include_str!("../assets/data-tables.mjs")),
    ("inspect.mjs", include_str!("../assets/inspect.mjs")),
];
/// This is within the time that a caller waits for a reply.
const TIMEOUT: Duration = Duration::from_secs(80);
/// The script exits with this if the database or the table does not exist.
const NOT_FOUND: i32 = 2;

/// Sends all but the last reply.
pub async fn inspect(processes: &Processes, request: String, connection: &mut UnixStream) -> Result<(), Failure> {
    // Each run has a folder of its own, as several may be under way.
    let folder = format!("/tmp/.inspect-{}", uuid::Uuid::new_v4());
    let answer = run_script(processes, request, &folder).await;
    let _ = fs::remove_dir_all(folder);
    send_chunks(connection, answer?).await.map_err(unreadable)
}

async fn run_script(processes: &Processes, request: String, folder: &str) -> Result<tokio::fs::File, Failure> {
    fs::create_dir(folder).map_err(unreadable)?;
    for (name, source) in ASSETS {
        fs::write(format!("{folder}/{name}"), source).map_err(unreadable)?;
    }
    let answer = format!("{folder}/answer");
    let script = format!(r#"exec /opt/node/bin/node --no-warnings {folder}/inspect.mjs "$REQUEST" {answer}"#);
    processes.unpaused().await;
    let child = processes.spawn(&script, &HashMap::from([("REQUEST".into(), request)])).map_err(unreadable)?;
    let group = child.pid;
    match tokio::time::timeout(TIMEOUT, child.succeed()).await {
        Ok(Ok(())) => tokio::fs::File::open(answer).await.map_err(unreadable),
        Ok(Err((NOT_FOUND, message))) => Err(Failure { kind: failure::Kind::NotFound.into(), message }),
        Ok(Err((_, printed))) => Err(unreadable(io::Error::other(printed))),
        Err(late) => {
            end_group(group);
            Err(unreadable(late.into()))
        }
    }
}

fn unreadable(error: io::Error) -> Failure {
    refused(format!("the data cannot be read: {error}"))
}
