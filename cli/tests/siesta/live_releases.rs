//! Releasing a live app: no request fails, no write is lost, and a bad release changes nothing.

use crate::{harness::*, live_apps::notes_app};

/// Does `work` while visitors write. Every one of their requests must succeed, and the notes are returned.
async fn while_visited<T>(
    app: &LiveApp,
    name: &str,
    work: impl Future<Output = Result<T>>,
) -> Result<(T, Vec<String>)> {
    let done = CancellationToken::new();
    let visit = async |visitor| {
        let mut notes = Vec::new();
        while !done.is_cancelled() {
            app.note(notes.push_mut(format!("{name} {visitor} {}", notes.len()))).await?;
            tokio::time::sleep(std::time::Duration::from_millis(30)).await;
        }
        anyhow::Ok(notes)
    };
    let work = async {
        let _guard = done.drop_guard_ref();
        work.await
    };
    let (result, notes) = tokio::try_join!(work, futures_util::future::try_join_all((0..3).map(visit)))?;
    Ok((result, notes.concat()))
}

async fn assert_holds(app: &LiveApp, version: u32, mut acknowledged: Vec<String>) -> Result<()> {
    assert_has(&app.get("/").await?.text, &format!("Version {version}"));
    let mut notes = app.notes().await?;
    notes.sort();
    acknowledged.sort();
    assert_eq!(notes, acknowledged);
    Ok(())
}

#[tokio::test]
async fn a_release_and_a_rollback_fail_no_request_and_lose_no_write() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        let app = notes_app(world).await?;
        let _open_stream = app.request(Method::GET, "/events").header("accept", "text/event-stream").send().await?;
        let renames = "ALTER TABLE notes ADD pinned INTEGER; ALTER TABLE notes RENAME author TO writer";
        let (log, first) =
            while_visited(&app, "release", app.release(json!({"version": 2, "migration": renames}))).await?;
        assert_ended(&log, "unverified");
        assert_holds(&app, 2, first.clone()).await?;
        let rollback = ["publish", &world.session.id, "--rollback"];
        let (_, second) = while_visited(&app, "rollback", world.siesta(&rollback)).await?;
        assert_holds(&app, 1, [first, second].concat()).await?;
        assert_eq!(app.post("/sql", "SELECT pinned, writer FROM notes").await?.status, 200);
        assert_eq!(app.status().await?["backups"].as_array().unwrap().len(), 2);
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_release_that_would_lose_data_waits_for_its_owner() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        let (app, id) = (notes_app(world).await?, &world.session.id);
        for note in ["one", "two", "three"] {
            app.note(note).await?;
        }
        app.post("/sql", "CREATE TABLE tags AS SELECT 'red' AS name").await?;
        app.post("/files/a-visitors-photo", "picture").await?;
        // As many rows are left as there were, but they are not the same.
        let migration = "DROP TABLE IF EXISTS tags; ALTER TABLE notes DROP author; DELETE FROM notes WHERE id = 2;
            INSERT INTO notes (text) VALUES ('seed')";
        app.commit(json!({"version": 2, "migration": migration, "whenLive": "rm -f $DATA_DIR/a-visitors-*"})).await?;
        assert_exit(&world.stack.run(&["publish", id]).await?, 1, "--accept-loss");
        let held = app.status().await?["held"].clone();
        assert_eq!(
            held["losses"],
            json!([
                r#"The table "notes" would lose 1 of its 3 rows."#,
                r#"The column "author" of "notes" would be deleted, with 3 values."#,
                r#"The table "tags" would be deleted, with 1 row."#,
                "1 file would be deleted or emptied: a-visitors-photo.",
            ])
        );
        assert_lacks(&json!(world.session.log().await?.0).to_string(), "a-visitors-photo");
        let again = app.owner(Method::PUT, "/site", json!({"releaseId": held["releaseId"]})).await?;
        assert_problem(&again, 409, "would_lose_data", "tags");
        assert_holds(&app, 1, ["one", "two", "three"].map(Into::into).into()).await?;
        assert_eq!(app.owner(Method::GET, "/site", json!({})).await?.json["releases"].as_array().unwrap().len(), 1);

        app.note("four").await?;
        world.siesta(&["publish", id, "--accept-loss"]).await?;
        assert_holds(&app, 2, ["one", "three", "four", "seed"].map(Into::into).into()).await?;
        let status = app.status().await?;
        assert_eq!(status["held"], Value::Null);
        world.siesta(&["publish", id, "--rollback"]).await?;
        app.owner(Method::POST, "/live/restore", json!({"at": status["backups"][0]["at"]})).await?.ok()?;
        assert_holds(&app, 1, ["one", "two", "three", "four"].map(Into::into).into()).await?;
        assert_eq!(app.get("/files/a-visitors-photo").await?.text, "picture");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_release_that_does_not_start_or_is_cut_short_changes_nothing() -> Result<()> {
    with_roles(&[NO_BROWSER], async |world| {
        let app = notes_app(world).await?;
        let mut written = vec!["twice".to_owned(); 2];
        for note in &written {
            app.note(note).await?;
        }
        let log = app.release(json!({"version": 2, "migration": "CREATE UNIQUE INDEX once ON notes (text)"})).await?;
        assert_turn_failed(&log, "internal", "does not start with the live data");
        app.logged("UNIQUE constraint failed").await?;

        // A trial reaches no host, so this one passes it, and then fails on the data itself.
        let is_the_switch = format!("({}) | grep -q 200", world.witnessed());
        let wipes = "UPDATE notes SET text = 'spoilt'";
        let release = json!({"version": 3, "migration": wipes, "whenLive": format!("! {is_the_switch}")});
        let (log, notes) = while_visited(&app, "failing", app.release(release)).await?;
        assert_turn_failed(&log, "internal", "does not start with the live data");
        assert_eq!(world.marks(), 1);
        written.extend(notes);
        assert_holds(&app, 1, written.clone()).await?;

        // This migration must not be made twice on the same data.
        let counts = "INSERT INTO notes (text) VALUES ('migrated')";
        app.commit(
            json!({"version": 4, "migration": counts, "whenLive": format!("if {is_the_switch}; then sleep 2; fi")}),
        )
        .await?;
        let publishing = async {
            let job = world.session.post("/publish", json!({})).await?.job_id()?;
            until("the switch", || world.marks() == 2).await?;
            world.stack.kill_workers().await?;
            world.stack.start_worker().await?;
            world.session.finish(&job).await
        };
        let (log, notes) = while_visited(&app, "cut short", publishing).await?;
        assert_ended(&log, "unverified");
        assert_holds(&app, 4, [written, notes, vec!["migrated".into()]].concat()).await
    })
    .await
}

#[tokio::test]
async fn an_unpublish_stops_a_switch_and_a_release_mends_an_app_that_cannot_wake() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        let app = notes_app(world).await?;
        app.note("kept").await?;
        let first = app.owner(Method::GET, "/site", json!({})).await?.json["releaseId"].clone();
        let waits = format!("if ({}) | grep -q 200; then sleep 5; fi", world.witnessed());
        app.commit(json!({"version": 2, "migration": "UPDATE notes SET text = 'spoilt'", "whenLive": waits})).await?;
        let job = world.session.post("/publish", json!({})).await?.job_id()?;
        until("the switch", || world.marks() == 1).await?;
        app.owner(Method::DELETE, "/site", json!({})).await?;
        assert_turn_failed(&world.session.finish(&job).await?, "internal", "something else since");
        assert_eq!(app.get("/").await?.status, 404);
        app.owner(Method::PUT, "/site", json!({"releaseId": first})).await?.ok()?;
        assert_holds(&app, 1, vec!["kept".into()]).await?;

        let spoil = r#"UPDATE releases SET server = regexp_replace(server, '"archive":\[.*?\]', '"archive":[]')"#;
        sqlx::query(spoil).execute(&world.database().await?).await?;
        assert!(world.stack.lose_sandbox(&app.sandbox()).await?);
        app.logged("cannot be woken").await?;
        world.session.wait_until("a notice", |log| log.tail().contains("live_app_trouble")).await?;
        assert_ended(&app.release(json!({"version": 3})).await?, "unverified");
        assert_holds(&app, 3, vec!["kept".into()]).await?;
        assert_eq!(app.status().await?["trouble"], Value::Null);
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_server_with_packages_a_port_of_its_own_and_seed_files_is_run_as_it_is() -> Result<()> {
    const SERVER: &str = r#"import fs from "node:fs"; import { createServer } from "node:http"; import { clsx } from "clsx";
createServer(({ url }, response) => {
  if (url === "/add") fs.appendFileSync("data/list.txt", "+");
  if (url === "/tidy") fs.renameSync("data/sample.txt", "data/mine.txt");
  if (url === "/files") return response.end(fs.readdirSync("data").join(" "));
  if (url.startsWith("/assets/")) return response.writeHead(404).end();
  response.end(clsx(["list", "prices"].map((name) => fs.readFileSync(`data/${name}.txt`, "utf8"))));
}).listen(3456);"#;
    with_up(&[NO_BROWSER], async |world| {
        let seeds = |version| {
            run(&format!(
                "mkdir -p data; cd data; printf list{version} >list.txt; printf prices{version} >prices.txt; echo >sample.txt"
            ))
        };
        let build =
            |chunk| format!("mkdir -p dist/assets; touch dist/index.html; echo {chunk} >dist/assets/{chunk}.js");
        let manifest = json!({
            "type": "module",
            "scripts": {"build": "sh build.sh", "start": "NODE_NO_WARNINGS=1 node server.js"},
            "dependencies": {"clsx": "2.1.1"},
        });
        let start = [
            write("package.json", &manifest.to_string()),
            run("rm package-lock.json; sed -i /data/d .gitignore"),
            write("server.js", SERVER),
            write("build.sh", &build("page-first")),
            seeds(1),
        ];
        assert_ended(&world.does(&start).await?, "verified");
        world.siesta(&["publish", &world.session.id]).await?;
        let app = LiveApp::of(&world.session).await?;
        assert_eq!(app.get("/add").await?.text, "list1+ prices1");
        app.get("/tidy").await?;

        // A journal must not be put beside a file of the app's own, which SQLite would replay it into.
        let second = build("page-second") + "; echo >data/list.txt-wal; echo >data/new.txt";
        assert_ended(&world.does(&[seeds(2), write("build.sh", &second)]).await?, "verified");
        world.siesta(&["publish", &world.session.id]).await?;
        assert_eq!(app.get("/").await?.text, "list1+ prices2");
        assert_eq!(app.get("/assets/page-first.js").await?.text, "page-first\n");
        assert_eq!(app.get("/assets/page-never.js").await?.status, 404);
        assert_eq!(app.get("/files").await?.text, "list.txt mine.txt new.txt prices.txt");
        assert!(world.stack.lose_sandbox(&app.sandbox()).await?);
        assert_eq!(app.get("/files").await?.text, "list.txt mine.txt new.txt prices.txt");

        let before = app.status().await?["backups"][0]["at"].clone();
        app.owner(Method::POST, "/live/restore", json!({"at": before})).await?.ok()?;
        assert_has(&app.get("/files").await?.text, "new.txt");
        Ok(())
    })
    .await
}
