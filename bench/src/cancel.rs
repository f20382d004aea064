//! How long a cancel takes to stop a model's stream and a command's processes, as seen from outside.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use tokio_util::sync::CancellationToken;

use siesta_testkit::{
    Session, Stack, WAIT_TIMEOUT, eventually,
    model::{self, Part, Reply, ScriptedModel},
    processes_mentioning,
};

const ROUNDS: usize = 20;

pub async fn run(siesta: &Path) -> Result<String> {
    let model = ScriptedModel::start().await?;
    let mut stack = Stack::new(siesta, &[("SIESTA_MODEL", "compatible/scripted"), ("SIESTA_MODEL_URL", &model.url)])?;
    stack.start_roles(1).await?;
    let session = stack.api.create_project().await?;
    // The command is found by its length of sleep, which no other process on the machine has.
    let seconds = format!("500.{}", std::process::id());
    let mut streams = Vec::new();
    let mut commands = Vec::new();
    for _ in 0..ROUNDS {
        model.will([Reply::done().interrupted_by(Part::Hold(CancellationToken::new()))]);
        streams.push(time_cancel(&session, || model.open_streams() > 0).await?);
        model.will([Reply::calls(&[model::run(&format!("trap '' TERM; sleep {seconds} & wait"))])]);
        commands.push(time_cancel(&session, || !processes_mentioning(seconds.as_ref()).is_empty()).await?);
    }
    Ok(line("a model's stream", streams) + &line("a command that ignores SIGTERM", commands))
}

async fn time_cancel(session: &Session, is_running: impl Fn() -> bool) -> Result<Duration> {
    let job = session.send("Wait").await?;
    eventually("the effect", || std::future::ready(is_running().then_some(()))).await?;
    let asked = Instant::now();
    session.ask("/cancel").await?;
    while is_running() {
        ensure!(asked.elapsed() < WAIT_TIMEOUT, "the cancel stopped nothing");
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
    let took = asked.elapsed();
    session.finish(&job).await?;
    Ok(took)
}

fn line(what: &str, mut times: Vec<Duration>) -> String {
    times.sort();
    format!("{what}: median {:.0?}, longest {:.0?} of {ROUNDS}\n", times[ROUNDS / 2], times[ROUNDS - 1])
}
