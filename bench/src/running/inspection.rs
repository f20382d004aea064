//! Looking at a finished app: in its sandbox with the verifier's own primitives, and from outside with the browser.

use std::{path::Path, sync::Arc};

use anyhow::{Context, Result};
use siesta_events::{CheckName, CheckOutcome, CheckResult};
use siesta_sandbox::{Sandbox, SandboxName};
use siesta_sandbox_local::LocalSandboxes;

use super::{Rig, browser::Visit};
use crate::scoring::{
    fault::{Blame, Fault, Kind},
    report::Screenshot,
    score::{Checked, Finding, Observed},
    task::Task,
};
use siesta_testkit::{Session, Stack};

/// The inspection uses an epoch above any worker's. That shuts the workers out, but the project is deleted afterwards.
const LAST_EPOCH: u64 = u64::MAX;
/// The build is run directly, as the model can replace the manifest's script with one that always passes.
const BUILD: &str = "npx --no-install vite build";

pub async fn inspect(
    rig: &Rig,
    session: &Session,
    task: &Task,
    folder: &Path,
) -> Result<(Observed, Vec<Screenshot>), Fault> {
    let sandbox = sandbox_of(&rig.stack, session).blame(Kind::Sandbox)?;
    let preview = finding(siesta_verify::probe(&sandbox).await.blame(Kind::Sandbox)?);
    let in_browser: Vec<_> = task.checks.iter().filter(|check| check.command.is_none()).collect();
    let Visit { checks: seen, screenshots } = if preview.passed {
        let url = session.preview_url().await.blame(Kind::Runtime)?;
        rig.browser.visit(&url, &in_browser, &task.pages, folder).await.blame(Kind::Browser)?
    } else {
        Visit::default()
    };

    let mut seen = seen.into_iter();
    let mut checks = Vec::new();
    for check in &task.checks {
        let found = match &check.command {
            Some(command) => {
                finding(siesta_verify::run_command(&sandbox, CheckName::Test, command).await.blame(Kind::Sandbox)?)
            }
            None => seen.next().unwrap_or(Finding { passed: false, detail: "There was no preview.".into() }),
        };
        checks.push(Checked::new(check, found));
    }
    let build = finding(siesta_verify::run_command(&sandbox, CheckName::Build, BUILD).await.blame(Kind::Sandbox)?);
    Ok((Observed { preview, build, checks }, screenshots))
}

fn finding(result: CheckResult) -> Finding {
    Finding { passed: result.outcome == CheckOutcome::Passed, detail: result.output }
}

fn sandbox_of(stack: &Stack, session: &Session) -> Result<Sandbox> {
    let names = stack.sandboxes().into_iter().filter_map(|name| SandboxName::parse(&name));
    let newest = names.filter(|name| name.owner == session.id).max_by_key(|name| name.generation);
    let name = newest.context("the sandbox was lost before the app could be checked")?;
    let provider = LocalSandboxes::beside(stack.data().join("sandboxes"), &name)?;
    Ok(Sandbox::new(Arc::new(provider), name).at_epoch(LAST_EPOCH))
}
