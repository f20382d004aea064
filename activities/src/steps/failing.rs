//! A turn that fails. Its work goes on a shelf, now or as soon as that is possible.

use std::sync::Arc;

use siesta_events::{
    Body, CommitSha, FailureReason, Job, NoticeCode, PauseReason, Turn, clip,
    payload::{JobPaused, ToolCall, TurnFailed},
};
use siesta_workflows::{TurnFailure, turn_failure};

use super::{commit::in_turn, gate, running_turn};
use crate::{
    Error, Result,
    folds::Fold,
    journal::{Fence, Write, Writes},
    sandboxes::Sandboxes,
    workspaces::Workspaces,
};

/// Where a failed turn's work is.
enum Work {
    Shelved(Option<CommitSha>),
    /// It could not be shelved. The shelf, if there is one, is of what was last saved.
    LeftInSandbox(Option<CommitSha>),
}

/// Fails the turn for the reason that its log gives.
pub async fn fail_turn(fence: &mut Fence<'_>, sandboxes: &Arc<Sandboxes>, workspaces: &Workspaces) -> Result<Writes> {
    let job = fence.latest_job().await?;
    let failure = turn_failure(&job, running_turn(&job)?, fence.limits()).ok_or(Error::Superseded)?;
    fail_turn_with(fence, sandboxes, workspaces, failure).await
}

/// The workspace is put back only when the job ends, so that a crash before this is recorded loses no work.
pub async fn fail_turn_with(
    fence: &mut Fence<'_>,
    sandboxes: &Arc<Sandboxes>,
    workspaces: &Workspaces,
    failure: TurnFailure,
) -> Result<Writes> {
    if failure.outlasts_the_job
        && let Some(pause) = fence.view(|fold, job| Ok(pause_for_queue(fold, job, &failure))).await?
    {
        return Ok(pause);
    }
    let session = fence.session_id();
    let may_wait = fence.may_wait().await?;
    let sandbox = match sandboxes.running(session).await {
        Err(error) if error.is_worth_waiting_for(may_wait) => return Err(error),
        found => found,
    };
    let (job, epoch) = fence.take_over(Writes::new()).await?;
    let is_gone = matches!(sandbox, Ok(None));
    let shelving = match sandbox {
        Ok(Some(sandbox)) => workspaces.shelve(&sandbox.at_epoch(epoch), session, Some(&job)).await,
        Ok(None) => workspaces.shelve_saved(session, &job).await,
        Err(error) => Err(error),
    };
    let work = match shelving {
        Ok(shelf) => Work::Shelved(shelf),
        // With no sandbox left to keep the work in, an outage must be waited out whatever else holds.
        Err(error) if error.is_worth_waiting_for(may_wait || is_gone) => return Err(error),
        Err(error) => {
            tracing::warn!(%error, "a failed turn's work cannot be shelved yet");
            // The sandbox may never answer again, so what was last saved of it is shelved meanwhile.
            let saved = match error {
                Error::Sandbox(_) => workspaces.shelve_saved(session, &job).await.unwrap_or_default(),
                _ => None,
            };
            if !is_gone && sandboxes.holds_files(session).await? {
                Work::LeftInSandbox(saved)
            } else {
                Work::Shelved(saved)
            }
        }
    };
    Ok(failure_writes(&job, running_turn(&job)?, failure, work))
}

/// Messages that are queued would fail one after another, and each builds on the last. So the job waits, with its work.
fn pause_for_queue(fold: &Fold, job: &Job, failure: &TurnFailure) -> Option<Writes> {
    let is_paid_alike =
        |other: &Job| other.model == job.model && other.author == job.author && other.payer == job.payer;
    let is_queued = |other: &Job| !other.started && other.outcome.is_none() && is_paid_alike(other);
    if job.cancel_requested || !fold.jobs.0.iter().any(is_queued) {
        return None;
    }
    let code = match failure.reason {
        FailureReason::ModelUnavailable => NoticeCode::KeyBlocksQueue,
        _ => NoticeCode::LimitBlocksQueue,
    };
    let turn = job.running_turn()?.id;
    let notice = Body::warning(code, clip(&failure.message, 4000));
    let paused = Body::JobPaused(JobPaused { job_id: job.id, reason: PauseReason::Blocked });
    Some([notice, paused].map(|body| Write::event(format!("blocked:{}", fold.head), Some(turn), body)).into())
}

fn failure_writes(job: &Job, turn: &Turn, TurnFailure { reason, message, .. }: TurnFailure, work: Work) -> Writes {
    let mut writes = Writes::from_iter(gate::close(job));
    for call in turn.pending_tools.iter().map(ToolCall::from) {
        writes.push(Write::DeclineTool { turn: turn.id, call, output: "Not run: the turn ended first.".into() });
    }
    let mut message = clip(&message, 4000).into_owned();
    let shelf = match work {
        Work::Shelved(shelf) => shelf,
        Work::LeftInSandbox(shelf) => {
            writes.push(Write::RetireSandbox);
            message += " Its unfinished work is kept in its sandbox, and is shelved as soon as that is possible.";
            shelf
        }
    };
    writes.extend(shelf.clone().map(Write::Shelf));
    // The note comes before the ending, so that a branch from there has it.
    if job.kind.calls_a_model() {
        writes.push(in_turn(turn, "", undone_note(reason)));
    }
    writes.push(in_turn(turn, "", Body::TurnFailed(TurnFailed { reason, message, shelf_sha: shelf })));
    writes.push(Write::ForgetSnapshotShelf);
    writes
}

pub fn undone_note(reason: FailureReason) -> Body {
    Body::note(format!(
        "The previous turn failed ({reason}), so every change that it made was undone. The files are as they were \
         before it; read them again before you edit."
    ))
}
