//! The sandbox that is kept warm for the next new project.

use nix::sys::signal::Signal;
use siesta_testkit::processes_mentioning;

use crate::{
    harness::*,
    imports::{finished, import, zip_of},
};

const SHOWS_ITS_ADDRESS: &str = r#"sed -i 's|plugins: \[|&{ name: "address", transformIndexHtml: (html: string) => html + process.env.APP_URL }, |' vite.config.ts"#;

/// Waits until a warm sandbox has compiled its page, and returns its dev server's log.
async fn warm_log(world: &World) -> Result<String> {
    let log = || {
        let folder = std::fs::read_dir(world.stack.data().join("warm-sandboxes")).ok()?.next()?.ok()?.path();
        folder.join("ready").exists().then(|| std::fs::read_to_string(folder.join("tmp/logs/server.log")).ok())?
    };
    eventually("a warm sandbox", || std::future::ready(log())).await
}

#[tokio::test]
async fn a_new_project_takes_the_warm_dev_server_as_it_runs_and_an_import_starts_its_own() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        assert_eq!(warm_log(world).await?.matches("Local:").count(), 1);
        let starts = world.shell("grep -c Local: /tmp/logs/server.log").await?;
        assert!(starts.starts_with("1\n"), "{starts}");
        assert_eq!(std::fs::read_dir(world.stack.data().join("warm-sandboxes"))?.count(), 0);
        assert_ended(&world.does(&[run(DROP_CHECKS), run(SHOWS_ITS_ADDRESS)]).await?, "verified");
        let address = world.session.preview_url().await?;
        assert_has(&world.preview("/").await?.text, address.trim_end_matches('/'));

        // It is a sandbox like any other from then on.
        world.shell("mkdir data; echo kept >data/db").await?;
        assert!(world.stack.kill_sandbox(&world.session.id));
        assert_has(&world.shell("cat data/db").await?, "kept");

        warm_log(world).await?;
        let (imported, log) =
            finished(world, import(world, zip_of(&[("index.html", b"<h1>Plain</h1>")])?).await?).await?;
        assert_ended(&log, "verified");
        let page = Answer::to(world.stack.api.preview(&imported.preview_url().await?, "/")).await?;
        assert_has(&page.text, "Plain");
        assert_lacks(&page.text, "@vite/client");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_warm_sandbox_does_not_outlive_a_worker_that_is_killed() -> Result<()> {
    with_roles(&[NO_BROWSER], async |world| {
        warm_log(world).await?;
        let warm = world.stack.path("data/warm-sandboxes");
        assert!(!processes_mentioning(&warm).is_empty());
        world.stack.workers[0].signal(Signal::SIGKILL);
        until("its end", || processes_mentioning(&warm).is_empty()).await
    })
    .await
}
