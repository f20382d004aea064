//! The first check: the commit gets its own packages, as its lock file has them.

use std::{sync::LazyLock, time::Duration};

use regex_lite::Regex;
use siesta_events::{
    CheckName::Install,
    CheckOutcome::{Failed, Passed},
    CheckResult,
};
use siesta_sandbox::Finished;

use crate::{Checkout, MANIFEST, NoVerdict, command, result};

const TIMEOUT: Duration = Duration::from_secs(600);
/// It is `npm ci` that an export must pass. A real one would first delete the template's packages, most of which the
/// project has too, so it only checks the lock file, and `npm install` then makes the packages match that.
const CHECK_LOCK: &str = "npm ci --dry-run --ignore-scripts --loglevel=error";
const INSTALL: &str = "npm install --no-save --include=dev --loglevel=error --script-shell=/bin/sh";
const STALE_LOCK: &str = "Run `npm install`, which brings the lock file up to date.";
static OUTAGE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"npm error code (E5\d\d|E429|ECONN\w+|E\w*TIME(D)?OUT|EAI_AGAIN|EPIPE|ERR_SOCKET_TIMEOUT)\b";
    Regex::new(pattern).expect("the pattern is valid")
});

pub async fn run(Checkout { room, commit, template }: &Checkout<'_>) -> Result<CheckResult, NoVerdict> {
    if let Some(why) = commit.manifest_error() {
        return Ok(result(Install, Failed, why));
    }
    if commit.has_the_packages_of(template) {
        return Ok(result(Install, Passed, "The packages are the template's."));
    }
    if commit.has_lock_file() {
        let checked = unless_registry_is_down(command::run(room, CHECK_LOCK, TIMEOUT).await?)?;
        if let Some((cause, _usage)) = checked.plain_output().split_once("npm error Clean install a project") {
            let why = format!("`npm ci` fails, as the lock file does not match {MANIFEST}. {STALE_LOCK}\n{cause}");
            return Ok(result(Install, Failed, &why));
        }
        if !checked.succeeded() {
            return Ok(command::as_check(Install, &checked));
        }
    }
    let installed = unless_registry_is_down(command::run(room, INSTALL, TIMEOUT).await?)?;
    Ok(command::as_check(Install, &installed))
}

/// A host that is not approved is refused with 403, so these errors come only from one that should have answered.
fn unless_registry_is_down(finished: Finished) -> Result<Finished, NoVerdict> {
    match OUTAGE.captures(&finished.output).filter(|_| !finished.succeeded()) {
        Some(found) => Err(NoVerdict::RegistryDown(format!("the npm registry does not answer ({})", &found[1]))),
        None => Ok(finished),
    }
}
