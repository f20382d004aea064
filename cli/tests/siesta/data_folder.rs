//! Starting on a data folder that has lost a file, or has been through a power cut or a full disk.

use std::fs;

use crate::harness::*;

async fn set_value(session: &Session, name: &str) -> Result<()> {
    let (path, values) = (format!("/api/projects/{}/env", session.project), json!({"values": {name: "a value"}}));
    session.api.call(Method::PATCH, &path, values).await?.ok().map(drop)
}

async fn names(session: &Session) -> Result<Value> {
    Ok(session.api.get(&format!("/api/projects/{}/env", session.project)).await?.ok()?["names"].take())
}

/// What `siesta up` prints as it gives up.
async fn refusal(stack: &mut Stack) -> String {
    stack.start_up().await.expect_err("it started").to_string()
}

#[tokio::test]
async fn a_missing_or_other_secret_is_refused_and_replacing_it_erases_nothing() -> Result<()> {
    with_embedded_up(&[NO_BROWSER], async |World { stack, session, .. }| {
        set_value(session, "OLD").await?;
        stack.stop_up().await?;
        let (file, kept) = (stack.data().join("secret"), stack.path("kept"));
        fs::rename(&file, &kept)?;
        assert_has(&refusal(stack).await, &format!("{} is missing", file.display()));
        assert!(!file.exists());
        fs::write(&file, "")?;
        assert_has(&refusal(stack).await, &format!("{} is empty", file.display()));
        fs::write(&file, "another")?;
        assert_has(&refusal(stack).await, &format!("{} does not hold the secret", file.display()));

        fs::remove_file(&file)?;
        assert_exit(&stack.run(&["replace-secret"]).await?, 0, "set aside: 1");
        stack.start_up().await?;
        set_value(session, "NEW").await?;
        assert_eq!(names(session).await?, json!(["NEW"]));
        assert_exit(&stack.run(&["replace-secret"]).await?, 1, "already running");
        stack.stop_up().await?;

        stack.settings.insert("SIESTA_SECRET".into(), fs::read_to_string(kept)?.trim().into());
        assert_has(&refusal(stack).await, "SIESTA_SECRET is not the secret");
        assert_exit(&stack.run(&["replace-secret"]).await?, 0, "set aside: 1. Brought back: 1");
        stack.start_up().await?;
        assert_eq!(names(session).await?, json!(["OLD"]));
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_database_with_no_secret_on_record_is_judged_by_its_values() -> Result<()> {
    with_roles(&[NO_BROWSER], async |world| {
        set_value(&world.session, "OLD").await?;
        sqlx::query("DELETE FROM secret_check").execute(&world.database().await?).await?;
        let mut worker =
            world.stack.spawn_other("worker", world.stack.command(&["worker"]).env("SIESTA_SECRET", "x"))?;
        assert!(worker.wait_for_output("taking jobs").await.is_err());
        assert_has(&worker.output(), "SIESTA_SECRET is not the secret");
        world.stack.start_worker().await?;
        assert_eq!(names(&world.session).await?, json!(["OLD"]));
        Ok(())
    })
    .await
}

/// Waits until both services take writes, which a job that changes nothing needs.
async fn assert_runs_a_job(world: &World) -> Result<()> {
    world.model.will([Reply::done()]);
    let job = eventually("a job to be accepted", || async { world.session.send("Chat").await.ok() }).await?;
    assert_ended(&world.session.finish(&job).await?, "unverified");
    Ok(())
}

#[tokio::test]
async fn what_a_power_cut_leaves_behind_stops_no_start() -> Result<()> {
    with_embedded_up(&[NO_BROWSER], async |world| {
        let (data, lock) = (world.stack.data(), world.stack.data().join("postgres/postmaster.pid"));
        world.stack.cut_power().await?;
        // Postgres heeds only a process of its own user, such as another Siesta's.
        let other = Stack::new(binary(), &[("SIESTA_SANDBOX_SECRET", "of another machine's sandbox host")])?;
        let (mut bystander, _) = other.start_host(0, siesta_testkit::free_port()?).await?;
        let stale = fs::read_to_string(&lock)?;
        fs::write(&lock, format!("{}\n{}", bystander.pid(), stale.split_once('\n').unwrap().1))?;
        world.stack.start_up().await?;
        assert!(bystander.status().is_none());

        world.stack.cut_power().await?;
        assert_exit(&world.stack.run(&["doctor"]).await?, 0, "server: none is running");
        for unwritten in ["postgres/postmaster.pid", "temporal.db", "temporal.db-wal", "server.json"] {
            fs::write(data.join(unwritten), "")?;
        }
        fs::remove_file(data.join("postgres-password"))?;
        world.stack.start_up().await?;
        assert_runs_a_job(world).await
    })
    .await
}

#[tokio::test]
async fn the_services_come_back_by_themselves_after_a_full_disk() -> Result<()> {
    let (mut stack, model) = stack_with_own_services(&[NO_BROWSER]).await?;
    stack.use_own_disk()?;
    stack.start_roles(1).await?;
    let test = async |world: &mut World| {
        let stack = &mut world.stack;
        // Temporal has to make its tables anew, and Postgres to recover, with no room for either.
        stack.take_down("temporal").await?;
        stack.delete_temporal_database();
        stack.take_down("postgres").await?;
        stack.disk()?.fill()?;
        stack.restore_services();
        until("both to fail at a start", || {
            // What a service frees as it ends is taken away too.
            stack.disk().unwrap().fill().unwrap();
            let output = stack.services.as_ref().unwrap().output();
            ["Postgres ended", "Temporal ended"].iter().all(|ended| output.matches(ended).count() > 2)
        })
        .await?;
        stack.disk()?.free()?;
        assert_runs_a_job(world).await?;
        assert_has(&world.stack.logs(), "as the data folder's disk is full");

        let sandbox = fs::read_dir(world.stack.data().join("sandboxes"))?.next().unwrap()?.path();
        assert!(!sandbox.join("workspace/node_modules/react").exists(), "the template was copied, and not mounted");
        Ok(())
    };
    World::run(stack, model, test).await.map(drop)
}
