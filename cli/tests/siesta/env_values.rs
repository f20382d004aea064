//! An app's environment values reach its sandbox, and nothing else.

use crate::harness::*;

const VALUE: &str = "sk-live 'q' $HOME 4242";
const TELLTALE: &str = "HOME 4242";

async fn change(world: &World, values: Value) -> Result<Answer> {
    let route = format!("/api/projects/{}/env", world.session.project);
    world.stack.api.call(Method::PATCH, &route, json!({"values": values})).await
}

#[tokio::test]
async fn a_value_is_in_the_sandbox_and_in_no_commit_event_request_or_row() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        assert_eq!(change(world, json!({"API_KEY": VALUE})).await?.ok()?["names"], json!(["API_KEY"]));
        assert_problem(&change(world, json!({"PATH": "/tmp"})).await?, 400, "invalid_env", "PATH");
        assert_problem(&change(world, json!({"A=B": ""})).await?, 400, "invalid_env", "letters");

        let leak = r#"echo "${#API_KEY} $API_KEY" | tee leak.txt"#;
        let log = world.does(&[run(DROP_CHECKS), run(leak), ("read_file", json!({"path": "leak.txt"}))]).await?;
        assert_eq!(results(&log)[1].1, format!("{} [value of API_KEY]\nExit code 0.", VALUE.len()));
        assert_notice(&log, "env_value_removed");
        assert_has(&world.session.file("leak.txt").await?.unwrap(), "[value of API_KEY]");
        assert_has(&world.last_request(), "API_KEY");

        let log = world.does(&[write("key.ts", "const key = '[value of API_KEY]'")]).await?;
        assert_has(results(&log)[0].1, "Nothing was written");
        assert_eq!(world.session.file("key.ts").await?, None);

        world.model.will([Reply::done()]);
        world.session.job(&format!("My key is {VALUE}")).await?;
        assert_eq!(world.session.ask("/close").await?, 204);
        assert_has(&world.shell(r#"echo "length ${#API_KEY}""#).await?, &format!("length {}", VALUE.len()));

        let database = world.database().await?;
        let row: String =
            sqlx::query_scalar("SELECT encode(sealed_env, 'escape') FROM projects").fetch_one(&database).await?;
        let ledger = world.session.get("/export?format=ledger").await?.text;
        for text in [row, ledger, json!(world.requests()).to_string(), world.stack.logs()] {
            assert_lacks(&text, TELLTALE);
        }

        change(world, json!({"API_KEY": null})).await?.ok()?;
        assert_has(&world.shell(r#"echo "length ${#API_KEY}""#).await?, "length 0");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn what_a_build_prints_with_the_live_values_is_for_the_owner_and_not_the_model() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        let route = format!("/api/projects/{}/env", world.session.project);
        let live_only = json!({"values": {"PAY_KEY": "live-key-0123"}, "scope": "live"});
        world.stack.api.call(Method::PATCH, &route, live_only).await?.ok()?;
        let disguises = write("build.sh", r#"echo "$PAY_KEY" | tr a-z A-Z; test -z "$PAY_KEY""#);
        let log = world.does(&[run(DROP_CHECKS), run("npm pkg set scripts.build='sh build.sh'"), disguises]).await?;
        assert_ended(&log, "verified");
        assert_exit(&world.stack.run(&["publish", &world.session.id]).await?, 1, "LIVE-KEY-0123");
        world.shell("true").await?;
        assert_lacks(&json!(world.requests()).to_string().to_lowercase(), "live-key-0123");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_value_that_is_set_during_a_job_reaches_the_preview_when_it_ends() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        world.does(&[run(DROP_CHECKS), write("src/main.tsx", "console.log(import.meta.env.VITE_MOOD)")]).await?;
        let (job, release) = world.held_in_model_call(Reply::done()).await?;
        change(world, json!({"VITE_MOOD": "sunny"})).await?.ok()?;
        let (temporal, errand) = (world.stack.temporal().await?, format!("resume-{}", world.session.id));
        let ended = async || {
            temporal(&["workflow", "result", "-w", &errand]).output().await.ok()?.status.success().then_some(())
        };
        eventually("the errand that finds the job at work", ended).await?;
        release.cancel();
        world.session.finish(&job).await?;
        let served = async || world.preview("/src/main.tsx").await.ok()?.text.contains("sunny").then_some(());
        eventually("the value in the preview", served).await
    })
    .await
}

#[tokio::test]
async fn the_command_line_takes_a_projects_id_and_a_change_that_changes_nothing_is_not_logged() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        let project = &*world.session.project;
        for _ in 0..2 {
            change(world, json!({"A": "1", "GONE": null})).await?.ok()?;
        }
        assert_eq!(world.siesta(&["env", "list", project]).await?.trim(), "A");
        assert_exit(&world.stack.run(&["env", "unset", project, "TYPO"]).await?, 1, "TYPO");
        assert_eq!(world.session.log().await?.of("env.changed").len(), 1);
        world.siesta(&["env", "unset", &world.session.id, "A"]).await?;
        assert_eq!(world.siesta(&["env", "list", project]).await?, "");
        Ok(())
    })
    .await
}
