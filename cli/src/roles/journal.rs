//! Systemd's journal, which keeps a service's output where other accounts and log collectors can read it.

use nix::sys::stat::fstat;

/// The variable is inherited by processes whose output goes elsewhere, so it must name this very stream.
pub fn keeps_standard_output() -> bool {
    let Ok(journal) = std::env::var("JOURNAL_STREAM") else { return false };
    fstat(std::io::stdout()).is_ok_and(|output| journal == format!("{}:{}", output.st_dev, output.st_ino))
}
