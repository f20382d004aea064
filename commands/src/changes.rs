//! Restores, hand edits and checking again. Each is a job that calls no model, and is checked like any other.

use siesta_events::{Body, ChangeKind, CommitSha, JobId, payload::ChangeRequested};
use siesta_history::{Entry, File, Mode, NewCommit};
use siesta_sandbox::Redactor;
use siesta_store::{PackKind, PackRecord, SessionRow};

use crate::{
    Accepted, CommandError, MAX_EDIT_BYTES, Queue, Repositories, RequestKey, Result, repositories::commit_sha,
};

const MAX_PATH_BYTES: usize = 255;
const NEVER_COMMITTED: &[&str] = &[".git", "node_modules"];

pub struct Edit {
    pub path: String,
    pub content: String,
    /// The commit that was read. If the session has moved on from it, the edit is refused.
    pub base: Option<CommitSha>,
}

/// Makes the files those of any commit or shelf of the project. It queues behind an open job.
pub async fn restore(
    queue: &Queue,
    repositories: &Repositories,
    session: &SessionRow,
    commit_sha: CommitSha,
    key: RequestKey,
) -> Result<Accepted> {
    repositories.require_recorded(session.project, &commit_sha).await?;
    let objective = format!("Restore {}", &commit_sha.as_str()[..7]);
    let request = ChangeRequested {
        author: session.author(),
        job_id: key.job_id(session.id),
        kind: ChangeKind::Restore,
        commit_sha,
        objective,
    };
    queue.admit_once(session, request).await
}

/// Runs the checks on the latest commit. It queues behind an open job.
pub async fn check(queue: &Queue, session: &SessionRow, key: RequestKey) -> Result<Accepted> {
    let job_id = key.job_id(session.id);
    // The same key gives the same job, though the session may have moved on since.
    let earlier = queue.store.lock(session.id).await?.request_event(job_id).await?;
    let commit_sha = match earlier.map(|event| event.body) {
        Some(Body::ChangeRequested(earlier)) => earlier.commit_sha,
        _ => session.commit.clone(),
    };
    let request = ChangeRequested {
        author: session.author(),
        job_id,
        kind: ChangeKind::Check,
        commit_sha,
        objective: "Check again".into(),
    };
    queue.admit_once(session, request).await
}

/// Creates or replaces one text file. It is refused while any job is unfinished, as that may be changing the same file.
pub async fn edit(
    queue: &Queue,
    repositories: &Repositories,
    redactor: &Redactor,
    session: &SessionRow,
    Edit { path, content, base }: Edit,
) -> Result<Accepted> {
    if content.len() > MAX_EDIT_BYTES {
        return Err(CommandError::TooLong);
    }
    let (repository, base) = repositories.open_at(session, base).await?;
    let path = path.trim_start_matches("./").to_owned();
    let mode = mode_for(&path, &repository.entries(base.as_str()).await?).map_err(CommandError::InvalidPath)?;
    let committed = repository.files(base.as_str(), vec![path.clone()]).await?.pop().map(|file| file.content);
    refuse_env_values(redactor, &content, &committed.unwrap_or_default())?;
    let objective = format!("Edit {path}");
    let draft = NewCommit {
        parent: Some(base.to_string()),
        delete: Vec::new(),
        write: vec![File { path, mode, content: content.into() }],
        message: objective.clone(),
        unix_time: chrono::Utc::now().timestamp(),
    };
    let draft = commit_sha(repository.commit(draft).await?)?;

    let mut tx = queue.store.lock(session.id).await?;
    if !tx.state().unfinished_jobs().is_empty() {
        return Err(CommandError::Busy);
    }
    if tx.latest_commit().await? != base {
        return Err(CommandError::StaleEdit);
    }
    tx.record_pack(session.project, &PackRecord { tip: draft.clone(), kind: PackKind::Shelf }).await?;
    let request = ChangeRequested {
        author: session.author(),
        job_id: JobId::random(),
        kind: ChangeKind::Edit,
        commit_sha: draft,
        objective,
    };
    queue.admit(session, tx, Body::ChangeRequested(request)).await
}

fn refuse_env_values(redactor: &Redactor, content: &str, committed: &[u8]) -> Result<()> {
    let Some(redacted) = redactor.redact_file(content.as_bytes(), committed) else { return Ok(()) };
    let redacted = String::from_utf8_lossy(&redacted);
    let changed = (1..).zip(redacted.lines().zip(content.lines())).find(|(_, (now, before))| now != before);
    let found = changed.and_then(|(line, (now, _))| Some((line, redactor.stand_in_within(now)?)));
    let (line, value) = found.unwrap_or((1, "value of a variable"));
    Err(CommandError::HoldsEnvValue { line, value: value.trim_matches(['[', ']']).into() })
}

/// The mode that a file at this path gets, or why there can be none.
fn mode_for(path: &str, entries: &[Entry]) -> Result<Mode, String> {
    let is_under = |inner: &str, outer: &str| inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with('/'));
    if path.len() > MAX_PATH_BYTES || path.contains(|c: char| c.is_control() || c == '\\') {
        return Err(format!("a path is one line of at most {MAX_PATH_BYTES} bytes, with / between its folders"));
    }
    if path.split('/').any(|part| ["", ".", ".."].contains(&part)) {
        return Err("it must name a file inside the project, from its root".into());
    }
    if let Some(part) = path.split('/').find(|part| NEVER_COMMITTED.contains(&&*part.to_lowercase())) {
        return Err(format!("{part} is never committed"));
    }
    if let Some(entry) = entries.iter().find(|entry| is_under(path, &entry.path) || is_under(&entry.path, path)) {
        return Err(format!("it would replace {}", entry.path));
    }
    match entries.iter().find(|entry| entry.path == path).map_or(Mode::Regular, |entry| entry.mode) {
        Mode::Symlink => Err("it is a symbolic link".into()),
        mode => Ok(mode),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_keeps_a_files_mode_and_stays_inside_the_source() {
        let entry = |path: &str, mode| Entry { path: path.into(), mode, blob_id: String::new() };
        let entries =
            [entry("src/App.tsx", Mode::Regular), entry("run", Mode::Executable), entry("link", Mode::Symlink)];
        assert_eq!(mode_for("run", &entries), Ok(Mode::Executable));
        assert_eq!(mode_for("src/new/été.ts", &entries), Ok(Mode::Regular));
        for path in ["../x", "/x", "", "src", "src/App.tsx/x", ".GIT/config", "node_modules/x", "a\nb", "a\\b", "link"]
        {
            assert!(mode_for(path, &entries).is_err(), "{path:?}");
        }
    }
}
