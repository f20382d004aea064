//! Which save of a session counts, who may make the next, and when that is due.

use std::time::Duration;

use chrono::{DateTime, Utc};
use siesta_events::SessionId;
use sqlx::{Connection, PgConnection};

use crate::{LEASE, Lease, Result, SessionTx, Store, Transition};

/// The advisory lock that a backup holds while it copies the object store.
const BACKUP_LOCK: i64 = 0x5135_7A02;

/// A session's latest whole save.
#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Saved {
    /// It is `None` if there has been nothing to save.
    pub number: Option<u64>,
    pub digest: String,
    /// If it holds source, this is the point of the session's work that the source belongs to.
    pub base: Option<String>,
    /// It is set while the app's data is still in the tar file that the first release made of this generation.
    pub tar_generation: Option<u64>,
}

/// The right to record one save, until another is begun.
#[derive(Debug, Clone, Copy)]
pub struct SaveLease {
    session: SessionId,
    generation: u64,
    pub number: u64,
    /// The save that this one builds on.
    pub previous: Option<u64>,
}

pub enum SaveGrant {
    Granted(SaveLease),
    /// Another save is being made.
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

impl Store {
    pub async fn saved(&self, session: SessionId) -> Result<Saved> {
        let query = sqlx::query!(
            "SELECT saved_number, saved_digest, saved_base, tar_generation FROM sandboxes WHERE session_id = $1",
            session.0
        );
        let Some(row) = query.fetch_optional(&self.pool).await? else { return Ok(Saved::default()) };
        Ok(Saved {
            number: row.saved_number.map(i64::cast_unsigned),
            digest: row.saved_digest,
            base: row.saved_base,
            tar_generation: row.tar_generation.map(i64::cast_unsigned),
        })
    }

    /// Numbers follow the clock, so that a database from a backup does not give out those of later saves again.
    pub async fn begin_save(&self, session: SessionId, generation: u64) -> Result<SaveGrant> {
        let begun = sqlx::query!(
            "UPDATE sandboxes SET save_lease_until = now() + $3::interval,
                 save_number = greatest(save_number + 1, (extract(epoch FROM now()) * 1000)::bigint)
             WHERE session_id = $1 AND generation = $2 AND state <> 'gone' AND save_lease_until <= now()
             RETURNING save_number, saved_number",
            session.0,
            generation as i64,
            LEASE as _
        );
        if let Some(row) = begun.fetch_optional(&self.pool).await? {
            let lease = SaveLease {
                session,
                generation,
                number: row.save_number as u64,
                previous: row.saved_number.map(i64::cast_unsigned),
            };
            return Ok(SaveGrant::Granted(lease));
        }
        let exists = sqlx::query_scalar!(
            r#"SELECT EXISTS (SELECT FROM sandboxes WHERE session_id = $1 AND generation = $2 AND state <> 'gone')
                   AS "found!""#,
            session.0,
            generation as i64
        );
        let exists = exists.fetch_one(&self.pool).await?;
        Ok(if exists { SaveGrant::Busy } else { SaveGrant::Gone })
    }

    /// The lease is lost once another save has begun.
    pub async fn renew_save(&self, lease: SaveLease) -> Result<Lease> {
        self.set_save_lease(lease, LEASE).await
    }

    pub async fn abandon_save(&self, lease: SaveLease) -> Result<()> {
        self.set_save_lease(lease, Duration::ZERO).await.map(drop)
    }

    async fn set_save_lease(&self, lease: SaveLease, lasts: Duration) -> Result<Lease> {
        let query = sqlx::query!(
            "UPDATE sandboxes SET save_lease_until = now() + $3::interval WHERE session_id = $1 AND save_number = $2",
            lease.session.0,
            lease.number as i64,
            lasts as _
        );
        let set = query.execute(&self.pool).await?;
        Ok(Lease::after_renewing(set.rows_affected()))
    }

    /// A save is stale, and never counts, if another has begun since or its sandbox has been given up.
    pub async fn record_save(&self, lease: SaveLease, digest: &str, base: Option<&str>) -> Result<Transition> {
        let recorded = sqlx::query!(
            "UPDATE sandboxes b SET saved_number = $3, saved_digest = $4, saved_base = $5, tar_generation = NULL,
                 save_lease_until = '-infinity'
             FROM sessions s JOIN projects p ON p.id = s.project_id
             WHERE b.session_id = $1 AND b.generation = $2 AND b.save_number = $3 AND b.state <> 'gone'
               AND s.id = $1 AND NOT p.deleting",
            lease.session.0,
            lease.generation as i64,
            lease.number as i64,
            digest,
            base
        )
        .execute(&self.pool)
        .await?;
        Ok(Transition::after_updating(recorded.rows_affected()))
    }

    /// Takes up to `most` running sandboxes whose timer is due and that nobody is saving, and sets each timer again.
    pub async fn claim_due_saves(&self, every: Duration, most: usize) -> Result<Vec<DueSave>> {
        let claimed = sqlx::query_as!(
            DueSave,
            r#"UPDATE sandboxes SET save_due_at = now() + $1::interval WHERE session_id IN (
                   SELECT session_id FROM sandboxes
                   WHERE state = 'running' AND save_due_at <= now() AND save_lease_until <= now()
                   ORDER BY save_due_at LIMIT $2 FOR UPDATE SKIP LOCKED
               ) RETURNING session_id AS session, now() AS "claimed_at!", saved_at"#,
            every as _,
            most as i64
        );
        Ok(claimed.fetch_all(&self.pool).await?)
    }

    /// Records that all that the sandbox held when the timer claimed it is saved.
    pub async fn finish_due_save(&self, due: DueSave) -> Result<()> {
        let query = sqlx::query!(
            "UPDATE sandboxes SET saved_at = greatest(saved_at, $2) WHERE session_id = $1",
            due.session.0,
            due.claimed_at
        );
        query.execute(&self.pool).await?;
        Ok(())
    }

    /// Ask this after a save is recorded. A backup that begins later finds that save in the database, or a newer one.
    pub async fn is_being_backed_up(&self) -> Result<bool> {
        let query =
            sqlx::query_scalar!(r#"SELECT NOT pg_try_advisory_xact_lock_shared($1) AS "is_held!""#, BACKUP_LOCK);
        Ok(query.fetch_one(&self.pool).await?)
    }
}

impl SessionTx {
    /// Makes the session's timer due at once.
    pub async fn request_save(&mut self) -> Result<()> {
        let query = sqlx::query!("UPDATE sandboxes SET save_due_at = now() WHERE session_id = $1", self.session.0);
        query.execute(self.db().await?).await?;
        Ok(())
    }
}

/// It has a connection of its own, and changes no schema: a backup is made before an upgrade too.
impl BackupHold {
    pub async fn take(url: &str) -> Result<Self> {
        let mut connection = PgConnection::connect(url).await?;
        sqlx::query!("SELECT FROM pg_advisory_lock($1)", BACKUP_LOCK).execute(&mut connection).await?;
        Ok(Self(connection))
    }

    /// Makes every timer due, and returns the time to give `unsaved_since`.
    pub async fn ask_for_saves(&mut self) -> Result<DateTime<Utc>> {
        let query = sqlx::query_scalar!(
            r#"WITH asked AS (UPDATE sandboxes SET save_due_at = now() WHERE state = 'running'),
                    live AS (UPDATE live_apps SET is_save_asked = true WHERE state = 'awake')
               SELECT now() AS "now!""#
        );
        Ok(query.fetch_one(&mut self.0).await?)
    }

    /// How many sandboxes may hold data from before `asked` that is not saved yet.
    pub async fn unsaved_since(&mut self, asked: DateTime<Utc>) -> Result<i64> {
        let query = sqlx::query_scalar!(
            r#"SELECT count(*) + (SELECT count(*) FROM live_apps WHERE state = 'awake' AND is_save_asked) AS "count!"
               FROM sandboxes WHERE state NOT IN ('starting', 'gone') AND saved_at < $1"#,
            asked
        );
        Ok(query.fetch_one(&mut self.0).await?)
    }
}
