//! Whose fault it is that an attempt has no score.

use std::fmt::Display;

use serde::{Deserialize, Serialize};
use siesta_agent::models::cut_off;
use siesta_events::{Body, Event, FailureReason, ModelError, ModelErrorKind, NoticeCode};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// This is the only kind that counts against the model.
    Agent,
    Runtime,
    Model,
    Sandbox,
    Browser,
    Evaluator,
    Configuration,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    pub kind: Kind,
    pub message: String,
}

impl Kind {
    pub fn fault(self, cause: impl Display) -> Fault {
        Fault { kind: self, message: format!("{cause:#}") }
    }

    pub fn whose(self) -> &'static str {
        match self {
            Self::Agent | Self::Runtime => "what is measured",
            Self::Model | Self::Sandbox => "a service it needs",
            Self::Browser | Self::Evaluator => "the benchmark",
            Self::Configuration => "the operator",
        }
    }
}

pub trait Blame<T> {
    fn blame(self, kind: Kind) -> Result<T, Fault>;
}

impl<T, E: Display> Blame<T> for Result<T, E> {
    fn blame(self, kind: Kind) -> Result<T, Fault> {
        self.map_err(|error| kind.fault(error))
    }
}

impl Fault {
    /// Finds the fault in one job's events. A job whose checks kept failing has none: its app is scored as it stands.
    pub fn of_job(events: &[Event]) -> Option<Self> {
        let last_model_error = events.iter().rev().find_map(|event| match &event.body {
            Body::ModelResult(result) => Some(result.error.as_ref()),
            _ => None,
        });
        events.iter().find_map(|event| match &event.body {
            Body::TurnFailed(failed) => Some(kind_of(failed.reason, last_model_error.flatten()).fault(&failed.message)),
            Body::SystemNotice(notice) if notice.code == NoticeCode::ChecksErrored => {
                Some(Kind::Sandbox.fault(&notice.text))
            }
            _ => None,
        })
    }
}

fn kind_of(reason: FailureReason, last_model_error: Option<&ModelError>) -> Kind {
    use {FailureReason::*, ModelErrorKind as Error};
    match (reason, last_model_error.map(|error| error.kind)) {
        (Refusal | BudgetExceeded | PlanCapReached | AccessEnded | MergeRefused, _) => Kind::Agent,
        (ModelUnavailable, Some(Error::Rejected | Error::NoTools) | None) => Kind::Configuration,
        // It kept spending its budget of output, unlike a stream that the provider broke.
        (ModelUnavailable, _)
            if last_model_error.is_some_and(|error| error.message.starts_with(&cut_off().message)) =>
        {
            Kind::Agent
        }
        (ModelUnavailable, _) => Kind::Model,
        (SandboxUnavailable, _) => Kind::Sandbox,
        // The benchmark cancels no job that it goes on to judge.
        (Internal | Cancelled | Other, _) => Kind::Runtime,
    }
}
