//! The payloads of a plan's events, and of a second look. A plan has the id of the job that drew it up.

use serde::{Deserialize, Serialize};
use ts_rs::TS;
use utoipa::ToSchema;

use super::Author;
use crate::{JobId, PolicyMode};

choices! {
    /// `proposed`: it has not begun. `owner`: they paused it, or stopped its job. `failed`, `unchanged` and `cap` say
    /// how its latest job ended. `blocked`: its next job cannot be started.
    pub enum PlanPause { Proposed, Owner, Failed, Unchanged, Cap, Blocked, #[serde(other)] Other }
    pub enum PlanOutcome { Verified, Stopped, #[serde(other)] Other }
}

display_as_stored!(PlanPause, PlanOutcome);

records! {
    pub struct Milestone {
        pub title: String,
        /// What the owner will be able to do once it is built.
        pub outcome: String,
    }

    /// What a job does for its plan. It has one of the two numbers, which count from 1.
    #[derive(Copy)]
    pub struct PlanPart {
        pub plan_id: JobId,
        pub milestone: Option<u32>,
        pub review_round: Option<u32>,
    }

    pub struct PlanStarted {
        pub plan_id: JobId,
        pub milestones: Vec<Milestone>,
        /// The most that all of its jobs may cost together, with the one that drew it up.
        pub cap_usd: f64,
        /// That of its jobs.
        pub mode: PolicyMode,
    }

    /// The whole plan as it now is.
    pub struct PlanEdited {
        pub plan_id: JobId,
        pub milestones: Vec<Milestone>,
        pub cap_usd: f64,
    }

    /// Something that every later job of the plan is told.
    pub struct PlanSteered {
        pub plan_id: JobId,
        pub text: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub author: Option<Author>,
    }

    /// No further job is started. One that is running goes on to its end.
    pub struct PlanPaused {
        pub plan_id: JobId,
        pub reason: PlanPause,
        pub text: String,
        /// Someone other than its author paused it, such as another editor or the operator.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub by_another: bool,
    }

    pub struct PlanResumed {
        pub plan_id: JobId,
        /// Set if its jobs have another mode from here on.
        pub mode: Option<PolicyMode>,
    }

    pub struct PlanCompleted {
        pub plan_id: JobId,
        pub outcome: PlanOutcome,
        /// Someone other than its author stopped it.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub by_another: bool,
    }

    pub struct ReviewCompleted {
        pub job_id: JobId,
        /// The reviewer's closing words, which are only advice.
        pub report: String,
        /// The titles of its flows that fail. If there are any, they are committed and the job goes on to repairs.
        pub failed_flows: Vec<String>,
    }
}
