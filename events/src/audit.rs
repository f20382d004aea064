//! Checks a whole log against the rules that the store enforces one append at a time.

use std::collections::BTreeSet;

use crate::{
    Body, EffectId, EffectKind, Event, JobId, JobOutcome, Seq, TurnId,
    payload::{ChangeRequested, UserMessage},
};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("seq {seq}: {rule}")]
pub struct Violation {
    pub seq: Seq,
    pub rule: &'static str,
}

/// Names the first event that breaks a rule. A log may stop anywhere, so work left open is no violation.
pub fn audit(events: &[Event]) -> Result<(), Violation> {
    let mut state = State::default();
    events.iter().try_for_each(|event| state.take(event).map_err(|rule| Violation { seq: event.seq, rule }))
}

#[derive(Default)]
struct State<'a> {
    head: Seq,
    waiting: BTreeSet<JobId>,
    job: Option<JobId>,
    cancelled: bool,
    checks_passed: bool,
    unheard_steer: bool,
    approval: Option<&'a EffectId>,
    turn: Option<TurnId>,
    effect: Option<&'a EffectId>,
    claimed: BTreeSet<&'a EffectId>,
    unanswered_tools: BTreeSet<&'a EffectId>,
}

type Verdict = Result<(), &'static str>;

fn require(holds: bool, rule: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(rule) }
}

impl<'a> State<'a> {
    fn take(&mut self, event: &'a Event) -> Verdict {
        self.head = self.head.next();
        require(event.seq == self.head, "seq must rise by one")?;
        match &event.body {
            Body::UserMessage(UserMessage { job_id, .. }) | Body::ChangeRequested(ChangeRequested { job_id, .. }) => {
                require(self.waiting.insert(*job_id), "a job is asked for once")
            }
            Body::MessageEdited(edit) => {
                require(self.waiting.contains(&edit.job_id), "only a queued message is edited")
            }
            Body::UserSteered(steer) => {
                self.unheard_steer = true;
                require(self.turn.is_some() && self.job == Some(steer.job_id), "only a running turn is steered")
            }
            Body::ApprovalRequested(request) => {
                require(self.unanswered_tools.contains(&request.tool_call_id), "an approval is for a requested tool")?;
                require(self.approval.replace(&request.tool_call_id).is_none(), "one approval is open at a time")
            }
            Body::ApprovalAnswered(answer) => require(
                self.approval.take() == Some(&answer.tool_call_id),
                "only an open approval is answered, and once",
            ),
            Body::JobStarted(started) => {
                require(self.waiting.remove(&started.job_id), "a job starts once, after its message")?;
                (self.cancelled, self.checks_passed) = (false, false);
                require(self.job.replace(started.job_id).is_none(), "one job is open at a time")
            }
            Body::JobCancelRequested(cancel) => {
                self.cancelled |= self.job == Some(cancel.job_id);
                Ok(())
            }
            Body::JobCompleted(ended) if self.waiting.remove(&ended.job_id) => Ok(()),
            Body::JobCompleted(ended) => {
                require(self.turn.is_none(), "a job cannot end during a turn")?;
                require(ended.outcome != JobOutcome::Verified || self.checks_passed, "verified needs passed checks")?;
                require(self.job.take() == Some(ended.job_id), "only an open job can end")
            }
            Body::VerificationCompleted(verification) => {
                self.checks_passed = verification.failure().is_none();
                require(self.turn.is_none(), "checks run between turns")
            }
            Body::JobCheckpointed(_) => require(self.checks_passed, "a checkpoint needs passed checks"),
            Body::TurnStarted(started) => {
                require(self.job == Some(started.job_id), "a turn belongs to the open job")?;
                require(std::mem::replace(&mut self.turn, event.turn_id).is_none(), "one turn runs at a time")
            }
            Body::TurnCompleted(_) => {
                require(!self.cancelled, "a cancelled turn cannot complete")?;
                require(!self.unheard_steer, "a steer reaches the model before its turn completes")?;
                self.end_turn(event)
            }
            Body::TurnFailed(_) => self.end_turn(event),
            Body::ModelCall(call) => {
                require(!self.cancelled, "no model call follows a cancel")?;
                self.unheard_steer &= call.compaction.is_some();
                self.claim(event, &call.call_id)
            }
            Body::ToolCall(call) => self.claim(event, &call.tool_call_id),
            Body::ModelResult(result) => {
                self.unanswered_tools.extend(result.tool_calls.iter().map(|tool| &tool.tool_call_id));
                self.settle(&result.call_id)
            }
            Body::ToolResult(result) => {
                self.unanswered_tools.remove(&result.tool_call_id);
                self.settle(&result.tool_call_id)
            }
            Body::EffectIndeterminate(lost) if lost.kind == EffectKind::Model => self.settle(&lost.effect_id),
            _ => Ok(()),
        }
    }

    fn claim(&mut self, event: &Event, effect: &'a EffectId) -> Verdict {
        require(self.turn.is_some() && self.turn == event.turn_id, "an effect belongs to the running turn")?;
        require(self.approval.is_none(), "nothing runs while an approval is open")?;
        require(self.claimed.insert(effect), "an effect is claimed once")?;
        require(self.effect.replace(effect).is_none(), "one effect is open at a time")
    }

    fn settle(&mut self, effect: &EffectId) -> Verdict {
        require(self.effect.take() == Some(effect), "only an open effect is settled, and once")
    }

    fn end_turn(&mut self, event: &Event) -> Verdict {
        self.unheard_steer = false;
        require(self.effect.is_none(), "a turn cannot end with an effect open")?;
        require(self.unanswered_tools.is_empty(), "every requested tool gets a result")?;
        require(event.turn_id.is_some() && self.turn.take() == event.turn_id, "only the running turn ends, and once")
    }
}
