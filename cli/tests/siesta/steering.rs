//! Messages that are sent while a job runs.

use crate::harness::*;

async fn steer(world: &World, text: &str) -> Result<Value> {
    let request = world.stack.api.request(Method::POST, &world.session.path("/turns")).header("idempotency-key", text);
    Answer::to(request.json(&json!({"message": text, "steer": true}))).await?.ok()
}

#[tokio::test]
async fn a_steer_reaches_the_running_turn_even_after_what_was_to_be_its_last_reply() -> Result<()> {
    with_up(&[], async |world| {
        let (job, release) = world.held_in_model_call(Reply::chat("All done.", &[])).await?;
        let accepted = steer(world, "Make it green").await?;
        assert_eq!((&accepted["jobId"], &accepted["steered"]), (&json!(job), &json!(true)));
        assert_eq!(steer(world, "Make it green").await?, accepted);
        world.model.will([Reply::done()]);
        release.cancel();
        let log = world.session.finish(&job).await?;
        assert_eq!([log.of("turn.started").len(), log.of("user.steered").len(), log.of("model.call").len()], [1, 1, 2]);
        let messages = &world.requests()[1]["messages"];
        assert_eq!([&messages[2]["content"], &messages[3]["content"]], ["All done.", "Make it green"]);

        world.model.will([Reply::done()]);
        let with_nothing_running = steer(world, "Make it blue").await?;
        assert_eq!(with_nothing_running["steered"], false);
        assert_ended(&world.session.finish(with_nothing_running["jobId"].as_str().unwrap()).await?, "unverified");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_steer_during_a_command_follows_its_result_and_is_kept_for_repairs() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        let wait = format!("{}; until [ -e /tmp/go ]; do sleep 0.05; done", world.witnessed());
        world.model.will_do(&[
            run(&wait),
            run(DROP_PACKAGES),
            run("npm pkg set scripts.lint='test ! -e bad'; touch bad"),
        ]);
        world.model.will_do(&[run("rm bad")]);
        let job = world.session.send("Do it").await?;
        until("the command", || world.marks() == 1).await?;
        world.siesta(&["build", "Make it green", "--session", &world.session.id, "--steer", "--detach"]).await?;
        std::fs::write(world.stack.data().join(format!("sandboxes/{}.1/tmp/go", world.session.id)), "")?;
        let log = world.session.finish(&job).await?;
        assert_ended(&log, "verified");
        let roles: Vec<_> =
            world.requests()[1]["messages"].as_array().unwrap().iter().map(|m| m["role"].clone()).collect();
        assert_eq!(roles, ["system", "user", "assistant", "tool", "tool", "tool", "user"]);
        assert_has(log.last_text("turn.started", "brief"), "Make it green");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_queued_message_is_reworded_until_its_job_starts() -> Result<()> {
    with_up(&[], async |world| {
        let (running, release) = world.held_in_model_call(Reply::done()).await?;
        let queued = world.session.send("First draft").await?;
        let edit = async |job: &str, text: &str| {
            world.session.call(Method::PATCH, "/turns", json!({"jobId": job, "message": text})).await
        };
        for text in ["Final words", "Second draft", "Final words"] {
            assert_eq!(edit(&queued, text).await?.status, 204);
        }
        assert_problem(&edit(&queued, " ").await?, 400, "empty_message", "empty");
        assert_problem(&edit(&running, "Too late").await?, 409, "not_queued", "queued");
        assert_eq!(world.session.get("/jobs").await?.json["jobs"][1]["objective"], "Final words");

        world.model.will([Reply::done()]);
        release.cancel();
        let log = world.session.finish(&queued).await?;
        assert_eq!(log.last_text("user.message", "text"), "First draft");
        assert_has(&world.last_request(), "Final words");
        assert_lacks(&world.last_request(), "draft");
        Ok(())
    })
    .await
}
