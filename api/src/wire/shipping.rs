//! The bodies of the routes that bring a project in, set its environment, publish it and push it.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use siesta_events::{CommitSha, JobId, ProjectId, Seq, SessionId};
use ts_rs::TS;
use utoipa::ToSchema;

requests! {
    pub struct GitImport {
        /// `https://` or `http://`.
        pub url: String,
        /// For a private repository. It is not stored.
        pub token: Option<String>,
        pub name: Option<String>,
    }

    pub struct PushRequest {
        pub url: String,
        /// It is not stored.
        pub token: Option<String>,
        /// Left out, `main`.
        pub branch: Option<String>,
    }

    pub struct PublishRequest {
        /// A checkpoint of this session. Left out, its latest.
        pub commit_sha: Option<CommitSha>,
    }

    pub struct SiteChange {
        pub release_id: JobId,
    }

    pub struct EnvChanges {
        /// `null` removes one. Those that are not named stay.
        pub values: BTreeMap<String, Option<String>>,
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

    pub struct Pushed {
        pub url: String,
        pub branch: String,
        pub commit_sha: CommitSha,
    }

    pub struct Release {
        pub release_id: JobId,
        pub commit_sha: CommitSha,
        pub created_at: DateTime<Utc>,
    }

    pub struct Site {
        /// `null` while nothing is published, as is `releaseId`. Otherwise it is always the same.
        pub url: Option<String>,
        pub release_id: Option<JobId>,
        /// Newest first.
        pub releases: Vec<Release>,
    }

    pub struct EnvNames {
        pub names: Vec<String>,
    }
}
