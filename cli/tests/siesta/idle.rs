//! The sweep, capacity, and deleting.

use std::os::unix::fs::PermissionsExt;

use crate::{harness::*, temporal::Console};

const EAGER_SWEEP: [(&str, &str); 2] = [("SIESTA_IDLE_SECONDS", "1"), ("SIESTA_SWEEP_SECONDS", "1")];

async fn is_running(session: &Session) -> Result<bool> {
    Ok(session.api.get(&format!("/api/projects/{}", session.project)).await?.ok()?["running"] == true)
}

#[tokio::test]
async fn the_sweep_puts_away_what_nobody_watches_and_keeps_one_save() -> Result<()> {
    with_up(&EAGER_SWEEP, async |world| {
        let watched = world.stack.api.create_project().await?;
        let (mut watching, _merely_open) = (watched.socket(0).await?, world.session.socket(0).await?);
        world.model.will([Reply::done()]);
        watching.send(json!({"type": "presence"})).await?;
        watched.job("Stay").await?;

        for (times, seen) in [(1, "1\n"), (2, "1\n1\n")] {
            watching.send(json!({"type": "presence"})).await?;
            assert_eq!(
                world.shell("mkdir -p data; echo 1 >>data/db; cat data/db").await?,
                format!("{seen}Exit code 0.")
            );
            world.session.wait_for(times, "preview.stopped").await?;
        }
        assert!(is_running(&watched).await? && !is_running(&world.session).await?);
        let (project, session) = (&world.session.project, &world.session.id);
        let saves = world.stack.data().join(format!("objects/projects/{project}/saves/{session}"));
        let objects = walkdir::WalkDir::new(saves).into_iter().flatten().filter(|entry| entry.file_type().is_file());
        assert_eq!(objects.count(), 2, "one manifest and one chunk are left");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_sandbox_is_not_destroyed_while_its_snapshot_cannot_be_stored() -> Result<()> {
    with_up(&[], async |world| {
        world.shell("mkdir data; echo precious >data/db").await?;
        world.stack.set_store_reachable(false)?;
        world.shell("echo unsaved >>data/db").await?;
        assert_eq!(world.session.ask("/close").await?, 503);
        world.stack.set_store_reachable(true)?;
        assert_has(&world.shell("cat data/db").await?, "precious\nunsaved");
        assert!(world.session.log().await?.of("preview.stopped").is_empty());
        Ok(())
    })
    .await
}

#[tokio::test]
async fn over_the_ceiling_a_job_waits_visibly_until_an_idle_sandbox_makes_room() -> Result<()> {
    with_up(&[("SIESTA_MAX_SANDBOXES", "1")], async |world| {
        let (_, release) = world.held_in_model_call(Reply::done()).await?;
        let second = world.stack.api.create_project().await?;
        let job = second.send("Wait").await?;
        let waiting = second.wait_for(1, "system.notice").await?;
        assert_notice(&waiting, "waiting_for_sandbox");
        assert!(!is_running(&second).await?);

        world.model.will([Reply::done()]);
        release.cancel();
        assert_ended(&second.finish(&job).await?, "unverified");
        assert!(!is_running(&world.session).await?);
        Ok(())
    })
    .await
}

#[tokio::test]
async fn the_sweep_reconciles_both_ways_and_destroys_nothing_if_it_cannot_list() -> Result<()> {
    with_up(&[EAGER_SWEEP[1]], async |world| {
        let dead = world.stack.api.create_project().await?;
        world.model.will([Reply::done(), Reply::done()]);
        dead.job("Run").await?;
        world.session.job("Run").await?;

        let root = world.stack.data().join("sandboxes");
        std::fs::set_permissions(&root, PermissionsExt::from_mode(0o300))?;
        Console::of(&world.stack).await?.find("WorkflowType='sweep' AND ExecutionStatus='Failed'").await?;
        assert!(is_running(&dead).await? && is_running(&world.session).await?);
        std::fs::set_permissions(&root, PermissionsExt::from_mode(0o755))?;

        assert!(world.stack.lose_sandbox(&dead.id).await?);
        let unreserve = sqlx::query("UPDATE sandboxes SET state = 'gone' WHERE session_id = $1::uuid");
        unreserve.bind(&world.session.id).execute(&world.database().await?).await?;
        until("both to go", || world.stack.sandboxes().is_empty()).await?;
        // The sweep frees reservations only after it has destroyed what has none.
        let is_freed = || async { is_running(&dead).await.is_ok_and(|running| !running).then_some(()) };
        eventually("the lost one's reservation to be freed", is_freed).await
    })
    .await
}

#[tokio::test]
async fn a_delete_is_finished_by_the_sweep_and_its_rows_go_last() -> Result<()> {
    with_up(&[EAGER_SWEEP[1]], async |world| {
        world.hears([Reply::done()]).await?;
        let database = world.database().await?;
        let events = || sqlx::query_scalar::<_, i64>("SELECT count(*) FROM events").fetch_one(&database);
        world.stack.set_store_reachable(false)?;
        let delete =
            world.stack.api.request(reqwest::Method::DELETE, &format!("/api/projects/{}", world.session.project));
        assert_eq!(Answer::to(delete).await?.status, 204);
        assert_eq!(world.session.get("/events").await?.status, 404);
        until("the sandbox's end", || world.stack.sandboxes().is_empty()).await?;
        assert_ne!(events().await?, 0);

        world.stack.set_store_reachable(true)?;
        eventually("the rows' end", || async { events().await.ok().filter(|count| *count == 0) }).await?;
        assert!(!world.stack.data().join("objects/projects").join(&world.session.project).exists());
        Ok(())
    })
    .await
}

#[tokio::test]
async fn sessions_that_wait_for_a_sandbox_get_one_in_the_order_in_which_they_asked() -> Result<()> {
    with_up(&[("SIESTA_MAX_SANDBOXES", "1")], async |world| {
        let (_, release) = world.held_in_model_call(Reply::done()).await?;
        let mut waiting = Vec::new();
        for number in 0..5 {
            let session = world.stack.api.create_project().await?;
            let job = session.send(&format!("Number {number}")).await?;
            session.wait_for(1, "system.notice").await?;
            world.model.will([Reply::done()]);
            waiting.push((session, job));
        }
        release.cancel();
        for (session, job) in &waiting {
            session.finish(job).await?;
        }
        let asked = world.requests().into_iter().skip(1).map(|request| request["messages"][1]["content"].clone());
        assert_eq!(asked.collect::<Vec<_>>(), (0..5).map(|number| format!("Number {number}")).collect::<Vec<_>>());
        Ok(())
    })
    .await
}
