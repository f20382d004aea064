//! What a scenario measured, as a table's row and as a chart's bar.

use std::{fmt, fs};

use maud::html;

#[derive(Debug, Clone, Copy)]
pub enum Target {
    AtMost(f64),
    AtLeast(f64),
}

#[derive(Debug, Clone)]
pub struct Figure {
    pub scenario: String,
    pub name: String,
    pub value: f64,
    /// The same figure of an earlier release.
    pub earlier: Option<f64>,
    unit: &'static str,
    target: Option<Target>,
    has_relative_target: bool,
}

/// Times, in milliseconds.
#[derive(Debug, Default, Clone)]
pub struct Samples(pub Vec<f64>);

impl Samples {
    pub fn add(&mut self, time: std::time::Duration) {
        self.0.push(time.as_secs_f64() * 1000.0);
    }

    /// The percentile by the nearest-rank method, or NaN if there are no samples.
    pub fn percentile(&self, percent: usize) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        sorted.get((sorted.len() * percent).div_ceil(100).saturating_sub(1)).copied().unwrap_or(f64::NAN)
    }

    pub fn figure(&self, name: &str, percent: usize) -> Figure {
        Figure::new(format!("{name}, p{percent}"), self.percentile(percent), "ms")
    }
}

impl Figure {
    pub fn new(name: impl Into<String>, value: f64, unit: &'static str) -> Self {
        Self {
            scenario: String::new(),
            name: name.into(),
            value,
            earlier: None,
            unit,
            target: None,
            has_relative_target: false,
        }
    }

    pub fn at_most(self, limit: f64) -> Self {
        Self { target: Some(Target::AtMost(limit)), ..self }
    }

    pub fn at_least(self, limit: f64) -> Self {
        Self { target: Some(Target::AtLeast(limit)), ..self }
    }

    /// Sets a target for its ratio to the earlier release's figure.
    pub fn against_earlier(self, target: Target) -> Self {
        Self { target: Some(target), has_relative_target: true, ..self }
    }

    /// How the figure compares with its target. Above 1, the target is missed.
    fn share_of_target(&self) -> Option<f64> {
        let value = if self.has_relative_target { self.value / self.earlier? } else { self.value };
        Some(match self.target? {
            Target::AtMost(limit) => value / limit,
            Target::AtLeast(limit) => limit / value,
        })
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { scenario, name, value, unit, .. } = self;
        let relative = if self.has_relative_target { " times" } else { "" };
        let target = match self.target {
            Some(Target::AtMost(limit)) => format!("≤ {limit}{relative}"),
            Some(Target::AtLeast(limit)) => format!("≥ {limit}{relative}"),
            None => String::new(),
        };
        let verdict = if self.share_of_target().is_none_or(|share| share <= 1.0) { "" } else { ", **missed**" };
        let decimals = if value.fract() == 0.0 || *value >= 100.0 { 0 } else { 1 + usize::from(*value < 2.0) };
        let figure = format!("{value:.decimals$} {unit}");
        // A figure with no unit is a count, which the scenario itself sets.
        let ratio = self.earlier.filter(|_| !unit.is_empty()).map(|earlier| format!("{:.2}", value / earlier));
        write!(
            f,
            "| `{scenario}` | {name} | {} | {} | {target}{verdict} |",
            figure.trim_end(),
            ratio.unwrap_or_default()
        )
    }
}

/// The hardware, and the head of the table.
pub fn heading() -> String {
    let field = |file, name| {
        let text = fs::read_to_string(file).unwrap_or_default();
        text.lines()
            .find_map(|line| Some(line.strip_prefix(name)?.split_once(':')?.1.trim().to_owned()))
            .unwrap_or_default()
    };
    let cores = std::thread::available_parallelism().map_or(0, usize::from);
    let build = if cfg!(debug_assertions) { "A debug build, whose times mean nothing" } else { "A release build" };
    let processor = field("/proc/cpuinfo", "model name");
    let memory = field("/proc/meminfo", "MemTotal");
    format!(
        "{build}, on {cores} cores of {processor} with {memory}\n\n| Scenario | Measure | Figure | Against the earlier release | Target |\n|---|---|---|---|---|"
    )
}

pub fn chart(figures: &[Figure]) -> String {
    const LABELS: f64 = 440.0;
    const TARGET: f64 = 200.0;
    let bars: Vec<_> = figures.iter().filter_map(|figure| Some((figure, figure.share_of_target()?))).collect();
    let (width, height) = (LABELS + 2.0 * TARGET + 60.0, 24 * bars.len() + 44);
    let svg = html! {
        svg xmlns="http://www.w3.org/2000/svg" width=(width) height=(height) font-family="sans-serif" font-size="12" {
            title { "Each figure as a share of its target. Shorter is better" }
            rect width="100%" height="100%" fill="white" {}
            @for (row, (figure, share)) in bars.iter().enumerate() {
                @let (y, length) = (32 + 24 * row, share.min(2.0) * TARGET);
                text x=(LABELS - 8.0) y=(y + 12) text-anchor="end" { (figure.scenario) ": " (figure.name) }
                rect x=(LABELS) y=(y) width=(length.round()) height="16" fill=(if *share <= 1.0 { "#2f855a" } else { "#c05621" }) {}
                text x=((LABELS + length + 6.0).round()) y=(y + 12) { (format!("{share:.2}")) }
            }
            line x1=(LABELS + TARGET) x2=(LABELS + TARGET) y1="24" y2=(height - 8) stroke="black" stroke-dasharray="4" {}
            text x=(LABELS + TARGET) y="16" text-anchor="middle" { "target (shorter is better)" }
        }
    };
    svg.into_string() + "\n"
}
