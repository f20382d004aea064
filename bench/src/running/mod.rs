//! `siesta-bench run`: the shell around `scoring`, which drives a Siesta, a browser and a judge.

mod attempt;
mod browser;
mod conversation;
mod files;
mod inspection;
mod judge;
pub mod judge_check;
mod rig;
mod settings;

use std::path::{Path, PathBuf};

use anyhow::Result;
pub use files::{read_report, read_tasks};
pub use rig::{Rig, Script};
pub use settings::Settings;

use crate::scoring::{
    report::{Configuration, Ending, FORMAT_VERSION, Report, SCRIPTED_WARNING, TaskReport, attempt_folder},
    rubric,
};

/// Nothing installs the benchmark, so its data is read from the checkout that it was built in.
const HOME: &str = env!("CARGO_MANIFEST_DIR");

#[derive(Debug, Clone, clap::Parser)]
pub struct Plan {
    /// `smoke`, `all`, or a suite that your own tasks name
    #[arg(long, default_value = "all", conflicts_with = "task")]
    pub suite: String,
    /// One task by name. May be repeated
    #[arg(long)]
    pub task: Vec<String>,
    /// The folder of tasks
    #[arg(long, value_name = "DIR", default_value_os_t = Path::new(HOME).join("tasks"))]
    pub tasks: PathBuf,
    /// Where the reports go
    #[arg(long, value_name = "DIR")]
    pub out: PathBuf,
    /// Attempts at each task
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=100))]
    pub repeats: u32,
    /// The most to spend, in US dollars, the judge included
    #[arg(long, value_parser = dollars)]
    pub max_usd: Option<f64>,
    /// The model that grades the looks, as provider/name
    #[arg(long)]
    pub judge: Option<String>,
    /// Play a script in place of a model
    #[arg(long)]
    pub script: Option<Script>,
    /// Mark the run as scripted, because the model's server is a stand-in
    #[arg(long)]
    pub scripted: bool,
}

fn dollars(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|dollars| (0.0001..=1e6).contains(dollars)).ok_or("expected from 0.0001 to 1000000")
}

/// Saves the report as it goes, so dropping this loses only the attempt under way.
pub async fn run(siesta: &Path, plan: &Plan, settings: Settings) -> Result<Report> {
    files::set_earlier_run_aside(&plan.out)?;
    let tasks = files::choose_tasks(plan)?;
    let mut report = Report {
        format_version: FORMAT_VERSION,
        scripted: plan.scripted || plan.script.is_some(),
        configuration: configuration(plan, &settings),
        tasks: tasks.iter().map(|task| TaskReport::planned(task, plan.repeats)).collect(),
    };

    files::save(&report, &plan.out)?;
    if report.scripted {
        eprintln!("{SCRIPTED_WARNING}");
    }
    eprintln!("Starting Siesta");
    let mut rig = Rig::start(siesta, plan, settings).await;
    // Every task is tried once before any is tried twice, so that a cap cuts repeats and not tasks.
    let order: Vec<_> =
        (0..plan.repeats as usize).flat_map(|repeat| (0..tasks.len()).map(move |task| (task, repeat))).collect();
    for (done, &(index, repeat)) in order.iter().enumerate() {
        let task = &tasks[index];
        eprintln!("[{}/{}] {}", done + 1, order.len(), task.name);
        let attempt = match &mut rig {
            Ok(rig) => rig.attempt(task, &plan.out.join(attempt_folder(&task.name, repeat))).await,
            Err(fault) => Ending::from(fault.clone()).into(),
        };
        eprintln!("  {}{}", if report.scripted { "[Scripted] " } else { "" }, attempt.ending);
        report.tasks[index].record(repeat, attempt);
        files::save(&report, &plan.out)?;
    }
    eprintln!("The report is {}", plan.out.join("report.html").display());
    Ok(report)
}

fn configuration(plan: &Plan, settings: &Settings) -> Configuration {
    let script = plan.script.map(|script| format!("script/{script:?}").to_lowercase());
    Configuration {
        siesta_version: env!("CARGO_PKG_VERSION").into(),
        started_at: chrono::Utc::now(),
        model: script.or(settings.get("SIESTA_MODEL").map(str::to_owned)),
        judge: plan.judge.clone(),
        rubric_version: plan.judge.is_some().then_some(rubric::VERSION),
        repeats: plan.repeats,
        max_usd: plan.max_usd,
        settings: settings.public(),
    }
}
