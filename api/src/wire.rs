//! The bodies of requests and replies. The OpenAPI document and the browser's types are made from these.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use siesta_events::{ChangeType, CommitSha, JobId, JobOutcome, JobView, ProjectId, Seq, SessionId, UserId};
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

requests! {
    pub struct NewProject {
        pub name: Option<String>,
    }

    pub struct ProjectChanges {
        pub name: Option<String>,
        /// Whether a model call lost in a crash may be replaced while nobody watches.
        pub unattended_retries: Option<bool>,
    }

    pub struct NewTurn {
        pub message: String,
        /// `provider/name`. Left out, the default model is used.
        pub model: Option<String>,
    }

    pub struct CancelRequest {
        /// Left out, the open job is cancelled.
        pub job_id: Option<JobId>,
    }

    pub struct TokenSignIn {
        pub token: String,
    }

    pub struct NewModel {
        /// `provider/name`.
        pub model: String,
        /// Left out, the key already saved for this provider and address is used, if any.
        pub key: Option<String>,
        /// Only the operator may set it.
        pub url: Option<String>,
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

    pub struct Me {
        pub user_id: UserId,
        pub operator: bool,
        /// For the operator: a job's workflow is at this address followed by `/job-<jobId>`.
        pub temporal_workflows_url: Option<String>,
        pub max_message_bytes: usize,
        pub version: String,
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
        pub updated_at: DateTime<Utc>,
        /// Whether it has a sandbox. If not, it is put away.
        pub running: bool,
        pub busy: bool,
        pub paused: bool,
        pub last_outcome: Option<JobOutcome>,
        pub screenshot_url: Option<String>,
        pub unattended_retries: bool,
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
        /// The `user.message`'s.
        pub seq: Seq,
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
        /// The end of a saved key.
        pub key_hint: Option<String>,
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
