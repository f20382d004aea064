//! Branching a session.

use crate::harness::*;

#[tokio::test]
async fn a_branch_has_the_conversation_and_files_of_its_boundary_and_repeats_nothing() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        assert_problem(
            &world.session.post("/branch", json!({"seq": 0})).await?,
            400,
            "not_a_boundary",
            "None has ended",
        );
        world.model.will_do(&[run(DROP_PACKAGES), write("a.txt", "one"), run(&world.witnessed())]);
        let first = world.session.job("The first wish").await?;
        world.model.will_do(&[write("a.txt", "two")]);
        world.session.job("The second wish").await?;
        let source = world.session.log().await?;

        let turn_end = first.seq_of("turn.completed");
        let inside = world.session.post("/branch", json!({"seq": turn_end - 2})).await?;
        assert_problem(&inside, 400, "not_a_boundary", &format!("nearest boundary is seq {turn_end}."));

        for seq in [turn_end, first.seq_of("job.completed")] {
            let id = world.siesta(&["branch", &world.session.id, &seq.to_string()]).await?.trim().to_owned();
            let (branch, calls) = (Session { id, ..world.session.clone() }, world.requests().len());
            let inherited = branch.log().await?;
            assert_eq!((inherited.seq_of("session.branched"), inherited.of("job.completed").len()), (seq + 1, 1));
            assert_eq!(branch.get("").await?.json["previewUrl"], Value::Null);
            assert_eq!(branch.file("a.txt").await?.as_deref(), Some("one"));

            world.model.will_do(&[run("cat a.txt; echo branch > a.txt")]);
            let log = branch.job("Another way").await?;
            assert_eq!((log.outcome(), results(&log)), ("verified", vec![(true, "one\nExit code 0.")]));
            assert_has(&world.last_request(), "The first wish");
            assert_lacks(&world.last_request(), "The second wish");
            assert_eq!((world.requests().len(), world.marks()), (calls + 2, 1));
            assert_ne!(branch.get("").await?.json["previewUrl"], world.session.preview_url().await?);
        }
        assert_eq!(world.session.log().await?, source);
        assert_eq!(world.session.file("a.txt").await?.as_deref(), Some("two"));
        assert_eq!(world.session.siblings().await?.len(), 3);

        let project = format!("/api/projects/{}", world.session.project);
        Answer::to(world.stack.api.request(Method::DELETE, &project)).await?.ok()?;
        until("every branch's sandbox to go", || world.stack.sandboxes().is_empty()).await
    })
    .await
}

#[tokio::test]
async fn a_branch_from_a_failed_turn_has_none_of_its_work_and_runs_no_queued_job() -> Result<()> {
    with_up(&[], async |world| {
        world.model.will([Reply::calls(&[write("half.txt", "")])]);
        world.model.will([Reply::done().interrupted_by(Part::Hold(CancellationToken::new())), Reply::done()]);
        let job = world.session.send("Do it").await?;
        until("the second call", || world.requests().len() == 2).await?;
        let queued = world.session.send("The queued wish").await?;
        world.session.ask("/cancel").await?;
        let seq = world.session.finish(&job).await?.seq_of("turn.failed");
        world.session.finish(&queued).await?;

        let created = world.session.post("/branch", json!({"seq": seq})).await?;
        assert_eq!(created.status, 201);
        let branch = world.stack.api.session_of(&created.json);
        assert_eq!(branch.log().await?.all("job.completed", "outcome"), ["abandoned"; 2]);
        assert_eq!(branch.file("half.txt").await?, None);
        world.model.will([Reply::done()]);
        branch.job("Again").await?;
        assert_has(&world.last_request(), "was undone");
        assert_lacks(&world.last_request(), "The queued wish");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn ls_gives_each_branch_its_own_row() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        let seq = world.hears([Reply::done()]).await?.seq_of("job.completed");
        let made = world.session.post("/branch", json!({"seq": seq})).await?.ok()?;
        let branch = world.stack.api.session_of(&made);
        world.model.will_do(&[run("true")]);
        branch.post("/turns", json!({"message": "Do it", "mode": "ask"})).await?.ok()?;
        branch.wait_for(1, "job.paused").await?;
        let listed = world.siesta(&["ls"]).await?;
        assert_has(&listed, &format!("{}  unverified", world.session.id));
        assert_has(&listed, &format!("{}  paused", branch.id));
        Ok(())
    })
    .await
}
