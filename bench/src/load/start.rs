//! How soon a real sandbox shows an app.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};

use super::{
    Figure,
    figures::Samples,
    journey::User,
    rig::{Rig, Sandboxes},
};
use siesta_testkit::Answer;

const PROJECTS: usize = 10;
/// The ten quiet seconds that the next warm sandbox waits for, and the time to start it.
const WARMING_TAKES: Duration = Duration::from_secs(12);

pub async fn run(siesta: &Path) -> Result<Vec<Figure>> {
    let rig = Rig::up(siesta, Sandboxes::Real, &[]).await?;
    let mut new = Samples::default();
    let mut resumed = Samples::default();
    for _ in 0..PROJECTS {
        tokio::time::sleep(WARMING_TAKES).await;
        let began = Instant::now();
        let mut user = User::at(rig.stack.api.create_project().await?, 0).await?;
        open(&mut user, began, &mut new).await?;
        open(&mut user, Instant::now(), &mut resumed).await?;
    }
    Ok(vec![
        new.figure("new project to a serving preview", 95).at_most(300.0),
        resumed.figure("put-away project to a serving preview", 95).at_most(2000.0),
    ])
}

/// Times an open until the page and the app's first module have come through the proxy, then puts the sandbox away.
async fn open(user: &mut User, began: Instant, times: &mut Samples) -> Result<()> {
    user.session.ask("/open").await?;
    let ready = user.until("preview.ready").await?;
    for path in ["/", "/src/main.tsx"] {
        Answer::to(user.session.api.preview(ready["payload"]["url"].as_str().unwrap_or_default(), path)).await?.ok()?;
    }
    times.add(began.elapsed());
    ensure!(user.session.ask("/close").await? == 204, "it was not put away");
    Ok(())
}
