//! The one list of event types and their payloads.

use serde::{Serialize, Serializer};
use serde_json::Value;
use ts_rs::TS;
use utoipa::ToSchema;

use crate::{InvalidEvent, JobId, NoticeCode, NoticeLevel, payload::*};

// A name is a `tt`, because `ToSchema` cannot see into a `literal` and would use the variant's name.
macro_rules! event_types {
    ($($name:tt => $variant:ident($payload:ty),)*) => {
        /// An event's `type` and `payload`.
        #[derive(Debug, Clone, PartialEq, Serialize, TS, ToSchema)]
        #[serde(tag = "type", content = "payload")]
        #[ts(rename = "EventBody")]
        #[schema(as = EventBody)]
        pub enum Body {
            $(#[serde(rename = $name)] $variant($payload),)*
            /// Written by a later version. Folds pass over it, and it cannot be appended.
            #[serde(skip)]
            Unknown,
        }

        impl Body {
            pub fn type_name(&self) -> &'static str {
                match self {
                    $(Self::$variant(_) => $name,)*
                    Self::Unknown => "unknown",
                }
            }

            pub(crate) fn parse(type_name: &str, payload: &str) -> Result<Self, InvalidEvent> {
                match type_name {
                    $($name => InvalidEvent::parse(payload, "payload").map(Self::$variant),)*
                    _ => Ok(Self::Unknown),
                }
            }

            pub(crate) fn serialize_payload<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                match self {
                    $(Self::$variant(payload) => payload.serialize(serializer),)*
                    Self::Unknown => Value::Null.serialize(serializer),
                }
            }
        }
    };
}

event_types! {
    "user.message" => UserMessage(UserMessage),
    "agent.message" => AgentMessage(AgentText),
    "agent.thinking" => AgentThinking(AgentText),
    "job.queued" => JobQueued(JobRef),
    "job.started" => JobStarted(JobStarted),
    "job.cancel_requested" => JobCancelRequested(JobRef),
    "job.paused" => JobPaused(JobPaused),
    "job.waiting" => JobWaiting(JobWaiting),
    "job.continued" => JobContinued(JobRef),
    "job.checkpointed" => JobCheckpointed(JobCheckpointed),
    "job.completed" => JobCompleted(JobCompleted),
    "turn.started" => TurnStarted(TurnStarted),
    "turn.completed" => TurnCompleted(TurnCompleted),
    "turn.failed" => TurnFailed(TurnFailed),
    "turn.shelved" => TurnShelved(TurnShelved),
    "turn.unshelved" => TurnUnshelved(TurnUnshelved),
    "context.configured" => ContextConfigured(ContextConfigured),
    "context.note" => ContextNote(ContextNote),
    "model.call" => ModelCall(ModelCall),
    "model.result" => ModelResult(ModelResult),
    "tool.call" => ToolCall(ToolCall),
    "tool.result" => ToolResult(ToolResult),
    "command.output" => CommandOutput(CommandOutput),
    "file.changed" => FileChanged(FileChanged),
    "effect.indeterminate" => EffectIndeterminate(EffectIndeterminate),
    "verification.started" => VerificationStarted(JobRef),
    "verification.completed" => VerificationCompleted(VerificationCompleted),
    "preview.ready" => PreviewReady(PreviewReady),
    "preview.stopped" => PreviewStopped(PreviewStopped),
    "system.notice" => SystemNotice(SystemNotice),
    "message.edited" => MessageEdited(MessageEdited),
    "user.steered" => UserSteered(UserSteered),
    "change.requested" => ChangeRequested(ChangeRequested),
    "approval.requested" => ApprovalRequested(ApprovalRequested),
    "approval.answered" => ApprovalAnswered(ApprovalAnswered),
    "plan.proposed" => PlanProposed(PlanProposed),
    "plan.started" => PlanStarted(PlanStarted),
    "plan.edited" => PlanEdited(PlanEdited),
    "plan.steered" => PlanSteered(PlanSteered),
    "plan.paused" => PlanPaused(PlanPaused),
    "plan.resumed" => PlanResumed(PlanResumed),
    "plan.completed" => PlanCompleted(PlanCompleted),
    "review.completed" => ReviewCompleted(ReviewCompleted),
    "context.compacted" => ContextCompacted(ContextCompacted),
    "memory.changed" => MemoryChanged(MemoryChanged),
    "project.configured" => ProjectConfigured(ProjectPolicy),
    "session.branched" => SessionBranched(SessionBranched),
    "merge.tried" => MergeTried(MergeTried),
    "session.pushed" => SessionPushed(SessionPushed),
    "site.published" => SitePublished(SitePublished),
    "site.unpublished" => SiteUnpublished(SiteUnpublished),
    "env.changed" => EnvChanged(EnvChanged),
}

impl Body {
    /// The bulky types that exist for people watching. No decision and no model request depends on them.
    pub const STREAMED_TYPES: &[&str] = &["agent.message", "agent.thinking", "command.output"];

    pub fn info(code: NoticeCode, text: impl Into<String>) -> Self {
        Self::SystemNotice(SystemNotice { level: NoticeLevel::Info, text: text.into(), code })
    }

    pub fn warning(code: NoticeCode, text: impl Into<String>) -> Self {
        Self::SystemNotice(SystemNotice { level: NoticeLevel::Warning, text: text.into(), code })
    }

    pub fn note(text: impl Into<String>) -> Self {
        Self::ContextNote(ContextNote { text: text.into() })
    }

    /// The job that this asks for or rewords, and its objective.
    pub fn objective(&self) -> Option<(JobId, &str)> {
        match self {
            Self::UserMessage(UserMessage { job_id, text, .. })
            | Self::MessageEdited(MessageEdited { job_id, text })
            | Self::ChangeRequested(ChangeRequested { job_id, objective: text, .. }) => Some((*job_id, text)),
            _ => None,
        }
    }

    pub fn author(&self) -> Option<&Author> {
        match self {
            Self::UserMessage(UserMessage { author, .. })
            | Self::UserSteered(UserSteered { author, .. })
            | Self::ChangeRequested(ChangeRequested { author, .. }) => author.as_ref(),
            _ => None,
        }
    }

    /// The job that the payload names. Other events belong to whichever job is open.
    pub fn job_id(&self) -> Option<JobId> {
        match self {
            Self::UserMessage(UserMessage { job_id, .. })
            | Self::MessageEdited(MessageEdited { job_id, .. })
            | Self::UserSteered(UserSteered { job_id, .. })
            | Self::ChangeRequested(ChangeRequested { job_id, .. })
            | Self::ApprovalRequested(ApprovalRequested { job_id, .. })
            | Self::ApprovalAnswered(ApprovalAnswered { job_id, .. })
            | Self::PlanProposed(PlanProposed { job_id, .. })
            | Self::ReviewCompleted(ReviewCompleted { job_id, .. })
            | Self::MergeTried(MergeTried { job_id, .. })
            | Self::JobQueued(JobRef { job_id })
            | Self::JobStarted(JobStarted { job_id, .. })
            | Self::JobCancelRequested(JobRef { job_id })
            | Self::JobPaused(JobPaused { job_id, .. })
            | Self::JobWaiting(JobWaiting { job_id, .. })
            | Self::JobContinued(JobRef { job_id })
            | Self::JobCheckpointed(JobCheckpointed { job_id, .. })
            | Self::JobCompleted(JobCompleted { job_id, .. })
            | Self::TurnStarted(TurnStarted { job_id, .. })
            | Self::VerificationStarted(JobRef { job_id })
            | Self::VerificationCompleted(VerificationCompleted { job_id, .. }) => Some(*job_id),
            _ => None,
        }
    }
}
