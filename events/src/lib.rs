//! The vocabulary of a session's log, and the pure folds over it. Knows no storage and does no I/O.

mod audit;
mod body;
mod chain;
mod envelope;
mod ids;
mod job;
mod model;
pub mod payload;
mod text;
mod turn;

pub use audit::{Violation, audit};
pub use body::Body;
pub use chain::{FORMAT_VERSION, Hash};
pub use envelope::{Event, InvalidEvent, NewEvent};
pub use ids::{CommitSha, EffectId, JobId, ProjectId, Seq, SessionId, TurnId, UserId};
pub use job::{Job, JobPhase, JobView, Jobs, MAX_REPAIRS, Spend};
pub use model::{Effort, ModelError, ModelErrorKind, ModelSettings, RequestedTool, ToolSchema, Trim, Usage};
pub use payload::{
    ChangeType, CheckName, CheckOutcome, CheckResult, EffectKind, FailureReason, JobOutcome, NoticeCode, NoticeLevel,
    OutputStream, PauseReason, TurnSource,
};
pub use text::{clip, prefix};
pub use turn::{OpenEffect, Reply, Turn, TurnEnding};
