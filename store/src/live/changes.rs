//! What is asked of a live app: to switch to a release, or to take its data back.

use chrono::{DateTime, Utc};
use siesta_events::{ChangeState, JobId, Loss, ProjectId};
use sqlx::PgConnection;

use super::{AppEpoch, apps::require_epoch, from_json, past, to_json};
use crate::{Result, SessionTx, Store, StoreError, Transition, choice_name, stored_choice, unreadable};

const REPLACED: &str = "Its owner has asked for something else since.";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Change {
    Release(JobId),
    RestoreTo(DateTime<Utc>),
}

#[derive(Debug, Clone)]
pub struct ChangeRow {
    /// The change that a job asks for has the job's id, which is its release's too.
    pub id: JobId,
    pub change: Change,
    pub created_at: DateTime<Utc>,
    pub state: ChangeState,
    /// How many switches have been begun.
    pub switches: u32,
    pub accepted: Vec<String>,
    pub losses: Vec<Loss>,
    pub failure: String,
    pub backup_at: Option<DateTime<Utc>>,
}

/// How a step leaves a change that it has not made.
#[derive(Debug, Clone)]
pub enum ChangeEnd {
    Tried,
    Held(Vec<Loss>),
    Failed(String),
}

impl Store {
    pub async fn change(&self, project: ProjectId, id: JobId) -> Result<Option<ChangeRow>> {
        self.find_change(project, Some(id), &[]).await
    }

    /// The oldest that has not ended.
    pub async fn open_change(&self, project: ProjectId) -> Result<Option<ChangeRow>> {
        self.find_change(project, None, &["asked", "tried", "switching"]).await
    }

    pub async fn held_change(&self, project: ProjectId) -> Result<Option<ChangeRow>> {
        self.find_change(project, None, &["held"]).await
    }

    async fn find_change(&self, project: ProjectId, id: Option<JobId>, states: &[&str]) -> Result<Option<ChangeRow>> {
        let query = sqlx::query!(
            "SELECT id, created_at, release_id, restore_to, state, switches, accepted, losses, failure, backup_at
             FROM live_changes WHERE project_id = $1 AND (id = $2 OR state = ANY($3)) ORDER BY created_at LIMIT 1",
            project.0,
            id.map(|id| id.0),
            states as _
        );
        let Some(row) = query.fetch_optional(&self.pool).await? else { return Ok(None) };
        let change = row.release_id.map(|id| Change::Release(JobId(id))).or(row.restore_to.map(Change::RestoreTo));
        Ok(Some(ChangeRow {
            id: JobId(row.id),
            change: change.ok_or_else(|| unreadable("a live app's change is of no known kind"))?,
            created_at: row.created_at,
            state: stored_choice(row.state)?,
            switches: row.switches as u32,
            accepted: row.accepted,
            losses: from_json(&row.losses)?,
            failure: row.failure,
            backup_at: row.backup_at,
        }))
    }

    pub async fn ask_for_change(
        &self,
        project: ProjectId,
        id: JobId,
        change: Change,
        accepted: &[String],
    ) -> Result<()> {
        let mut tx = self.pool.begin().await?;
        insert(&mut tx, project, id, change, accepted).await?;
        Ok(tx.commit().await?)
    }

    pub async fn dismiss_held_change(&self, project: ProjectId) -> Result<()> {
        withdraw_releases(&mut *self.pool.acquire().await?, project, &["held"]).await
    }

    /// If the change had begun to switch, the data goes back to its backup.
    pub async fn end_change(&self, epoch: AppEpoch, id: JobId, end: ChangeEnd) -> Result<()> {
        let mut tx = self.lock_app_at(epoch).await?;
        let query = sqlx::query!(
            "SELECT backup_at, failure FROM live_changes
             WHERE id = $1 AND state IN ('asked', 'tried', 'switching') FOR UPDATE",
            id.0
        );
        let Some(open) = query.fetch_optional(&mut *tx).await? else { return Ok(()) };
        let (state, losses, failure) = match end {
            _ if !open.failure.is_empty() => (ChangeState::Failed, Vec::new(), open.failure),
            ChangeEnd::Tried => (ChangeState::Tried, Vec::new(), String::new()),
            ChangeEnd::Held(losses) => (ChangeState::Held, losses, String::new()),
            ChangeEnd::Failed(why) => (ChangeState::Failed, Vec::new(), why.replace('\0', "")),
        };
        if let Some(backup_at) = open.backup_at {
            past::rewind(&mut tx, epoch.project, backup_at).await?;
        }
        if state == ChangeState::Held {
            withdraw_releases(&mut tx, epoch.project, &["held"]).await?;
        }
        let query = sqlx::query!(
            "UPDATE live_changes SET state = $2, losses = $3, failure = $4, backup_at = NULL WHERE id = $1",
            id.0,
            choice_name(state),
            to_json(losses),
            failure
        );
        query.execute(&mut *tx).await?;
        Ok(tx.commit().await?)
    }

    /// Marks the data, all of which must be saved, as the change's backup. It is stale if the change has been withdrawn,
    /// or its job stopped.
    pub async fn begin_switch(&self, epoch: AppEpoch, id: JobId) -> Result<Transition> {
        let mut tx = self.lock_app_at(epoch).await?;
        let backup_at = past::mark_backup(&mut tx, epoch.project).await?;
        let query = sqlx::query!(
            "UPDATE live_changes SET state = 'switching', switches = switches + 1, backup_at = $2
             WHERE id = $1 AND state = 'tried'
               AND (id <> release_id OR id IN (SELECT job_id FROM unfinished_jobs WHERE NOT cancel_requested))",
            id.0,
            backup_at
        );
        let begun = Transition::after_updating(query.execute(&mut *tx).await?.rows_affected());
        tx.commit().await?;
        Ok(begun)
    }

    /// Marks the data, all of which must be saved, as the change's backup, and then takes it back. It is `NotFound` if
    /// nothing is kept from that time.
    pub async fn restore_data(&self, epoch: AppEpoch, id: JobId, to: DateTime<Utc>) -> Result<()> {
        let mut tx = self.lock_app_at(epoch).await?;
        let to = past::kept_moment(&mut tx, epoch.project, to).await?.ok_or(StoreError::NotFound)?;
        let backup_at = past::mark_backup(&mut tx, epoch.project).await?;
        past::rewind(&mut tx, epoch.project, to).await?;
        let query = sqlx::query!(
            "UPDATE live_changes SET state = 'done', restore_to = $2, backup_at = $3 WHERE id = $1",
            id.0,
            to,
            backup_at
        );
        query.execute(&mut *tx).await?;
        Ok(tx.commit().await?)
    }
}

impl SessionTx {
    pub async fn ask_for_release(&mut self, project: ProjectId, release: JobId) -> Result<()> {
        insert(self.db().await?, project, release, Change::Release(release), &[]).await
    }

    /// Call this in the transaction that serves the release. It is stale if the release has been withdrawn meanwhile.
    pub async fn finish_switch(&mut self, epoch: AppEpoch, id: JobId) -> Result<Transition> {
        require_epoch(self.db().await?, epoch).await?;
        let query = sqlx::query!("UPDATE live_apps SET trouble = NULL WHERE project_id = $1", epoch.project.0);
        query.execute(self.db().await?).await?;
        let query = sqlx::query!("UPDATE live_changes SET state = 'done' WHERE id = $1 AND failure = ''", id.0);
        Ok(Transition::after_updating(query.execute(self.db().await?).await?.rows_affected()))
    }

    /// Keeps a release that was asked for earlier from undoing what the owner asks for now.
    pub async fn withdraw_releases(&mut self, project: ProjectId) -> Result<()> {
        withdraw_releases(self.db().await?, project, &["asked", "tried", "switching", "held"]).await
    }
}

async fn insert(
    db: &mut PgConnection,
    project: ProjectId,
    id: JobId,
    change: Change,
    accepted: &[String],
) -> Result<()> {
    let (release, restore_to) = match change {
        Change::Release(release) => (Some(release.0), None),
        Change::RestoreTo(at) => (None, Some(at)),
    };
    if release.is_some() {
        withdraw_releases(db, project, &["held"]).await?;
    }
    let query = sqlx::query!(
        "INSERT INTO live_changes (id, project_id, release_id, restore_to, accepted) VALUES ($1, $2, $3, $4, $5)",
        id.0,
        project.0,
        release,
        restore_to,
        accepted
    );
    query.execute(db).await?;
    Ok(())
}

/// One that is switching is left for its step to end, which takes the data back.
async fn withdraw_releases(db: &mut PgConnection, project: ProjectId, states: &[&str]) -> Result<()> {
    let query = sqlx::query!(
        "UPDATE live_changes SET state = CASE state WHEN 'switching' THEN state ELSE 'failed' END, failure = $3
         WHERE project_id = $1 AND release_id IS NOT NULL AND state = ANY($2)",
        project.0,
        states as _,
        REPLACED
    );
    query.execute(db).await?;
    Ok(())
}
