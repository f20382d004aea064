//! A project's releases, and which of them is published.

use chrono::{DateTime, Utc};
use siesta_events::{CommitSha, JobId, ProjectId, SessionId};

use crate::{Result, SessionTx, Store, StoreError, Transition, commit_sha};

#[derive(Debug, Clone)]
pub struct Release {
    pub id: JobId,
    /// Its events go in this log.
    pub session: SessionId,
    pub commit: CommitSha,
    pub created_at: DateTime<Utc>,
}

/// A file of the release that a site serves.
#[derive(Debug, Clone)]
pub struct SiteFile {
    pub path: String,
    pub blob_id: String,
}

impl Store {
    /// The project's releases, newest first.
    pub async fn releases(&self, project: ProjectId) -> Result<Vec<Release>> {
        let query = sqlx::query!(
            "SELECT id, session_id, commit_sha, created_at FROM releases
             WHERE project_id = $1 ORDER BY created_at DESC",
            project.0
        );
        let mut releases = Vec::new();
        for row in query.fetch_all(&self.pool).await? {
            releases.push(Release {
                id: JobId(row.id),
                session: SessionId(row.session_id),
                commit: commit_sha(row.commit_sha)?,
                created_at: row.created_at,
            });
        }
        Ok(releases)
    }

    /// Finds the first of `paths` that the published release has. It is `NotFound` if nothing is published.
    pub async fn site_file(&self, key: &str, paths: &[String]) -> Result<(ProjectId, Option<SiteFile>)> {
        let query = sqlx::query!(
            r#"SELECT p.id AS "project!", f.path AS "path?", f.blob_id AS "blob_id?"
               FROM projects p JOIN users u ON u.id = p.owner_id
               LEFT JOIN release_files f ON f.release_id = p.release_id AND f.path = ANY($2)
               WHERE p.site_key = $1 AND p.release_id IS NOT NULL AND NOT p.deleting AND NOT u.disabled
               ORDER BY array_position($2, f.path) LIMIT 1"#,
            key,
            paths
        );
        let row = query.fetch_optional(&self.pool).await?.ok_or(StoreError::NotFound)?;
        Ok((ProjectId(row.project), row.path.zip(row.blob_id).map(|(path, blob_id)| SiteFile { path, blob_id })))
    }
}

impl SessionTx {
    pub async fn add_release(
        &mut self,
        project: ProjectId,
        id: JobId,
        commit: &CommitSha,
        files: Vec<SiteFile>,
    ) -> Result<()> {
        let (paths, blobs): (Vec<_>, Vec<_>) = files.into_iter().map(|file| (file.path, file.blob_id)).unzip();
        let query = sqlx::query!(
            "WITH release AS (INSERT INTO releases VALUES ($1, $2, $3, $4))
             INSERT INTO release_files SELECT $1, * FROM unnest($5::text[], $6::text[])",
            id.0,
            project.0,
            self.session.0,
            commit.as_str(),
            &paths,
            &blobs
        );
        query.execute(&mut *self.tx).await?;
        Ok(())
    }

    pub async fn site_key(&mut self, project: ProjectId) -> Result<String> {
        let query = sqlx::query_scalar!("SELECT site_key FROM projects WHERE id = $1", project.0);
        Ok(query.fetch_one(&mut *self.tx).await?)
    }

    /// Returns the new key, and the release that is served under it.
    pub async fn replace_site_key(&mut self, project: ProjectId) -> Result<(String, Option<JobId>)> {
        let query = sqlx::query!(
            "UPDATE projects SET site_key = DEFAULT WHERE id = $1 RETURNING site_key, release_id",
            project.0
        );
        let row = query.fetch_one(&mut *self.tx).await?;
        Ok((row.site_key, row.release_id.map(JobId)))
    }

    /// Serves that release, or takes the site down. The transition is stale if the site was so already.
    pub async fn serve_release(&mut self, project: ProjectId, release: Option<JobId>) -> Result<Transition> {
        let query = sqlx::query!(
            "UPDATE projects SET release_id = $2 WHERE id = $1 AND release_id IS DISTINCT FROM $2",
            project.0,
            release.map(|id| id.0)
        );
        Ok(Transition::after_updating(query.execute(&mut *self.tx).await?.rows_affected()))
    }
}
