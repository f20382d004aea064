//! The scenarios in which many users wait on a model that takes its time.

use std::{path::Path, time::Duration};

use anyhow::{Result, ensure};
use nix::sys::signal::Signal;

use super::{
    Figure,
    figures::Target,
    journey::{User, crowd, pooled},
    rig::{Rig, Sandboxes},
    script::Profile,
    usage::{megabytes, processor_ms},
};
use siesta_testkit::{Api, s3};

pub const RAMP: Duration = Duration::from_secs(20);
const KILL_EVERY: Duration = Duration::from_secs(10);

pub async fn paced(siesta: &Path, users: usize) -> Result<Vec<Figure>> {
    let rig = Rig::up(siesta, Sandboxes::Paced, &[]).await?;
    let users = crowd(std::slice::from_ref(&rig.stack.api), &rig.enrol(users).await?, RAMP, Profile::Paced, 3).await?;
    let mut figures = vec![
        ended(&users),
        pooled(&users, |seen| &seen.admission).figure("admission", 95).at_most(15.0),
        pooled(&users, |seen| &seen.cold_message).figure("send to user.message, cold", 95).at_most(25.0),
        pooled(&users, |seen| &seen.warm_message).figure("send to user.message, warm", 95).at_most(25.0),
        pooled(&users, |seen| &seen.warm_started).figure("send to turn.started, warm", 95).at_most(40.0),
        pooled(&users, |seen| &seen.delivery).figure("event delivery", 95).at_most(15.0),
        Figure::new("siesta, resident at its peak", rig.megabytes("VmHWM")?, "MB").at_most(80.0),
    ];
    for (name, processes) in &rig.processes()?[1..] {
        figures.push(Figure::new(
            format!("{name}, proportional set at the end"),
            megabytes(processes, "smaps_rollup", "Pss"),
            "MB",
        ));
    }
    Ok(figures)
}

pub async fn endurance(siesta: &Path, profile: Profile, users: usize) -> Result<Vec<Figure>> {
    let rig = Rig::up(siesta, Sandboxes::Paced, &[]).await?;
    let emails = rig.enrol(users).await?;
    let before = rig.processes()?.map(|(_, processes)| processor_ms(&processes));
    let users = crowd(std::slice::from_ref(&rig.stack.api), &emails, RAMP, profile, 2).await?;
    let mut first_event = pooled(&users, |seen| &seen.cold_message);
    first_event.0.extend(pooled(&users, |seen| &seen.warm_message).0);
    let mut figures = vec![
        ended(&users),
        first_event.figure("send to first event", 95).at_most(if profile == Profile::Long { 100.0 } else { 250.0 }),
        pooled(&users, |seen| &seen.warm_started).figure("send to turn.started, warm", 95),
        pooled(&users, |seen| &seen.delivery).figure("event delivery", 95),
        Figure::new("siesta, resident at its peak", rig.megabytes("VmHWM")?, "MB"),
    ];
    let job_seconds = pooled(&users, |seen| &seen.whole_job).0.iter().sum::<f64>() / 1000.0;
    for ((name, processes), before) in rig.processes()?.into_iter().zip(before) {
        let cores = (processor_ms(&processes) - before) / job_seconds;
        let figure = Figure::new(format!("{name}, for each 1,000 jobs at once"), cores, "cores");
        let has_target = profile == Profile::Long && name == "postgres";
        figures.push(if has_target { figure.against_earlier(Target::AtMost(0.333)) } else { figure });
    }
    Ok(figures)
}

pub async fn crashes(siesta: &Path, users: usize) -> Result<Vec<Figure>> {
    // A lost call is then counted, and holds no job up.
    let mut rig = Rig::new(siesta, Sandboxes::Paced, &[("SIESTA_UNATTENDED_RETRIES", "20")]).await?;
    let _s3 = s3::start(&mut rig.stack).await?;
    rig.stack.start_roles(2).await?;
    let mut second = rig.stack.spawn(&["api", "--port", "0"])?;
    let apis = [rig.stack.api.clone(), Api { url: second.url_after("API is at ").await?, ..rig.stack.api.clone() }];
    let emails = rig.enrol(users).await?;
    let mut kills = 0.0;
    let kill_the_older_worker = async {
        loop {
            tokio::time::sleep(KILL_EVERY).await;
            rig.stack.workers.remove(0).signal(Signal::SIGKILL);
            kills += 1.0;
            rig.stack.start_worker().await?;
        }
    };
    let users = tokio::select! {
        users = crowd(&apis, &emails, RAMP, Profile::Paced, 3) => users?,
        failed = kill_the_older_worker => return failed,
    };
    let sent = rig.model.received().len();
    let claimed: usize = users.iter().map(|user| user.seen.model_calls).sum();
    ensure!(sent <= claimed, "{sent} model requests were sent, and only {claimed} claimed");
    let lost: usize = users.iter().map(|user| user.seen.lost_calls).sum();
    ensure!(lost == 0, "{lost} of {claimed} model calls were lost");
    Ok(vec![
        ended(&users),
        Figure::new("workers killed", kills, ""),
        Figure::new("model calls", claimed as f64, ""),
        Figure::new("calls lost", lost as f64, ""),
        pooled(&users, |seen| &seen.admission).figure("admission", 95),
        pooled(&users, |seen| &seen.warm_started).figure("send to turn.started, warm", 95),
        pooled(&users, |seen| &seen.delivery).figure("event delivery", 95),
    ])
}

/// Counts the jobs that ended. All of them were verified, as any other ending would have stopped the run.
pub fn ended(users: &[User]) -> Figure {
    let name = format!("jobs of {} users, all verified with no gap, duplicate or 5xx", users.len());
    Figure::new(name, pooled(users, |seen| &seen.whole_job).0.len() as f64, "")
}
