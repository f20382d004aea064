//! The verdict on a chaos run. It shares no code with the server: it reads plain JSON, counts at the stand-in, and asks
//! the app what it holds.

mod app_data;

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
};

use anyhow::Result;
use chrono::{DateTime, TimeDelta, Utc};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{
    Fault, Report,
    faults::Injection,
    plan::Aim,
    project::{Project, SentJob},
    script,
};
use siesta_testkit::{Answer, Log, eventually, model::Received};

/// A host's key is reserved before the call is claimed, and another fault may hold the claim up for this long.
const RESERVED_BEFORE_CLAIM: TimeDelta = TimeDelta::seconds(15);

/// Checks that a job ended as its script says it must. Call it as soon as the job is over.
pub async fn judge_job(project: &Project, job: &SentJob) -> Vec<String> {
    let name = |why: String| format!("job {}, after {:?}: {why}", job.number, job.faults);
    let log = &job.log;
    if job.is_stuck {
        return vec![name(format!("it is stuck at {}", likely_causes(log)))];
    }
    let mut violations = Vec::new();
    if log[0]["seq"] != job.message_seq {
        violations.push("it was accepted at a seq that the log does not have it at".into());
    }
    let is_publication = job.aim == Aim::Publication;
    if log.of("job.cancel_requested").is_empty() {
        if log.outcome() != if is_publication { "unverified" } else { "verified" } {
            violations.push(format!("it ended {}, and nobody cancelled it: {}", log.outcome(), likely_causes(log)));
        } else if log.of("site.published").len() != usize::from(is_publication) {
            violations.push(format!("it published {} times", log.of("site.published").len()));
        }
    }
    if log.of("turn.started").len() > 1 + usize::from(script::needs_repair(job.number)) {
        violations.push(format!("it used up a repair that its script does not need: {}", likely_causes(log)));
    }
    if is_publication {
        violations.extend(site(project).await);
    }
    violations.into_iter().map(name).collect()
}

/// Checks a project's history and its app's data, once its jobs are over. `data` is what the app held after it was put
/// away and resumed.
pub async fn judge_project(
    project: &Project,
    data: Result<Value, String>,
    injections: &[Injection],
    report: &RefCell<Report>,
) -> Result<Vec<String>> {
    let mut violations = history(project, report).await?;
    let log = project.seen.borrow();
    let rows = [project.rows.borrow().clone(), app_data::rows_of_commands(&log)].concat();
    let losses = app_data::losses(&project.session.id, &log, injections);
    match data {
        Ok(data) => violations.extend(app_data::judge(&data, &rows, &losses, &mut report.borrow_mut())),
        Err(why) => violations.push(format!("the app's data cannot be read: {why}")),
    }
    Ok(violations)
}

/// Checks every log and site, and that no effect was repeated, once the last fault is over.
/// `planned` is the log of the project that plans have built.
pub async fn judge_run(
    projects: &[Project],
    planned: Log,
    received: &[Received],
    injections: &[Injection],
    report: &RefCell<Report>,
) -> Result<Vec<String>> {
    let mut violations = Vec::new();
    let mut claimed = Vec::new();
    let mut logs = vec![planned];
    for project in projects {
        let log = eventually("a log", || async { project.session.log().await.ok() }).await?;
        let mut own = shape(&log);
        own.extend(site(project).await);
        if !log.starts_with(&project.seen.borrow()) {
            own.push("an event that was published is missing from the log, or differs".into());
        }
        violations.extend(own.iter().map(|violation| format!("session {}: {violation}", project.session.id)));
        logs.push(log);
    }
    for log in logs {
        violations.extend(calls_lost_without_cause(&log, injections));
        claimed.extend(log.all("model.call", "requestHash").into_iter().map(|hash| text(hash).to_owned()));
        let mut report = report.borrow_mut();
        report.events += log.len();
        report.indeterminate += log.of("effect.indeterminate").len();
        report.waits += log.of("job.waiting").len();
        report.publications += log.of("site.published").len();
    }
    violations.extend(repeats(received, &tally(claimed), &mut report.borrow_mut()));
    Ok(violations)
}

/// A model call may be lost only to a fault that kills its call host while it is open.
fn calls_lost_without_cause(log: &Log, injections: &[Injection]) -> Vec<String> {
    let time = |event: &Value| text(&event["createdAt"]).parse::<DateTime<Utc>>().unwrap_or_default();
    let mut violations = Vec::new();
    let mut claimed_at = DateTime::default();
    for event in log.iter() {
        match (text(&event["type"]), text(&event["payload"]["kind"])) {
            ("model.call", _) => claimed_at = time(event),
            ("effect.indeterminate", "model") => {
                let is_cause = |it: &Injection| {
                    matches!(it.fault, Fault::KillCallHosts | Fault::PowerCut)
                        && it.began <= time(event)
                        && it.ended.is_none_or(|ended| ended + RESERVED_BEFORE_CLAIM >= claimed_at)
                };
                if !injections.iter().any(is_cause) {
                    violations
                        .push(format!("session {} lost a model call at seq {}", event["sessionId"], event["seq"]));
                }
            }
            _ => {}
        }
    }
    violations
}

fn repeats(received: &[Received], claimed: &BTreeMap<String, usize>, report: &mut Report) -> Vec<String> {
    let mut violations = Vec::new();
    let (commands, requests): (Vec<_>, Vec<_>) = received
        .iter()
        .filter(|request| request.path != script::HOOK)
        .partition(|request| request.path.starts_with("/effect/"));
    report.commands = commands.len();
    report.model_requests = requests.len();
    for (command, runs) in
        tally(commands.iter().map(|command| command.path.clone())).into_iter().filter(|(_, runs)| *runs > 1)
    {
        violations.push(format!("repeated effect: the command {command} ran {runs} times"));
    }
    for (hash, sent) in tally(requests.iter().map(|request| hex::encode(Sha256::digest(&request.bytes)))) {
        let logged = claimed.get(&hash).copied().unwrap_or_default();
        if sent > logged {
            violations.push(format!("repeated effect: request {hash} was sent {sent} times, and logged {logged}"));
        }
    }
    violations
}

/// Checks that the log has no gaps, and that everything in it begins once and ends once.
pub fn shape(log: &Log) -> Vec<String> {
    let mut violations = Vec::new();
    if let Some((_, event)) = (1u64..).zip(log.iter()).find(|(seq, event)| event["seq"] != *seq) {
        violations.push(format!("a gap or a duplicate at seq {}", event["seq"]));
    }
    let ids = |kinds: &[&str], pointer: &str| -> Vec<String> {
        let events = log.iter().filter(|event| kinds.contains(&text(&event["type"])));
        events.filter_map(|event| Some(event.pointer(pointer)?.as_str()?.to_owned())).collect()
    };
    let lost_calls = log.of("effect.indeterminate").into_iter().filter(|lost| lost["kind"] == "model");
    let model_endings = ids(&["model.result"], "/payload/callId")
        .into_iter()
        .chain(lost_calls.map(|lost| text(&lost["effectId"]).into()));
    let pairs = [
        ("model call", ids(&["model.call"], "/payload/callId"), model_endings.collect()),
        ("tool call", ids(&["tool.call"], "/payload/toolCallId"), ids(&["tool.result"], "/payload/toolCallId")),
        ("turn", ids(&["turn.started"], "/turnId"), ids(&["turn.completed", "turn.failed"], "/turnId")),
        (
            "job",
            ids(&["user.message", "change.requested"], "/payload/jobId"),
            ids(&["job.completed"], "/payload/jobId"),
        ),
    ];
    for (what, begun, ended) in pairs {
        let (begun, ended) = (tally(begun), tally(ended));
        for id in begun.keys().chain(ended.keys()).collect::<BTreeSet<_>>() {
            let counts = [&begun, &ended].map(|counts| counts.get(id).copied().unwrap_or_default());
            if counts != [1, 1] {
                violations.push(format!("{what} {id} began {} times and ended {}", counts[0], counts[1]));
            }
        }
    }
    violations
}

/// What a job's finished steps have written.
#[derive(Debug, Default, PartialEq)]
struct Files {
    committed: Vec<String>,
    /// The files of turns that failed.
    undone: Vec<String>,
}

/// Sorts a job's files by how their turn ended. A running turn's files are excused only if the sandbox lost its folder.
fn files_of(log: &Log, loses_folder: bool) -> Files {
    let mut files = Files::default();
    let mut pending = Vec::new();
    let mut path = None;
    for event in log.iter() {
        let payload = &event["payload"];
        match text(&event["type"]) {
            "tool.call" => path = payload["input"]["path"].as_str().map(str::to_owned),
            "tool.result" if payload["ok"] == true => {
                pending.extend(path.take().or(step_that("finished", &payload["output"]).map(script::file_made_by)));
            }
            "system.notice" if loses_folder && payload["code"] == "sandbox_lost" => pending.clear(),
            "turn.completed" => files.committed.append(&mut pending),
            "turn.failed" => files.undone.append(&mut pending),
            _ => {}
        }
    }
    files
}

/// Checks that history holds the finished steps of exactly the turns that completed.
async fn history(project: &Project, report: &RefCell<Report>) -> Result<Vec<String>> {
    let session = &project.session;
    let mut violations = Vec::new();
    let read = async |path: &str| eventually("a file", || async { session.file(path).await.ok() }).await;
    let jobs: Vec<_> = project.jobs.borrow().iter().map(|job| (job.number, files_of_job(job))).collect();
    for (number, files) in jobs {
        report.borrow_mut().files += files.committed.len();
        for path in &files.committed {
            if read(path).await?.as_ref() != Some(path) {
                violations.push(format!("lost work: job {number} wrote {path}, which history lacks or has cut short"));
            }
        }
        for path in &files.undone {
            if read(path).await?.is_some() {
                violations.push(format!("job {number} failed its turn, and {path} was committed"));
            }
        }
    }
    let state = eventually("the session", || async { session.get("").await.ok()?.ok().ok() }).await?;
    let log = project.seen.borrow();
    let last_commit = log.all("turn.completed", "commitSha").into_iter().rfind(|commit| !commit.is_null());
    if last_commit.is_some_and(|commit| *commit != state["commitSha"]) {
        violations.push("the branch is at a commit that no completed turn made".into());
    }
    Ok(violations)
}

fn files_of_job(job: &SentJob) -> Files {
    files_of(&job.log, job.faults.contains(&Fault::LoseSandbox))
}

/// Checks that the latest release is served, with every file of its commit whole and none of a later one.
async fn site(project: &Project) -> Vec<String> {
    let Some(release) = project.seen.borrow().of("site.published").pop().cloned() else { return Vec::new() };
    let mut expected = Vec::new();
    let mut later = Vec::new();
    let mut is_past_commit = false;
    for job in project.jobs.borrow().iter() {
        let files = if is_past_commit { &mut later } else { &mut expected };
        files.extend(files_of_job(job).committed);
        is_past_commit |= job.log.all("job.checkpointed", "commitSha").contains(&&release["commitSha"]);
    }
    // Another lane's fault may keep it from being served for a while.
    let get = async |path: &str| {
        let ask = || async {
            let request = project.session.api.preview(text(&release["url"]), &format!("/{path}"));
            Answer::to(request).await.ok().filter(|answer| answer.status < 500)
        };
        eventually("the site", ask).await.map(|answer| answer.text)
    };
    let index = get("").await.unwrap_or_default();
    if !index.contains("</pre>") {
        return vec![format!("the site's index is missing or cut short: {index:?}")];
    }
    let mut violations = Vec::new();
    for path in expected {
        if !index.contains(&path) || get(&path).await.ok().as_ref() != Some(&path) {
            violations.push(format!("the site lacks {path}, or has it cut short"));
        }
    }
    let strays = later.iter().filter(|path| index.contains(*path));
    violations.extend(strays.map(|path| format!("the site has {path}, which is not in its commit")));
    violations
}

/// Finds the step that a command's output names after the verb `did`, as in "stored step-7".
fn step_that<'a>(did: &str, output: &'a Value) -> Option<&'a str> {
    text(output)
        .lines()
        .find_map(|line| line.strip_prefix(did)?.strip_prefix(' ').filter(|name| name.starts_with("step-")))
}

/// The events that are most likely to say why a job went wrong.
fn likely_causes(log: &Log) -> String {
    let checks = log.all("verification.completed", "checks").into_iter().filter_map(Value::as_array).flatten();
    let mut words: Vec<_> = checks.filter(|check| check["outcome"] == "failed").map(|check| &check["output"]).collect();
    words.extend(log.all("turn.failed", "message"));
    words.extend(log.all("system.notice", "text").pop());
    words.extend(log.all("job.waiting", "text").pop());
    let words: Vec<_> = words.into_iter().map(|said| text(said).chars().take(300).collect::<String>()).collect();
    format!("seq {} {words:?}", log.last().map_or(&Value::Null, |event| &event["seq"]))
}

fn tally(items: impl IntoIterator<Item = String>) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for item in items {
        *counts.entry(item).or_default() += 1;
    }
    counts
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn log(kinds: &[&str]) -> Log {
        let payload = json!({"callId": "m", "toolCallId": "t", "jobId": "j"});
        Log((1..)
            .zip(kinds)
            .map(|(seq, kind)| json!({"seq": seq, "type": kind, "turnId": "u", "payload": payload}))
            .collect())
    }

    #[test]
    fn any_event_dropped_or_doubled_is_noticed() {
        let whole = [
            "user.message",
            "turn.started",
            "model.call",
            "model.result",
            "tool.call",
            "tool.result",
            "turn.failed",
            "job.completed",
        ];
        assert_eq!(shape(&log(&whole)), [""; 0]);
        for index in 0..whole.len() {
            assert_eq!(shape(&log(&[&whole[..index], &whole[index + 1..]].concat())).len(), 1);
            assert_eq!(shape(&log(&[&whole[..=index], &whole[index..]].concat())).len(), 1);
        }
        let mut gapped = log(&whole);
        gapped.0[7]["seq"] = 9.into();
        assert_eq!(shape(&gapped).len(), 1);
    }

    #[test]
    fn a_finished_step_is_excused_only_if_its_folder_was_taken_away() {
        let event = |kind: &str, payload: Value| json!({"type": kind, "payload": payload});
        let log = Log(vec![
            event("tool.call", json!({"input": {"path": "early"}})),
            event("tool.result", json!({"ok": true})),
            event("system.notice", json!({"code": "sandbox_lost"})),
            event("tool.call", json!({"input": {"path": "refused"}})),
            event("tool.result", json!({"ok": false})),
            event("tool.call", json!({"input": {}})),
            event("tool.result", json!({"ok": true, "output": "stored step-2\nfinished step-2"})),
            event("turn.completed", json!({})),
        ]);
        assert_eq!(files_of(&log, false).committed, ["early", "notes/step-2-made.txt"]);
        assert_eq!(files_of(&log, true).committed, ["notes/step-2-made.txt"]);
    }
}
