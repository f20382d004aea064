//! The model of a chaos run. It answers from the conversation alone, so a call that is replaced gets a fitting reply.
//!
//! Each reply is a *step* with a name of its own, which it gives to a command, two files and a row of the app's data.
//! So one that is seen twice has been run twice, and no later step makes up for one that is lost.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};

use siesta_testkit::{
    lock,
    model::{Part, Received, Reply, ScriptedModel, milestones, run, write},
};

const APP: &[(&str, &str)] = &[
    ("rows.mjs", include_str!("app/rows.mjs")),
    ("dev.mjs", include_str!("app/dev.mjs")),
    ("build.sh", include_str!("app/build.sh")),
];
/// Points the project's scripts at the small app. The template's checks would take most of the run, and are not what
/// it is about. The `start` script says that the site is static, so that it can be published.
const USE_APP: &str = r#"sed -i -E 's/"(typecheck|lint|test)": ".*"/"\1": ""/; s/"build": ".*"/"build": "sh build.sh"/; s/"dev": ".*"/"dev": "node dev.mjs"/; s/"start": ".*"/"start": "serve dist"/' package.json"#;
/// The path at which the stand-in takes notifications.
pub const HOOK: &str = "/effect/hook";
pub const MILESTONES: usize = 2;
/// The jobs of plans are numbered from here, apart from all others.
const FIRST_JOB_OF_PLANS: usize = 1_000_000;
const REPAIR_EVERY: usize = 4;
/// What a job's next requests get in an outage. They are more than a failure of any other kind is allowed.
const OUTAGE: [u16; 4] = [529, 503, 429, 529];

/// The provider's outages: for each job, the error statuses that its requests are still to get.
#[derive(Clone, Default)]
pub struct Outages(Arc<Mutex<HashMap<usize, Vec<u16>>>>);

impl Outages {
    pub fn begin(&self, job: usize) {
        lock(&self.0).insert(job, OUTAGE.into());
    }

    pub fn has_refused(&self, job: usize) -> bool {
        lock(&self.0).get(&job).is_some_and(|left| left.len() < OUTAGE.len())
    }

    pub fn is_over(&self, job: usize) -> bool {
        lock(&self.0).get(&job).is_none_or(Vec::is_empty)
    }
}

pub fn prompt(job: usize, makes_app: bool) -> String {
    format!("Job #{job}#{}", if makes_app { " makes the app" } else { "" })
}

pub fn plan_prompt(plan: usize) -> String {
    format!("Plan #{plan}")
}

pub fn needs_repair(job: usize) -> bool {
    job % REPAIR_EVERY == 1
}

/// The file that a step's command makes. Each of a step's files holds its own path.
pub fn file_made_by(step: &str) -> String {
    format!("notes/{step}-made.txt")
}

pub async fn start(outages: Outages) -> Result<ScriptedModel> {
    let steps = AtomicU64::new(0);
    ScriptedModel::answering(move |request| {
        let step = format!("step-{}", steps.fetch_add(1, Ordering::Relaxed));
        reply(request, &step, &outages).interrupted_by(Part::Pause(Duration::from_millis(300)))
    })
    .await
}

fn reply(request: &Received, step: &str, outages: &Outages) -> Reply {
    if request.is_for_a_reviewer() {
        return Reply::done();
    }
    let asked_for = request.last_prompt().rsplit_once("Plan #");
    if let Some(plan) = asked_for.and_then(|(_, number)| number.parse::<usize>().ok()) {
        let jobs = (plan - 1) * MILESTONES..plan * MILESTONES;
        return milestones(jobs.map(|job| prompt(FIRST_JOB_OF_PLANS + job, job == 0)));
    }
    let messages = request.json["messages"].as_array().map_or(&[][..], Vec::as_slice);
    let mut asked = messages.iter().rev().filter(|message| message["role"] == "user");
    let Some((asked, job)) = asked.find_map(|message| {
        let text = message["content"].to_string();
        let job = text.rsplit_once("Job #")?.1.split('#').next()?.parse::<usize>().ok()?;
        Some((text, job))
    }) else {
        return Reply::error(400, "No job is named.");
    };
    if let Some(status) = lock(&outages.0).get_mut(&job).and_then(Vec::pop) {
        return Reply::error(status, "Overloaded");
    }
    // After a command that failed or was lost, or a note that the sandbox was, it takes another step.
    if messages
        .last()
        .is_some_and(|last| last["role"] == "tool" && last["content"].to_string().contains("finished step-"))
    {
        return Reply::done();
    }

    let authority = request.headers.get("host").and_then(|host| host.to_str().ok()).unwrap_or_default();
    let mut lines = vec![ScriptedModel::witnessed(authority, step), "set -e".into()];
    if asked.contains(&prompt(job, true)) {
        lines.extend(
            APP.iter().map(|(name, text)| format!("echo {} | base64 -d >{name}", BASE64_STANDARD.encode(text))),
        );
        lines.push(USE_APP.into());
    }
    let is_mistaken = needs_repair(job) && !asked.contains("This is repair");
    let made = file_made_by(step);
    let written = format!("notes/{step}-written.txt");
    lines.extend([
        if is_mistaken { "touch broken" } else { "rm -f broken" }.into(),
        format!("mkdir -p notes; printf {made} >{made}"),
        format!("node --no-warnings rows.mjs {step}"),
        format!("sleep 0.6; printf 'finished %s\\n' {step}"),
    ]);
    Reply::chat("Working.", &[write(&written, &written), run(&lines.join("\n"))])
}
