//! The end of a turn that went well: its work is committed, or its plan is proposed.

use std::sync::Arc;

use chrono::Utc;
use siesta_commands::names;
use siesta_events::{
    Body, ChangeType, CommitSha, NoticeCode, Turn, clip,
    payload::{FileChanged, PlanProposed, TurnCompleted},
};
use siesta_history::{Change, FileDiff};
use siesta_sandbox::Redactor;

use super::{ready_sandbox, running_turn};
use crate::{
    Result,
    journal::{Fence, Write, Writes},
    sandboxes::Sandboxes,
    workspaces::{
        Workspaces,
        source::{self, Captured},
        subject,
    },
};

/// A commit's diff shows every file, and the transcript needs only so many.
const MAX_FILE_EVENTS: usize = 500;

pub async fn commit_turn(fence: &mut Fence<'_>, sandboxes: &Arc<Sandboxes>, workspaces: &Workspaces) -> Result<Writes> {
    let (session, sandbox) = ready_sandbox(fence, sandboxes).await?;
    let (job, epoch) = fence.take_over(Writes::new()).await?;
    let sandbox = sandbox.at_epoch(epoch);
    let turn = running_turn(&job)?;
    let repository = workspaces.latest_repository(&session).await?;
    let redactor = workspaces.redactor(&session);
    let message = match job.repairs() {
        0 => subject(&job),
        repair => format!("Repair {repair}: {}", subject(&job)),
    };
    let Captured { changes, left_out, redacted } =
        source::capture(&sandbox, &repository, &session.commit, &redactor, message, turn.replied_at).await?;
    let commit = source::upload_if_any(&repository, changes).await?;

    let mut writes = Writes::new();
    if let Some(commit) = &commit {
        let diffs = repository.diff(None, commit.as_str()).await?;
        let page = diffs.iter().find(|diff| diff.path == "index.html");
        writes.extend(page.and_then(|page| names::from_new_title(&page.text)).map(Write::AppTitle));
        writes.extend(files_changed(turn, diffs, &redactor));
    }
    writes.extend(capture_notices(turn, &left_out, &redacted));
    // Naming the commit that an earlier job left unfinished is what gets it checked and repaired.
    let attempts = fence.view(|fold, _| Ok(fold.jobs.attempts())).await?;
    let takes_up = job.repairs() == 0 && attempts.is_some_and(|attempts| attempts.are_unfinished_for(&job.objective));
    writes.extend(complete_turn(turn, commit.or(takes_up.then_some(session.commit))));
    Ok(writes)
}

/// Tells of the files that were not committed as the workspace had them.
pub fn capture_notices(turn: &Turn, left_out: &[String], redacted: &[String]) -> Writes {
    let mut writes = Writes::new();
    if !left_out.is_empty() {
        let text =
            format!("Not committed, being past a size limit or unreadable: {}.", clip(&left_out.join(", "), 1000));
        writes.push(in_turn(turn, ":left-out", Body::warning(NoticeCode::FilesLeftOut, text)));
    }
    if !redacted.is_empty() {
        let text = format!(
            "An environment value was written into {}, and has been replaced there by its name. Read it from the \
             environment.",
            clip(&redacted.join(", "), 1000)
        );
        writes.push(in_turn(turn, ":redacted", Body::note(&text)));
        writes.push(in_turn(turn, ":redacted", Body::warning(NoticeCode::EnvValueRemoved, text)));
    }
    writes
}

pub async fn propose_plan(fence: &mut Fence<'_>) -> Result<Writes> {
    let (job, _) = fence.take_over(Writes::new()).await?;
    let turn = running_turn(&job)?;
    let plan = PlanProposed { job_id: job.id, text: turn.last_text.clone() };
    let mut writes = vec![in_turn(turn, "", Body::PlanProposed(plan))];
    writes.extend(complete_turn(turn, None));
    Ok(writes)
}

/// Moves the branch to `commit`, if there is one, and ends the turn.
pub fn complete_turn(turn: &Turn, commit: Option<CommitSha>) -> Writes {
    let mut writes: Writes = commit.iter().cloned().map(Write::Commit).collect();
    writes.push(turn_completed(turn, commit));
    writes.push(Write::ForgetSnapshotShelf);
    writes
}

pub fn turn_completed(turn: &Turn, commit_sha: Option<CommitSha>) -> Write {
    let duration_ms = (Utc::now() - turn.started_at).num_milliseconds().max(0) as u64;
    in_turn(turn, "", Body::TurnCompleted(TurnCompleted { usage: turn.spend.usage, duration_ms, commit_sha }))
}

/// A `file.changed` for each change of a commit that no tool call has reported.
pub fn files_changed(turn: &Turn, diffs: Vec<FileDiff>, redactor: &Redactor) -> Writes {
    let unreported = diffs.into_iter().filter(|diff| turn.reported_files.get(&diff.path) != Some(&diff.blob_id));
    let mut writes = Writes::new();
    for (number, FileDiff { path, change, blob_id, text }) in unreported.take(MAX_FILE_EVENTS).enumerate() {
        let change_type = match change {
            Change::Created => ChangeType::Created,
            Change::Modified => ChangeType::Modified,
            Change::Deleted => ChangeType::Deleted,
        };
        let changed = FileChanged { path, change_type, diff: redactor.redact(text), blob_id, tool_call_id: None };
        writes.push(in_turn(turn, &format!(":{number}"), Body::FileChanged(changed)));
    }
    writes
}

/// `suffix` tells the event from the turn's others of its type.
pub fn in_turn(turn: &Turn, suffix: &str, body: Body) -> Write {
    Write::event(format!("{}{suffix}", turn.id), Some(turn.id), body)
}
