//! Carrying a failed turn on, from its shelf and its conversation.

use crate::harness::*;

async fn carry_on(world: &World) -> Result<Answer> {
    world.session.post("/continue", json!({})).await
}

#[tokio::test]
async fn a_turn_that_ran_out_of_steps_goes_on_with_nothing_done_twice() -> Result<()> {
    with_up(&[NO_BROWSER, ("SIESTA_MAX_STEPS", "2")], async |world| {
        assert_problem(&carry_on(world).await?, 409, "nothing_to_continue", "no failed turn");
        let first = [run(DROP_PACKAGES), write("one.txt", "one"), run(&format!("rm README.md; {}", world.witnessed()))];
        let log = world.hears([Reply::calls(&first), Reply::calls(&[write("two.txt", "two")])]).await?;
        assert_turn_failed(&log, "budget_exceeded", "SIESTA_MAX_STEPS");
        let before = world.requests().pop().unwrap()["messages"].as_array().unwrap().clone();

        // Neither a put-away nor a check comes between a turn and its shelf. The next try is stopped at once.
        assert_eq!(world.session.ask("/close").await?, 204);
        world.model.will([Reply::done().interrupted_by(Part::Hold(CancellationToken::new()))]);
        let stopped = carry_on(world).await?.job_id()?;
        assert_eq!(carry_on(world).await?.job_id()?, stopped);
        until("its call", || world.model.open_streams() == 1).await?;
        world.session.ask("/cancel").await?;
        world.session.finish(&stopped).await?;

        world.model.will_do(&[run("cat one.txt two.txt >three.txt")]);
        assert_has(&world.siesta(&["continue", &world.session.id]).await?, "ended verified");
        assert_eq!(world.session.file("three.txt").await?.unwrap(), "onetwo");
        assert_eq!((world.session.file("README.md").await?, world.marks()), (None, 1));
        let after = world.requests().pop().unwrap()["messages"].as_array().unwrap().clone();
        assert!(after.starts_with(&before), "the conversation was not carried on");
        assert_lacks(&world.last_request(), "was undone");
        assert_eq!(world.last_request().matches("Do it").count(), 1);
        assert_problem(&carry_on(world).await?, 409, "nothing_to_continue", "latest work");

        let twice = [Reply::calls(&[write("four.txt", "")]), Reply::calls(&[run("true")])];
        assert_ended(&world.hears(twice).await?, "abandoned");
        world.does(&[write("later.txt", "")]).await?;
        assert_problem(&carry_on(world).await?, 409, "nothing_to_continue", "latest work");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_repair_that_is_carried_on_still_cannot_change_a_check() -> Result<()> {
    with_up(&[NO_BROWSER, ("SIESTA_MAX_STEPS", "2")], async |world| {
        world.model.will_do(&[run(DROP_PACKAGES), run("npm pkg set scripts.lint='test -e mended'")]);
        let cheat = Reply::calls(&[run("npm pkg set scripts.lint=true")]);
        assert_ended(&world.hears([cheat, Reply::calls(&[run("true")])]).await?, "abandoned");

        world.model.will([Reply::done()]);
        world.model.will_do(&[run("npm pkg set scripts.lint='test -e mended'; touch mended")]);
        let log = world.session.finish(&carry_on(world).await?.job_id()?).await?;
        assert_eq!((log.outcome(), failed_checks(&log)), ("verified", vec!["lint", ""]));
        Ok(())
    })
    .await
}

#[tokio::test]
async fn what_the_app_wrote_meanwhile_is_shelved_before_the_work_takes_its_place() -> Result<()> {
    with_up(&[NO_BROWSER, ("SIESTA_MAX_STEPS", "2")], async |world| {
        let server = r#"import fs from "node:fs"; import http from "node:http";
            http.createServer(({ url }, response) => {
              if (url === "/write") fs.writeFileSync("notes.json", "a visitor's");
              response.end("served " + url);
            }).listen(process.env.PORT, "127.0.0.1");"#;
        world.does(&[run(DROP_CHECKS), write("s.mjs", server), run("npm pkg set scripts.dev='node s.mjs'")]).await?;
        let work = Reply::calls(&[write("notes.json", "the turn's")]);
        assert_ended(&world.hears([work, Reply::calls(&[run("true")])]).await?, "abandoned");
        let visit = || async { (world.preview("/write").await.ok()?.text == "served /write").then_some(()) };
        eventually("the app to write", visit).await?;

        world.model.will([Reply::done()]);
        let log = world.session.finish(&carry_on(world).await?.job_id()?).await?;
        let shelf = log.last_text("turn.shelved", "shelfSha");
        assert_eq!(file_at(&world.session, shelf, "notes.json").await?, "a visitor's");
        assert_eq!(world.session.file("notes.json").await?.unwrap(), "the turn's");
        Ok(())
    })
    .await
}
