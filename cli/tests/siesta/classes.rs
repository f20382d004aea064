//! The server kit, from `add-server` to a live app whose last place goes to one member, and stays theirs.

use nix::sys::signal::Signal;

use crate::{
    harness::*,
    live_apps::{QUICK_SLEEP, asleep},
};

const APP: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/siesta/apps/classes");
const ADD_A_COLUMN: &str =
    r#"sed -i 's|^  capacity: .*|&\n  room: text("room"),|' server/schema.ts && npm run -s migration -- room"#;
/// The first release has shown that they pass.
const DROP_SLOW_CHECKS: &str = "npm pkg delete scripts.{typecheck,lint,test}; rm e2e/*.e2e.ts";
const IMPORT_A_FILE_AND_THEN_WRITE_IT: &str = r#"echo 'import "./later.ts";' >>server/routes.ts
    until node -e 'fetch("http://127.0.0.1:5173/api/").then(({ status }) => process.exit(Number(status !== 500)))'; do :; done
    echo 'export {};' >server/later.ts"#;

struct Member<'a> {
    app: &'a LiveApp,
    cookie: String,
}

impl<'a> Member<'a> {
    async fn sign_up(app: &'a LiveApp, name: &str) -> Result<Self> {
        let account = json!({"name": name, "email": format!("{name}@example.test"), "password": "long enough"});
        let answer = Answer::to(app.request(Method::POST, "/api/account/sign-up").json(&account)).await?;
        let cookies =
            answer.headers.get_all("set-cookie").iter().map(|line| line.to_str().unwrap().split(';').next().unwrap());
        Ok(Self { app, cookie: cookies.collect::<Vec<_>>().join("; ") })
    }

    async fn get(&self, path: &str) -> Result<Answer> {
        Answer::to(self.app.request(Method::GET, path).header("cookie", &self.cookie)).await
    }

    async fn post(&self, path: &str, body: Value) -> Result<Answer> {
        Answer::to(self.app.request(Method::POST, path).header("cookie", &self.cookie).json(&body)).await
    }
}

#[tokio::test]
async fn the_last_place_goes_to_one_member_and_outlives_sleep_a_release_a_power_cut_and_its_host() -> Result<()> {
    let (mut stack, model) = stack_with_own_services(&[QUICK_SLEEP]).await?;
    stack.start_hosts(2).await?;
    stack.start_up().await?;
    let test = async |world: &mut World| {
        let mut calls = vec![run("add-server")];
        for file in walkdir::WalkDir::new(APP).into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
            let path = file.path().strip_prefix(APP)?.to_str().unwrap();
            calls.extend([run(&format!("rm -f {path}")), write(path, &std::fs::read_to_string(file.path())?)]);
        }
        let log = world.does(&calls).await?;
        assert_ended(&log, "verified");
        assert_lacks(&verdicts(&log)[0], "absent");
        assert_lacks(&json!(log.of("system.notice")).to_string(), "checks_changed");
        assert_has(&world.session.get("/preview/admin-link").await?.text, "/become-admin#");
        let preview = LiveApp { session: world.session.clone(), url: world.session.preview_url().await? };
        let cookie = Member::sign_up(&preview, "tester").await?.cookie;
        let with_no_body = preview.request(Method::DELETE, "/api/uploads/none").header("cookie", cookie);
        assert_eq!(Answer::to(with_no_body).await?.status, 404);
        assert_ended(&world.does(&[run(IMPORT_A_FILE_AND_THEN_WRITE_IT), run(DROP_SLOW_CHECKS)]).await?, "verified");
        assert_eq!(preview.get("/api/classes").await?.status, 401);
        world.siesta(&["publish", &world.session.id]).await?;
        let app = LiveApp::of(&world.session).await?;

        let (one, other) = (Member::sign_up(&app, "one").await?, Member::sign_up(&app, "other").await?);
        let class = json!({"title": "Yoga", "capacity": 1});
        assert_eq!(one.post("/api/classes", class.clone()).await?.status, 403);
        let staff = Member::sign_up(&app, "staff").await?;
        let link = world.siesta(&["live", "admin-link", &world.session.id]).await?;
        let code = json!({"code": link.trim().split_once('#').unwrap().1});
        staff.post("/api/account/become-admin", code.clone()).await?.ok()?;
        assert!(one.post("/api/account/become-admin", code).await?.status >= 400);
        let class = format!("/api/classes/{}", staff.post("/api/classes", class).await?.ok()?["id"]).replace('"', "");
        let (booking, attendees) = (format!("{class}/booking"), format!("{class}/attendees"));
        let (first, second) = tokio::try_join!(one.post(&booking, json!({})), other.post(&booking, json!({})))?;
        assert!(matches!((first.status, second.status), (201, 409) | (409, 201)));
        let winner = if first.status == 201 { "one" } else { "other" };
        assert_eq!((one.get(&attendees).await?.status, app.get(&attendees).await?.status), (403, 401));
        let is_still_booked = async || {
            let coming = eventually("the app", || async { staff.get(&attendees).await.ok()?.ok().ok() }).await?;
            assert_eq!(coming, json!([{"name": winner, "email": format!("{winner}@example.test")}]));
            anyhow::Ok(())
        };

        asleep(&world.stack, &app).await?;
        is_still_booked().await?;
        assert_ended(&world.does(&[run(ADD_A_COLUMN)]).await?, "verified");
        world.siesta(&["publish", &world.session.id]).await?;
        assert!(one.get("/api/classes").await?.ok()?[0].get("room").is_some());
        is_still_booked().await?;
        world.session.ask("/close").await?;

        // From here on it stays awake, so that its host is lost from under a running app.
        staff.post("/api/classes", json!({"title": "Just before the cut", "capacity": 1})).await?.ok()?;
        let addresses: Vec<_> = world.stack.hosts.iter().map(|(_, address)| address.clone()).collect();
        world.stack.cut_power().await?;
        for (number, address) in addresses.iter().enumerate() {
            let host = world.stack.start_host(number, address.rsplit(':').next().unwrap().parse()?).await?;
            world.stack.hosts.push(host);
        }
        world.stack.settings.remove(QUICK_SLEEP.0);
        world.stack.start_up().await?;
        is_still_booked().await?;
        assert_has(&one.get("/api/classes").await?.text, "Just before the cut");

        crate::live_data::saved(world).await?;
        let place: String =
            sqlx::query_scalar("SELECT place FROM live_apps").fetch_one(&world.database().await?).await?;
        let number = addresses.iter().position(|address| *address == place).unwrap();
        world.stack.hosts[number].0.signal(Signal::SIGKILL);
        assert!(world.stack.kill_sandbox(&app.sandbox()));
        std::fs::rename(world.stack.path(&format!("host-{number}")), world.stack.path("lost-host"))?;
        is_still_booked().await?;
        assert_has(&one.get("/api/classes").await?.text, "Just before the cut");
        Ok(())
    };
    World::run(stack, model, test).await.map(drop)
}
