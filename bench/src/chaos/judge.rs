//! The verdict on a chaos run. It shares no code with the server: it reads plain JSON, and counts at the stand-in.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{Lane, Report, script};
use crate::{Log, eventually, model::Received};

pub async fn judge(lanes: &[Lane], received: &[Received], report: &mut Report) -> Result<()> {
    let mut claimed: BTreeMap<String, usize> = BTreeMap::new();
    for lane in lanes {
        let log = eventually("a log", || async { lane.session.log().await.ok() }).await?;
        let mut violations = shape(&log);
        violations.extend(work(lane, &log, report).await?);
        if !log.starts_with(&lane.seen.borrow()) {
            violations.push("an event that was published is missing from the log, or differs".into());
        }
        report
            .violations
            .extend(violations.into_iter().map(|violation| format!("session {}: {violation}", lane.session.id)));
        for hash in log.all("model.call", "requestHash") {
            *claimed.entry(text(hash).into()).or_default() += 1;
        }
        report.events += log.len();
        report.indeterminate += log.of("effect.indeterminate").len();
    }

    let (commands, requests): (Vec<_>, Vec<_>) =
        received.iter().partition(|request| request.path.starts_with("/effect/"));
    (report.commands, report.model_requests) = (commands.len(), requests.len());
    for (command, runs) in
        tally(commands.iter().map(|command| command.path.clone())).into_iter().filter(|(_, runs)| *runs > 1)
    {
        report.violations.push(format!("repeated effect: the command {command} ran {runs} times"));
    }
    for (hash, sent) in tally(requests.iter().map(|request| hex::encode(Sha256::digest(&request.bytes)))) {
        let logged = claimed.get(&hash).copied().unwrap_or_default();
        if sent > logged {
            report
                .violations
                .push(format!("repeated effect: request {hash} was sent {sent} times, and logged {logged}"));
        }
    }
    Ok(())
}

/// No gaps; and everything that begins does so once, and ends once.
fn shape(log: &Log) -> Vec<String> {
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
        ("job", ids(&["user.message"], "/payload/jobId"), ids(&["job.completed"], "/payload/jobId")),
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

/// Each job ended as its script must, and history holds the work of exactly the turns that completed.
async fn work(lane: &Lane, log: &Log, report: &mut Report) -> Result<Vec<String>> {
    let mut violations = Vec::new();
    for job in &lane.jobs {
        let (count, longest) = report.faults.entry(job.fault.0).or_default();
        (*count, *longest) = (*count + 1, job.fault.1.max(*longest));
        let mut complain = |why: &str| violations.push(format!("job {} {why}", job.number));
        if job.is_stuck {
            complain(&format!("is stuck:\n{}", log.tail()));
            continue;
        }
        let own = lane.session.finish(&job.id).await?;
        *report.outcomes.entry(own.outcome().into()).or_default() += 1;
        if own[0]["seq"] != job.message_seq {
            complain("was accepted at a seq that the log does not have it at");
        }
        if own.outcome() != "verified" && own.of("job.cancel_requested").is_empty() {
            complain(&format!("ended {}, and nobody cancelled it:\n{}", own.outcome(), own.tail()));
        }
        if own.of("turn.started").len() > 2 {
            complain("used up a repair that its script does not need");
        }
        match (own.of("turn.completed").is_empty(), lane.session.file(&script::file_of(job.number)).await?.is_some()) {
            (false, false) => complain("completed its turn, and its file is not in history"),
            (true, true) => complain("failed its turn, and its file was committed"),
            _ => {}
        }
    }
    let last_commit = log.all("turn.completed", "commitSha").into_iter().rfind(|commit| !commit.is_null());
    let session = lane.session.get("").await?.ok()?;
    if last_commit.is_some_and(|commit| *commit != session["commitSha"]) {
        violations.push("the branch is at a commit that no completed turn made".into());
    }
    Ok(violations)
}

fn tally(items: impl IntoIterator<Item = String>) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    items.into_iter().for_each(|item| *counts.entry(item).or_default() += 1);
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
}
