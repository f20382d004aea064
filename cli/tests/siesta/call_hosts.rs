//! A model call that outlives its worker.

use nix::sys::signal::Signal;
use siesta_testkit::{Process, free_port};

use crate::harness::*;

const SECRET: &str = "a secret that is long enough for a call host";
const KEY: &str = "the-providers-own-key";

/// A reply that stops between its two halves until the token is cancelled.
fn in_two_halves(release: &CancellationToken) -> Reply {
    let mut parts = vec![Part::delta(json!({"content": "First half, "})), Part::Hold(release.clone())];
    parts.push(Part::delta(json!({"content": "second half."})));
    parts.extend(Part::ending(0));
    Reply::Stream(parts)
}

async fn start_held_job(world: &World) -> Result<(String, CancellationToken)> {
    let release = CancellationToken::new();
    world.model.will([in_two_halves(&release)]);
    let said = world.session.log().await?.of("agent.message").len();
    let job = world.session.send("Do it").await?;
    world.session.wait_for(said + 1, "agent.message").await?;
    Ok((job, release))
}

#[track_caller]
fn assert_whole(log: &Log) {
    let said: String = log.all("agent.message", "text").into_iter().filter_map(Value::as_str).collect();
    assert_eq!((&*said, log.last_text("model.result", "text")), ("First half, second half.", &*said));
    let counts = ["model.call", "effect.indeterminate", "job.paused"].map(|kind| log.of(kind).len());
    assert_eq!(counts, [1, 0, 0]);
}

#[tokio::test]
async fn a_reply_is_collected_by_the_next_worker_and_can_still_be_cancelled() -> Result<()> {
    with_roles(&[NO_BROWSER], async |world| {
        let (job, release) = start_held_job(world).await?;
        world.stack.kill_workers().await?;
        release.cancel();
        until("the reply's end", || world.model.open_streams() == 0).await?;
        world.stack.start_worker().await?;
        assert_whole(&world.session.finish(&job).await?);
        until("the orphaned host's end", || world.stack.call_hosts().len() == 1).await?;

        let (job, _) = start_held_job(world).await?;
        world.stack.kill_workers().await?;
        world.session.ask("/cancel").await?;
        world.stack.start_worker().await?;
        let log = world.session.finish(&job).await?;
        assert_turn_failed(&log, "cancelled", "cancelled");
        assert_eq!(log.all("model.result", "error")[0]["kind"], "cancelled");
        until("the provider's stream to close", || world.model.open_streams() == 0).await?;
        assert_eq!(world.requests().len(), 2);
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_call_that_was_claimed_and_never_sent_is_not_taken_for_lost() -> Result<()> {
    with_roles(&[NO_BROWSER, ("SIESTA_MODEL_PRICE", "1/1")], async |world| {
        world.hears([Reply::done()]).await?;
        // The claim's commit waits on this lock, by which time the worker can be frozen before it hears of it.
        let database = world.database().await?;
        sqlx::raw_sql(
            "CREATE FUNCTION wait() RETURNS trigger AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END'
                 LANGUAGE plpgsql;
             CREATE CONSTRAINT TRIGGER waits AFTER INSERT ON claims INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION wait()",
        )
        .execute(&database)
        .await?;
        let mut holder = database.begin().await?;
        sqlx::query("SELECT pg_advisory_xact_lock(1)").execute(&mut *holder).await?;
        world.model.will([Reply::done()]);
        let job = world.session.send("Do it").await?;
        let waiting = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'";
        eventually("the claim's commit", || async { sqlx::query(waiting).fetch_optional(&database).await.ok()? }).await?;
        let mut frozen = world.stack.workers.pop().unwrap();
        frozen.signal(Signal::SIGSTOP);
        holder.rollback().await?;

        world.stack.start_worker().await?;
        let log = world.session.finish(&job).await?;
        frozen.signal(Signal::SIGCONT);
        frozen.signal(Signal::SIGTERM);
        frozen.wait().await?;
        assert_eq!(log.all("model.result", "ok"), [false, true]);
        assert_eq!(log.all("model.result", "costUsd")[0], 0.0);
        assert_eq!((log.of("effect.indeterminate").len(), world.requests().len()), (0, 2));
        Ok(())
    })
    .await
}

async fn start_host(stack: &Stack, port: u16) -> Result<Process> {
    let mut command = stack.command(&["call-host", "--port", &port.to_string()]);
    let mut host = stack.spawn_other("call-host", command.env_remove("SIESTA_MODEL_KEY").env("SIESTA_LOG", "debug"))?;
    host.wait_for_output("call host is at").await?;
    Ok(host)
}

#[tokio::test]
async fn a_call_host_of_a_cluster_drains_and_jobs_wait_while_there_is_none() -> Result<()> {
    let ports = [free_port()?, free_port()?];
    let names = ports.map(|port| format!("127.0.0.1:{port}")).join(",");
    let settings = [NO_BROWSER, ("SIESTA_CALL_HOSTS", &names), ("SIESTA_SECRET", SECRET), ("SIESTA_MODEL_KEY", KEY)];
    with_roles(&settings, async |world| {
        let mut draining = start_host(&world.stack, ports[0]).await?;
        let (job, release) = start_held_job(world).await?;
        draining.signal(Signal::SIGTERM);
        draining.wait_for_output("stopping").await?;

        let other = world.stack.api.create_project().await?;
        let waiting = other.send("Do it").await?;
        assert_has(other.wait_for(1, "job.waiting").await?.last_text("job.waiting", "text"), "no call host");
        world.stack.kill_workers().await?;
        release.cancel();
        world.model.will([Reply::done()]);
        let _second = start_host(&world.stack, ports[1]).await?;
        world.stack.start_worker().await?;
        assert_whole(&world.session.finish(&job).await?);
        assert!(draining.wait().await?.success());
        assert_ended(&other.finish(&waiting).await?, "unverified");

        assert_eq!((world.requests().len(), world.stack.call_hosts().len()), (2, 0));
        assert_has(world.model.received()[0].headers["authorization"].to_str()?, KEY);
        assert_lacks(&draining.output(), KEY);
        let short = world.stack.command(&["call-host", "--port", "0"]).env("SIESTA_SECRET", "short").output()?;
        assert_exit(&short, 1, "SIESTA_SECRET");
        Ok(())
    })
    .await
}
