//! The steps that merge a commit from a remote: a pull, and the start and the end of a turn that resolves its conflicts.

use std::sync::Arc;

use siesta_events::{Body, CommitSha, FailureReason, Job, MergeOutcome, Turn, clip, payload::MergeTried};
use siesta_history::{Conflict, ConflictKind, Merge, NewCommit, Repository};
use siesta_sandbox::Sandbox;
use siesta_store::SessionRow;
use siesta_verify::install::decides_packages;

use super::{
    commit::{capture_notices, complete_turn, files_changed, in_turn},
    ready_sandbox, running_turn,
};
use crate::{
    Error, Result,
    journal::{Fence, Write, Writes},
    sandboxes::Sandboxes,
    workspaces::{
        Install, Workspaces, install_packages,
        merging::{LaidOut, lay_out, merge_of},
        source::{self, Captured},
        subject,
    },
};

const MAX_PATHS_LOGGED: usize = 500;
const MAX_LIST_BYTES: usize = 8000;
/// The first is the merge's own, so the model is reminded once.
const MAX_MERGE_TRIES: u32 = 2;

type Begun = (SessionRow, Sandbox, Job, Repository);

pub async fn pull(fence: &mut Fence<'_>, sandboxes: &Arc<Sandboxes>, workspaces: &Workspaces) -> Result<Writes> {
    let begun = begin(fence, sandboxes, workspaces).await?;
    merge_unaided(fence, workspaces, begun).await
}

async fn merge_unaided(fence: &mut Fence<'_>, workspaces: &Workspaces, begun: Begun) -> Result<Writes> {
    let (session, sandbox, job, repository) = begun;
    let (turn, ours) = (running_turn(&job)?, &session.commit);
    let unchanged = |outcome, conflicts| {
        Ok([tried(&job, turn, ours, outcome, conflicts, Vec::new())]
            .into_iter()
            .chain(complete_turn(turn, None))
            .collect())
    };
    let (outcome, merged) = match merge_of(&repository, ours, &job).await? {
        Merge::UpToDate => return unchanged(MergeOutcome::UpToDate, Vec::new()),
        Merge::FastForward => (MergeOutcome::FastForward, job.merges.clone().ok_or(Error::Superseded)?),
        Merge::Drafted { draft, conflicts } if conflicts.is_empty() => {
            (MergeOutcome::Merged, source::commit_sha(draft)?)
        }
        Merge::Drafted { conflicts, .. } => return unchanged(MergeOutcome::Conflicted, paths_of(&conflicts)),
    };
    let laying_out = async {
        let LaidOut { written, rules, .. } = lay_out(&sandbox, &repository, ours, &merged).await?;
        Ok((rules, install(&sandbox, &written).await?))
    };
    let (rules, install) = fence.unless_cancelled(laying_out).await?;
    let changes = NewCommit {
        parent: Some(merged.to_string()),
        delete: Vec::new(),
        write: Vec::from_iter(rules),
        message: subject(&job),
        unix_time: turn.started_at.timestamp(),
    };
    let commit = if outcome == MergeOutcome::Merged {
        source::commit_sha(repository.commit_merge(changes).await?)?
    } else if changes.write.is_empty() {
        merged
    } else {
        source::upload(&repository, NewCommit { message: "Keep the app's data ignored".into(), ..changes }).await?
    };

    let diffs = repository.diff(Some(ours.as_str()), commit.as_str()).await?;
    let paths = diffs.iter().map(|diff| diff.path.as_str()).collect::<Vec<_>>().join(", ");
    let note = format!(
        "The owner pulled work from the project's git remote. These files changed; read them again before you edit: {}",
        clip(&paths, 2000)
    );
    let mut writes = vec![tried(&job, turn, ours, outcome, Vec::new(), Vec::new())];
    writes.extend(install.events(turn.id).into_iter().map(Write::Event));
    writes.extend((!diffs.is_empty()).then(|| in_turn(turn, ":change", Body::note(note))));
    writes.extend(files_changed(turn, diffs, &workspaces.redactor(&session)));
    writes.extend(complete_turn(turn, Some(commit)));
    Ok(writes)
}

/// Puts the merge in the workspace, conflicts and all, and tells the model of it.
pub async fn lay_out_conflicts(
    fence: &mut Fence<'_>,
    sandboxes: &Arc<Sandboxes>,
    workspaces: &Workspaces,
) -> Result<Writes> {
    let (session, sandbox, job, repository) = begin(fence, sandboxes, workspaces).await?;
    let (turn, ours) = (running_turn(&job)?, &session.commit);
    let (draft, conflicts) = match merge_of(&repository, ours, &job).await? {
        Merge::Drafted { draft, conflicts } if !conflicts.is_empty() => (draft, conflicts),
        // A job that was ahead in the queue has done away with the conflicts, so no model is paid.
        _ => return merge_unaided(fence, workspaces, (session, sandbox, job, repository)).await,
    };
    let paths = paths_of(&conflicts);
    let laying_out = async {
        let LaidOut { written, added, .. } = lay_out(&sandbox, &repository, ours, &source::commit_sha(draft)?).await?;
        let install = if names_packages(&paths) { Install::NotNeeded } else { install(&sandbox, &written).await? };
        // A sandbox that is lost comes back from its save. Without the merge in that, the commit would undo their work.
        workspaces.save(&sandbox, session.id).await?;
        Ok((written, added, install))
    };
    let (written, added, install) = fence.unless_cancelled(laying_out).await?;
    let mut writes = vec![tried(&job, turn, ours, MergeOutcome::Conflicted, paths, added)];
    writes.extend(install.events(turn.id).into_iter().map(Write::Event));
    writes.push(in_turn(turn, ":merge", Body::note(brief(&written, &conflicts))));
    Ok(writes)
}

/// Ends a turn that resolves conflicts, unless it has left some.
pub async fn commit_merge(
    fence: &mut Fence<'_>,
    sandboxes: &Arc<Sandboxes>,
    workspaces: &Workspaces,
) -> Result<Writes> {
    let (session, sandbox, job, repository) = begin(fence, sandboxes, workspaces).await?;
    let (turn, ours) = (running_turn(&job)?, &session.commit);
    let Merge::Drafted { draft, conflicts } = merge_of(&repository, ours, &job).await? else {
        return Err(Error::Internal("the session's commit moved during a merge".into()));
    };
    let draft = source::commit_sha(draft)?;
    let redactor = workspaces.redactor(&session);
    let Captured { changes, left_out, redacted } =
        source::capture(&sandbox, &repository, &draft, &redactor, subject(&job), turn.replied_at).await?;
    let left = repository.unresolved(draft.as_str(), &conflicts, &changes).await?;
    if !left.is_empty() {
        return remind(&job, ours, left);
    }
    let install = fence.unless_cancelled(install(&sandbox, &paths_of(&conflicts))).await?;
    let commit = source::commit_sha(repository.commit_merge(changes).await?)?;

    let mut writes = files_changed(turn, repository.diff(None, commit.as_str()).await?, &redactor);
    writes.extend(capture_notices(turn, &left_out, &redacted));
    writes.extend(install.events(format!("{}:resolved", turn.id)).into_iter().map(Write::Event));
    writes.extend(complete_turn(turn, Some(commit)));
    Ok(writes)
}

/// Takes the session over.
async fn begin(fence: &mut Fence<'_>, sandboxes: &Arc<Sandboxes>, workspaces: &Workspaces) -> Result<Begun> {
    let (session, sandbox) = ready_sandbox(fence, sandboxes).await?;
    let (job, epoch) = fence.take_over(Writes::new()).await?;
    let repository = workspaces.repository(session.project).await?;
    Ok((session, sandbox.at_epoch(epoch), job, repository))
}

/// A note after the model's last word sends it back to work.
fn remind(job: &Job, ours: &CommitSha, left: Vec<String>) -> Result<Writes> {
    let listed = clip(&left.join(", "), 2000).into_owned();
    if job.merge_tries >= MAX_MERGE_TRIES {
        let message = format!("The agent left conflicts in {listed}, so nothing was merged.");
        return Err(Error::turn_failed(FailureReason::MergeRefused, message));
    }
    let turn = running_turn(job)?;
    let reminder = format!(
        "These files still have conflict markers, or are copies that must be moved or deleted: {listed}. Finish them, \
         or the whole merge is undone."
    );
    let added = job.merge.as_ref().map(|earlier| earlier.added.clone()).unwrap_or_default();
    Ok(vec![
        tried(job, turn, ours, MergeOutcome::Conflicted, left, added),
        in_turn(turn, ":unresolved", Body::note(reminder)),
    ])
}

async fn install(sandbox: &Sandbox, written: &[String]) -> Result<Install> {
    let install = install_packages(sandbox, written).await?;
    if install != Install::NotNeeded {
        sandbox.start_preview().await?;
    }
    Ok(install)
}

fn names_packages(paths: &[String]) -> bool {
    paths.iter().any(|path| decides_packages(path))
}

fn paths_of(conflicts: &[Conflict]) -> Vec<String> {
    conflicts.iter().map(|conflict| conflict.path.clone()).collect()
}

fn tried(
    job: &Job,
    turn: &Turn,
    ours: &CommitSha,
    outcome: MergeOutcome,
    mut conflicts: Vec<String>,
    mut added: Vec<String>,
) -> Write {
    conflicts.truncate(MAX_PATHS_LOGGED);
    added.truncate(MAX_PATHS_LOGGED);
    let tried = MergeTried { job_id: job.id, base_sha: ours.clone(), outcome, conflicts, added };
    in_turn(turn, &format!(":{}", job.merge_tries), Body::MergeTried(tried))
}

fn brief(written: &[String], conflicts: &[Conflict]) -> String {
    let describe = |Conflict { path, kind }: &Conflict| match kind {
        ConflictKind::Lines => format!("- {path} has conflict markers, with this session's lines first."),
        ConflictKind::OnlyOurs => {
            format!("- {path} was changed here, and deleted or moved on the remote. Keep or delete it.")
        }
        ConflictKind::OnlyTheirs => {
            format!("- {path} was changed on the remote, and deleted or moved here. Keep or delete it.")
        }
        ConflictKind::Binary { aside } => {
            format!(
                "- {path} is not text, and both sides changed it. The remote's is {aside}: move it over, or delete it."
            )
        }
        ConflictKind::Folder { aside } => {
            format!("- {path} is a folder on one side and a file on the other. The file is {aside}: move or delete it.")
        }
        ConflictKind::Submodule => format!("- {path} is a submodule, and stays as this session has it."),
    };
    let listed = conflicts.iter().map(describe).collect::<Vec<_>>().join("\n");
    format!(
        "The remote's branch has been merged into the workspace, which wrote these files: {}.\nResolve each conflict so \
         that the work of both sides is kept, leave no marker, and change nothing else. Do not edit a lock file by hand: \
         resolve package.json, and then install the packages. There is no git here, and Siesta makes the commit.\n{}",
        clip(&written.join(", "), 2000),
        clip(&listed, MAX_LIST_BYTES)
    )
}
