//! The bodies of the routes that bring a project in, set its environment, publish it, and pull and push it.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use siesta_events::{CommitSha, EnvScope, JobId, ProjectId, Seq, SessionId};
use ts_rs::TS;
use utoipa::ToSchema;

requests! {
    pub struct GitImport {
        /// `https://` or `http://`.
        pub url: String,
        /// For a private repository.
        pub token: Option<String>,
        /// Store the token, encrypted, for later pulls and pushes.
        pub keep_token: Option<bool>,
        pub name: Option<String>,
    }

    pub struct GitRemoteChanges {
        pub url: Option<String>,
        pub branch: Option<String>,
        /// It is stored encrypted. `null` forgets it.
        #[serde(default, deserialize_with = "super::given")]
        #[ts(as = "Option<String>")]
        pub token: Option<Option<String>>,
        /// Push each checkpoint of one session.
        pub auto_push: Option<bool>,
        /// That session. Left out, the project's first.
        pub session_id: Option<SessionId>,
    }

    pub struct PullRequest {
        /// Left out, the project's remote.
        pub url: Option<String>,
        /// Left out, the one that is remembered for that URL, or else the remote's default.
        pub branch: Option<String>,
        /// Left out, the one that is kept for that URL.
        pub token: Option<String>,
        /// Store the token, encrypted.
        pub keep_token: Option<bool>,
        /// If the branch conflicts with the session, the job is a paid build in which the agent resolves that.
        pub resolve: Option<bool>,
        /// `provider/name`, for `resolve`. Left out, the caller's default.
        pub model: Option<String>,
        /// An earlier pull. What that fetched is merged, and the remote is not asked.
        pub job_id: Option<JobId>,
    }

    pub struct PushRequest {
        /// Left out, the project's remote.
        pub url: Option<String>,
        /// Left out, the one that is kept for that URL.
        pub token: Option<String>,
        /// Store the token, encrypted.
        pub keep_token: Option<bool>,
        /// Left out, `main` if `url` is given, and otherwise the remembered one.
        pub branch: Option<String>,
        /// Push even if that gives the remote a file with secrets.
        pub allow_secrets: Option<bool>,
    }

    pub struct PublishRequest {
        /// A checkpoint of this session. Left out, its latest.
        pub commit_sha: Option<CommitSha>,
    }

    pub struct SiteChange {
        pub release_id: JobId,
        /// Go ahead with a release that is held, and lose what it was held for.
        pub accept_loss: Option<bool>,
    }

    pub struct EnvChanges {
        /// `null` removes one. Those that are not named stay.
        pub values: Option<BTreeMap<String, Option<String>>>,
        /// Names whose former values need not be hidden any more.
        pub forget: Option<Vec<String>>,
        /// Where `values` apply. Left out, `both`. A value for one side counts before one for both.
        pub scope: Option<EnvScope>,
    }
}

replies! {
    pub struct Imported {
        pub project_id: ProjectId,
        pub session_id: SessionId,
        /// The job that installs and checks it.
        pub job_id: JobId,
        pub seq: Seq,
    }

    #[derive(Default)]
    pub struct GitRemote {
        /// Without credentials. `null` while the project has no remote.
        pub url: Option<String>,
        pub branch: Option<String>,
        pub has_token: bool,
        pub auto_push: bool,
        /// The session whose checkpoints are pushed by themselves.
        pub session_id: Option<SessionId>,
    }

    pub struct Pushed {
        pub url: String,
        pub branch: String,
        pub commit_sha: CommitSha,
    }

    pub struct Release {
        pub release_id: JobId,
        pub commit_sha: CommitSha,
        pub created_at: DateTime<Utc>,
        pub has_server: bool,
    }

    pub struct Site {
        /// `null` while nothing is published, as is `releaseId`. It changes only when its owner changes it.
        pub url: Option<String>,
        pub release_id: Option<JobId>,
        /// Newest first.
        pub releases: Vec<Release>,
        /// When the environment values that a release is built with last changed, if that is known.
        pub values_changed_at: Option<DateTime<Utc>>,
    }

    pub struct Address {
        pub url: String,
    }

    pub struct EnvNames {
        /// Those that the preview and the live app both get.
        pub names: Vec<String>,
        pub preview_names: Vec<String>,
        pub live_names: Vec<String>,
        /// Those with a value that was replaced or removed, and is still kept out of logs and commits.
        pub former_names: Vec<String>,
    }

    pub struct SecretFile {
        pub path: String,
        /// The variables that it gives a value. A private key has no name.
        pub names: Vec<String>,
        /// If so, a zip has it. A bundle and a push have it either way.
        pub in_latest_commit: bool,
    }

    pub struct Secrets {
        pub files: Vec<SecretFile>,
        /// The environment values that were logged before they were set.
        pub in_ledger: Vec<String>,
    }
}

impl std::fmt::Display for SecretFile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&siesta_commands::secrets::describe(&self.path, &self.names, self.in_latest_commit))
    }
}
