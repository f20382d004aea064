//! The rules of a log. The store applies them to each event that it is offered, and the audit to a whole log.

use serde::{Deserialize, Serialize};

use crate::{
    Body, EffectId, EffectKind, Event, JobId, JobKind, JobOutcome, Seq, TurnId,
    payload::{ModelCall, ModelResult, PlanEdited, PlanResumed, PlanStarted, PlanSteered, UserMessage},
};

/// All that the rules need to know of a log. Its size does not grow with the log's.
///
/// The store keeps a copy with each session, and folds the log again if that copy has another shape than this one.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LogState {
    head: Seq,
    jobs: Vec<UnfinishedJob>,
    turn: Option<RunningTurn>,
    /// The request of the open job that waits for the owner's answer.
    approval: Option<EffectId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    plan: Option<OpenPlan>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OpenPlan {
    pub id: JobId,
    pub is_paused: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct UnfinishedJob {
    pub id: JobId,
    pub kind: JobKind,
    pub state: JobState,
    pub cancel_requested: bool,
    /// The event that asked for it.
    pub request_seq: Seq,
    /// The event that last worded its objective.
    pub objective_seq: Seq,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_part_of_plan: bool,
    checks_passed: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobState {
    Queued,
    Running,
    Paused,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RunningTurn {
    pub id: TurnId,
    /// The owner has steered it since its last model call.
    pub has_unheard_steer: bool,
    /// The effect that is claimed and not yet settled.
    pub effect: Option<EffectId>,
    started_seq: Seq,
    model_calls: u32,
    /// The tool calls that the model has asked for, and that are not claimed yet.
    requested_tools: Vec<EffectId>,
}

/// The rule that an event breaks, in words.
pub type Rule = &'static str;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("seq {seq}: {rule}")]
pub struct Violation {
    pub seq: Seq,
    pub rule: Rule,
}

/// Names the first event that breaks a rule. A log may stop anywhere, so work left open is no violation.
pub fn audit(events: &[Event]) -> Result<(), Violation> {
    let mut state = LogState::default();
    for event in events {
        state.apply(event).map_err(|rule| Violation { seq: event.seq, rule })?;
    }
    Ok(())
}

fn require(holds: bool, rule: Rule) -> Result<(), Rule> {
    if holds { Ok(()) } else { Err(rule) }
}

impl LogState {
    pub fn head(&self) -> Seq {
        self.head
    }

    /// The jobs that have not ended, oldest first.
    pub fn unfinished_jobs(&self) -> &[UnfinishedJob] {
        &self.jobs
    }

    pub fn unfinished_job(&self, id: JobId) -> Option<UnfinishedJob> {
        self.jobs.iter().copied().find(|job| job.id == id)
    }

    pub fn open_job(&self) -> Option<UnfinishedJob> {
        self.jobs.iter().copied().find(|job| job.state != JobState::Queued)
    }

    pub fn running_turn(&self) -> Option<&RunningTurn> {
        self.turn.as_ref()
    }

    pub fn open_approval(&self) -> Option<&EffectId> {
        self.approval.as_ref()
    }

    pub fn open_plan(&self) -> Option<OpenPlan> {
        self.plan
    }

    pub fn running_plan(&self) -> Option<JobId> {
        self.plan.filter(|plan| !plan.is_paused).map(|plan| plan.id)
    }

    pub fn has_open_effect(&self) -> bool {
        self.turn.as_ref().is_some_and(|turn| turn.effect.is_some())
    }

    /// Whether a job is open and is not waiting on a person.
    pub fn is_busy(&self) -> bool {
        self.open_job().is_some_and(|job| job.state == JobState::Running || job.cancel_requested)
    }

    /// Takes the log's next event. If that breaks a rule, nothing changes.
    pub fn apply(&mut self, event: &Event) -> Result<(), Rule> {
        require(event.seq == self.head.next(), "seq must rise by one")?;
        self.check_against_jobs(event)?;
        self.check_against_approval(event)?;
        self.check_against_turn(event)?;
        self.check_against_plan(event)?;
        self.apply_stored(event);
        Ok(())
    }

    /// Takes an event that is in the log already. It stands, even if the version that stored it had fewer rules.
    pub fn apply_stored(&mut self, event: &Event) {
        self.head = event.seq;
        self.advance_jobs(event);
        self.advance_turn(event);
        match &event.body {
            Body::ApprovalRequested(request) => self.approval = Some(request.tool_call_id.clone()),
            Body::ApprovalAnswered(_) => self.approval = None,
            Body::PlanStarted(PlanStarted { plan_id, .. }) | Body::PlanResumed(PlanResumed { plan_id, .. }) => {
                self.plan = Some(OpenPlan { id: *plan_id, is_paused: false });
            }
            Body::PlanPaused(paused) => self.plan = Some(OpenPlan { id: paused.plan_id, is_paused: true }),
            Body::PlanCompleted(_) => self.plan = None,
            _ => {}
        }
    }

    fn check_against_plan(&self, event: &Event) -> Result<(), Rule> {
        let is_open = |id: JobId| self.plan.is_some_and(|plan| plan.id == id);
        let is_running = |id: JobId| self.running_plan() == Some(id);
        match &event.body {
            Body::PlanStarted(_) => require(self.plan.is_none(), "one plan is open at a time"),
            Body::PlanEdited(PlanEdited { plan_id, .. }) | Body::PlanSteered(PlanSteered { plan_id, .. }) => {
                require(is_open(*plan_id), "only an open plan is changed")
            }
            Body::PlanPaused(paused) => require(is_running(paused.plan_id), "only a running plan pauses"),
            Body::PlanResumed(PlanResumed { plan_id, .. }) => {
                require(is_open(*plan_id) && !is_running(*plan_id), "only a paused plan resumes")
            }
            Body::PlanCompleted(ended) => require(is_open(ended.plan_id), "a plan ends once"),
            Body::UserMessage(UserMessage { part: Some(part), .. }) => {
                require(is_running(part.plan_id), "only a running plan asks for a job")?;
                require(self.jobs.is_empty(), "a plan's job waits for all others")
            }
            _ => Ok(()),
        }
    }

    fn check_against_jobs(&self, event: &Event) -> Result<(), Rule> {
        let job = event.body.job_id().and_then(|id| self.unfinished_job(id));
        let state = job.map(|job| job.state);
        let checks_passed = job.is_some_and(|job| job.checks_passed);
        match &event.body {
            Body::UserMessage(_) | Body::ChangeRequested(_) => require(job.is_none(), "a job is asked for once"),
            Body::MessageEdited(_) => {
                let is_message = job.is_some_and(|job| job.kind == JobKind::Build);
                require(is_message && state == Some(JobState::Queued), "only a queued message is edited")
            }
            Body::JobStarted(_) => {
                require(state == Some(JobState::Queued), "a job starts once, after its message")?;
                require(self.open_job().is_none(), "one job is open at a time")
            }
            Body::JobCancelRequested(_) => require(job.is_some(), "only an unfinished job is cancelled"),
            Body::JobPaused(_) => require(state == Some(JobState::Running), "only a running job pauses"),
            Body::JobContinued(_) => require(state == Some(JobState::Paused), "only a paused job continues"),
            Body::TurnStarted(_) => require(state == Some(JobState::Running), "a turn starts in a running job"),
            Body::UserSteered(_) | Body::ApprovalRequested(_) | Body::ApprovalAnswered(_) => {
                require(job.is_some() && job == self.open_job(), "only the open job is steered or approved")
            }
            Body::JobCheckpointed(_) => {
                require(checks_passed, "a checkpoint needs passed checks")?;
                require(job.is_some_and(|job| !job.cancel_requested), "a cancelled job makes no checkpoint")
            }
            Body::JobCompleted(ended) => {
                require(job.is_some(), "a job ends once")?;
                require(state == Some(JobState::Queued) || self.turn.is_none(), "a job cannot end during a turn")?;
                require(ended.outcome != JobOutcome::Verified || checks_passed, "verified needs passed checks")
            }
            _ => Ok(()),
        }
    }

    fn check_against_approval(&self, event: &Event) -> Result<(), Rule> {
        let none_is_open = require(self.approval.is_none(), "an approval is still open");
        match &event.body {
            Body::ApprovalRequested(_) => require(self.approval.is_none(), "one approval is open at a time"),
            Body::ApprovalAnswered(answer) => {
                let is_open = self.approval.as_ref() == Some(&answer.tool_call_id);
                require(is_open, "only an open approval is answered, and once")
            }
            Body::ModelCall(_) | Body::ToolCall(_) | Body::VerificationCompleted(_) => none_is_open,
            Body::TurnStarted(_) | Body::TurnCompleted(_) | Body::TurnFailed(_) => none_is_open,
            Body::JobCompleted(ended) if self.open_job().is_some_and(|job| job.id == ended.job_id) => none_is_open,
            _ => Ok(()),
        }
    }

    fn check_against_turn(&self, event: &Event) -> Result<(), Rule> {
        let turn =
            || self.turn.as_ref().filter(|turn| Some(turn.id) == event.turn_id).ok_or("that turn is not running");
        let is_cancelled = self.open_job().is_some_and(|job| job.cancel_requested);
        match &event.body {
            Body::TurnStarted(_) => {
                require(event.turn_id.is_some(), "a turn has an id")?;
                require(self.turn.is_none(), "one turn runs at a time")
            }
            Body::VerificationCompleted(_) => require(self.turn.is_none(), "checks run between turns"),
            Body::UserSteered(_) => turn().map(drop),
            // Between turns, the checks ask for hosts.
            Body::ApprovalRequested(_) | Body::ApprovalAnswered(_)
                if self.turn.is_none() && event.turn_id.is_none() =>
            {
                Ok(())
            }
            Body::ApprovalRequested(request) => {
                require(turn()?.requested_tools.contains(&request.tool_call_id), "an approval is for a requested tool")
            }
            Body::ApprovalAnswered(_) => turn().map(drop),
            Body::ModelCall(call) => {
                let turn = turn()?;
                turn.require_no_open_effect()?;
                require(!is_cancelled, "no model call follows a cancel")?;
                let next = EffectId::model_call(turn.started_seq, turn.model_calls + 1);
                require(call.call_id == next, "a model call is claimed once, in its order")
            }
            Body::ToolCall(call) => {
                let turn = turn()?;
                turn.require_no_open_effect()?;
                require(turn.requested_tools.contains(&call.tool_call_id), "only a requested tool is claimed, and once")
            }
            Body::TurnCompleted(_) => {
                let turn = turn()?;
                require(!is_cancelled, "a cancelled turn cannot complete")?;
                require(!turn.has_unheard_steer, "a steer reaches the model before its turn completes")?;
                turn.require_settled()
            }
            Body::TurnFailed(_) => turn()?.require_settled(),
            body => match settled_effect(body) {
                Some(id) => require(turn()?.effect.as_ref() == Some(id), "only an open effect is settled, and once"),
                None => Ok(()),
            },
        }
    }

    fn advance_jobs(&mut self, event: &Event) {
        let Some(id) = event.body.job_id() else { return };
        if let Some(kind) = JobKind::asked_by(&event.body) {
            self.jobs.push(UnfinishedJob {
                id,
                kind,
                state: JobState::Queued,
                cancel_requested: false,
                request_seq: event.seq,
                objective_seq: event.seq,
                is_part_of_plan: matches!(event.body, Body::UserMessage(UserMessage { part: Some(_), .. })),
                checks_passed: false,
            });
        }
        let Some(job) = self.jobs.iter_mut().find(|job| job.id == id) else { return };
        match &event.body {
            Body::MessageEdited(_) => job.objective_seq = event.seq,
            Body::JobStarted(_) | Body::JobContinued(_) => job.state = JobState::Running,
            Body::JobPaused(_) => job.state = JobState::Paused,
            Body::JobCancelRequested(_) => job.cancel_requested = true,
            Body::VerificationCompleted(verification) => job.checks_passed = verification.failure().is_none(),
            Body::JobCompleted(_) => self.jobs.retain(|job| job.id != id),
            _ => {}
        }
    }

    fn advance_turn(&mut self, event: &Event) {
        match &event.body {
            Body::TurnStarted(_) => self.turn = event.turn_id.map(|id| RunningTurn::new(id, event.seq)),
            Body::TurnCompleted(_) | Body::TurnFailed(_) => self.turn = None,
            body => {
                if let Some(turn) = &mut self.turn {
                    turn.advance(body);
                }
            }
        }
    }
}

impl RunningTurn {
    fn new(id: TurnId, started_seq: Seq) -> Self {
        Self { id, has_unheard_steer: false, effect: None, started_seq, model_calls: 0, requested_tools: Vec::new() }
    }

    fn require_no_open_effect(&self) -> Result<(), Rule> {
        require(self.effect.is_none(), "an effect is still open")
    }

    fn require_settled(&self) -> Result<(), Rule> {
        self.require_no_open_effect()?;
        require(self.requested_tools.is_empty(), "every requested tool gets a result")
    }

    fn advance(&mut self, body: &Body) {
        if settled_effect(body).is_some() {
            self.effect = None;
        }
        match body {
            Body::UserSteered(_) => self.has_unheard_steer = true,
            Body::ModelCall(ModelCall { call_id, compaction, .. }) => {
                self.model_calls += 1;
                self.effect = Some(call_id.clone());
                // A call that only summarizes carries no steer.
                if compaction.is_none() {
                    self.has_unheard_steer = false;
                }
            }
            Body::ModelResult(ModelResult { tool_calls, error: None, .. }) => {
                self.requested_tools.extend(tool_calls.iter().map(|tool| tool.tool_call_id.clone()));
            }
            Body::ToolCall(call) => {
                self.requested_tools.retain(|id| *id != call.tool_call_id);
                self.effect = Some(call.tool_call_id.clone());
            }
            _ => {}
        }
    }
}

/// An indeterminate tool call is settled by the `tool.result` that tells the model so.
fn settled_effect(body: &Body) -> Option<&EffectId> {
    match body {
        Body::ModelResult(result) => Some(&result.call_id),
        Body::ToolResult(result) => Some(&result.tool_call_id),
        Body::EffectIndeterminate(lost) if lost.kind == EffectKind::Model => Some(&lost.effect_id),
        _ => None,
    }
}
