//! Commands in a clean room: those that are checks, and those that only prepare for one.

use std::time::Duration;

use siesta_events::{CheckName, CheckOutcome, CheckResult};
use siesta_sandbox::{Finished, Sandbox, SandboxError, proto};

use crate::{Checkout, NoVerdict, findings, result};

pub const SCRIPT_TIMEOUT: Duration = Duration::from_secs(300);
/// Far more is read than is logged, so that a new problem is seen among thousands of old ones.
const MAX_READ_BYTES: u32 = 1 << 20;

/// Runs a check that is a script of the manifest.
pub async fn run_script(checkout: &Checkout<'_>, name: CheckName) -> Result<CheckResult, NoVerdict> {
    let Checkout { room, commit, baseline, .. } = checkout;
    let Some(command) = commit.command_for(name) else { return Ok(commit.absent(name)) };
    let finished = run(room, &command, SCRIPT_TIMEOUT).await?;
    let check = as_check(name, &finished);
    if finished.succeeded() || !baseline.exists() {
        return Ok(check);
    }
    let mut found = findings::in_output(&finished.plain_output(), commit);
    // A run that was cut short has not shown that the rest is as it was.
    if finished.exit.ending() != proto::exit::Ending::Exited {
        found.push(findings::Finding::plain(finished.ending()));
    }
    Ok(baseline.weigh(check, &found, commit))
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

pub async fn run(room: &Sandbox, command: &str, timeout: Duration) -> Result<Finished, SandboxError> {
    let run = proto::Run {
        command: command.into(),
        timeout_ms: timeout.as_millis() as u64,
        keep_bytes: MAX_READ_BYTES,
        ..Default::default()
    };
    room.run(run).await?.finish().await?.unless_disk_was_full()
}

/// Runs a command of Siesta's own, whose failure says nothing about the project. Returns what it printed.
pub async fn prepare(room: &Sandbox, command: &str) -> Result<String, NoVerdict> {
    let finished = run(room, command, SCRIPT_TIMEOUT).await?;
    if !finished.succeeded() {
        return Err(NoVerdict::Errored(format!("{} {}", finished.output.trim(), finished.ending())));
    }
    Ok(finished.output)
}

/// A path inside the project, as one word for the shell.
pub fn quoted(path: &str) -> String {
    word(&format!("./{path}"))
}

pub fn word(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
