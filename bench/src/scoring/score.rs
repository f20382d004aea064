//! From what was seen of an app to its score.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::task::{Category, Check};

const BROKEN_BUILD_CEILING: f64 = 40.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Gate {
    NoPreview,
    RequiredCheck,
    BrokenBuild,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub passed: bool,
    pub detail: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Checked {
    pub name: String,
    pub category: Category,
    pub weight: f64,
    pub required: bool,
    #[serde(flatten)]
    pub finding: Finding,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Observed {
    pub preview: Finding,
    pub build: Finding,
    pub checks: Vec<Checked>,
}

/// An attempt's score. Each figure is from 0 to 100.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Score {
    pub overall: f64,
    pub objective: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub product: Option<f64>,
    pub categories: BTreeMap<Category, f64>,
    /// The gates that fired. The attempt passed if there are none.
    pub gates: Vec<Gate>,
}

/// Shares of the objective half, once the categories with no checks have dropped out.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Weights {
    pub categories: BTreeMap<Category, f64>,
    pub checks: BTreeMap<String, f64>,
}

impl Checked {
    pub fn new(check: &Check, finding: Finding) -> Self {
        let Check { category, weight, required, .. } = *check;
        Self { name: check.name.clone(), category, weight, required, finding }
    }
}

fn totals(weights: impl Iterator<Item = (Category, f64)>) -> BTreeMap<Category, f64> {
    let mut totals = BTreeMap::new();
    for (category, weight) in weights {
        *totals.entry(category).or_default() += weight;
    }
    totals
}

impl Weights {
    pub fn of(checks: &[Check]) -> Self {
        let totals = totals(checks.iter().map(|check| (check.category, check.weight)));
        let present: f64 = totals.keys().map(|category| category.weight()).sum();
        let categories: BTreeMap<_, _> =
            totals.keys().map(|category| (*category, category.weight() / present)).collect();
        let share = |check: &Check| categories[&check.category] * check.weight / totals[&check.category];
        Self { checks: checks.iter().map(|check| (check.name.clone(), share(check))).collect(), categories }
    }
}

impl Score {
    pub fn of(observed: &Observed, product: Option<f64>) -> Self {
        let checks = &observed.checks;
        let possible = totals(checks.iter().map(|check| (check.category, check.weight)));
        let earned =
            totals(checks.iter().map(|check| (check.category, check.weight * f64::from(check.finding.passed))));
        let categories: BTreeMap<_, _> =
            possible.iter().map(|(category, total)| (*category, earned[category] / total * 100.0)).collect();
        let objective = categories.iter().map(|(category, score)| category.weight() * score).sum::<f64>()
            / categories.keys().map(|category| category.weight()).sum::<f64>();
        let gates = [
            (Gate::NoPreview, !observed.preview.passed),
            (Gate::RequiredCheck, checks.iter().any(|check| check.required && !check.finding.passed)),
            (Gate::BrokenBuild, !observed.build.passed),
        ];
        let overall = overall(objective, product);
        Self {
            overall: if observed.build.passed { overall } else { overall.min(BROKEN_BUILD_CEILING) },
            objective,
            product,
            categories,
            gates: gates.into_iter().filter(|(_, fired)| *fired).map(|(gate, _)| gate).collect(),
        }
    }

    /// Every figure, by its name in a report.
    pub fn figures(&self) -> impl Iterator<Item = (String, f64)> {
        let halves = [("overall", Some(self.overall)), ("objective", Some(self.objective)), ("product", self.product)];
        let halves = halves.into_iter().filter_map(|(name, figure)| Some((name.into(), figure?)));
        halves.chain(self.categories.iter().map(|(category, score)| (word(category), *score)))
    }
}

/// Joins the two halves by their geometric mean, so that neither can make up for the other.
fn overall(objective: f64, product: Option<f64>) -> f64 {
    product.map_or(objective, |product| (objective * product).sqrt())
}

/// A variant's name, as JSON has it.
pub fn word(variant: &impl Serialize) -> String {
    serde_json::json!(variant).as_str().unwrap_or_default().into()
}

#[cfg(test)]
pub mod tests {
    use super::{Category::*, *};

    pub fn observed(checks: &[(Category, f64, bool)]) -> Observed {
        let finding = |passed| Finding { passed, detail: String::new() };
        let checks = checks.iter().enumerate().map(|(index, &(category, weight, passed))| Checked {
            name: format!("check {index}"),
            category,
            weight,
            required: false,
            finding: finding(passed),
        });
        Observed { preview: finding(true), build: finding(true), checks: checks.collect() }
    }

    #[test]
    fn the_halves_meet_in_a_geometric_mean() {
        let rounded = |objective, product| overall(objective, product).round();
        let figures =
            [rounded(95.0, Some(90.0)), rounded(95.0, Some(25.0)), rounded(30.0, Some(25.0)), rounded(30.0, None)];
        assert_eq!(figures, [92.0, 49.0, 27.0, 30.0]);
    }

    #[test]
    fn a_category_with_no_checks_drops_out() {
        let score =
            Score::of(&observed(&[(Functional, 3.0, true), (Functional, 1.0, false), (Code, 9.0, false)]), None);
        assert_eq!(score.categories, BTreeMap::from([(Functional, 75.0), (Code, 0.0)]));
        assert_eq!((score.objective, score.overall, score.gates), (62.5, 62.5, vec![]));
        let all = [(Functional, 1.0, false), (Browser, 1.0, true), (Visual, 1.0, false), (Code, 1.0, true)];
        assert_eq!(Score::of(&observed(&all), None).objective, 35.0);
    }

    #[test]
    fn gates_fire_in_order_and_only_a_broken_build_lowers_the_score() {
        let mut seen = observed(&[(Functional, 3.0, true), (Functional, 1.0, false)]);
        let gated = |seen: &Observed| (Score::of(seen, None).overall, Score::of(seen, None).gates);
        seen.checks[1].required = true;
        assert_eq!(gated(&seen), (75.0, vec![Gate::RequiredCheck]));
        seen.preview.passed = false;
        assert_eq!(gated(&seen), (75.0, vec![Gate::NoPreview, Gate::RequiredCheck]));
        seen.build.passed = false;
        assert_eq!(gated(&seen), (40.0, vec![Gate::NoPreview, Gate::RequiredCheck, Gate::BrokenBuild]));
        assert_eq!(Score::of(&seen, Some(12.0)).overall, 30.0);
    }
}
