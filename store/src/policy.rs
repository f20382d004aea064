//! What an owner allows in a project, and what it has cost so far.

use siesta_events::{Body, NewEvent, ProjectId, SessionId, payload::ProjectPolicy};
use sqlx::{PgConnection, PgTransaction, Row, postgres::PgRow};

use crate::{Result, Store, StoreError, stored_choice};

pub(crate) fn from_row(project: &PgRow) -> Result<ProjectPolicy> {
    Ok(ProjectPolicy {
        mode: stored_choice(project.try_get("mode")?)?,
        job_cap_usd: project.try_get("job_cap_usd")?,
        project_cap_usd: project.try_get("project_cap_usd")?,
    })
}

async fn lock_sessions(db: &mut PgConnection, project: ProjectId) -> Result<Vec<SessionId>> {
    let query = sqlx::query_scalar("SELECT id FROM sessions WHERE project_id = $1 ORDER BY id FOR NO KEY UPDATE");
    Ok(query.bind(project.0).fetch_all(db).await?.into_iter().map(SessionId).collect())
}

impl Store {
    /// If that changes anything, it is logged in each of the project's sessions.
    pub async fn change_policy(&self, project: ProjectId, change: impl FnOnce(&mut ProjectPolicy)) -> Result<()> {
        let (mut tx, row) = self.lock_project(project).await?;
        let before = from_row(&row)?;
        let mut policy = before;
        change(&mut policy);
        if policy == before {
            return Ok(());
        }
        sqlx::query("UPDATE projects SET mode = $2, job_cap_usd = $3, project_cap_usd = $4 WHERE id = $1")
            .bind(project.0)
            .bind(policy.mode.to_string())
            .bind(policy.job_cap_usd)
            .bind(policy.project_cap_usd)
            .execute(&mut *tx)
            .await?;
        self.commit_to_every_session(tx, project, Body::ProjectConfigured(policy)).await
    }

    /// With its row. Sessions are locked before their project, in the order that a delete takes them.
    pub(crate) async fn lock_project(&self, project: ProjectId) -> Result<(PgTransaction<'static>, PgRow)> {
        let mut tx = self.pool.begin().await?;
        lock_sessions(&mut tx, project).await?;
        let row = sqlx::query("SELECT * FROM projects WHERE id = $1 FOR NO KEY UPDATE").bind(project.0);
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
        // Again, for a branch that was being made.
        for session in lock_sessions(&mut tx, project).await? {
            let mut log = self.lock_in(tx, session).await?;
            log.append(NewEvent::new(log.head(), None, body.clone())).await?;
            heads.push((session, log.head()));
            tx = log.finish().await?;
        }
        tx.commit().await?;
        heads.into_iter().for_each(|(session, head)| self.publisher.publish(session, head));
        Ok(())
    }

    /// As `spent_usd`, with the estimates of the calls that are in flight.
    pub async fn spent_or_claimed_usd(&self, project: ProjectId) -> Result<f64> {
        let query = sqlx::query_scalar(
            "SELECT coalesce(sum(s.spent_usd + coalesce(c.estimated_usd, 0)), 0)
             FROM sessions s LEFT JOIN claims c ON c.session_id = s.id WHERE s.project_id = $1",
        );
        Ok(query.bind(project.0).fetch_one(&self.pool).await?)
    }

    /// Over all of its sessions. A lost call counts as its estimate.
    pub async fn spent_usd(&self, project: ProjectId) -> Result<f64> {
        let query = sqlx::query_scalar("SELECT coalesce(sum(spent_usd), 0) FROM sessions WHERE project_id = $1");
        Ok(query.bind(project.0).fetch_one(&self.pool).await?)
    }
}
