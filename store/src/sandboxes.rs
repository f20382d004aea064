//! Each session's sandbox row. Any row that is not `gone` is also a reservation of capacity.

use std::time::Duration;

use serde::Deserialize;
use siesta_events::{CommitSha, SessionId, UserId};

use crate::{LEASE, Lease, Result, SessionTx, Store, Transition, commit_sha, stored_choice};

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SandboxState {
    Starting,
    Running,
    /// It is being started again on its files.
    Restarting,
    Saving,
    /// It holds a failed turn's files, so it does no more work. It is saved, and destroyed, as soon as it can be.
    Retiring,
    #[default]
    Gone,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Snapshot {
    /// The generation of the sandbox that it was taken from.
    pub generation: u64,
    /// The work in progress of a paused turn.
    pub shelf: Option<CommitSha>,
}

#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct SandboxRow {
    pub generation: u64,
    pub state: SandboxState,
    /// Where its adapter put it. It is empty until the sandbox is running.
    pub place: String,
    /// Whether whoever is starting or saving it is still at work.
    pub is_leased: bool,
    pub snapshot: Option<Snapshot>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SandboxInUse {
    pub session: SessionId,
    pub owner: UserId,
    pub row: SandboxRow,
    /// How long it has been neither used nor watched. It is `None` while it is watched or has a running job.
    pub idle_for: Option<Duration>,
}

impl SandboxState {
    fn as_str(self) -> &'static str {
        match self {
            Self::Starting => "starting",
            Self::Running => "running",
            Self::Restarting => "restarting",
            Self::Saving => "saving",
            Self::Retiring => "retiring",
            Self::Gone => "gone",
        }
    }
}

impl Snapshot {
    fn stored(generation: Option<i64>, shelf: Option<String>) -> Result<Option<Self>> {
        let shelf = shelf.map(commit_sha).transpose()?;
        Ok(generation.map(|generation| Self { generation: generation as u64, shelf }))
    }
}

impl Store {
    /// The sandboxes that are not gone, longest idle first.
    pub async fn sandboxes_in_use(&self) -> Result<Vec<SandboxInUse>> {
        let query = sqlx::query!(
            r#"SELECT b.session_id AS "session!", b.generation AS "generation!", b.state AS "state!",
                      b.place AS "place!", b.snapshot_generation, b.snapshot_shelf, p.owner_id AS "owner!",
                      b.lease_until > now() AS "is_leased!",
                      CASE WHEN s.watched_until <= now() AND j.job_id IS NULL
                      THEN extract(epoch FROM now() - greatest(s.active_at, s.watched_until))::float8 END AS idle
               FROM sandboxes b JOIN sessions s ON s.id = b.session_id JOIN projects p ON p.id = s.project_id
               LEFT JOIN unfinished_jobs j ON j.session_id = s.id AND j.state = 'running'
               WHERE b.state <> 'gone' ORDER BY idle DESC NULLS LAST"#
        );
        let mut in_use = Vec::new();
        for row in query.fetch_all(&self.pool).await? {
            in_use.push(SandboxInUse {
                session: SessionId(row.session),
                owner: UserId(row.owner),
                row: SandboxRow {
                    generation: row.generation as u64,
                    state: stored_choice(row.state)?,
                    place: row.place,
                    is_leased: row.is_leased,
                    snapshot: Snapshot::stored(row.snapshot_generation, row.snapshot_shelf)?,
                },
                idle_for: row.idle.map(|seconds| Duration::from_secs_f64(seconds.max(0.0))),
            });
        }
        Ok(in_use)
    }

    pub async fn count_sandboxes(&self) -> Result<i64> {
        Ok(sqlx::query_scalar!(r#"SELECT count(*) AS "count!" FROM sandboxes WHERE state <> 'gone'"#)
            .fetch_one(&self.pool)
            .await?)
    }

    pub async fn is_retiring(&self, session: SessionId) -> Result<bool> {
        let query = sqlx::query_scalar!(
            r#"SELECT EXISTS (SELECT FROM sandboxes WHERE session_id = $1 AND state = 'retiring') AS "found!""#,
            session.0
        );
        Ok(query.fetch_one(&self.pool).await?)
    }

    /// Tells the session's job to move out of that sandbox before its next step.
    pub async fn mark_expiring(&self, session: SessionId, generation: u64) -> Result<()> {
        let query = sqlx::query!(
            "UPDATE sandboxes SET expiring_generation = $2 WHERE session_id = $1",
            session.0,
            generation as i64
        );
        query.execute(&self.pool).await?;
        Ok(())
    }

    /// Says that the caller is still starting or saving it. The lease is lost once the row has moved on.
    pub async fn renew_sandbox(&self, session: SessionId, generation: u64, state: SandboxState) -> Result<Lease> {
        let renewed = sqlx::query!(
            "UPDATE sandboxes SET lease_until = now() + $4::interval
             WHERE session_id = $1 AND generation = $2 AND state = $3",
            session.0,
            generation as i64,
            state.as_str(),
            LEASE as _
        )
        .execute(&self.pool)
        .await?;
        Ok(Lease::after_renewing(renewed.rows_affected()))
    }
}

impl SessionTx {
    pub async fn sandbox(&mut self) -> Result<SandboxRow> {
        let query = sqlx::query!(
            r#"SELECT generation, state, place, snapshot_generation, snapshot_shelf, lease_until > now() AS "is_leased!"
               FROM sandboxes WHERE session_id = $1"#,
            self.session.0
        );
        let Some(row) = query.fetch_optional(self.db().await?).await? else { return Ok(SandboxRow::default()) };
        Ok(SandboxRow {
            generation: row.generation as u64,
            state: stored_choice(row.state)?,
            place: row.place,
            is_leased: row.is_leased,
            snapshot: Snapshot::stored(row.snapshot_generation, row.snapshot_shelf)?,
        })
    }

    /// Moves it from `starting` to `running`.
    pub async fn place_sandbox(&mut self, generation: u64, place: &str) -> Result<Transition> {
        let placed = sqlx::query!(
            "WITH served AS (DELETE FROM sandbox_waits WHERE session_id = $1)
             UPDATE sandboxes SET state = 'running', place = $3, saved_at = now()
             WHERE session_id = $1 AND generation = $2 AND state = 'starting'",
            self.session.0,
            generation as i64,
            place
        );
        let placed = placed.execute(self.db().await?).await?;
        Ok(Transition::after_updating(placed.rows_affected()))
    }

    /// Nothing changes unless the row is at that generation and in state `from`.
    pub async fn move_sandbox(&mut self, generation: u64, from: SandboxState, to: SandboxState) -> Result<Transition> {
        let moved = sqlx::query!(
            "UPDATE sandboxes SET state = $4, lease_until = now() + $5::interval
             WHERE session_id = $1 AND generation = $2 AND state = $3",
            self.session.0,
            generation as i64,
            from.as_str(),
            to.as_str(),
            LEASE as _
        )
        .execute(self.db().await?)
        .await?;
        Ok(Transition::after_updating(moved.rows_affected()))
    }

    /// Leaves a starting or a saving to whoever comes next, who need not wait for the lease to lapse.
    pub async fn release_sandbox(&mut self) -> Result<()> {
        let query =
            sqlx::query!("UPDATE sandboxes SET lease_until = '-infinity' WHERE session_id = $1", self.session.0);
        query.execute(self.db().await?).await?;
        Ok(())
    }

    /// Nothing is recorded unless the sandbox that the snapshot was taken from is still being saved.
    pub async fn record_snapshot(&mut self, snapshot: &Snapshot) -> Result<Transition> {
        let recorded = sqlx::query!(
            "UPDATE sandboxes SET snapshot_generation = $2, snapshot_shelf = $3
             WHERE session_id = $1 AND generation = $2 AND state IN ('saving', 'retiring')",
            self.session.0,
            snapshot.generation as i64,
            snapshot.shelf.as_ref().map(CommitSha::as_str)
        )
        .execute(self.db().await?)
        .await?;
        Ok(Transition::after_updating(recorded.rows_affected()))
    }

    /// Records the epoch that names the clean room which is kept for its build.
    pub async fn keep_built_room(&mut self, epoch: u64) -> Result<()> {
        let query =
            sqlx::query!("UPDATE sandboxes SET built_room = $2 WHERE session_id = $1", self.session.0, epoch as i64);
        query.execute(self.db().await?).await?;
        Ok(())
    }

    /// A turn has ended, so its work in progress must not come back with a later sandbox.
    pub async fn forget_snapshot_shelf(&mut self) -> Result<()> {
        let query = sqlx::query!("UPDATE sandboxes SET snapshot_shelf = NULL WHERE session_id = $1", self.session.0);
        query.execute(self.db().await?).await?;
        Ok(())
    }
}
