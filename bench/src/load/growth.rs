//! Whether cost grows faster than the work: with a log's length, a project's files, and projects that are put away.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};

use super::{
    Figure,
    figures::Samples,
    journey::{User, time_between},
    rig::{Rig, Sandboxes},
    sandbox,
    script::Profile,
};
use siesta_testkit::{
    Session, eventually,
    model::{DROP_CHECKS, Reply, run, write},
};

const ROUNDS: usize = 15;

fn compared(name: &str, [small, large]: [f64; 2], sizes: [&str; 2]) -> [Figure; 3] {
    let at = |size: &str, time| Figure::new(format!("{name}, {size}"), time, "ms");
    [
        at(sizes[0], small),
        at(sizes[1], large),
        Figure::new(format!("{name}, the larger against the smaller"), large / small, "times"),
    ]
}

pub async fn log(siesta: &Path) -> Result<Vec<Figure>> {
    const SIZES: [&str; 2] = ["10,000 events", "100,000 events"];
    let mut rig = Rig::up(siesta, Sandboxes::Instant, &[]).await?;
    let sessions = [grown_to(&rig, 10_000).await?, grown_to(&rig, 100_000).await?];
    // After a restart, no fold is in memory.
    rig.stack.stop_up().await?;
    rig.stack.start_up().await?;
    User::at(rig.stack.api.create_project().await?, 0).await?.jobs(Profile::Zero, 2).await?;
    let (mut replay, mut first, mut later) = ([0.0; 2], [0.0; 2], [0.0; 2]);
    for (size, session) in sessions.into_iter().enumerate() {
        let began = Instant::now();
        let mut socket = session.socket(0).await?;
        while socket.next().await.context("the socket closed")?["type"] != "ready" {}
        replay[size] = began.elapsed().as_secs_f64() * 1000.0;
        drop(socket);
        let mut user = User::at(session, 0).await?;
        user.jobs(Profile::Zero, ROUNDS).await?;
        first[size] = user.seen.whole_job.0[0];
        later[size] = user.seen.whole_job.percentile(50);
    }
    let measures =
        [("replay over a socket", replay), ("first job after a restart", first), ("a later job, p50", later)];
    let figures = measures.map(|(name, times)| compared(name, times, SIZES));
    Ok(figures.into_iter().flat_map(|[small, large, ratio]| [small, large, ratio.at_most(10.0)]).collect())
}

/// Makes a session with at least this many events. Each job adds 500, a fifth of them of the kinds that folds read.
async fn grown_to(rig: &Rig, events: usize) -> Result<Session> {
    let mut user = User::at(rig.stack.api.create_project().await?, 0).await?;
    let mut total = 0;
    while total < events {
        let writes = (0..30).map(|file| write(&format!("src/{file}.ts"), &format!("// {total}\n")));
        let calls: Vec<_> = writes.chain([run(&sandbox::print(395, 20))]).collect();
        rig.model.will([Reply::calls(&calls), Reply::done()]);
        total += user.job("Grow").await?.len();
    }
    Ok(user.session)
}

pub async fn files(siesta: &Path) -> Result<Vec<Figure>> {
    let rig = Rig::up(siesta, Sandboxes::Real, &[]).await?;
    let mut medians = [0.0; 2];
    for (size, count) in [200, 2000].into_iter().enumerate() {
        let mut user = User::at(rig.stack.api.create_project().await?, 0).await?;
        let make = format!(
            "for n in $(seq {count}); do mkdir -p parts/$((n / 20)); seq $n $((n + 400)) >parts/$((n / 20))/$n.txt; done"
        );
        rig.model.will_do(&[run(DROP_CHECKS), run(&make), run("sleep 3")]);
        user.job("Make files").await?;
        let mut commits = Samples::default();
        for round in 0..ROUNDS {
            rig.model.will_do(&[write("parts/1/20.txt", &"1\n".repeat(400 + round))]);
            let events = user.job("Change one").await?;
            commits.add(time_between(&events, "model.result", "turn.completed")?);
        }
        medians[size] = commits.percentile(50);
        user.session.ask("/close").await?;
    }
    let [small, large, ratio] = compared("a one-file commit, p50", medians, ["200 files", "2,000 files"]);
    Ok(vec![small, large, ratio.at_most(1.2)])
}

pub async fn sweep(siesta: &Path) -> Result<Vec<Figure>> {
    let rig = Rig::up(siesta, Sandboxes::Instant, &[("SIESTA_SWEEP_SECONDS", "1")]).await?;
    let mut user = User::at(rig.stack.api.create_project().await?, 0).await?;
    user.jobs(Profile::Zero, 1).await?;
    ensure!(user.session.ask("/close").await? == 204, "it was not put away");
    let with_one = median_sweep(&rig).await?;
    rig.clone_rows(&user.session, 9999).await?;
    let [small, large, ratio] =
        compared("a sweep, p50", [with_one, median_sweep(&rig).await?], ["1 put away", "10,000 put away"]);
    Ok(vec![small, large, ratio.at_most(1.5)])
}

/// The median time of a sweep in milliseconds, by the server's own metric.
async fn median_sweep(rig: &Rig) -> Result<f64> {
    let read = async || {
        let text = rig.stack.api.get("/metrics").await.ok()?.text;
        let value = |name| text.lines().find_map(|line| line.strip_prefix(name)?.parse::<f64>().ok());
        value("siesta_sweep_seconds_count ").zip(value("siesta_sweep_seconds_sum "))
    };
    let mut sweeps = Samples::default();
    let mut before = read().await.context("no metric")?;
    for _ in 0..ROUNDS {
        let after = eventually("a sweep", || async { read().await.filter(|after| after.0 > before.0) }).await?;
        sweeps.add(Duration::from_secs_f64((after.1 - before.1) / (after.0 - before.0)));
        before = after;
    }
    Ok(sweeps.percentile(50))
}
