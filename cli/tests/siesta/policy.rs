//! Modes, approvals and outside hosts.

use crate::harness::*;

async fn send_in(mode: &str, world: &World) -> Result<String> {
    world.session.post("/turns", json!({"message": "Do it", "mode": mode})).await?.job_id()
}

/// The id of the session's nth request, once it is there.
async fn asked(world: &World, nth: usize) -> Result<String> {
    Ok(world.session.wait_for(nth, "approval.requested").await?.last_text("approval.requested", "toolCallId").into())
}

async fn answer(world: &World, call: &str, approve: bool) -> Result<Answer> {
    world.session.post("/approval", json!({"toolCallId": call, "approve": approve})).await
}

#[tokio::test]
async fn an_approval_waits_through_a_killed_worker_and_being_put_away_and_is_answered_once() -> Result<()> {
    with_roles(&[NO_BROWSER], async |world| {
        let command = format!("{}; {DROP_PACKAGES}; cat before.txt", world.witnessed());
        world.model.will_do(&[write("before.txt", "kept"), run(&command)]);
        let job = send_in("ask", world).await?;
        let call = asked(world, 1).await?;
        world.stack.kill_workers().await?;
        world.stack.start_worker().await?;
        assert_eq!(world.session.ask("/close").await?, 204);
        world.session.ask("/open").await?;
        world.session.preview_url().await?;
        let waiting = &world.session.get("/jobs").await?.json["jobs"][0];
        assert_eq!((&waiting["phase"], &waiting["approval"]["command"]), (&json!("paused"), &json!(command)));
        assert_eq!((world.session.ask("/close").await?, world.marks()), (204, 0));

        world.stack.kill_workers().await?;
        assert_eq!((answer(world, &call, true).await?.status, answer(world, &call, true).await?.status), (204, 204));
        assert_problem(&answer(world, &call, false).await?, 409, "already_answered", "approved");
        assert_problem(&answer(world, "m0\0", true).await?, 404, "not_found", "approval");
        world.stack.start_worker().await?;
        let log = world.session.finish(&job).await?;
        assert_ended(&log, "verified");
        assert_has(results(&log)[1].1, "kept");
        assert_eq!((log.all("job.paused", "reason"), log.of("approval.answered").len()), (vec![&json!("approval")], 1));
        assert_eq!((world.marks(), world.requests().len()), (1, 2));
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_denial_reaches_the_model_and_a_stopped_job_closes_its_request() -> Result<()> {
    with_up(&[], async |world| {
        world.session.configure(json!({"mode": "ask"})).await?.ok()?;
        world.model.will([Reply::calls(&[run(&world.witnessed())]), Reply::calls(&[run(&world.witnessed())])]);
        let job = world.session.send("Do it").await?;
        world.siesta(&["deny", &world.session.id, &asked(world, 1).await?, "Not on a Friday"]).await?;
        let second = asked(world, 2).await?;
        let last = world.requests()[1]["messages"].as_array().unwrap().last().unwrap().clone();
        assert_eq!(last["role"], "tool");
        assert_has(last["content"].as_str().unwrap(), "Not on a Friday");

        world.session.ask("/cancel").await?;
        let log = world.session.finish(&job).await?;
        assert_eq!(log.all("approval.answered", "decision"), ["denied", "closed"]);
        assert_problem(&answer(world, &second, true).await?, 409, "already_answered", "closed");
        assert_eq!(
            (world.marks(), world.session.log().await?.all("project.configured", "mode")),
            (0, vec![&json!("ask")])
        );
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_new_host_is_closed_until_it_is_approved_and_then_stays_open_to_that_session() -> Result<()> {
    with_up(&[], async |world| {
        let outside = ScriptedModel::start().await?;
        let by_name = outside.authority().replace("127.0.0.1", "localhost");
        let fetch = |host: &str| ScriptedModel::witnessed(host, "fetch");
        let declared = |host: &str| ("run_command", json!({"command": fetch(host), "hosts": [host]}));
        assert_has(&world.shell(&fetch(outside.authority())).await?, "403");

        world.model.will_do(&[declared(outside.authority()), declared(outside.authority()), declared(&by_name)]);
        let job = world.session.send("Do it").await?;
        let call = asked(world, 1).await?;
        assert!(outside.received().is_empty());
        world.siesta(&["approve", &world.session.id, &call]).await?;
        answer(world, &asked(world, 2).await?, true).await?.ok()?;
        let log = world.session.finish(&job).await?;
        assert_eq!(log.all("approval.requested", "hosts"), [&json!([outside.authority()]), &json!([by_name])]);
        assert_has(results(&log)[2].1, "403");
        assert_eq!(outside.received().len(), 2, "a name must not lead to a private address");

        world.session.ask("/close").await?;
        assert_has(&world.shell(&fetch(outside.authority())).await?, "200");
        world.session = world.stack.api.create_project().await?;
        assert_has(&world.shell(&fetch(outside.authority())).await?, "403");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn plan_mode_changes_nothing_and_its_plan_is_accepted_once() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        let before = world.commit().await?;
        let edit = ("edit_file", json!({"path": "index.html", "old_string": "New app", "new_string": "Mine"}));
        let calls = [("read_file", json!({"path": "index.html"})), write("a.txt", ""), edit, run(&world.witnessed())];
        world.model.will([Reply::calls(&calls), Reply::chat("1. Add a file.", &[])]);
        let planned = send_in("plan", world).await?;
        let log = world.session.finish(&planned).await?;
        assert_eq!(log.all("tool.result", "ok"), [true, false, false, false]);
        assert_eq!((log.outcome(), log.last_text("plan.proposed", "text")), ("unverified", "1. Add a file."));
        assert_eq!((world.commit().await?, world.marks()), (before, 0));

        let draft = planned;
        world.model.will([Reply::chat("1. Add an empty file.", &[])]);
        let planned =
            world.session.post("/turns", json!({"message": "Make it empty", "mode": "plan"})).await?.job_id()?;
        world.session.finish(&planned).await?;
        assert_problem(&world.session.post("/accept", json!({"jobId": draft})).await?, 409, "no_plan", "replaced");

        world.model.will_do(&[run(DROP_PACKAGES), write("a.txt", "")]);
        assert_has(&world.siesta(&["accept", &world.session.id]).await?, "ended verified");
        let built = world.session.post("/accept", json!({"jobId": planned})).await?.job_id()?;
        let log = world.session.log().await?;
        assert_eq!(log.all("user.message", "acceptedPlan"), [&Value::Null, &Value::Null, &json!(planned)]);
        let request = log.all("user.message", "text")[0].as_str().unwrap();
        assert_eq!(
            log.last_text("user.message", "text"),
            format!("Carry out the plan for: {request}\n\nMake it empty")
        );
        assert_problem(&world.session.post("/accept", json!({"jobId": built})).await?, 409, "no_plan", "no plan");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_steer_in_another_mode_waits_for_a_job_of_its_own() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        let (_, release) = world.held_in_model_call(Reply::done()).await?;
        let steer = json!({"message": "Ask me first", "steer": true, "mode": "ask"});
        assert_eq!(world.session.post("/turns", steer).await?.ok()?["steered"], false);
        world.model.will_do(&[run(&world.witnessed())]);
        release.cancel();
        asked(world, 1).await?;
        assert_eq!(world.marks(), 0);
        Ok(())
    })
    .await
}
