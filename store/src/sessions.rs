//! A session's row, and the signs that a person is using it.

use std::time::Duration;

use chrono::{DateTime, Utc};
use siesta_events::{
    CommitSha, ProjectId, Role, Seq, SessionId, UserId,
    payload::{Author, ProjectPolicy},
};

use crate::{Result, SealedEnv, SessionTx, Store, StoreError, User, commit_sha, policy::stored_policy, random_hex};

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
    pub sandbox: Option<RunningSandbox>,
    pub unattended_retries: bool,
    pub project_is_named: bool,
    pub policy: ProjectPolicy,
    pub env: SealedEnv,
    /// Whom it was found for. A worker's has none.
    pub caller: Option<(User, Role)>,
}

impl SessionRow {
    pub fn author(&self) -> Option<Author> {
        self.caller.as_ref().map(|(user, _)| Author { user_id: user.id, email: user.email.clone() })
    }

    /// The caller, or else the owner.
    pub fn actor(&self) -> UserId {
        self.caller.as_ref().map_or(self.owner, |(user, _)| user.id)
    }

    pub fn actor_is_operator(&self) -> bool {
        self.caller.as_ref().map_or(self.owner_is_operator, |(user, _)| user.operator)
    }

    pub fn role(&self) -> Role {
        self.caller.as_ref().map_or(Role::Owner, |(_, role)| *role)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct RunningSandbox {
    pub generation: u64,
    pub place: String,
    /// Its provider is about to end it.
    pub is_expiring: bool,
    /// The epoch of a clean room that may still hold the last checks' build.
    pub built_room: Option<u64>,
}

/// Evaluates to the one `SessionRow` that meets the condition.
macro_rules! find_session {
    ($store:expr, $condition:literal, $($argument:tt)*) => {{
        let query = sqlx::query!(
            r#"SELECT s.id, s.project_id, s.head, s.commit_sha, s.preview_key, s.preview_url, u.operator, u.disabled,
                      p.owner_id, p.unattended_retries, p.name IS NOT NULL AS "is_named!",
                      p.mode, p.job_cap_usd, p.project_cap_usd, p.sealed_env, p.sealed_former_env,
                      b.generation AS "generation?", b.place AS "place?", b.built_room,
                      (b.expiring_generation = b.generation) IS TRUE AS "is_expiring!"
               FROM sessions s JOIN projects p ON p.id = s.project_id JOIN users u ON u.id = p.owner_id
               LEFT JOIN sandboxes b ON b.session_id = s.id AND b.state = 'running'
               WHERE NOT p.deleting AND "# + $condition,
            $($argument)*
        );
        let row = query.fetch_optional(&$store.pool).await?.ok_or(StoreError::NotFound)?;
        let sandbox = row.generation.zip(row.place).map(|(generation, place)| RunningSandbox {
            generation: generation as u64,
            place,
            is_expiring: row.is_expiring,
            built_room: row.built_room.map(i64::cast_unsigned),
        });
        SessionRow {
            id: SessionId(row.id),
            project: ProjectId(row.project_id),
            owner: UserId(row.owner_id),
            owner_is_operator: row.operator,
            owner_is_disabled: row.disabled,
            head: Seq(row.head as u64),
            commit: commit_sha(row.commit_sha)?,
            preview_key: row.preview_key,
            preview_url: row.preview_url,
            sandbox,
            unattended_retries: row.unattended_retries,
            project_is_named: row.is_named,
            policy: stored_policy(row.mode, row.job_cap_usd, row.project_cap_usd)?,
            env: SealedEnv::new(ProjectId(row.project_id), row.sealed_env, row.sealed_former_env),
            caller: None,
        }
    }};
}

impl Store {
    /// Finds a session for a request. Anyone whom its project is not shared with gets `NotFound`.
    pub async fn session_for(&self, user: &User, session: SessionId) -> Result<SessionRow> {
        let session = self.session(session).await?;
        let role = if session.owner == user.id { Role::Owner } else { self.role_in(session.project, user.id).await? };
        Ok(SessionRow { caller: Some((user.clone(), role)), ..session })
    }

    /// Finds a session for a worker, which acts for whoever owns it.
    pub async fn session(&self, session: SessionId) -> Result<SessionRow> {
        Ok(find_session!(self, "s.id = $1", session.0))
    }

    /// Finds a session for a preview's visitor. That of a disabled owner is `NotFound`.
    pub async fn session_by_preview_key(&self, key: &str) -> Result<SessionRow> {
        Ok(find_session!(self, "s.preview_key = $1 AND NOT u.disabled", key))
    }

    /// Records that a person is looking at the session. Returns the time until which that counts.
    pub async fn mark_watched(&self, session: SessionId) -> Result<DateTime<Utc>> {
        let query = sqlx::query_scalar!(
            "UPDATE sessions SET watched_until = now() + $2::interval WHERE id = $1 RETURNING watched_until",
            session.0,
            WATCHED_FOR as _
        );
        query.fetch_optional(&self.pool).await?.ok_or(StoreError::NotFound)
    }

    /// Records that the person whose look counted `until` then has left, unless another has looked since.
    pub async fn end_watch(&self, session: SessionId, until: DateTime<Utc>) -> Result<()> {
        let query = sqlx::query!(
            "UPDATE sessions SET watched_until = least($2, now()) WHERE id = $1 AND watched_until = $2",
            session.0,
            until
        );
        query.execute(&self.pool).await?;
        Ok(())
    }

    pub async fn is_watched(&self, session: SessionId) -> Result<bool> {
        let query = sqlx::query_scalar!(
            r#"SELECT watched_until > now() AS "is_watched!" FROM sessions WHERE id = $1"#,
            session.0
        );
        Ok(query.fetch_one(&self.pool).await?)
    }

    /// Restarts the idle clock.
    pub async fn mark_active(&self, session: SessionId) -> Result<()> {
        sqlx::query!("UPDATE sessions SET active_at = now() WHERE id = $1", session.0).execute(&self.pool).await?;
        Ok(())
    }
}

impl SessionTx {
    /// Whether it has been neither used nor watched for at least `idle`.
    pub async fn has_idled(&mut self, idle: Duration) -> Result<bool> {
        let query = sqlx::query_scalar!(
            r#"SELECT greatest(active_at, watched_until) + $2::interval <= now() AS "has_idled!"
               FROM sessions WHERE id = $1"#,
            self.session.0,
            idle as _
        );
        Ok(query.fetch_one(self.db().await?).await?)
    }

    pub async fn latest_commit(&mut self) -> Result<CommitSha> {
        let query = sqlx::query_scalar!("SELECT commit_sha FROM sessions WHERE id = $1", self.session.0);
        commit_sha(query.fetch_one(self.db().await?).await?)
    }

    pub async fn preview_key(&mut self) -> Result<String> {
        let query = sqlx::query_scalar!("SELECT preview_key FROM sessions WHERE id = $1", self.session.0);
        Ok(query.fetch_one(self.db().await?).await?)
    }

    /// Returns the new key.
    pub async fn replace_preview_key(&mut self) -> Result<String> {
        let query = sqlx::query_scalar!(
            "UPDATE sessions SET preview_key = $2 WHERE id = $1 RETURNING preview_key",
            self.session.0,
            random_hex::<16>()
        );
        Ok(query.fetch_one(self.db().await?).await?)
    }

    pub async fn preview_url(&mut self) -> Result<Option<String>> {
        let query = sqlx::query_scalar!("SELECT preview_url FROM sessions WHERE id = $1", self.session.0);
        Ok(query.fetch_one(self.db().await?).await?)
    }
}
