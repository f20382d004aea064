//! Projects. Every query that a request can reach takes its caller.

use chrono::{DateTime, Utc};
use siesta_events::{CommitSha, Hash, JobId, JobOutcome, ProjectId, Role, SessionId, UserId, payload::ProjectPolicy};

use crate::{
    PackRecord, Result, SealedEnv, SessionTx, Store, StoreError, commit_sha, packs, policy::stored_policy, random_hex,
    stored_choice,
};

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
    pub last_stopped: bool,
    pub last_cause: Option<String>,
    pub screenshot_commit: Option<CommitSha>,
    pub unattended_retries: bool,
    pub policy: ProjectPolicy,
    pub spent_usd: f64,
    pub env: SealedEnv,
    pub live_env_changed_at: Option<DateTime<Utc>>,
    /// The release that is published.
    pub release: Option<JobId>,
    /// That of the account which it was found for.
    pub role: Role,
    pub owner_email: Option<String>,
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
        sqlx::query!(
            "WITH project AS (INSERT INTO projects (id, owner_id, name) VALUES ($1, $2, $3))
             INSERT INTO sessions (id, project_id, head_hash, commit_sha, preview_key) VALUES ($4, $1, $5, $6, $7)",
            project.0,
            owner.0,
            name,
            session.0,
            &Hash::START.0[..],
            first_commit.tip.as_str(),
            random_hex::<16>()
        )
        .execute(&mut *tx)
        .await?;
        packs::insert(&mut *tx, project, first_commit).await?;
        tx.commit().await?;
        Ok(session)
    }

    /// The projects that a user owns or shares, most recently worked on first.
    pub async fn projects(&self, user: UserId) -> Result<Vec<ProjectRow>> {
        self.select_projects(user, None).await
    }

    pub async fn project(&self, user: UserId, project: ProjectId) -> Result<ProjectRow> {
        self.select_projects(user, Some(project)).await?.pop().ok_or(StoreError::NotFound)
    }

    async fn select_projects(&self, user: UserId, only: Option<ProjectId>) -> Result<Vec<ProjectRow>> {
        let rows = sqlx::query!(
            r#"SELECT p.id, CASE WHEN p.name_is_provisional THEN coalesce(p.app_title, p.name) ELSE p.name END AS name,
                      p.created_at, p.screenshot_commit, p.unattended_retries, p.mode, p.job_cap_usd,
                      p.project_cap_usd, p.sealed_env, p.sealed_former_env, p.release_id, p.live_env_changed_at,
                      s.last_outcome, s.last_stopped AS "last_stopped!", s.last_cause,
                      s.session_id AS "session_id!", s.updated_at AS "updated_at!", s.spent_usd AS "spent_usd!",
                      s.busy AS "busy!", s.paused AS "paused!", s.running AS "running!", r.role AS "role!", u.email
               FROM roles r JOIN projects p ON p.id = r.project_id JOIN users u ON u.id = p.owner_id CROSS JOIN LATERAL (
                   SELECT (array_agg(s.id ORDER BY s.created_at))[1] AS session_id,
                          (array_agg(s.last_outcome ORDER BY s.created_at))[1] AS last_outcome,
                          (array_agg(s.last_stopped ORDER BY s.created_at))[1] AS last_stopped,
                          (array_agg(s.last_cause ORDER BY s.created_at))[1] AS last_cause,
                          max(CASE WHEN j.job_id IS NULL THEN s.worked_at ELSE s.updated_at END) AS updated_at,
                          sum(s.spent_usd) AS spent_usd,
                          coalesce(bool_or(j.state = 'running' OR (j.state IS NULL AND s.running_plan IS NOT NULL)), false) AS busy,
                          coalesce(bool_or(j.state = 'paused' OR (j.state IS NULL AND s.has_paused_plan)), false) AS paused,
                          coalesce(bool_or(b.state <> 'gone'), false) AS running
                   FROM sessions s
                   LEFT JOIN unfinished_jobs j ON j.session_id = s.id AND j.state <> 'queued'
                   LEFT JOIN sandboxes b ON b.session_id = s.id
                   WHERE s.project_id = p.id
               ) s
               WHERE r.user_id = $1 AND ($2::uuid IS NULL OR p.id = $2)
               ORDER BY s.updated_at DESC"#,
            user.0,
            only.map(|project| project.0)
        )
        .fetch_all(&self.pool)
        .await?;
        let mut projects = Vec::new();
        for row in rows {
            projects.push(ProjectRow {
                id: ProjectId(row.id),
                first_session: SessionId(row.session_id),
                name: row.name,
                created_at: row.created_at,
                updated_at: row.updated_at,
                running: row.running,
                busy: row.busy,
                paused: row.paused,
                last_outcome: row.last_outcome.map(stored_choice).transpose()?,
                last_stopped: row.last_stopped,
                last_cause: row.last_cause,
                live_env_changed_at: row.live_env_changed_at,
                screenshot_commit: row.screenshot_commit.map(commit_sha).transpose()?,
                unattended_retries: row.unattended_retries,
                policy: stored_policy(row.mode, row.job_cap_usd, row.project_cap_usd)?,
                spent_usd: row.spent_usd,
                env: SealedEnv::new(ProjectId(row.id), row.sealed_env, row.sealed_former_env),
                release: row.release_id.map(JobId),
                role: stored_choice(row.role)?,
                owner_email: row.email,
            });
        }
        Ok(projects)
    }

    /// Changes what is given, and leaves the rest.
    pub async fn change_project(
        &self,
        owner: UserId,
        project: ProjectId,
        name: Option<&str>,
        unattended_retries: Option<bool>,
    ) -> Result<()> {
        sqlx::query!(
            "UPDATE projects SET name = coalesce($3, name), unattended_retries = coalesce($4, unattended_retries),
                                 name_is_provisional = name_is_provisional AND $3 IS NULL
             WHERE owner_id = $1 AND id = $2",
            owner.0,
            project.0,
            name,
            unattended_retries
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    /// Gives a project that has no name one for the time being.
    pub async fn name_provisionally(&self, project: ProjectId, name: &str) -> Result<()> {
        let query = sqlx::query!(
            "UPDATE projects SET name = $2, name_is_provisional = true WHERE id = $1 AND name IS NULL",
            project.0,
            name
        );
        query.execute(&self.pool).await?;
        Ok(())
    }

    /// Records the intent to delete, unless one of the project's sessions is busy.
    pub async fn begin_deleting(&self, owner: UserId, project: ProjectId) -> Result<()> {
        let mut tx = self.pool.begin().await?;
        let sessions = sqlx::query_scalar!(
            "SELECT s.id FROM sessions s JOIN projects p ON p.id = s.project_id
             WHERE p.id = $1 AND p.owner_id = $2 AND NOT p.deleting ORDER BY s.id FOR NO KEY UPDATE OF s",
            project.0,
            owner.0
        )
        .fetch_all(&mut *tx)
        .await?;
        if sessions.is_empty() {
            return Err(StoreError::NotFound);
        }
        for session in sessions {
            let log = self.lock_in(tx, SessionId(session)).await?;
            if log.state().is_busy() {
                return Err(StoreError::Busy);
            }
            tx = log.finish().await?;
        }
        sqlx::query!("UPDATE projects SET deleting = true WHERE id = $1", project.0).execute(&mut *tx).await?;
        Ok(tx.commit().await?)
    }

    /// Those of `projects` that are being deleted, or have no row.
    pub async fn deleted_among(&self, projects: &[ProjectId]) -> Result<Vec<ProjectId>> {
        let query = sqlx::query_scalar!(
            r#"SELECT asked AS "id!" FROM unnest($1::uuid[]) asked
               WHERE NOT EXISTS (SELECT FROM projects WHERE id = asked AND NOT deleting)"#,
            &projects.iter().map(|project| project.0).collect::<Vec<_>>(),
        );
        Ok(query.fetch_all(&self.pool).await?.into_iter().map(ProjectId).collect())
    }

    /// The commit whose screenshot the project shows, and each session's latest, whose checks may be about to record one.
    pub async fn pictured_commits(&self, project: ProjectId) -> Result<Vec<String>> {
        let query = sqlx::query_scalar!(
            "SELECT screenshot_commit FROM projects WHERE id = $1
             UNION SELECT commit_sha FROM sessions WHERE project_id = $1",
            project.0
        );
        Ok(query.fetch_all(&self.pool).await?.into_iter().flatten().collect())
    }

    pub async fn deleting_projects(&self) -> Result<Vec<ProjectId>> {
        let ids = sqlx::query_scalar!("SELECT id FROM projects WHERE deleting").fetch_all(&self.pool).await?;
        Ok(ids.into_iter().map(ProjectId).collect())
    }

    /// The sessions of a project that is being deleted. Any other project has none.
    pub async fn sessions_to_delete(&self, project: ProjectId) -> Result<Vec<SessionId>> {
        let query = sqlx::query_scalar!(
            "SELECT s.id FROM sessions s JOIN projects p ON p.id = s.project_id WHERE p.id = $1 AND p.deleting",
            project.0
        );
        Ok(query.fetch_all(&self.pool).await?.into_iter().map(SessionId).collect())
    }

    pub async fn finish_deleting(&self, project: ProjectId) -> Result<()> {
        sqlx::query!("DELETE FROM projects WHERE id = $1 AND deleting", project.0).execute(&self.pool).await?;
        Ok(())
    }
}

impl SessionTx {
    /// It is shown as the project's name, unless its owner has chosen one.
    pub async fn set_app_title(&mut self, project: ProjectId, title: &str) -> Result<()> {
        let query = sqlx::query!("UPDATE projects SET app_title = $2 WHERE id = $1", project.0, title);
        query.execute(self.db().await?).await?;
        Ok(())
    }

    pub async fn set_last_outcome(&mut self, outcome: JobOutcome) -> Result<()> {
        let query =
            sqlx::query!("UPDATE sessions SET last_outcome = $2 WHERE id = $1", self.session.0, outcome.to_string());
        query.execute(self.db().await?).await?;
        Ok(())
    }

    /// Says why the job that has just ended failed. The next job's verdict clears it.
    pub async fn set_last_cause(&mut self, cause: &str) -> Result<()> {
        let query =
            sqlx::query!("UPDATE sessions SET last_cause = $2 WHERE id = $1", self.session.0, cause.replace('\0', ""));
        query.execute(self.db().await?).await?;
        Ok(())
    }

    pub async fn set_screenshot(&mut self, project: ProjectId, commit: &CommitSha) -> Result<()> {
        let query =
            sqlx::query!("UPDATE projects SET screenshot_commit = $2 WHERE id = $1", project.0, commit.as_str());
        query.execute(self.db().await?).await?;
        Ok(())
    }
}
