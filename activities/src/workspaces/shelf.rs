//! Keeping uncommitted work as a commit off the branch. These upload a shelf, and their caller records it.

use chrono::{DateTime, Utc};
use siesta_events::{Body, CommitSha, Job, NewEvent, SessionId, payload::TurnShelved, prefix};
use siesta_history::NewCommit;
use siesta_sandbox::Sandbox;

use super::{Workspaces, source};
use crate::Result;

const SUBJECT_BYTES: usize = 72;

impl Workspaces {
    /// Shelves what the sandbox holds and the session's commit does not, if there is any.
    pub async fn shelve(&self, sandbox: &Sandbox, session: SessionId, job: Option<&Job>) -> Result<Option<CommitSha>> {
        let session = self.store.session(session).await?;
        let repository = self.repository(session.project).await?;
        let (message, at) = job.map_or_else(|| ("Uncommitted files".into(), Utc::now()), shelf_label);
        let captured =
            source::capture(sandbox, &repository, &session.commit, &self.redactor(&session), message, at).await?;
        source::upload_if_any(&repository, captured.changes).await
    }

    /// Shelves what was last stored of a sandbox that is not there.
    pub async fn shelve_saved(&self, session: SessionId, job: &Job) -> Result<Option<CommitSha>> {
        let row = self.store.lock(session).await?.sandbox().await?;
        let was_put_away = row.snapshot.as_ref().is_some_and(|snapshot| snapshot.generation == row.generation);
        let put_away_shelf = row.snapshot.and_then(|snapshot| snapshot.shelf);
        if was_put_away {
            return Ok(put_away_shelf);
        }
        let session = self.store.session(session).await?;
        let Some((delete, mut write)) = self.saved_source(&session).await? else { return Ok(put_away_shelf) };
        let repository = self.repository(session.project).await?;
        source::redact(&mut write, &repository, &session.commit, &self.redactor(&session)).await?;
        let (message, at) = shelf_label(job);
        let new =
            NewCommit { parent: Some(session.commit.to_string()), delete, write, message, unix_time: at.timestamp() };
        source::upload(&repository, new).await.map(Some)
    }
}

/// The event for a shelf that was made after the job's last turn had failed, unless that turn has this very shelf.
pub fn late_shelf_event(job: &Job, shelf: &CommitSha) -> Option<NewEvent> {
    let turn = job.turns.last().filter(|turn| !turn.shelves.contains(shelf))?;
    let shelved = Body::TurnShelved(TurnShelved { shelf_sha: shelf.clone() });
    Some(NewEvent::new(format!("{}:{shelf}", turn.id), Some(turn.id), shelved))
}

/// The first line of the job's objective, short enough for a commit's subject.
pub fn subject(job: &Job) -> String {
    let line = job.objective.trim().lines().next().unwrap_or_default();
    if line.len() <= SUBJECT_BYTES {
        return line.into();
    }
    let start = prefix(line, SUBJECT_BYTES - '…'.len_utf8());
    format!("{}…", start.rsplit_once(' ').map_or(start, |(words, _)| words))
}

/// A shelf's message and time come from the log, so that the same files always make the same shelf.
fn shelf_label(job: &Job) -> (String, DateTime<Utc>) {
    (format!("Unfinished: {}", subject(job)), job.turns.last().map_or(job.started_at, |turn| turn.replied_at))
}
