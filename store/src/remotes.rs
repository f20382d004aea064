//! The git remote that a project remembers, and the checkpoint that waits to be pushed there.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use siesta_events::{CommitSha, ProjectId, SessionId};

use crate::{LEASE, Lease, Result, Sealer, SessionTx, Store, Transition, commit_sha};

#[derive(Clone)]
pub struct SavedRemote {
    /// It holds no credentials.
    pub url: String,
    pub branch: Option<String>,
    /// It is empty if it was saved with another secret.
    pub login: SavedLogin,
    pub auto_push_session: Option<SessionId>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SavedLogin {
    pub name: Option<String>,
    pub token: Option<String>,
}

/// What is `None` stays as it is if the URL does, and is dropped if not.
pub struct RemoteChange<'a> {
    pub url: &'a str,
    pub branch: Option<&'a str>,
    pub login: Option<SavedLogin>,
}

/// A checkpoint that one worker is to push.
#[derive(Debug, Clone)]
pub struct DuePush {
    pub project: ProjectId,
    pub session: SessionId,
    pub commit: CommitSha,
    /// How many tries in a row have met an outage.
    pub failures: u32,
    claim: i64,
}

/// With the URL in it, a login cannot be opened for another address.
fn seal_owner(project: ProjectId, url: &str) -> String {
    format!("remote {project} {url}")
}

impl Store {
    pub async fn remote(&self, sealer: &Sealer, project: ProjectId) -> Result<Option<SavedRemote>> {
        let query = sqlx::query!(
            "SELECT url, branch, sealed_login, auto_push_session FROM remotes WHERE project_id = $1",
            project.0
        );
        let Some(row) = query.fetch_optional(&self.pool).await? else { return Ok(None) };
        let login = row.sealed_login.and_then(|sealed| sealer.open(seal_owner(project, &row.url), &sealed));
        Ok(Some(SavedRemote {
            url: row.url,
            branch: row.branch,
            login: login.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default(),
            auto_push_session: row.auto_push_session.map(SessionId),
        }))
    }

    /// Another URL also turns the automatic push off, as that was agreed to for the earlier one.
    pub async fn save_remote(&self, sealer: &Sealer, project: ProjectId, change: RemoteChange<'_>) -> Result<()> {
        let RemoteChange { url, branch, login } = change;
        let sealed = login.map(|login| sealer.seal(seal_owner(project, url), &serde_json::json!(login).to_string()));
        let query = sqlx::query!(
            "INSERT INTO remotes AS r (project_id, url, branch, sealed_login) VALUES ($1, $2, $3, $4)
             ON CONFLICT (project_id) DO UPDATE
             SET url = $2, branch = coalesce($3, CASE WHEN r.url = $2 THEN r.branch END),
                 sealed_login = coalesce($4, CASE WHEN r.url = $2 THEN r.sealed_login END),
                 auto_push_session = CASE WHEN r.url = $2 THEN r.auto_push_session END,
                 due_commit = CASE WHEN r.url = $2 THEN r.due_commit END,
                 due_at = CASE WHEN r.url = $2 THEN r.due_at END",
            project.0,
            url,
            branch,
            sealed,
        );
        query.execute(&self.pool).await?;
        Ok(())
    }

    /// A change also drops the push that waits, if there is one.
    pub async fn set_auto_push(&self, project: ProjectId, session: Option<SessionId>) -> Result<()> {
        let query = sqlx::query!(
            "UPDATE remotes SET auto_push_session = $2, due_commit = NULL, due_at = NULL, failures = 0
             WHERE project_id = $1 AND auto_push_session IS DISTINCT FROM $2",
            project.0,
            session.map(|session| session.0),
        );
        query.execute(&self.pool).await?;
        Ok(())
    }

    pub async fn forget_remote(&self, project: ProjectId) -> Result<()> {
        sqlx::query!("DELETE FROM remotes WHERE project_id = $1", project.0).execute(&self.pool).await?;
        Ok(())
    }

    /// Each is the caller's for as long as it renews the lease.
    pub async fn claim_due_pushes(&self, at_most: usize) -> Result<Vec<DuePush>> {
        let query = sqlx::query!(
            r#"UPDATE remotes SET due_at = now() + $1::interval, claim = claim + 1
               WHERE project_id IN (SELECT project_id FROM remotes WHERE due_at <= now() AND auto_push_session IS NOT NULL
                                    ORDER BY due_at LIMIT $2 FOR UPDATE SKIP LOCKED)
               RETURNING project_id, auto_push_session AS "session!", due_commit AS "commit!", failures, claim"#,
            LEASE as _,
            at_most as i64,
        );
        let mut claimed = Vec::new();
        for row in query.fetch_all(&self.pool).await? {
            claimed.push(DuePush {
                project: ProjectId(row.project_id),
                session: SessionId(row.session),
                commit: commit_sha(row.commit)?,
                failures: row.failures as u32,
                claim: row.claim,
            });
        }
        Ok(claimed)
    }

    pub async fn renew_push(&self, due: &DuePush) -> Result<Lease> {
        let query = sqlx::query!(
            "UPDATE remotes SET due_at = now() + $3::interval WHERE project_id = $1 AND claim = $2 AND due_at IS NOT NULL",
            due.project.0,
            due.claim,
            LEASE as _,
        );
        Ok(Lease::after_renewing(query.execute(&self.pool).await?.rows_affected()))
    }
}

impl SessionTx {
    /// A checkpoint that was made meanwhile is due at once.
    pub async fn finish_push(&mut self, due: &DuePush) -> Result<Transition> {
        let query = sqlx::query!(
            "UPDATE remotes SET due_commit = nullif(due_commit, $3), due_at = CASE WHEN due_commit <> $3 THEN now() END,
                                failures = 0, claim = claim + 1
             WHERE project_id = $1 AND claim = $2",
            due.project.0,
            due.claim,
            due.commit.as_str(),
        );
        Ok(Transition::after_updating(query.execute(self.db().await?).await?.rows_affected()))
    }

    pub async fn postpone_push(&mut self, due: &DuePush, pause: Duration) -> Result<Transition> {
        let query = sqlx::query!(
            "UPDATE remotes SET due_at = now() + $3::interval, failures = failures + 1, claim = claim + 1
             WHERE project_id = $1 AND claim = $2 AND due_at IS NOT NULL",
            due.project.0,
            due.claim,
            pause as _,
        );
        Ok(Transition::after_updating(query.execute(self.db().await?).await?.rows_affected()))
    }
}
