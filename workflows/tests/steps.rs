//! Plays jobs out against `Rules`, with every outcome of every step chosen at random.
#![allow(clippy::unwrap_used)]

use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};
use siesta_events::{Event, Job, JobId, JobOutcome, Jobs, MAX_REPAIRS, Trim, TurnId, Usage, audit};
use siesta_workflows::{Rules, Step};

const JOB: &str = "0195f1c2-7a00-7000-8000-000000000001";
const STEPS_PER_TURN: u32 = 6;

#[derive(Default)]
struct Play {
    events: Vec<Event>,
    turn: Option<TurnId>,
}

impl Play {
    fn add(&mut self, kind: &str, payload: Value) {
        let event = json!({
            "type": kind, "sessionId": JOB, "turnId": self.turn, "seq": self.events.len() + 1,
            "createdAt": "2026-01-01T00:00:00Z", "payload": payload,
        });
        self.events.push(Event::read(&event.to_string()).unwrap());
    }

    fn job(&self) -> Job {
        Jobs::fold(&self.events).0.remove(0)
    }

    fn answer_tool(&mut self, id: impl serde::Serialize, ok: bool) {
        self.add("tool.result", json!({"toolCallId": id, "toolName": "t", "ok": ok, "output": ""}));
    }

    /// `luck` picks how it goes. A claim with no result is a worker that died.
    fn take(&mut self, step: Step, luck: u8) {
        let (job, of_job) = (self.job(), json!({"jobId": JOB}));
        match step {
            Step::StartTurn { attempt } => {
                self.turn = Some(TurnId::of(JOB.parse::<JobId>().unwrap(), attempt));
                self.add("turn.started", json!({"source": "user", "jobId": JOB}));
            }
            Step::CallModel { call, .. } => {
                let claim = json!({"callId": call, "model": "a/b", "requestHash": "", "tokenLimit": 9, "trim": Trim::default(), "estimatedTokens": 1});
                self.add("model.call", claim);
                let tool = |number| json!({"toolCallId": call.tool_call(number), "toolName": "t", "input": {}});
                let (tools, error) = match luck % 16 {
                    0 => return,
                    kind @ 1..=4 => (0, Some(["transient", "cut_off", "empty", "refusal"][usize::from(kind) - 1])),
                    more => (usize::from(more % 3), None),
                };
                let result = json!({
                    "callId": call, "ok": error.is_none(), "usage": Usage::default(), "blocks": [], "text": "",
                    "toolCalls": (0..tools).map(tool).collect::<Vec<_>>(),
                    "error": error.map(|kind| json!({"kind": kind, "message": ""})),
                });
                self.add("model.result", result);
            }
            Step::RunTool { call, .. } => {
                self.add("tool.call", json!({"toolCallId": call, "toolName": "t", "input": {}}));
                if !luck.is_multiple_of(8) {
                    self.answer_tool(call, luck.is_multiple_of(2));
                }
            }
            Step::SettleEffect { effect } if effect.0.contains("_t") => self.answer_tool(effect, false),
            Step::SettleEffect { effect } => {
                self.add("effect.indeterminate", json!({"effectId": effect, "kind": "model"}));
                self.add("job.paused", json!({"jobId": JOB, "reason": "interrupted"}));
            }
            Step::Paused => self.add("job.continued", of_job),
            Step::CommitTurn { .. } => {
                let commit = (!luck.is_multiple_of(5)).then(|| "a".repeat(40));
                self.add("turn.completed", json!({"usage": Usage::default(), "durationMs": 0, "commitSha": commit}));
            }
            Step::FailTurn { reason } => {
                for tool in &job.running_turn().unwrap().pending_tools {
                    self.add("tool.call", json!(tool));
                    self.answer_tool(&tool.tool_call_id, false);
                }
                self.add("turn.failed", json!({"reason": reason, "message": ""}));
            }
            Step::Verify { .. } => {
                let check =
                    json!({"name": "lint", "outcome": if luck < 60 { "passed" } else { "failed" }, "output": ""});
                self.add("verification.completed", json!({"jobId": JOB, "checks": [check]}));
            }
            Step::EndJob { outcome } => self.add("job.completed", json!({"jobId": JOB, "outcome": outcome})),
            Step::Ended { .. } => {}
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_job_ends_within_its_budgets_and_keeps_the_logs_rules(lucks in vec(any::<u8>(), 200), cancel_at in 0..100usize) {
        let rules = Rules {
            steps_per_turn: STEPS_PER_TURN, tokens_per_turn: u64::MAX, dollars_per_job: 1.0, fallback_model: None, tool_names: &[],
            outage: chrono::TimeDelta::hours(1),
        };
        let mut play = Play::default();
        play.add("user.message", json!({"text": "x", "jobId": JOB, "model": "a/b"}));
        play.add("job.started", json!({"jobId": JOB, "objective": "x"}));
        for (number, luck) in lucks.into_iter().enumerate() {
            if play.job().outcome.is_some() {
                break;
            }
            if number == cancel_at {
                play.add("job.cancel_requested", json!({"jobId": JOB}));
            }
            play.take(rules.next_step(&play.job()), luck);
        }
        let job = play.job();
        prop_assert_eq!(audit(&play.events), Ok(()));
        prop_assert!(job.outcome.is_some() && job.repairs() <= MAX_REPAIRS);
        prop_assert!(job.turns.iter().all(|turn| turn.model_calls <= STEPS_PER_TURN));
        prop_assert!(!job.cancel_requested || job.outcome == Some(JobOutcome::Abandoned));
        prop_assert!(job.outcome != Some(JobOutcome::Exhausted) || job.repairs() == MAX_REPAIRS);
    }
}
