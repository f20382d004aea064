//! What an owner allows in a project.

use siesta_events::{Body, ProjectId, SessionId, payload::ProjectPolicy};
use sqlx::{PgConnection, PgTransaction};

use crate::{Result, Store, StoreError, stored_choice};

/// The columns of a project that are changed together with its sessions' logs.
pub(crate) struct LockedProject {
    mode: String,
    job_cap_usd: Option<f64>,
    project_cap_usd: Option<f64>,
    pub sealed_env: Option<Vec<u8>>,
    pub sealed_former_env: Option<Vec<u8>>,
}

pub(crate) fn stored_policy(
    mode: String,
    job_cap_usd: Option<f64>,
    project_cap_usd: Option<f64>,
) -> Result<ProjectPolicy> {
    Ok(ProjectPolicy { mode: stored_choice(mode)?, job_cap_usd, project_cap_usd })
}

async fn lock_sessions(db: &mut PgConnection, project: ProjectId) -> Result<Vec<SessionId>> {
    let query =
        sqlx::query_scalar!("SELECT id FROM sessions WHERE project_id = $1 ORDER BY id FOR NO KEY UPDATE", project.0);
    Ok(query.fetch_all(db).await?.into_iter().map(SessionId).collect())
}

impl Store {
    /// A change is logged in each of the project's sessions.
    pub async fn change_policy(&self, project: ProjectId, change: impl FnOnce(&mut ProjectPolicy)) -> Result<()> {
        let (mut tx, row) = self.lock_project(project).await?;
        let before = stored_policy(row.mode, row.job_cap_usd, row.project_cap_usd)?;
        let mut policy = before;
        change(&mut policy);
        if policy == before {
            return Ok(());
        }
        sqlx::query!(
            "UPDATE projects SET mode = $2, job_cap_usd = $3, project_cap_usd = $4 WHERE id = $1",
            project.0,
            policy.mode.to_string(),
            policy.job_cap_usd,
            policy.project_cap_usd
        )
        .execute(&mut *tx)
        .await?;
        self.commit_to_every_session(tx, project, Body::ProjectConfigured(policy)).await
    }

    /// Sessions are locked before their project, in the order that a delete takes them.
    pub(crate) async fn lock_project(&self, project: ProjectId) -> Result<(PgTransaction<'static>, LockedProject)> {
        let mut tx = self.pool.begin().await?;
        lock_sessions(&mut tx, project).await?;
        let row = sqlx::query_as!(
            LockedProject,
            "SELECT mode, job_cap_usd, project_cap_usd, sealed_env, sealed_former_env FROM projects
             WHERE id = $1 FOR NO KEY UPDATE",
            project.0
        );
        let row = row.fetch_optional(&mut *tx).await?.ok_or(StoreError::NotFound)?;
        Ok((tx, row))
    }

    pub(crate) async fn commit_to_every_session(
        &self,
        mut tx: PgTransaction<'static>,
        project: ProjectId,
        body: Body,
    ) -> Result<()> {
        let mut heads = Vec::new();
        // They are listed again, in case a branch was being made.
        for session in lock_sessions(&mut tx, project).await? {
            let mut log = self.lock_in(tx, session).await?;
            log.append_next(body.clone()).await?;
            heads.push((session, log.head()));
            tx = log.finish().await?;
        }
        tx.commit().await?;
        self.publisher.publish(heads);
        Ok(())
    }
}
