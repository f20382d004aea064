//! Commands in a clean room: those that are checks, and those that only prepare for one.

use std::time::Duration;

use siesta_events::{CheckName, CheckOutcome, CheckResult};
use siesta_sandbox::{Finished, Sandbox, proto};

use crate::{Definitions, MAX_OUTPUT_BYTES, NoVerdict, result};

const SCRIPT_TIMEOUT: Duration = Duration::from_secs(300);

/// Runs a check that is a script of the manifest.
pub async fn run_script(room: &Sandbox, commit: &Definitions, name: CheckName) -> Result<CheckResult, NoVerdict> {
    match commit.command_for(name) {
        Some(command) => run_command(room, name, &command).await,
        None => Ok(commit.absent(name)),
    }
}

/// Runs a command as a check, which passes if the command exits 0 in time.
pub async fn run_command(sandbox: &Sandbox, name: CheckName, command: &str) -> Result<CheckResult, NoVerdict> {
    Ok(as_check(name, &run(sandbox, command, SCRIPT_TIMEOUT).await?))
}

pub fn as_check(name: CheckName, finished: &Finished) -> CheckResult {
    let output = finished.plain_output();
    if finished.succeeded() {
        result(name, CheckOutcome::Passed, &output)
    } else {
        result(name, CheckOutcome::Failed, &format!("{}\n{}", output.trim_end(), finished.ending()))
    }
}

pub async fn run(room: &Sandbox, command: &str, timeout: Duration) -> Result<Finished, NoVerdict> {
    let run = proto::Run {
        command: command.into(),
        timeout_ms: timeout.as_millis() as u64,
        keep_bytes: MAX_OUTPUT_BYTES as u32,
        ..Default::default()
    };
    Ok(room.run(run).await?.finish().await?.unless_disk_was_full()?)
}

/// Runs a command of Siesta's own, whose failure says nothing about the project. Returns what it printed.
pub async fn prepare(room: &Sandbox, command: &str) -> Result<String, NoVerdict> {
    let finished = run(room, command, SCRIPT_TIMEOUT).await?;
    if !finished.succeeded() {
        return Err(NoVerdict::Errored(format!("{} {}", finished.output.trim(), finished.ending())));
    }
    Ok(finished.output)
}
