//! Backing the embedded stack up, and restoring it into a new folder.

use crate::harness::*;

#[tokio::test]
async fn a_backup_of_a_running_siesta_brings_everything_back_and_repeats_no_job() -> Result<()> {
    with_embedded_up(&[INVITE, NO_BROWSER], async |world| {
        let user = world.stack.api.invite("one@example.test").await?;
        world.model.will([Reply::calls(&[("ready", json!({}))])]);
        let saved = json!({"model": "compatible/saved", "key": "sk-kept-sealed", "url": world.model.url});
        world.stack.api.post("/api/models", saved).await?.ok()?;
        world.does(&[run(DROP_PACKAGES), write("a.txt", "committed"), run("mkdir data; echo row >data/db")]).await?;
        world.session.ask("/close").await?;
        let (job, release) = world.held_in_model_call(Reply::calls(&[run(&world.witnessed())])).await?;
        let path = |name| world.stack.path(name).display().to_string();
        let (running, stopped, cut) = (path("running.tar.gz"), path("stopped.tar.gz"), path("cut.tar.gz"));
        world.siesta(&["backup", "create", &running]).await?;
        assert_exit(&world.stack.run(&["backup", "create", &running]).await?, 1, "exists");
        let before = world.session.log().await?;
        world.model.will([Reply::done()]);
        release.cancel();
        world.session.finish(&job).await?;
        world.stack.stop_up().await?;
        world.siesta(&["backup", "create", &stopped]).await?;
        assert_exit(&world.stack.run(&["backup", "restore", &running]).await?, 1, "holds a database already");

        std::fs::rename(world.stack.data(), world.stack.path("lost"))?;
        let whole = std::fs::read(&running)?;
        std::fs::write(&cut, &whole[..whole.len() - 4])?;
        assert_exit(&world.stack.run(&["backup", "restore", &cut]).await?, 1, "not a whole backup");
        world.siesta(&["backup", "restore", &running]).await?;
        world
            .siesta(&["backup", "restore", &stopped, "--data-dir", world.stack.path("other").to_str().unwrap()])
            .await?;
        world.stack.start_up().await?;

        assert_turn_failed(&world.session.finish(&job).await?, "cancelled", "");
        let upto = before.iter().rposition(|event| event["type"] == "model.call").unwrap();
        assert_eq!((&world.session.log().await?[..=upto], world.marks()), (&before[..=upto], 1));
        assert_eq!(world.shell("cat a.txt data/db").await?, "committedrow\nExit code 0.");
        assert_eq!(world.model.received().last().unwrap().headers["authorization"], "Bearer sk-kept-sealed");
        assert_eq!(user.get("/api/me").await?.json["email"], "one@example.test");
        Ok(())
    })
    .await
}
