//! A live app's data: what outlives which accident, going back in time, and what its owner can take away.

use std::time::Duration;

use crate::{
    harness::*,
    live_apps::{QUICK_SLEEP, asleep, notes_app},
};

/// Waits until a new sandbox would have every write so far. A backup asks for the same.
pub async fn saved(world: &World) -> Result<()> {
    let database = world.database().await?;
    sqlx::query("UPDATE live_apps SET is_save_asked = true").execute(&database).await?;
    let is_saved = || async {
        let asking = sqlx::query_scalar::<_, bool>("SELECT bool_or(is_save_asked) FROM live_apps");
        (!asking.fetch_one(&database).await.ok()?).then_some(())
    };
    eventually("a save", is_saved).await
}

async fn count(world: &World, query: &'static str) -> Result<i64> {
    Ok(sqlx::query_scalar(query).fetch_one(&world.database().await?).await?)
}

async fn until_counted(world: &World, query: &'static str, least: i64) -> Result<()> {
    eventually(query, || async { (count(world, query).await.ok()? >= least).then_some(()) }).await
}

#[tokio::test]
async fn data_is_saved_unasked_and_outlives_its_sandbox_however_it_is_kept() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        let app = notes_app(world).await?;
        let replica_files = "SELECT count(*) FROM live_files WHERE until = 'infinity' AND number > 0";
        until_counted(world, replica_files, 1).await?;
        app.note("in a replica").await?;
        until_counted(world, replica_files, 2).await?;
        app.post("/files/upload", vec![b'a'; 3 << 20]).await?;
        until_counted(world, "SELECT count(*) FROM live_files WHERE path = 'upload' AND size = 3 << 20", 1).await?;
        assert!(world.stack.lose_sandbox(&app.sandbox()).await?);
        assert_eq!(app.notes().await?, ["in a replica"]);
        assert_eq!(app.get("/files/upload").await?.text.len(), 3 << 20);
        app.logged("was lost").await?;

        // The log outgrows the database, so the replica begins anew while the writes go on.
        app.post("/sql", "CREATE TABLE big (content)").await?;
        let lineages = "SELECT count(DISTINCT lineage) FROM live_files WHERE number > 0";
        let wanted = count(world, lineages).await? + 2;
        let mut written = 1;
        while count(world, lineages).await? < wanted {
            app.post("/sql", "REPLACE INTO big (rowid, content) VALUES (1, randomblob(500000))").await?;
            app.note("more").await?;
            written += 1;
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
        saved(world).await?;
        assert!(world.stack.lose_sandbox(&app.sandbox()).await?);
        assert_eq!(app.notes().await?.len(), written);
        assert_has(&app.post("/sql", "PRAGMA integrity_check").await?.text, "ok");

        assert_ended(&app.release(json!({"version": 2, "journal": "DELETE"})).await?, "unverified");
        app.note("with no log to follow").await?;
        saved(world).await?;
        assert_eq!(count(world, replica_files).await?, 0);
        assert!(world.stack.lose_sandbox(&app.sandbox()).await?);
        assert_eq!(app.notes().await?.len(), written + 1);

        // What is not saved yet is still in a sandbox whose processes have died.
        world.stack.set_store_reachable(false)?;
        app.note("not saved").await?;
        assert!(world.stack.kill_sandbox(&app.sandbox()));
        let notes = eventually("the app", || async { app.notes().await.ok() }).await?;
        world.stack.set_store_reachable(true)?;
        assert_eq!(notes.last().unwrap(), "not saved");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_database_with_no_replica_is_saved_while_the_other_files_cannot_be() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        let app = LiveApp::publish_notes(&world.session, json!({"version": 1, "journal": "DELETE"}), json!({})).await?;
        let refuse = "ALTER TABLE live_files ADD CHECK (path <> 'upload')";
        sqlx::query(refuse).execute(&world.database().await?).await?;
        app.post("/files/upload", "never saved").await?;
        app.note(&"a".repeat(100_000)).await?;
        let is_saved = "SELECT count(*) FROM live_files WHERE until = 'infinity' AND path = 'app.db' AND size > 100000
            AND NOT EXISTS (SELECT FROM live_files WHERE until = 'infinity' AND path = 'app.db-journal')";
        until_counted(world, is_saved, 1).await?;
        assert!(world.stack.lose_sandbox(&app.sandbox()).await?);
        assert_eq!((app.notes().await?.len(), app.get("/files/upload").await?.status), (1, 500));
        Ok(())
    })
    .await
}

#[tokio::test]
async fn data_goes_back_to_an_earlier_time_and_forward_again_and_only_kept_moments_stay() -> Result<()> {
    with_up(&[NO_BROWSER, QUICK_SLEEP, ("SIESTA_SWEEP_SECONDS", "1")], async |world| {
        let app = notes_app(world).await?;
        let restore = async |at: &Value| app.owner(Method::POST, "/live/restore", json!({"at": at})).await;
        app.note("early").await?;
        app.post("/files/photo", "early").await?;
        asleep(&world.stack, &app).await?;
        let between = json!(chrono::Utc::now());
        app.note("late").await?;
        app.post("/files/photo", "late").await?;

        let restored = restore(&between).await?.ok()?;
        assert_eq!((app.notes().await?, app.get("/files/photo").await?.text), (vec!["early".into()], "early".into()));
        app.note("after going back").await?;
        let undone = restore(&restored["undoAt"]).await?.ok()?;
        assert_eq!(app.notes().await?, ["early", "late"]);
        assert_problem(&restore(&json!("2020-01-01T00:00:00Z")).await?, 400, "no_data_then", "kept");
        app.post("/files/passing", "first").await?;
        asleep(&world.stack, &app).await?;
        app.post("/files/passing", "second").await?;
        asleep(&world.stack, &app).await?;

        // Eight days pass. Chunks carry their age in their names, so these are made older too.
        let objects = world.stack.data().join("objects/projects").join(&world.session.project).join("live");
        let names =
            || std::fs::read_dir(&objects).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let before: Vec<_> = names().collect();
        for name in &before {
            std::fs::rename(objects.join(name), objects.join(&name[1..]))?;
        }
        let age = r"UPDATE live_changes SET backup_at = backup_at - interval '8 days';
            UPDATE live_files SET since = since - interval '8 days', until = until - interval '8 days',
                chunks = regexp_replace(chunks, '(^| )\d', '\1', 'g');
            UPDATE live_apps SET pruned_at = now() - interval '8 days'";
        sqlx::raw_sql(age).execute(&world.database().await?).await?;
        until("pruning", || names().count() < before.len()).await?;
        assert_eq!(count(world, "SELECT count(*) FROM live_files WHERE path = 'passing'").await?, 1);
        let backups = app.status().await?["backups"].clone();
        assert_ne!(backups[0]["at"], undone["undoAt"]);
        restore(&backups[0]["at"]).await?.ok()?;
        assert_eq!(app.notes().await?, ["early", "after going back"]);
        Ok(())
    })
    .await
}

#[tokio::test]
async fn earlier_data_is_forgotten_from_its_oldest_end_once_it_takes_too_much_room() -> Result<()> {
    with_up(&[NO_BROWSER, ("SIESTA_APP_DISK_MB", "1"), ("SIESTA_SWEEP_SECONDS", "1")], async |world| {
        let app = notes_app(world).await?;
        let versions = "SELECT count(*) FROM live_files WHERE path = 'store'";
        // These stand for a file of 1 MB that was rewritten every hour.
        let rewrite = "INSERT INTO live_files (project_id, path, lineage, number, mode, size, modified_ms, link_target, chunks, since, until)
            SELECT project_id, 'store', '', 0, 0, 1000000, 0, '', 'version-' || age, now() - (age + 1) * interval '1 h', now() - age * interval '1 h'
            FROM live_apps, generate_series(2, 11) AS age;
            UPDATE live_apps SET pruned_at = now() - interval '1 day'";
        sqlx::raw_sql(rewrite).execute(&world.database().await?).await?;
        eventually("pruning", || async { (count(world, versions).await.ok()? < 10).then_some(()) }).await?;
        assert_eq!(count(world, versions).await?, 4);
        let too_early = json!({"at": chrono::Utc::now() - chrono::TimeDelta::hours(7)});
        assert_problem(&app.owner(Method::POST, "/live/restore", too_early).await?, 400, "no_data_then", "kept");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_database_that_is_rewritten_without_a_break_keeps_being_saved_and_does_not_fill_the_store() -> Result<()> {
    with_up(&[NO_BROWSER, ("SIESTA_APP_DISK_MB", "1"), ("SIESTA_SWEEP_SECONDS", "1")], async |world| {
        const SAVES: usize = 13;
        let app = LiveApp::publish_notes(&world.session, json!({"version": 1, "journal": "DELETE"}), json!({})).await?;
        app.post("/sql", "CREATE TABLE ballast AS SELECT randomblob(800000)").await?;
        let saved_size = "SELECT coalesce(max(size), 0) FROM live_files WHERE until = 'infinity' AND path = 'app.db'
            AND NOT EXISTS (SELECT FROM live_files WHERE until = 'infinity' AND path = 'app.db-journal')";
        let saved_past = async |size| {
            eventually("a save", || async { count(world, saved_size).await.ok().filter(|saved| *saved > size) }).await
        };
        let mut size = saved_past(800_000).await?;
        let objects = world.stack.data().join("objects/projects").join(&world.session.project).join("live");
        let mut uploaded = Vec::new();
        for _ in 0..SAVES {
            app.note(&"a".repeat(10_000)).await?;
            size = saved_past(size).await?;
            let latest = "SELECT chunks FROM live_files WHERE until = 'infinity' AND path = 'app.db'";
            uploaded.push(sqlx::query_scalar::<_, String>(latest).fetch_one(&world.database().await?).await?);
        }
        until("pruning", || uploaded.iter().any(|chunk| !objects.join(chunk).exists())).await?;
        assert!(objects.join(&uploaded[SAVES - 1]).exists());
        assert!(world.stack.lose_sandbox(&app.sandbox()).await?);
        assert_eq!(app.notes().await?.len(), SAVES);
        Ok(())
    })
    .await
}

#[tokio::test]
async fn the_owner_reads_and_downloads_tables_and_text_stays_text() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        let app = notes_app(world).await?;
        for note in ["=1+1", "Zoë said \"hi\",\nand left", "-5"] {
            app.note(note).await?;
        }
        app.post("/sql", r#"CREATE TABLE "odd ""name""" AS SELECT -9007199254740993 AS n, x'00ff' AS b, NULL AS z"#)
            .await?;
        let get = async |rest: &str| app.owner(Method::GET, rest, json!({})).await;
        let tables = json!([{"name": "notes", "rows": 3}, {"name": "odd \"name\"", "rows": 1}]);
        assert_eq!(get("/live/tables").await?.ok()?, json!({"databases": [{"path": "app.db", "tables": tables}]}));
        // A new value stops every process of the sandbox.
        let restarts = async {
            for mood in ["calm", "glad", "tired"] {
                app.owner(Method::PATCH, "/env", json!({"values": {"MOOD": mood}, "scope": "live"})).await?.ok()?;
                eventually(mood, || async { (app.get("/env/MOOD").await.ok()?.text == mood).then_some(()) }).await?;
            }
            anyhow::Ok(())
        };
        let keeps_reading = async || loop {
            get("/live/tables").await?.ok()?;
        };
        tokio::select! {
            restarted = restarts => restarted?,
            failed = keeps_reading() => return failed,
            failed = keeps_reading() => return failed,
        }
        let odd = get("/live/rows?database=app.db&table=odd%20%22name%22").await?.ok()?;
        assert_eq!(
            odd,
            json!({"columns": ["n", "b", "z"], "rows": [["-9007199254740993", "(2 bytes)", null]], "total": 1})
        );
        let csv = get("/live/download?database=app.db&table=notes").await?;
        assert_eq!(
            csv.text.trim_start_matches('\u{feff}').replace(",\"visitor\"", ""),
            "\"id\",\"text\",\"author\"\r\n1,\"'=1+1\"\r\n2,\"Zoë said \"\"hi\"\",\nand left\"\r\n3,\"'-5\"\r\n"
        );
        for missing in ["database=../package.json&table=notes", "database=app.db&table=notes;--"] {
            assert_problem(&get(&format!("/live/rows?{missing}")).await?, 404, "not_found", "no such");
        }
        std::fs::create_dir(world.stack.path("copy"))?;
        let copy = world.stack.path("copy/app.db");
        world.siesta(&["live", "download", &world.session.id, "app.db", "-o", copy.to_str().unwrap()]).await?;
        assert_has(&world.outside(&format!("mv copy/app.db data/; {READ_NOTES}; rm data/app.db")).await?, "=1+1,Zoë");

        app.run_in_preview().await?;
        assert_eq!(world.preview("/notes").await?.status, 200);
        assert_eq!(world.session.get("/preview/rows?database=app.db&table=notes").await?.ok()?["total"], 0);
        assert_eq!(get("/live/admin-link").await?.status, 404);
        app.post("/files/admin-link", "//elsewhere.test/").await?;
        assert_eq!(get("/live/admin-link").await?.status, 404);
        world.session.ask("/close").await?;
        assert_problem(&world.session.get("/preview/tables").await?, 409, "not_running", "Open it");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_backup_holds_live_data_and_brings_its_schedules_back() -> Result<()> {
    with_embedded_up(&[NO_BROWSER], async |world| {
        let tasks = json!({"tasks": [{"name": "remind", "cron": "0 8 29 2 *", "path": "/task"}]});
        let app = LiveApp::publish_notes(&world.session, json!({"version": 1}), tasks).await?;
        app.note("backed up").await?;
        let backup = world.stack.path("backup.tar.gz").display().to_string();
        world.siesta(&["backup", "create", &backup]).await?;
        app.note("later").await?;
        world.stack.stop_up().await?;
        std::fs::rename(world.stack.data(), world.stack.path("lost"))?;
        world.siesta(&["backup", "restore", &backup]).await?;
        world.stack.start_up().await?;

        assert_eq!(app.notes().await?, ["backed up"]);
        crate::live_services::trigger_task(world).await?;
        app.logged("The task remind has run").await.map(drop)
    })
    .await
}
