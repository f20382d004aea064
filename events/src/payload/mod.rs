//! The payload of each event type.
//!
//! These are a stored format. A field added after a release must be an `Option` or have a serde default. An enum that
//! may gain values has `Other`, as which an earlier version reads them during a rolling upgrade. One without is closed.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;
use utoipa::ToSchema;

use crate::{
    CommitSha, CostSource, EffectId, JobId, ModelError, ModelSettings, Quirk, RequestedTool, Seq, SessionId,
    ToolSchema, Trim, Usage, UserId,
};

macro_rules! records {
    ($($item:item)*) => {$(
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS, ToSchema)]
        #[serde(rename_all = "camelCase")]
        $item
    )*};
}

macro_rules! choices {
    ($($item:item)*) => {$(
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS, ToSchema)]
        #[serde(rename_all = "snake_case")]
        $item
    )*};
}

choices! {
    pub enum TurnSource { User, Verification, #[serde(other)] Other }
    pub enum OutputStream { Stdout, Stderr }
    pub enum ChangeType { Created, Modified, Deleted }
    pub enum EffectKind { Model, Tool }
    pub enum FailureReason { Refusal, BudgetExceeded, Cancelled, SandboxUnavailable, ModelUnavailable, Internal, MergeRefused, PlanCapReached, AccessEnded, #[serde(other)] Other }
    /// `render` is the tour, and `e2e` is the project's flows.
    #[derive(Hash)]
    pub enum CheckName { Install, Typecheck, Lint, Build, Test, Preview, Start, Render, E2e, #[serde(other)] Other }
    pub enum CheckOutcome { Passed, Failed, Absent }
    /// `blocked`: a refused key or a spent limit would fail the job, and the queued ones after it.
    pub enum PauseReason { Interrupted, Approval, Blocked, #[serde(other)] Other }
    /// `storage` is a disk, the object store or the database.
    pub enum WaitCause { Model, Sandbox, Storage, #[serde(other)] Other }
    pub enum JobOutcome { Verified, Unverified, Exhausted, Abandoned }
    pub enum NoticeLevel { Info, Warning }

    /// `ask`: every command needs approval. `plan`: nothing may change, and the turn ends in a plan.
    #[derive(Default)]
    pub enum PolicyMode { #[default] Auto, Ask, Plan }

    /// Whose key a model is called with.
    #[derive(Default)]
    pub enum Payer { #[default] Operator, User }
    pub enum ChangeKind { Restore, Edit, Import, Publish, Check, Pull, #[serde(other)] Other }
    pub enum MergeOutcome { UpToDate, FastForward, Merged, Conflicted, #[serde(other)] Other }
    pub enum ReferenceKind { Element, Error }

    /// `closed`: the turn ended before anyone answered.
    pub enum Decision { Approved, Denied, Closed }

    /// Lets a client react to a notice without reading its text.
    pub enum NoticeCode {
        Scripted,
        NothingChanged,
        ChecksChanged,
        ChecksErrored,
        TestsCorrected,
        RenderAbsent,
        RepairsExhausted,
        FallbackModel,
        UnknownPrice,
        ContextDropped,
        SandboxLost,
        SandboxRestarted,
        DataNotSaved,
        WaitingForSandbox,
        InstallFailed,
        MemoryClipped,
        FilesLeftOut,
        NoVision,
        ImportTidied,
        ImportNeeds,
        OldFailures,
        SecretsInHistory,
        EnvValueRemoved,
        LiveAppTrouble,
        MergeConflict,
        PushRefused,
        PushDelayed,
        PlanNotStarted,
        PlanWaits,
        KeyBlocksQueue,
        LimitBlocksQueue,
        #[serde(other)]
        Other,
    }
}

macro_rules! display_as_stored {
    ($($name:ident),*) => {$(
        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.serialize(f)
            }
        }
    )*};
}

mod plans;

pub use plans::*;

display_as_stored!(
    ChangeType,
    EffectKind,
    FailureReason,
    CheckName,
    CheckOutcome,
    JobOutcome,
    PolicyMode,
    Decision,
    Payer,
    PauseReason,
    WaitCause
);

records! {
    pub struct UserMessage {
        pub text: String,
        pub job_id: JobId,
        /// `provider/name`, fixed when the message was accepted.
        pub model: String,
        /// The sender's `Idempotency-Key`, by which it knows its own message.
        pub request_key: Option<String>,
        #[serde(default)]
        pub mode: PolicyMode,
        /// The job whose plan this message accepts.
        pub accepted_plan: Option<JobId>,
        #[serde(default)]
        pub payer: Payer,
        #[serde(default)]
        pub images: Vec<Image>,
        #[serde(default)]
        pub references: Vec<Reference>,
        /// A commit from a remote. The job starts from its merge with the session's, and resolves the conflicts.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub merges: Option<CommitSha>,
        /// The job whose failed turn this one carries on. `text` is then that job's objective.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub continues: Option<JobId>,
        /// Set if a plan asked for it, in its author's name.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub part: Option<PlanPart>,
        /// It asks for a second look, and not for a build.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub is_review: bool,
        /// What the model is told in place of the session's earlier turns.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub briefing: Option<String>,
        /// Logs of the first release name none, and it was the owner.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub author: Option<Author>,
    }

    pub struct Author {
        pub user_id: UserId,
        /// Their email at the time. The operator may have none.
        pub email: Option<String>,
    }

    /// Its bytes are in the object store.
    pub struct Image {
        /// The SHA-256 of its bytes.
        pub image_id: String,
        /// Safe as a file's name.
        pub name: String,
        pub media_type: String,
    }

    /// An element that the owner pointed at in the preview, or an error that it threw. The app chose these words.
    pub struct Reference {
        pub kind: ReferenceKind,
        pub text: String,
        pub path: Option<String>,
        pub line: Option<u32>,
    }

    pub struct SitePublished {
        pub url: String,
        /// The job that built it.
        pub release_id: JobId,
        pub commit_sha: CommitSha,
    }

    pub struct SiteUnpublished {}

    /// All the names that now have a value. Never the values.
    pub struct EnvChanged {
        pub names: Vec<String>,
    }

    pub struct SessionPushed {
        pub url: String,
        pub branch: String,
        pub commit_sha: CommitSha,
    }

    /// A job has merged a commit from a remote, or found that it cannot.
    pub struct MergeTried {
        pub job_id: JobId,
        /// The session's commit before it.
        pub base_sha: CommitSha,
        pub outcome: MergeOutcome,
        /// The paths that conflict, up to 500.
        pub conflicts: Vec<String>,
        /// The files that laying out the conflicts has added to the workspace, up to 500. Only these are taken back.
        #[serde(default)]
        pub added: Vec<String>,
    }

    /// New text for a message that is still queued.
    pub struct MessageEdited {
        pub job_id: JobId,
        pub text: String,
    }

    /// A message for the running turn, which its next model call carries.
    pub struct UserSteered {
        pub job_id: JobId,
        pub text: String,
        pub request_key: Option<String>,
        /// Logs of the first release name none, and it was the owner.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub author: Option<Author>,
    }

    /// Asks for a job that calls no model: the files become those of `commit_sha` and are checked, or are published.
    /// A `check` judges the commit that is the latest when its turn comes, and a `pull` merges `commit_sha` into that.
    pub struct ChangeRequested {
        pub job_id: JobId,
        pub kind: ChangeKind,
        pub commit_sha: CommitSha,
        pub objective: String,
        /// Logs of the first release name none, and it was the owner.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub author: Option<Author>,
    }

    pub struct ApprovalRequested {
        pub job_id: JobId,
        /// Between turns it is a check that asks, for hosts. This then names only the request.
        pub tool_call_id: EffectId,
        pub command: String,
        /// Each `host:port` that the session may not reach yet. An approval opens them for the rest of it.
        pub hosts: Vec<String>,
    }

    pub struct ApprovalAnswered {
        pub job_id: JobId,
        pub tool_call_id: EffectId,
        pub decision: Decision,
        /// The owner's reason for a denial, which the model is given.
        pub note: Option<String>,
        /// Only the operator can open an address of the server's own network.
        pub by_operator: bool,
    }

    pub struct PlanProposed {
        pub job_id: JobId,
        pub text: String,
    }

    /// From here on the model is sent `summary` in place of the session's first `turns` turns.
    pub struct ContextCompacted {
        pub call_id: EffectId,
        pub summary: String,
        pub turns: u32,
    }

    /// What a model call that only summarizes was asked.
    pub struct Compaction {
        pub turns: u32,
        pub instructions: String,
    }

    pub struct MemoryChanged {
        pub source: String,
        /// Empty once the source is gone.
        pub text: String,
    }

    #[derive(Default, Copy)]
    pub struct ProjectPolicy {
        /// For messages that name none.
        pub mode: PolicyMode,
        pub job_cap_usd: Option<f64>,
        pub project_cap_usd: Option<f64>,
    }

    /// The events before this one are copies of the source's, up to its `seq`.
    pub struct SessionBranched {
        pub source_session_id: SessionId,
        pub seq: Seq,
        pub commit_sha: CommitSha,
    }

    /// One batch of streamed text. The batches of a call join with nothing between them.
    pub struct AgentText {
        pub text: String,
        pub call_id: EffectId,
    }

    pub struct JobRef {
        pub job_id: JobId,
    }

    pub struct JobStarted {
        pub job_id: JobId,
        pub objective: String,
        /// How many repairs it may have.
        #[serde(default = "first_release_max_repairs")]
        pub max_repairs: u32,
    }

    pub struct TurnStarted {
        pub source: TurnSource,
        pub job_id: JobId,
        /// What a repair turn is asked. A user's turn is asked the job's objective.
        pub brief: Option<String>,
    }

    /// Holds for every later model call, until the next one of these.
    pub struct ContextConfigured {
        pub system_prompt: String,
        pub tools: Vec<ToolSchema>,
        pub settings: ModelSettings,
    }

    /// Something that Siesta tells the model.
    pub struct ContextNote {
        pub text: String,
    }

    pub struct ModelCall {
        pub call_id: EffectId,
        pub model: String,
        /// SHA-256 of the request's body, in which `sha256:` and an image's id stand for its bytes.
        pub request_hash: String,
        /// The size that the context was trimmed to fit.
        pub token_limit: u64,
        pub trim: Trim,
        /// Charged to the budgets if the call's real usage is never learned.
        pub estimated_tokens: u64,
        pub estimated_cost_usd: Option<f64>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub cost_source: Option<CostSource>,
        /// Set if a cap left money only for a shorter reply than the settings allow.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub max_output_tokens: Option<u64>,
        /// Set if the call summarizes older turns, and is no step of this one.
        pub compaction: Option<Compaction>,
        /// The job's, unless this is a call to the fallback model.
        #[serde(default)]
        pub payer: Payer,
        /// The job's author, whose key or allowance pays. If it names none, that is the project's owner.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub user_id: Option<UserId>,
    }

    pub struct ModelResult {
        pub call_id: EffectId,
        pub ok: bool,
        pub usage: Usage,
        pub cost_usd: Option<f64>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub cost_source: Option<CostSource>,
        /// The provider's own content, to be sent back untouched.
        pub blocks: Vec<Value>,
        /// The reply's prose, whole.
        pub text: String,
        pub tool_calls: Vec<RequestedTool>,
        pub error: Option<ModelError>,
        /// What the error showed about the server. The session's later requests to this model allow for it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub quirk: Option<Quirk>,
    }

    pub struct ToolCall {
        pub tool_call_id: EffectId,
        pub tool_name: String,
        pub input: Value,
    }

    pub struct ToolResult {
        pub tool_call_id: EffectId,
        pub tool_name: String,
        pub ok: bool,
        pub output: String,
        /// For a call that failed, a digest of the source files as it left them.
        pub source_digest: Option<String>,
        /// The picture that `read_file` showed the model.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub picture: Option<Image>,
    }

    pub struct CommandOutput {
        pub tool_call_id: EffectId,
        pub stream: OutputStream,
        pub chunk: String,
    }

    pub struct FileChanged {
        pub path: String,
        pub change_type: ChangeType,
        pub diff: String,
        /// Git's id for the new content; `null` for a deletion.
        pub blob_id: Option<String>,
        /// `null` for a change that a command made, which is found when the turn commits.
        pub tool_call_id: Option<EffectId>,
    }

    pub struct EffectIndeterminate {
        pub effect_id: EffectId,
        pub kind: EffectKind,
    }

    pub struct TurnCompleted {
        pub usage: Usage,
        pub duration_ms: u64,
        pub commit_sha: Option<CommitSha>,
    }

    pub struct TurnFailed {
        pub reason: FailureReason,
        pub message: String,
        /// The turn's uncommitted work, if it had any.
        pub shelf_sha: Option<CommitSha>,
    }

    /// A failed turn's work, which could not be shelved when it failed.
    pub struct TurnShelved {
        pub shelf_sha: CommitSha,
    }

    /// A turn that carries a failed one on has its work back in the workspace.
    pub struct TurnUnshelved {
        pub shelf_shas: Vec<CommitSha>,
    }

    pub struct CheckResult {
        pub name: CheckName,
        pub outcome: CheckOutcome,
        pub output: String,
        /// The page as it was when the check failed.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub picture: Option<Image>,
        /// What is worth mending, and fails nothing.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub advice: Vec<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub tried: Vec<Tried>,
        /// It failed only in ways that came with the project's import, and so bars nothing.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub is_old_failure: bool,
        /// A digest of each problem, where an old failure is first recorded.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub findings: Vec<String>,
    }

    /// A page that the tour saw, or a flow. A flow that was skipped is `absent`.
    pub struct Tried {
        pub title: String,
        pub outcome: CheckOutcome,
        pub picture: Option<Image>,
    }

    pub struct VerificationCompleted {
        pub job_id: JobId,
        pub checks: Vec<CheckResult>,
    }

    pub struct JobCheckpointed {
        pub job_id: JobId,
        pub commit_sha: CommitSha,
    }

    pub struct JobPaused {
        pub job_id: JobId,
        pub reason: PauseReason,
    }

    /// Something that the job needs has failed in a way that may pass.
    pub struct JobWaiting {
        pub job_id: JobId,
        pub cause: WaitCause,
        pub text: String,
        pub retry_at: DateTime<Utc>,
        /// A try that fails after this is the last.
        pub give_up_at: DateTime<Utc>,
    }

    pub struct JobCompleted {
        pub job_id: JobId,
        pub outcome: JobOutcome,
    }

    pub struct PreviewReady {
        pub url: String,
        pub port: u16,
    }

    pub struct PreviewStopped {}

    pub struct SystemNotice {
        pub level: NoticeLevel,
        pub text: String,
        pub code: NoticeCode,
    }
}

/// The first release did not log this limit.
fn first_release_max_repairs() -> u32 {
    3
}

impl UserMessage {
    /// A message with nothing attached, for a job that stands by itself.
    pub fn new(job_id: JobId, text: String, author: Option<Author>, model: String, payer: Payer) -> Self {
        Self {
            text,
            job_id,
            model,
            request_key: None,
            mode: PolicyMode::Auto,
            accepted_plan: None,
            payer,
            images: Vec::new(),
            references: Vec::new(),
            merges: None,
            continues: None,
            part: None,
            is_review: false,
            briefing: None,
            author,
        }
    }
}

impl VerificationCompleted {
    pub fn failure(&self) -> Option<&CheckResult> {
        self.checks.iter().find(|check| check.is_a_bar())
    }
}

impl CheckResult {
    pub fn new(name: CheckName, outcome: CheckOutcome, output: impl Into<String>) -> Self {
        Self {
            name,
            outcome,
            output: output.into(),
            picture: None,
            advice: Vec::new(),
            tried: Vec::new(),
            is_old_failure: false,
            findings: Vec::new(),
        }
    }

    /// Whether it keeps the commit from being a checkpoint.
    pub fn is_a_bar(&self) -> bool {
        self.outcome == CheckOutcome::Failed && !self.is_old_failure
    }
}

impl From<&RequestedTool> for ToolCall {
    fn from(tool: &RequestedTool) -> Self {
        Self { tool_call_id: tool.tool_call_id.clone(), tool_name: tool.tool_name.clone(), input: tool.input.clone() }
    }
}
