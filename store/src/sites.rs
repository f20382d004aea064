//! A project's releases, and which of them is published.

use chrono::{DateTime, Utc};
use siesta_events::{CommitSha, JobId, ProjectId, SessionId};
use sqlx::Row;
use uuid::Uuid;

use crate::{Result, SessionTx, Store, StoreError, commit_sha};

#[derive(Debug, Clone)]
pub struct Release {
    pub id: JobId,
    /// Its events go in this log.
    pub session: SessionId,
    pub commit: CommitSha,
    pub created_at: DateTime<Utc>,
}

impl Store {
    /// Newest first.
    pub async fn releases(&self, project: ProjectId) -> Result<Vec<Release>> {
        let query =
            sqlx::query("SELECT * FROM releases WHERE project_id = $1 ORDER BY created_at DESC").bind(project.0);
        let release = |row: sqlx::postgres::PgRow| {
            Ok(Release {
                id: JobId(row.try_get("id")?),
                session: SessionId(row.try_get("session_id")?),
                commit: commit_sha(row.try_get("commit_sha")?)?,
                created_at: row.try_get("created_at")?,
            })
        };
        query.fetch_all(&self.pool).await?.into_iter().map(release).collect()
    }

    /// The first of `paths` that the published release has, with its content id. `NotFound` if nothing is published.
    pub async fn site_file(&self, key: &str, paths: &[String]) -> Result<(ProjectId, Option<(String, String)>)> {
        let query = sqlx::query_as(
            "SELECT p.id, f.path, f.blob_id FROM projects p JOIN users u ON u.id = p.owner_id
             LEFT JOIN release_files f ON f.release_id = p.release_id AND f.path = ANY($2)
             WHERE p.site_key = $1 AND p.release_id IS NOT NULL AND NOT p.deleting AND NOT u.disabled
             ORDER BY array_position($2, f.path) LIMIT 1",
        );
        let (project, path, blob): (Uuid, Option<String>, Option<String>) =
            query.bind(key).bind(paths).fetch_optional(&self.pool).await?.ok_or(StoreError::NotFound)?;
        Ok((ProjectId(project), path.zip(blob)))
    }
}

impl SessionTx {
    /// `files` are paths and content ids.
    pub async fn add_release(
        &mut self,
        project: ProjectId,
        id: JobId,
        commit: &CommitSha,
        files: Vec<(String, String)>,
    ) -> Result<()> {
        let (paths, blobs): (Vec<_>, Vec<_>) = files.into_iter().unzip();
        let query = sqlx::query(
            "WITH release AS (INSERT INTO releases VALUES ($1, $2, $3, $4))
             INSERT INTO release_files SELECT $1, * FROM unnest($5::text[], $6::text[])",
        );
        let query = query.bind(id.0).bind(project.0).bind(self.session.0).bind(commit.as_str());
        query.bind(paths).bind(blobs).execute(&mut *self.tx).await?;
        Ok(())
    }

    pub async fn site_key(&mut self, project: ProjectId) -> Result<String> {
        let query = sqlx::query_scalar("SELECT site_key FROM projects WHERE id = $1");
        Ok(query.bind(project.0).fetch_one(&mut *self.tx).await?)
    }

    /// Returns the new key, and the release that is served under it.
    pub async fn replace_site_key(&mut self, project: ProjectId) -> Result<(String, Option<JobId>)> {
        let query =
            sqlx::query_as("UPDATE projects SET site_key = DEFAULT WHERE id = $1 RETURNING site_key, release_id");
        let (key, release): (String, Option<Uuid>) = query.bind(project.0).fetch_one(&mut *self.tx).await?;
        Ok((key, release.map(JobId)))
    }

    /// False if it was so already.
    pub async fn serve_release(&mut self, project: ProjectId, release: Option<JobId>) -> Result<bool> {
        let query = sqlx::query("UPDATE projects SET release_id = $2 WHERE id = $1 AND release_id IS DISTINCT FROM $2");
        Ok(query.bind(project.0).bind(release.map(|id| id.0)).execute(&mut *self.tx).await?.rows_affected() == 1)
    }
}
