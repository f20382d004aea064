//! What each released Siesta stored, opened with this one. `cli/tests/fixtures/keep_release.py` adds a release.

use std::{
    fs::{self, File},
    os::unix::fs::{DirBuilderExt, PermissionsExt},
    path::{Path, PathBuf},
};

use siesta_sandbox::{
    UNKNOWN_CALL, frame,
    proto::{self, failure, reply, request::Call},
};
use tokio::net::{UnixListener, UnixStream};

use crate::{harness::*, temporal::Console};

/// One folder of `cli/tests/fixtures`.
struct Release {
    folder: PathBuf,
    stored: Value,
}

impl Release {
    fn all() -> Result<Vec<Self>> {
        let mut releases = Vec::new();
        for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures"))? {
            let folder = entry?.path();
            if folder.is_dir() {
                releases.push(Self { stored: serde_json::from_slice(&fs::read(folder.join("stored.json"))?)?, folder });
            }
        }
        assert!(!releases.is_empty());
        Ok(releases)
    }

    fn text(&self, pointer: &str) -> &str {
        self.stored.pointer(pointer).and_then(Value::as_str).unwrap_or_else(|| panic!("stored.json lacks {pointer}"))
    }

    fn caller(&self, world: &World, token: &str) -> Api {
        Api { token: self.text(token).into(), ..world.stack.api.clone() }
    }

    fn session(&self, world: &World, name: &str) -> Session {
        let token = if ["app", "branch"].contains(&name) { "/memberToken" } else { "/operatorToken" };
        self.caller(world, token).session_of(&self.stored["sessions"][name])
    }

    /// Nothing is started yet. The operator's token and the server's secret are to come from the fixture.
    async fn stack(&self) -> Result<(Stack, ScriptedModel)> {
        let settings = [INVITE, NO_BROWSER, ("SIESTA_MODEL", "openrouter/shared"), ("SIESTA_MODEL_KEY", "the-servers")];
        let (mut stack, model) = stack_with_own_services(&settings).await?;
        // Whatever is missing is installed before there is a proxy.
        stack.programs().await?;
        // The operator's saved model has an address that leads nowhere, as a port could be taken on this machine.
        stack.settings.insert("HTTP_PROXY".into(), format!("http://{}", model.authority()));
        stack.settings.insert("NO_PROXY".into(), "127.0.0.1,localhost".into());
        stack.settings.remove("SIESTA_TOKEN");
        stack.api.token = self.text("/operatorToken").into();
        Ok((stack, model))
    }

    /// The files become those of whoever runs the test, as after a copy from another machine.
    fn unpack_data_folder(&self, data: &Path) -> Result<()> {
        fs::DirBuilder::new().mode(0o700).create(data)?;
        let compressed = File::open(self.folder.join("folder.tar.gz"))?;
        for entry in tar::Archive::new(flate2::read::GzDecoder::new(compressed)).entries()? {
            let mut entry = entry?;
            // A hard link only keeps the archive small, and Postgres needs a file of its own.
            if entry.header().entry_type().is_hard_link() {
                fs::copy(data.join(entry.link_name()?.unwrap()), data.join(entry.path()?))?;
            } else {
                entry.unpack_in(data)?;
            }
        }
        Ok(())
    }
}

async fn finds_everything(world: &World, release: &Release) -> Result<()> {
    finds_the_accounts(world, release).await?;
    finds_the_history(world, release).await?;
    finds_the_site(world, release).await?;
    works_on_the_app(world, release).await?;
    replays_the_ledgers(world, release).await
}

async fn finds_the_accounts(world: &World, release: &Release) -> Result<()> {
    let (api, password) = (&world.stack.api, release.text("/password"));
    assert_eq!(api.get("/api/me").await?.ok()?["operator"], true);
    let sign_in = |email| api.post("/api/auth/signin", json!({"email": email, "password": password}));
    assert_eq!(sign_in("admin@example.test").await?.ok()?["admin"], true);
    assert_problem(&sign_in("disabled@example.test").await?, 403, "disabled", "");

    let by_password = api.signed_in_by(sign_in("member@example.test").await?)?;
    for member in [&by_password, &release.caller(world, "/memberToken"), &release.caller(world, "/memberCookie")] {
        let me = member.get("/api/me").await?.ok()?;
        assert_eq!((&me["email"], &me["admin"]), (&json!("member@example.test"), &json!(false)));
        assert_eq!(me["allowanceUsd"], 25.0);
    }
    assert_eq!(by_password.get("/api/tokens").await?.ok()?["tokens"][0]["name"], "Laptop");

    let invited = json!({"email": "new@example.test", "password": password, "invitation": release.text("/invitation")});
    api.post("/api/auth/signup", invited).await?.ok()?;
    Ok(())
}

async fn finds_the_history(world: &World, release: &Release) -> Result<()> {
    for (name, stored) in release.stored["sessions"].as_object().unwrap() {
        assert_eq!(release.session(world, name).get("").await?.ok()?["commitSha"], stored["commitSha"], "{name}");
    }
    let (app, branch) = (release.session(world, "app"), release.session(world, "branch"));
    assert_eq!(app.api.get(&format!("/api/projects/{}", app.project)).await?.ok()?["name"], "Notes");
    let sessions: Vec<_> = app.siblings().await?.into_iter().map(|session| session.id).collect();
    assert_eq!(sessions, [&*app.id, &*branch.id]);
    assert_eq!(app.file("story.txt").await?.unwrap(), "second");
    assert_eq!(branch.file("story.txt").await?.unwrap(), "branched");
    assert_eq!(file_at(&app, release.text("/shelf"), "shelved.txt").await?, "shelved");
    assert_eq!(app.get(&format!("/images/{}", release.text("/imageId"))).await?.status, 200);
    Ok(())
}

async fn finds_the_site(world: &World, release: &Release) -> Result<()> {
    let app = release.session(world, "app");
    let (route, stored) = (format!("/api/projects/{}/site", app.project), &release.stored["site"]);
    assert_eq!(app.api.get(&route).await?.ok()?["releaseId"], stored["releaseId"]);

    // Visitors have the address of that time, of which only the port is another here.
    let mut address = url::Url::parse(release.text("/site/url"))?;
    address.set_port(url::Url::parse(&app.api.url)?.port()).unwrap();
    let script = async || {
        let page = Answer::to(app.api.preview(address.as_str(), "/")).await?.text;
        let path = page.split('"').find(|part| part.ends_with(".js")).unwrap_or_else(|| panic!("no script in {page}"));
        anyhow::Ok(Answer::to(app.api.preview(address.as_str(), path)).await?.text)
    };
    assert_has(&script().await?, "Second");
    app.api.call(Method::PUT, &route, json!({"releaseId": stored["releases"][1]["releaseId"]})).await?.ok()?;
    assert_has(&script().await?, "First");
    Ok(())
}

/// A new job finds the values and the data, and is paid for with the member's saved key.
async fn works_on_the_app(world: &World, release: &Release) -> Result<()> {
    let app = release.session(world, "app");
    // In hexadecimal, as a value itself never comes out of a sandbox.
    let values = r#"printf %s "$API_KEY|$VITE_GREETING" | od -An -v -tx1 | tr -d ' \n'"#;
    let upload = "sha256sum data/uploads/été.png";
    world.model.will_do(&[run(values), run(READ_NOTES), run(upload), write("new.txt", "new")]);
    let log = app.job("Go on").await?;
    assert_ended(&log, "verified");
    let values = format!("{}|{}", release.text("/values/API_KEY"), release.text("/values/VITE_GREETING"));
    assert_has(results(&log)[0].1, &hex::encode(values));
    assert_eq!(results(&log)[1].1, "Buy leeks\nExit code 0.");
    assert_has(results(&log)[2].1, release.text("/uploadSha256"));
    assert_eq!(log.all("file.changed", "path"), ["new.txt"]);
    assert_has(&world.last_request(), "Keep my notes");
    assert_last_call_used(world, &release.stored["memberModel"]);

    assert_eq!(app.ask("/close").await?, 204);
    world.model.will_do(&[run(READ_NOTES)]);
    assert_eq!(results(&app.job("Look again").await?), [(true, "Buy leeks\nExit code 0.")]);
    assert_eq!(app.ask("/close").await?, 204);
    Ok(())
}

async fn replays_the_ledgers(world: &World, release: &Release) -> Result<()> {
    for (name, stored) in release.stored["sessions"].as_object().unwrap() {
        let session = release.session(world, name);
        audit(&session).await?;
        // The audit has checked the chain, so this hash stands for every byte that the release had written.
        let ledger = session.get("/export?format=ledger").await?.text;
        let head = ledger.lines().nth(stored["head"].as_u64().unwrap() as usize).unwrap();
        assert_eq!(serde_json::from_str::<Value>(head)?["hash"], stored["headHash"], "{name}");
    }
    Ok(())
}

#[track_caller]
fn assert_last_call_used(world: &World, saved: &Value) {
    let request = world.model.received().pop().unwrap();
    let text = |field: &str| saved[field].as_str().unwrap();
    assert_eq!(request.json["model"], text("model").split_once('/').unwrap().1);
    assert_eq!(request.headers["authorization"], format!("Bearer {}", text("key")));
    if let Some(url) = saved["url"].as_str() {
        assert_eq!(request.headers["host"], url::Url::parse(url).unwrap().authority());
    }
}

async fn first_job(session: &Session) -> Result<Value> {
    Ok(session.get("/jobs").await?.ok()?["jobs"][0].take())
}

#[tokio::test]
async fn a_backup_of_each_release_is_restored_whole() -> Result<()> {
    for release in Release::all()? {
        let (mut stack, model) = release.stack().await?;
        let backup = release.folder.join("backup.tar.gz");
        assert_exit(&stack.run(&["backup", "restore", backup.to_str().unwrap()]).await?, 0, "Restored");
        stack.start_up().await?;
        let test = async |world: &mut World| {
            // A restore cancels open jobs, as they may have gone on since the backup. Their work is kept.
            for name in ["awaiting", "interrupted"] {
                let session = release.session(world, name);
                let log = session.finish(first_job(&session).await?["jobId"].as_str().unwrap()).await?;
                assert_turn_failed(&log, "cancelled", "");
                assert_eq!(file_at(&session, log.last_text("turn.failed", "shelfSha"), "half.txt").await?, "half");
            }
            assert!(world.requests().is_empty());
            finds_everything(world, &release).await?;

            world.model.will_do(&[run(READ_NOTES)]);
            let log = release.session(world, "killed").job("Read the notes").await?;
            assert_eq!(results(&log), [(true, "Saved\nExit code 0.")]);
            assert_last_call_used(world, &release.stored["operatorModel"]);
            Ok(())
        };
        World::run(stack, model, test).await?.stack.stop_up().await?;
    }
    Ok(())
}

/// Their workflows were running under the release, and this version cannot replay them.
async fn continues_the_paused_jobs(world: &World, release: &Release) -> Result<()> {
    let console = Console::of(&world.stack).await?;
    for name in ["awaiting", "interrupted"] {
        let session = release.session(world, name);
        let job = first_job(&session).await?;
        let id = job["jobId"].as_str().unwrap();
        assert_eq!(job["outcome"], Value::Null);
        world.model.will([Reply::done()]);
        if name == "awaiting" {
            let approval = json!({"toolCallId": job["approval"]["toolCallId"], "approve": true});
            session.post("/approval", approval).await?.ok()?;
        } else {
            assert_eq!(session.ask("/open").await?, 202);
        }
        let log = session.finish(id).await?;
        assert_ended(&log, "verified");
        assert_eq!(log.all("tool.result", "ok"), [true, true]);
        assert_eq!(session.file("half.txt").await?.unwrap(), "half");
        console.find_job(id, "SiestaOutcome='verified'").await?;
        assert_last_call_used(world, &release.stored["operatorModel"]);
    }
    Ok(())
}

#[tokio::test]
async fn a_data_folder_of_each_release_opens_whole() -> Result<()> {
    for release in Release::all()? {
        let (mut stack, model) = release.stack().await?;
        release.unpack_data_folder(&stack.data())?;
        stack.start_up().await?;
        // The release's Temporal had no search attributes, and a job needs them as soon as Siesta is ready.
        Console::of(&stack).await?.list("SiestaOutcome='verified'").await?;
        let test = async |world: &mut World| {
            finds_everything(world, &release).await?;
            continues_the_paused_jobs(world, &release).await?;
            assert_lacks(&world.stack.logs(), "search attribute");

            // The second note is only in the folder of a sandbox that was killed. That folder lay over the release's
            // template, which is not installed here, and nothing of today's template may get into the project.
            world.model.will_do(&[run(READ_NOTES), write("new.txt", "new")]);
            let log = release.session(world, "killed").job("Read the notes").await?;
            assert_eq!(results(&log)[0].1, "Saved,Never saved\nExit code 0.");
            assert_eq!(log.all("file.changed", "path"), ["new.txt"]);
            assert_ended(&log, "verified");
            Ok(())
        };
        World::run(stack, model, test).await?.stack.stop_up().await?;
    }
    Ok(())
}

/// Stands before a guest, and refuses to survey its files, as one from before the saves does.
async fn act_as_an_earlier_guest(listener: UnixListener, guest: PathBuf) -> Result<()> {
    loop {
        let (mut caller, guest) = (listener.accept().await?.0, guest.clone());
        tokio::spawn(async move {
            let request: proto::Request = frame::read(&mut caller).await?;
            if matches!(request.call, Some(Call::Survey(_))) {
                let refusal = proto::Failure { kind: failure::Kind::Refused.into(), message: UNKNOWN_CALL.into() };
                return frame::write(
                    &mut caller,
                    &proto::Reply { kind: Some(reply::Kind::Failure(refusal)), ..Default::default() },
                )
                .await;
            }
            let mut guest = UnixStream::connect(guest).await?;
            frame::write(&mut guest, &request).await?;
            tokio::io::copy_bidirectional(&mut caller, &mut guest).await.map(drop)
        });
    }
}

#[tokio::test]
async fn a_sandbox_that_outlives_an_upgrade_gets_a_new_guest_and_is_saved() -> Result<()> {
    with_up(&[], async |world| {
        world.shell("mkdir data; echo before >data/note").await?;
        let folder = fs::read_dir(world.stack.path("data/sandboxes"))?.next().unwrap()?.path();
        let mut config: Value = serde_json::from_slice(&fs::read(folder.join("config.json"))?)?;
        config["program"] = "/an/earlier/siesta".into();
        fs::write(folder.join("config.json"), config.to_string())?;
        let (socket, real, own) =
            (folder.join("guest.sock"), world.stack.path("real.sock"), world.stack.path("own.sock"));
        tokio::spawn(act_as_an_earlier_guest(UnixListener::bind(&own)?, real.clone()));
        fs::set_permissions(&own, fs::Permissions::from_mode(0o777))?;
        fs::hard_link(&socket, real)?;
        fs::rename(own, socket)?;

        let database = world.database().await?;
        // A save of the same content may still be under way, so a new number would prove nothing.
        let last_save = || sqlx::query_scalar::<_, String>("SELECT saved_digest FROM sandboxes").fetch_one(&database);
        let before = last_save().await?;
        world.shell("echo after >data/note").await?;
        eventually("a save", || async { (last_save().await.ok()? != before).then_some(()) }).await?;
        assert!(world.stack.lose_sandbox(&world.session.id).await?);
        assert_eq!(world.shell("cat data/note").await?, "after\nExit code 0.");
        Ok(())
    })
    .await
}
