//! Why a step failed, and what can be done about it.

use siesta_calls::NoCallHost;
use siesta_commands::{CommandError, DispatchError};
use siesta_events::{FailureReason, WaitCause};
use siesta_history::HistoryError;
use siesta_sandbox::SandboxError;
use siesta_store::StoreError;
use siesta_workflows::TurnFailure;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Nothing is wrong: someone else took the step, or the job was cancelled.
    #[error("the log no longer calls for this step")]
    Superseded,
    #[error("other jobs' model calls hold what is left of a spending limit")]
    MoneyHeld,
    #[error("the worker follows as many model calls as it has slots")]
    NoSlot,
    /// The turn cannot go on, for a reason that its owner can act on.
    #[error("{}", .0.message)]
    TurnFailed(TurnFailure),
    #[error("the server's disk is full")]
    DiskFull,
    #[error("{0}")]
    RegistryDown(String),
    #[error(transparent)]
    NoCallHost(#[from] NoCallHost),
    /// The call goes on at its host, and is collected once its claim has lapsed.
    #[error("the connection to a call host broke: {0}")]
    CallHostCutOff(std::io::Error),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    History(#[from] HistoryError),
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
    #[error(transparent)]
    Dispatch(#[from] DispatchError),
    #[error("{0}")]
    Internal(String),
}

impl From<CommandError> for Error {
    fn from(error: CommandError) -> Self {
        match error {
            CommandError::Store(error) => error.into(),
            CommandError::History(error) => error.into(),
            CommandError::Dispatch(error) => error.into(),
            other => Self::Internal(other.to_string()),
        }
    }
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Remedy {
    /// The step is taken again, for as long as it takes. Nothing is wrong, or the log that would say so is down.
    Retry,
    /// An outage, which the job waits out in sight of its owner.
    Wait(WaitCause),
    /// Waiting cannot mend it.
    GiveUp,
}

impl Error {
    pub(crate) fn turn_failed(reason: FailureReason, message: impl Into<String>) -> Self {
        Self::TurnFailed(TurnFailure::new(reason, message))
    }

    /// What failed, in fixed words.
    pub(crate) fn summary(&self) -> String {
        let what = match self {
            Self::Superseded
            | Self::MoneyHeld
            | Self::NoSlot
            | Self::DiskFull
            | Self::Store(StoreError::Fenced)
            | Self::Sandbox(SandboxError::Fenced | SandboxError::NoRoom) => return self.to_string(),
            Self::Store(_) => "Postgres",
            Self::History(_) => "the object store or git",
            Self::Sandbox(_) => "the sandbox",
            Self::RegistryDown(_) => "the npm registry",
            Self::Dispatch(_) => "Temporal",
            Self::NoCallHost(_) | Self::CallHostCutOff(_) => "a call host",
            Self::TurnFailed(_) | Self::Internal(_) => "Siesta",
        };
        format!("{what} failed, and the worker's log says why")
    }

    pub(crate) fn remedy(&self) -> Remedy {
        match self {
            Self::Superseded
            | Self::MoneyHeld
            | Self::NoSlot
            | Self::CallHostCutOff(_)
            | Self::Store(StoreError::Fenced | StoreError::Stale)
            | Self::Sandbox(SandboxError::Fenced | SandboxError::NoRoom) => Remedy::Retry,
            Self::Store(error) if error.is_outage() => Remedy::Retry,
            Self::Sandbox(SandboxError::Gone | SandboxError::Unreachable(_)) => Remedy::Wait(WaitCause::Sandbox),
            Self::RegistryDown(_) | Self::Dispatch(_) | Self::NoCallHost(_) => Remedy::Wait(WaitCause::Other),
            Self::DiskFull | Self::Sandbox(SandboxError::DiskFull) => Remedy::Wait(WaitCause::Storage),
            Self::History(error) if error.is_outage() => Remedy::Wait(WaitCause::Storage),
            Self::Store(_) | Self::History(_) | Self::Sandbox(_) | Self::Internal(_) | Self::TurnFailed(_) => {
                Remedy::GiveUp
            }
        }
    }

    /// Whether a step that could do without what failed should still be taken again.
    pub(crate) fn is_worth_waiting_for(&self, may_wait: bool) -> bool {
        match self.remedy() {
            Remedy::Retry => true,
            Remedy::Wait(_) => may_wait,
            Remedy::GiveUp => false,
        }
    }
}
