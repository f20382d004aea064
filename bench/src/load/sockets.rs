//! Sockets that do nothing, and readers that have stopped, beside users at work.

use std::{path::Path, time::Duration};

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, stream};
use nix::sys::resource::{Resource, getrlimit, setrlimit};

use super::{
    Figure,
    crowds::{RAMP, ended},
    journey::{User, crowd, pooled},
    rig::{Rig, Sandboxes},
    sandbox,
    script::Profile,
};
use siesta_testkit::{
    Session,
    model::{self, Reply},
};

const IDLE: i32 = 5000;
const STALLED: usize = 50;
/// These commands' output, which their results repeat, makes a log of 40 MB: far more than the kernel's buffers take.
const COMMANDS: usize = 1000;
const SETTLE: Duration = Duration::from_secs(5);

pub async fn run(siesta: &Path, users: usize) -> Result<Vec<Figure>> {
    let (_, most) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, most, most)?;
    let rig = Rig::up(siesta, Sandboxes::Paced, &[]).await?;
    let emails = rig.enrol(users).await?;
    let bulky = rig.stack.api.create_project().await?;
    let open = async |sessions: Vec<Session>| {
        let before = rig.megabytes("VmRSS")?;
        let sockets: Vec<_> =
            stream::iter(&sessions).map(|session| session.socket(0)).buffered(8).try_collect().await?;
        tokio::time::sleep(SETTLE).await;
        anyhow::Ok((1024.0 * (rig.megabytes("VmRSS")? - before) / sockets.len() as f64, sockets))
    };
    let (each_idle, _idle) = open(rig.clone_rows(&bulky, IDLE).await?).await?;

    let print = Reply::calls(&vec![model::run(&sandbox::print(4, 5000)); COMMANDS / 50]);
    rig.model.will(vec![print; 50].into_iter().chain([Reply::calls(&[model::write("a", "")]), Reply::done()]));
    User::at(bulky.clone(), 0).await?.job("Print").await?;
    let (each_stalled, _stalled) = open(vec![bulky; STALLED]).await?;

    let users = crowd(std::slice::from_ref(&rig.stack.api), &emails, RAMP, Profile::Paced, 2).await?;
    Ok(vec![
        ended(&users),
        pooled(&users, |seen| &seen.delivery).figure("event delivery", 95).at_most(50.0),
        Figure::new(format!("memory for each of {IDLE} idle sockets"), each_idle, "KB"),
        Figure::new(format!("memory for each of {STALLED} readers that stopped in a 40 MB log"), each_stalled, "KB"),
    ])
}
