//! What a live app's visitor pays for sleep and for the gateway, and what sleeping apps cost the machine.

use std::{
    path::Path,
    process::Command,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, TryStreamExt};
use reqwest::{Method, RequestBuilder};
use serde_json::json;
use siesta_testkit::{
    Answer, LiveApp, Process, Stack, children_of, eventually, free_port,
    model::{ScriptedModel, run},
    processes_mentioning,
};

use super::{Figure, figures::Samples};

const SETTINGS: [(&str, &str); 2] = [("SIESTA_APP_IDLE_SECONDS", "1"), ("SIESTA_CHROMIUM", "none")];
const WAKES: usize = 30;
const ROUNDS: usize = 3;
const REQUESTS_IN_A_ROW: usize = 1000;
const VISITORS: usize = 32;
const ROUND_LASTS: Duration = Duration::from_secs(3);
const WAKES_AT_ONCE: usize = 4;
/// The first reads the signed-in visitor from the database. The second is the least that an app can do.
const ROUTES: [(&str, &str); 2] = [("/api/account", "a signed-in query"), ("/", "the front page")];

/// The server kit as `add-server` leaves it, through the gateway and beside it.
pub async fn served(siesta: &Path) -> Result<Vec<Figure>> {
    let model = ScriptedModel::start().await?;
    let own = [("SIESTA_MODEL", "compatible/scripted"), ("SIESTA_MODEL_URL", &model.url)];
    let mut stack = Stack::new(siesta, &[&SETTINGS[..], &own].concat())?;
    stack.start_up().await?;
    let session = stack.api.create_project().await?;
    model.will_do(&[run("add-server; npm pkg delete scripts.{typecheck,lint,test}")]);
    ensure!(session.job("Add a server").await?.outcome() == "verified", "the server kit was not verified");
    session.finish(&session.post("/publish", json!({})).await?.job_id()?).await?;
    session.ask("/close").await?;
    let app = LiveApp::of(&session).await?;
    let through = sign_up(|method, path| app.request(method, path)).await?;

    let mut wakes = Samples::default();
    for _ in 0..WAKES {
        eventually("its sleep", || async { stack.guests().is_empty().then_some(()) }).await?;
        tokio::time::sleep(Duration::from_millis(300)).await;
        wakes.add(timed(through("/api/account")).await?);
    }
    let mut figures = vec![wakes.figure("a sleeping app's first answer", 50)];
    figures.push(wakes.figure("a sleeping app's first answer", 95).at_most(1000.0));

    let (_server, url) = start_beside(&stack, &app).await?;
    let direct = sign_up(|method, path| stack.api.http.request(method, format!("{url}{path}"))).await?;
    // If it slept while the other was measured, a cold Node would be compared with a warm one.
    let keep_awake = async {
        loop {
            timed(through("/")).await?;
            tokio::time::sleep(Duration::from_millis(300)).await;
        }
    };
    tokio::select! {
        compared = compare([&direct, &through]) => figures.extend(compared?),
        failed = keep_awake => return failed,
    }
    Ok(figures)
}

/// The first side is the app alone, and the second is through the gateway.
async fn compare(sides: [&dyn Fn(&str) -> RequestBuilder; 2]) -> Result<Vec<Figure>> {
    let mut figures = Vec::new();
    for (path, name) in ROUTES {
        let (mut latency, mut rate) = <([Samples; 2], [Samples; 2])>::default();
        for warming_up in sides {
            requests_a_second(|| warming_up(path)).await?;
        }
        // The two take turns, so that a slow spell of the machine falls on both.
        for _ in 0..ROUNDS {
            for (side, request) in sides.into_iter().enumerate() {
                rate[side].0.push(requests_a_second(|| request(path)).await?);
                for _ in 0..REQUESTS_IN_A_ROW {
                    latency[side].add(timed(request(path)).await?);
                }
            }
        }
        let ([directly, gated], [most, passed]) =
            (latency.map(|it| it.percentile(50)), rate.map(|it| it.percentile(50)));
        figures.extend([
            Figure::new(format!("{name}: added by the gateway, p50"), gated - directly, "ms").at_most(2.0),
            Figure::new(format!("{name}: served directly"), most, "a second"),
            Figure::new(format!("{name}: share of that through the gateway"), 100.0 * passed / most, "%")
                .at_least(70.0),
        ]);
    }
    Ok(figures)
}

/// Every app is woken once, and then left to fall asleep.
pub async fn sleeping(siesta: &Path, count: usize) -> Result<Vec<Figure>> {
    let mut stack = Stack::new(siesta, &SETTINGS)?;
    stack.start_up().await?;
    let first = LiveApp::publish_notes(&stack.api.create_project().await?, json!({"version": 1}), json!({})).await?;
    first.session.ask("/close").await?;
    let database = sqlx::PgPool::connect(&stack.database_url()?).await?;
    let mut apps = copies_of(&stack, &database, &first, count - 1).await?;
    apps.push(first);
    let waking = futures::stream::iter(&apps).map(|app| app.note("awake"));
    waking.buffer_unordered(WAKES_AT_ONCE).try_collect::<()>().await?;

    let all_asleep = || async {
        let asleep = sqlx::query_scalar::<_, i64>("SELECT count(*) FROM live_apps WHERE state = 'asleep'");
        (asleep.fetch_one(&database).await.ok()? == count as i64).then_some(())
    };
    eventually("every app to sleep", all_asleep).await?;
    let keepers = processes_mentioning(&stack.path("data/sandboxes")).into_iter().map(|(pid, _)| pid);
    let processes: usize = keepers.chain(stack.guests()).map(|pid| 1 + children_of(pid).len()).sum();
    let mut wakes = Samples::default();
    for app in apps.iter().step_by(count.div_ceil(WAKES)) {
        wakes.add(timed(app.request(Method::GET, "/notes")).await?);
        ensure!(app.notes().await? == ["awake"], "an app has lost its note");
    }
    Ok(vec![
        Figure::new(format!("processes of {count} sleeping apps"), processes as f64, ""),
        wakes.figure("the first answer of one of them", 95).at_most(1000.0),
    ])
}

/// Copies a project's rows and its release, which saves a build for each.
async fn copies_of(stack: &Stack, database: &sqlx::PgPool, app: &LiveApp, count: usize) -> Result<Vec<LiveApp>> {
    const COPY: &str = "
        WITH copy AS (
            INSERT INTO projects (id, owner_id, release_id)
            SELECT gen_random_uuid(), owner_id, gen_random_uuid() FROM projects, generate_series(1, $2)
            WHERE id = $1::uuid RETURNING id, release_id, site_key
        ), release AS (
            INSERT INTO releases (id, project_id, session_id, commit_sha, server)
            SELECT copy.release_id, copy.id, session_id, commit_sha, server FROM copy, releases WHERE project_id = $1::uuid
        ), app AS (INSERT INTO live_apps (project_id, scheduled_release) SELECT id, release_id FROM copy)
        SELECT id::text, site_key FROM copy";
    let copies = sqlx::query_as::<_, (String, String)>(COPY).bind(&app.session.project).bind(count as i32);
    let objects = stack.data().join("objects/projects");
    let (_, rest) = app.url.split_once('.').context("an address has a key")?;
    let mut apps = Vec::new();
    for (project, key) in copies.fetch_all(database).await? {
        let copied =
            Command::new("cp").arg("-a").args([&app.session.project, &project]).current_dir(&objects).status()?;
        ensure!(copied.success(), "a release could not be copied");
        apps.push(LiveApp { url: format!("http://{key}.{rest}"), ..app.clone() });
    }
    Ok(apps)
}

/// Runs the same release with no sandbox, on data of its own.
async fn start_beside(stack: &Stack, app: &LiveApp) -> Result<(Process, String)> {
    let sandbox = stack.sandboxes().into_iter().find(|name| name.starts_with(&app.sandbox())).context("no sandbox")?;
    let port = free_port()?;
    let url = format!("http://127.0.0.1:{port}");
    std::fs::create_dir(stack.path("beside"))?;
    let mut node = Command::new(stack.programs().await?.join("node"));
    node.args(["--enable-source-maps", "dist/server/main.js"]).env_clear();
    node.current_dir(stack.data().join("sandboxes").join(sandbox).join("workspace"))
        .env("DATA_DIR", stack.path("beside"));
    node.envs([("NODE_ENV", "production"), ("HOST", "127.0.0.1"), ("PORT", &port.to_string()), ("APP_URL", &url)]);
    let server = stack.spawn_other("beside", &mut node)?;
    eventually("the server", || async { stack.api.http.get(&url).send().await.ok() }).await?;
    Ok((server, url))
}

/// Returns a way to make a `GET` as the new member.
async fn sign_up(request: impl Fn(Method, &str) -> RequestBuilder) -> Result<impl Fn(&str) -> RequestBuilder> {
    let account = json!({"name": "Member", "email": "member@example.test", "password": "long enough"});
    let answer = Answer::to(request(Method::POST, "/api/account/sign-up").json(&account)).await?;
    let cookie = answer.headers.get("set-cookie").context("the sign-up failed")?.to_str()?;
    let cookie = cookie.split(';').next().unwrap_or_default().to_owned();
    Ok(move |path: &str| request(Method::GET, path).header("cookie", &cookie))
}

async fn timed(request: RequestBuilder) -> Result<Duration> {
    let began = Instant::now();
    request.send().await?.error_for_status()?.bytes().await?;
    Ok(began.elapsed())
}

async fn requests_a_second(request: impl Fn() -> RequestBuilder) -> Result<f64> {
    timed(request()).await?;
    let began = Instant::now();
    let visit = async |_| {
        let mut answered = 0;
        while began.elapsed() < ROUND_LASTS {
            timed(request()).await?;
            answered += 1;
        }
        anyhow::Ok(answered)
    };
    let answered: u32 = futures::future::try_join_all((0..VISITORS).map(visit)).await?.into_iter().sum();
    Ok(f64::from(answered) / began.elapsed().as_secs_f64())
}
