//! Jobs as they really run: in bubblewrap, with the template's own checks and the tour.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::{
    Figure,
    crowds::RAMP,
    figures::Samples,
    journey::{User, crowd, pooled},
    rig::{Rig, Sandboxes},
    script::{Profile, small_app},
    usage::{machine_processor_ms, megabytes},
};
use siesta_testkit::model::run;

const ROUNDS: usize = 7;
const SCRIPTS: &str = "start=$(date +%s%3N); for name in typecheck lint build test; do npm run --silent $name >/dev/null \
    || exit; done; echo $(($(date +%s%3N) - start))";
const CROWD_STEP: usize = 4;
/// Checks that take this many times as long as they do alone mean that the machine is full.
const SLOWDOWN_WHEN_FULL: f64 = 2.0;
const JOBS_EACH: usize = 2;
const SAMPLE_MEMORY_EVERY: Duration = Duration::from_secs(1);

/// Times a job against the project's own scripts, and publishing with and without the checks' build. They take turns.
pub async fn change(siesta: &Path) -> Result<Vec<Figure>> {
    let rig = Rig::up(siesta, Sandboxes::Checked, &[]).await?;
    let mut user = User::at(rig.stack.api.create_project().await?, 0).await?;
    rig.model.will_do(&[small_app(0)]);
    user.job("Make it").await?;
    let [mut jobs, mut scripts, mut kept, mut rebuilt] = [const { Samples(Vec::new()) }; 4];
    for round in 1..=ROUNDS {
        rig.model.will_do(&[run(SCRIPTS)]);
        let log = user.session.job("Time the scripts").await?;
        let printed = log.last_text("tool.result", "output");
        scripts.0.push(printed.lines().find_map(|line| line.parse().ok()).with_context(|| printed.to_owned())?);
        user.until("job.completed").await?;

        rig.model.will_do(&[small_app(round as u64)]);
        let began = Instant::now();
        user.job("Change it").await?;
        jobs.add(began.elapsed());
        // The first release uses the kept build up.
        for times in [&mut kept, &mut rebuilt].into_iter().filter(|_| round <= 3) {
            let began = Instant::now();
            user.session.post("/publish", json!({})).await?.job_id()?;
            ensure!(user.until("job.completed").await?["payload"]["outcome"] == "unverified", "it was not published");
            times.add(began.elapsed());
        }
    }
    Ok(vec![
        jobs.figure("a one-file change to verified", 50),
        scripts.figure("the project's four scripts in a row", 50),
        Figure::new("the change against the scripts", jobs.percentile(50) / scripts.percentile(50), "times")
            .at_most(1.5),
        kept.figure("publishing what was just checked", 50),
        rebuilt.figure("publishing with a new build", 50),
    ])
}

/// Lets ever more people build at once, up to `most`, until their checks take twice as long as they do alone.
pub async fn builders(siesta: &Path, most: usize) -> Result<Vec<Figure>> {
    let rig = Rig::up(siesta, Sandboxes::Checked, &[("SIESTA_MAX_SANDBOXES", &most.to_string())]).await?;
    let emails = rig.enrol(most).await?;
    let apis = [rig.stack.api.clone()];
    let mut alone = User::arrive(apis[0].clone(), &emails[0], 0).await?;
    for job in 0..3 {
        rig.model.will_do(&[small_app(job)]);
        alone.job("Make it").await?;
    }
    let memory = || megabytes(&rig.sandbox_processes(), "smaps_rollup", "Pss");
    let mut figures = vec![
        alone.seen.checks.figure("checks alone", 50),
        Figure::new("memory of one project between jobs", memory(), "MB"),
    ];
    alone.session.ask("/close").await?;

    let mut served = 0;
    for people in (CROWD_STEP.min(most)..=most).step_by(CROWD_STEP) {
        let mut peak: f64 = 0.0;
        let sample_memory = async {
            loop {
                tokio::time::sleep(SAMPLE_MEMORY_EVERY).await;
                peak = peak.max(memory());
            }
        };
        let before = machine_processor_ms();
        let users = tokio::select! {
            users = crowd(&apis, &emails[..people], RAMP, Profile::Builder, JOBS_EACH) => users?,
            never = sample_memory => never,
        };
        let seconds_each = (machine_processor_ms() - before) / 1000.0 / (people * JOBS_EACH) as f64;
        let slowdown = pooled(&users, |seen| &seen.checks).percentile(50) / alone.seen.checks.percentile(50);
        figures.extend([
            Figure::new(format!("{people} people: checks against alone, p50"), slowdown, "times"),
            Figure::new(format!("{people} people: memory for each, at the peak"), peak / people as f64, "MB"),
            Figure::new(format!("{people} people: processor time for a job"), seconds_each, "s"),
        ]);
        if slowdown > SLOWDOWN_WHEN_FULL {
            break;
        }
        served = people;
        for user in users {
            user.session.ask("/close").await?;
        }
    }
    figures.push(Figure::new("people who can build at once", served as f64, ""));
    Ok(figures)
}
