//! The check that the dev server, which the owner's preview shows, serves a front page.

use siesta_events::{
    CheckName::Preview,
    CheckOutcome::{Absent, Failed, Passed},
    CheckResult,
};
use siesta_sandbox::{Sandbox, proto};

use crate::{Checkout, Definitions, MANIFEST, NoVerdict, judge, result, serving::Serving};

const MAX_NAMED_PACKAGES: usize = 20;
const OWN_FAULT: &str =
    "The project's `dev` script works by itself, but not in Siesta's preview, so the fault is Siesta's";
/// How the launcher begins to say that it will not serve a script, which a repair can change.
const REFUSED_SCRIPT: &str = "The script runs Vite outside";

/// A dev server that fails only under Siesta's launcher is not for a repair to mend.
pub async fn check(checkout: &Checkout<'_>, serving: &Serving) -> Result<CheckResult, NoVerdict> {
    let Checkout { room, commit, .. } = checkout;
    let probed = probe(room).await?;
    if probed.outcome == Passed || probed.output.contains(REFUSED_SCRIPT) {
        return Ok(probed);
    }
    if commit.script("dev").is_none() {
        return Ok(unstarted_packages(commit).map_or(probed, |why| result(Preview, Failed, &why)));
    }
    room.shut_down().await?;
    if !judge::has_working_dev_script(checkout).await? {
        return Ok(probed);
    }
    let why = format!("{OWN_FAULT}. {}", probed.output);
    match serving {
        Serving::Running { .. } => Err(NoVerdict::Errored(why)),
        _ => Ok(result(Preview, Absent, &why)),
    }
}

/// Siesta does not guess which of a workspace's packages make the app, since a front end would pass without its server.
fn unstarted_packages(commit: &Definitions) -> Option<String> {
    let folders = commit.paths().filter_map(|path| path.strip_suffix(MANIFEST)?.strip_suffix('/'));
    let folders = Vec::from_iter(folders.take(MAX_NAMED_PACKAGES)).join(", ");
    (!folders.is_empty() && commit.script("start").is_none()).then(|| {
        format!(
            "Nothing says how to run this project's packages ({folders}). The {MANIFEST} at its top needs a `dev` script \
             that starts the app, a `build` script, and a `start` script if it has a server."
        )
    })
}

pub async fn probe(sandbox: &Sandbox) -> Result<CheckResult, NoVerdict> {
    let proto::Probed { status, log } = sandbox.probe().await?;
    Ok(match status {
        0 => result(Preview, Failed, &format!("The dev server does not start. It printed:\n{log}")),
        404 => {
            let why = "It has no page at /: an index.html, or a `dev` script that serves one, is missing";
            result(Preview, Failed, &format!("The dev server answers 404. {why}. It printed:\n{log}"))
        }
        // An app may ask a visitor to sign in first.
        400.. if status != 401 => {
            result(Preview, Failed, &format!("The dev server answers {status}. It printed:\n{log}"))
        }
        _ => result(Preview, Passed, &format!("The dev server answers {status}.")),
    })
}
