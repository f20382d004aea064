//! Runs jobs on real processes while breaking things, and then judges the result from outside.
//!
//! The seed fixes which fault each job meets and at which event. What else is happening at that moment is up to the
//! machine, so a seed names a run's plan and not its exact course.

mod faults;
mod judge;
mod lane;
mod script;

use std::{collections::BTreeMap, fmt, path::PathBuf, time::Duration};

use anyhow::Result;
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::SliceRandom};

use crate::{Stack, eventually};
pub use faults::Fault;
use faults::Saboteur;
use lane::{Lane, Moment, PlannedJob};

pub const WORKERS: usize = 2;
const JOBS_PER_PROJECT: usize = 10;

/// What each activity appends first or last.
const BOUNDARIES: &[&str] = &[
    "job.started",
    "turn.started",
    "model.call",
    "model.result",
    "tool.call",
    "command.output",
    "tool.result",
    "turn.completed",
    "verification.started",
    "verification.completed",
    "job.completed",
];

#[derive(clap::Args)]
pub struct Plan {
    #[arg(long)]
    pub seed: u64,
    /// Each job meets one fault
    #[arg(long, default_value_t = 200)]
    pub jobs: usize,
    /// How many sessions work at once. With 1, faults do not overlap, and each recovery time is that fault's alone
    #[arg(long, default_value_t = 4, value_parser = clap::value_parser!(u16).range(1..=32))]
    pub lanes: u16,
    /// Only these faults
    #[arg(long, value_delimiter = ',')]
    pub faults: Vec<Fault>,
    /// The siesta binary. Left out, the one beside this program
    #[arg(long)]
    pub siesta: Option<PathBuf>,
}

#[derive(Debug, Default)]
pub struct Report {
    pub outcomes: BTreeMap<String, usize>,
    /// How often each was injected, and the longest that a job then stood still after it was over.
    pub faults: BTreeMap<Fault, (usize, Duration)>,
    pub events: usize,
    pub model_requests: usize,
    pub commands: usize,
    pub indeterminate: usize,
    pub violations: Vec<String>,
}

pub async fn run(plan: &Plan) -> Result<Report> {
    let siesta = plan.siesta.clone().unwrap_or(std::env::current_exe()?.with_file_name("siesta"));
    let model = script::start().await?;
    let room = (plan.lanes + 1).to_string();
    let settings = [
        ("SIESTA_MODEL", "compatible/scripted"),
        ("SIESTA_MODEL_URL", &model.url),
        ("SIESTA_ALLOW_HOSTS", model.authority()),
        ("SIESTA_CHROMIUM", "none"),
        ("SIESTA_IDLE_SECONDS", "4"),
        ("SIESTA_SWEEP_SECONDS", "2"),
        ("SIESTA_MAX_SANDBOXES", &room),
    ];
    let mut stack = Stack::new(&siesta, &settings)?;
    stack.start_roles(WORKERS).await?;
    let api = stack.api.clone();
    let saboteur = Saboteur::new(stack).await?;

    let jobs = plan_jobs(plan);
    let lanes = (0..usize::from(plan.lanes)).map(async |number| {
        let own: Vec<_> = jobs.iter().skip(number).step_by(plan.lanes.into()).collect();
        let mut done = Vec::new();
        for jobs in own.chunks(JOBS_PER_PROJECT) {
            done.push(Lane::run(&api, &saboteur, jobs).await?);
        }
        anyhow::Ok(done)
    });
    let lanes: Vec<Lane> = futures_util::future::try_join_all(lanes).await?.into_iter().flatten().collect();

    let stack = saboteur.into_stack();
    let mut report = Report::default();
    if eventually("the sweep", || async { stack.sandboxes().is_empty().then_some(()) }).await.is_err() {
        report.violations.push(format!("leaked sandboxes: {:?}", stack.sandboxes()));
    }
    judge::judge(&lanes, &model.received(), &mut report).await?;
    if !report.violations.is_empty() {
        eprintln!("{}", stack.logs());
    }
    Ok(report)
}

/// Faults are dealt like cards, so that even a short run meets every kind.
fn plan_jobs(plan: &Plan) -> Vec<PlannedJob> {
    let mut random = StdRng::seed_from_u64(plan.seed);
    let kinds = if plan.faults.is_empty() { clap::ValueEnum::value_variants() } else { plan.faults.as_slice() };
    let mut faults: Vec<Fault> = kinds.iter().copied().cycle().take(plan.jobs).collect();
    faults.shuffle(&mut random);
    let plan_job = |(number, fault)| {
        let moment = match random.random_range(0..4) {
            0 => Moment::After(Duration::from_millis(random.random_range(0..3000))),
            _ => Moment::At(BOUNDARIES[random.random_range(0..BOUNDARIES.len())], random.random_range(1..=2)),
        };
        PlannedJob { number, fault, moment, put_away_if_paused: random.random() }
    };
    faults.into_iter().enumerate().map(plan_job).collect()
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:24} {:>8} {:>18}", "fault", "injected", "longest recovery")?;
        for (fault, (count, longest)) in &self.faults {
            writeln!(f, "{:24} {count:>8} {:>16.1} s", format!("{fault:?}"), longest.as_secs_f64())?;
        }
        writeln!(f, "\nfaults: {}", self.faults.values().map(|(count, _)| count).sum::<usize>())?;
        writeln!(f, "jobs: {} {:?}", self.outcomes.values().sum::<usize>(), self.outcomes)?;
        let Self { events, model_requests, commands, indeterminate, .. } = self;
        writeln!(
            f,
            "events: {events}, model requests: {model_requests}, commands: {commands}, indeterminate effects: {indeterminate}"
        )?;
        writeln!(f, "violations: {}", self.violations.len())?;
        self.violations.iter().try_for_each(|violation| writeln!(f, "  {violation}"))
    }
}
