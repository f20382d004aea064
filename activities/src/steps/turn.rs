//! A turn's start, and its commit.

use std::sync::Arc;

use super::change;
use chrono::Utc;
use siesta_agent::policy::PLAN_NOTE;
use siesta_agent::{context::repair_brief, models::demo};
use siesta_events::{
    Body, ChangeKind, ChangeType, CommitSha, Job, NewEvent, NoticeCode, PolicyMode, Turn, TurnId, TurnSource, clip,
    payload::{FileChanged, PlanProposed, TurnCompleted, TurnStarted},
    prefix,
};
use siesta_history::{Change, FileDiff};
use siesta_sandbox::Sandbox;
use siesta_store::{Fence, PackKind, PackRecord, SessionRow};
use siesta_telemetry::metrics::METRICS;
use siesta_workflows::Order;

use super::running_turn;
use crate::{
    Result, Runtime, measures,
    sandboxes::workspace::{self, Captured},
};

/// A commit's diff shows every file; the transcript needs only so many.
const MAX_FILE_EVENTS: usize = 500;
const SUBJECT_BYTES: usize = 72;

impl Runtime {
    pub(super) async fn start_turn(self: &Arc<Self>, order: &Order, attempt: u32) -> Result<()> {
        if (attempt, order.tries) == (0, 0) {
            METRICS
                .queue_wait_seconds
                .observe(self.recall(order, |_, job| Ok(measures::seconds_since_start(job))).await?);
        }
        let (session, sandbox) = self.session_with_sandbox(order.address).await?;
        self.give_env(&sandbox, &session).await?;
        self.give_images(&sandbox, session.project, self.recall(order, |_, job| Ok(job.images.clone())).await?).await?;
        if !self.has_announced_preview(&session) {
            self.announce_preview_when_up(session.id, sandbox);
        }
        let memory_changes =
            self.memory_changes(order, &session, &TurnId::of(order.address.job, attempt).to_string()).await?;
        let (mut tx, job) = self.begin(order).await?;
        for event in memory_changes {
            tx.append(event).await?;
        }
        if job.mode == PolicyMode::Plan {
            tx.append(NewEvent::new(format!("plan:{}", job.id), None, Body::note(PLAN_NOTE))).await?;
        }
        if job.model.as_deref() == Some(demo::MODEL) && attempt == 0 {
            tx.append(NewEvent::new(
                format!("scripted:{}", job.id),
                None,
                Body::info(NoticeCode::Scripted, demo::NOTICE),
            ))
            .await?;
        }
        tx.append(turn_started(&job, attempt)).await?;
        tx.commit().await?;
        if attempt == 0 {
            METRICS.first_event_seconds.observe(measures::seconds_since_start(&job));
        }
        Ok(())
    }

    pub(super) async fn commit_turn(self: &Arc<Self>, order: &Order) -> Result<()> {
        let (session, sandbox) = self.session_with_sandbox(order.address).await?;
        let (fence, job) = self.fence(order, None).await?;
        let taken = if job.is_change(ChangeKind::Publish) {
            self.publish(order, &session, &sandbox, fence, &job).await
        } else {
            self.commit(order, session, sandbox, fence, job).await
        };
        self.unless_replaced(fence, taken).await
    }

    async fn commit(&self, order: &Order, session: SessionRow, sandbox: Sandbox, fence: Fence, job: Job) -> Result<()> {
        let turn = running_turn(&job)?;
        let repository = self.repository(session.project).await?;
        let message = match job.repairs() {
            0 => subject(&job),
            repair => format!("Repair {repair}: {}", subject(&job)),
        };
        let sandbox = sandbox.at_epoch(fence.epoch);
        let redactor = self.redactor(&session);
        let is_plan = job.mode == PolicyMode::Plan;
        let Captured { commit, left_out, redacted } = match &job.change {
            Some(change) => {
                let making = self.make_change(&sandbox, &session, change, turn.started_at.timestamp());
                Captured { commit: self.unless_cancelled(order.address, making).await?, ..Captured::default() }
            }
            None if is_plan => Captured::default(),
            None => {
                workspace::capture(&sandbox, &repository, &session.commit, &redactor, message, turn.replied_at).await?
            }
        };
        let diffs = match &commit {
            Some(commit) if !job.is_change(ChangeKind::Import) => repository.diff(None, commit.as_str()).await?,
            _ => Vec::new(),
        };

        let event = |scope: &str, body| NewEvent::new(format!("{}{scope}", turn.id), Some(turn.id), body);
        let mut tx = self.store.lock_fenced(fence).await?;
        if let Some(change) = job.change.as_ref().filter(|_| commit.is_some()) {
            tx.append(event(":change", change::note(change, &diffs))).await?;
        }
        if is_plan {
            tx.append(event("", Body::PlanProposed(PlanProposed { job_id: job.id, text: turn.last_words.clone() })))
                .await?;
        }
        let unreported = diffs.into_iter().filter(|diff| turn.reported_files.get(&diff.path) != Some(&diff.blob_id));
        for (number, diff) in unreported.take(MAX_FILE_EVENTS).enumerate() {
            tx.append(event(
                &format!(":{number}"),
                file_changed(FileDiff { text: redactor.redact(diff.text), ..diff }),
            ))
            .await?;
        }
        if let Some(notice) = workspace::left_out_notice("committed", &left_out) {
            tx.append(event(":left-out", notice)).await?;
        }
        if !redacted.is_empty() {
            let text = format!(
                "An environment value was written into {}, and has been replaced there by its name. Read it from the environment.",
                clip(&redacted.join(", "), 1000)
            );
            tx.append(event(":redacted", Body::note(&text))).await?;
            tx.append(event(":redacted", Body::warning(NoticeCode::EnvValueRemoved, text))).await?;
        }
        if let Some(tip) = commit.clone() {
            tx.record_pack(session.project, &PackRecord { name: tip.to_string(), tip, kind: PackKind::Commit }).await?;
        }
        tx.append(turn_completed(turn, commit)).await?;
        tx.forget_snapshot_shelf().await?;
        Ok(tx.commit().await?)
    }
}

pub(super) fn turn_started(job: &Job, attempt: u32) -> NewEvent {
    let (source, brief) = match attempt {
        0 => (TurnSource::User, None),
        _ => (TurnSource::Verification, Some(repair_brief(job))),
    };
    let turn = TurnId::of(job.id, attempt);
    NewEvent::new(turn, Some(turn), Body::TurnStarted(TurnStarted { source, job_id: job.id, brief }))
}

pub(super) fn turn_completed(turn: &Turn, commit_sha: Option<CommitSha>) -> NewEvent {
    let duration_ms = (Utc::now() - turn.started_at).num_milliseconds().max(0) as u64;
    NewEvent::new(
        turn.id,
        Some(turn.id),
        Body::TurnCompleted(TurnCompleted { usage: turn.spend.usage, duration_ms, commit_sha }),
    )
}

pub(super) fn subject(job: &Job) -> String {
    let line = job.objective.trim().lines().next().unwrap_or_default();
    if line.len() <= SUBJECT_BYTES {
        return line.into();
    }
    let start = prefix(line, SUBJECT_BYTES - '…'.len_utf8());
    format!("{}…", start.rsplit_once(' ').map_or(start, |(words, _)| words))
}

fn file_changed(FileDiff { path, change, blob_id, text }: FileDiff) -> Body {
    let change_type = match change {
        Change::Created => ChangeType::Created,
        Change::Modified => ChangeType::Modified,
        Change::Deleted => ChangeType::Deleted,
    };
    Body::FileChanged(FileChanged { path, change_type, diff: text, blob_id, tool_call_id: None })
}
