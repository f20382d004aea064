//! The bodies of requests and replies. The OpenAPI document and the browser's types are made from these.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use siesta_events::{
    ChangeType, CommitSha, CostSource, EffectId, GivenPrice, JobId, JobOutcome, JobView, Payer, PolicyMode, ProjectId,
    Role, Seq, SessionId, payload::Reference,
};
use ts_rs::TS;
use utoipa::ToSchema;

macro_rules! requests {
    ($($item:item)*) => {$(
        #[derive(Debug, Serialize, Deserialize, TS, ToSchema)]
        #[serde(rename_all = "camelCase", deny_unknown_fields)]
        #[ts(optional_fields = nullable)]
        $item
    )*};
}

macro_rules! replies {
    ($($item:item)*) => {$(
        #[derive(Debug, Serialize, Deserialize, TS, ToSchema)]
        #[serde(rename_all = "camelCase")]
        $item
    )*};
}

mod accounts;
mod live;
mod members;
mod notifications;
mod plans;
mod shipping;

pub use accounts::*;
pub use live::*;
pub use members::*;
pub use notifications::*;
pub use plans::*;
pub use shipping::*;

/// Tells a `null` from a key that was left out.
fn given<'de, D: serde::Deserializer<'de>, T: Deserialize<'de>>(value: D) -> Result<Option<Option<T>>, D::Error> {
    Option::deserialize(value).map(Some)
}

requests! {
    pub struct NewProject {
        pub name: Option<String>,
    }

    pub struct ProjectChanges {
        pub name: Option<String>,
        /// Whether a model call lost in a crash may be replaced while nobody watches.
        pub unattended_retries: Option<bool>,
        /// For messages that name none.
        pub mode: Option<PolicyMode>,
        /// `null` removes the cap.
        #[serde(default, deserialize_with = "given")]
        #[ts(as = "Option<f64>")]
        pub job_cap_usd: Option<Option<f64>>,
        /// Over all of the project's sessions. `null` removes the cap.
        #[serde(default, deserialize_with = "given")]
        #[ts(as = "Option<f64>")]
        pub project_cap_usd: Option<Option<f64>>,
    }

    pub struct NewTurn {
        pub message: String,
        /// `provider/name`. Left out, the default model is used.
        pub model: Option<String>,
        /// Left out, the project's mode.
        pub mode: Option<PolicyMode>,
        /// Hand it to the running turn, which keeps its model and mode. With none running, it is sent as usual.
        pub steer: Option<bool>,
        /// At most 4. A message that has any, or any references, is never a steer.
        pub images: Option<Vec<AttachedImage>>,
        /// At most 10.
        pub references: Option<Vec<Reference>>,
    }

    pub struct AttachedImage {
        /// From uploading it.
        pub image_id: String,
        pub name: String,
    }

    pub struct QueuedEdit {
        pub job_id: JobId,
        pub message: String,
    }

    pub struct PlanAcceptance {
        /// The job that proposed it.
        pub job_id: JobId,
        /// For carrying it out. Left out, the project's mode, or `auto` if that is `plan`.
        pub mode: Option<PolicyMode>,
    }

    pub struct ApprovalAnswer {
        pub tool_call_id: EffectId,
        pub approve: bool,
        /// For the model, with a denial.
        pub note: Option<String>,
    }

    pub struct RestoreRequest {
        /// Any commit or shelf of the project.
        pub commit_sha: CommitSha,
    }

    pub struct FileEdit {
        pub path: String,
        pub content: String,
        /// The commit that was read. If the session has moved on from it, the edit is refused.
        pub base_commit: Option<CommitSha>,
    }

    pub struct BranchRequest {
        pub seq: Seq,
    }

    pub struct CancelRequest {
        /// Left out, the open job is cancelled.
        pub job_id: Option<JobId>,
    }

    pub struct ModelSharing {
        pub model: String,
        pub shared: bool,
    }

    pub struct NewModel {
        /// `provider/name`.
        pub model: String,
        /// Left out, the key already saved for this provider and address is used, if any.
        pub key: Option<String>,
        /// Only the operator may set it. Left out, a saved model keeps its address.
        pub url: Option<String>,
        /// For an Anthropic key that spans workspaces.
        pub workspace_id: Option<String>,
        /// Left out, a saved model keeps the price that it was given. `null` removes that.
        #[serde(default, deserialize_with = "given")]
        #[ts(as = "Option<GivenPrice>")]
        pub price: Option<Option<GivenPrice>>,
    }
}

replies! {
    /// An RFC 9457 problem document.
    pub struct ProblemDocument {
        pub r#type: String,
        pub title: String,
        pub status: u16,
        /// Stable, for programs.
        pub code: String,
        /// For people: the cause, and what to do.
        pub detail: String,
    }

    pub struct ProjectCreated {
        pub project_id: ProjectId,
        pub session_id: SessionId,
    }

    pub struct Project {
        pub project_id: ProjectId,
        /// The project's first session.
        pub session_id: SessionId,
        pub name: String,
        pub created_at: DateTime<Utc>,
        /// When a job was last at work in it.
        pub updated_at: DateTime<Utc>,
        /// Whether it has a sandbox. If not, it is put away.
        pub running: bool,
        pub busy: bool,
        /// A job or a plan waits for an answer.
        pub paused: bool,
        pub published: bool,
        pub last_outcome: Option<JobOutcome>,
        /// Whether the job of `lastOutcome` was abandoned because someone stopped it.
        pub last_stopped: bool,
        /// Why that job failed, if it did.
        pub last_cause: Option<String>,
        pub screenshot_url: Option<String>,
        pub unattended_retries: bool,
        pub mode: PolicyMode,
        pub job_cap_usd: Option<f64>,
        pub project_cap_usd: Option<f64>,
        /// Over all of its sessions, as far as prices are known.
        pub spent_usd: f64,
        /// The caller's.
        pub role: Role,
        /// The operator may have none.
        pub owner_email: Option<String>,
    }

    pub struct Branch {
        pub session_id: SessionId,
        /// `null` for the project's first session, as is `sourceSeq`.
        pub source_session_id: Option<SessionId>,
        pub source_seq: Option<Seq>,
        pub created_at: DateTime<Utc>,
        pub updated_at: DateTime<Utc>,
        pub last_outcome: Option<JobOutcome>,
    }

    pub struct BranchList {
        pub sessions: Vec<Branch>,
    }

    pub struct Branched {
        pub session_id: SessionId,
    }

    pub struct Commit {
        pub commit_sha: CommitSha,
        pub message: String,
        pub created_at: DateTime<Utc>,
    }

    pub struct CommitList {
        pub commits: Vec<Commit>,
    }

    pub struct SentRequest {
        pub call_id: EffectId,
        pub model: String,
        /// The SHA-256 that was recorded when it was sent.
        pub request_hash: String,
        /// Whether `body` has that hash.
        pub matches: bool,
        /// The provider's JSON, as text.
        pub body: String,
    }

    pub struct ProjectList {
        pub projects: Vec<Project>,
    }

    pub struct Session {
        pub session_id: SessionId,
        pub project_id: ProjectId,
        pub head: Seq,
        pub commit_sha: CommitSha,
        /// `null` while the session is put away.
        pub preview_url: Option<String>,
    }

    pub struct JobList {
        pub jobs: Vec<JobView>,
    }

    pub struct TurnAccepted {
        pub job_id: JobId,
        /// Of the event that it became.
        pub seq: Seq,
        /// Whether it was handed to that job's running turn, and is no job of its own.
        pub steered: bool,
    }

    pub struct Cancelling {
        /// `null` if no job was open.
        pub job_id: Option<JobId>,
    }

    pub struct FileEntry {
        pub path: String,
        pub size: u64,
    }

    pub struct FileList {
        pub commit_sha: CommitSha,
        pub files: Vec<FileEntry>,
    }

    pub struct FileDiff {
        pub path: String,
        pub change_type: ChangeType,
        /// Unified. For a binary, lock or very large file, a one-line summary.
        pub diff: String,
    }

    pub struct CommitDiff {
        pub commit_sha: CommitSha,
        pub files: Vec<FileDiff>,
    }

    pub struct ModelChoice {
        /// `provider/name`.
        pub model: String,
        /// Whether the user saved it, and so may remove it. The others come from the server's settings.
        pub saved: bool,
        /// Whether everyone may call it within their allowance.
        pub shared: bool,
        /// The end of a saved key.
        pub key_hint: Option<String>,
        pub payer: Payer,
        /// The address that it was saved with, if any.
        pub url: Option<String>,
        /// The price that it was saved with, if any.
        pub given_price: Option<GivenPrice>,
        /// What its calls are counted at. `null` if it cannot be called.
        pub price: Option<ModelPrice>,
    }

    /// US dollars per million tokens.
    pub struct ModelPrice {
        pub input: f64,
        pub output: f64,
        pub source: CostSource,
    }

    pub struct ProviderChoice {
        pub provider: String,
        pub label: String,
        pub needs_key: bool,
        pub default_url: Option<String>,
        /// Names without the provider, best first.
        pub suggested_models: Vec<String>,
    }

    pub struct Demo {
        pub model: String,
        /// The only message that the scripted model answers, and only as a project's first.
        pub prompt: String,
    }

    pub struct ModelList {
        /// `null` until a model is set up.
        pub default_model: Option<String>,
        pub models: Vec<ModelChoice>,
        pub providers: Vec<ProviderChoice>,
        pub demo: Demo,
    }

    pub struct OllamaModels {
        pub reachable: bool,
        /// Names without the provider.
        pub models: Vec<String>,
    }
}
