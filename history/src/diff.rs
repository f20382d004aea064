//! Diffs for people to read. One that nobody would read, such as a lock file's, is a one-line summary.

use std::path::Path;

use git2::{Delta, DiffOptions, Patch, Tree};

use crate::{Result, trees};

const LOCK_FILES: &[&str] = &["package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock"];
const MAX_DIFF_BYTES: usize = 100_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Change {
    Created,
    Modified,
    Deleted,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileDiff {
    pub path: String,
    pub change: Change,
    /// The id of the new content, or `None` for a deletion.
    pub blob_id: Option<String>,
    pub text: String,
}

/// The diff of one file. `old` is `None` for a new file.
pub fn unified_diff(path: &str, old: Option<&[u8]>, new: &[u8]) -> Result<String> {
    let name = Some(Path::new(path));
    let text = describe(path, Patch::from_buffers(old.unwrap_or_default(), name, new, name, None)?)?;
    Ok(if old.is_some() { text } else { text.replacen(&format!("--- a/{path}\n"), "--- /dev/null\n", 1) })
}

pub(crate) fn between(git: &git2::Repository, old: Option<&Tree>, new: &Tree) -> Result<Vec<FileDiff>> {
    let mut options = DiffOptions::new();
    // libgit2 would otherwise look at every file.
    for changed in trees::differences(git, old, Some(new))?.into_iter().filter(|changed| !changed.is_folder) {
        options.pathspec(changed.path);
    }
    let diff =
        git.diff_tree_to_tree(old, Some(new), Some(options.disable_pathspec_match(true).include_typechange(true)))?;
    let file_diff = |(index, delta): (usize, git2::DiffDelta)| {
        let path = String::from_utf8_lossy(delta.new_file().path_bytes().unwrap_or_default()).into_owned();
        let change = match delta.status() {
            Delta::Added => Change::Created,
            Delta::Deleted => Change::Deleted,
            _ => Change::Modified,
        };
        let text = Patch::from_diff(&diff, index)?.map_or(Ok(String::new()), |patch| describe(&path, patch))?;
        let blob_id = (change != Change::Deleted).then(|| delta.new_file().id().to_string());
        Ok(FileDiff { path, change, blob_id, text })
    };
    diff.deltas().enumerate().map(file_diff).collect()
}

fn describe(path: &str, mut patch: Patch) -> Result<String> {
    let (_, added, removed) = patch.line_stats()?;
    let summary = |what| Ok(format!("{what}: {added} lines added, {removed} removed\n"));
    if patch.delta().flags().is_binary() {
        return Ok("Binary file changed\n".into());
    }
    if LOCK_FILES.iter().any(|name| Path::new(path).ends_with(name)) {
        return summary("Lock file");
    }
    let text = patch.to_buf()?;
    if text.len() > MAX_DIFF_BYTES { summary("Large change") } else { Ok(String::from_utf8_lossy(&text).into()) }
}
