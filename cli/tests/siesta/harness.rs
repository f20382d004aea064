//! Each test gets a Siesta of its own, and every log that it made is then exported, audited and replayed. Postgres and
//! Temporal are shared, unless a test asks for its own because it stops, damages or backs up one of them.

use std::{path::Path, sync::LazyLock};

pub use anyhow::Result;
use chrono::{DateTime, Utc};
pub use reqwest::Method;
pub use serde_json::{Value, json};
use siesta_events::Event;
pub use siesta_testkit::{
    Answer, Api, LiveApp, Log, Session, Stack, eventually,
    model::{DROP_CHECKS, DROP_PACKAGES, Part, Reply, ScriptedModel, run, write},
};
pub use tokio_util::sync::CancellationToken;

pub type Settings<'a> = &'a [(&'a str, &'a str)];

pub const NO_BROWSER: (&str, &str) = ("SIESTA_CHROMIUM", "none");

pub const INVITE: (&str, &str) = ("SIESTA_SIGNUP", "invite");

pub struct World {
    pub stack: Stack,
    pub model: ScriptedModel,
    pub session: Session,
}

/// Before any Siesta of this run. Older events are a release's, and lack the keys that were added since.
static STARTED: LazyLock<DateTime<Utc>> = LazyLock::new(Utc::now);

pub fn binary() -> &'static Path {
    LazyLock::force(&STARTED);
    env!("CARGO_BIN_EXE_siesta").as_ref()
}

pub async fn with_up(settings: Settings<'_>, test: impl AsyncFnOnce(&mut World) -> Result<()>) -> Result<()> {
    let (mut stack, model) = stack_with_model(settings).await?;
    stack.start_up().await?;
    World::run(stack, model, test).await?.stack.stop_up().await
}

/// An API and one worker, as processes of their own.
pub async fn with_roles(settings: Settings<'_>, test: impl AsyncFnOnce(&mut World) -> Result<()>) -> Result<()> {
    let (mut stack, model) = stack_with_model(settings).await?;
    stack.start_roles(1).await?;
    World::run(stack, model, test).await.map(drop)
}

/// `siesta up` with its embedded Postgres and Temporal.
pub async fn with_embedded_up(settings: Settings<'_>, test: impl AsyncFnOnce(&mut World) -> Result<()>) -> Result<()> {
    let (mut stack, model) = stack_with_own_services(settings).await?;
    stack.start_up().await?;
    World::run(stack, model, test).await?.stack.stop_up().await
}

pub async fn stack_with_model(settings: Settings<'_>) -> Result<(Stack, ScriptedModel)> {
    let (mut stack, model) = stack_with_own_services(settings).await?;
    stack.share_services().await?;
    Ok((stack, model))
}

pub async fn stack_with_own_services(settings: Settings<'_>) -> Result<(Stack, ScriptedModel)> {
    let model = ScriptedModel::start().await?;
    let defaults = [
        ("SIESTA_MODEL", "compatible/scripted"),
        ("SIESTA_MODEL_URL", &model.url),
        ("SIESTA_ALLOW_HOSTS", model.authority()),
    ];
    Ok((Stack::new(binary(), &[&defaults, settings].concat())?, model))
}

impl World {
    pub async fn run(
        stack: Stack,
        model: ScriptedModel,
        test: impl AsyncFnOnce(&mut Self) -> Result<()>,
    ) -> Result<Self> {
        let mut world = Self { session: stack.api.create_project().await?, stack, model };
        test(&mut world).await.map_err(|error| error.context(world.stack.logs()))?;
        for first in world.stack.api.sessions().await? {
            for session in first.siblings().await? {
                audit(&session).await?;
            }
        }
        Ok(world)
    }

    /// A job whose one turn makes these calls.
    pub async fn does(&self, calls: &[(&str, Value)]) -> Result<Log> {
        self.model.will_do(calls);
        self.session.job("Do it").await
    }

    /// A job that meets these replies.
    pub async fn hears(&self, replies: impl IntoIterator<Item = Reply>) -> Result<Log> {
        self.model.will(replies);
        self.session.job("Do it").await
    }

    /// What a command prints, in a job of its own. Its streams are joined, as two pipes have no order between them.
    pub async fn shell(&self, command: &str) -> Result<String> {
        Ok(self.does(&[run(&format!("exec 2>&1; {command}"))]).await?.last_text("tool.result", "output").into())
    }

    /// Starts a job, and returns its id once the model's stream is open. The token lets the stream go on.
    pub async fn held_in_model_call(&self, reply: Reply) -> Result<(String, CancellationToken)> {
        let release = CancellationToken::new();
        self.model.will([reply.interrupted_by(Part::Hold(release.clone()))]);
        let job = self.session.send("Do it").await?;
        until("the model's stream", || self.model.open_streams() > 0).await?;
        Ok((job, release))
    }

    /// The bodies of the requests to the model.
    pub fn requests(&self) -> Vec<Value> {
        let received = self.model.received().into_iter();
        received.filter(|request| !request.path.starts_with("/effect/")).map(|request| request.json).collect()
    }

    pub fn last_request(&self) -> String {
        self.requests().last().unwrap()["messages"].to_string()
    }

    /// A command that leaves a mark outside the sandbox each time it runs.
    pub fn witnessed(&self) -> String {
        ScriptedModel::witnessed(self.model.authority(), "mark")
    }

    pub fn marks(&self) -> usize {
        self.model.received().iter().filter(|request| request.path.starts_with("/effect/")).count()
    }

    pub async fn preview(&self, path: &str) -> Result<Answer> {
        Answer::to(self.stack.api.preview(&self.session.preview_url().await?, path)).await
    }

    pub async fn commit(&self) -> Result<Value> {
        Ok(self.session.get("").await?.ok()?["commitSha"].clone())
    }

    /// Runs a client command that must succeed, and returns what it printed.
    pub async fn siesta(&self, arguments: &[&str]) -> Result<String> {
        let output = self.stack.run(arguments).await?;
        anyhow::ensure!(output.status.success(), "{arguments:?}: {output:?}");
        Ok(String::from_utf8(output.stdout)?)
    }

    /// Runs a script as a user would on their own machine, with git and Node, and returns what it printed.
    pub async fn outside(&self, script: &str) -> Result<String> {
        let mut shell = tokio::process::Command::new("bash");
        shell.args(["-ec", script]).current_dir(self.stack.path("")).env("GIT_CONFIG_GLOBAL", "/dev/null");
        shell.env("PATH", format!("{}:{}", self.stack.programs().await?.display(), std::env::var("PATH")?));
        for role in ["AUTHOR", "COMMITTER"] {
            shell.env(format!("GIT_{role}_NAME"), "Owner").env(format!("GIT_{role}_EMAIL"), "owner@example.com");
        }
        let output = shell.output().await?;
        anyhow::ensure!(output.status.success(), "{script}: {output:?}");
        Ok(String::from_utf8(output.stdout)?)
    }

    /// Another API process beside the first, as the same caller.
    pub async fn second_api(&self) -> Result<(siesta_testkit::Process, Api)> {
        let mut process = self.stack.spawn(&["api", "--port", "0"])?;
        let url = process.url_after("API is at ").await?;
        Ok((process, Api { url, ..self.stack.api.clone() }))
    }

    pub async fn database(&self) -> Result<sqlx::PgPool> {
        Ok(sqlx::PgPool::connect(&self.stack.database_url()?).await?)
    }
}

pub async fn audit(session: &Session) -> Result<()> {
    for event in session.log().await?.iter().map(Value::to_string) {
        let read = Event::read(&event)?;
        if read.created_at >= *STARTED {
            anyhow::ensure!(read.to_json() == event, "an event has keys or values that its type lacks: {event}");
        }
    }
    let exported = session.get("/export?format=ledger").await?.text;
    // Where the saved ledgers and the folds' fixtures come from.
    if let Some(folder) = std::env::var_os("SAVE_LEDGERS") {
        let test = std::thread::current().name().unwrap_or_default().to_owned();
        std::fs::write(Path::new(&folder).join(format!("{test}-{}.jsonl", session.id)), &exported)?;
    }
    let ledger = siesta_events::ledger::verify(&exported)?;
    for rebuilt in siesta_agent::replay::rebuild_requests(&ledger.events, |_| true) {
        anyhow::ensure!(rebuilt.matches_its_hash(), "the request at seq {} cannot be rebuilt", rebuilt.seq);
    }
    Ok(())
}

impl Drop for World {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.stack.logs());
        }
    }
}

pub async fn until(what: &str, holds: impl Fn() -> bool) -> Result<()> {
    eventually(what, || std::future::ready(holds().then_some(()))).await
}

/// Prints what the table `notes` of `data/app.db` holds, with commas between.
pub const READ_NOTES: &str = r#"node --no-warnings -p "new (require('node:sqlite').DatabaseSync)('data/app.db')
    .prepare('SELECT text FROM notes').all().map((note) => note.text).join()""#;

/// A file of a commit or a shelf.
pub async fn file_at(session: &Session, commit: &str, path: &str) -> Result<String> {
    let answer = session.get(&format!("/file?commit={commit}&path={path}")).await?;
    anyhow::ensure!(answer.status == 200, "{path} at {commit:?}: {}", answer.text);
    Ok(answer.text)
}

/// Each tool call's `ok` and output.
pub fn results(log: &Log) -> Vec<(bool, &str)> {
    log.of("tool.result").into_iter().map(|result| (result["ok"] == true, result["output"].as_str().unwrap())).collect()
}

/// Each verification, as `name:outcome` for its checks.
pub fn verdicts(log: &Log) -> Vec<String> {
    let check = |check: &Value| format!("{}:{}", check["name"], check["outcome"]).replace('"', "");
    let verdict = |checks: &Value| checks.as_array().unwrap().iter().map(check).collect::<Vec<_>>().join(" ");
    log.all("verification.completed", "checks").into_iter().map(verdict).collect()
}

/// The check that failed in each verification, or "" if none did.
pub fn failed_checks(log: &Log) -> Vec<&str> {
    let last_checks =
        log.all("verification.completed", "checks").into_iter().flat_map(|checks| checks.as_array()?.last());
    last_checks.map(|check| if check["outcome"] == "failed" { check["name"].as_str().unwrap() } else { "" }).collect()
}

/// Verifications are counted from 0.
#[track_caller]
pub fn check_of<'a>(log: &'a Log, verification: usize, name: &str) -> &'a Value {
    let checks = log.all("verification.completed", "checks")[verification].as_array().unwrap();
    checks.iter().find(|check| check["name"] == name).unwrap_or_else(|| panic!("no {name} in {checks:?}"))
}

#[track_caller]
pub fn output_of<'a>(log: &'a Log, verification: usize, name: &str) -> &'a str {
    check_of(log, verification, name)["output"].as_str().unwrap()
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{}", siesta_events::clip(text, 3000));
}

#[track_caller]
pub fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "{part:?} is in:\n{}", siesta_events::clip(text, 3000));
}

#[track_caller]
pub fn assert_ended(log: &Log, outcome: &str) {
    assert_eq!(log.outcome(), outcome, "the log ends with:\n{}", log.tail());
}

#[track_caller]
pub fn assert_turn_failed(log: &Log, reason: &str, message: &str) {
    assert_ended(log, "abandoned");
    assert_eq!(log.last_text("turn.failed", "reason"), reason, "the log ends with:\n{}", log.tail());
    assert_has(log.last_text("turn.failed", "message"), message);
}

#[track_caller]
pub fn assert_notice(log: &Log, code: &str) {
    assert!(log.all("system.notice", "code").contains(&&json!(code)), "no {code} notice in:\n{}", log.tail());
}

#[track_caller]
pub fn assert_problem(answer: &Answer, status: u16, code: &str, detail: &str) {
    assert_eq!((answer.status, &answer.json["code"]), (status, &json!(code)), "{}", answer.text);
    assert_eq!(answer.headers["content-type"], "application/problem+json");
    assert_has(answer.json["detail"].as_str().unwrap(), detail);
}

/// The exit code, and a part of either stream.
#[track_caller]
pub fn assert_exit(output: &std::process::Output, code: i32, part: &str) {
    let printed = String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned();
    assert_eq!(output.status.code(), Some(code), "{printed}");
    assert_has(&printed, part);
}

/// Serves on loopback for as long as the test's runtime lasts. Returns the base address.
pub async fn serve(router: impl FnOnce(String) -> axum::Router) -> Result<String> {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}", listener.local_addr()?);
    tokio::spawn(axum::serve(listener, router(url.clone())).into_future());
    Ok(url)
}
