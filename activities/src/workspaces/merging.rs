//! Gives a workspace the files of a merge, without harm to the app's data, and takes them back.

use std::collections::{BTreeMap, BTreeSet};

use siesta_events::{CommitSha, FailureReason, Job, TurnEnding, clip};
use siesta_history::{File, Merge, NewMerge, Repository};
use siesta_sandbox::{Sandbox, proto::Entry};

use super::{
    source, subject,
    uncovered::{self, IGNORE_FILE},
};
use crate::{Error, Result};

/// The preview's `DATA_DIR`, which always exists.
const DATA_FOLDER: &str = "data";

pub struct LaidOut {
    pub written: Vec<String>,
    /// Those of them at which the workspace had nothing.
    pub added: Vec<String>,
    /// The ignore file that keeps the app's data ignored, if the merge's own does not.
    pub rules: Option<File>,
}

/// The merge that the job was asked for. It is the same at each step, so its draft need not be stored.
pub async fn merge_of(repository: &Repository, ours: &CommitSha, job: &Job) -> Result<Merge> {
    let theirs = job.merges.as_ref().ok_or(Error::Superseded)?.to_string();
    let new = NewMerge { ours: ours.to_string(), theirs, message: subject(job), unix_time: job.started_at.timestamp() };
    Ok(repository.merge(new).await?)
}

/// Changes the workspace from `ours` to `merged`. The turn fails first if that would overwrite what is in no commit.
pub async fn lay_out(
    sandbox: &Sandbox,
    repository: &Repository,
    ours: &CommitSha,
    merged: &CommitSha,
) -> Result<LaidOut> {
    sandbox.end_processes().await?;
    let (present, in_the_way) = survey(sandbox, repository, ours, merged).await?;
    if !in_the_way.is_empty() {
        let message = format!(
            "The branch would overwrite what the app has here and no commit holds: {}. Have that committed, by sending \
             any message, or remove it from the branch or from the workspace. Then pull again.",
            clip(&Vec::from_iter(in_the_way).join(", "), 1000)
        );
        return Err(Error::turn_failed(FailureReason::MergeRefused, message));
    }
    let (delete, write) = source::difference(repository, ours, merged).await?;
    let written: Vec<_> = write.iter().map(|file| file.path.clone()).collect();
    let changes_rules = delete.iter().chain(&written).any(|path| path.ends_with(IGNORE_FILE));
    sandbox.apply(delete, source::to_sandbox(write)).await?;
    let rules = if changes_rules { uncovered::cover(sandbox, repository, ours, merged).await? } else { None };
    let added = written.iter().filter(|path| !present.contains(*path)).cloned().collect();
    Ok(LaidOut { written, added, rules })
}

/// Deletes the files that a failed merge brought. A reset leaves those that are ignored, as it takes them for data.
pub async fn take_back(sandbox: &Sandbox, repository: &Repository, ours: &CommitSha, job: &Job) -> Result<()> {
    let Some(tried) = job.merge.as_ref().filter(|tried| !tried.added.is_empty()) else { return Ok(()) };
    let Merge::Drafted { draft, .. } = merge_of(repository, ours, job).await? else { return Ok(()) };
    let (ours, mut new) = (blobs_of(repository, ours).await?, blobs_of(repository, &source::commit_sha(draft)?).await?);
    new.retain(|path, _| !ours.contains_key(path) && tried.added.contains(path));
    let present = sandbox.scan(new.keys().cloned().collect()).await?.entries.into_iter();
    let brought = present.filter(|entry| new.get(&entry.path) == Some(&entry.blob_id)).map(|entry| entry.path);
    Ok(sandbox.apply(brought.collect(), Vec::new()).await?)
}

/// Whether the job failed in `lay_out`'s first look, and so has left the workspace as it found it.
pub fn was_refused_untouched(job: &Job) -> bool {
    let ending = job.turns.last().and_then(|turn| turn.ending.as_ref());
    job.merge_tries == 0 && ending == Some(&TurnEnding::Failed(FailureReason::MergeRefused))
}

/// The workspace's files, and the paths at which the merge would replace or delete something that neither commit holds.
async fn survey(
    sandbox: &Sandbox,
    repository: &Repository,
    ours: &CommitSha,
    merged: &CommitSha,
) -> Result<(BTreeSet<String>, BTreeSet<String>)> {
    let (ours, merged) = (blobs_of(repository, ours).await?, blobs_of(repository, merged).await?);
    let tracked: BTreeSet<&str> = ours.keys().chain(merged.keys()).map(String::as_str).collect();
    let changed: BTreeSet<&str> = tracked.iter().copied().filter(|path| ours.get(*path) != merged.get(*path)).collect();
    // A file makes way for a folder that the merge needs.
    let folders: BTreeSet<&str> = (changed.iter().filter(|path| merged.contains_key(**path)))
        .flat_map(|path| path.match_indices('/').map(|(end, _)| &path[..end]))
        .collect();
    let present = sandbox.scan(tracked.union(&folders).map(ToString::to_string).collect()).await?;

    let paths = present.entries.iter().map(|entry| entry.path.clone()).collect();
    let is_committed =
        |entry: &Entry| [&ours, &merged].iter().any(|blobs| blobs.get(&entry.path) == Some(&entry.blob_id));
    let files = present.entries.into_iter().filter(|entry| !is_committed(entry)).map(|entry| entry.path);
    // An earlier try at this step may have added its rules to the ignore file.
    let files = files.chain(present.left_out).filter(|path| path != IGNORE_FILE);
    let files = files.filter(|path| changed.contains(&**path) || folders.contains(&**path));
    let occupied = present.occupied.into_iter().chain([DATA_FOLDER.into()]);
    let occupied = occupied.filter(|path| changed.contains(&**path) && !folders.contains(&**path));
    Ok((paths, files.chain(occupied).collect()))
}

async fn blobs_of(repository: &Repository, commit: &CommitSha) -> Result<BTreeMap<String, String>> {
    Ok(repository.entries(commit.as_str()).await?.into_iter().map(|entry| (entry.path, entry.blob_id)).collect())
}
