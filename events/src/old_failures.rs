//! What already failed in a project when it was imported.

use std::collections::{BTreeSet, HashMap};

use crate::{CheckName, CheckOutcome, CheckResult, CommitSha, JobKind, JobOutcome, Jobs};

/// Each check's findings. A check that is not here has not yet run on the project.
pub type Findings = HashMap<CheckName, BTreeSet<String>>;

#[derive(Debug, Clone, PartialEq)]
pub struct OldFailures {
    pub import: CommitSha,
    pub findings: Findings,
}

impl Jobs {
    /// It is `None` unless the project was imported.
    pub fn old_failures(&self) -> Option<OldFailures> {
        let import = self.0.iter().find(|job| job.kind == JobKind::Import)?.change.as_ref()?.commit_sha.clone();
        let mut recorded = Findings::new();
        let mut mended = Vec::new();
        for job in &self.0 {
            // An earlier version brings its failures back.
            if job.kind == JobKind::Restore {
                mended.clear();
            }
            let verifications = job.turns.iter().filter_map(|turn| turn.verification.as_ref());
            for check in verifications.clone().flat_map(|verification| &verification.checks) {
                if !check.is_a_bar() {
                    recorded.entry(check.name).or_default().extend(check.findings.iter().cloned());
                }
            }
            if job.outcome == Some(JobOutcome::Verified) && job.commits().last() != Some(&import) {
                let checks = verifications.rev().take(1).flat_map(|verification| &verification.checks);
                mended.extend(checks.filter(|check| is_mended(check)).map(|check| check.name));
            }
        }
        recorded.extend(mended.into_iter().map(|name| (name, BTreeSet::new())));
        Some(OldFailures { import, findings: recorded })
    }
}

/// A tour that passes may merely not have come by a flaw this time.
fn is_mended(check: &CheckResult) -> bool {
    check.outcome == CheckOutcome::Passed && check.name != CheckName::Render
}
