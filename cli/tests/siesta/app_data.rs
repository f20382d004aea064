//! An app's own data outlasts its sandbox, however that ends.

use std::{
    collections::HashMap,
    path::PathBuf,
    time::{Duration, SystemTime},
};

use nix::sys::signal::Signal;

use crate::{
    harness::*,
    hosts::{hosts_of, with_hosts},
};

const NOTES_APP: &str = include_str!("apps/notes.mjs");
const BUSY_WRITER: &str = include_str!("apps/busy-writer.mjs");

/// The calls that make this the app's server.
pub fn serve_with(source: &str) -> [(&'static str, Value); 3] {
    [run(DROP_CHECKS), write("server.mjs", source), run("npm pkg set scripts.dev='node server.mjs'")]
}

fn sql(statements: &str) -> (&'static str, Value) {
    let database = "new (require('node:sqlite').DatabaseSync)('data/app.db')";
    run(&format!(r#"mkdir -p data; node --no-warnings -e "{database}.exec(process.argv[1])" "{statements}""#))
}

fn add_note(text: &str) -> (&'static str, Value) {
    sql(&format!("CREATE TABLE IF NOT EXISTS notes (text); INSERT INTO notes VALUES ('{text}')"))
}

async fn install(world: &World, session: &Session, server: &str) -> Result<()> {
    world.model.will_do(&serve_with(server));
    assert_ended(&session.job("Make the app").await?, "verified");
    Ok(())
}

/// As one of the app's visitors does, with no job.
async fn add_note_in_the_app(session: &Session, text: &str) -> Result<()> {
    let url = session.preview_url().await?;
    let get = |path: &str| Answer::to(session.api.preview(&url, path));
    // The template's dev server may not have made way yet.
    eventually("the app's server", || async { get("/").await.ok().filter(|page| page.text.contains("<h1>Notes")) })
        .await?;
    assert_eq!(get(&format!("/add?{text}")).await?.text, "Added");
    Ok(())
}

async fn notes(world: &World, session: &Session) -> Result<String> {
    world.model.will_do(&[run(READ_NOTES)]);
    let log = session.job("Read the notes").await?;
    Ok(log.last_text("tool.result", "output").trim_end_matches("\nExit code 0.").into())
}

/// Each file of the object store, with its size. A file that is written again counts as another.
fn objects(stack: &Stack) -> HashMap<(PathBuf, SystemTime), u64> {
    let describe = |entry: walkdir::DirEntry| {
        let file = entry.metadata().ok().filter(|metadata| metadata.is_file())?;
        Some(((entry.into_path(), file.modified().ok()?), file.len()))
    };
    walkdir::WalkDir::new(stack.data().join("objects")).into_iter().flatten().filter_map(describe).collect()
}

fn bytes_stored_since(stack: &Stack, before: &HashMap<(PathBuf, SystemTime), u64>) -> u64 {
    objects(stack).iter().filter(|(file, _)| !before.contains_key(file)).map(|(_, bytes)| bytes).sum()
}

/// Its processes and its folder.
async fn lose_the_sessions_host(world: &mut World) -> Result<()> {
    let number = hosts_of(&world.stack, &world.session)[0];
    let (host, _) = &mut world.stack.hosts[number];
    host.signal(Signal::SIGKILL);
    host.wait().await?;
    assert!(world.stack.kill_sandbox(&world.session.id));
    Ok(std::fs::rename(world.stack.path(&format!("host-{number}")), world.stack.path("lost"))?)
}

#[tokio::test]
async fn a_power_cut_loses_no_data_and_no_finished_step() -> Result<()> {
    with_embedded_up(&[NO_BROWSER], async |world| {
        let idle = world.stack.api.create_project().await?;
        install(world, &idle, NOTES_APP).await?;
        world.model.will([
            Reply::calls(&[run(DROP_CHECKS), write("finished.txt", "kept"), add_note("of-the-turn")]),
            Reply::calls(&[run(&format!("{}; sleep 600", world.witnessed()))]),
        ]);
        world.model.will_do(&[run(READ_NOTES)]);
        let job = world.session.send("Do it").await?;
        until("the command", || world.marks() == 1).await?;
        add_note_in_the_app(&idle, "of-a-visitor").await?;

        world.stack.cut_power().await?;
        world.stack.start_up().await?;
        let log = world.session.finish(&job).await?;
        assert_eq!(log.last_text("tool.result", "output"), "of-the-turn\nExit code 0.");
        assert_ended(&log, "verified");
        assert_eq!(world.session.file("finished.txt").await?.as_deref(), Some("kept"));
        assert_eq!((log.of("effect.indeterminate").len(), world.marks()), (1, 1));
        assert_eq!(notes(world, &idle).await?, "of-a-visitor");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn data_outlasts_a_workspace_whose_permissions_were_taken_away() -> Result<()> {
    with_embedded_up(&[NO_BROWSER], async |world| {
        world.does(&[run(DROP_CHECKS), add_note("first"), run("npm pkg set scripts.lint='chmod 000 .'")]).await?;
        world.stack.cut_power().await?;
        world.stack.start_up().await?;
        assert_eq!(notes(world, &world.session).await?, "first");

        world.does(&[run("echo second >data/more"), write("checked.txt", "again")]).await?;
        assert_eq!(world.session.ask("/close").await?, 204);
        assert_has(&world.shell("cat data/more").await?, "second");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn large_data_is_put_away_whole_and_a_small_change_stores_little() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        let database = sql("CREATE TABLE blobs AS WITH RECURSIVE ids (id) AS
            (SELECT 1 UNION SELECT id + 1 FROM ids WHERE id < 300) SELECT id, randomblob(100000) AS content FROM ids");
        let uploads = "mkdir data/uploads; head -c 80000000 /dev/urandom | split -b 10000000 - data/uploads/";
        let sums = "find data -type f | sort | xargs cksum";
        let put_away_and_compare = async |log: Log| {
            assert!(results(&log).iter().all(|(ok, _)| *ok), "{}", log.tail());
            assert_eq!(world.session.ask("/close").await?, 204);
            assert_eq!(world.shell(sums).await?, log.last_text("tool.result", "output"));
            anyhow::Ok(())
        };
        put_away_and_compare(world.does(&[database, run(uploads), run(sums)]).await?).await?;

        let before = objects(&world.stack);
        assert!(before.values().sum::<u64>() > 100 << 20);
        let change = sql("UPDATE blobs SET content = randomblob(100000) WHERE id = 150");
        let other_changes = run("echo new >data/uploads/new; rm data/uploads/aa");
        put_away_and_compare(world.does(&[change, other_changes, run(sums)]).await?).await?;
        let stored = bytes_stored_since(&world.stack, &before);
        assert!(stored < 10 << 20, "{stored} bytes were stored for a change of 100 kB");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_database_that_is_being_written_is_put_away_with_every_acknowledged_transaction() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        install(world, &world.session, BUSY_WRITER).await?;
        for mode in ["wal", "delete"] {
            let url = world.session.preview_url().await?;
            let committed = async || Answer::to(world.stack.api.preview(&url, "/committed")).await.ok()?.json.as_u64();
            eventually("the app's server", committed).await?;
            world.preview(&format!("/start?{mode}")).await?.ok()?;
            let enough = async || committed().await.filter(|count| *count > 100);
            let mut acknowledged = eventually("as many batches as the app keeps", enough).await?;

            let keep_asking = async {
                loop {
                    acknowledged = acknowledged.max(committed().await.unwrap_or(0));
                    tokio::time::sleep(Duration::from_millis(1)).await;
                }
            };
            tokio::select! {
                closed = world.session.ask("/close") => assert_eq!(closed?, 204),
                () = keep_asking => {}
            }

            assert_eq!(world.session.ask("/open").await?, 202);
            let found = world.preview(&format!("/examine?{mode}")).await?.ok()?;
            assert_eq!(found["integrity"], "ok", "{mode}");
            assert_eq!((&found["batches"], &found["wholeBatches"]), (&json!(100), &json!(100)), "{mode}");
            assert!(found["last"].as_u64() >= Some(acknowledged), "{mode}: {acknowledged} were acknowledged: {found}");
        }
        Ok(())
    })
    .await
}

#[tokio::test]
async fn what_a_job_wrote_outlasts_a_host_that_is_lost_as_the_job_ends() -> Result<()> {
    with_hosts(&[], async |world| {
        world.does(&[add_note("of-the-job")]).await?;
        lose_the_sessions_host(world).await?;
        assert_eq!(notes(world, &world.session).await?, "of-the-job");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn what_a_running_app_wrote_is_saved_on_a_timer_and_outlasts_its_host() -> Result<()> {
    with_hosts(&[], async |world| {
        install(world, &world.session, NOTES_APP).await?;
        let mut seen = objects(&world.stack);
        add_note_in_the_app(&world.session, "of-a-visitor").await?;
        until("a save", || bytes_stored_since(&world.stack, &seen) > 0).await?;
        // Nothing outside says when a save is over, except that it stores no more.
        while bytes_stored_since(&world.stack, &seen) > 0 {
            seen = objects(&world.stack);
            tokio::time::sleep(Duration::from_secs(3)).await;
        }
        assert!(world.session.log().await?.of("preview.stopped").is_empty());

        lose_the_sessions_host(world).await?;
        assert_eq!(notes(world, &world.session).await?, "of-a-visitor");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_backup_of_a_running_siesta_holds_what_its_apps_have_just_written() -> Result<()> {
    with_embedded_up(&[NO_BROWSER], async |world| {
        let backup = world.stack.path("backup.tar.gz").display().to_string();
        install(world, &world.session, NOTES_APP).await?;
        add_note_in_the_app(&world.session, "before").await?;
        world.siesta(&["backup", "create", &backup]).await?;
        assert!(world.session.log().await?.of("preview.stopped").is_empty());
        add_note_in_the_app(&world.session, "after").await?;

        world.stack.stop_up().await?;
        std::fs::rename(world.stack.data(), world.stack.path("lost"))?;
        world.siesta(&["backup", "restore", &backup]).await?;
        world.stack.start_up().await?;
        assert_eq!(notes(world, &world.session).await?, "before");
        Ok(())
    })
    .await
}
