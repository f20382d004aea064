//! A published app with a server: waking, sleeping, crashing, and its limits.

use futures_util::{SinkExt, StreamExt};
use siesta_testkit::processes_mentioning;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;

use crate::harness::*;

pub const QUICK_SLEEP: (&str, &str) = ("SIESTA_APP_IDLE_SECONDS", "1");

pub async fn notes_app(world: &World) -> Result<LiveApp> {
    LiveApp::publish_notes(&world.session, json!({"version": 1}), json!({})).await
}

/// Waits until no process of the app's sandbox is left.
pub async fn asleep(stack: &Stack, app: &LiveApp) -> Result<()> {
    app.until("its sleep", |app| app["isAwake"] == false).await?;
    let keepers =
        || processes_mentioning(&stack.path("")).into_iter().filter(|(_, command)| command.contains(&app.sandbox()));
    until("the end of its processes", || keepers().count() == 0).await
}

/// What every adapter must do for a live app.
pub async fn conforms(world: &World) -> Result<()> {
    let app =
        LiveApp::publish_notes(&world.stack.api.create_project().await?, json!({"version": 1}), json!({})).await?;
    app.note("before its sleep").await?;
    let mut request = world.stack.api.url.replacen("http", "ws", 1).into_client_request()?;
    request.headers_mut().insert("host", app.url[7..].trim_end_matches('/').parse()?);
    let (mut socket, _) = tokio_tungstenite::connect_async(request).await?;
    socket.send("hello".into()).await?;
    assert_eq!(socket.next().await.unwrap()?.to_text()?, "heard");
    drop(socket);
    let mut events = app.request(Method::GET, "/events").send().await?;
    assert_eq!(events.chunk().await?.unwrap(), "data: first\n\n");
    drop(events);

    asleep(&world.stack, &app).await?;
    assert_eq!(app.notes().await?, ["before its sleep"]);
    app.session.ask("/close").await?;
    asleep(&world.stack, &app).await
}

#[tokio::test]
async fn an_app_has_its_own_values_and_data_and_goes_with_its_project() -> Result<()> {
    with_up(&[NO_BROWSER, QUICK_SLEEP], async |world| {
        let (api, id) = (&world.stack.api, &world.session.id);
        let env = format!("/api/projects/{}/env", world.session.project);
        api.call(Method::PATCH, &env, json!({"values": {"KEY": "key-for-both-0123", "MOOD": "calm"}})).await?.ok()?;
        let names =
            api.call(Method::PATCH, &env, json!({"values": {"KEY": "key-for-live-4567"}, "scope": "live"})).await?;
        assert_eq!((&names.json["names"], &names.json["liveNames"]), (&json!(["KEY", "MOOD"]), &json!(["KEY"])));
        let app = notes_app(world).await?;
        let value = async |name| anyhow::Ok(app.get(&format!("/env/{name}")).await?.text);
        assert_eq!([value("KEY").await?, value("MOOD").await?], ["key-for-live-4567", "calm"]);
        assert_eq!(value("APP_URL").await? + "/", app.url);
        app.run_in_preview().await?;
        assert_eq!(world.preview("/env/KEY").await?.text, "key-for-both-0123");
        assert_eq!(world.preview("/env/APP_URL").await?.text + "/", world.session.preview_url().await?);
        app.owner(Method::PATCH, "/env", json!({"values": {"MOOD": "glad"}, "scope": "live"})).await?.ok()?;
        eventually("the new value", || async { (value("MOOD").await.unwrap() == "glad").then_some(()) }).await?;

        let asking =
            app.request(Method::GET, "/headers").bearer_auth(&api.token).header("x-forwarded-for", "192.0.2.1");
        let seen = Answer::to(asking.header("cookie", "siesta_1=a; own=b")).await?.json;
        assert_eq!(
            [&seen["authorization"], &seen["cookie"], &seen["x-forwarded-for"]],
            [&Value::Null, &json!("own=b"), &json!("127.0.0.1")]
        );
        assert_has(&app.post("/shell", "touch beside-the-code").await?.text, "Permission denied");

        app.note("a-visitors-secret").await?;
        assert_eq!(world.preview("/notes").await?.json, json!([]));
        let search = "grep -rls 'a-visitors-[s]ecret' /workspace/data /tmp /home /siesta/guest; env | grep -c 4567";
        assert_eq!(world.shell(search).await?, "0\nExit code 1.");
        assert_has(&world.last_request(), "This app is live, with its server");

        world.siesta(&["unpublish", id]).await?;
        assert_eq!(app.get("/").await?.status, 404);
        assert_has(&world.siesta(&["live", "tables", id]).await?, "app.db\tnotes\t1");
        let release = app.owner(Method::GET, "/site", json!({})).await?.json["releases"][0].clone();
        assert_eq!(release["hasServer"], true);
        app.owner(Method::PUT, "/site", json!({"releaseId": release["releaseId"]})).await?.ok()?;
        assert_eq!(app.notes().await?, ["a-visitors-secret"]);

        assert!(app.owner(Method::DELETE, "", json!({})).await?.status < 300);
        assert_eq!(app.get("/").await?.status, 404);
        let objects = world.stack.data().join("objects/projects").join(&world.session.project);
        until("its sandboxes and objects to go", || world.stack.sandboxes().is_empty() && !objects.exists()).await
    })
    .await
}

#[tokio::test]
async fn a_crash_is_mended_and_crashing_is_reported() -> Result<()> {
    with_up(&[NO_BROWSER, ("SIESTA_APP_MEMORY_MB", "128")], async |world| {
        let fails_on_poison = "if [ -e $DATA_DIR/poison ]; then echo 'Error: poisoned' >&2; exit 1; fi";
        let app = LiveApp::publish_notes(&world.session, json!({"version": 1, "whenLive": fails_on_poison}), json!({}))
            .await?;
        app.note("kept").await?;
        assert_eq!(app.post("/crash", "").await?.status, 502);
        assert_eq!(app.notes().await?, ["kept"]);
        assert_eq!(app.logged("exit code 3").await?["isError"], true);
        app.post("/hog", "").await?;
        app.logged("more than its 128 MB of memory").await?;
        assert_eq!((app.notes().await?.len(), app.get("/files/none").await?.status), (1, 500));
        let error = app.logged("ENOENT").await?;
        assert_has(error["text"].as_str().unwrap(), "server.mjs:");
        assert_eq!((&error["isError"], &app.status().await?["trouble"]), (&json!(true), &Value::Null));

        let hook = json!({"kind": "webhook", "address": format!("http://{}/effect/hook", world.model.authority())});
        world.stack.api.post("/api/me/notifications", hook).await?.ok()?;
        app.post("/files/poison", "1").await?;
        app.post("/crash", "").await?;
        assert_eq!(app.get("/").await?.status, 503);
        assert_has(
            app.until("its trouble", |app| app["trouble"].is_string()).await?["trouble"].as_str().unwrap(),
            "crashing",
        );
        let log = world.session.wait_until("a notice", |log| log.tail().contains("live_app_trouble")).await?;
        assert_lacks(&json!(log.0).to_string().replace(fails_on_poison, ""), "Error: poisoned");
        until("word that it is down", || world.model.received().iter().any(|it| it.json["type"] == "app_down")).await?;
        assert_has(&world.siesta(&["live", "log", &world.session.id]).await?, "poisoned");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn an_app_is_held_to_its_limits_and_makes_room_for_another() -> Result<()> {
    let limits = [("SIESTA_APP_REQUEST_MB", "2"), ("SIESTA_APP_DISK_MB", "1"), ("SIESTA_MAX_AWAKE_APPS", "1")];
    with_up(&[&limits[..], &[NO_BROWSER]].concat(), async |world| {
        let app = notes_app(world).await?;
        let declared = app.request(Method::POST, "/files/big").header("content-length", 3 << 20);
        let silent = reqwest::Body::wrap_stream(futures_util::stream::pending::<Result<Vec<u8>>>());
        assert_eq!(Answer::to(declared.body(silent)).await?.status, 413);
        let pieces = futures_util::stream::iter([vec![1; 2 << 20], vec![1]].map(anyhow::Ok))
            .chain(futures_util::stream::pending());
        assert_eq!(app.post("/files/big", reqwest::Body::wrap_stream(pieces)).await?.status, 413);
        assert_eq!(app.post("/files/big", vec![b'a'; 3 << 19]).await?.status, 200);
        app.until("it to be full", |app| app["trouble"].is_string()).await?;
        let is_refused =
            || async { (app.post("/files/more", vec![1; 20_000]).await.ok()?.status == 507).then_some(()) };
        eventually("a refusal", is_refused).await?;
        app.note("small enough").await?;
        assert_eq!(app.get("/files/big").await?.text.len(), 3 << 19);

        let outside = ScriptedModel::start().await?;
        let fetch = ScriptedModel::witnessed(outside.authority(), "fetch");
        assert_has(&app.post("/shell", fetch.clone()).await?.text, "403");
        assert_has(&app.post("/shell", "npm view clsx version").await?.text, "403");
        app.owner(Method::PATCH, "/live", json!({"hosts": [outside.authority()]})).await?.ok()?;
        let is_reached = || async { app.post("/shell", fetch.clone()).await.ok()?.text.contains("200").then_some(()) };
        eventually("the host to be reached", is_reached).await?;

        let another =
            LiveApp::publish_notes(&world.stack.api.create_project().await?, json!({"version": 2}), json!({})).await?;
        assert_eq!(app.status().await?["isAwake"], false);
        assert_eq!(app.notes().await?, ["small enough"]);
        assert_eq!(another.status().await?["isAwake"], false);
        Ok(())
    })
    .await
}

#[tokio::test]
async fn one_owners_busy_apps_give_way_to_anothers() -> Result<()> {
    with_up(&[NO_BROWSER, ("SIESTA_MAX_AWAKE_APPS", "2"), ("SIESTA_SIGNUP", "invite")], async |world| {
        let publish = async |owner: &Api| {
            LiveApp::publish_notes(&owner.create_project().await?, json!({"version": 1}), json!({})).await
        };
        let mut busy = Vec::new();
        for _ in 0..2 {
            let app = publish(&world.stack.api).await?;
            app.note("kept").await?;
            busy.push((app.request(Method::GET, "/events").send().await?, app));
        }
        publish(&world.stack.api.invite("member@example.test").await?).await?.note("has room").await?;
        for (_, app) in &busy {
            assert_eq!(app.notes().await?, ["kept"]);
        }
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_guest_that_hangs_is_started_again_with_its_data() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        let app = notes_app(world).await?;
        app.note("kept").await?;
        world.session.ask("/close").await?;
        until("only the app's guest to be left", || world.stack.guests().len() == 1).await?;
        let hung = world.stack.guests()[0];
        assert!(std::process::Command::new("kill").args(["-STOP", &hung.to_string()]).status()?.success());
        until("another guest", || world.stack.guests().iter().any(|guest| *guest != hung)).await?;
        assert_eq!(eventually("the app", || async { app.notes().await.ok() }).await?, ["kept"]);
        Ok(())
    })
    .await
}
