//! A worker that froze during a step with no claim, and was replaced, has no say when it wakes.

use std::{fs, path::PathBuf};

use nix::sys::signal::Signal;

use crate::{app_data::serve_with, harness::*};

/// It is the one folder that outlasts a clean room.
fn package_cache(world: &World) -> PathBuf {
    world.stack.data().join(format!("package-caches/{}/checks", world.session.id))
}

/// The new worker kills the first one's command, so the first wakes to a failure while the step is still open.
/// `runs` counts how often that command has started.
async fn freeze_replace_and_wake(world: &mut World, runs: impl Fn(&World) -> usize) -> Result<()> {
    until("the command", || runs(world) > 0).await?;
    let mut frozen = world.stack.workers.pop().unwrap();
    frozen.signal(Signal::SIGSTOP);
    let before = runs(world);
    world.stack.start_worker().await?;
    until("the next worker's command", || runs(world) > before).await?;

    // A worker that is told to stop first finishes what it holds.
    frozen.signal(Signal::SIGCONT);
    frozen.signal(Signal::SIGTERM);
    frozen.wait().await.map(drop)
}

#[tokio::test]
async fn a_worker_that_was_replaced_during_a_publication_cannot_fail_it() -> Result<()> {
    with_roles(&[NO_BROWSER], async |world| {
        let hold = format!(
            "if [ -e $PACKAGE_CACHE/hold ]; then {}; fi; while [ -e $PACKAGE_CACHE/hold ]; do sleep 0.05; done",
            world.witnessed()
        );
        let build = write("build.sh", &format!("{hold}; mkdir -p dist; echo the-site >dist/index.html"));
        let log = world.does(&[run(DROP_CHECKS), build, run("npm pkg set scripts.build='bash build.sh'")]).await?;
        assert_ended(&log, "verified");

        // A live value of its own makes the publication build again.
        let env = format!("/api/projects/{}/env", world.session.project);
        world.stack.api.call(Method::PATCH, &env, json!({"values": {"SHOP": "live"}, "scope": "live"})).await?.ok()?;
        fs::write(package_cache(world).join("hold"), "")?;
        let job = world.session.post("/publish", json!({})).await?.job_id()?;
        freeze_replace_and_wake(world, World::marks).await?;
        fs::remove_file(package_cache(world).join("hold"))?;
        let log = world.session.finish(&job).await?;
        assert_ended(&log, "unverified");
        assert_eq!(log.of("site.published").len(), 1);
        let site = Answer::to(world.stack.api.preview(log.last_text("site.published", "url"), "/")).await?;
        assert_has(&site.text, "the-site");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_worker_that_was_replaced_during_the_browser_check_cannot_end_the_job() -> Result<()> {
    with_roles(&[], async |world| {
        world.model.will_do(&serve_with(include_str!("apps/slow-page.mjs")));
        let job = world.session.send("Do it").await?;
        let loads = |world: &World| fs::read(package_cache(world).join("loads")).unwrap_or_default().len();
        freeze_replace_and_wake(world, loads).await?;
        fs::write(package_cache(world).join("go"), "")?;
        let log = world.session.finish(&job).await?;
        assert_ended(&log, "verified");
        assert_eq!(verdicts(&log).len(), 1);
        assert_has(&verdicts(&log)[0], "render:passed");
        Ok(())
    })
    .await
}
