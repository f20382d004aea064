//! A project's packages, which `sandbox/browser/src/packages/` installs with the tool that the project names.

use std::{collections::BTreeMap, time::Duration};

use siesta_events::{
    CheckName::Install,
    CheckOutcome::{Absent, Failed, Passed},
    CheckResult, clip,
};
use siesta_sandbox::{Finished, Sandbox, SandboxError, browser, proto};

use crate::{
    Checkout, Definitions, MANIFEST, NoVerdict, command, definitions::LOCK_FILES, findings::Finding, hosts, result,
};

pub const COMMAND: &str = "install-packages";
const TIMEOUT: Duration = Duration::from_secs(600);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Installed,
    /// They are installed, but the lock file does not match the manifest.
    StaleLock,
    Failed,
    RegistryDown,
    OwnFault,
}

impl Ending {
    pub fn of(finished: &Finished) -> Self {
        match (finished.exit.ending(), finished.exit.code) {
            (proto::exit::Ending::Exited, 0) => Self::Installed,
            (proto::exit::Ending::Exited, 3) => Self::StaleLock,
            (proto::exit::Ending::Exited, 75) => Self::RegistryDown,
            (proto::exit::Ending::Exited, 70 | 126 | 127) => Self::OwnFault,
            _ => Self::Failed,
        }
    }
}

/// Whether a change to this file can change which packages are installed.
pub fn decides_packages(path: &str) -> bool {
    path.rsplit('/').next() == Some(MANIFEST) || LOCK_FILES.contains(&path) || path == "pnpm-workspace.yaml"
}

/// Whether two manifests get the same packages from one lock file, as when they differ only in their scripts.
pub fn asks_for_the_same(manifest: &[u8], other: &[u8]) -> bool {
    let [one, other] = [manifest, other].map(|manifest| Definitions::new(Some(manifest), BTreeMap::new()));
    one.manifest_error().is_none() && other.manifest_error().is_none() && one.has_the_packages_of(&other)
}

pub async fn packages(sandbox: &Sandbox) -> Result<Finished, SandboxError> {
    // A package could otherwise put a command of that name first on the path.
    command::run(sandbox, &format!("{}/bin/{COMMAND}", browser::FOLDER), TIMEOUT).await
}

/// The first check.
pub(crate) async fn check(checkout: &Checkout<'_>) -> Result<CheckResult, NoVerdict> {
    let Checkout { room, commit, template, baseline, .. } = checkout;
    if !commit.files.contains_key(MANIFEST) && commit.pages_folder().is_some() {
        return Ok(result(Install, Absent, "The project is plain pages, and has no packages."));
    }
    if let Some(why) = commit.manifest_error() {
        return Ok(result(Install, Failed, why));
    }
    if let Err(why) = commit.declared() {
        return Ok(result(Install, Failed, &why));
    }
    if commit.has_the_packages_of(template) {
        return Ok(result(Install, Passed, "The packages are the template's."));
    }
    let finished = packages(room).await?;
    let output = finished.plain_output();
    match Ending::of(&finished) {
        Ending::Installed => Ok(result(Install, Passed, &output)),
        Ending::StaleLock => {
            let mismatches: Vec<_> =
                output.lines().filter(|line| line.starts_with("error: ")).map(Finding::plain).collect();
            Ok(baseline.weigh(result(Install, Failed, &output), &mismatches, commit))
        }
        Ending::Failed => hosts::explain_failure(checkout, Install, COMMAND, &finished).await,
        Ending::RegistryDown => {
            Err(NoVerdict::RegistryDown(clip(output.trim().lines().last().unwrap_or_default(), 300).into()))
        }
        Ending::OwnFault => {
            Err(NoVerdict::Errored(format!("Siesta's installer failed: {}", clip(output.trim(), 1500))))
        }
    }
}
