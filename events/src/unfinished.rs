//! The work of a failed turn, which a later job can carry on.

use crate::{CommitSha, Job, JobKind, Jobs};

impl Jobs {
    /// The job whose failed turn can be carried on. Its shelf and its conversation fit only the files that it left, so
    /// no later job may have touched either.
    pub fn to_carry_on(&self) -> Option<&Job> {
        let leaves_no_trace = |job: &Job| match job.kind {
            JobKind::Publish | JobKind::Check => true,
            _ => job.outcome.is_some() && job.turns.is_empty(),
        };
        let latest = self.0.iter().rfind(|job| !leaves_no_trace(job))?;
        // Half a merge on a shelf has lost its second parent.
        let is_a_models_own = latest.model.is_some() && !latest.is_merging();
        (is_a_models_own && latest.outcome.is_some() && latest.has_failed()).then_some(latest)
    }

    /// The shelves that hold the work which `job` carries on, oldest first. Each is a change to the same commit.
    pub fn shelves_for(&self, job: &Job) -> Vec<CommitSha> {
        let Some(failed) = job.continues.and_then(|id| self.get(id)) else { return Vec::new() };
        let mut shelves = if failed.must_unshelve() { self.shelves_for(failed) } else { Vec::new() };
        shelves.extend(failed.turns.last().into_iter().flat_map(|turn| turn.shelves.clone()));
        shelves
    }
}
