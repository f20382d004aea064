//! Where a log can be branched: at the end of a turn or a job, and wherever no job is unfinished.

use std::{collections::BTreeSet, ops::RangeInclusive};

use crate::{Body, CommitSha, Event, Seq};

/// The state that a branch starts from.
#[derive(Debug, Clone, PartialEq)]
pub struct Boundary {
    pub seq: Seq,
    /// It is `None` before the first turn that changed a file.
    pub commit: Option<CommitSha>,
}

impl Boundary {
    /// The only types of event that `nearest` needs.
    pub const TYPES: &[&str] =
        &["user.message", "change.requested", "turn.started", "turn.completed", "turn.failed", "job.completed"];

    /// The boundary closest to `wanted` in a log that ends at `head`. Of two as close, it is the earlier.
    pub fn nearest(events: &[Event], head: Seq, wanted: Seq) -> Option<Self> {
        let mut candidates = Vec::new();
        let mut offer = |seqs: RangeInclusive<u64>, commit: Option<&CommitSha>| {
            if !seqs.is_empty() {
                candidates.push(Self { seq: Seq(wanted.0.clamp(*seqs.start(), *seqs.end())), commit: commit.cloned() });
            }
        };
        let mut unfinished = BTreeSet::new();
        let mut commit = None;
        let mut is_in_turn = false;
        let mut idle_since = 1;
        for event in events {
            let seq = event.seq.0;
            match &event.body {
                Body::UserMessage(_) | Body::ChangeRequested(_) => {
                    if unfinished.is_empty() {
                        offer(idle_since..=seq - 1, commit);
                    }
                    unfinished.extend(event.body.job_id());
                    continue;
                }
                Body::TurnStarted(_) => is_in_turn = true,
                Body::TurnCompleted(turn) => {
                    is_in_turn = false;
                    commit = turn.commit_sha.as_ref().or(commit);
                }
                Body::TurnFailed(_) => is_in_turn = false,
                Body::JobCompleted(job) => {
                    unfinished.remove(&job.job_id);
                    idle_since = seq;
                }
                _ => continue,
            }
            // A queued job can end in the middle of another's turn.
            if !is_in_turn {
                offer(seq..=seq, commit);
            }
        }
        if unfinished.is_empty() {
            offer(idle_since..=head.0, commit);
        }
        candidates.into_iter().min_by_key(|boundary| boundary.seq.0.abs_diff(wanted.0))
    }
}
