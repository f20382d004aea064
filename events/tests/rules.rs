//! The log's rules, each with the shortest log that breaks it. The store and the audit both apply them.
#![allow(clippy::unwrap_used)]

use serde_json::{Value, json};
use siesta_events::{Boundary, Event, Jobs, LogState, Seq, Trim, Usage, audit};

const JOB: &str = "0195f1c2-7a00-7000-8000-000000000001";
const OTHER_JOB: &str = "0195f1c2-7a00-7000-8000-000000000002";
const SHA: &str = "0123456789abcdef0123456789abcdef01234567";
/// After these, a turn that started at seq 3 is running.
const IN_TURN: &str = "ask start turn";
const TOOL_ASKED: &str = "ask start turn call reply-with-tool";

fn type_and_payload(word: &str) -> (&'static str, Value) {
    let (word, job) = word.strip_suffix("2").map_or((word, JOB), |word| (word, OTHER_JOB));
    let reply = |tools: Value| json!({"callId": "m3_1", "ok": true, "usage": Usage::default(), "blocks": [], "text": "", "toolCalls": tools});
    let tool = json!({"toolCallId": "m3_1_t1", "toolName": "t", "input": {}});
    let checks = |outcome| json!({"jobId": job, "checks": [{"name": "lint", "outcome": outcome, "output": ""}]});
    match word {
        "ask" => ("user.message", json!({"text": "x", "jobId": job, "model": "a/b"})),
        "restore" => ("change.requested", json!({"jobId": job, "kind": "restore", "commitSha": SHA, "objective": "x"})),
        "check" => ("change.requested", json!({"jobId": job, "kind": "check", "commitSha": SHA, "objective": "x"})),
        "reword" => ("message.edited", json!({"jobId": job, "text": "y"})),
        "start" => ("job.started", json!({"jobId": job, "objective": "x"})),
        "cancel" => ("job.cancel_requested", json!({"jobId": job})),
        "pause" => ("job.paused", json!({"jobId": job, "reason": "approval"})),
        "continue" => ("job.continued", json!({"jobId": job})),
        "turn" => ("turn.started", json!({"source": "user", "jobId": job})),
        "steer" => ("user.steered", json!({"jobId": job, "text": "y"})),
        "call" => (
            "model.call",
            json!({"callId": "m3_1", "model": "a/b", "requestHash": "", "tokenLimit": 9, "trim": Trim::default(), "estimatedTokens": 1}),
        ),
        "reply" => ("model.result", reply(json!([]))),
        "reply-with-tool" => ("model.result", reply(json!([tool]))),
        "tool" => ("tool.call", tool),
        "result" => ("tool.result", json!({"toolCallId": "m3_1_t1", "toolName": "t", "ok": true, "output": ""})),
        "request" => ("approval.requested", json!({"jobId": job, "toolCallId": "m3_1_t1", "command": "", "hosts": []})),
        "approve" => (
            "approval.answered",
            json!({"jobId": job, "toolCallId": "m3_1_t1", "decision": "approved", "byOperator": true}),
        ),
        "complete" => ("turn.completed", json!({"usage": Usage::default(), "durationMs": 0, "commitSha": SHA})),
        "fail" => ("turn.failed", json!({"reason": "cancelled", "message": ""})),
        "pass" => ("verification.completed", checks("passed")),
        "flunk" => ("verification.completed", checks("failed")),
        "checkpoint" => ("job.checkpointed", json!({"jobId": job, "commitSha": SHA})),
        "verified" | "abandoned" | "exhausted" => ("job.completed", json!({"jobId": job, "outcome": word})),
        "plan" => ("plan.started", json!({"planId": job, "milestones": [], "capUsd": 1, "mode": "auto"})),
        "pause-plan" => ("plan.paused", json!({"planId": job, "reason": "owner", "text": ""})),
        "resume-plan" => ("plan.resumed", json!({"planId": job})),
        "end-plan" => ("plan.completed", json!({"planId": job, "outcome": "stopped"})),
        "ask-for-plan" => (
            "user.message",
            json!({"text": "x", "jobId": job, "model": "a/b", "part": {"planId": JOB, "milestone": 1}}),
        ),
        "note" => ("context.note", json!({"text": ""})),
        _ => panic!("{word} is no event"),
    }
}

/// One event for each word. A word that ends in 2 is about the second job.
fn log(words: &str) -> Vec<Event> {
    let event = |(word, seq): (&str, u64)| {
        let (kind, payload) = type_and_payload(word);
        let event = json!({
            "type": kind, "sessionId": JOB, "turnId": JOB, "seq": seq, "createdAt": "2026-01-01T00:00:00Z", "payload": payload,
        });
        Event::read(&event.to_string()).unwrap()
    };
    words.split_whitespace().zip(1..).map(event).collect()
}

#[test]
fn a_whole_job_keeps_the_rules_and_leaves_nothing_behind() {
    let words =
        format!("{TOOL_ASKED} ask2 reword2 request pause approve continue tool result complete pass checkpoint");
    let mut state = LogState::default();
    for event in log(&format!("{words} verified start2 cancel2 abandoned2")) {
        state.apply(&event).unwrap();
    }
    assert!(state.unfinished_jobs().is_empty() && state.running_turn().is_none());
}

#[test]
fn each_rule_refuses_its_event_and_changes_nothing() {
    let done = format!("{IN_TURN} complete");
    let cases = [
        ("ask", "ask", "asked for once"),
        ("ask start", "reword", "only a queued message"),
        ("restore", "reword", "only a queued message"),
        ("", "start", "after its message"),
        ("ask start ask2", "start2", "one job is open"),
        ("ask abandoned", "cancel", "only an unfinished job"),
        ("ask", "pause", "only a running job"),
        ("ask start", "continue", "only a paused job"),
        ("ask start pause", "turn", "in a running job"),
        (IN_TURN, "turn", "one turn runs"),
        ("ask start", "steer", "not running"),
        (&format!("{IN_TURN} ask2"), "steer2", "only the open job"),
        (&format!("{IN_TURN} call"), "call", "still open"),
        (&format!("{IN_TURN} call reply"), "call", "claimed once"),
        (&format!("{IN_TURN} cancel"), "call", "follows a cancel"),
        (IN_TURN, "reply", "only an open effect"),
        (IN_TURN, "tool", "only a requested tool"),
        (&format!("{TOOL_ASKED} tool result"), "tool", "and once"),
        (&format!("{TOOL_ASKED} tool result"), "result", "and once"),
        (IN_TURN, "request", "for a requested tool"),
        (&format!("{TOOL_ASKED} request"), "request", "one approval"),
        (&format!("{TOOL_ASKED} request"), "tool", "approval is still open"),
        (TOOL_ASKED, "approve", "only an open approval"),
        ("plan", "plan2", "one plan is open"),
        ("plan pause-plan", "pause-plan", "only a running plan"),
        ("plan", "resume-plan", "only a paused plan"),
        ("plan end-plan", "end-plan", "ends once"),
        ("plan pause-plan", "ask-for-plan2", "only a running plan asks"),
        ("plan ask", "ask-for-plan2", "waits for all others"),
        (TOOL_ASKED, "fail", "every requested tool"),
        (&format!("{IN_TURN} call"), "fail", "still open"),
        (&format!("{IN_TURN} cancel"), "complete", "cancelled turn"),
        (&format!("{IN_TURN} steer"), "complete", "a steer reaches"),
        (&done, "complete", "not running"),
        (IN_TURN, "pass", "between turns"),
        (IN_TURN, "abandoned", "during a turn"),
        (&done, "verified", "needs passed checks"),
        (&format!("{done} flunk"), "checkpoint", "needs passed checks"),
        (&format!("{done} pass cancel"), "checkpoint", "cancelled job"),
        (&format!("{done} pass verified"), "verified", "ends once"),
    ];
    for (before, refused, rule) in cases {
        let events = log(&format!("{before} {refused}"));
        let violation = audit(&events).expect_err(&format!("{before}, then {refused}"));
        assert!(violation.seq == Seq(events.len() as u64) && violation.rule.contains(rule), "{before}: {violation}");

        let mut state = LogState::default();
        let (last, earlier) = events.split_last().unwrap();
        earlier.iter().for_each(|event| state.apply(event).unwrap());
        let unchanged = state.clone();
        assert!(state.apply(last).is_err() && state == unchanged);
    }
}

#[test]
fn a_log_is_branched_at_an_ending_or_where_no_job_is_unfinished() {
    let events = log("note ask start turn ask2 abandoned2 complete pass verified note note restore2 start2");
    let needed: Vec<_> =
        events.iter().filter(|event| Boundary::TYPES.contains(&event.body.type_name())).cloned().collect();
    let nearest = |seq| Boundary::nearest(&needed, Seq(13), Seq(seq)).unwrap();
    assert_eq!(
        (0..=14).map(|seq| nearest(seq).seq.0).collect::<Vec<_>>(),
        [1, 1, 1, 1, 1, 7, 7, 7, 7, 9, 10, 11, 11, 11, 11]
    );
    assert_eq!((nearest(1).commit, nearest(10).commit.unwrap().as_str()), (None, SHA));
    assert_eq!(Boundary::nearest(&log("ask start"), Seq(2), Seq(1)), None);
}

#[test]
fn a_question_buys_repairs_only_for_work_that_an_accident_cut_short() {
    let cases = [
        ("complete flunk turn fail abandoned", [true, true]),
        ("complete abandoned", [true, true]),
        ("complete flunk exhausted", [true, false]),
        ("complete cancel abandoned", [true, false]),
        ("complete pass checkpoint verified", [false, false]),
        ("complete pass checkpoint verified check2 start2 turn2 complete flunk2 exhausted2", [true, false]),
    ];
    for (words, expected) in cases {
        let attempts = Jobs::fold(&log(&format!("{IN_TURN} {words}"))).attempts().unwrap();
        assert_eq!(["x", "Why?"].map(|objective| attempts.are_unfinished_for(objective)), expected, "{words}");
    }
}
