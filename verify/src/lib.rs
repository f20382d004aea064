//! Finds a project's checks, runs them in the sandbox, and gives the verdict.

mod definitions;
mod page;

use std::time::Duration;

use siesta_events::{CheckName, CheckOutcome, CheckResult, clip};
use siesta_sandbox::{Sandbox, SandboxError, proto};

pub use definitions::{Definitions, MANIFEST};
pub use page::probe;

/// The checks that are scripts in the manifest, cheapest first.
const SCRIPTS: [CheckName; 4] = [CheckName::Typecheck, CheckName::Lint, CheckName::Build, CheckName::Test];
const SCRIPT_TIMEOUT: Duration = Duration::from_secs(300);
const MAX_OUTPUT_BYTES: usize = 8_000;

#[derive(Debug, Clone, PartialEq)]
pub struct Report {
    /// The checks, in the order in which they ran. Those after the first failure are left out.
    pub checks: Vec<CheckResult>,
    /// A JPEG of the page, if it rendered.
    pub screenshot: Option<Vec<u8>>,
}

/// A run that learned nothing about the project, so there is nothing for a model to repair.
#[derive(Debug, thiserror::Error)]
pub enum NoVerdict {
    #[error("{0}")]
    Errored(String),
    /// The sandbox was lost, taken over or short of room. Another run may get further.
    #[error(transparent)]
    Interrupted(SandboxError),
}

impl From<SandboxError> for NoVerdict {
    fn from(error: SandboxError) -> Self {
        match error {
            SandboxError::Refused(why) | SandboxError::NotFound(why) => Self::Errored(why),
            other => Self::Interrupted(other),
        }
    }
}

impl Report {
    pub fn failing(check: CheckResult) -> Self {
        Self { checks: vec![check], screenshot: None }
    }

    fn has_failed(&self) -> bool {
        self.checks.iter().any(|check| check.outcome == CheckOutcome::Failed)
    }
}

/// Runs the project's scripts, then probes the preview and renders the page. It stops at the first failure.
pub async fn run(sandbox: &Sandbox, definitions: &Definitions) -> Result<Report, NoVerdict> {
    if let Some(failure) = definitions.broken_manifest() {
        return Ok(Report::failing(failure));
    }
    let mut report = Report { checks: Vec::new(), screenshot: None };
    for name in SCRIPTS {
        let check = match definitions.script_for(name) {
            Some(script) => run_command(sandbox, name, &npm_run(&script)).await?,
            None => result(name, CheckOutcome::Absent, &format!("{MANIFEST} has no `{name}` script.")),
        };
        report.checks.push(check);
        if report.has_failed() {
            return Ok(report);
        }
    }
    report.checks.push(page::probe(sandbox).await?);
    if !report.has_failed() {
        let (check, screenshot) = page::render(sandbox).await?;
        report.checks.push(check);
        report.screenshot = screenshot;
    }
    Ok(report)
}

/// The command for one script. The shell is named so that the project's `.npmrc` cannot swap in one that always
/// succeeds.
fn npm_run(script: &str) -> String {
    format!("npm run --silent --script-shell=/bin/sh {script}")
}

/// Runs a command as a check, which passes if the command exits 0 in time.
pub async fn run_command(sandbox: &Sandbox, name: CheckName, command: &str) -> Result<CheckResult, NoVerdict> {
    let run = proto::Run {
        command: command.into(),
        timeout_ms: SCRIPT_TIMEOUT.as_millis() as u64,
        keep_bytes: MAX_OUTPUT_BYTES as u32,
        ..Default::default()
    };
    let finished = sandbox.run(run).await?.finish().await?.unless_disk_was_full()?;
    let output = finished.plain_output();
    if finished.succeeded() {
        Ok(result(name, CheckOutcome::Passed, &output))
    } else {
        Ok(result(name, CheckOutcome::Failed, &format!("{}\n{}", output.trim_end(), finished.ending())))
    }
}

fn result(name: CheckName, outcome: CheckOutcome, output: &str) -> CheckResult {
    CheckResult { name, outcome, output: clip(output.trim(), MAX_OUTPUT_BYTES).into() }
}
