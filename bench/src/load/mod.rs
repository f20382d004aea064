//! `siesta-bench load`: how fast Siesta is with many users, through its public API. Only the model and, in some
//! scenarios, the sandbox are stand-ins. docs/performance.md has the method.

mod building;
mod crowds;
mod earlier;
mod figures;
mod floor;
mod growth;
mod journey;
mod large_inputs;
mod live_apps;
mod rig;
mod sandbox;
mod script;
mod sockets;
mod start;
mod temporal_cost;
mod usage;

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use anyhow::Result;
use clap::ValueEnum;

pub use figures::Figure;
use figures::Samples;
use script::Profile;

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Scenario {
    /// How many people can build at once, with real sandboxes and real checks
    Builders,
    /// A one-file change with real checks, against the project's own scripts
    Change,
    /// 100 users, with a model and sandboxes that take their time
    Paced,
    /// The same with 250
    Crowd,
    /// 100 users, and twelve streamed calls in each job
    Long,
    /// 100 users and no waits, against a bare workflow
    Zero,
    /// One model step, against one empty activity
    Step,
    /// A new and a put-away project's preview, in a real sandbox
    Start,
    /// 5,000 idle sockets and some that never read, beside 100 users
    Sockets,
    /// A log of 100,000 events against 10,000
    Log,
    /// A project of 2,000 files against 200, in a real sandbox
    Files,
    /// A flood of output, a large asset and a large import, in real sandboxes
    Large,
    /// The sweep, with 10,000 put-away projects
    Sweep,
    /// As paced, on two APIs, two workers and S3, with a worker killed every 10 s
    Crashes,
    /// A live app's wake, and its requests through the gateway against those made directly
    Live,
    /// 1,000 live apps that have fallen asleep
    Asleep,
}

#[derive(clap::Args)]
pub struct Plan {
    /// Left out, all of them
    pub scenarios: Vec<Scenario>,
    /// In place of the scenario's own number
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..=2000))]
    pub users: Option<u16>,
    /// The `siesta-bench` of an earlier release, to run in turns with this one
    #[arg(long, value_name = "PROGRAM")]
    pub against: Option<PathBuf>,
    /// How often each scenario is run
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..))]
    pub rounds: u8,
    /// Draw each figure against its target, as SVG
    #[arg(long, value_name = "FILE")]
    pub chart: Option<PathBuf>,
}

/// Prints each scenario's figures as it ends. A missed target is a figure; a lost, doubled or failed thing is an error.
pub async fn run(siesta: &Path, plan: &Plan) -> Result<Vec<Figure>> {
    let scenarios = if plan.scenarios.is_empty() { Scenario::value_variants() } else { &plan.scenarios };
    println!("{}", figures::heading());
    let mut all = Vec::new();
    for scenario in scenarios {
        for figure in in_turns(siesta, *scenario, plan).await? {
            println!("{}", all.push_mut(figure));
        }
    }
    if let Some(path) = &plan.chart {
        std::fs::write(path, figures::chart(&all))?;
    }
    Ok(all)
}

/// Each figure is the median of its rounds.
async fn in_turns(siesta: &Path, scenario: Scenario, plan: &Plan) -> Result<Vec<Figure>> {
    let name = format!("{scenario:?}").to_lowercase();
    let mut own = HashMap::<String, Samples>::new();
    let mut earlier = HashMap::<String, Samples>::new();
    let mut figures = Vec::new();
    for _ in 0..plan.rounds {
        if let Some(driver) = &plan.against {
            for (name, value) in earlier::run(driver, &name, plan.users).await? {
                earlier.entry(name).or_default().0.push(value);
            }
        }
        figures = measure(siesta, scenario, plan).await?;
        for figure in &figures {
            own.entry(figure.name.clone()).or_default().0.push(figure.value);
        }
    }
    for figure in &mut figures {
        figure.scenario.clone_from(&name);
        figure.value = own[&figure.name].percentile(50);
        figure.earlier = earlier.get(&figure.name).map(|values| values.percentile(50));
    }
    Ok(figures)
}

async fn measure(siesta: &Path, scenario: Scenario, plan: &Plan) -> Result<Vec<Figure>> {
    let users = |own| plan.users.map_or(own, usize::from);
    match scenario {
        Scenario::Builders => building::builders(siesta, users(32)).await,
        Scenario::Change => building::change(siesta).await,
        Scenario::Paced => crowds::paced(siesta, users(100)).await,
        Scenario::Crowd => crowds::endurance(siesta, Profile::Paced, users(250)).await,
        Scenario::Long => crowds::endurance(siesta, Profile::Long, users(100)).await,
        Scenario::Zero => temporal_cost::throughput(siesta, users(100)).await,
        Scenario::Step => temporal_cost::step(siesta).await,
        Scenario::Start => start::run(siesta).await,
        Scenario::Sockets => sockets::run(siesta, users(100)).await,
        Scenario::Log => growth::log(siesta).await,
        Scenario::Files => growth::files(siesta).await,
        Scenario::Large => large_inputs::run_all(siesta).await,
        Scenario::Sweep => growth::sweep(siesta).await,
        Scenario::Crashes => crowds::crashes(siesta, users(100)).await,
        Scenario::Live => live_apps::served(siesta).await,
        Scenario::Asleep => live_apps::sleeping(siesta, users(1000)).await,
    }
}
