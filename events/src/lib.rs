//! The vocabulary of a session's log, and the pure folds over it. Knows no storage and does no I/O.

mod access;
mod attempts;
mod body;
mod boundary;
mod chain;
mod envelope;
mod ids;
mod invalid;
mod job;
mod kind;
pub mod ledger;
mod model;
mod notification;
mod old_failures;
pub mod payload;
mod picture;
mod plan;
mod role;
mod rules;
mod site;
mod spend;
mod text;
mod turn;
mod unfinished;

pub use access::{GivenPrice, SavedAccess};
pub use attempts::{Attempts, Verdict};
pub use body::Body;
pub use boundary::Boundary;
pub use chain::{FORMAT_VERSION, Hash};
pub use envelope::{Event, NewEvent};
pub use ids::{
    ChannelId, CommitSha, EffectId, InvitationId, JobId, ProjectId, Seq, SessionId, TokenId, TurnId, UserId,
};
pub use invalid::InvalidEvent;
pub use job::{Job, JobPhase, JobView, Jobs, MAX_REPAIRS};
pub use kind::JobKind;
pub use model::{
    CostSource, Effort, ModelError, ModelErrorKind, ModelSettings, Quirk, RequestedTool, ToolSchema, Trim, Usage,
};
pub use notification::{ChannelKind, News, NewsKind};
pub use old_failures::{Findings, OldFailures};
pub use payload::{
    ChangeKind, ChangeType, CheckName, CheckOutcome, CheckResult, Decision, EffectKind, FailureReason, JobOutcome,
    MergeOutcome, NoticeCode, NoticeLevel, OutputStream, PauseReason, Payer, PolicyMode, TurnSource, WaitCause,
};
pub use picture::MAX_PICTURE_SIDE;
pub use plan::{MAX_MILESTONES, MAX_REVIEW_ROUNDS, MilestoneState, MilestoneView, Plan, PlanTask, PlanView};
pub use role::Role;
pub use rules::{JobState, LogState, OpenPlan, Rule, RunningTurn, UnfinishedJob, Violation, audit};
pub use site::{AppState, ApprovedHost, ChangeState, EnvScope, Loss, ServerRelease, SiteAccess, SleepCause, Task};
pub use spend::Spend;
pub use text::{clip, prefix};
pub use turn::{OpenEffect, ReplyState, Turn, TurnEnding};
