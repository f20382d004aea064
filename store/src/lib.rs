//! All of Siesta's SQL. The compiler checks each query against the schema, as `.sqlx` describes it.
//! The store enforces the log's rules, and knows nothing of what a job does.

mod access;
mod accounts;
mod addresses;
mod append;
mod branches;
mod channels;
mod charges;
mod claims;
mod deliveries;
mod derived;
mod draft;
mod env;
mod feed;
mod group_commit;
mod group_read;
mod holds;
mod invitations;
mod jobs;
mod limits;
mod live;
mod log;
mod members;
mod packs;
mod plans;
mod policy;
mod projects;
mod publisher;
mod remotes;
mod resets;
mod sandbox_waits;
mod sandboxes;
mod saved_models;
mod saves;
mod sealer;
mod secret;
mod sessions;
mod site_addresses;
mod sites;
mod tokens;
mod users;

use std::time::Duration;

use sha2::{Digest, Sha256};
use sqlx::{
    Connection, PgConnection, PgPool,
    postgres::{PgConnectOptions, PgPoolOptions},
};

pub use access::OtherAccess;
pub use accounts::{Credential, Identity};
pub use append::{Epoch, SessionTx};
pub use branches::Branch;
pub use channels::{ChannelRow, Target};
pub use charges::Allowance;
pub use claims::Claim;
pub use deliveries::Delivery;
pub use env::{Env, FormerEnv, SealedEnv, scoped_name, split_scope};
pub use feed::{Feed, Tail};
pub use holds::Committed;
pub use invitations::Invitation;
pub use jobs::OpenJob;
pub use limits::{Rate, UserLimits};
pub use live::{
    AppEpoch, AppRow, Change, ChangeEnd, ChangeRow, DataBackup, DataFile, DataSummary, Health, LogEntry, Reservation,
    Ticket, Watched,
};
pub use log::StoredEvent;
pub use members::Member;
pub use packs::{PackKind, PackRecord};
pub use plans::RunningPlan;
pub use projects::ProjectRow;
pub use publisher::Topic;
pub use remotes::{DuePush, RemoteChange, SavedLogin, SavedRemote};
pub use resets::Reset;
pub use sandbox_waits::Capacity;
pub use sandboxes::{SandboxInUse, SandboxRow, SandboxState, Snapshot};
pub use saved_models::SavedModel;
pub use saves::{BackupHold, DueSave, SaveGrant, SaveLease, Saved};
pub use sealer::Sealer;
pub use secret::{MovedEnv, SecretCheck};
pub use sessions::{RunningSandbox, SessionRow};
pub use site_addresses::{SiteAddress, SiteRow};
pub use sites::{Release, SiteFile};
pub use tokens::ApiToken;
pub use users::User;

/// How long silence must last before a worker is presumed dead.
pub const LEASE: Duration = Duration::from_secs(6);

const MAX_CONNECTIONS: u32 = 16;
const TRUSTED_WHILE_IDLE: Duration = Duration::from_millis(250);
/// A frozen or cut-off process must not hold a session's lock for ever. And Postgres would plan any statement that takes
/// an array anew each time, which costs more than running it.
const CONNECTION_SETTINGS: &str =
    "SET idle_in_transaction_session_timeout = '5s'; SET plan_cache_mode = force_generic_plan";

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("not found")]
    NotFound,
    #[error("the key {0} was already used for other content")]
    Conflict(String),
    #[error("another worker has taken this session over")]
    Fenced,
    #[error("the log is not as this process remembered it")]
    Stale,
    #[error("a job is running")]
    Busy,
    #[error("an account has that email already")]
    EmailTaken,
    #[error("another app has that name or domain")]
    AddressTaken,
    #[error("that invitation cannot be used")]
    NotInvited,
    #[error("the user's access was taken back meanwhile")]
    AccessEnded,
    #[error(
        "LISTEN delivers nothing, so events would reach nobody in time. Connect directly, or through a pooler in \
         session mode"
    )]
    NoNotifications,
    #[error("refused: {0}")]
    Refused(&'static str),
    #[error("stored data cannot be read: {0}")]
    Unreadable(String),
    #[error("a saved model key cannot be decrypted: the secret has changed since it was saved")]
    Unsealable,
    #[error("Postgres: {0}{advice}", advice = advice_for(.0))]
    Database(#[from] sqlx::Error),
    #[error("migrating the database: {0}")]
    Migration(#[from] sqlx::migrate::MigrateError),
}

impl StoreError {
    /// Whether Postgres is down, busy or out of room. A query that it finds wrong will stay wrong.
    pub fn is_outage(&self) -> bool {
        use sqlx::Error::{Database, Io, PoolClosed, PoolTimedOut, Protocol, Tls, WorkerCrashed};
        // The classes of SQLSTATE for connections, a standby or an idle transaction, deadlocks, resources, locks, a
        // shutdown, and the server's own disk.
        const TRANSIENT: [&str; 7] = ["08", "25", "40", "53", "55", "57", "58"];
        match self {
            Self::Database(Database(refusal)) => {
                refusal.code().is_some_and(|code| TRANSIENT.iter().any(|class| code.starts_with(class)))
            }
            Self::Database(error) => {
                matches!(error, Io(_) | Tls(_) | Protocol(_) | PoolTimedOut | PoolClosed | WorkerCrashed)
            }
            _ => false,
        }
    }
}

pub type Result<T, E = StoreError> = std::result::Result<T, E>;

/// What came of renewing a lease.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lease {
    Held,
    Lost,
}

impl Lease {
    fn after_renewing(rows: u64) -> Self {
        if rows == 0 { Self::Lost } else { Self::Held }
    }
}

/// What came of a change that is made only if its row is still as the caller last saw it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Transition {
    Made,
    Stale,
}

impl Transition {
    fn after_updating(rows: u64) -> Self {
        if rows == 0 { Self::Stale } else { Self::Made }
    }
}

#[derive(Debug, Clone)]
pub struct Store {
    pool: PgPool,
    publisher: publisher::Publisher,
    group_commit: group_commit::GroupCommit,
    tips: append::Tips,
}

impl Store {
    /// Connects and brings the schema up to date. Any number of processes may do so at once.
    pub async fn connect(url: &str) -> Result<Self> {
        let pool = PgPoolOptions::new()
            .max_connections(MAX_CONNECTIONS)
            .acquire_timeout(Duration::from_secs(5))
            // Asking each time would double the round trips.
            .test_before_acquire(false)
            .before_acquire(|connection, pooled| {
                Box::pin(async move { Ok(pooled.idle_for < TRUSTED_WHILE_IDLE || connection.ping().await.is_ok()) })
            })
            .after_connect(|connection, _| {
                Box::pin(async move { sqlx::raw_sql(CONNECTION_SETTINGS).execute(connection).await.map(drop) })
            })
            .connect_with(connect_options(url)?)
            .await?;
        // First, as the migrations' lock is not safe either where this fails.
        publisher::require_delivery(&pool).await?;
        // A process of the previous release must still start while the next is rolled out.
        sqlx::migrate!().set_ignore_missing(true).run(&pool).await?;
        let publisher = publisher::Publisher::start(pool.clone());
        let group_commit = group_commit::GroupCommit::start(pool.clone(), publisher.clone());
        Ok(Self { pool, publisher, group_commit, tips: Default::default() })
    }

    /// Whether the database takes connections. Changes nothing in it.
    pub async fn answers(url: &str) -> bool {
        let Ok(options) = connect_options(url) else { return false };
        match PgConnection::connect_with(&options).await {
            Ok(connection) => connection.close().await.is_ok(),
            Err(_) => false,
        }
    }

    pub async fn ping(&self) -> Result<()> {
        self.pool.acquire().await?.ping().await?;
        Ok(())
    }
}

/// PgBouncer refuses a client that sends `extra_float_digits`. It only affects numbers as text, and ours come as
/// binary.
fn connect_options(url: &str) -> Result<PgConnectOptions> {
    Ok(url.parse::<PgConnectOptions>()?.extra_float_digits(None))
}

/// A pooler with no connection to spare says nothing, and only makes its client wait.
fn advice_for(error: &sqlx::Error) -> String {
    match error {
        sqlx::Error::PoolTimedOut => {
            format!(" (behind PgBouncer, default_pool_size must be {MAX_CONNECTIONS} for each process of Siesta)")
        }
        _ => String::new(),
    }
}

fn unreadable(error: impl std::fmt::Display) -> StoreError {
    StoreError::Unreadable(error.to_string())
}

fn commit_sha(text: String) -> Result<siesta_events::CommitSha> {
    text.try_into().map_err(unreadable)
}

fn stored_choice<T: serde::de::DeserializeOwned>(name: String) -> Result<T> {
    serde_json::from_value(name.into()).map_err(unreadable)
}

fn choice_name(choice: impl serde::Serialize) -> String {
    serde_json::json!(choice).as_str().unwrap_or_default().into()
}

fn require_found(rows: u64) -> Result<()> {
    if rows == 0 { Err(StoreError::NotFound) } else { Ok(()) }
}

/// Only this hash of a token or a code is stored.
fn hash(token: &str) -> Vec<u8> {
    Sha256::digest(token).to_vec()
}

fn random_hex<const BYTES: usize>() -> String {
    hex::encode(random_bytes::<BYTES>())
}

fn random_bytes<const BYTES: usize>() -> [u8; BYTES] {
    let mut bytes = [0; BYTES];
    ring::rand::SecureRandom::fill(&ring::rand::SystemRandom::new(), &mut bytes).expect("the kernel gives randomness");
    bytes
}
