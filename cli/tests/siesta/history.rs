//! What is committed, what is shelved, and what survives being put away.

use crate::harness::*;

#[tokio::test]
async fn what_a_command_changes_is_committed_and_survives_put_away() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        let make = "echo /data/ >.gitignore
            mkdir -p dist data node_modules/own 'mes données'; echo x | tee dist/a.js node_modules/own/a.js
            echo rows >data/app.db; echo été >'mes données/à faire.txt'
            printf '#!/bin/sh\\necho runs' >run.sh; chmod +x run.sh; ln -s run.sh link; git init -q";
        world.model.will_do(&[run(DROP_PACKAGES), run(make)]);
        let log = world.session.job("Make files").await?;
        let changed = log.all("file.changed", "path");
        assert_eq!(changed, [".gitignore", "link", "mes données/à faire.txt", "package.json", "run.sh"]);

        let log = world.does(&[run("mkdir folder; mv link folder/; ln -sf ../run.sh folder/link")]).await?;
        assert_eq!(log.all("file.changed", "changeType"), ["created", "deleted"]);

        assert_eq!(world.session.ask("/close").await?, 204);
        assert_eq!(world.stack.sandboxes(), [""; 0]);
        assert_eq!(world.session.file("mes données/à faire.txt").await?.unwrap(), "été\n");
        assert_eq!(world.session.file("data/app.db").await?, None);
        assert_eq!(world.session.get("/diff").await?.json["files"][0]["path"], "folder/link");

        let seen = world.shell("folder/link; readlink folder/link; cat data/app.db mes*/*; ls dist").await?;
        assert_has(&seen, "runs\n../run.sh\nrows\nété\n");
        assert_has(&seen, "No such file");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_failed_turn_commits_nothing_and_its_work_is_shelved() -> Result<()> {
    with_up(&[], async |world| {
        let before = world.commit().await?;
        let work = [write("new.txt", "half done"), run("mkdir data; echo kept >data/db; rm src/App.tsx; sleep 4321 &")];
        let log = world.hears([Reply::calls(&work), Reply::error(401, "Revoked")]).await?;
        assert_ended(&log, "abandoned");
        assert_eq!((world.commit().await?, world.session.file("new.txt").await?), (before, None));
        let shelf = log.last_text("turn.failed", "shelfSha");
        assert_eq!(world.session.get(&format!("/file?path=new.txt&commit={shelf}")).await?.text, "half done");

        let look =
            "test ! -e new.txt && test -e src/App.tsx && ! grep -qas '^sleep.4321' /proc/*/cmdline && cat data/db";
        assert_eq!(world.shell(look).await?, "kept\nExit code 0.");
        assert_has(&world.last_request(), "every change that it made was undone");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn an_unreachable_store_is_an_error_and_never_an_empty_project() -> Result<()> {
    with_up(&[], async |world| {
        world.stack.stop_up().await?;
        world.stack.start_up().await?;
        world.stack.set_store_reachable(false)?;
        assert_eq!(world.session.get("/files").await?.json["code"], "unavailable");
        world.stack.set_store_reachable(true)?;
        assert!(world.session.file("src/App.tsx").await?.is_some());
        Ok(())
    })
    .await
}

#[tokio::test]
async fn files_that_git_cannot_hold_come_back_as_they_were() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        world.does(&[run(DROP_PACKAGES), write("grows.db", "small")]).await?;
        let make = r"mkdir -p data/empty data/closed; cd data; echo secret >key; chmod 600 key; echo x >closed/locked
            chmod 000 closed/locked; : >nothing; echo odd >$'\xff\n'; ln -s key link; touch -d 2020-02-02 key
            truncate -s 40M sparse; cd ..; head -c 21M /dev/urandom | tee unignored.bin >grows.db";
        world.shell(make).await?;
        let describe = r"find data grows.db unignored.bin ! -type d -printf '%p %m %s %l\n' | sort; stat -c %y data/key
            ls -d data/empty; md5sum grows.db unignored.bin data/key data/sparse; du -m data/sparse";
        let before = world.shell(describe).await?;
        assert_has(&before, "Exit code 0.");

        // Undoing a turn must spare them too, as no shelf holds them.
        assert_ended(&world.hears([Reply::error(401, "Revoked")]).await?, "abandoned");
        assert_eq!(world.session.ask("/close").await?, 204);
        assert_eq!(world.shell(describe).await?, before);
        Ok(())
    })
    .await
}

#[tokio::test]
async fn source_in_a_folder_that_cannot_be_read_is_not_taken_for_deleted() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        world.does(&[run(DROP_PACKAGES), write("closed/kept.txt", "first")]).await?;
        let close = run("echo second >closed/kept.txt; chmod 000 closed");
        let log = world.does(&[close, write("other.txt", "new")]).await?;
        assert_eq!(log.all("file.changed", "path"), ["other.txt"]);
        assert_eq!(world.session.file("closed/kept.txt").await?.as_deref(), Some("first"));

        assert_eq!(world.session.ask("/close").await?, 204);
        assert_has(&world.shell("chmod 755 closed; cat closed/kept.txt").await?, "second");
        assert_eq!(world.session.file("closed/kept.txt").await?.as_deref(), Some("second\n"));
        Ok(())
    })
    .await
}

#[tokio::test]
async fn stop_works_while_nothing_can_be_stored_and_the_work_is_shelved_later() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        world.shell("mkdir data; echo first >data/db").await?;
        world.stack.set_store_reachable(false)?;
        world.model.will_do(&[write("new.txt", "half done"), run("echo second >>data/db")]);
        let job = world.session.send("Do it").await?;
        assert_eq!(world.session.wait_for(1, "job.waiting").await?.last_text("job.waiting", "cause"), "storage");
        world.session.ask("/cancel").await?;
        assert_turn_failed(&world.session.finish(&job).await?, "cancelled", "kept in its sandbox");

        world.stack.set_store_reachable(true)?;
        assert_eq!(world.shell("test ! -e new.txt && cat data/db").await?, "first\nsecond\nExit code 0.");
        let log = world.session.log().await?;
        let shelf = log.last_text("turn.shelved", "shelfSha");
        assert_eq!(world.session.get(&format!("/file?path=new.txt&commit={shelf}")).await?.text, "half done");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn undoing_a_turns_ignore_rules_loses_no_file() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        let hide = run("echo hidden.db >>.gitignore; echo rows >hidden.db");
        world.hears([Reply::calls(&[hide]), Reply::error(401, "Revoked")]).await?;
        let log = world.session.log().await?;
        assert_eq!(file_at(&world.session, log.last_text("turn.shelved", "shelfSha"), "hidden.db").await?, "rows\n");

        // The turn is put away while the app's data is not ignored, and is then stopped.
        world.shell("mkdir data; echo precious >data/db").await?;
        let asks = ("run_command", json!({"command": "true", "hosts": ["example.test"]}));
        world.model.will([Reply::calls(&[run("echo node_modules >.gitignore; touch new.txt"), asks])]);
        let job = world.session.send("Do it").await?;
        world.session.wait_for(1, "job.paused").await?;
        assert_eq!(world.session.ask("/close").await?, 204);
        world.session.ask("/cancel").await?;
        world.session.finish(&job).await?;
        let look = "test ! -e hidden.db && test ! -e new.txt && cat data/db";
        assert_eq!(world.shell(look).await?, "precious\nExit code 0.");
        Ok(())
    })
    .await
}
