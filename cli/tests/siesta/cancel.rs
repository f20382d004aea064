//! Cancelling a job, wherever it is.

use crate::harness::*;

#[tokio::test]
async fn a_cancel_drops_the_models_stream_and_ends_a_queued_job_at_once() -> Result<()> {
    with_up(&[], async |world| {
        let (job, _) = world.held_in_model_call(Reply::done()).await?;
        let queued = world.session.send("Never run").await?;
        world.stack.api.post(&world.session.path("/cancel"), json!({"jobId": queued})).await?.ok()?;
        let log = world.session.log().await?;
        assert_eq!((log.last_text("job.completed", "jobId"), log.outcome()), (&*queued, "abandoned"));
        assert_eq!(world.model.open_streams(), 1);

        assert_eq!(world.session.ask("/cancel").await?, 202);
        assert_turn_failed(&world.session.finish(&job).await?, "cancelled", "cancelled");
        until("the stream's end", || world.model.open_streams() == 0).await?;
        assert_ended(&world.hears([Reply::done()]).await?, "unverified");
        assert_lacks(&world.last_request(), "Never run");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_cancel_in_the_first_of_two_calls_ends_its_processes_and_answers_both() -> Result<()> {
    with_up(&[], async |world| {
        let command = format!("trap '' TERM; sleep 4321 & {}; wait", world.witnessed());
        world.model.will([Reply::calls(&[run(&command), run(&world.witnessed())])]);
        let job = world.session.send("Do it").await?;
        until("the command", || world.marks() == 1).await?;
        world.session.ask("/cancel").await?;
        let log = world.session.finish(&job).await?;
        assert_turn_failed(&log, "cancelled", "cancelled");
        assert_eq!((log.all("tool.result", "ok"), world.marks()), (vec![&json!(false); 2], 1));

        assert_eq!(world.shell("grep -las '^sleep.4321' /proc/[0-9]*/cmdline | wc -l").await?, "0\nExit code 0.");
        let messages = &world.requests()[1]["messages"];
        let asked = [0, 1].map(|call| &messages[2]["tool_calls"][call]["id"]);
        assert_eq!(asked, [3, 4].map(|answer| &messages[answer]["tool_call_id"]));
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_cancel_during_verification_keeps_the_commit_with_no_checkpoint() -> Result<()> {
    with_up(&[], async |world| {
        let check = format!("{}; sleep 4321", world.witnessed());
        world.model.will_do(&[write("check.sh", &check), run("sed -i 's/tsc --noEmit/bash check.sh/' package.json")]);
        let job = world.session.send("Do it").await?;
        until("the check", || world.marks() == 1).await?;
        world.session.ask("/cancel").await?;
        let log = world.session.finish(&job).await?;
        assert_ended(&log, "abandoned");
        assert!(log.of("job.checkpointed").is_empty() && log.of("verification.completed").is_empty());
        assert!(world.session.file("check.sh").await?.is_some());
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_paused_job_can_be_cancelled() -> Result<()> {
    with_roles(&[], async |world| {
        let (job, _) = world.held_in_model_call(Reply::done()).await?;
        world.stack.kill_workers().await?;
        world.stack.kill_call_hosts().await?;
        world.stack.start_worker().await?;
        world.session.wait_for(1, "job.paused").await?;
        world.session.ask("/cancel").await?;
        assert_turn_failed(&world.session.finish(&job).await?, "cancelled", "cancelled");
        assert_eq!(world.requests().len(), 1);
        Ok(())
    })
    .await
}
