//! What is kept about a published app beside the log. These are stored formats, and some are the API's too.

use serde::{Deserialize, Serialize};
use ts_rs::TS;
use utoipa::ToSchema;

/// Who may open a published app. `link`: only those who have its secret address.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum SiteAccess {
    Link,
    Public,
    Password,
}

/// Where an environment value applies. The checks and the model's commands count as the preview.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum EnvScope {
    #[default]
    Both,
    Preview,
    Live,
}

/// What a release has if it is run, and not just served.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ServerRelease {
    /// The shell command that starts it.
    pub command: String,
    /// The content ids of the parts of its `.tar.gz`, in order.
    pub archive: Vec<String>,
    pub tasks: Vec<Task>,
}

/// A request that an app wants made of itself at set times.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub name: String,
    pub cron: String,
    pub timezone: Option<String>,
    pub path: String,
}

/// Something that a release would take out of the live data.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Loss {
    /// It says what is lost, and not how much.
    pub id: String,
    pub text: String,
}

/// A `host:port` that a live app may reach.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ApprovedHost {
    pub host: String,
    pub by_operator: bool,
}

/// Where a live app's sandbox stands. Only one that is `awake` can hold anything that is not saved.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AppState {
    Gone,
    Starting,
    Awake,
    Stopping,
    Asleep,
}

/// Why an app is to go to sleep.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SleepCause {
    Idle,
    /// Its host is about to go, so it sleeps even if it is in use, and wakes on another.
    Moving,
    /// Its owner has more apps awake than one whose app waits for room, so it sleeps even if it is in use.
    GivingWay,
}

/// How far a release, or a restore of the data, has got.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeState {
    Asked,
    /// The release has run on a copy of the data.
    Tried,
    /// The release may have touched the data itself, though no visitor has been let in.
    Switching,
    Done,
    /// It would lose data, and waits for its owner.
    Held,
    Failed,
}

impl ChangeState {
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Done | Self::Held | Self::Failed)
    }
}
