//! Looking at a finished app: in its sandbox with the verifier's own primitives, and from outside with the browser.

use std::{path::Path, sync::Arc};

use anyhow::{Context, Result, ensure};
use siesta_events::{CheckName, CheckOutcome, CheckResult};
use siesta_sandbox::{Sandbox, SandboxName};
use siesta_sandbox_local::LocalSandboxes;

use super::{
    Rig,
    browser::{Message, Visit},
};
use crate::scoring::{
    fault::{Blame, Fault, Kind},
    report::Screenshot,
    score::{Checked, Finding, Observed},
    task::Task,
};
use siesta_testkit::{Session, Stack, eventually};

/// Commands run at an epoch above any worker's. That shuts the workers out, so they come after the last restart. The
/// project is deleted afterwards.
const LAST_EPOCH: u64 = u64::MAX;
/// The build is run directly, as the model can replace the manifest's script with one that always passes.
const BUILD: &str = "npx --no-install vite build";

pub async fn inspect(
    rig: &Rig,
    session: &Session,
    task: &Task,
    folder: &Path,
) -> Result<(Observed, Vec<Screenshot>), Fault> {
    let preview = probe(&rig.stack, session).await?;
    let Visit { checks: seen, screenshots } =
        if preview.passed { visit(rig, session, task, folder).await? } else { Visit::default() };

    let sandbox = sandbox_of(&rig.stack, session).blame(Kind::Sandbox)?.at_epoch(LAST_EPOCH);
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

async fn visit(rig: &Rig, session: &Session, task: &Task, folder: &Path) -> Result<Visit, Fault> {
    let url = session.preview_url().await.blame(Kind::Runtime)?;
    let checks: Vec<_> = task.checks.iter().filter(|check| check.command.is_none()).collect();
    let mut driver = rig.browser.start(&url, &checks, &task.pages, folder).await.blame(Kind::Browser)?;
    loop {
        match driver.receive().await.blame(Kind::Browser)? {
            Message::Done(visit) => return Ok(visit),
            Message::Restart => {
                replace_sandbox(session).await.blame(Kind::Runtime)?;
                let preview = probe(&rig.stack, session).await?;
                driver.restarted(&preview).await.blame(Kind::Browser)?;
            }
        }
    }
}

/// Puts the project away and opens it again. No process outlives that, but the workspace's files and the address do.
async fn replace_sandbox(session: &Session) -> Result<()> {
    for request in ["/close", "/open"] {
        let status = session.ask(request).await?;
        ensure!(status < 300, "{request} answered {status} during a restart");
    }
    // An app that cannot start on its own data never announces a preview. The outbox answers once there is a sandbox.
    let has_sandbox = || async { (session.get("/preview/outbox").await.ok()?.status == 200).then_some(()) };
    eventually("the sandbox after a restart", has_sandbox).await
}

async fn probe(stack: &Stack, session: &Session) -> Result<Finding, Fault> {
    let sandbox = sandbox_of(stack, session).blame(Kind::Sandbox)?;
    Ok(finding(siesta_verify::probe(&sandbox).await.blame(Kind::Sandbox)?))
}

fn finding(result: CheckResult) -> Finding {
    Finding { passed: result.outcome == CheckOutcome::Passed, detail: result.output }
}

fn sandbox_of(stack: &Stack, session: &Session) -> Result<Sandbox> {
    let names = stack.sandboxes().into_iter().filter_map(|name| SandboxName::parse(&name));
    let newest = names.filter(|name| name.owner == session.id).max_by_key(|name| name.generation);
    let name = newest.context("the sandbox was lost before the app could be checked")?;
    let provider = LocalSandboxes::beside(stack.data().join("sandboxes"), &name)?;
    Ok(Sandbox::new(Arc::new(provider), name))
}
