//! `siesta-bench`: measurements and proofs that take too long to be tests.

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use siesta_bench::{cancel, chaos, long_session};

#[derive(Parser)]
#[command(version, about = "Exercises real Siesta processes from outside.")]
enum Command {
    /// Run jobs while injecting faults, and check that nothing was repeated, lost or stuck
    Chaos(chaos::Plan),
    /// Time how soon a cancel stops a model's stream and a command
    Cancel,
    /// Measure the input and the overhead of a session of 50 jobs, and the workflow history of a job of 500 steps
    LongSession,
}

#[tokio::main]
async fn main() -> Result<ExitCode> {
    // Dropping the run stops the processes that it started.
    tokio::select! {
        ended = run(Command::parse()) => ended,
        _ = tokio::signal::ctrl_c() => anyhow::bail!("interrupted"),
    }
}

async fn run(command: Command) -> Result<ExitCode> {
    let siesta = std::env::current_exe()?.with_file_name("siesta");
    match command {
        Command::Chaos(plan) => {
            let report = chaos::run(&plan).await?;
            print!("{report}");
            if !report.violations.is_empty() {
                return Ok(ExitCode::FAILURE);
            }
        }
        Command::Cancel => print!("{}", cancel::run(&siesta).await?),
        Command::LongSession => print!("{}", long_session::run(&siesta).await?),
    }
    Ok(ExitCode::SUCCESS)
}
