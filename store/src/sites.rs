//! A project's releases, and which of them is published.

use chrono::{DateTime, Utc};
use siesta_events::{CommitSha, JobId, ProjectId, ServerRelease, SessionId};

use crate::{Result, SessionTx, Store, Transition, commit_sha, unreadable};

#[derive(Debug, Clone)]
pub struct Release {
    pub id: JobId,
    /// Its events go in this log.
    pub session: SessionId,
    pub commit: CommitSha,
    pub created_at: DateTime<Utc>,
    pub server: Option<ServerRelease>,
}

/// A file of the release that a site serves.
#[derive(Debug, Clone)]
pub struct SiteFile {
    pub path: String,
    pub blob_id: String,
}

impl Store {
    /// The project's releases that have been published, newest first.
    pub async fn releases(&self, project: ProjectId) -> Result<Vec<Release>> {
        self.select_releases(project, None).await
    }

    /// It finds one that was never published too.
    pub async fn release(&self, project: ProjectId, id: JobId) -> Result<Option<Release>> {
        Ok(self.select_releases(project, Some(id)).await?.pop())
    }

    pub async fn published_release(&self, project: ProjectId) -> Result<Option<Release>> {
        let query = sqlx::query_scalar!("SELECT release_id FROM projects WHERE id = $1", project.0);
        match query.fetch_optional(&self.pool).await?.flatten() {
            Some(id) => self.release(project, JobId(id)).await,
            None => Ok(None),
        }
    }

    async fn select_releases(&self, project: ProjectId, only: Option<JobId>) -> Result<Vec<Release>> {
        let query = sqlx::query!(
            "SELECT id, session_id, commit_sha, created_at, server FROM releases
             WHERE project_id = $1 AND coalesce(id = $2, was_served) ORDER BY created_at DESC",
            project.0,
            only.map(|id| id.0)
        );
        let mut releases = Vec::new();
        for row in query.fetch_all(&self.pool).await? {
            releases.push(Release {
                id: JobId(row.id),
                session: SessionId(row.session_id),
                commit: commit_sha(row.commit_sha)?,
                created_at: row.created_at,
                server: row.server.map(|json| serde_json::from_str(&json)).transpose().map_err(unreadable)?,
            });
        }
        Ok(releases)
    }

    /// Finds the first of `paths` that a release has.
    pub async fn release_file(&self, release: JobId, paths: &[String]) -> Result<Option<SiteFile>> {
        let query = sqlx::query_as!(
            SiteFile,
            "SELECT path, blob_id FROM release_files WHERE release_id = $1 AND path = ANY($2)
             ORDER BY array_position($2, path) LIMIT 1",
            release.0,
            paths
        );
        Ok(query.fetch_optional(&self.pool).await?)
    }

    /// Finds a file in the newest of the other releases that has it.
    pub async fn former_file(&self, project: ProjectId, served: JobId, path: &str) -> Result<Option<SiteFile>> {
        let query = sqlx::query_as!(
            SiteFile,
            "SELECT f.path, f.blob_id FROM releases r JOIN release_files f ON f.release_id = r.id AND f.path = $3
             WHERE r.project_id = $1 AND r.id <> $2 AND r.was_served ORDER BY r.created_at DESC LIMIT 1",
            project.0,
            served.0,
            path
        );
        Ok(query.fetch_optional(&self.pool).await?)
    }
}

impl SessionTx {
    pub async fn add_release(
        &mut self,
        project: ProjectId,
        id: JobId,
        commit: &CommitSha,
        files: Vec<SiteFile>,
        server: Option<&ServerRelease>,
    ) -> Result<()> {
        let (paths, blobs): (Vec<_>, Vec<_>) = files.into_iter().map(|file| (file.path, file.blob_id)).unzip();
        let query = sqlx::query!(
            "WITH release AS (
                 INSERT INTO releases (id, project_id, session_id, commit_sha, server, was_served)
                 VALUES ($1, $2, $3, $4, $7, false)
             )
             INSERT INTO release_files SELECT $1, * FROM unnest($5::text[], $6::text[])",
            id.0,
            project.0,
            self.session.0,
            commit.as_str(),
            &paths,
            &blobs,
            server.map(|server| serde_json::json!(server).to_string())
        );
        query.execute(self.db().await?).await?;
        Ok(())
    }

    pub async fn served_release(&mut self, project: ProjectId) -> Result<Option<JobId>> {
        let query = sqlx::query_scalar!("SELECT release_id FROM projects WHERE id = $1 FOR NO KEY UPDATE", project.0);
        Ok(query.fetch_one(self.db().await?).await?.map(JobId))
    }

    /// Serves that release, or takes the site down. The transition is stale if the site was so already.
    pub async fn serve_release(&mut self, project: ProjectId, release: Option<JobId>) -> Result<Transition> {
        let query = sqlx::query!(
            "WITH served AS (UPDATE releases SET was_served = true WHERE id = $2 AND NOT was_served)
             UPDATE projects SET release_id = $2 WHERE id = $1 AND release_id IS DISTINCT FROM $2",
            project.0,
            release.map(|id| id.0)
        );
        Ok(Transition::after_updating(query.execute(self.db().await?).await?.rows_affected()))
    }
}
