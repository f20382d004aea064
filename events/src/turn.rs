//! The fold of one turn: what has been asked, what is open, and what is still to run.

use std::collections::{BTreeMap, VecDeque};

use chrono::{DateTime, Utc};

use crate::{
    Body, CommitSha, EffectId, EffectKind, Event, FailureReason, ModelError, ModelErrorKind, PauseReason,
    RequestedTool, Seq, Spend, TurnId, Usage,
    payload::{
        ApprovalAnswered, ApprovalRequested, ModelCall, ModelResult, ToolCall, ToolResult, VerificationCompleted,
    },
};

/// How far back a failing tool call is looked for, so that two calls failing in turn are noticed too.
const FAILURES_REMEMBERED: usize = 12;

#[derive(Debug, Clone, PartialEq)]
pub enum OpenEffect {
    Model(ModelCall),
    Tool(ToolCall),
}

impl OpenEffect {
    pub fn id(&self) -> &EffectId {
        match self {
            Self::Model(call) => &call.call_id,
            Self::Tool(call) => &call.tool_call_id,
        }
    }
}

/// Where the conversation with the model stands.
#[derive(Debug, Clone, PartialEq)]
pub enum ReplyState {
    /// The model has something new to answer.
    Owed,
    /// It answered and asked for no tool.
    Final,
    Failed(ModelError),
    /// The call was claimed, and its worker never came back.
    Lost,
}

#[derive(Debug, Clone, PartialEq)]
pub enum TurnEnding {
    Completed(Option<CommitSha>),
    Failed(FailureReason),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Turn {
    pub id: TurnId,
    pub started_seq: Seq,
    pub started_at: DateTime<Utc>,
    pub spend: Spend,
    pub model_calls: u32,
    /// How many of those got no reply at all. They use up no budget.
    pub unanswered_calls: u32,
    /// The latest call that was not a compaction.
    pub last_call: Option<ModelCall>,
    /// When the model last answered. A commit takes its time from here, so that a retry makes the same one.
    pub replied_at: DateTime<Utc>,
    pub reply: ReplyState,
    /// The prose of the model's latest reply.
    pub last_text: String,
    /// A steer has come that no model call has carried.
    has_unheard_steer: bool,
    /// A turn tries once, whether that gives a summary or not.
    pub has_tried_compaction: bool,
    /// The latest request for approval, and its answer.
    pub approval: Option<(ApprovalRequested, Option<ApprovalAnswered>)>,
    /// The model calls that failed since the last that worked, oldest first.
    pub failed_calls: Vec<ModelErrorKind>,
    /// When the first of those failed.
    pub failing_since: Option<DateTime<Utc>>,
    pub open_effect: Option<OpenEffect>,
    pub pending_tools: VecDeque<RequestedTool>,
    /// How many times the latest tool call has failed with no file changed in between.
    pub repeated_failures: usize,
    /// Each call, with the digest of the source files that it failed on.
    recent_failures: VecDeque<(ToolCall, Option<String>)>,
    /// The content id last reported for each path; `None` for a deletion.
    pub reported_files: BTreeMap<String, Option<String>>,
    pub ending: Option<TurnEnding>,
    /// What its owner was told of its failure.
    pub failure_message: Option<String>,
    /// The shelves that hold its work, if it failed with any. Those after the first were made late.
    pub shelves: Vec<CommitSha>,
    /// It has been given the work of the failed turn that it carries on.
    pub is_unshelved: bool,
    /// How many notes have asked the model for more after its final reply.
    pub times_sent_back: u32,
    pub verification: Option<VerificationCompleted>,
}

impl Turn {
    pub(crate) fn new(id: TurnId, started: &Event) -> Self {
        Self {
            id,
            started_seq: started.seq,
            started_at: started.created_at,
            spend: Spend::default(),
            model_calls: 0,
            unanswered_calls: 0,
            last_call: None,
            replied_at: started.created_at,
            reply: ReplyState::Owed,
            last_text: String::new(),
            has_unheard_steer: false,
            has_tried_compaction: false,
            approval: None,
            failed_calls: Vec::new(),
            failing_since: None,
            open_effect: None,
            pending_tools: VecDeque::new(),
            repeated_failures: 0,
            recent_failures: VecDeque::new(),
            reported_files: BTreeMap::new(),
            ending: None,
            failure_message: None,
            shelves: Vec::new(),
            is_unshelved: false,
            times_sent_back: 0,
            verification: None,
        }
    }

    pub fn next_call_id(&self) -> EffectId {
        EffectId::model_call(self.started_seq, self.model_calls + 1)
    }

    pub fn open_approval(&self) -> Option<&ApprovalRequested> {
        self.approval.as_ref().filter(|(_, answer)| answer.is_none()).map(|(request, _)| request)
    }

    pub fn is_compacting(&self) -> bool {
        matches!(&self.open_effect, Some(OpenEffect::Model(call)) if call.compaction.is_some())
    }

    /// How many times this very call has lately failed on these very files.
    pub fn failures_of(&self, call: &ToolCall, source_digest: Option<&str>) -> usize {
        let is_same = |(failed, digest): &&(ToolCall, Option<String>)| {
            failed.tool_name == call.tool_name && failed.input == call.input && digest.as_deref() == source_digest
        };
        self.recent_failures.iter().filter(is_same).count()
    }

    pub(crate) fn apply(&mut self, event: &Event) {
        match &event.body {
            Body::ModelCall(call) => {
                self.model_calls += 1;
                if call.compaction.is_some() {
                    self.has_tried_compaction = true;
                } else {
                    self.last_call = Some(call.clone());
                    self.has_unheard_steer = false;
                }
                self.open_effect = Some(OpenEffect::Model(call.clone()));
            }
            Body::ModelResult(result) => self.take_reply(result, event.created_at),
            Body::EffectIndeterminate(lost) if lost.kind == EffectKind::Model => self.lose_reply(),
            Body::ToolCall(call) => {
                self.pending_tools.retain(|tool| tool.tool_call_id != call.tool_call_id);
                self.open_effect = Some(OpenEffect::Tool(call.clone()));
            }
            Body::ToolResult(result) => self.take_tool_result(result),
            Body::FileChanged(change) => {
                self.recent_failures.clear();
                self.reported_files.insert(change.path.clone(), change.blob_id.clone());
            }
            Body::UserSteered(_) => {
                self.has_unheard_steer = true;
                if self.reply == ReplyState::Final {
                    self.reply = ReplyState::Owed;
                }
            }
            Body::ApprovalRequested(request) => self.approval = Some((request.clone(), None)),
            Body::ApprovalAnswered(answer) => {
                if let Some((_, answered)) = &mut self.approval {
                    *answered = Some(answer.clone());
                }
            }
            Body::ContextNote(_) if self.reply == ReplyState::Final => {
                self.reply = ReplyState::Owed;
                self.times_sent_back += 1;
            }
            // Its owner goes on once the cause is mended, so the call is then made again.
            Body::JobPaused(paused) if paused.reason == PauseReason::Blocked => {
                self.reply = ReplyState::Owed;
                // A refusal was paid for, so the model that made it is not asked again.
                self.failed_calls.retain(|kind| *kind == ModelErrorKind::Refusal);
                self.failing_since = None;
            }
            Body::TurnUnshelved(_) => {
                self.is_unshelved = true;
                // Whatever was shelved to make room is no part of its work.
                self.shelves.clear();
            }
            Body::TurnCompleted(done) => self.ending = Some(TurnEnding::Completed(done.commit_sha.clone())),
            Body::TurnFailed(failed) => {
                self.ending = Some(TurnEnding::Failed(failed.reason));
                self.failure_message = Some(failed.message.clone());
                self.shelves.extend(failed.shelf_sha.clone());
            }
            Body::VerificationCompleted(verification) => self.verification = Some(verification.clone()),
            _ => {}
        }
    }

    fn take_reply(&mut self, result: &ModelResult, at: DateTime<Utc>) {
        let was_compacting = self.is_compacting();
        self.open_effect = None;
        self.spend += Spend::new(result.usage, result.cost_usd, result.cost_source);
        if result.error.as_ref().is_some_and(|error| error.kind.is_outage()) {
            self.unanswered_calls += 1;
        }
        if was_compacting {
            return;
        }
        self.replied_at = at;
        if let Some(error) = &result.error {
            self.failed_calls.push(error.kind);
            self.failing_since.get_or_insert(at);
            self.reply = ReplyState::Failed(error.clone());
        } else {
            self.failed_calls.clear();
            self.failing_since = None;
            self.pending_tools = result.tool_calls.iter().cloned().collect();
            self.last_text.clone_from(&result.text);
            self.reply = if self.pending_tools.is_empty() && !self.has_unheard_steer {
                ReplyState::Final
            } else {
                ReplyState::Owed
            };
        }
    }

    fn lose_reply(&mut self) {
        if !self.is_compacting() {
            self.reply = ReplyState::Lost;
        }
        if let Some(OpenEffect::Model(call)) = self.open_effect.take() {
            let usage = Usage { input_tokens: call.estimated_tokens, ..Usage::default() };
            self.spend += Spend::new(usage, call.estimated_cost_usd, call.cost_source);
        }
    }

    fn take_tool_result(&mut self, result: &ToolResult) {
        let Some(OpenEffect::Tool(call)) = self.open_effect.take() else { return };
        self.repeated_failures =
            if result.ok { 0 } else { self.failures_of(&call, result.source_digest.as_deref()) + 1 };
        if !result.ok {
            self.recent_failures.push_front((call, result.source_digest.clone()));
            self.recent_failures.truncate(FAILURES_REMEMBERED);
        }
    }
}
