//! A full disk and a slow object store are waited for. An error that will last is shown to the job's owner.

use axum::{Router, body::Bytes, http::StatusCode};
use siesta_testkit::s3;

use crate::{harness::*, outages::next_wait, relay::Relay};

/// It cannot be compressed, and is just under the limit for a committed file.
const MAKE_LARGE_FILE: &str = "head -c 15000000 /dev/urandom >large.bin";

/// Starts a job that makes these calls. Returns while the model's last reply is held, so the commit is next.
async fn held_before_the_commit(world: &World, calls: &[(&str, Value)]) -> Result<(String, CancellationToken)> {
    let (release, earlier) = (CancellationToken::new(), world.requests().len());
    world.model.will([Reply::calls(calls), Reply::done().interrupted_by(Part::Hold(release.clone()))]);
    let job = world.session.send("Do it").await?;
    until("the last call", || world.requests().len() == earlier + 2).await?;
    Ok((job, release))
}

async fn until_readiness_is(world: &World, status: u16) -> Result<()> {
    let look = async || world.stack.api.get("/readyz").await.ok().filter(|answer| answer.status == status);
    eventually(&format!("/readyz to answer {status}"), look).await.map(drop)
}

async fn assert_has_the_large_file(world: &World) -> Result<()> {
    let listed = world.session.get("/files").await?.ok()?;
    let large = listed["files"].as_array().unwrap().iter().find(|file| file["path"] == "large.bin");
    assert_eq!(large.map(|file| &file["size"]), Some(&json!(15_000_000)));
    Ok(())
}

#[tokio::test]
async fn a_commit_waits_for_room_on_a_full_disk() -> Result<()> {
    let (mut stack, model) = stack_with_own_services(&[NO_BROWSER]).await?;
    stack.use_own_disk()?;
    stack.start_up().await?;
    let test = async |world: &mut World| {
        let (job, release) = held_before_the_commit(world, &[run(DROP_PACKAGES), run(MAKE_LARGE_FILE)]).await?;
        // Too little is left for the commit, and enough that no other step is the first to find the disk full.
        let spare = world.stack.data().join("spare");
        std::fs::write(&spare, vec![1; 8 << 20])?;
        world.stack.disk()?.fill()?;
        std::fs::remove_file(spare)?;
        release.cancel();
        let wait = next_wait(&world.session, &job, "storage", 0).await?;
        assert_has(wait["text"].as_str().unwrap(), "disk is full");

        // Each failed try of the commit gives back the room that it took.
        let is_refused = async || {
            world.stack.disk().ok()?.fill().ok()?;
            world.stack.api.get("/readyz").await.ok().filter(|answer| answer.status == 503)
        };
        eventually("/readyz to answer 503", is_refused).await?;

        world.stack.disk()?.free()?;
        assert_ended(&world.session.finish(&job).await?, "verified");
        assert_has_the_large_file(world).await?;
        until_readiness_is(world, 200).await
    };
    World::run(stack, model, test).await?.stack.stop_up().await
}

/// The test is given the relay that Siesta reaches S3 through, and S3's own address.
async fn with_s3(test: impl AsyncFnOnce(&mut World, &mut Relay, &str) -> Result<()>) -> Result<()> {
    let (mut stack, model) = stack_with_own_services(&[NO_BROWSER]).await?;
    let _server = s3::start(&mut stack).await?;
    let mut relay = Relay::new()?;
    let endpoint = stack.settings.insert("AWS_ENDPOINT".into(), relay.url()).unwrap();
    relay.lead_to(&endpoint).await?;
    stack.start_up().await?;
    World::run(stack, model, async |world| test(world, &mut relay, &endpoint).await).await?.stack.stop_up().await
}

#[tokio::test]
async fn an_upload_to_s3_may_take_as_long_as_it_keeps_moving() -> Result<()> {
    with_s3(async |world, relay, endpoint| {
        // At this rate the file takes 37 s.
        relay.lead_slowly_to(endpoint, 400_000).await?;
        assert_ended(&world.does(&[run(DROP_PACKAGES), run(MAKE_LARGE_FILE)]).await?, "verified");
        relay.lead_to(endpoint).await?;
        assert_has_the_large_file(world).await
    })
    .await
}

#[tokio::test]
async fn a_refusal_by_s3_is_shown_to_the_owner() -> Result<()> {
    with_s3(async |world, relay, endpoint| {
        let refuse = async |_: Bytes| (StatusCode::FORBIDDEN, "<Error><Code>AccessDenied</Code></Error>");
        let refusing = serve(|_| Router::new().fallback(refuse)).await?;
        let (job, release) = held_before_the_commit(world, &[run(DROP_PACKAGES), write("early.txt", "kept")]).await?;
        relay.lead_to(&refusing).await?;
        release.cancel();
        assert_turn_failed(&world.session.finish(&job).await?, "internal", "403");

        // The work waited in its sandbox, and is shelved before the next job begins.
        relay.lead_to(endpoint).await?;
        assert_eq!(world.shell("test ! -e early.txt").await?, "Exit code 0.");
        let log = world.session.log().await?;
        assert_eq!(file_at(&world.session, log.last_text("turn.shelved", "shelfSha"), "early.txt").await?, "kept");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_query_that_can_never_work_ends_the_job_with_its_cause() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        let build = run("npm pkg set scripts.build='mkdir -p dist && echo site >dist/index.html'");
        assert_ended(&world.does(&[run(DROP_PACKAGES), build]).await?, "verified");
        sqlx::query("ALTER TABLE release_files RENAME TO renamed").execute(&world.database().await?).await?;
        let job = world.session.post("/publish", json!({})).await?.job_id()?;
        assert_turn_failed(&world.session.finish(&job).await?, "internal", "release_files");
        Ok(())
    })
    .await
}
