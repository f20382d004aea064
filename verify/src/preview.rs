//! The check that the dev server, which the owner's preview shows, serves a front page.

use siesta_events::{
    CheckName::Preview,
    CheckOutcome::{Absent, Failed, Passed},
    CheckResult,
};
use siesta_sandbox::{Sandbox, proto};

use crate::{Checkout, NoVerdict, judge, result, serving::Serving};

const OWN_FAULT: &str =
    "The project's `dev` script works by itself, but not in Siesta's preview, so the fault is Siesta's";
/// How the launcher begins to say that it will not serve a script, which a repair can change.
const REFUSED_SCRIPT: &str = "The script runs Vite outside";

/// A dev server that fails only under Siesta's launcher is not for a repair to mend.
pub async fn check(checkout: &Checkout<'_>, serving: &Serving) -> Result<CheckResult, NoVerdict> {
    let Checkout { room, commit, .. } = checkout;
    let probed = probe(room).await?;
    if probed.outcome == Passed || commit.script("dev").is_none() || probed.output.contains(REFUSED_SCRIPT) {
        return Ok(probed);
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
