//! The vocabulary of a session's log, and the pure folds over it. Knows no storage and does no I/O.

mod access;
mod audit;
mod body;
mod boundary;
mod chain;
mod envelope;
mod ids;
mod job;
pub mod ledger;
mod model;
pub mod payload;
mod text;
mod turn;

pub use access::{GivenPrice, SavedAccess};
pub use audit::{Violation, audit};
pub use body::Body;
pub use boundary::{Boundary, nearest_boundary};
pub use chain::{FORMAT_VERSION, Hash};
pub use envelope::{Event, InvalidEvent, NewEvent};
pub use ids::{CommitSha, EffectId, InvitationId, JobId, ProjectId, Seq, SessionId, TokenId, TurnId, UserId};
pub use job::{Job, JobPhase, JobView, Jobs, MAX_REPAIRS, Spend};
pub use model::{
    CostSource, Effort, ModelError, ModelErrorKind, ModelSettings, Quirk, RequestedTool, ToolSchema, Trim, Usage,
};
pub use payload::{
    ChangeKind, ChangeType, CheckName, CheckOutcome, CheckResult, Decision, EffectKind, FailureReason, JobOutcome,
    NoticeCode, NoticeLevel, OutputStream, PauseReason, Payer, PolicyMode, TurnSource, WaitCause,
};
pub use text::{clip, prefix};
pub use turn::{OpenEffect, Reply, Turn, TurnEnding};
