//! `siesta-bench`: measurements and proofs that take too long to be tests.

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use clap::Parser;
use siesta_bench::{
    afternoon, cancel, chaos, load, long_session,
    running::{self, Settings, judge_check, read_report},
    scoring::compare::compare,
    verifier,
};
use tokio::signal::unix::{SignalKind, signal};

#[derive(Parser)]
#[command(version, about = "Exercises real Siesta processes from outside.")]
enum Command {
    /// Put tasks to a model, and score the apps that it builds
    Run(running::Plan),
    /// Show what moved between two runs
    Compare {
        /// A run's folder, or its report.json
        before: PathBuf,
        after: PathBuf,
    },
    /// See whether a judge tells nine designs of one app apart
    JudgeCheck {
        /// As provider/name
        #[arg(long)]
        judge: String,
    },
    /// Put broken apps and sound ones to the checks, and count those that are misjudged
    Verifier(verifier::Plan),
    /// Run jobs while injecting faults, and check that nothing was repeated, lost or stuck
    Chaos(chaos::Plan),
    /// Take a plan that nobody watches through killed workers, a killed main process and a provider's outage
    Afternoon(afternoon::Plan),
    /// Measure latency, throughput and memory with many users. Use a release build
    Load(load::Plan),
    /// Time how soon a cancel stops a model's stream and a command
    Cancel,
    /// Measure the input and the overhead of a session of 50 jobs, and the workflow history of a job of 500 steps
    LongSession,
}

#[tokio::main]
async fn main() -> ExitCode {
    // Dropping the run stops the processes that it started.
    let ended = tokio::select! {
        ended = run(Command::parse()) => ended,
        signalled = stop_signal() => signalled.and(Err(anyhow::anyhow!("interrupted"))),
    };
    ended.unwrap_or_else(|error| {
        eprintln!("siesta-bench: {error:#}");
        ExitCode::FAILURE
    })
}

async fn stop_signal() -> Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hang_up = signal(SignalKind::hangup())?;
    tokio::select! {
        pressed = tokio::signal::ctrl_c() => pressed?,
        _ = terminate.recv() => {}
        _ = hang_up.recv() => {}
    }
    Ok(())
}

async fn run(command: Command) -> Result<ExitCode> {
    let siesta = std::env::current_exe()?.with_file_name("siesta");
    match command {
        Command::Run(plan) => {
            if running::run(&siesta, &plan, Settings::from_environment()).await?.rewards().is_none() {
                return Ok(ExitCode::FAILURE);
            }
        }
        Command::Compare { before, after } => print!("{}", compare(&read_report(&before)?, &read_report(&after)?)?),
        Command::JudgeCheck { judge } => {
            let verdict = judge_check::run(&siesta, &judge, &Settings::from_environment()).await?;
            print!("{verdict}");
            if !verdict.tells_them_apart() {
                return Ok(ExitCode::FAILURE);
            }
        }
        Command::Verifier(plan) => {
            let report = verifier::run(&siesta, &plan).await?;
            print!("{report}");
            if !report.is_right() {
                return Ok(ExitCode::FAILURE);
            }
        }
        Command::Chaos(plan) => {
            let report = chaos::run(&plan).await?;
            print!("{report}");
            if !report.violations.is_empty() {
                return Ok(ExitCode::FAILURE);
            }
        }
        Command::Afternoon(plan) => print!("{}", afternoon::run(&siesta, &plan).await?),
        Command::Load(plan) => drop(load::run(&siesta, &plan).await?),
        Command::Cancel => print!("{}", cancel::run(&siesta).await?),
        Command::LongSession => print!("{}", long_session::run(&siesta).await?),
    }
    Ok(ExitCode::SUCCESS)
}
