//! A session's row, and the signs that a person is using it.

use std::time::Duration;

use siesta_events::{CommitSha, ProjectId, Seq, SessionId, UserId, payload::ProjectPolicy};
use sqlx::{Row, postgres::PgRow};

use crate::{Result, SealedEnv, SessionTx, Store, StoreError, commit_sha, policy, random_hex};

const WATCHED_FOR: Duration = Duration::from_secs(45);

#[derive(Debug, Clone, PartialEq)]
pub struct SessionRow {
    pub id: SessionId,
    pub project: ProjectId,
    pub owner: UserId,
    pub owner_is_operator: bool,
    pub owner_is_disabled: bool,
    pub head: Seq,
    pub commit: CommitSha,
    pub preview_key: String,
    pub preview_url: Option<String>,
    /// The generation and the place of its sandbox, while that is running.
    pub sandbox: Option<(u64, String)>,
    /// Its provider is about to end that sandbox.
    pub sandbox_is_expiring: bool,
    pub unattended_retries: bool,
    pub project_is_named: bool,
    pub policy: ProjectPolicy,
    pub env: SealedEnv,
    pub site_key: String,
}

macro_rules! select_session {
    ($condition:literal) => {
        sqlx::query(concat!(
            "SELECT s.id, s.project_id, s.head, s.commit_sha, s.preview_key, s.preview_url, b.generation, b.place, u.operator, u.disabled, p.sealed_env, p.site_key,
                    p.owner_id, p.unattended_retries, p.name IS NOT NULL AS named, p.mode, p.job_cap_usd, p.project_cap_usd,
                    p.sealed_former_env, (b.expiring_generation = b.generation) IS TRUE AS expiring
             FROM sessions s JOIN projects p ON p.id = s.project_id JOIN users u ON u.id = p.owner_id
             LEFT JOIN sandboxes b ON b.session_id = s.id AND b.state = 'running'
             WHERE NOT p.deleting AND ",
            $condition
        ))
    };
}

impl SessionRow {
    fn from_row(row: Option<PgRow>) -> Result<Self> {
        let row = row.ok_or(StoreError::NotFound)?;
        let generation: Option<i64> = row.try_get("generation")?;
        Ok(Self {
            id: SessionId(row.try_get("id")?),
            project: ProjectId(row.try_get("project_id")?),
            owner: UserId(row.try_get("owner_id")?),
            head: Seq(row.try_get::<i64, _>("head")? as u64),
            commit: commit_sha(row.try_get("commit_sha")?)?,
            preview_key: row.try_get("preview_key")?,
            preview_url: row.try_get("preview_url")?,
            sandbox: generation.map(|generation| generation as u64).zip(row.try_get("place")?),
            sandbox_is_expiring: row.try_get("expiring")?,
            owner_is_disabled: row.try_get("disabled")?,
            owner_is_operator: row.try_get("operator")?,
            unattended_retries: row.try_get("unattended_retries")?,
            project_is_named: row.try_get("named")?,
            policy: policy::from_row(&row)?,
            env: SealedEnv::from_row(ProjectId(row.try_get("project_id")?), &row)?,
            site_key: row.try_get("site_key")?,
        })
    }
}

impl Store {
    /// For requests. Anyone but the owner gets `NotFound`.
    pub async fn owned_session(&self, owner: UserId, session: SessionId) -> Result<SessionRow> {
        let query = select_session!("s.id = $1 AND p.owner_id = $2").bind(session.0).bind(owner.0);
        SessionRow::from_row(query.fetch_optional(&self.pool).await?)
    }

    /// For workers, which act for whoever owns it.
    pub async fn session(&self, session: SessionId) -> Result<SessionRow> {
        SessionRow::from_row(select_session!("s.id = $1").bind(session.0).fetch_optional(&self.pool).await?)
    }

    /// For a preview's visitors. A disabled owner's is `NotFound`.
    pub async fn session_by_preview_key(&self, key: &str) -> Result<SessionRow> {
        let query = select_session!("s.preview_key = $1 AND NOT u.disabled").bind(key);
        SessionRow::from_row(query.fetch_optional(&self.pool).await?)
    }

    /// A person is looking at the session.
    pub async fn mark_watched(&self, session: SessionId) -> Result<()> {
        sqlx::query("UPDATE sessions SET watched_until = now() + $2 WHERE id = $1")
            .bind(session.0)
            .bind(WATCHED_FOR)
            .execute(&self.pool)
            .await?;
        Ok(())
    }

    /// Restarts the idle clock.
    pub async fn mark_active(&self, session: SessionId) -> Result<()> {
        sqlx::query("UPDATE sessions SET active_at = now() WHERE id = $1").bind(session.0).execute(&self.pool).await?;
        Ok(())
    }
}

impl SessionTx {
    pub async fn is_watched(&mut self) -> Result<bool> {
        let query = sqlx::query_scalar("SELECT watched_until > now() FROM sessions WHERE id = $1");
        Ok(query.bind(self.session.0).fetch_one(&mut *self.tx).await?)
    }

    /// Neither used nor watched for at least `idle`.
    pub async fn has_idled(&mut self, idle: Duration) -> Result<bool> {
        let query =
            sqlx::query_scalar("SELECT greatest(active_at, watched_until) + $2 <= now() FROM sessions WHERE id = $1");
        Ok(query.bind(self.session.0).bind(idle).fetch_one(&mut *self.tx).await?)
    }

    pub async fn latest_commit(&mut self) -> Result<CommitSha> {
        let query = sqlx::query_scalar("SELECT commit_sha FROM sessions WHERE id = $1");
        commit_sha(query.bind(self.session.0).fetch_one(&mut *self.tx).await?)
    }

    pub async fn preview_key(&mut self) -> Result<String> {
        let query = sqlx::query_scalar("SELECT preview_key FROM sessions WHERE id = $1");
        Ok(query.bind(self.session.0).fetch_one(&mut *self.tx).await?)
    }

    /// Returns the new one.
    pub async fn replace_preview_key(&mut self) -> Result<String> {
        let query = sqlx::query_scalar("UPDATE sessions SET preview_key = $2 WHERE id = $1 RETURNING preview_key");
        Ok(query.bind(self.session.0).bind(random_hex::<16>()).fetch_one(&mut *self.tx).await?)
    }

    pub async fn preview_url(&mut self) -> Result<Option<String>> {
        let query = sqlx::query_scalar("SELECT preview_url FROM sessions WHERE id = $1");
        Ok(query.bind(self.session.0).fetch_one(&mut *self.tx).await?)
    }
}
