//! Where a log can be branched: at the end of a turn or a job, and wherever no job is unfinished.

use std::collections::BTreeSet;

use crate::{Body, CommitSha, Event, Job, Seq};

/// The state that a branch starts from.
#[derive(Debug, Clone, PartialEq)]
pub struct Boundary {
    pub seq: Seq,
    /// `None` before the first turn that changed a file.
    pub commit: Option<CommitSha>,
}

/// The boundary closest to `seq`, which is `seq` itself if that is one. Of two as close, the earlier.
pub fn nearest_boundary(events: &[Event], seq: Seq) -> Option<Boundary> {
    let (mut unfinished, mut commit, mut in_turn) = (BTreeSet::new(), None, false);
    let boundaries = events.iter().filter_map(|event| {
        unfinished.extend(Job::asked_by(event).map(|job| job.id));
        match &event.body {
            Body::TurnStarted(_) => in_turn = true,
            Body::TurnCompleted(turn) => (in_turn, commit) = (false, turn.commit_sha.as_ref().or(commit)),
            Body::TurnFailed(_) => in_turn = false,
            Body::JobCompleted(job) => _ = unfinished.remove(&job.job_id),
            _ if !unfinished.is_empty() => return None,
            _ => {}
        }
        // A queued job can end in the middle of another's turn.
        (!in_turn).then(|| Boundary { seq: event.seq, commit: commit.cloned() })
    });
    boundaries.min_by_key(|boundary| boundary.seq.0.abs_diff(seq.0))
}
