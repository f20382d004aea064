//! What a repair turn is asked.

use std::{borrow::Cow, sync::LazyLock};

use regex_lite::Regex;
use siesta_events::{CheckResult, Job, MAX_REPAIRS};

/// The objective and every failure so far, oldest first, so that a repair neither forgets the goal nor goes in circles.
pub fn repair_brief(job: &Job) -> String {
    let failures: Vec<_> = job.turns.iter().filter_map(|turn| turn.verification.as_ref()?.failure()).collect();
    let mut brief = format!(
        "[Siesta] The checks failed. This is repair {} of {MAX_REPAIRS}. Find the cause and mend it, keeping what was \
         asked for. Changing a check, or a test from before this job, does not count as a repair.\n\nThe objective:\n{}\n",
        failures.len(),
        job.objective
    );
    if job.has_sent_work_back() {
        brief += "\nThat look has been taken, by a reviewer, whose turn is above and whose report the owner has. You are \
                  the builder. It left flows, `e2e/review-*`, that fail where the app does not do what the owner asked \
                  for. Build what is missing. Correct such a flow only where it guessed a name or a place \
                  wrongly, and keep what it asserts.\n";
    }
    for steer in &job.steers {
        brief += &format!("\nThe owner added:\n{steer}\n");
    }
    for (index, failure) in failures.iter().enumerate() {
        let when = if index == 0 { "After the first attempt".into() } else { format!("After repair {index}") };
        let same = index > 0 && without_noise(failures[index - 1]) == without_noise(failure);
        let remark = if same { " in exactly the same way, so that repair missed the cause" } else { "" };
        brief += &format!("\n{when}, `{}` failed{remark}:\n{}\n", failure.name, failure.output.trim_end());
    }
    brief
}

/// A failure without what differs in every run: durations, clock times and the dev server's cache-busting.
fn without_noise(failure: &CheckResult) -> (siesta_events::CheckName, Cow<'_, str>) {
    static NOISE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\d+(\.\d+)? ?m?s\b|\d+:\d\d:\d\d|\?[tv]=\w+").expect("the pattern is valid"));
    (failure.name, NOISE.replace_all(&failure.output, ""))
}
