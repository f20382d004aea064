//! The steps that jobs are made of. `activities/src/steps/mod.rs` says which function takes each.

use std::fmt;

use serde::{Deserialize, Serialize};
use siesta_events::{CheckName, EffectId, FailureReason, JobOutcome};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum Step {
    StartTurn,
    /// Repairs are numbered from 1.
    StartRepair {
        number: u32,
        failed_check: CheckName,
    },
    /// Gives the workspace the work of the failed turn that this one carries on.
    Unshelve,
    CallModel {
        call: EffectId,
    },
    RunTool {
        call: EffectId,
        tool: String,
    },
    /// The effect is claimed, and whoever claimed it may have died.
    SettleEffect {
        effect: EffectId,
    },
    CommitTurn {
        repairs: u32,
    },
    ProposePlan,
    JudgeReview,
    RestoreFiles,
    ApplyEdit,
    RecordImport,
    NameLatestCommit,
    Merge,
    LayOutConflicts,
    CommitMerge,
    Publish,
    FailTurn {
        reason: FailureReason,
    },
    Verify {
        repairs: u32,
    },
    EndJob {
        outcome: JobOutcome,
        failed_check: Option<CheckName>,
    },
    /// Nothing is done until the log changes.
    Wait,
    /// The job has ended.
    Done,
}

/// The step's summary in Temporal's UI.
impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::StartTurn => write!(f, "Get the sandbox ready"),
            Self::StartRepair { number, failed_check } => write!(f, "Start repair {number}: {failed_check} failed"),
            Self::CallModel { call } => write!(f, "Call the model ({call})"),
            Self::RunTool { call, tool } => write!(f, "Use {tool} ({call})"),
            Self::SettleEffect { effect } => write!(f, "Find out what became of {effect}"),
            Self::CommitTurn { repairs: 0 } => write!(f, "Commit the changes"),
            Self::CommitTurn { repairs } => write!(f, "Commit repair {repairs}"),
            Self::ProposePlan => write!(f, "Propose the plan"),
            Self::Unshelve => write!(f, "Bring the unfinished work back"),
            Self::JudgeReview => write!(f, "Run the reviewer's flows"),
            Self::RestoreFiles => write!(f, "Restore the files"),
            Self::ApplyEdit => write!(f, "Apply the edit"),
            Self::RecordImport => write!(f, "Record the import"),
            Self::NameLatestCommit => write!(f, "Find the latest commit"),
            Self::Merge => write!(f, "Merge the remote's branch"),
            Self::LayOutConflicts => write!(f, "Put the conflicts in the workspace"),
            Self::CommitMerge => write!(f, "Commit the merge"),
            Self::Publish => write!(f, "Build and publish the site"),
            Self::FailTurn { reason } => write!(f, "Shelve the turn's work: {reason}"),
            Self::Verify { repairs: 0 } => write!(f, "Run the checks"),
            Self::Verify { repairs } => write!(f, "Run the checks on repair {repairs}"),
            Self::EndJob { outcome, failed_check: None } => write!(f, "End as {outcome}"),
            Self::EndJob { outcome, failed_check: Some(check) } => write!(f, "End as {outcome}: {check} failed"),
            Self::Wait => write!(f, "Wait"),
            Self::Done => write!(f, "Done"),
        }
    }
}
