//! The messages that Siesta words itself, whether an owner or a plan asks for their jobs.

use siesta_agent::context::briefing;
use siesta_events::{Job, Jobs, Plan, payload::UserMessage};

const REVIEW: &str = "Take a second look at the app";

/// Makes a message one that carries that job's failed turn on.
pub(crate) fn carry_on(failed: &Job, message: UserMessage) -> UserMessage {
    UserMessage {
        text: failed.objective.clone(),
        continues: Some(failed.id),
        mode: failed.mode,
        is_review: failed.is_reviewing(),
        ..message
    }
}

/// Makes a message one that asks for a second look.
pub(crate) fn review(plan: Option<&Plan>, jobs: &Jobs, message: UserMessage) -> UserMessage {
    UserMessage { text: REVIEW.into(), is_review: true, briefing: Some(briefing::for_reviewer(plan, jobs)), ..message }
}
