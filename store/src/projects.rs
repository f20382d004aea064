//! Projects. Every query that a request can reach takes the owner.

use chrono::{DateTime, Utc};
use siesta_events::{CommitSha, Hash, JobId, JobOutcome, ProjectId, SessionId, UserId, payload::ProjectPolicy};
use sqlx::{Row, postgres::PgRow};
use uuid::Uuid;

use crate::{PackRecord, Result, SealedEnv, Store, StoreError, commit_sha, packs, policy, random_hex, stored_choice};

#[derive(Debug, Clone, PartialEq)]
pub struct ProjectRow {
    pub id: ProjectId,
    pub first_session: SessionId,
    pub name: Option<String>,
    pub created_at: DateTime<Utc>,
    pub updated_at: DateTime<Utc>,
    pub running: bool,
    pub busy: bool,
    pub paused: bool,
    pub last_outcome: Option<JobOutcome>,
    pub screenshot_commit: Option<CommitSha>,
    pub unattended_retries: bool,
    pub policy: ProjectPolicy,
    pub spent_usd: f64,
    pub env: SealedEnv,
    pub site_key: String,
    /// The one that is published.
    pub release: Option<JobId>,
}

impl ProjectRow {
    fn from_row(row: PgRow) -> Result<Self> {
        let outcome: Option<String> = row.try_get("last_outcome")?;

        Ok(Self {
            id: ProjectId(row.try_get("id")?),
            first_session: SessionId(row.try_get("session_id")?),
            name: row.try_get("name")?,
            created_at: row.try_get("created_at")?,
            updated_at: row.try_get("updated_at")?,
            running: row.try_get("running")?,
            busy: row.try_get("busy")?,
            paused: row.try_get("paused")?,
            policy: policy::from_row(&row)?,
            env: SealedEnv::from_row(ProjectId(row.try_get("id")?), &row)?,
            site_key: row.try_get("site_key")?,
            release: row.try_get::<Option<Uuid>, _>("release_id")?.map(JobId),
            spent_usd: row.try_get("spent_usd")?,
            last_outcome: outcome.map(stored_choice).transpose()?,
            screenshot_commit: row.try_get::<Option<String>, _>("screenshot_commit")?.map(commit_sha).transpose()?,
            unattended_retries: row.try_get("unattended_retries")?,
        })
    }
}

impl Store {
    /// `first_commit` is already in the object store.
    pub async fn create_project(
        &self,
        owner: UserId,
        project: ProjectId,
        name: Option<&str>,
        first_commit: &PackRecord,
    ) -> Result<SessionId> {
        let session = SessionId::random();
        let mut tx = self.pool.begin().await?;
        sqlx::query(
            "WITH project AS (INSERT INTO projects (id, owner_id, name) VALUES ($1, $2, $3))
             INSERT INTO sessions (id, project_id, head_hash, commit_sha, preview_key) VALUES ($4, $1, $5, $6, $7)",
        )
        .bind(project.0)
        .bind(owner.0)
        .bind(name)
        .bind(session.0)
        .bind(Hash::START.0)
        .bind(first_commit.tip.as_str())
        .bind(random_hex::<16>())
        .execute(&mut *tx)
        .await?;
        packs::insert(&mut *tx, project, first_commit).await?;
        tx.commit().await?;
        Ok(session)
    }

    /// Most recently changed first.
    pub async fn projects(&self, owner: UserId) -> Result<Vec<ProjectRow>> {
        self.select_projects(owner, None).await
    }

    pub async fn project(&self, owner: UserId, project: ProjectId) -> Result<ProjectRow> {
        self.select_projects(owner, Some(project)).await?.pop().ok_or(StoreError::NotFound)
    }

    async fn select_projects(&self, owner: UserId, only: Option<ProjectId>) -> Result<Vec<ProjectRow>> {
        let rows = sqlx::query(
            "SELECT p.*, s.* FROM projects p CROSS JOIN LATERAL (
                 SELECT (array_agg(s.id ORDER BY s.created_at))[1] AS session_id,
                        (array_agg(s.last_outcome ORDER BY s.created_at))[1] AS last_outcome,
                        max(s.updated_at) AS updated_at,
                        sum(s.spent_usd) AS spent_usd,
                        coalesce(bool_or(j.state = 'running'), false) AS busy,
                        coalesce(bool_or(j.state = 'paused'), false) AS paused,
                        coalesce(bool_or(b.state <> 'gone'), false) AS running
                 FROM sessions s
                 LEFT JOIN unfinished_jobs j ON j.session_id = s.id AND j.state <> 'queued'
                 LEFT JOIN sandboxes b ON b.session_id = s.id
                 WHERE s.project_id = p.id
             ) s
             WHERE p.owner_id = $1 AND NOT p.deleting AND ($2::uuid IS NULL OR p.id = $2)
             ORDER BY s.updated_at DESC",
        )
        .bind(owner.0)
        .bind(only.map(|project| project.0))
        .fetch_all(&self.pool)
        .await?;
        rows.into_iter().map(ProjectRow::from_row).collect()
    }

    /// Changes what is given, and leaves the rest.
    pub async fn change_project(
        &self,
        owner: UserId,
        project: ProjectId,
        name: Option<&str>,
        unattended_retries: Option<bool>,
    ) -> Result<()> {
        sqlx::query(
            "UPDATE projects SET name = coalesce($3, name), unattended_retries = coalesce($4, unattended_retries)
             WHERE owner_id = $1 AND id = $2",
        )
        .bind(owner.0)
        .bind(project.0)
        .bind(name)
        .bind(unattended_retries)
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    pub async fn set_screenshot(&self, project: ProjectId, commit: &CommitSha) -> Result<()> {
        let query = sqlx::query("UPDATE projects SET screenshot_commit = $2 WHERE id = $1");
        query.bind(project.0).bind(commit.as_str()).execute(&self.pool).await?;
        Ok(())
    }

    /// Records the intent to delete, unless one of the project's sessions is busy.
    pub async fn begin_deleting(&self, owner: UserId, project: ProjectId) -> Result<()> {
        let mut tx = self.pool.begin().await?;
        let sessions: Vec<Uuid> = sqlx::query_scalar(
            "SELECT s.id FROM sessions s JOIN projects p ON p.id = s.project_id
             WHERE p.id = $1 AND p.owner_id = $2 AND NOT p.deleting ORDER BY s.id FOR NO KEY UPDATE OF s",
        )
        .bind(project.0)
        .bind(owner.0)
        .fetch_all(&mut *tx)
        .await?;
        if sessions.is_empty() {
            return Err(StoreError::NotFound);
        }
        for session in sessions {
            if crate::jobs::is_busy(&mut tx, SessionId(session)).await? {
                return Err(StoreError::Busy);
            }
        }
        sqlx::query("UPDATE projects SET deleting = true WHERE id = $1").bind(project.0).execute(&mut *tx).await?;
        Ok(tx.commit().await?)
    }

    pub async fn deleting_projects(&self) -> Result<Vec<ProjectId>> {
        let ids = sqlx::query_scalar("SELECT id FROM projects WHERE deleting").fetch_all(&self.pool).await?;
        Ok(ids.into_iter().map(ProjectId).collect())
    }

    /// The sessions of a project that is being deleted; none for any other.
    pub async fn doomed_sessions(&self, project: ProjectId) -> Result<Vec<SessionId>> {
        let query = sqlx::query_scalar(
            "SELECT s.id FROM sessions s JOIN projects p ON p.id = s.project_id WHERE p.id = $1 AND p.deleting",
        );
        Ok(query.bind(project.0).fetch_all(&self.pool).await?.into_iter().map(SessionId).collect())
    }

    pub async fn finish_deleting(&self, project: ProjectId) -> Result<()> {
        sqlx::query("DELETE FROM projects WHERE id = $1 AND deleting").bind(project.0).execute(&self.pool).await?;
        Ok(())
    }
}
