//! Runs one command to its end, whether or not anyone is still listening.

use std::{
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use siesta_sandbox::{
    WORKSPACE, disk,
    proto::{Exit, Run, exit::Ending, reply::Kind},
};

use crate::{
    capped_output::CappedOutput,
    flush,
    outcomes::Outcome,
    processes::{Child, Processes, end_group},
    refused,
};

/// Past this a command is printing in a loop, and would only burn its whole timeout.
const FLOOD_BYTES: usize = 256 << 20;
const CHECK_DISK_EVERY: Duration = Duration::from_millis(200);

pub fn start(processes: &Arc<Processes>, run: Run, outcome: Arc<Outcome>) {
    let processes = processes.clone();
    let started = SystemTime::now();
    match processes.spawn(&run.command, &run.env) {
        Ok(child) => drop(tokio::spawn(async move {
            let exit = follow(&processes, child, run, &outcome).await;
            flush::changed_since(started).await;
            outcome.finish(Kind::Exit(exit));
        })),
        Err(error) => outcome.finish(Kind::Failure(refused(format!("the command could not be started: {error}")))),
    }
}

async fn follow(processes: &Processes, mut child: Child, run: Run, outcome: &Outcome) -> Exit {
    let started = Instant::now();
    let (mut stdout, mut stderr) = (child.stdout, child.stderr);
    let mut capped = CappedOutput::new(run.keep_bytes as usize);
    let mut deadline = std::pin::pin!(tokio::time::sleep(Duration::from_millis(run.timeout_ms)));
    let mut disk_checks = tokio::time::interval(CHECK_DISK_EVERY);
    let mut exit = Exit::default();

    exit.code = loop {
        let running = exit.ending() == Ending::Exited;
        let ending = tokio::select! {
            code = &mut child.exit_code => break code.unwrap_or(-1),
            () = &mut deadline, if running => Ending::TimedOut,
            () = outcome.stop.cancelled(), if running => Ending::Stopped,
            _ = disk_checks.tick() => {
                exit.disk_was_full |= disk::is_full(WORKSPACE.as_ref());
                continue;
            }
            output = async { tokio::select! { output = stdout.next() => output, output = stderr.next() => output } } => {
                if let Some(head) = capped.push(output) {
                    outcome.push(Kind::Output(head));
                }
                if !running || capped.dropped() < FLOOD_BYTES {
                    continue;
                }
                exit.limit = format!("it printed more than {} MB", FLOOD_BYTES >> 20);
                Ending::OverLimit
            }
        };
        exit.set_ending(ending);
        end_group(child.pid);
    };
    exit.disk_was_full |= disk::is_full(WORKSPACE.as_ref());
    if exit.code != 0
        && let Some(limit) = processes.limit_passed_since(started)
    {
        exit = Exit { ending: Ending::OverLimit.into(), limit, ..exit };
    }

    // A background process may hold the pipes open for ever, so only what is in them now is waited for.
    let heads: Vec<_> = [stdout.drain(), stderr.drain()].into_iter().filter_map(|rest| capped.push(rest)).collect();
    heads.into_iter().chain(capped.into_tail()).for_each(|output| outcome.push(Kind::Output(output)));
    exit
}
