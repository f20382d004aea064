//! A turn that fails. Its work goes on a shelf, now or as soon as that is possible.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use siesta_events::{
    Body, CommitSha, Decision, FailureReason, Job, NewEvent, SessionId, TurnId, clip,
    payload::{ApprovalAnswered, ToolCall, TurnFailed, TurnShelved},
};
use siesta_history::NewCommit;
use siesta_sandbox::Sandbox;
use siesta_store::{Fence, PackKind, PackRecord};
use siesta_workflows::Order;

use super::{
    running_turn,
    turn::{subject, turn_started},
};
use crate::{
    Error, Result, Runtime,
    sandboxes::{retire, workspace},
};

impl Runtime {
    pub(super) async fn fail_turn_at_its_start(
        &self,
        order: &Order,
        attempt: u32,
        reason: FailureReason,
        message: String,
    ) -> Result<()> {
        let (mut tx, job) = self.begin(order).await?;
        let turn = TurnId::of(job.id, attempt);
        tx.append(turn_started(&job, attempt)).await?;
        tx.append(NewEvent::new(turn, Some(turn), Body::TurnFailed(TurnFailed { reason, message, shelf_sha: None })))
            .await?;
        Ok(tx.commit().await?)
    }

    pub(super) async fn fail_turn(self: &Arc<Self>, order: &Order) -> Result<()> {
        let look = |fold: &crate::folds::Folded| {
            let job = fold.job(order.address)?;
            self.settings.rules.failure(job, running_turn(job)?).ok_or(Error::Superseded)
        };
        let (reason, message) = self.read(order.address.session, look).await?;
        self.fail_turn_because(order, reason, message).await
    }

    pub(crate) async fn fail_turn_because(
        self: &Arc<Self>,
        order: &Order,
        reason: FailureReason,
        message: String,
    ) -> Result<()> {
        self.fail_turn_holding(order, None, reason, message).await
    }

    /// The workspace is put back when the job ends, so that a crash before this is recorded loses no work.
    pub(super) async fn fail_turn_holding(
        self: &Arc<Self>,
        order: &Order,
        held: Option<Fence>,
        reason: FailureReason,
        message: String,
    ) -> Result<()> {
        let may_wait = self.may_wait(order).await?;
        let sandbox = match self.running_sandbox(order.address.session).await {
            Err(error) if error.is_worth_waiting_for(may_wait) => return Err(error),
            found => found,
        };
        let (fence, job) = self.fence(order, held).await?;
        let turn = running_turn(&job)?;
        let is_gone = matches!(sandbox, Ok(None));
        let shelving = match sandbox {
            Ok(Some(sandbox)) => self.shelve(&sandbox, fence, Some(&job)).await,
            Ok(None) => self.shelve_saved(fence.session, &job).await,
            Err(error) => Err(error),
        };
        let (shelved, is_left_in_sandbox) = match shelving {
            Ok(shelf) => (shelf, false),
            // With no sandbox left to keep the work in, an outage must be waited out whatever else holds.
            Err(error) if error.is_worth_waiting_for(may_wait || is_gone) => return Err(error),
            Err(error) => {
                tracing::warn!(%error, "a failed turn's work cannot be shelved yet");
                // The sandbox may never answer again, so what was last saved of it is shelved meanwhile.
                let is_sandboxes_fault = matches!(error, Error::Sandbox(_));
                let saved = if is_sandboxes_fault { self.shelve_saved(fence.session, &job).await } else { Ok(None) };
                (saved.unwrap_or_default(), !is_gone)
            }
        };

        let event = |scope: &dyn std::fmt::Display, body| NewEvent::new(scope, Some(turn.id), body);
        let mut tx = self.store.lock_fenced(fence).await?;
        if let Some(request) = turn.open_approval() {
            let (job_id, tool_call_id) = (job.id, request.tool_call_id.clone());
            let closed =
                ApprovalAnswered { job_id, tool_call_id, decision: Decision::Closed, note: None, by_operator: false };
            tx.append(event(&request.tool_call_id, Body::ApprovalAnswered(closed))).await?;
        }
        for call in turn.pending_tools.iter().map(ToolCall::from) {
            Self::decline_tool(&mut tx, turn.id, call, "Not run: the turn ended first.".into()).await?;
        }
        if let Some(tip) = shelved.clone() {
            tx.record_pack(order.address.project, &PackRecord { name: tip.to_string(), tip, kind: PackKind::Shelf })
                .await?;
        }
        let mut message = clip(&message, 4000).into_owned();
        if is_left_in_sandbox && retire(&mut tx).await? {
            message += " Its unfinished work is kept in its sandbox, and is shelved as soon as that is possible.";
        }
        let failed = TurnFailed { reason, message, shelf_sha: shelved };
        // Before the ending, so that a branch from there has it.
        if job.change.is_none() {
            let note = format!(
                "The previous turn failed ({reason}), so every change that it made was undone. The files are as they \
                 were before it; read them again before you edit."
            );
            tx.append(event(&turn.id, Body::note(note))).await?;
        }
        tx.append(event(&turn.id, Body::TurnFailed(failed))).await?;
        tx.forget_snapshot_shelf().await?;
        Ok(tx.commit().await?)
    }

    /// Uploads what is not committed, if anything is. The caller records it.
    pub(crate) async fn shelve(&self, sandbox: &Sandbox, fence: Fence, job: Option<&Job>) -> Result<Option<CommitSha>> {
        let session = self.store.session(fence.session).await?;
        let repository = self.repository(session.project).await?;
        let (message, at) = job.map_or_else(|| ("Uncommitted files".into(), Utc::now()), shelf_label);
        let sandbox = sandbox.clone().at_epoch(fence.epoch);
        Ok(workspace::capture(&sandbox, &repository, &session.commit, &self.redactor(&session), message, at)
            .await?
            .commit)
    }

    /// The same, from what was stored of a sandbox that is not there.
    async fn shelve_saved(&self, session: SessionId, job: &Job) -> Result<Option<CommitSha>> {
        let row = self.store.lock(session).await?.sandbox().await?;
        let was_put_away = row.snapshot.as_ref().is_some_and(|snapshot| snapshot.generation == row.generation);
        let put_away_shelf = row.snapshot.and_then(|snapshot| snapshot.shelf);
        if was_put_away {
            return Ok(put_away_shelf);
        }
        let session = self.store.session(session).await?;
        let Some((delete, mut write)) = self.saved_source(&session).await? else { return Ok(put_away_shelf) };
        let repository = self.repository(session.project).await?;
        workspace::redact(&mut write, &repository, &session.commit, &self.redactor(&session)).await?;
        let (parent, (message, at)) = (Some(session.commit.to_string()), shelf_label(job));
        let new = NewCommit { parent, delete, write, message, unix_time: at.timestamp() };
        workspace::upload(&repository, new).await.map(Some)
    }

    /// For a job whose last turn has failed, before its files are given up. Logs them, unless its shelf is just that.
    pub(crate) async fn shelve_late(&self, sandbox: &Sandbox, fence: Fence, job: &Job) -> Result<()> {
        let turn = job.turns.last().ok_or(Error::Superseded)?;
        let shelf = self.shelve(sandbox, fence, Some(job)).await?;
        let Some(tip) = shelf.filter(|shelf| turn.shelf.as_ref() != Some(shelf)) else { return Ok(()) };
        let project = self.store.session(fence.session).await?.project;
        let mut tx = self.store.lock_fenced(fence).await?;
        let shelved = Body::TurnShelved(TurnShelved { shelf_sha: tip.clone() });
        tx.append(NewEvent::new(format!("{}:{tip}", turn.id), Some(turn.id), shelved)).await?;
        tx.record_pack(project, &PackRecord { name: tip.to_string(), tip, kind: PackKind::Shelf }).await?;
        Ok(tx.commit().await?)
    }
}

/// A shelf's message and time. They come from the log, so that the same files always make the same shelf.
fn shelf_label(job: &Job) -> (String, DateTime<Utc>) {
    (format!("Unfinished: {}", subject(job)), job.turns.last().map_or(job.started_at, |turn| turn.replied_at))
}
