//! The steps that give a session the files which its owner asked for: a restore or an edit. Checking again leaves
//! them as they are.

use std::sync::Arc;

use siesta_events::{Body, CommitSha, Job, clip};
use siesta_history::{NewCommit, Repository};
use siesta_sandbox::{Sandbox, blob_id};
use siesta_verify::MANIFEST;

use super::{
    commit::{complete_turn, files_changed, in_turn, turn_completed},
    ready_sandbox, requested_commit, running_turn,
};
use crate::{
    Result,
    journal::{Fence, Write, Writes},
    sandboxes::Sandboxes,
    workspaces::{
        Install, Workspaces, install_over, source,
        uncovered::{self, IGNORE_FILE},
    },
};

/// What becomes of the app's data if the new files no longer ignore it.
#[derive(Clone, Copy, PartialEq)]
enum UncoveredData {
    IgnoreAgain,
    /// The owner wrote these rules by hand, so they stand.
    Leave,
}

pub async fn restore_files(
    fence: &mut Fence<'_>,
    sandboxes: &Arc<Sandboxes>,
    workspaces: &Workspaces,
) -> Result<Writes> {
    let what = "restored another version of the project, so work described above may be gone or back";
    change_files(fence, sandboxes, workspaces, what, UncoveredData::IgnoreAgain).await
}

pub async fn apply_edit(fence: &mut Fence<'_>, sandboxes: &Arc<Sandboxes>, workspaces: &Workspaces) -> Result<Writes> {
    change_files(fence, sandboxes, workspaces, "edited the project by hand", UncoveredData::Leave).await
}

/// Naming it is what gets it checked.
pub async fn name_latest_commit(fence: &mut Fence<'_>) -> Result<Writes> {
    let (job, _) = fence.take_over(Writes::new()).await?;
    Ok(vec![turn_completed(running_turn(&job)?, Some(fence.session().await?.commit))])
}

/// `what` is what the model is told that the owner did.
async fn change_files(
    fence: &mut Fence<'_>,
    sandboxes: &Arc<Sandboxes>,
    workspaces: &Workspaces,
    what: &str,
    data: UncoveredData,
) -> Result<Writes> {
    let (session, sandbox) = ready_sandbox(fence, sandboxes).await?;
    let (job, epoch) = fence.take_over(Writes::new()).await?;
    let sandbox = sandbox.at_epoch(epoch);
    let turn = running_turn(&job)?;
    let repository = workspaces.repository(session.project).await?;
    let made = fence.unless_cancelled(make_commit(&sandbox, &repository, &session.commit, &job, data)).await?;
    let Some((commit, install)) = made else { return Ok(complete_turn(turn, None)) };

    let diffs = repository.diff(None, commit.as_str()).await?;
    let paths = diffs.iter().map(|diff| diff.path.as_str()).collect::<Vec<_>>().join(", ");
    let note =
        format!("The owner {what}. These files changed; read them again before you edit: {}", clip(&paths, 2000));
    let mut writes: Writes = install.events(turn.id).into_iter().map(Write::Event).collect();
    writes.push(in_turn(turn, ":change", Body::note(note)));
    writes.extend(files_changed(turn, diffs, &workspaces.redactor(&session)));
    writes.extend(complete_turn(turn, Some(commit)));
    Ok(writes)
}

/// The commit is made from history, and only tracked files are deleted. There is none if the files are the same
/// already.
async fn make_commit(
    sandbox: &Sandbox,
    repository: &Repository,
    parent: &CommitSha,
    job: &Job,
    data: UncoveredData,
) -> Result<Option<(CommitSha, Install)>> {
    let wanted = requested_commit(job)?;
    let (mut delete, mut write) = source::difference(repository, parent, wanted).await?;
    if delete.is_empty() && write.is_empty() {
        return Ok(None);
    }
    let written: Vec<_> = write.iter().map(|file| file.path.clone()).collect();
    sandbox.end_processes().await?;
    sandbox.apply(delete.clone(), source::to_sandbox(write.clone())).await?;
    if data == UncoveredData::IgnoreAgain
        && delete.iter().chain(&written).any(|path| path.ends_with(IGNORE_FILE))
        && let Some(rules) = uncovered::cover(sandbox, repository, parent, wanted).await?
    {
        delete.retain(|path| path != IGNORE_FILE);
        write.retain(|file| file.path != IGNORE_FILE);
        let entries = repository.entries(parent.as_str()).await?;
        if !entries.iter().any(|entry| entry.path == IGNORE_FILE && entry.blob_id == blob_id(&rules.content)) {
            write.push(rules);
        }
        if delete.is_empty() && write.is_empty() {
            return Ok(None);
        }
    }
    let manifest = repository.files(parent.as_str(), vec![MANIFEST.into()]).await?.pop();
    let install = install_over(sandbox, written, manifest.as_ref().map(|file| &*file.content)).await?;
    if install != Install::NotNeeded {
        sandbox.start_preview().await?;
    }
    let unix_time = running_turn(job)?.started_at.timestamp();
    let new = NewCommit { parent: Some(parent.to_string()), delete, write, message: job.objective.clone(), unix_time };
    Ok(Some((source::upload(repository, new).await?, install)))
}
