//! A plan of eight milestones that nobody watches, through killed workers, a killed main process and a provider's outage.

use std::{
    collections::BTreeSet,
    fmt,
    path::Path,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use nix::sys::signal::Signal;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use siesta_testkit::{
    Log, Stack, eventually, lock,
    model::{DROP_CHECKS, Part, Received, Reply, ScriptedModel, milestones, run as command, write},
    processes_mentioning,
};
use tokio_util::sync::CancellationToken;

const MILESTONES: usize = 8;
/// The milestones during whose first reply the workers are killed, and then the main process.
const WORKERS_KILLED_IN: [usize; 2] = [2, 3];
const MAIN_KILLED_IN: usize = 5;
const OUTAGE_IN: usize = 7;
const HOOK: &str = "/effect/hook";
/// It is longer than a worker takes to find a notification that is due.
const QUIET: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
pub struct Plan {
    #[arg(long, default_value_t = 300)]
    pub outage_seconds: u64,
    /// Leave the template's checks and the browser out, which take most of the time
    #[arg(long)]
    pub quick: bool,
}

pub struct Report {
    pub answered: usize,
    pub refused: usize,
    pub elapsed: Duration,
}

struct Provider {
    /// Each milestone's first reply stops after its first words, until its token is cancelled.
    holds: Vec<CancellationToken>,
    outage: Duration,
    outage_began: Mutex<Option<Instant>>,
    /// The hash of each request that it has answered.
    answered: Mutex<Vec<String>>,
    is_quick: bool,
}

impl Provider {
    fn reply(&self, request: &Received) -> Reply {
        let prompt = request.last_prompt();
        let number: Option<usize> = prompt.rsplit_once("\n\nPart ").and_then(|(_, rest)| rest.get(..1)?.parse().ok());
        if number == Some(OUTAGE_IN)
            && lock(&self.outage_began).get_or_insert_with(Instant::now).elapsed() < self.outage
        {
            return Reply::Error {
                status: 529,
                headers: Vec::new(),
                body: json!({"error": {"message": "Overloaded"}}),
            };
        }
        lock(&self.answered).push(hex::encode(Sha256::digest(&request.bytes)));
        match number {
            _ if request.is_for_a_reviewer() || request.follows_a_tool() => Reply::done(),
            None => milestones((1..=MILESTONES).map(|number| format!("Part {number}"))),
            Some(number) => {
                let mut calls = vec![write(&format!("public/part-{number}.txt"), "built")];
                calls.extend((self.is_quick && number == 1).then(|| command(DROP_CHECKS)));
                Reply::chat("Building.", &calls).interrupted_by(Part::Hold(self.holds[number].clone()))
            }
        }
    }
}

pub async fn run(siesta: &Path, plan: &Plan) -> Result<Report> {
    let began = Instant::now();
    let provider = Arc::new(Provider {
        holds: (0..=MILESTONES).map(|_| CancellationToken::new()).collect(),
        outage: Duration::from_secs(plan.outage_seconds),
        outage_began: Mutex::default(),
        answered: Mutex::default(),
        is_quick: plan.quick,
    });
    let is_held = |number: &usize| WORKERS_KILLED_IN.contains(number) || *number == MAIN_KILLED_IN;
    (1..=MILESTONES).filter(|number| !is_held(number)).for_each(|number| provider.holds[number].cancel());
    let answering = provider.clone();
    let model = ScriptedModel::answering(move |request| answering.reply(request)).await?;
    let mut settings = vec![("SIESTA_MODEL", "compatible/scripted"), ("SIESTA_MODEL_URL", &model.url)];
    settings.extend(plan.quick.then_some(("SIESTA_CHROMIUM", "none")));
    let mut stack = Stack::new(siesta, &settings)?;

    let log = live_through(&mut stack, &model, &provider).await.with_context(|| stack.logs())?;
    tokio::time::sleep(QUIET).await;
    let answered = lock(&provider.answered).clone();
    let refused = judge(&log, &model.received(), &answered)?;
    stack.stop_up().await?;
    Ok(Report { answered: answered.len(), refused, elapsed: began.elapsed() })
}

/// It begins with the roles apart, and goes on under `siesta up` with the same data folder.
async fn live_through(stack: &mut Stack, model: &ScriptedModel, provider: &Provider) -> Result<Log> {
    stack.start_roles(2).await?;
    let hook = json!({"kind": "webhook", "address": format!("http://{}{HOOK}", model.authority())});
    stack.api.post("/api/me/notifications", hook).await?.ok()?;
    let session = stack.api.create_project().await?;
    session.send("Build all of it").await?;
    let until_held = async |number: usize| {
        let has_begun =
            |log: &Log| log.all("agent.message", "text").iter().filter(|text| **text == "Building.").count();
        session.wait_until("a reply's first words", |log| has_begun(log) >= number).await
    };

    for number in WORKERS_KILLED_IN {
        until_held(number).await?;
        stack.kill_workers().await?;
        provider.holds[number].cancel();
        if number == WORKERS_KILLED_IN[0] {
            stack.start_worker().await?;
            stack.start_worker().await?;
        }
    }
    (stack.server, stack.services) = (None, None);
    stack.settings.retain(|name, _| name != "SIESTA_DATABASE_URL" && name != "TEMPORAL_ADDRESS");
    stack.start_up().await?;

    until_held(MAIN_KILLED_IN).await?;
    stack.server.as_mut().context("it is not running")?.signal(Signal::SIGKILL);
    let services = [stack.data().join("postgres"), stack.data().join("temporal.db")];
    let have_ended = || services.iter().all(|path| processes_mentioning(path).is_empty()).then_some(());
    eventually("the services' end", || std::future::ready(have_ended())).await?;
    provider.holds[MAIN_KILLED_IN].cancel();
    stack.start_up().await?;

    session.wait_for(1, "job.waiting").await?;
    tokio::time::sleep(provider.outage).await;
    let log = session.wait_for(1, "plan.completed").await?;
    for number in 1..=MILESTONES {
        ensure!(session.file(&format!("public/part-{number}.txt")).await?.is_some(), "part {number} is missing");
    }
    let is_told = || model.received().iter().any(|request| request.path == HOOK).then_some(());
    eventually("the notification", || std::future::ready(is_told())).await?;
    Ok(log)
}

/// Returns how many requests the outage refused.
fn judge(log: &Log, received: &[Received], answered: &[String]) -> Result<usize> {
    ensure!(log.last_text("plan.completed", "outcome") == "verified", "the plan did not end verified");
    ensure!(log.of("job.checkpointed").len() == MILESTONES, "a milestone has no checkpoint, or two");
    for kind in ["effect.indeterminate", "job.paused", "plan.paused", "turn.failed"] {
        ensure!(log.of(kind).is_empty(), "the log has a {kind}");
    }
    let streamed: String = log.all("agent.message", "text").into_iter().filter_map(Value::as_str).collect();
    let replied: String = log.all("model.result", "text").into_iter().filter_map(Value::as_str).collect();
    ensure!(streamed == replied, "streamed text was lost or logged twice");

    let (hooks, requests): (Vec<_>, Vec<_>) = received.iter().partition(|request| request.path == HOOK);
    let told: Vec<_> = hooks.iter().map(|hook| &hook.json["type"]).collect();
    ensure!(told == ["plan_ended"], "the notifications were {told:?}");
    ensure!(answered.iter().collect::<BTreeSet<_>>().len() == answered.len(), "a request was answered twice");
    let results = log.all("model.result", "ok");
    ensure!(results.iter().filter(|ok| ***ok == true).count() == answered.len(), "a reply is not in the log");
    ensure!(results.len() == requests.len(), "{} requests came of {} calls", requests.len(), results.len());
    Ok(requests.len() - answered.len())
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { answered, refused, elapsed } = self;
        writeln!(f, "The plan of {MILESTONES} milestones ended verified after {} s.", elapsed.as_secs())?;
        writeln!(f, "{answered} requests were answered, each once, and the outage refused {refused}.")?;
        writeln!(f, "No call was lost, no job was paused, and one notification came.")
    }
}
