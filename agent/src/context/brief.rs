//! What a repair turn is asked.

use siesta_events::{Job, MAX_REPAIRS};

/// The objective and every failure so far, oldest first, so that a repair neither forgets the goal nor goes in circles.
pub fn repair_brief(job: &Job) -> String {
    let failures: Vec<_> = job.turns.iter().filter_map(|turn| turn.verification.as_ref()?.failure()).collect();
    let mut brief = format!(
        "[Siesta] The checks failed. This is repair {} of {MAX_REPAIRS}. Find the cause and mend it, keeping what was \
         asked for. Changing or removing a check does not count as a repair.\n\nThe objective:\n{}\n",
        failures.len(),
        job.objective
    );
    for (index, failure) in failures.iter().enumerate() {
        let when = if index == 0 { "After the first attempt".into() } else { format!("After repair {index}") };
        let same = index > 0 && failures[index - 1] == *failure;
        let remark = if same { " in exactly the same way, so that repair missed the cause" } else { "" };
        brief += &format!("\n{when}, `{}` failed{remark}:\n{}\n", failure.name, failure.output.trim_end());
    }
    brief
}
