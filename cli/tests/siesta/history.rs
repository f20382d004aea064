//! What is committed, what is shelved, and what survives being put away.

use std::process::Command;

use crate::harness::*;

#[tokio::test]
async fn what_a_command_changes_is_committed_and_survives_put_away() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        let make = "echo /data/ >.gitignore
            mkdir -p dist data node_modules/own 'mes données'; echo x | tee dist/a.js node_modules/own/a.js
            echo rows >data/app.db; echo été >'mes données/à faire.txt'
            printf '#!/bin/sh\\necho runs' >run.sh; chmod +x run.sh; ln -s run.sh link; git init -q";
        world.model.will_do(&[run(DROP_CHECKS), run(make)]);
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

        let (project, session) = (&world.session.project, &world.session.id);
        let bundle =
            world.stack.data().join(format!("objects/projects/{project}/snapshots/{session}/1/history.bundle"));
        let clone = tempfile::tempdir()?;
        assert!(
            Command::new("git")
                .args(["-c", "init.defaultBranch=main", "clone", "-q"])
                .arg(bundle)
                .arg(clone.path())
                .status()?
                .success()
        );
        let subjects = Command::new("git").args(["log", "--format=%s"]).current_dir(&clone).output()?.stdout;
        assert_eq!(String::from_utf8(subjects)?, "Do it\nMake files\nStart from the template\n");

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
