//! The bodies of the routes for a site's address, a live app, and an app's data.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use siesta_events::{JobId, SiteAccess};
use ts_rs::TS;
use utoipa::ToSchema;

use super::given;

requests! {
    pub struct SiteSettingsChanges {
        pub access: Option<SiteAccess>,
        /// It is needed when `access` first becomes `password`. A new one shuts out those who gave the old.
        pub password: Option<String>,
        /// `null` removes it.
        #[serde(default, deserialize_with = "given")]
        #[ts(as = "Option<String>")]
        pub name: Option<Option<String>>,
        /// `null` removes it.
        #[serde(default, deserialize_with = "given")]
        #[ts(as = "Option<String>")]
        pub domain: Option<Option<String>>,
    }

    pub struct LiveChanges {
        /// All that the app may reach, each as `host` or `host:port`.
        pub hosts: Vec<String>,
    }

    pub struct DataRestore {
        pub at: DateTime<Utc>,
    }
}

replies! {
    pub struct SiteSettings {
        /// The address to send, once something is published.
        pub url: String,
        pub access: SiteAccess,
        /// Like `domain`, it leads to the app only while `access` is not `link`.
        pub name: Option<String>,
        pub domain: Option<String>,
        /// The address that a name gives, with `NAME` in its place.
        pub name_pattern: String,
        /// Whether `url` works only on the computer that runs Siesta.
        pub is_local: bool,
        /// That computer's address on its own network. Only an admin is told.
        pub network_address: Option<String>,
    }

    pub struct Live {
        /// `null` if the project has never been published with a server.
        pub app: Option<LiveApp>,
    }

    pub struct LiveApp {
        pub is_awake: bool,
        /// What is wrong just now, in a sentence.
        pub trouble: Option<String>,
        pub data_bytes: u64,
        pub data_files: u64,
        pub max_data_bytes: u64,
        pub has_admin_link: bool,
        pub can_send_mail: bool,
        pub hosts: Vec<String>,
        pub tasks: Vec<ScheduledTask>,
        pub held: Option<HeldRelease>,
        /// The data cannot be taken back further than this.
        pub earliest_data: Option<DateTime<Utc>>,
        /// Newest first. Going back to the one that a restore made undoes that restore.
        pub backups: Vec<DataBackup>,
    }

    pub struct ScheduledTask {
        pub name: String,
        pub cron: String,
        pub timezone: Option<String>,
    }

    /// A release that waits for its owner, because it would lose data.
    pub struct HeldRelease {
        pub release_id: JobId,
        /// Each is a sentence.
        pub losses: Vec<String>,
    }

    /// The data as it was just before a release or a restore.
    pub struct DataBackup {
        pub at: DateTime<Utc>,
        pub is_before_restore: bool,
    }

    pub struct DataRestored {
        /// The data is now as it was at this time, which is the latest kept one that is not after the one asked for.
        pub restored_to: DateTime<Utc>,
        /// Restore to this time to undo it.
        pub undo_at: DateTime<Utc>,
    }

    pub struct LiveLog {
        /// Oldest first.
        pub entries: Vec<LiveLogEntry>,
    }

    pub struct LiveLogEntry {
        pub id: i64,
        pub at: DateTime<Utc>,
        pub is_error: bool,
        pub text: String,
    }

    pub struct Databases {
        pub databases: Vec<Database>,
    }

    pub struct Database {
        /// Relative to `DATA_DIR`.
        pub path: String,
        pub tables: Vec<DataTable>,
    }

    pub struct DataTable {
        pub name: String,
        pub rows: u64,
    }

    /// Up to 100 rows. A long value is cut short.
    pub struct DataRows {
        pub columns: Vec<String>,
        pub rows: Vec<Vec<Option<String>>>,
        pub total: u64,
    }

    pub struct Outbox {
        /// Newest first.
        pub mails: Vec<OutboxMail>,
    }

    pub struct OutboxMail {
        pub to: Vec<String>,
        pub subject: String,
        pub text: String,
        pub at: DateTime<Utc>,
    }
}
