//! Finds a project's checks, runs them in a clean room that holds its commit, and gives the verdict.

mod baseline;
mod command;
mod declared;
mod definitions;
mod findings;
mod hosts;
pub mod install;
mod judge;
mod kept_build;
mod needs;
mod order;
mod output;
mod preview;
mod release;
mod server_release;
mod serving;
mod stack;
mod tampering;
mod test_shape;

use siesta_events::{CheckName, CheckOutcome, CheckResult, clip};
use siesta_sandbox::{Host, Sandbox, SandboxError};

pub use baseline::Baseline;
pub use command::run_command;
pub use definitions::{Definitions, MANIFEST, is_test};
pub use needs::Needs;
pub use order::run;
pub use preview::probe;
pub use release::{Release, build_release, release_kept_build};
pub use server_release::ServerBuild;
pub use tampering::{Earlier, changed_checks};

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
    /// It differs whenever the commit or the environment values do.
    pub inputs: &'a str,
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

    /// Whether the room holds a build that has passed every check.
    pub fn has_a_good_build(&self) -> bool {
        self.failure().is_none()
            && self.check(CheckName::Build).is_some_and(|build| build.outcome == CheckOutcome::Passed)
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

fn pattern(text: &str) -> regex_lite::Regex {
    regex_lite::Regex::new(text).expect("the pattern is valid")
}

fn result(name: CheckName, outcome: CheckOutcome, output: &str) -> CheckResult {
    CheckResult::new(name, outcome, clip(output.trim(), MAX_OUTPUT_BYTES))
}
