//! A crash at each point that docs/recovery.md makes a promise about.

use nix::sys::signal::Signal;

use crate::{harness::*, providers::anthropic_frames};

async fn replace_worker(world: &mut World) -> Result<()> {
    world.stack.kill_workers().await?;
    world.stack.start_worker().await
}

/// A model call is lost only if its host dies too.
async fn lose_the_call(world: &mut World) -> Result<()> {
    world.stack.kill_workers().await?;
    world.stack.kill_call_hosts().await?;
    world.stack.start_worker().await
}

/// Starts a job, and returns once its command is running. The command ends when `let_go` is called.
async fn held_in_command(world: &World) -> Result<String> {
    let command = format!("{}; until [ -e /tmp/go ]; do sleep 0.05; done; echo the-outcome", world.witnessed());
    world.model.will_do(&[run(&command)]);
    let job = world.session.send("Do it").await?;
    until("the command", || world.marks() == 1).await?;
    Ok(job)
}

/// The same for a check. In a later sandbox it passes at once.
async fn held_in_check(world: &World) -> Result<String> {
    let check = format!("{}; while [ -e /tmp/first -a ! -e /tmp/go ]; do sleep 0.05; done", world.witnessed());
    let use_it = r#"touch /tmp/first; sed -i 's/"lint": ""/"lint": "bash check.sh"/' package.json"#;
    world.model.will_do(&[run(DROP_PACKAGES), write("check.sh", &check), run(use_it)]);
    let job = world.session.send("Do it").await?;
    until("the check", || world.marks() == 1).await?;
    Ok(job)
}

fn let_go(world: &World) -> Result<()> {
    Ok(std::fs::write(world.stack.data().join(format!("sandboxes/{}.1/tmp/go", world.session.id)), "")?)
}

async fn assert_ran_once(world: &World, job: &str) -> Result<()> {
    let log = world.session.finish(job).await?;
    assert_ended(&log, "unverified");
    assert_has(log.last_text("tool.result", "output"), "the-outcome\nExit code 0.");
    assert_eq!((world.marks(), world.requests().len(), log.of("effect.indeterminate").len()), (1, 2, 0));
    Ok(())
}

#[tokio::test]
async fn a_command_is_collected_after_a_crash_and_not_run_again() -> Result<()> {
    with_roles(&[], async |world| {
        let job = held_in_command(world).await?;
        replace_worker(world).await?;
        let_go(world)?;
        assert_ran_once(world, &job).await
    })
    .await
}

#[tokio::test]
async fn a_command_whose_sandbox_is_lost_too_is_indeterminate() -> Result<()> {
    with_roles(&[], async |world| {
        let job = held_in_command(world).await?;
        world.stack.kill_workers().await?;
        assert!(world.stack.lose_sandbox(&world.session.id).await?);
        world.stack.start_worker().await?;
        let log = world.session.finish(&job).await?;
        assert_eq!((log.all("effect.indeterminate", "kind"), world.marks()), (vec![&json!("tool")], 1));
        ["before you repeat", "rebuilt from history"].iter().for_each(|told| assert_has(&world.last_request(), told));
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_sandbox_that_keeps_being_lost_ends_the_job() -> Result<()> {
    with_up(&[], async |world| {
        world.model.will(vec![Reply::calls(&[run(&format!("{}; sleep 100", world.witnessed()))]); 4]);
        let job = world.session.send("Do it").await?;
        for loss in 1..=3 {
            until("the command", || world.marks() == loss).await?;
            assert!(world.stack.lose_sandbox(&world.session.id).await?);
        }
        assert_turn_failed(&world.session.finish(&job).await?, "sandbox_unavailable", "3 times");
        assert_eq!(world.requests().len(), 3);
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_lost_model_call_pauses_an_unwatched_job_with_its_work_until_it_is_opened() -> Result<()> {
    let settings =
        [NO_BROWSER, ("SIESTA_MODEL_PRICE", "1/1"), ("SIESTA_IDLE_SECONDS", "2"), ("SIESTA_SWEEP_SECONDS", "1")];
    with_roles(&settings, async |world| {
        let stalled = Reply::done().interrupted_by(Part::Hold(CancellationToken::new()));
        world.model.will([Reply::calls(&[run(DROP_PACKAGES), write("early.txt", "kept")]), stalled, Reply::done()]);
        let job = world.session.send("Do it").await?;
        let _merely_open = world.session.socket(0).await?;
        until("the second call", || world.requests().len() == 2).await?;
        lose_the_call(world).await?;

        let log = world.session.wait_for(1, "preview.stopped").await?;
        assert_eq!(log.all("effect.indeterminate", "kind"), ["model"]);
        assert_eq!(log.all("job.paused", "reason"), ["interrupted"]);
        assert_eq!((world.requests().len(), world.session.file("early.txt").await?), (2, None));
        let estimate = log.all("model.call", "estimatedTokens")[1].as_u64().unwrap();
        assert_eq!(world.session.get("/jobs").await?.json["jobs"][0]["spend"]["usage"]["inputTokens"], 1000 + estimate);

        assert_eq!(world.session.ask("/open").await?, 202);
        let log = world.session.finish(&job).await?;
        assert_ended(&log, "verified");
        assert_eq!((log.of("model.call").len(), world.requests().len()), (3, 3));
        assert_eq!(world.session.file("early.txt").await?.unwrap(), "kept");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_lost_model_call_is_replaced_if_the_owner_allowed_that_or_is_watching() -> Result<()> {
    with_roles(&[], async |world| {
        let project = format!("/api/projects/{}", world.session.project);
        for is_allowed in [true, false] {
            let change = world.stack.api.request(reqwest::Method::PATCH, &project);
            Answer::to(change.json(&json!({"unattendedRetries": is_allowed}))).await?.ok()?;
            let (job, _) = world.held_in_model_call(Reply::done()).await?;
            world.model.will([Reply::done()]);
            let mut socket = world.session.socket(0).await?;
            if !is_allowed {
                socket.send(json!({"type": "presence"})).await?;
            }
            lose_the_call(world).await?;
            let log = world.session.finish(&job).await?;
            let counts = ["effect.indeterminate", "job.paused", "model.call"].map(|kind| log.of(kind).len());
            assert_eq!(counts, [1, 0, 2]);
        }
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_signature_is_sent_back_unchanged_by_the_next_worker() -> Result<()> {
    with_roles(&[("SIESTA_MODEL", "anthropic/claude-sonnet-5-6"), ("SIESTA_UNATTENDED_RETRIES", "1")], async |world| {
        world.model.will([Reply::frames(anthropic_frames("tool_use"))]);
        let held = Reply::frames(anthropic_frames("tool_use")).interrupted_by(Part::Hold(CancellationToken::new()));
        world.model.will([held.clone(), held]);
        let job = world.session.send("Do it").await?;
        until("the second request", || world.requests().len() == 2).await?;
        lose_the_call(world).await?;
        until("the next worker's request", || world.requests().len() == 3).await?;
        let log = world.session.log().await?;
        let sent_back = &world.requests().pop().unwrap()["messages"][1]["content"];
        assert_eq!(sent_back.to_string(), log.all("model.result", "blocks")[0].to_string());
        assert_eq!(sent_back[0]["signature"], "sig/+=");
        world.session.ask("/cancel").await?;
        world.session.finish(&job).await.map(drop)
    })
    .await
}

#[tokio::test]
async fn a_crash_in_verification_costs_no_commit_and_no_repair() -> Result<()> {
    with_roles(&[NO_BROWSER], async |world| {
        let job = held_in_check(world).await?;
        let commit = world.commit().await?;
        replace_worker(world).await?;
        let_go(world)?;
        let log = world.session.finish(&job).await?;
        assert_ended(&log, "verified");
        assert_eq!(
            (log.all("turn.completed", "commitSha"), log.of("verification.completed").len()),
            (vec![&commit], 1)
        );
        Ok(())
    })
    .await
}

#[tokio::test]
async fn checks_outlast_two_crashes_and_then_a_lost_sandbox() -> Result<()> {
    with_roles(&[NO_BROWSER], async |world| {
        let job = held_in_check(world).await?;
        for run in 2..=3 {
            replace_worker(world).await?;
            until("the check", || world.marks() == run).await?;
        }
        assert!(world.stack.lose_sandbox(&world.session.id).await?);
        assert_ended(&world.session.finish(&job).await?, "verified");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_draining_worker_finishes_its_call_and_takes_nothing_new() -> Result<()> {
    with_roles(&[], async |world| {
        let (job, release) = world.held_in_model_call(Reply::calls(&[run("true")])).await?;
        let mut worker = world.stack.workers.pop().unwrap();
        worker.signal(Signal::SIGTERM);
        worker.wait_for_output("stopping").await?;
        release.cancel();
        assert!(worker.wait().await?.success());
        let log = world.session.log().await?;
        assert_eq!((log.all("model.result", "ok"), log.of("tool.call").len()), (vec![&json!(true)], 0));

        world.model.will([Reply::done()]);
        world.stack.start_worker().await?;
        assert!(world.session.finish(&job).await?.of("effect.indeterminate").is_empty());
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_worker_that_was_given_up_on_can_write_nothing() -> Result<()> {
    with_roles(&[], async |world| {
        let (job, release) = world.held_in_model_call(Reply::calls(&[run(&world.witnessed())])).await?;
        let mut frozen = world.stack.workers.pop().unwrap();
        frozen.signal(Signal::SIGSTOP);
        release.cancel();
        world.model.will([Reply::done()]);
        world.stack.start_worker().await?;
        let log = world.session.finish(&job).await?;

        frozen.signal(Signal::SIGCONT);
        frozen.signal(Signal::SIGTERM);
        frozen.wait().await?;
        let whole = world.session.log().await?;
        assert_eq!((whole.of("model.result"), world.marks()), (log.of("model.result"), 1));
        assert_eq!((whole.of("model.result").len(), world.requests().len()), (2, 2));
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_command_runs_once_through_whatever_happens_to_temporal_and_postgres() -> Result<()> {
    let (mut stack, model) = stack_with_own_services(&[]).await?;
    stack.start_roles(1).await?;
    World::run(stack, model, async |world| {
        let job = held_in_command(world).await?;
        let (temporal, id) = (world.stack.temporal().await?, format!("job-{job}"));
        let reset = ["workflow", "reset", "-w", &id, "--type", "LastWorkflowTask", "--reason", "test"];
        for order in [&reset[..], &["workflow", "terminate", "-w", &id]] {
            assert!(temporal(order).output().await?.status.success());
        }
        world.stack.take_down("temporal").await?;
        world.stack.delete_temporal_database();
        world.stack.take_down("postgres").await?;
        let_go(world)?;
        assert_eq!(world.stack.api.get("/readyz").await?.status, 503);
        world.stack.restore_services();
        assert_ran_once(world, &job).await?;

        let has_schedule = || async {
            temporal(&["schedule", "describe", "-s", "siesta-sweep"])
                .output()
                .await
                .ok()?
                .status
                .success()
                .then_some(())
        };
        eventually("the schedule", has_schedule).await
    })
    .await
    .map(drop)
}
