//! `run_command`, which runs a shell command and reports its output and how it ended.

use std::time::Duration;

use serde::Deserialize;
use siesta_sandbox::{Finished, Progress, proto};

use super::{
    Access, Failure, Invocation, Outcome, Tool,
    parameters::{Kind, Parameter},
};

pub(super) const MAX_COMMAND_TIMEOUT: Duration = Duration::from_secs(600);
const DEFAULT_COMMAND_TIMEOUT: Duration = Duration::from_secs(120);
/// How much is kept of the start of a command's output, and again of its end.
const KEEP_BYTES: u32 = 10_000;

pub(super) const RUN_COMMAND: Tool = Tool {
    name: "run_command",
    description: "Run a bash command in the project's root, such as installing a package, running a check, or moving or \
                  deleting files. There is no terminal and no input. Long output keeps its start and end. Background \
                  processes are ended when your turn is.",
    parameters: &[
        Parameter::required("command", Kind::String, "The command."),
        Parameter::optional("timeout_seconds", Kind::Integer, "Default: 120. At most 600."),
        Parameter::optional(
            "hosts",
            Kind::Strings,
            "Outside hosts that it needs besides the npm registry, as host or host:port.",
        ),
    ],
    access: Access::RunsCommand,
    handler: |invocation| Box::pin(run_command(invocation)),
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RunCommand {
    command: String,
    timeout_seconds: Option<u64>,
    /// Only the policy reads the hosts, and it has ruled on them before the command runs.
    #[serde(rename = "hosts")]
    _hosts: Option<Vec<String>>,
}

async fn run_command(invocation: Invocation<'_>) -> Result<Outcome, Failure> {
    let RunCommand { command, timeout_seconds, .. } = invocation.arguments()?;
    let timeout = timeout_seconds.filter(|seconds| *seconds > 0).map_or(DEFAULT_COMMAND_TIMEOUT, Duration::from_secs);
    let run = proto::Run {
        id: invocation.call.tool_call_id.0.clone(),
        command,
        timeout_ms: timeout.min(MAX_COMMAND_TIMEOUT).as_millis() as u64,
        keep_bytes: KEEP_BYTES,
        ..Default::default()
    };
    let mut running = invocation.sandbox.run(run).await?;
    loop {
        match running.next().await? {
            // The result holds all the output too, so it is no loss if nobody is listening.
            Progress::Output(output) => drop(invocation.live.send(output)),
            Progress::Finished(finished) => return Ok(outcome_of(&finished)),
        }
    }
}

pub(super) fn outcome_of(finished: &Finished) -> Outcome {
    let advice = match finished.exit.ending() {
        proto::exit::Ending::TimedOut => " Avoid watch modes and servers, or raise timeout_seconds.",
        _ => "",
    };
    let output = format!("{}\n{}{advice}", finished.plain_output().trim_end(), finished.ending());
    Outcome { ok: finished.succeeded(), ..Outcome::done(output.trim_start_matches('\n')) }
}
