//! Each session's sandbox row. Any row that is not `gone` is also a reservation of capacity.

use std::time::Duration;

use siesta_events::{CommitSha, SessionId, UserId};
use sqlx::{Row, postgres::PgRow};

use crate::{LEASE, Result, SessionTx, Store, commit_sha};

/// The advisory lock under which reservations are counted.
const CAPACITY_LOCK: i64 = 0x5135_7A01;

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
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
    /// Of the sandbox that it was taken from.
    pub generation: u64,
    /// The work in progress of a paused turn.
    pub shelf: Option<CommitSha>,
}

#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct SandboxRow {
    pub generation: u64,
    pub state: SandboxState,
    /// Where its adapter put it. Empty until it is running.
    pub place: String,
    /// Whether whoever is starting or saving it is still at work.
    pub attended: bool,
    pub snapshot: Option<Snapshot>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SandboxInUse {
    pub session: SessionId,
    pub owner: UserId,
    pub row: SandboxRow,
    /// How long it has been neither used nor watched; `None` while it is watched or has a running job.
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

impl SandboxRow {
    fn from_row(row: &PgRow) -> Result<Self> {
        use SandboxState::{Restarting, Retiring, Running, Saving, Starting};
        let state: &str = row.try_get("state")?;
        let shelf = row.try_get::<Option<String>, _>("snapshot_shelf")?.map(commit_sha).transpose()?;
        let snapshot_generation: Option<i64> = row.try_get("snapshot_generation")?;
        let live = [Starting, Running, Restarting, Saving, Retiring];
        Ok(Self {
            generation: row.try_get::<i64, _>("generation")? as u64,
            state: live.into_iter().find(|known| known.as_str() == state).unwrap_or_default(),
            place: row.try_get("place")?,
            attended: row.try_get("attended")?,
            snapshot: snapshot_generation.map(|generation| Snapshot { generation: generation as u64, shelf }),
        })
    }
}

impl Store {
    /// Longest idle first.
    pub async fn sandboxes_in_use(&self) -> Result<Vec<SandboxInUse>> {
        let rows = sqlx::query(
            "SELECT b.*, p.owner_id, b.lease_until > now() AS attended,
                    CASE WHEN s.watched_until <= now() AND j.job_id IS NULL
                    THEN extract(epoch FROM now() - greatest(s.active_at, s.watched_until))::float8 END AS idle
             FROM sandboxes b JOIN sessions s ON s.id = b.session_id JOIN projects p ON p.id = s.project_id
             LEFT JOIN unfinished_jobs j ON j.session_id = s.id AND j.state = 'running'
             WHERE b.state <> 'gone' ORDER BY idle DESC NULLS LAST",
        )
        .fetch_all(&self.pool)
        .await?;
        let in_use = |row: &PgRow| {
            let idle: Option<f64> = row.try_get("idle")?;
            Ok(SandboxInUse {
                session: SessionId(row.try_get("session_id")?),
                owner: UserId(row.try_get("owner_id")?),
                row: SandboxRow::from_row(row)?,
                idle_for: idle.map(|seconds| Duration::from_secs_f64(seconds.max(0.0))),
            })
        };
        rows.iter().map(in_use).collect()
    }

    pub async fn count_sandboxes(&self) -> Result<i64> {
        Ok(sqlx::query_scalar("SELECT count(*) FROM sandboxes WHERE state <> 'gone'").fetch_one(&self.pool).await?)
    }

    pub async fn is_retiring(&self, session: SessionId) -> Result<bool> {
        let query =
            sqlx::query_scalar("SELECT EXISTS (SELECT FROM sandboxes WHERE session_id = $1 AND state = 'retiring')");
        Ok(query.bind(session.0).fetch_one(&self.pool).await?)
    }

    /// Tells the session's job to move out of that sandbox before its next step.
    pub async fn mark_expiring(&self, session: SessionId, generation: u64) -> Result<()> {
        let query = sqlx::query("UPDATE sandboxes SET expiring_generation = $2 WHERE session_id = $1");
        query.bind(session.0).bind(generation as i64).execute(&self.pool).await?;
        Ok(())
    }

    /// Says that the caller is still starting or saving it. False once the row has moved on.
    pub async fn attend_sandbox(&self, session: SessionId, generation: u64, state: SandboxState) -> Result<bool> {
        let renewed = sqlx::query(
            "UPDATE sandboxes SET lease_until = now() + $4 WHERE session_id = $1 AND generation = $2 AND state = $3",
        )
        .bind(session.0)
        .bind(generation as i64)
        .bind(state.as_str())
        .bind(LEASE)
        .execute(&self.pool)
        .await?;
        Ok(renewed.rows_affected() == 1)
    }
}

impl SessionTx {
    pub async fn sandbox(&mut self) -> Result<SandboxRow> {
        let row = sqlx::query("SELECT *, lease_until > now() AS attended FROM sandboxes WHERE session_id = $1")
            .bind(self.session.0)
            .fetch_optional(&mut *self.tx)
            .await?;
        row.as_ref().map_or_else(|| Ok(SandboxRow::default()), SandboxRow::from_row)
    }

    /// Moves to a new generation in state `starting`, or returns `None` if `ceiling` others are in use, or `share` of
    /// its owner's.
    pub async fn reserve_sandbox(&mut self, ceiling: u32, owner: UserId, share: u32) -> Result<Option<u64>> {
        sqlx::query("SELECT pg_advisory_xact_lock($1)").bind(CAPACITY_LOCK).execute(&mut *self.tx).await?;
        let generation: Option<i64> = sqlx::query_scalar(
            "INSERT INTO sandboxes (session_id, generation, state, lease_until)
             SELECT $1, 1, 'starting', clock_timestamp() + $2
             FROM sandboxes b JOIN sessions s ON s.id = b.session_id JOIN projects p ON p.id = s.project_id
             WHERE b.state <> 'gone' AND b.session_id <> $1
             HAVING count(*) < $3 AND count(*) FILTER (WHERE p.owner_id = $4) < $5
             ON CONFLICT (session_id) DO UPDATE
             SET generation = sandboxes.generation + 1, state = 'starting', place = '', lease_until = excluded.lease_until
             RETURNING generation",
        )
        .bind(self.session.0)
        .bind(LEASE)
        .bind(i64::from(ceiling))
        .bind(owner.0)
        .bind(i64::from(share))
        .fetch_optional(&mut *self.tx)
        .await?;
        Ok(generation.map(|generation| generation as u64))
    }

    /// From `starting` to `running`. False if the row has moved on.
    pub async fn place_sandbox(&mut self, generation: u64, place: &str) -> Result<bool> {
        let placed = sqlx::query(
            "UPDATE sandboxes SET state = 'running', place = $3, saved_at = now()
             WHERE session_id = $1 AND generation = $2 AND state = 'starting'",
        );
        let placed = placed.bind(self.session.0).bind(generation as i64).bind(place).execute(&mut *self.tx).await?;
        Ok(placed.rows_affected() == 1)
    }

    /// False, and nothing changes, unless the row is at that generation and in state `from`.
    pub async fn move_sandbox(&mut self, generation: u64, from: SandboxState, to: SandboxState) -> Result<bool> {
        let moved = sqlx::query(
            "UPDATE sandboxes SET state = $4, lease_until = now() + $5
             WHERE session_id = $1 AND generation = $2 AND state = $3",
        )
        .bind(self.session.0)
        .bind(generation as i64)
        .bind(from.as_str())
        .bind(to.as_str())
        .bind(LEASE)
        .execute(&mut *self.tx)
        .await?;
        Ok(moved.rows_affected() == 1)
    }

    /// Leaves a starting or a saving to whoever comes next, who need not wait for the lease to lapse.
    pub async fn release_sandbox(&mut self) -> Result<()> {
        let query = sqlx::query("UPDATE sandboxes SET lease_until = '-infinity' WHERE session_id = $1");
        query.bind(self.session.0).execute(&mut *self.tx).await?;
        Ok(())
    }

    /// False unless the sandbox that the snapshot was taken from is still being saved.
    pub async fn record_snapshot(&mut self, snapshot: &Snapshot) -> Result<bool> {
        let recorded = sqlx::query(
            "UPDATE sandboxes SET snapshot_generation = $2, snapshot_shelf = $3
             WHERE session_id = $1 AND generation = $2 AND state IN ('saving', 'retiring')",
        )
        .bind(self.session.0)
        .bind(snapshot.generation as i64)
        .bind(snapshot.shelf.as_ref().map(CommitSha::as_str))
        .execute(&mut *self.tx)
        .await?;
        Ok(recorded.rows_affected() == 1)
    }

    /// A turn has ended, so its work in progress must not come back with a later sandbox.
    pub async fn forget_snapshot_shelf(&mut self) -> Result<()> {
        let query = sqlx::query("UPDATE sandboxes SET snapshot_shelf = NULL WHERE session_id = $1");
        query.bind(self.session.0).execute(&mut *self.tx).await?;
        Ok(())
    }
}
