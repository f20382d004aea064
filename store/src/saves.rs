//! Which save of a session counts, who may make the next, and when that is due.

use std::time::Duration;

use chrono::{DateTime, Utc};
use siesta_events::SessionId;
use sqlx::{Connection, PgConnection, Row, postgres::PgRow};

use crate::{LEASE, Result, Store};

/// The advisory lock that a backup holds while it copies the object store.
const BACKUP_LOCK: i64 = 0x5135_7A02;

/// A session's latest whole save.
#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Saved {
    /// `None` if there has been nothing to save.
    pub number: Option<u64>,
    pub digest: String,
    /// Set if it holds source: the point of the session's work that the source belongs to.
    pub base: Option<String>,
    /// Set while the app's data is still in the tar file that the first release made of this generation.
    pub tar_generation: Option<u64>,
}

/// The right to record one save, until another is begun.
#[derive(Debug, Clone, Copy)]
pub struct SaveLease {
    session: SessionId,
    generation: u64,
    pub number: u64,
}

pub enum SaveTurn {
    /// With the save that this one builds on.
    Granted(SaveLease, Saved),
    Busy,
    /// That sandbox is no longer the session's.
    Gone,
}

#[derive(Debug, Clone, Copy)]
pub struct DueSave {
    pub session: SessionId,
    pub claimed_at: DateTime<Utc>,
    pub saved_at: DateTime<Utc>,
}

/// While this lives, no chunk of an older save is deleted.
pub struct BackupHold(PgConnection);

impl Saved {
    pub(crate) fn from_row(row: &PgRow) -> Result<Self> {
        let number = |column| row.try_get::<Option<i64>, _>(column).map(|number| number.map(|number| number as u64));
        Ok(Self {
            number: number("saved_number")?,
            digest: row.try_get("saved_digest")?,
            base: row.try_get("saved_base")?,
            tar_generation: number("tar_generation")?,
        })
    }
}

impl Store {
    pub async fn saved(&self, session: SessionId) -> Result<Saved> {
        let query = sqlx::query("SELECT * FROM sandboxes WHERE session_id = $1").bind(session.0);
        query.fetch_optional(&self.pool).await?.as_ref().map_or_else(|| Ok(Saved::default()), Saved::from_row)
    }

    /// Numbers follow the clock, so that a database from a backup does not give out those of later saves again.
    pub async fn begin_save(&self, session: SessionId, generation: u64) -> Result<SaveTurn> {
        let begun = sqlx::query(
            "UPDATE sandboxes SET save_lease_until = now() + $3,
                 save_number = greatest(save_number + 1, (extract(epoch FROM now()) * 1000)::bigint)
             WHERE session_id = $1 AND generation = $2 AND state <> 'gone' AND save_lease_until <= now() RETURNING *",
        );
        if let Some(row) = begun.bind(session.0).bind(generation as i64).bind(LEASE).fetch_optional(&self.pool).await? {
            let lease = SaveLease { session, generation, number: row.try_get::<i64, _>("save_number")? as u64 };
            return Ok(SaveTurn::Granted(lease, Saved::from_row(&row)?));
        }
        let exists = sqlx::query_scalar(
            "SELECT EXISTS (SELECT FROM sandboxes WHERE session_id = $1 AND generation = $2 AND state <> 'gone')",
        );
        let exists: bool = exists.bind(session.0).bind(generation as i64).fetch_one(&self.pool).await?;
        Ok(if exists { SaveTurn::Busy } else { SaveTurn::Gone })
    }

    /// False once another save has begun.
    pub async fn renew_save(&self, lease: SaveLease) -> Result<bool> {
        self.set_save_lease(lease, LEASE).await
    }

    pub async fn abandon_save(&self, lease: SaveLease) -> Result<()> {
        self.set_save_lease(lease, Duration::ZERO).await.map(drop)
    }

    async fn set_save_lease(&self, lease: SaveLease, lasts: Duration) -> Result<bool> {
        let query = sqlx::query(
            "UPDATE sandboxes SET save_lease_until = now() + $3 WHERE session_id = $1 AND save_number = $2",
        );
        let set = query.bind(lease.session.0).bind(lease.number as i64).bind(lasts).execute(&self.pool).await?;
        Ok(set.rows_affected() == 1)
    }

    /// False if another save has begun since, or its sandbox has been given up. This one then never counts.
    pub async fn record_save(&self, lease: SaveLease, digest: &str, base: Option<&str>) -> Result<bool> {
        let recorded = sqlx::query(
            "UPDATE sandboxes b SET saved_number = $3, saved_digest = $4, saved_base = $5, tar_generation = NULL,
                 save_lease_until = '-infinity'
             FROM sessions s JOIN projects p ON p.id = s.project_id
             WHERE b.session_id = $1 AND b.generation = $2 AND b.save_number = $3 AND b.state <> 'gone'
               AND s.id = $1 AND NOT p.deleting",
        )
        .bind(lease.session.0)
        .bind(lease.generation as i64)
        .bind(lease.number as i64)
        .bind(digest)
        .bind(base)
        .execute(&self.pool)
        .await?;
        Ok(recorded.rows_affected() == 1)
    }

    /// Takes up to `most` running sandboxes whose timer is due and that nobody is saving, and sets each timer again.
    pub async fn claim_due_saves(&self, every: Duration, most: usize) -> Result<Vec<DueSave>> {
        let claimed = sqlx::query_as(
            "UPDATE sandboxes SET save_due_at = now() + $1 WHERE session_id IN (
                 SELECT session_id FROM sandboxes
                 WHERE state = 'running' AND save_due_at <= now() AND save_lease_until <= now()
                 ORDER BY save_due_at LIMIT $2 FOR UPDATE SKIP LOCKED
             ) RETURNING session_id, now(), saved_at",
        );
        let claimed = claimed.bind(every).bind(most as i64).fetch_all(&self.pool).await?;
        let due = |(session, claimed_at, saved_at)| DueSave { session: SessionId(session), claimed_at, saved_at };
        Ok(claimed.into_iter().map(due).collect())
    }

    /// All that the sandbox held when the timer claimed it is saved.
    pub async fn finish_due_save(&self, due: DueSave) -> Result<()> {
        let query = sqlx::query("UPDATE sandboxes SET saved_at = greatest(saved_at, $2) WHERE session_id = $1");
        query.bind(due.session.0).bind(due.claimed_at).execute(&self.pool).await?;
        Ok(())
    }

    /// Makes one session's timer due at once.
    pub async fn ask_for_save(&self, session: SessionId) -> Result<()> {
        let query = sqlx::query("UPDATE sandboxes SET save_due_at = now() WHERE session_id = $1");
        query.bind(session.0).execute(&self.pool).await?;
        Ok(())
    }

    /// Ask after a save is recorded. A backup that begins later finds that save in the database, or a newer one.
    pub async fn is_being_backed_up(&self) -> Result<bool> {
        let query = sqlx::query_scalar("SELECT NOT pg_try_advisory_xact_lock_shared($1)");
        Ok(query.bind(BACKUP_LOCK).fetch_one(&self.pool).await?)
    }
}

/// It has a connection of its own, and changes no schema: a backup is made before an upgrade too.
impl BackupHold {
    pub async fn take(url: &str) -> Result<Self> {
        let mut connection = PgConnection::connect(url).await?;
        sqlx::query("SELECT pg_advisory_lock($1)").bind(BACKUP_LOCK).execute(&mut connection).await?;
        Ok(Self(connection))
    }

    /// Makes every timer due, and returns the time to give `unsaved_since`.
    pub async fn ask_for_saves(&mut self) -> Result<DateTime<Utc>> {
        let query = sqlx::query_scalar(
            "WITH asked AS (UPDATE sandboxes SET save_due_at = now() WHERE state = 'running') SELECT now()",
        );
        Ok(query.fetch_one(&mut self.0).await?)
    }

    /// How many sandboxes may hold data from before `asked` that is not saved yet.
    pub async fn unsaved_since(&mut self, asked: DateTime<Utc>) -> Result<i64> {
        let query = sqlx::query_scalar(
            "SELECT count(*) FROM sandboxes WHERE state NOT IN ('starting', 'gone') AND saved_at < $1",
        );
        Ok(query.bind(asked).fetch_one(&mut self.0).await?)
    }
}
