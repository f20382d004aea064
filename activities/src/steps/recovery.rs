//! What becomes of a step that failed: it is tried again at once, or after a wait, or the job is given up.

use std::sync::Arc;

use chrono::{SubsecRound, Utc};
use siesta_events::{Body, FailureReason, WaitCause, payload::TurnFailed};
use siesta_sandbox::SandboxError;
use siesta_workflows::{Step, StepInput, TurnFailure};

use super::{
    failing::{fail_turn_with, undone_note},
    start, verification,
};
use crate::{
    Error, Result,
    error::Remedy,
    journal::{Fence, JobEnd, Journal, Write},
    sandboxes::Sandboxes,
    workspaces::Workspaces,
};

/// Succeeds if the log now says what comes next. An error leaves the workflow to try the step again shortly.
pub async fn recover(
    journal: &Journal,
    input: &StepInput,
    sandboxes: &Arc<Sandboxes>,
    workspaces: &Workspaces,
    error: Error,
) -> Result<Option<JobEnd>> {
    if !matches!(error, Error::Sandbox(SandboxError::NoRoom)) {
        tracing::warn!(%error, "a step failed");
    }
    let mut fence = journal.fence(input);
    let job = fence.latest_job().await?;
    match error.remedy() {
        Remedy::Retry => Err(error),
        // Most failures pass within one quick retry, and are not worth a word.
        Remedy::Wait(_) if job.cancel_requested || (input.tries == 0 && job.waits == 0) => Err(error),
        Remedy::Wait(cause) if fence.limits().may_wait(&job, Utc::now()) => wait(&fence, cause, &error).await,
        Remedy::Wait(_) | Remedy::GiveUp => match Box::pin(give_up(&mut fence, sandboxes, workspaces, &error)).await {
            // The job cannot even be ended, so at least its owner learns why it stands still.
            Err(_) if !job.cancel_requested => wait(&fence, WaitCause::Storage, &error).await,
            given_up => given_up,
        },
    }
}

async fn wait(fence: &Fence<'_>, cause: WaitCause, error: &Error) -> Result<Option<JobEnd>> {
    let text = format!("Siesta cannot go on just now: {error}.");
    let now = Utc::now().trunc_subsecs(3);
    let waiting = fence.view(|fold, job| {
        Ok(Write::event(fold.head, None, Body::JobWaiting(fence.limits().service_wait(job, cause, &text, now))))
    });
    fence.write(vec![waiting.await?]).await
}

async fn give_up(
    fence: &mut Fence<'_>,
    sandboxes: &Arc<Sandboxes>,
    workspaces: &Workspaces,
    error: &Error,
) -> Result<Option<JobEnd>> {
    tracing::error!(%error, "giving up on a job");
    let why = match error.remedy() {
        Remedy::Wait(_) => format!("{error}, and SIESTA_OUTAGE_SECONDS have passed"),
        _ => error.to_string(),
    };
    let failure = match error {
        Error::Sandbox(_) => TurnFailure::new(
            FailureReason::SandboxUnavailable,
            format!("No work is possible: {why}. `siesta doctor` may say why."),
        ),
        _ => TurnFailure::new(FailureReason::Internal, format!("Siesta could not go on: {why}.")),
    };
    let job = fence.job().await?;
    let writes = match fence.input().step {
        // Only a turn can fail, so the one that could not start is logged first.
        Step::StartTurn | Step::StartRepair { .. } => {
            let turn = start::next_turn(&job);
            let failed = TurnFailed { reason: failure.reason, message: failure.message, shelf_sha: None };
            let mut bodies = Vec::from_iter(job.must_unshelve().then(|| undone_note(failed.reason)));
            bodies.push(Body::TurnFailed(failed));
            let ending = bodies.into_iter().map(|body| Write::event(turn, Some(turn), body));
            [start::turn_started(&job)].into_iter().chain(ending).collect()
        }
        Step::Verify { .. } => verification::abandon_unchecked(&job, &why),
        _ => fail_turn_with(fence, sandboxes, workspaces, failure).await?,
    };
    fence.write(writes).await
}
