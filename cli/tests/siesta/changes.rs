//! Restores and hand edits.

use crate::harness::*;

async fn restore(world: &World, commit: &str) -> Result<Log> {
    world.session.finish(&world.session.post("/restore", json!({"commitSha": commit})).await?.job_id()?).await
}

#[tokio::test]
async fn a_restore_is_a_new_checked_commit_that_can_be_undone_and_the_model_is_told() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        let first = world.does(&[run(DROP_PACKAGES), write("a.txt", "one")]).await?;
        let ignored = "mkdir -p kept && echo row > kept/db && echo kept/ >> .gitignore";
        let second = world.does(&[write("a.txt", "two"), write("b.txt", "new"), run(ignored)]).await?;
        let [first, second] = [&first, &second].map(|log| log.last_text("job.checkpointed", "commitSha"));
        let calls = world.requests().len();

        let log = restore(world, first).await?;
        assert_ended(&log, "verified");
        let restored = log.last_text("job.checkpointed", "commitSha");
        assert!(![first, second].contains(&restored) && world.requests().len() == calls);
        assert_eq!(
            (world.session.file("a.txt").await?, world.session.file("b.txt").await?),
            (Some("one".into()), None)
        );
        let commits = world.siesta(&["commits", &world.session.id]).await?;
        assert_eq!(commits.lines().take(3).map(|line| &line[..40]).collect::<Vec<_>>(), [restored, second, first]);
        assert_ended(&restore(world, first).await?, "unverified");

        // The restored commit did not ignore the data, which must be neither shelved nor committed.
        world.hears([Reply::calls(&[write("c.txt", "lost")]), Reply::error(401, "No.")]).await?;
        assert_eq!(world.shell("cat kept/db").await?, "row\nExit code 0.");
        assert_eq!(world.session.file("kept/db").await?, None);

        world.session.ask("/close").await?;
        for (id, why) in [("", "at least"), ("latest", "no commit")] {
            assert_exit(&world.stack.run(&["restore", &world.session.id, id]).await?, 1, why);
        }
        assert_has(&world.siesta(&["restore", &world.session.id, &second[..7]]).await?, "ended verified");
        assert_eq!(world.shell("cat a.txt b.txt kept/db").await?, "twonewrow\nExit code 0.");
        assert_has(&world.last_request(), "restored another version");
        assert_lacks(&world.last_request(), &format!("Restore {}", &first[..7]));

        let unknown = world.session.post("/restore", json!({"commitSha": "a".repeat(40)})).await?;
        assert_problem(&unknown, 404, "not_found", "commit");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_shelf_is_restored_and_its_failing_check_buys_no_repair() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        let broken = write("src/half.ts", "export const count: number = 'none';\n");
        let failed = world.hears([Reply::calls(&[broken]), Reply::error(401, "No key.")]).await?;
        let log = restore(world, failed.last_text("turn.failed", "shelfSha")).await?;
        assert_ended(&log, "exhausted");
        assert_eq!((failed_checks(&log), world.requests().len()), (vec!["typecheck"], 2));
        assert!(world.session.file("src/half.ts").await?.is_some() && log.of("job.checkpointed").is_empty());

        world.hears([Reply::done()]).await?;
        assert_has(&world.last_request(), "src/half.ts(1,14)");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn an_edit_of_the_manifest_installs_again_only_if_that_could_change_the_packages() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        world.does(&[run(DROP_PACKAGES)]).await?;
        for (manifest, installs) in [
            (json!({"scripts": {"lint": "true"}}), false),
            (json!({"resolutions": {"is-number": "7.0.0"}}), true),
            (json!({"resolutions": {"is-number": "7.0.0"}, "scripts": {"postinstall": "true"}}), true),
        ] {
            world.shell("rm -f node_modules/.siesta-installed").await?;
            let edit = json!({"path": "package.json", "content": manifest.to_string()});
            let job = world.session.call(Method::PUT, "/file", edit).await?.job_id()?;
            assert_ended(&world.session.finish(&job).await?, "verified");
            let files = world.shell("ls -A node_modules | grep siesta").await?;
            assert_eq!(files.contains(".siesta-installed"), installs, "{manifest}");
        }
        Ok(())
    })
    .await
}

#[tokio::test]
async fn an_edit_is_refused_if_it_is_stale_outside_the_project_or_during_a_job() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        let template = world.commit().await?;
        world.does(&[run(DROP_PACKAGES), run("ln -s /etc/passwd link")]).await?;
        let put = async |body| world.session.call(Method::PUT, "/file", body).await;
        for path in ["../x", "/x", "", "src", "src/App.tsx/x", ".git/config", "node_modules/x", "a\nb", "link"] {
            assert_problem(&put(json!({"path": path, "content": ""})).await?, 400, "invalid_path", "cannot be edited");
        }
        let stale = put(json!({"path": "a", "content": "", "baseCommit": template})).await?;
        assert_problem(&stale, 409, "stale", "changed");
        assert_problem(
            &put(json!({"path": "a", "content": "x".repeat(300_000)})).await?,
            413,
            "too_large",
            "edited file",
        );

        let (job, release) = world.held_in_model_call(Reply::done()).await?;
        assert_problem(&put(json!({"path": "a", "content": ""})).await?, 409, "busy", "running");
        release.cancel();
        world.session.finish(&job).await?;

        let job = put(json!({"path": "docs/é.md", "content": "mine\r\n", "baseCommit": world.commit().await?})).await?;
        assert_ended(&world.session.finish(&job.job_id()?).await?, "verified");
        assert_eq!(world.session.file("docs/é.md").await?.as_deref(), Some("mine\r\n"));
        assert_has(&world.shell("cat docs/*").await?, "mine");
        Ok(())
    })
    .await
}
