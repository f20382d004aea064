//! Finds a project's checks, runs them in a clean room that holds its commit, and gives the verdict.

mod baseline;
mod command;
mod declared;
mod definitions;
mod findings;
mod hosts;
pub mod install;
mod judge;
mod needs;
mod output;
mod preview;
mod release;
mod server_release;
mod serving;
mod stack;
mod tampering;
mod test_shape;

use siesta_events::{
    CheckName::{self, E2e, Lint, Test, Typecheck},
    CheckOutcome, CheckResult, clip,
};
use siesta_sandbox::{Host, Sandbox, SandboxError};

pub use baseline::Baseline;
pub use command::run_command;
pub use definitions::{Definitions, MANIFEST, is_test};
pub use needs::Needs;
pub use preview::probe;
pub use release::{Release, build_release};
pub use server_release::ServerBuild;
pub use tampering::{Earlier, changed_checks};

use serving::Serving;

const MAX_OUTPUT_BYTES: usize = 8_000;

/// A clean room, and the commit that has been checked out in it.
pub struct Checkout<'a> {
    pub room: &'a Sandbox,
    pub commit: &'a Definitions,
    /// What the room held before, whose packages it still has.
    pub template: &'a Definitions,
    pub baseline: &'a Baseline,
    /// The hosts that the owner has been asked for, and has denied.
    pub denied_hosts: &'a [Host],
}

#[derive(Debug, Default, Clone, PartialEq)]
pub struct Report {
    /// The checks, in the order in which they ran. Those after the first new failure are left out.
    pub checks: Vec<CheckResult>,
    /// The pictures that they name, each with its id.
    pub pictures: Vec<(String, Vec<u8>)>,
}

/// A run that learned nothing about the project, so there is nothing for a model to repair.
#[derive(Debug, thiserror::Error)]
pub enum NoVerdict {
    #[error("{0}")]
    Errored(String),
    /// The packages cannot be had just now.
    #[error("{0}")]
    RegistryDown(String),
    #[error("`{command}` needs a host that has not been approved")]
    NeedsHosts { command: String, hosts: Vec<Host> },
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
    pub fn failure(&self) -> Option<&CheckResult> {
        self.checks.iter().find(|check| check.is_a_bar())
    }

    pub fn check(&self, name: CheckName) -> Option<&CheckResult> {
        self.checks.iter().find(|check| check.name == name)
    }

    /// The tour, if it saw the app work.
    fn tour(&self) -> Option<&CheckResult> {
        self.check(CheckName::Render).filter(|tour| tour.outcome == CheckOutcome::Passed || tour.is_old_failure)
    }

    /// The JPEG of the front page, if the tour saw the app work.
    pub fn front_page(&self) -> Option<&[u8]> {
        let wanted = &self.tour()?.tried.first()?.picture.as_ref()?.image_id;
        self.pictures.iter().find(|(id, _)| id == wanted).map(|(_, bytes)| bytes.as_slice())
    }

    /// Adds a check, or the checks of a report. Returns whether none has failed.
    fn passes(&mut self, more: impl Into<Self>) -> bool {
        let more = more.into();
        self.checks.extend(more.checks);
        self.pictures.extend(more.pictures);
        self.failure().is_none()
    }
}

impl From<CheckResult> for Report {
    fn from(check: CheckResult) -> Self {
        Self { checks: vec![check], pictures: Vec::new() }
    }
}

/// Runs every check, cheapest first, and stops at the first that fails. A model that was asked for an app may not leave
/// the placeholder under a new title, though an owner's own edit may.
pub async fn run(checkout: &Checkout<'_>, is_a_models_work: bool) -> Result<Report, NoVerdict> {
    let Checkout { room, commit, template, .. } = checkout;
    let mut report = Report::default();
    if !report.passes(install::check(checkout).await?) {
        return Ok(report);
    }
    for name in [Typecheck, Lint] {
        if !report.passes(command::run_script(checkout, name).await?) {
            return Ok(report);
        }
    }
    if !report.passes(output::build(checkout).await?) {
        return Ok(report);
    }
    // From here on the app's own code runs, and it must send no mail and charge no card.
    room.disconnect().await?;
    let serving = Serving::of(output::find(checkout).await?, commit);
    let has_flows = commit.command_for(E2e).is_some();
    // The tests and the dev server may write over the build, and leave data.
    let is_dev_server = matches!(serving, Serving::Running { .. });
    if !is_dev_server || has_flows {
        serving::keep_as_built(room).await?;
    }
    // It starts while the tests run.
    room.start_preview().await?;
    if !report.passes(command::run_script(checkout, Test).await?)
        || !report.passes(preview::check(checkout, &serving).await?)
    {
        return Ok(report);
    }
    if !is_dev_server {
        serving.start_afresh(room).await?;
    }
    let expects_app = commit.has_an_app_beyond(template) || (is_a_models_work && commit.changes_the_page_of(template));
    if !report.passes(judge::tour(checkout, &serving, expects_app).await?) {
        return Ok(report);
    }
    if serving.has_data() && has_flows {
        serving.start_afresh(room).await?;
    }
    report.passes(judge::flows(checkout, &serving).await?);
    Ok(report)
}

fn pattern(text: &str) -> regex_lite::Regex {
    regex_lite::Regex::new(text).expect("the pattern is valid")
}

fn result(name: CheckName, outcome: CheckOutcome, output: &str) -> CheckResult {
    CheckResult::new(name, outcome, clip(output.trim(), MAX_OUTPUT_BYTES))
}
