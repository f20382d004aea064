//! What a long session costs: the input that emptying old tool traffic saves, Siesta's own time per job, and the size
//! of a very long job in Temporal.

use std::{fmt::Write, path::Path, time::Duration};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use siesta_testkit::{
    Log, Socket, Stack,
    model::{self, Received, Reply, ScriptedModel},
};

const JOBS: usize = 50;
const LONG_JOB_STEPS: usize = 500;
const COMPONENTS: usize = 12;
const COMPONENT_LINES: usize = 120;

pub async fn run(siesta: &Path) -> Result<String> {
    let model = ScriptedModel::start().await?;
    // No limit is met, so that emptying is all that makes a request smaller.
    let settings = [
        ("SIESTA_MODEL", "compatible/scripted"),
        ("SIESTA_MODEL_URL", &model.url),
        ("SIESTA_CHROMIUM", "none"),
        ("SIESTA_CONTEXT_TOKENS", "2000000"),
        ("SIESTA_MAX_STEPS", "1000"),
    ];
    let mut stack = Stack::new(siesta, &settings)?;
    stack.start_roles(1).await?;
    let session = stack.api.create_project().await?;
    let mut socket = session.socket(0).await?;
    let mut overheads = Vec::new();
    for job in 0..JOBS {
        model.will(replies(job));
        session.send(&format!("Change {job}: add a filter to the list, and remember it between visits.")).await?;
        let log = until_a_job_ends(&mut socket).await?;
        ensure!(log.outcome() == "verified", "job {job} failed:\n{}", log.tail());
        overheads.push(overhead(&log)?);
    }

    let mut report = String::new();
    let (sent, whole) = input_bytes(&model.received());
    writeln!(report, "input: {sent} bytes sent, {whole} with nothing emptied: {:.2}", sent as f64 / whole as f64)?;
    let ratio =
        |late: Duration, early: Duration| format!("{early:.0?} and {late:.0?}: {:.2}", late.div_duration_f64(early));
    writeln!(report, "overhead of jobs 5 and 50: {}", ratio(overheads[JOBS - 1], overheads[4]))?;
    writeln!(
        report,
        "medians of jobs 3-7 and 46-50: {}",
        ratio(median(&overheads[JOBS - 5..]), median(&overheads[2..7]))
    )?;
    Ok(report + &long_job(&stack, &model).await?)
}

/// Reads a job's events from the socket. Polling would read the whole log again and again, and so slow a late job more
/// than an early one.
async fn until_a_job_ends(socket: &mut Socket) -> Result<Log> {
    let mut events = Vec::<Value>::new();
    while events.last().is_none_or(|event| event["type"] != "job.completed") {
        events.extend(socket.next().await.context("the socket closed")?.get("event").cloned());
    }
    Ok(Log(events))
}

/// Reads three files, writes one of 7 KB, edits another, runs a command, and says what it did.
fn replies(job: usize) -> [Reply; 4] {
    let path = |offset: usize| format!("src/parts/Part{}.txt", (job + COMPONENTS - offset) % COMPONENTS);
    let line = |number| format!("  <li className=\"flex gap-2\">Row {number} of change {job}</li>\n");
    let content: String = (0..COMPONENT_LINES).map(line).collect();
    let read = |path: String| ("read_file", json!({"path": path}));
    let edit = ("edit_file", json!({"path": path(0), "old_string": "Row 7 of", "new_string": "The seventh row of"}));
    let command = if job == 0 { model::DROP_CHECKS } else { "ls -l src src/parts src/components/ui" };
    [
        Reply::chat("I will read what is there first.", &[read("src/index.css".into()), read(path(1)), read(path(2))]),
        Reply::chat("Now the new part.", &[model::write(&path(0), &content)]),
        Reply::calls(&[edit, model::run(command)]),
        Reply::chat(&"The list now has a filter, which is kept between visits. ".repeat(6), &[]),
    ]
}

/// The time from the message to the job's end, less the checks. The model answers at once, so it is all Siesta's own.
fn overhead(log: &Log) -> Result<Duration> {
    let at = |kind: &str| -> Result<chrono::DateTime<chrono::Utc>> {
        let event = log.iter().find(|event| event["type"] == kind).context("an event is missing")?;
        Ok(serde_json::from_value(event["createdAt"].clone())?)
    };
    let checks = at("verification.completed")? - at("verification.started")?;
    Ok((at("job.completed")? - at("user.message")? - checks).to_std()?)
}

/// The requests' total size as sent, and as it would have been had every message kept its first size.
fn input_bytes(requests: &[Received]) -> (usize, usize) {
    let mut first_sizes = Vec::new();
    let mut sent = 0;
    let mut emptied = 0;
    for request in requests {
        let messages = request.json["messages"].as_array().into_iter().flatten();
        let sizes: Vec<_> = messages.map(|message| message.to_string().len()).collect();
        first_sizes.extend_from_slice(&sizes[first_sizes.len()..]);
        sent += request.bytes.len();
        emptied += first_sizes.iter().zip(sizes).map(|(first, now)| first.saturating_sub(now)).sum::<usize>();
    }
    (sent, sent + emptied)
}

fn median(times: &[Duration]) -> Duration {
    let mut times = times.to_vec();
    times.sort();
    times[times.len() / 2]
}

async fn long_job(stack: &Stack, model: &ScriptedModel) -> Result<String> {
    let session = stack.api.create_project().await?;
    let step = |number| Reply::calls(&[("search_files", json!({"pattern": format!("absent{number}"), "path": "src"}))]);
    model.will((1..LONG_JOB_STEPS).map(step).chain([Reply::done()]));
    let job = session.send("Look everywhere").await?;
    let log = until_a_job_ends(&mut session.socket(0).await?).await?;
    ensure!(log.of("model.result").len() == LONG_JOB_STEPS, "the long job failed:\n{}", log.tail());

    let temporal = stack.temporal().await?;
    let query = format!("WorkflowId='job-{job}'");
    let closed_runs = || async {
        let listed = temporal(&["workflow", "list", "-q", &query, "-o", "json"]).output().await.ok()?;
        let runs: Vec<Value> = serde_json::from_slice(&listed.stdout).ok()?;
        let is = |run: &Value, status| run["status"].as_str().is_some_and(|text| text.ends_with(status));
        (runs.iter().any(|run| is(run, "COMPLETED")) && !runs.iter().any(|run| is(run, "RUNNING"))).then_some(runs)
    };
    let runs = siesta_testkit::eventually("the workflow's end", closed_runs).await?;
    let largest =
        |field: &str| runs.iter().filter_map(|run| run[field].as_str()?.parse::<u64>().ok()).max().unwrap_or(0);
    let events = largest("historyLength");
    let bytes = largest("historySizeBytes");
    Ok(format!("{LONG_JOB_STEPS} steps: {} workflow runs, of at most {events} events and {bytes} bytes\n", runs.len()))
}
