//! Measures the verifier: it must fail every broken app of a corpus, and pass every sound one.

use std::{
    collections::BTreeMap,
    fmt, fs,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use reqwest::Method;
use serde::Deserialize;
use serde_json::Value;
use siesta_events::{CheckName, CheckResult, clip, payload::VerificationCompleted};
use siesta_testkit::{
    Api, Stack,
    model::{self, Part, Received, Reply, ScriptedModel},
};
use tokio_util::sync::CancellationToken;

#[derive(clap::Parser)]
pub struct Plan {
    /// Only the apps whose name contains one of these
    pub names: Vec<String>,
    /// A folder that holds broken/ and sound/
    #[arg(long, value_name = "DIR", default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/verifier"))]
    pub apps: PathBuf,
    /// How many apps are judged at once
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=8))]
    pub lanes: u8,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct App {
    about: String,
    /// The check that should catch it. A sound app has none.
    fails: Option<CheckName>,
    /// Text that the failure must hold, to be of use to a repair.
    shows: Option<String>,
    command: Option<String>,
    #[serde(default)]
    files: BTreeMap<String, String>,
}

struct Judged {
    name: String,
    app: App,
    /// The error is why there was no verdict.
    failure: Result<Option<CheckResult>, String>,
    took: Duration,
}

pub struct Report(Vec<Judged>);

pub async fn run(siesta: &Path, plan: &Plan) -> Result<Report> {
    let apps = read_apps(plan)?;
    let scripts = apps.clone();
    let model = ScriptedModel::answering(move |request| answer(&scripts, request)).await?;
    let settings =
        [("SIESTA_MODEL", "compatible/scripted"), ("SIESTA_MODEL_URL", &model.url), ("SIESTA_SWEEP_SECONDS", "2")];
    let mut stack = Stack::new(siesta, &settings)?;
    stack.start_up().await?;
    let judging = stream::iter(apps).map(|(name, app)| judge(&stack.api, name, app));
    let judged = judging.buffered(plan.lanes.into()).inspect_ok(|judged| eprintln!("{judged}")).try_collect().await?;
    stack.stop_up().await?;
    Ok(Report(judged))
}

fn read_apps(plan: &Plan) -> Result<BTreeMap<String, App>> {
    let mut apps = BTreeMap::new();
    for kind in ["broken", "sound"] {
        let folder = plan.apps.join(kind);
        for entry in fs::read_dir(&folder).with_context(|| folder.display().to_string())? {
            let path = entry?.path();
            let name = format!("{kind}/{}", path.file_stem().unwrap_or_default().display());
            if plan.names.is_empty() || plan.names.iter().any(|wanted| name.contains(wanted)) {
                let app: App = toml::from_str(&fs::read_to_string(&path)?).with_context(|| name.clone())?;
                ensure!(app.fails.is_some() == (kind == "broken"), "{name}: a broken app, and no other, has `fails`");
                apps.insert(name, app);
            }
        }
    }
    ensure!(!apps.is_empty(), "no app has such a name");
    Ok(apps)
}

/// The message is an app's name. The model writes that app, and never answers a repair.
fn answer(apps: &BTreeMap<String, App>, request: &Received) -> Reply {
    let last = request.json["messages"].as_array().and_then(|messages| messages.last()).unwrap_or(&Value::Null);
    if last["role"] == "tool" {
        return Reply::done();
    }
    let Some(app) = last["content"].as_str().and_then(|name| apps.get(name)) else {
        return Reply::done().interrupted_by(Part::Hold(CancellationToken::new()));
    };
    let writes = app.files.iter().map(|(path, content)| model::write(path, content));
    Reply::calls(&writes.chain(app.command.as_deref().map(model::run)).collect::<Vec<_>>())
}

async fn judge(api: &Api, name: String, app: App) -> Result<Judged> {
    let session = api.create_project().await?;
    let job = session.send(&name).await?;
    let written = session.wait_for(1, "turn.completed").await?;
    let failed_call = written.of("tool.result").into_iter().find(|result| result["ok"] != true);
    ensure!(failed_call.is_none(), "{name} could not be written: {failed_call:?}");
    let is_over = |log: &siesta_testkit::Log| {
        ["verification.completed", "job.completed"].iter().any(|kind| !log.of(kind).is_empty())
    };
    let log = session.wait_until("a verdict", is_over).await?;
    let end = if log.of("verification.completed").is_empty() { "job.completed" } else { "verification.completed" };
    let took = first_time_of(&log, end)? - first_time_of(&log, "turn.completed")?;
    let failure = match log.of("verification.completed").first() {
        Some(verdict) => Ok(VerificationCompleted::deserialize(*verdict)?.failure().cloned()),
        None => Err(log.last_text("system.notice", "text").to_owned()),
    };
    session.ask("/cancel").await?;
    session.finish(&job).await?;
    api.call(Method::DELETE, &format!("/api/projects/{}", session.project), Value::Null).await?;
    Ok(Judged { name, app, failure, took: took.to_std()? })
}

fn first_time_of(log: &siesta_testkit::Log, kind: &str) -> Result<chrono::DateTime<chrono::Utc>> {
    let event = log.iter().find(|event| event["type"] == kind).with_context(|| format!("the log has no {kind}"))?;
    Ok(Deserialize::deserialize(&event["createdAt"])?)
}

impl Judged {
    fn is_misjudged(&self) -> bool {
        !self.failure.as_ref().is_ok_and(|failure| failure.is_some() == self.app.fails.is_some())
    }

    /// A broken app that fails for some other reason than its fault proves nothing.
    fn is_misexplained(&self) -> bool {
        let Ok(Some(failure)) = &self.failure else { return false };
        let shows_the_fault = self.app.shows.as_ref().is_none_or(|text| failure.output.contains(text));
        self.app.fails.is_some_and(|expected| expected != failure.name || !shows_the_fault)
    }
}

impl fmt::Display for Judged {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (verdict, output) = match &self.failure {
            Ok(None) => ("verified".to_owned(), ""),
            Ok(Some(failure)) => (format!("{} failed", failure.name), failure.output.as_str()),
            Err(why) => ("no verdict".to_owned(), why.as_str()),
        };
        write!(f, "{:52} {verdict:18} {:5.1} s", self.name, self.took.as_secs_f64())?;
        if self.is_misjudged() || self.is_misexplained() {
            let wrong = if self.is_misjudged() { "MISJUDGED" } else { "MISEXPLAINED" };
            write!(f, "  {wrong}\n  {}\n{}", self.app.about, clip(output, 1500))?;
        }
        Ok(())
    }
}

impl Report {
    pub fn is_right(&self) -> bool {
        self.0.iter().all(|judged| !judged.is_misjudged() && !judged.is_misexplained())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (broken, sound): (Vec<_>, Vec<_>) = self.0.iter().partition(|judged| judged.app.fails.is_some());
        let count = |apps: &[&Judged], is: fn(&Judged) -> bool| apps.iter().filter(|judged| is(judged)).count();
        writeln!(f, "Broken apps that were misjudged: {} of {}", count(&broken, Judged::is_misjudged), broken.len())?;
        writeln!(f, "Sound apps that were misjudged: {} of {}", count(&sound, Judged::is_misjudged), sound.len())?;
        writeln!(f, "Broken apps whose failure did not name their fault: {}", count(&broken, Judged::is_misexplained))?;
        let mut times: Vec<_> = sound.iter().map(|judged| judged.took).collect();
        times.sort();
        if let Some(longest) = times.last() {
            writeln!(f, "All checks of a sound app: median {:.1?}, longest {longest:.1?}", times[times.len() / 2])?;
        }
        Ok(())
    }
}
