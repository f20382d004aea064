//! `siesta-bench`: measurements and proofs that take too long to be tests.

use std::process::ExitCode;

use clap::Parser;
use siesta_bench::chaos;

#[derive(Parser)]
#[command(version, about = "Exercises real Siesta processes from outside.")]
enum Command {
    /// Run jobs while injecting faults, and check that nothing was repeated, lost or stuck
    Chaos(chaos::Plan),
}

#[tokio::main]
async fn main() -> anyhow::Result<ExitCode> {
    let Command::Chaos(plan) = Command::parse();
    // Dropping the run stops the processes that it started.
    let report = tokio::select! {
        report = chaos::run(&plan) => report?,
        _ = tokio::signal::ctrl_c() => anyhow::bail!("interrupted"),
    };
    print!("{report}");
    Ok(if report.violations.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
