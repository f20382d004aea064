//! Plays jobs out against `next_step`, with every outcome of every step chosen at random.
#![allow(clippy::unwrap_used)]

use chrono::{DateTime, TimeDelta, Utc};
use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};
use siesta_events::{EffectId, Event, Job, JobId, JobOutcome, Jobs, MAX_REPAIRS, Trim, TurnId, Usage, audit};
use siesta_workflows::{Limits, Phase, Status, Step, next_step};

const JOB: &str = "0195f1c2-7a00-7000-8000-000000000001";
const STEPS_PER_TURN: u32 = 6;

#[derive(Default)]
struct Play {
    events: Vec<Event>,
    turn: Option<TurnId>,
    now: DateTime<Utc>,
}

fn limits() -> Limits {
    Limits {
        steps_per_turn: STEPS_PER_TURN,
        tokens_per_turn: u64::MAX,
        dollars_per_job: 1.0,
        fallback_model: None,
        unattended_retries: 0,
        tool_names: Vec::new(),
        outage: TimeDelta::hours(1),
    }
}

impl Play {
    fn of_a_started_job() -> Self {
        let mut play = Self::default();
        play.add("user.message", json!({"text": "x", "jobId": JOB, "model": "a/b"}));
        play.add("job.started", json!({"jobId": JOB, "objective": "x"}));
        play
    }

    fn of_a_change(kind: &str) -> Self {
        let mut play = Self::default();
        play.add(
            "change.requested",
            json!({"jobId": JOB, "kind": kind, "commitSha": "a".repeat(40), "objective": "x"}),
        );
        play.add("job.started", json!({"jobId": JOB, "objective": "x"}));
        play
    }

    /// Takes every step with the same luck, and returns each one's phase and summary, and the last status.
    fn run(mut self, luck: u8) -> (Vec<String>, Status) {
        let mut steps = Vec::new();
        loop {
            let step = next_step(&self.job(), &limits());
            let status = Status::of(&self.job(), &step, "http://siesta.test/".into());
            if matches!(step, Step::Done | Step::Wait) {
                return (steps, status);
            }
            steps.push(format!("{}: {step}", status.phase));
            self.take(step, luck);
        }
    }

    fn of_a_running_turn() -> Self {
        let mut play = Self::of_a_started_job();
        play.take(Step::StartTurn, 0);
        play
    }

    fn claim_call(&mut self, call: &EffectId) {
        let claim = json!({"callId": call, "model": "a/b", "requestHash": "", "tokenLimit": 9, "trim": Trim::default(), "estimatedTokens": 1});
        self.add("model.call", claim);
    }

    /// Waits as long as the rules say, and makes a call that fails. Returns the wait, or `None` if the turn is over.
    fn fail_a_call(&mut self, limits: &Limits, kind: &str, retry_after_ms: Option<u64>) -> Option<TimeDelta> {
        let step = next_step(&self.job(), limits);
        let Step::CallModel { call } = step.clone() else { return None };
        let wait = limits.not_before(&self.job(), &step).unwrap_or(self.now).max(self.now) - self.now;
        self.now += wait;
        self.claim_call(&call);
        let result = json!({
            "callId": call, "ok": false, "usage": Usage::default(), "blocks": [], "text": "", "toolCalls": [],
            "error": {"kind": kind, "message": "", "retryAfterMs": retry_after_ms},
        });
        self.add("model.result", result);
        Some(wait)
    }

    fn add(&mut self, kind: &str, payload: Value) {
        let event = json!({
            "type": kind, "sessionId": JOB, "turnId": self.turn, "seq": self.events.len() + 1,
            "createdAt": self.now, "payload": payload,
        });
        self.events.push(Event::read(&event.to_string()).unwrap());
    }

    fn job(&self) -> Job {
        Jobs::fold(&self.events).0.remove(0)
    }

    fn answer_tool(&mut self, id: impl serde::Serialize, ok: bool) {
        self.add("tool.result", json!({"toolCallId": id, "toolName": "t", "ok": ok, "output": ""}));
    }

    fn conflict(&mut self) {
        let tried = json!({"jobId": JOB, "baseSha": "b".repeat(40), "outcome": "conflicted", "conflicts": ["a"]});
        self.add("merge.tried", tried);
    }

    /// `luck` picks how it goes. A claim with no result is a worker that died.
    fn take(&mut self, step: Step, luck: u8) {
        let (job, of_job) = (self.job(), json!({"jobId": JOB}));
        match step {
            Step::StartTurn | Step::StartRepair { .. } => {
                self.turn = Some(TurnId::of(JOB.parse::<JobId>().unwrap(), job.turns.len() as u32));
                self.add("turn.started", json!({"source": "user", "jobId": JOB}));
            }
            Step::CallModel { call, .. } => {
                self.claim_call(&call);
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
            Step::Wait => self.add("job.continued", of_job),
            Step::ProposePlan | Step::Publish => {
                self.add("turn.completed", json!({"usage": Usage::default(), "durationMs": 0}));
            }
            Step::LayOutConflicts => self.conflict(),
            Step::Merge if luck == CONFLICTING => {
                self.conflict();
                self.add("turn.completed", json!({"usage": Usage::default(), "durationMs": 0}));
            }
            Step::CommitTurn { .. }
            | Step::Merge
            | Step::CommitMerge
            | Step::RestoreFiles
            | Step::ApplyEdit
            | Step::RecordImport
            | Step::NameLatestCommit => {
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
            Step::EndJob { outcome, .. } => self.add("job.completed", json!({"jobId": JOB, "outcome": outcome})),
            Step::Unshelve | Step::JudgeReview => unreachable!("no job here carries a turn on, or is a second look"),
            Step::Done => {}
        }
    }
}

#[test]
fn an_outage_is_waited_out_for_the_stated_time_and_uses_up_no_retry_or_step() {
    let mut play = Play::of_a_running_turn();
    let waits: Vec<_> = std::iter::from_fn(|| play.fail_a_call(&limits(), "unavailable", None)).take(1000).collect();
    assert_eq!(waits.iter().sum::<TimeDelta>(), TimeDelta::hours(1));
    for (doublings, wait) in waits[1..waits.len() - 1].iter().enumerate() {
        let whole = TimeDelta::seconds((1 << doublings.min(6)).min(60));
        assert!(whole / 2 < *wait && *wait <= whole, "wait {doublings} is {wait}");
    }
    assert_ne!(waits[10], waits[11], "there is no jitter");

    let mut play = Play::of_a_running_turn();
    for kind in ["transient", "unreachable", "unavailable"].repeat(3) {
        assert!(play.fail_a_call(&limits(), kind, None).is_some());
    }
    assert!(play.fail_a_call(&limits(), "transient", None).is_some());
    assert!(play.fail_a_call(&limits(), "transient", None).is_none());
}

#[test]
fn retry_after_is_obeyed_or_ends_the_turn_unless_there_is_a_fallback() {
    let wait_after = |limits: Limits, asked_ms| {
        let mut play = Play::of_a_running_turn();
        play.fail_a_call(&limits, "unavailable", Some(asked_ms));
        play.fail_a_call(&limits, "unavailable", None)
    };
    assert_eq!(wait_after(limits(), 600_000), Some(TimeDelta::minutes(10)));
    assert_eq!(wait_after(limits(), 10_800_000), None);
    assert_eq!(wait_after(limits(), u64::MAX), None);
    let with_fallback = Limits { fallback_model: Some("a/c".into()), ..limits() };
    assert!(wait_after(with_fallback, 10_800_000).unwrap() <= TimeDelta::seconds(1));

    let mut play = Play::of_a_running_turn();
    let calls = std::iter::from_fn(|| play.fail_a_call(&limits(), "unavailable", Some(0))).take(1000).count();
    assert!(calls < 200, "a provider that asks for no wait was called {calls} times");
}

/// The model answers at once, and the turn makes a commit. The checks pass, or lint fails.
const PASSING: u8 = 6;
const FAILING: u8 = 102;
const CONFLICTING: u8 = 7;

#[test]
fn each_kind_of_job_takes_its_own_steps() {
    for (kind, own) in [
        ("restore", "Restore the files"),
        ("edit", "Apply the edit"),
        ("import", "Record the import"),
        ("check", "Find the latest commit"),
        ("pull", "Merge the remote's branch"),
    ] {
        let start = ["working: Get the sandbox ready", &format!("working: {own}"), "verifying: Run the checks"];
        assert_eq!(Play::of_a_change(kind).run(PASSING).0, [&start[..], &["verifying: End as verified"]].concat());
        let unrepaired = [&start[..], &["verifying: End as exhausted: lint failed"]].concat();
        assert_eq!(Play::of_a_change(kind).run(FAILING).0, unrepaired);
    }
    let published =
        ["working: Get the sandbox ready", "working: Build and publish the site", "working: End as unverified"];
    assert_eq!(Play::of_a_change("publish").run(PASSING).0, published);
}

#[test]
fn a_conflict_ends_a_pull_and_only_the_first_turn_of_a_build_resolves_it() {
    let (steps, status) = Play::of_a_change("pull").run(CONFLICTING);
    assert_eq!(steps[2..], ["working: End as abandoned"]);
    assert_eq!(status.sentence(), "Abandoned: the remote's branch conflicts with the session.");

    let mut play = Play::default();
    play.add("user.message", json!({"text": "x", "jobId": JOB, "model": "a/b", "merges": "a".repeat(40)}));
    play.add("job.started", json!({"jobId": JOB, "objective": "x"}));
    let steps = play.run(FAILING).0;
    assert_eq!([&steps[1], &steps[3]], ["working: Put the conflicts in the workspace", "working: Commit the merge"]);
    assert_eq!(steps[7], "repairing: Commit repair 1");
}

#[test]
fn a_failed_check_is_named_in_the_steps_and_the_status() {
    let (steps, status) = Play::of_a_started_job().run(FAILING);
    assert_eq!(steps[3..5], ["verifying: Run the checks", "repairing: Start repair 1: lint failed"]);
    assert_eq!(status.sentence(), "Exhausted: the check lint fails after 3 repairs.");
}

#[test]
fn a_kind_that_a_later_version_added_is_left_alone_until_it_is_cancelled() {
    let (steps, status) = Play::of_a_change("later").run(PASSING);
    assert_eq!((steps.len(), status.phase), (0, Phase::Waiting));

    let mut play = Play::of_a_change("later");
    play.add("job.cancel_requested", json!({"jobId": JOB}));
    assert_eq!(play.run(PASSING).1.sentence(), "Abandoned: it was cancelled.");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_job_ends_within_its_budgets_and_keeps_the_logs_rules(lucks in vec(any::<u8>(), 200), cancel_at in 0..100usize) {
        let limits = limits();
        let mut play = Play::of_a_started_job();
        for (number, luck) in lucks.into_iter().enumerate() {
            if play.job().outcome.is_some() {
                break;
            }
            if number == cancel_at {
                play.add("job.cancel_requested", json!({"jobId": JOB}));
            }
            play.take(next_step(&play.job(), &limits), luck);
        }
        let job = play.job();
        prop_assert_eq!(audit(&play.events), Ok(()));
        prop_assert!(job.outcome.is_some() && job.repairs() <= MAX_REPAIRS);
        prop_assert!(job.turns.iter().all(|turn| turn.model_calls <= STEPS_PER_TURN));
        prop_assert!(!job.cancel_requested || job.outcome == Some(JobOutcome::Abandoned));
        prop_assert!(job.outcome != Some(JobOutcome::Exhausted) || job.repairs() == MAX_REPAIRS);
    }
}
