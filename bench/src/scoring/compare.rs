//! What moved between two runs.

use std::{collections::BTreeMap, fmt::Write};

use anyhow::{Result, ensure};

use super::report::{Report, SCRIPTED_WARNING, TaskReport};

/// Shares this close differ only by rounding, as when every weight of a category was doubled.
const SAME_SHARE: f64 = 1e-9;

pub fn compare(before: &Report, after: &Report) -> Result<String> {
    let (first, second) = (&before.configuration, &after.configuration);
    ensure!(
        first.judge.is_some() == second.judge.is_some(),
        "only one of the runs was judged, so their scores do not compare"
    );
    let partner = |task: &TaskReport| after.tasks.iter().find(|other| other.name == task.name);
    let pairs: Vec<_> = before.tasks.iter().filter_map(|task| Some((task, partner(task)?))).collect();
    ensure!(!pairs.is_empty(), "the runs have no task in common");

    let mut text = String::new();
    if before.scripted || after.scripted {
        writeln!(text, "{SCRIPTED_WARNING}")?;
    }
    writeln!(
        text,
        "{} → {}",
        first.model.as_deref().unwrap_or("no model"),
        second.model.as_deref().unwrap_or("no model")
    )?;
    if (&first.judge, first.rubric_version) != (&second.judge, second.rubric_version) {
        writeln!(text, "The judge or its rubric differs, which may itself move the product half.")?;
    }
    for (was, is) in &pairs {
        let weigh_alike = is_alike(&was.weights.categories, &is.weights.categories)
            && is_alike(&was.weights.checks, &is.weights.checks);
        ensure!(weigh_alike, "the effective weights of `{}` differ, so its scores do not compare", was.name);
        describe(was, is, &mut text)?;
    }
    let alone =
        before.tasks.iter().chain(&after.tasks).filter(|task| pairs.iter().all(|(shared, _)| shared.name != task.name));
    for task in alone {
        writeln!(text, "\n{}: in only one of the runs", task.name)?;
    }
    Ok(text)
}

fn is_alike<K: Ord>(first: &BTreeMap<K, f64>, second: &BTreeMap<K, f64>) -> bool {
    first.keys().eq(second.keys()) && first.values().zip(second.values()).all(|(a, b)| (a - b).abs() < SAME_SHARE)
}

fn describe(was: &TaskReport, is: &TaskReport, text: &mut String) -> std::fmt::Result {
    let (first, second) = (&was.summary, &is.summary);
    writeln!(text, "\n{}: passed {}/{} → {}/{}", was.name, first.passed, first.counted, second.passed, second.counted)?;
    if first.figures.is_empty() || second.figures.is_empty() {
        return writeln!(text, "  One of the runs has no score for it.");
    }
    for (name, old, new) in
        first.figures.iter().filter_map(|(name, old)| Some((name, old.mean, second.figures.get(name)?.mean)))
    {
        writeln!(text, "  {name:<11} {old:5.1} → {new:5.1}  {:+.1}", new - old)?;
    }
    for check in was.weights.checks.keys() {
        let (old, of_old) = pass_count(was, check);
        let (new, of_new) = pass_count(is, check);
        if old * of_new != new * of_old {
            writeln!(text, "  check {check:?}: {old}/{of_old} → {new}/{of_new}")?;
        }
    }
    writeln!(text, "  The routes {}.", if was.routes() == is.routes() { "are the same" } else { "differ" })
}

/// How many attempts passed the check, out of how many.
fn pass_count(task: &TaskReport, name: &str) -> (usize, usize) {
    let checks = task.scored().flat_map(|evidence| &evidence.observed).flat_map(|observed| &observed.checks);
    checks
        .filter(|check| check.name == name)
        .fold((0, 0), |(passed, all), check| (passed + usize::from(check.finding.passed), all + 1))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scoring::report::tests::{report, scored};

    #[test]
    fn it_shows_what_moved_and_time_is_no_part_of_a_route() -> Result<()> {
        let before = report(&[("a", &[scored(false)]), ("b", &[scored(true)])])?;
        let text = compare(&before, &Report { scripted: true, ..report(&[("a", &[scored(true), scored(false)])])? })?;
        let lines = [
            SCRIPTED_WARNING,
            "functional    0.0 →  50.0  +50.0",
            "\"check 0\": 0/1 → 1/2",
            "are the same",
            "b: in only",
        ];
        for line in lines {
            assert!(text.contains(line), "{line} is not in:\n{text}");
        }
        assert!(!compare(&before, &before)?.contains("check 0"));
        Ok(())
    }

    #[test]
    fn it_refuses_runs_that_were_scored_differently() -> Result<()> {
        let plain = report(&[("a", &[scored(true)])])?;
        let (mut judged, mut reweighed) = (plain.clone(), plain.clone());
        judged.configuration.judge = Some("a/judge".into());
        reweighed.tasks[0].weights.checks.insert("check 0".into(), 0.5);
        for (other, why) in
            [(judged, "only one"), (reweighed, "weights"), (report(&[("b", &[scored(true)])])?, "no task")]
        {
            assert!(compare(&plain, &other).is_err_and(|error| error.to_string().contains(why)), "{why}");
        }
        Ok(())
    }
}
