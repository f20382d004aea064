//! All that passes through Temporal, besides a job's `Status`. None of it may hold a user's or a model's text.

use std::fmt;

use serde::{Deserialize, Serialize};
use siesta_events::{
    EffectId, JobId, JobKind, ProjectId, SessionId,
    payload::{PlanOutcome, PlanPause},
};

use crate::{AppStep, Status, Step, describe_kind};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct JobAddress {
    pub project: ProjectId,
    pub session: SessionId,
    pub job: JobId,
}

impl JobAddress {
    pub fn workflow_id(self) -> String {
        format!("job-{}", self.job)
    }

    pub fn summary(self, kind: JobKind) -> String {
        format!("{}, in project {}", describe_kind(kind), self.project)
    }
}

/// An activity takes this step only if the log still calls for it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StepInput {
    pub address: JobAddress,
    pub step: Step,
    /// How often this step has been tried already.
    pub tries: u32,
}

/// What a job's activities answer: the step that the log now calls for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Next {
    pub step: Step,
    /// The activity should answer at once, so its first try is a local one, which saves a round trip to Temporal.
    pub is_quick: bool,
    /// The step is not taken before this Unix time, which ends the wait in an outage.
    pub not_before_ms: u64,
    /// A worker is following this model call, and wakes the workflow at its end. No step is taken meanwhile.
    pub awaited_call: Option<EffectId>,
    pub status: Status,
}

impl Next {
    /// What is answered for a job whose log is gone.
    pub fn deleted() -> Self {
        Self { step: Step::Done, is_quick: false, not_before_ms: 0, awaited_call: None, status: Status::deleted() }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlanAddress {
    pub project: ProjectId,
    pub session: SessionId,
    pub plan: JobId,
}

impl PlanAddress {
    pub fn workflow_id(self) -> String {
        format!("plan-{}", self.plan)
    }
}

/// Where a plan stands once it has been taken as far as it can go just now.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PlanStanding {
    /// This job has just been admitted, and needs a workflow.
    Started {
        job: JobId,
        kind: JobKind,
    },
    /// It waits for a job's end, or for its author's limits to allow another.
    Waiting,
    Paused(PlanPause),
    Ended(PlanOutcome),
}

pub fn app_workflow_id(project: ProjectId) -> String {
    format!("app-{project}")
}

/// An activity takes this step only if the app still calls for it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct AppStepInput {
    pub project: ProjectId,
    pub step: AppStep,
}

/// A scheduled task, by its place in the published release's list. Its name is the app's own text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskAddress {
    pub project: ProjectId,
    pub number: u32,
}

impl TaskAddress {
    pub fn schedule_id(self) -> String {
        format!("task-{}-{}", self.project, self.number)
    }
}

/// Work on a sandbox or a project that belongs to no job.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Maintenance {
    Resume(SessionId),
    PutAway(SessionId),
    Delete(ProjectId),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MaintenanceOutcome {
    Done,
    /// The session was in use, and was left as it is.
    Busy,
}

/// What one sweep did.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SweepReport {
    pub put_away: u32,
    /// Sandboxes that had stopped, or whose start or save nobody was finishing.
    pub recovered: u32,
    /// Sandboxes that belonged to no session and no live app.
    pub destroyed: u32,
    pub deleted_projects: u32,
    /// What failed, and is left for the next sweep.
    pub failed: u32,
}

impl Maintenance {
    /// The same work asked for twice has the same id, and so runs once.
    pub fn workflow_id(self) -> String {
        match self {
            Self::Resume(session) => format!("resume-{session}"),
            Self::PutAway(session) => format!("put-away-{session}"),
            Self::Delete(project) => format!("delete-{project}"),
        }
    }
}

impl fmt::Display for Maintenance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Resume(_) => "Resume a session's sandbox",
            Self::PutAway(_) => "Save a session's sandbox and put it away",
            Self::Delete(_) => "Delete a project",
        })
    }
}
