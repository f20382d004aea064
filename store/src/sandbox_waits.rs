//! Room for sandboxes, which sessions get in the order in which they asked.

use std::time::Duration;

use siesta_events::UserId;

use crate::{LEASE, Result, SessionTx};

/// The advisory lock under which reservations are counted.
const CAPACITY_LOCK: i64 = 0x5135_7A01;
/// This spans the longest pause between two tries at a step. A session that stops asking holds nobody up for longer.
const PLACE_HELD_FOR: Duration = Duration::from_secs(10);
/// One that asks again within this gets its place back.
const PLACE_REMEMBERED_FOR: Duration = Duration::from_secs(60);

/// How many sandboxes there may be.
#[derive(Debug, Clone, Copy)]
pub struct Capacity {
    pub in_all: u32,
    /// For this session's owner.
    pub share: u32,
    /// How many more the provider would take just now.
    pub provider_room: u32,
}

impl SessionTx {
    /// Moves to a new generation in state `starting`, if there is room for it and for all that have waited longer.
    /// Otherwise the session takes or keeps its place in the line.
    pub async fn reserve_sandbox(&mut self, owner: UserId, capacity: Capacity) -> Result<Option<u64>> {
        let session = self.session;
        let db = self.db().await?;
        sqlx::query!("SELECT FROM pg_advisory_xact_lock($1)", CAPACITY_LOCK).execute(&mut *db).await?;
        let counts = sqlx::query!(
            r#"WITH own AS (
                   SELECT coalesce((SELECT since FROM sandbox_waits WHERE session_id = $1 AND until > now() - $3::interval),
                                   (SELECT active_at FROM sessions WHERE id = $1)) AS since),
               used AS (
                   SELECT count(*) AS by_all, count(*) FILTER (WHERE p.owner_id = $2) AS by_owner
                   FROM sandboxes b JOIN sessions s ON s.id = b.session_id JOIN projects p ON p.id = s.project_id
                   WHERE b.state <> 'gone' AND b.session_id <> $1),
               ahead AS (
                   SELECT count(*) FILTER (WHERE NOT is_over_share) AS of_all,
                          count(*) FILTER (WHERE owner_id = $2) AS of_owner
                   FROM sandbox_waits w, own WHERE w.until > now() AND (w.since, w.session_id) < (own.since, $1))
               SELECT since AS "since!", by_all AS "used!", by_owner AS "used_by_owner!",
                      of_all AS "ahead!", of_owner AS "ahead_of_owner!"
               FROM own, used, ahead"#,
            session.0,
            owner.0,
            PLACE_REMEMBERED_FOR as _,
        );
        let counts = counts.fetch_one(&mut *db).await?;
        let room = (i64::from(capacity.in_all) - counts.used).min(capacity.provider_room.into());
        let is_over_share = counts.used_by_owner + counts.ahead_of_owner >= capacity.share.into();
        let must_wait = is_over_share || counts.ahead >= room;
        // One that gets room leaves the line, and is remembered in case its host turns out to be full.
        let place = sqlx::query!(
            "INSERT INTO sandbox_waits VALUES ($1, $2, $3, now() + $4::interval, $5)
             ON CONFLICT (session_id) DO UPDATE SET since = $3, until = excluded.until, is_over_share = $5",
            session.0,
            owner.0,
            counts.since,
            if must_wait { PLACE_HELD_FOR } else { Duration::ZERO } as _,
            is_over_share,
        );
        place.execute(&mut *db).await?;
        if must_wait {
            return Ok(None);
        }
        let generation = sqlx::query_scalar!(
            "INSERT INTO sandboxes (session_id, generation, state, lease_until)
             VALUES ($1, 1, 'starting', clock_timestamp() + $2::interval)
             ON CONFLICT (session_id) DO UPDATE
             SET generation = sandboxes.generation + 1, state = 'starting', place = '', built_room = NULL,
                 lease_until = excluded.lease_until
             RETURNING generation",
            session.0,
            LEASE as _,
        );
        Ok(Some(generation.fetch_one(db).await? as u64))
    }
}
