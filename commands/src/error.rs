//! Why a command was refused. Each message is for the person who asked.

use std::time::Duration;

use siesta_agent::models::{Provider, SetupError, demo};
use siesta_events::{Decision, Seq};
use siesta_history::HistoryError;
use siesta_store::StoreError;

use crate::{DispatchError, MAX_EDIT_BYTES, MAX_MESSAGE_BYTES};

pub type Result<T, E = CommandError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum CommandError {
    /// The caller may see the project, but their role does not allow this.
    #[error("{0}")]
    NotAllowed(&'static str),
    #[error("{0}")]
    InvalidMember(&'static str),
    #[error("There is no such {0}.")]
    NotFound(&'static str),
    #[error("A job is running. Wait for it, or stop it first.")]
    Busy,
    #[error("This Idempotency-Key was already used for another request.")]
    KeyReused,
    #[error(
        "This is too long: a message may hold at most {MAX_MESSAGE_BYTES} bytes, and an edited file {MAX_EDIT_BYTES}."
    )]
    TooLong,
    #[error("There have been too many {what}.")]
    RateLimited { what: &'static str, wait: Duration },
    #[error("Your limit of sessions at work or open is {0}. Wait for one of them, or put one away.")]
    TooManySandboxes(u32),
    #[error("A name is one line of 1 to {0} characters.")]
    InvalidName(usize),

    #[error("The message is empty. Say what to build or change.")]
    EmptyMessage,
    #[error("That is not a queued message any more. Send a new one.")]
    NotQueued,
    #[error("That job has proposed no plan.")]
    NoPlan,
    #[error("That plan has been replaced by a later one. Accept that.")]
    ReplacedPlan,
    #[error("A plan is carried out in `auto` or `ask` mode.")]
    PlanInPlanMode,
    #[error("This session has no open plan.")]
    NoOpenPlan,
    #[error("{0}")]
    InvalidPlan(String),
    #[error("Milestone {0} has been begun, so it must stay as it is. Read the plan again.")]
    StalePlan(usize),
    #[error(
        "There is no failed turn to carry on. It must be the session's latest work, and a merge is begun again with a pull."
    )]
    NothingToContinue,
    #[error("A second look is for an app whose latest commit has passed its checks.")]
    NotVerified,
    #[error("{0}")]
    InvalidChannel(String),
    #[error("This request has been {0} already.")]
    AlreadyAnswered(Decision),
    #[error("Its job has been stopped.")]
    JobStopped,

    #[error(
        "No model is set up. Add one in the web app, or start Siesta with SIESTA_MODEL and SIESTA_MODEL_KEY set, such as \
         SIESTA_MODEL=anthropic/{}. To see Siesta work without one, run the scripted demo: siesta build \"{}\"",
        Provider::Anthropic.facts().suggested_models[0],
        demo::PROMPT
    )]
    NoModel,
    #[error(
        "The demo's replies are scripted, so it answers only \"{}\", as a new project's first message.",
        demo::PROMPT
    )]
    DemoOnly,
    #[error("{0}")]
    AllowanceSpent(String),

    #[error("This path cannot be edited: {0}.")]
    InvalidPath(String),
    #[error(
        "Line {line} holds the {value}, which is never committed. Read it from the environment. A former value that is no \
         secret can be forgotten under Environment values."
    )]
    HoldsEnvValue { line: usize, value: String },
    #[error("The project has changed since this file was read. Read it again.")]
    StaleEdit,
    #[error("Only a commit whose checks passed in this session can be published.")]
    NotACheckpoint,
    #[error("Seq {seq} is not the end of a turn or a job. {}", boundary_advice(*.nearest))]
    NotABoundary { seq: Seq, nearest: Option<Seq> },

    #[error("{0}")]
    InvalidSite(String),
    #[error("Nothing was changed, because this release would lose live data. {0}")]
    WouldLoseData(String),
    #[error("Nothing was changed. {0}")]
    ReleaseFailed(String),
    #[error("No data is kept from that time or before it.")]
    NoDataThen,
    #[error("The data is as it was. {0}")]
    RestoreFailed(String),

    #[error("Git does not allow a branch of that name.")]
    InvalidBranch,
    #[error("The branch {0} has commits that this session lacks. Pull first, or push to a new branch.")]
    NotFastForward(String),
    #[error("This project has no git remote yet. Give its URL.")]
    NoRemote,
    #[error("A repository's address may hold at most {0} bytes.")]
    UrlTooLong(usize),
    #[error(
        "The branch {0} shares no commit with this project, so the two histories are unrelated and cannot be merged. \
         Import it as a new project."
    )]
    UnrelatedHistories(String),
    #[error("This branch cannot be pulled: {0}.")]
    InvalidPull(String),
    #[error("Nothing was pushed, because the remote would get secrets: {0}.")]
    HoldsSecrets(String),
    #[error("{error} {remedy} with SIESTA_ALLOW_HOSTS.")]
    ForbiddenAddress { error: String, remedy: &'static str },

    /// `cause` is for the operator's log, because it may name hosts and paths.
    #[error("Siesta cannot reach {what} just now.")]
    Unavailable { what: &'static str, cause: String },
    #[error("{0}")]
    Internal(String),
    #[error(transparent)]
    Model(#[from] SetupError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    History(#[from] HistoryError),
    #[error(transparent)]
    Dispatch(#[from] DispatchError),
}

fn boundary_advice(nearest: Option<Seq>) -> String {
    match nearest {
        Some(seq) => format!("The nearest boundary is seq {seq}."),
        None => "None has ended in this session yet.".into(),
    }
}
