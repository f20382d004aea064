//! Gives a workspace the files of a merge, without harm to the app's data, and takes them back.

use std::collections::{BTreeMap, BTreeSet};

use siesta_events::{CommitSha, FailureReason, Job, clip};
use siesta_history::{File, Merge, NewMerge, Repository};
use siesta_sandbox::Sandbox;

use super::{
    source, subject,
    uncovered::{self, IGNORE_FILE},
};
use crate::{Error, Result};

/// The preview's `DATA_DIR`, which always exists.
const DATA_FOLDER: &str = "data";

pub struct LaidOut {
    pub written: Vec<String>,
    /// The ignore file that keeps the app's data ignored, if the merge's own does not.
    pub rules: Option<File>,
}

/// The merge that the job was asked for. It is the same at each step, so its draft need not be stored.
pub async fn merge_of(repository: &Repository, ours: &CommitSha, job: &Job) -> Result<Merge> {
    let theirs = job.merges.as_ref().ok_or(Error::Superseded)?.to_string();
    let new = NewMerge { ours: ours.to_string(), theirs, message: subject(job), unix_time: job.started_at.timestamp() };
    Ok(repository.merge(new).await?)
}

/// Changes the workspace from `ours` to `merged`. The turn fails first if that would overwrite a file that is in no commit.
pub async fn lay_out(
    sandbox: &Sandbox,
    repository: &Repository,
    ours: &CommitSha,
    merged: &CommitSha,
) -> Result<LaidOut> {
    sandbox.end_processes().await?;
    let in_the_way = find_new_files(sandbox, repository, ours, merged).await?.other;
    if !in_the_way.is_empty() {
        let message = format!(
            "The branch would overwrite what the app has here and no commit holds: {}. Remove that from the branch or \
             from the workspace, and pull again.",
            clip(&in_the_way.join(", "), 1000)
        );
        return Err(Error::turn_failed(FailureReason::MergeRefused, message));
    }
    let (delete, write) = source::difference(repository, ours, merged).await?;
    let written: Vec<_> = write.iter().map(|file| file.path.clone()).collect();
    let changes_rules = delete.iter().chain(&written).any(|path| path.ends_with(IGNORE_FILE));
    sandbox.apply(delete, source::to_sandbox(write)).await?;
    let rules = if changes_rules { uncovered::cover(sandbox, repository, ours, merged).await? } else { None };
    Ok(LaidOut { written, rules })
}

/// Deletes the files that a failed merge brought. A reset leaves those that are ignored, as it takes them for data.
pub async fn take_back(sandbox: &Sandbox, repository: &Repository, ours: &CommitSha, job: &Job) -> Result<()> {
    let merged = match (merge_of(repository, ours, job).await?, &job.merges) {
        (Merge::Drafted { draft, .. }, _) => source::commit_sha(draft)?,
        (Merge::FastForward, Some(theirs)) => theirs.clone(),
        _ => return Ok(()),
    };
    Ok(sandbox.apply(find_new_files(sandbox, repository, ours, &merged).await?.as_merged, Vec::new()).await?)
}

/// The paths that a merge adds, and at which the workspace has something.
#[derive(Default)]
struct Found {
    as_merged: Vec<String>,
    other: Vec<String>,
}

async fn find_new_files(
    sandbox: &Sandbox,
    repository: &Repository,
    ours: &CommitSha,
    merged: &CommitSha,
) -> Result<Found> {
    let tracked: BTreeSet<_> = repository.entries(ours.as_str()).await?.into_iter().map(|entry| entry.path).collect();
    let new = repository.entries(merged.as_str()).await?.into_iter().filter(|entry| !tracked.contains(&entry.path));
    let new: BTreeMap<_, _> = new.map(|entry| (entry.path, entry.blob_id)).collect();
    let present = sandbox.scan(new.keys().cloned().collect()).await?;
    let mut found = Found::default();
    for entry in present.entries {
        match new.get(&entry.path) {
            Some(blob_id) if *blob_id == entry.blob_id => found.as_merged.push(entry.path),
            // An earlier try at this step may have added its rules.
            Some(_) if entry.path != IGNORE_FILE => found.other.push(entry.path),
            _ => {}
        }
    }
    found.other.extend(present.left_out.into_iter().chain([DATA_FOLDER.into()]).filter(|path| new.contains_key(path)));
    Ok(found)
}
