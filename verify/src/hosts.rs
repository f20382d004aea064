//! An install or a build that failed for want of an outside host, or of room. Neither is for a repair to mend unasked.

use std::sync::LazyLock;

use regex_lite::Regex;
use siesta_events::{CheckName, CheckResult};
use siesta_sandbox::{Finished, Host, MISSED_HOSTS, proto::exit::Ending};

use crate::{Checkout, NoVerdict, command, pattern};

const MAX_HOSTS: usize = 10;
/// A stylesheet from the first names files on the second, so the owner is asked once for both.
pub const GOOGLE_FONTS: [&str; 2] = ["fonts.googleapis.com", "fonts.gstatic.com"];
static FAILED_DOWNLOAD: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)fetch failed|failed to (fetch|download)|\b(403|502)\b|forbidden|allow-list|tunnel"));

/// The failed check, unless the owner has yet to be asked for a host, or the failure says nothing of the project.
pub async fn explain_failure(
    checkout: &Checkout<'_>,
    name: CheckName,
    command: &str,
    finished: &Finished,
) -> Result<CheckResult, NoVerdict> {
    if finished.exit.ending() == Ending::OverLimit {
        return Err(NoVerdict::Errored(format!(
            "the {name} needs more room than a sandbox has. {}",
            finished.ending()
        )));
    }
    let record = command::prepare(checkout.room, &format!("cat {MISSED_HOSTS} 2>/dev/null; true")).await?;
    let output = finished.plain_output();
    if let Some(host) = to_blame(&record, "unreachable", &output).first() {
        return Err(NoVerdict::Errored(format!("the {name} needs {host}, which does not answer")));
    }
    let (denied, unasked): (Vec<_>, Vec<_>) =
        to_blame(&record, "refused", &output).into_iter().partition(|host| checkout.denied_hosts.contains(host));
    if !unasked.is_empty() {
        return Err(NoVerdict::NeedsHosts { command: command.into(), hosts: unasked });
    }
    let mut check = command::as_check(name, finished);
    if !denied.is_empty() {
        let hosts = denied.iter().map(Host::to_string).collect::<Vec<_>>().join(", ");
        check.output = format!("The {name} needs {hosts}, which the owner has denied.\n{}", check.output);
    }
    Ok(check)
}

/// A tool may also try a host that it can do without, such as one for statistics.
fn to_blame(record: &str, how: &str, output: &str) -> Vec<Host> {
    let missed: Vec<Host> = record.lines().filter_map(|line| line.strip_prefix(how)?.trim().parse().ok()).collect();
    let mut hosts: Vec<_> = missed.iter().filter(|host| output.contains(&host.host)).cloned().collect();
    if hosts.is_empty() && FAILED_DOWNLOAD.is_match(output) {
        hosts = missed;
    }
    let [styles, files] = GOOGLE_FONTS.map(|host| Host { host: host.into(), port: 443 });
    if hosts.contains(&styles) && !hosts.contains(&files) {
        hosts.push(files);
    }
    hosts.truncate(MAX_HOSTS);
    hosts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refused_host_is_blamed_only_for_a_failed_download() {
        let record = "refused statistics.example:443\nrefused fonts.googleapis.com:443\nunreachable down.example:443";
        let blamed = |output| to_blame(record, "refused", output).into_iter().map(|it| it.host).collect::<Vec<_>>();
        assert_eq!(blamed("Failed to fetch https://fonts.googleapis.com/css2"), GOOGLE_FONTS);
        assert_eq!(blamed("TypeError: fetch failed").len(), 3);
        assert_eq!(blamed("SyntaxError: Unexpected token"), [""; 0]);
    }
}
