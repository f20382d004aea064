//! The check that the dev server, which the owner's preview shows, serves a front page.

use siesta_events::{
    CheckName::Preview,
    CheckOutcome::{Failed, Passed},
    CheckResult,
};
use siesta_sandbox::{Sandbox, proto};

use crate::{NoVerdict, result};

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
