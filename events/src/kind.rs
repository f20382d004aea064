//! The kinds of job. A job's kind follows from the event that asked for it.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Body, ChangeKind, JobOutcome};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobKind {
    /// A model works on the owner's message.
    Build,
    /// The files become those of an earlier commit or a shelf.
    Restore,
    /// The owner has changed a file by hand.
    Edit,
    /// A project from outside gets its first checks.
    Import,
    /// A checkpoint is built, and its site serves the result.
    Publish,
    /// The latest commit is checked again.
    Check,
    /// A commit from a git remote is merged.
    Pull,
    /// A model with a fresh context tries the app. If it writes a flow that fails, the app is repaired.
    Review,
    /// A later version of Siesta asked for it.
    #[serde(other)]
    Other,
}

impl JobKind {
    /// The kind of job that an event asks for, if it asks for one.
    pub fn asked_by(body: &Body) -> Option<Self> {
        match body {
            Body::UserMessage(message) if message.is_review => Some(Self::Review),
            Body::UserMessage(_) => Some(Self::Build),
            Body::ChangeRequested(change) => Some(match change.kind {
                ChangeKind::Restore => Self::Restore,
                ChangeKind::Edit => Self::Edit,
                ChangeKind::Import => Self::Import,
                ChangeKind::Publish => Self::Publish,
                ChangeKind::Check => Self::Check,
                ChangeKind::Pull => Self::Pull,
                ChangeKind::Other => Self::Other,
            }),
            _ => None,
        }
    }

    pub fn calls_a_model(self) -> bool {
        matches!(self, Self::Build | Self::Review)
    }

    /// Whether that outcome of the job is a verdict on the session's files, and so becomes the session's last outcome.
    pub fn judges_the_app(self, outcome: JobOutcome) -> bool {
        match self {
            Self::Build | Self::Restore | Self::Edit | Self::Import | Self::Check | Self::Pull | Self::Other => true,
            Self::Review => outcome != JobOutcome::Unverified,
            Self::Publish => false,
        }
    }
}

impl fmt::Display for JobKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
