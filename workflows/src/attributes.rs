//! The keyword attributes by which an operator finds jobs in Temporal.

use siesta_events::{ProjectId, SessionId};
use temporalio_common::search_attributes::{SearchAttributeKey, SearchAttributeUpdate, SearchAttributes};

use crate::Phase;

pub const PROJECT: &str = "SiestaProject";
pub const SESSION: &str = "SiestaSession";
pub const KIND: &str = "SiestaKind";
pub const PHASE: &str = "SiestaPhase";
pub const OUTCOME: &str = "SiestaOutcome";

/// A job's workflow cannot start in a namespace that lacks any of these.
pub const ALL: [&str; 5] = [PROJECT, SESSION, KIND, PHASE, OUTCOME];

/// Those that a job's or a plan's workflow begins with.
pub fn at_start(project: ProjectId, session: SessionId, kind: impl ToString) -> SearchAttributes {
    let phase = keyword(PHASE, Phase::Working);
    SearchAttributes::new([keyword(PROJECT, project), keyword(SESSION, session), keyword(KIND, kind), phase])
}

pub fn keyword(name: &'static str, value: impl ToString) -> SearchAttributeUpdate {
    SearchAttributeKey::<String>::keyword(name).value_set(value.to_string())
}
