//! Runs the script that looks into the app's databases, and sends what it writes.

use std::{collections::HashMap, fs, io, time::Duration};

use siesta_sandbox::proto::{Failure, failure};
use tokio::{
    net::UnixStream,
    time::{Instant, timeout_at},
};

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
/// The exit codes of SIGKILL and SIGTERM.
const ENDED: [i32; 2] = [137, 143];
const TRIES: usize = 3;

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
    let env = HashMap::from([("REQUEST".into(), request)]);
    let deadline = Instant::now() + TIMEOUT;
    for _ in 0..TRIES {
        processes.unpaused().await;
        let child = processes.spawn(&script, &env).map_err(unreadable)?;
        let group = child.pid;
        match timeout_at(deadline, child.succeed()).await {
            Ok(Ok(())) => return tokio::fs::File::open(answer).await.map_err(unreadable),
            Ok(Err((NOT_FOUND, message))) => return Err(Failure { kind: failure::Kind::NotFound.into(), message }),
            // Stopping the app, or a turn, ends every process in the sandbox.
            Ok(Err((code, _))) if ENDED.contains(&code) => drop(fs::remove_file(&answer)),
            Ok(Err((_, printed))) => return Err(unreadable(io::Error::other(printed))),
            Err(late) => {
                end_group(group);
                return Err(unreadable(late.into()));
            }
        }
    }
    Err(unreadable(io::Error::other("each try was ended before it had finished")))
}

fn unreadable(error: io::Error) -> Failure {
    refused(format!("the data cannot be read: {error}"))
}
