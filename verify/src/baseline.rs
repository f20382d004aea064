//! Tells the failures that came with an import from those that are new.

use std::collections::HashMap;

use siesta_events::{CheckName, CheckOutcome, CheckResult, Findings, clip};
use siesta_sandbox::blob_id;

use crate::{Definitions, MAX_OUTPUT_BYTES, findings::Finding};

const DIGEST_LENGTH: usize = 10;
const MAX_LISTED_BYTES: usize = 3_000;

pub enum Baseline {
    /// The project was not imported.
    None,
    /// The commit is the imported one.
    AtImport,
    SinceImport {
        imported: Definitions,
        findings: Findings,
    },
}

impl Baseline {
    pub fn exists(&self) -> bool {
        !matches!(self, Self::None)
    }

    /// Marks a failed check as an old failure, or else says which of its findings are new.
    pub(crate) fn weigh(&self, mut check: CheckResult, found: &[Finding], commit: &Definitions) -> CheckResult {
        if check.outcome != CheckOutcome::Failed {
            return check;
        }
        // A check may fail without a word.
        let silent = [Finding::plain("It printed nothing.")];
        let found = if found.is_empty() { &silent } else { found };
        let digests = digests(found);
        let (new, is_recorded): (Vec<_>, _) = match self {
            Self::None => return check,
            Self::AtImport => (Vec::new(), false),
            Self::SinceImport { imported, findings } => match findings.get(&check.name) {
                Some(old) => {
                    let is_new = |(finding, digest)| (!old.contains(digest)).then_some(finding);
                    (found.iter().zip(&digests).filter_map(is_new).collect(), true)
                }
                // The import got no further than an earlier check, so what is old is told by its file.
                None if found.iter().any(|finding| finding.path.is_some()) => {
                    let has_changed = |path: &String| imported.files.get(path) != commit.files.get(path);
                    (found.iter().filter(|finding| finding.path.as_ref().is_some_and(has_changed)).collect(), false)
                }
                None if check.name == CheckName::Render && found.iter().all(is_the_former_hosts) => (Vec::new(), false),
                None => return check,
            },
        };
        if new.is_empty() {
            check.is_old_failure = true;
            check.findings = if is_recorded { Vec::new() } else { digests };
        } else if new.len() < found.len() {
            let listed = new.into_iter().map(Finding::describe).collect::<Vec<_>>().join("\n");
            check.output = format!(
                "These are new since the import, and only these have to be mended:\n{}\n\nThe whole output:\n{}",
                clip(&listed, MAX_LISTED_BYTES),
                clip(&check.output, MAX_OUTPUT_BYTES - MAX_LISTED_BYTES)
            );
        }
        check
    }
}

/// The tour goes on past a missing script only if it is one that a hosting service adds, such as for statistics.
fn is_the_former_hosts(flaw: &Finding) -> bool {
    flaw.describe().starts_with("The script /")
}

/// A second finding like the first has a digest of its own, so one more of an old kind is new.
fn digests(found: &[Finding]) -> Vec<String> {
    let mut counts = HashMap::<String, usize>::new();
    let digest = |finding: &Finding| {
        let identity = finding.identity();
        let count = counts.entry(identity.clone()).and_modify(|count| *count += 1).or_default();
        blob_id(format!("{count} {identity}").as_bytes())[..DIGEST_LENGTH].to_owned()
    };
    found.iter().map(digest).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use siesta_events::CheckName::Lint;

    use super::*;
    use crate::{definitions::tests::project, findings::in_output};

    fn weigh(baseline: &Baseline, output: &str) -> CheckResult {
        let commit = project(json!({}), &[("old.js", "1"), ("edited.js", "2")]);
        baseline.weigh(CheckResult::new(Lint, CheckOutcome::Failed, output), &in_output(output, &commit), &commit)
    }

    fn since_import(findings: Findings) -> Baseline {
        Baseline::SinceImport { imported: project(json!({}), &[("old.js", "1"), ("edited.js", "1")]), findings }
    }

    #[test]
    fn one_more_of_an_old_kind_is_new() {
        let recorded = weigh(&Baseline::AtImport, "old.js:1 error any").findings;
        let baseline = since_import([(Lint, recorded.into_iter().collect())].into());
        assert!(weigh(&baseline, "old.js:7 error any").is_old_failure);
        assert!(weigh(&baseline, "old.js:7 error any\nold.js:9 error any").is_a_bar());
        assert!(weigh(&baseline, "").is_a_bar() && weigh(&Baseline::None, "old.js:1 error any").is_a_bar());
    }

    #[test]
    fn a_check_that_the_import_never_reached_may_fail_only_in_untouched_files() {
        let baseline = since_import(Findings::new());
        assert_eq!(weigh(&baseline, "old.js:1 error any").findings.len(), 1);
        assert!(weigh(&baseline, "old.js:1 error any\nedited.js:1 error any").is_a_bar());
        assert!(weigh(&baseline, "error: no configuration").is_a_bar());
    }
}
