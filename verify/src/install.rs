//! The first check: the commit gets its own packages, as its lock file has them.

use std::{sync::LazyLock, time::Duration};

use regex_lite::Regex;
use siesta_events::{
    CheckName::Install,
    CheckOutcome::{Failed, Passed},
    CheckResult,
};
use siesta_sandbox::{Finished, Sandbox};

use crate::{Checkout, MANIFEST, NoVerdict, command, result};

const TIMEOUT: Duration = Duration::from_secs(600);
/// It is `npm ci` that an export must pass. A real one would first delete the template's packages, most of which the
/// project has too, so it only checks the lock file, and `npm install` then makes the packages match that.
const CHECK_LOCK: &str = "npm ci --dry-run --ignore-scripts";
const INSTALL: &str = "npm install --no-save --include=dev --script-shell=/bin/sh";
/// By default npm waits for a silent registry past `TIMEOUT`, which would read as the project's failure.
const FLAGS: &str = "--loglevel=error --fetch-timeout=90000";
const STALE_LOCK: &str = "Run `npm install`, which brings the lock file up to date.";
static OUTAGE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r"npm error code (E5\d\d|E429|ECONN\w+|E\w*TIME(D)?OUT|EAI_AGAIN|EPIPE|FETCH_ERROR|ERR_SOCKET_TIMEOUT)\b";
    Regex::new(pattern).expect("the pattern is valid")
});

pub async fn run(Checkout { room, commit, template }: &Checkout<'_>) -> Result<CheckResult, NoVerdict> {
    if let Some(why) = commit.manifest_error() {
        return Ok(result(Install, Failed, why));
    }
    if let Err(why) = commit.declared() {
        return Ok(result(Install, Failed, &why));
    }
    if commit.has_the_packages_of(template) {
        return Ok(result(Install, Passed, "The packages are the template's."));
    }
    if commit.has_lock_file() {
        let checked = npm(room, CHECK_LOCK).await?;
        if let Some((cause, _usage)) = checked.plain_output().split_once("npm error Clean install a project") {
            let why = format!("`npm ci` fails, as the lock file does not match {MANIFEST}. {STALE_LOCK}\n{cause}");
            return Ok(result(Install, Failed, &why));
        }
        if !checked.succeeded() {
            return Ok(command::as_check(Install, &checked));
        }
    } else if !commit.is_plain_pages() {
        // With no lock file npm would take the template's packages for one, and find that they conflict.
        command::prepare(room, "rm -rf node_modules").await?;
    }
    Ok(command::as_check(Install, &npm(room, INSTALL).await?))
}

async fn npm(room: &Sandbox, command: &str) -> Result<Finished, NoVerdict> {
    let finished = command::run(room, &format!("{command} {FLAGS}"), TIMEOUT).await?;
    // A host that is not approved is refused with 403, so these errors come only from one that should have answered.
    match OUTAGE.captures(&finished.output).filter(|_| !finished.succeeded()) {
        Some(found) => Err(NoVerdict::RegistryDown(format!("the npm registry does not answer ({})", &found[1]))),
        None => Ok(finished),
    }
}
