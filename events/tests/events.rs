#![allow(clippy::unwrap_used)]

use serde_json::{Value, json};
use siesta_events::{Body, Event, Hash};

const ID: &str = "0195f1c2-7a00-7000-8000-000000000001";
const SHA: &str = "0123456789abcdef0123456789abcdef01234567";

/// A valid payload of each type, with a field to spoil in it.
fn samples() -> Vec<(&'static str, Value, &'static str)> {
    let usage = json!({"inputTokens": 9, "outputTokens": 2, "cacheReadTokens": 4, "cacheWriteTokens": 0});
    let job = json!({"jobId": ID});
    let text = json!({"text": "a\u{0}b é", "callId": "m3_1"});
    let milestones = json!([{"title": "t", "outcome": "o"}]);
    vec![
        (
            "user.message",
            json!({
                "text": "hi", "jobId": ID, "model": "a/b", "requestKey": null, "mode": "ask", "acceptedPlan": null,
                "payer": "user", "images": [{"imageId": "ab", "name": "a.png", "mediaType": "image/png"}],
                "references": [{"kind": "element", "text": "t", "path": "a", "line": 1}],
            }),
            "references[0].line",
        ),
        ("agent.message", text.clone(), "text"),
        ("agent.thinking", text, "callId"),
        ("job.queued", job.clone(), "jobId"),
        ("job.started", json!({"jobId": ID, "objective": "hi", "maxRepairs": 3}), "objective"),
        ("job.cancel_requested", job.clone(), "jobId"),
        ("job.paused", json!({"jobId": ID, "reason": "interrupted"}), "reason"),
        (
            "job.waiting",
            json!({
                "jobId": ID, "cause": "storage", "text": "t", "retryAt": "2026-01-01T00:00:01.500Z",
                "giveUpAt": "2026-01-01T01:00:00Z",
            }),
            "retryAt",
        ),
        ("job.continued", job.clone(), "jobId"),
        ("job.checkpointed", json!({"jobId": ID, "commitSha": SHA}), "commitSha"),
        ("job.completed", json!({"jobId": ID, "outcome": "exhausted"}), "outcome"),
        ("turn.started", json!({"source": "verification", "jobId": ID, "brief": "fix"}), "source"),
        ("turn.completed", json!({"usage": usage, "durationMs": 5, "commitSha": null}), "usage.inputTokens"),
        ("turn.failed", json!({"reason": "budget_exceeded", "message": "m", "shelfSha": SHA}), "reason"),
        ("turn.shelved", json!({"shelfSha": SHA}), "shelfSha"),
        ("turn.unshelved", json!({"shelfShas": [SHA]}), "shelfShas[0]"),
        (
            "context.configured",
            json!({
                "systemPrompt": "s",
                "tools": [{"name": "t", "description": "d", "inputSchema": {"z": 1, "a": 2}}],
                "settings": {"model": "a/b", "effort": "high", "thinking": true, "maxOutputTokens": 9},
            }),
            "tools[0].name",
        ),
        ("context.note", json!({"text": "n"}), "text"),
        (
            "model.call",
            json!({
                "callId": "m3_1", "model": "a/b", "requestHash": "ab",
                "tokenLimit": 9, "trim": siesta_events::Trim::default(), "estimatedTokens": 3, "estimatedCostUsd": 0.1,
                "compaction": {"turns": 2, "instructions": "i"}, "payer": "operator",
            }),
            "requestHash",
        ),
        (
            "model.result",
            json!({
                "callId": "m3_1", "ok": true, "usage": usage, "costUsd": 0.30000000000000004,
                "blocks": [{"type": "thinking", "signature": "s", "a": 1}], "text": "t",
                "toolCalls": [{"toolCallId": "m3_1_t1", "providerId": null, "toolName": "t", "input": {"z": 1, "a": 2}}],
                "error": null,
            }),
            "toolCalls[0].toolName",
        ),
        ("tool.call", json!({"toolCallId": "t", "toolName": "read_file", "input": {"path": "a"}}), "toolName"),
        (
            "tool.result",
            json!({"toolCallId": "t", "toolName": "read_file", "ok": false, "output": "o", "sourceDigest": "ab"}),
            "ok",
        ),
        ("command.output", json!({"toolCallId": "t", "stream": "stderr", "chunk": "c"}), "stream"),
        (
            "file.changed",
            json!({"path": "a", "changeType": "deleted", "diff": "d", "blobId": null, "toolCallId": null}),
            "changeType",
        ),
        ("effect.indeterminate", json!({"effectId": "m3_1", "kind": "model"}), "kind"),
        ("verification.started", job, "jobId"),
        (
            "verification.completed",
            json!({"jobId": ID, "checks": [{"name": "lint", "outcome": "absent", "output": ""}]}),
            "checks[0].outcome",
        ),
        ("preview.ready", json!({"url": "http://a.localhost:1/", "port": 1}), "port"),
        ("preview.stopped", json!({}), ""),
        ("system.notice", json!({"level": "info", "text": "t", "code": "scripted"}), "level"),
        ("message.edited", json!({"jobId": ID, "text": "t"}), "text"),
        ("user.steered", json!({"jobId": ID, "text": "t", "requestKey": "k"}), "requestKey"),
        ("change.requested", json!({"jobId": ID, "kind": "restore", "commitSha": SHA, "objective": "o"}), "kind"),
        ("approval.requested", json!({"jobId": ID, "toolCallId": "t", "command": "c", "hosts": ["a:1"]}), "hosts[0]"),
        (
            "approval.answered",
            json!({"jobId": ID, "toolCallId": "t", "decision": "denied", "note": null, "byOperator": true}),
            "decision",
        ),
        ("plan.proposed", json!({"jobId": ID, "text": "t"}), "text"),
        ("plan.started", json!({"planId": ID, "milestones": milestones, "capUsd": 0.5, "mode": "ask"}), "mode"),
        ("plan.edited", json!({"planId": ID, "milestones": milestones, "capUsd": 0.5}), "milestones[0].title"),
        ("plan.steered", json!({"planId": ID, "text": "t"}), "text"),
        ("plan.paused", json!({"planId": ID, "reason": "cap", "text": "t"}), "reason"),
        ("plan.resumed", json!({"planId": ID, "mode": null}), "planId"),
        ("plan.completed", json!({"planId": ID, "outcome": "stopped"}), "outcome"),
        ("review.completed", json!({"jobId": ID, "report": "r", "failedFlows": ["f"]}), "failedFlows[0]"),
        ("context.compacted", json!({"callId": "m3_1", "summary": "s", "turns": 2}), "turns"),
        ("memory.changed", json!({"source": "AGENTS.md", "text": "t"}), "source"),
        ("project.configured", json!({"mode": "plan", "jobCapUsd": 0.5, "projectCapUsd": null}), "mode"),
        ("session.branched", json!({"sourceSessionId": ID, "seq": 4, "commitSha": SHA}), "seq"),
        (
            "merge.tried",
            json!({"jobId": ID, "baseSha": SHA, "outcome": "conflicted", "conflicts": ["a"], "added": ["new.txt"]}),
            "baseSha",
        ),
        ("session.pushed", json!({"url": "https://a.test/a.git", "branch": "main", "commitSha": SHA}), "branch"),
        ("site.published", json!({"url": "http://a.localhost:1/", "releaseId": ID, "commitSha": SHA}), "releaseId"),
        ("site.unpublished", json!({}), ""),
        ("env.changed", json!({"names": ["KEY"]}), "names[0]"),
    ]
}

fn envelope(kind: &str, payload: &Value) -> Value {
    json!({
        "type": kind, "sessionId": ID, "turnId": null, "seq": 1,
        "createdAt": "2026-01-02T03:04:05.000Z", "payload": payload,
    })
}

#[test]
fn every_type_has_a_sample() {
    let schema = json!(<Body as utoipa::PartialSchema>::schema());
    let types: Vec<_> =
        schema["oneOf"].as_array().unwrap().iter().map(|of| &of["properties"]["type"]["enum"][0]).collect();
    assert_eq!(types, samples().iter().map(|sample| sample.0).collect::<Vec<_>>());
}

#[test]
fn a_valid_event_is_read_and_written_back_byte_for_byte() {
    for (kind, payload, _) in samples() {
        let json = envelope(kind, &payload).to_string();
        let event = Event::read(&json).unwrap_or_else(|error| panic!("{kind}: {error}"));
        assert_eq!(event.body.type_name(), kind);
        assert_eq!(event.to_json(), json);
    }
}

#[test]
fn a_malformed_field_is_named_by_its_path() {
    for (kind, payload, field) in samples() {
        let path = format!("payload.{field}").trim_end_matches('.').to_owned();
        let mut event = envelope(kind, &payload);
        let pointer = format!("/{}", path.replace(['.', '['], "/").replace(']', ""));
        *event.pointer_mut(&pointer).unwrap() = json!(-1.5);
        assert_eq!(Event::read(&event.to_string()).unwrap_err().path, path, "{kind}");
    }
}

#[test]
fn an_unknown_key_is_passed_over_by_readers() {
    for (kind, mut payload, _) in samples() {
        payload["later"] = json!(1);
        let json = envelope(kind, &payload).to_string();
        assert_eq!(Event::read(&json).unwrap().body.type_name(), kind);
    }
}

#[test]
fn an_unknown_type_is_passed_over_by_readers() {
    let json = envelope("job.teleported", &json!({"to": "mars"})).to_string();
    assert_eq!(Event::read(&json).unwrap().body, Body::Unknown);
}

#[test]
fn a_value_that_a_later_version_adds_is_passed_over_by_readers() {
    let open = [
        ("turn.started", "/source"),
        ("turn.failed", "/reason"),
        ("job.paused", "/reason"),
        ("job.waiting", "/cause"),
        ("plan.paused", "/reason"),
        ("plan.completed", "/outcome"),
        ("change.requested", "/kind"),
        ("verification.completed", "/checks/0/name"),
        ("system.notice", "/code"),
    ];
    for (kind, pointer) in open {
        let (_, mut payload, _) = samples().into_iter().find(|sample| sample.0 == kind).unwrap();
        *payload.pointer_mut(pointer).unwrap() = json!("later");
        assert_eq!(Event::read(&envelope(kind, &payload).to_string()).unwrap().body.type_name(), kind);
    }
}

#[test]
fn the_chain_is_sha256_of_the_previous_hash_and_the_bytes() {
    // From: (head -c 32 /dev/zero; printf '{}') | sha256sum
    let hex: String = Hash::START.then(b"{}").0.iter().map(|byte| format!("{byte:02x}")).collect();
    assert_eq!(hex, "fb1634c4e6cd4b1f1afe3ce2d6ef080f7ac5d1f357d723ad4dfca782733b62db");
}
