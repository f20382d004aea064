//! The bodies of the routes that carry a turn on, ask for a second look, and run a plan.

use serde::{Deserialize, Serialize};
use siesta_events::{PlanView, payload::Milestone};
use ts_rs::TS;
use utoipa::ToSchema;

requests! {
    pub struct JobModel {
        /// `provider/name`.
        pub model: Option<String>,
    }

    /// What is left out stays as it is.
    pub struct PlanChanges {
        /// All of them, in order. Those that are done or running must be as they were.
        pub milestones: Option<Vec<Milestone>>,
        pub cap_usd: Option<f64>,
    }

    pub struct PlanSteer {
        pub message: String,
    }
}

replies! {
    pub struct LatestPlan {
        /// `null` if the session has never had one.
        pub plan: Option<PlanView>,
    }
}
