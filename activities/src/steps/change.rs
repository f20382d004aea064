//! A restore, an edit or an import: the turn of a job that calls no model.

use siesta_events::{Body, ChangeKind, CommitSha, clip, payload::ChangeRequested};
use siesta_history::{FileDiff, NewCommit};
use siesta_sandbox::{Sandbox, blob_id};
use siesta_store::SessionRow;

use crate::{
    Result, Runtime,
    sandboxes::{
        uncovered::{self, IGNORE_FILE},
        workspace,
    },
};

const IMPORTED: &str = "The owner imported this project, so it is not the template and has none of its components. List \
                        its files and read package.json before you change anything, and keep to its own ways.";

impl Runtime {
    /// The commit is made from history, and only tracked files are deleted. `None` if the files are the same already.
    pub(super) async fn make_change(
        &self,
        sandbox: &Sandbox,
        session: &SessionRow,
        change: &ChangeRequested,
        unix_time: i64,
    ) -> Result<Option<CommitSha>> {
        // It is the project's first commit, and the sandbox was made from it. Naming it is what gets it checked.
        if change.kind == ChangeKind::Import {
            return Ok(Some(session.commit.clone()));
        }
        let repository = self.repository(session.project).await?;
        let (mut delete, mut write) = workspace::difference(&repository, &session.commit, &change.commit_sha).await?;
        if delete.is_empty() && write.is_empty() {
            return Ok(None);
        }
        let written: Vec<_> = write.iter().map(|file| file.path.clone()).collect();
        sandbox.end_processes().await?;
        sandbox.apply(delete.clone(), workspace::to_sandbox(write.clone())).await?;
        if change.kind == ChangeKind::Restore
            && delete.iter().chain(&written).any(|path| path.ends_with(IGNORE_FILE))
            && let Some(rules) = uncovered::cover(sandbox, &repository, &session.commit, &change.commit_sha).await?
        {
            delete.retain(|path| path != IGNORE_FILE);
            write.retain(|file| file.path != IGNORE_FILE);
            let entries = repository.entries(session.commit.as_str()).await?;
            let is_committed =
                entries.iter().any(|entry| entry.path == IGNORE_FILE && entry.blob_id == blob_id(&rules.content));
            write.extend((!is_committed).then_some(rules));
            if delete.is_empty() && write.is_empty() {
                return Ok(None);
            }
        }
        if self.install_packages(sandbox, session, &written).await? {
            sandbox.start_preview().await?;
        }
        let (parent, message) = (Some(session.commit.to_string()), change.objective.clone());
        workspace::upload(&repository, NewCommit { parent, delete, write, message, unix_time }).await.map(Some)
    }
}

pub(super) fn note(change: &ChangeRequested, diffs: &[FileDiff]) -> Body {
    let what = match change.kind {
        ChangeKind::Restore => "restored another version of the project, so work described above may be gone or back",
        ChangeKind::Edit | ChangeKind::Publish => "edited the project by hand",
        ChangeKind::Import => return Body::note(IMPORTED),
    };
    let paths = diffs.iter().map(|diff| diff.path.as_str()).collect::<Vec<_>>().join(", ");
    Body::note(format!(
        "The owner {what}. These files changed; read them again before you edit: {}",
        clip(&paths, 2000)
    ))
}
