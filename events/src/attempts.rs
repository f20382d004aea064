//! How a session's latest commit came to be, which may span jobs: a later job can check or repair an earlier one's work.

use crate::{CommitSha, JobId, JobOutcome, Jobs, TurnEnding, payload::CheckResult};

#[derive(Debug, Clone, PartialEq)]
pub struct Attempts {
    /// The commit that the owner's request made, and then each repair's. A checkpoint stands alone.
    pub commits: Vec<CommitSha>,
    /// The job that made the first of them.
    pub author: JobId,
    pub verdict: Verdict,
    pub is_a_models_work: bool,
    /// The objective of the latest job that worked on them with a model.
    objective: String,
    /// Whether the work on them was stopped by its owner, or ended at a check that fails.
    is_given_up: bool,
}

/// What the checks last said of the last commit.
#[derive(Debug, Clone, PartialEq)]
pub enum Verdict {
    None,
    Passed,
    Failed(Box<CheckResult>),
}

impl Attempts {
    /// Whether a build job that changes nothing should check and repair these all the same, because its owner has not
    /// yet got what they asked for. Once they are given up, only the same request buys repairs, and a question does not.
    pub fn are_unfinished_for(&self, objective: &str) -> bool {
        self.is_a_models_work && self.verdict != Verdict::Passed && (!self.is_given_up || self.objective == objective)
    }
}

impl Jobs {
    /// Whether the session's latest commit has passed its checks.
    pub fn are_verified(&self) -> bool {
        self.attempts().is_some_and(|attempts| attempts.verdict == Verdict::Passed)
    }

    /// It is `None` until a turn has named a commit.
    pub fn attempts(&self) -> Option<Attempts> {
        let mut latest: Option<Attempts> = None;
        for job in &self.0 {
            let mut named_a_commit = false;
            for (number, turn) in job.turns.iter().enumerate() {
                if let Some(TurnEnding::Completed(Some(commit))) = &turn.ending {
                    named_a_commit = true;
                    match &mut latest {
                        Some(attempts) if attempts.commits.last() == Some(commit) => {}
                        Some(attempts) if number > 0 || job.continues_a_repair => {
                            attempts.commits.push(commit.clone());
                            attempts.verdict = Verdict::None;
                        }
                        _ => {
                            latest = Some(Attempts {
                                commits: vec![commit.clone()],
                                author: job.id,
                                verdict: Verdict::None,
                                is_a_models_work: job.kind.calls_a_model(),
                                objective: job.objective.clone(),
                                is_given_up: false,
                            })
                        }
                    }
                }
                if let (Some(attempts), Some(checks)) = (&mut latest, &turn.verification) {
                    attempts.verdict =
                        checks.failure().map_or(Verdict::Passed, |it| Verdict::Failed(it.clone().into()));
                }
            }
            let Some(attempts) = latest.as_mut().filter(|_| named_a_commit) else { continue };
            if job.kind.calls_a_model() {
                attempts.objective = job.objective.clone();
            }
            attempts.is_given_up = job.cancel_requested || job.outcome == Some(JobOutcome::Exhausted);
            if job.outcome == Some(JobOutcome::Verified) {
                attempts.commits.drain(..attempts.commits.len() - 1);
            }
        }
        latest
    }
}
