//! A run's record, as `report.json` holds it, and the rewards that follow from it.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::{
    fault::{Fault, Kind},
    rubric::Judgement,
    score::{Observed, Score, Weights, word},
    statistics::Statistics,
    task::{Task, Viewport},
    trajectory::{Route, Trajectory},
};

pub const FORMAT_VERSION: u32 = 1;
pub const SCRIPTED_WARNING: &str = "SCRIPTED: no model took part, and these scores say nothing of any.";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub format_version: u32,
    pub scripted: bool,
    pub configuration: Configuration,
    pub tasks: Vec<TaskReport>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Configuration {
    pub siesta_version: String,
    pub started_at: DateTime<Utc>,
    pub model: Option<String>,
    pub judge: Option<String>,
    pub rubric_version: Option<u32>,
    pub repeats: u32,
    pub max_usd: Option<f64>,
    /// The run's settings, without keys and addresses.
    pub settings: BTreeMap<String, String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TaskReport {
    pub name: String,
    pub purpose: String,
    pub prompts: Vec<String>,
    pub weights: Weights,
    pub summary: Summary,
    pub attempts: Vec<Attempt>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub passed: usize,
    /// The attempts that say something of the model: those with a score, and its own errors.
    pub counted: usize,
    pub distinct_routes: usize,
    pub figures: BTreeMap<String, Statistics>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    #[serde(flatten)]
    pub ending: Ending,
    #[serde(flatten)]
    pub evidence: Evidence,
}

/// As much as was gathered before the attempt ended.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trajectory: Option<Trajectory>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed: Option<Observed>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub judgement: Option<Judgement>,
    pub screenshots: Vec<Screenshot>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Screenshot {
    pub page: String,
    pub viewport: Viewport,
    /// A PNG in the attempt's folder.
    pub file: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Ending {
    Passed { score: Score },
    Failed { score: Score },
    Errored { error: Fault },
    Cancelled { reason: String },
}

impl From<Score> for Ending {
    fn from(score: Score) -> Self {
        if score.gates.is_empty() { Self::Passed { score } } else { Self::Failed { score } }
    }
}

impl From<Fault> for Ending {
    fn from(error: Fault) -> Self {
        Self::Errored { error }
    }
}

impl From<Ending> for Attempt {
    fn from(ending: Ending) -> Self {
        Self { ending, evidence: Evidence::default() }
    }
}

impl Ending {
    pub fn score(&self) -> Option<&Score> {
        match self {
            Self::Passed { score } | Self::Failed { score } => Some(score),
            _ => None,
        }
    }
}

impl std::fmt::Display for Ending {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Passed { score } => write!(f, "passed, {:.0}", score.overall),
            Self::Failed { score } => {
                write!(
                    f,
                    "failed, {:.0} ({})",
                    score.overall,
                    score.gates.iter().map(word).collect::<Vec<_>>().join(", ")
                )
            }
            Self::Errored { error } => {
                write!(f, "errored ({}: {}). {}", word(&error.kind), error.kind.whose(), error.message)
            }
            Self::Cancelled { reason } => write!(f, "cancelled. {reason}"),
        }
    }
}

/// The path of an attempt's folder inside the run's. `index` counts from 0.
pub fn attempt_folder(task: &str, index: usize) -> String {
    format!("attempts/{task}/{}", index + 1)
}

impl TaskReport {
    /// A task's report before the run. Every attempt starts out cancelled, so that it is true however the run ends.
    pub fn planned(task: &Task, repeats: u32) -> Self {
        let unmade = Ending::Cancelled { reason: "The run ended before this attempt did.".into() };
        Self {
            name: task.name.clone(),
            purpose: task.purpose.clone(),
            prompts: task.prompts.clone(),
            weights: Weights::of(&task.checks),
            summary: Summary::default(),
            attempts: vec![unmade.into(); repeats as usize],
        }
    }

    pub fn record(&mut self, index: usize, attempt: Attempt) {
        self.attempts[index] = attempt;
        let endings = || self.attempts.iter().map(|attempt| &attempt.ending);
        let mut values = BTreeMap::<_, Vec<_>>::new();
        for (name, value) in endings().filter_map(Ending::score).flat_map(Score::figures) {
            values.entry(name).or_default().push(value);
        }
        let is_the_models = |ending: &Ending| matches!(ending, Ending::Errored { error } if error.kind == Kind::Agent);
        self.summary = Summary {
            passed: endings().filter(|ending| matches!(ending, Ending::Passed { .. })).count(),
            counted: endings().filter(|ending| ending.score().is_some() || is_the_models(ending)).count(),
            distinct_routes: self.routes().len(),
            figures: values.into_iter().filter_map(|(name, values)| Some((name, Statistics::of(values)?))).collect(),
        };
    }

    pub fn scored(&self) -> impl Iterator<Item = &Evidence> {
        self.attempts.iter().filter(|attempt| attempt.ending.score().is_some()).map(|attempt| &attempt.evidence)
    }

    /// The distinct routes of the scored attempts. The others were cut short.
    pub fn routes(&self) -> BTreeSet<&Route> {
        self.scored().filter_map(|evidence| Some(&evidence.trajectory.as_ref()?.route)).collect()
    }
}

impl Report {
    /// The figures for `reward.json`, from 0 to 1. There are none unless every attempt has a score, since a harness
    /// would take a missing one for a zero or overlook it.
    pub fn rewards(&self) -> Option<BTreeMap<String, f64>> {
        let mut rewards = BTreeMap::new();
        if self.scripted {
            rewards.insert("scripted".to_owned(), 1.0);
        }
        for task in &self.tasks {
            if task.scored().count() < task.attempts.len() {
                return None;
            }
            let prefix = if self.tasks.len() > 1 { format!("{}.", task.name) } else { String::new() };
            rewards.insert(format!("{prefix}passed"), task.summary.passed as f64 / task.attempts.len() as f64);
            rewards.extend(
                task.summary.figures.iter().map(|(name, figure)| (format!("{prefix}{name}"), figure.mean / 100.0)),
            );
        }
        Some(rewards)
    }
}

#[cfg(test)]
pub mod tests {
    use anyhow::Result;
    use serde_json::json;

    use super::*;
    use crate::scoring::{score::tests::observed, task::Category};

    pub fn scored(passed: bool) -> Attempt {
        let mut seen = observed(&[(Category::Functional, 1.0, passed)]);
        seen.checks[0].required = true;
        let trajectory = Some(Trajectory { seconds: Some(f64::from(passed)), ..Trajectory::default() });
        let ending = Score::of(&seen, None).into();
        Attempt { ending, evidence: Evidence { trajectory, observed: Some(seen), ..Evidence::default() } }
    }

    pub fn report(tasks: &[(&str, &[Attempt])]) -> Result<Report> {
        let text = "purpose='p'\nprompts=['p']\npages=['/']\nchecks=[{name='check 0',category='functional',axe=true}]";
        let task = |&(name, attempts): &(&str, &[Attempt])| {
            let mut task = TaskReport::planned(&Task::parse(name, text)?, attempts.len() as u32);
            for (index, attempt) in attempts.iter().enumerate() {
                task.record(index, attempt.clone());
            }
            Ok(task)
        };
        let tasks = tasks.iter().map(task).collect::<Result<_>>()?;
        Ok(Report { format_version: FORMAT_VERSION, scripted: false, configuration: Configuration::default(), tasks })
    }

    #[test]
    fn only_the_agents_errors_count_against_the_model() -> Result<()> {
        let errored = |kind: Kind| Attempt::from(Ending::from(kind.fault("no")));
        let run = report(&[("a", &[scored(true), scored(false), errored(Kind::Agent), errored(Kind::Runtime)])])?;
        let summary = &run.tasks[0].summary;
        assert_eq!((summary.passed, summary.counted, summary.distinct_routes), (1, 3, 1));
        assert_eq!((summary.figures["overall"].count, summary.figures["overall"].mean), (2, 50.0));
        assert_eq!(run.rewards(), None);
        assert_eq!(serde_json::from_str::<Report>(&serde_json::to_string(&run)?)?, run);
        Ok(())
    }

    #[test]
    fn rewards_are_for_each_task_alone() -> Result<()> {
        let one = Report { scripted: true, ..report(&[("a", &[scored(true), scored(false)])])? };
        let expected = json!({"scripted": 1.0, "overall": 0.5, "objective": 0.5, "functional": 0.5, "passed": 0.5});
        assert_eq!(json!(one.rewards()), expected);
        let two = json!(report(&[("a", &[scored(true)]), ("b", &[scored(false)])])?.rewards());
        assert_eq!([&two["a.overall"], &two["b.overall"], &two["overall"]], [&json!(1.0), &json!(0.0), &json!(null)]);
        Ok(())
    }
}
