//! Reading a session's log.

use siesta_events::{Body, Event, Hash, JobId, LogState, Seq, SessionId};
use sqlx::{PgConnection, PgExecutor};

use crate::{Result, Store, StoreError, unreadable};

const FOLDED_AT_ONCE: u32 = 1000;

/// An event exactly as it is stored.
#[derive(Debug, Clone, PartialEq)]
pub struct StoredEvent {
    pub seq: Seq,
    pub version: i16,
    pub json: String,
    pub hash: Hash,
}

impl StoredEvent {
    pub(crate) fn from_row(seq: i64, version: i16, bytes: Vec<u8>, hash: Vec<u8>) -> Result<Self> {
        let json = String::from_utf8(bytes).map_err(unreadable)?;
        Ok(Self { seq: Seq(seq as u64), version, json, hash: stored_hash(hash)? })
    }

    pub fn read(&self) -> Result<Event> {
        read(self.json.as_bytes())
    }
}

impl Store {
    pub async fn page(&self, session: SessionId, after: Seq, limit: u32) -> Result<Vec<StoredEvent>> {
        page(&self.pool, session, after, limit).await
    }

    /// Returns the events after `after` without the streamed ones, which no fold needs, and the log's head.
    pub async fn events_to_fold(&self, session: SessionId, after: Seq) -> Result<(Vec<Event>, Seq)> {
        to_fold(&self.pool, session, after).await
    }

    /// The text that has been logged so far of the session's open model call.
    pub async fn streamed_reply(&self, session: SessionId) -> Result<Vec<Event>> {
        let query = sqlx::query_scalar!(
            "SELECT e.bytes FROM claims c
             JOIN events call ON call.session_id = $1 AND call.key = 'model.call:' || c.effect_id
             JOIN events e ON e.session_id = $1 AND e.seq > call.seq AND e.type IN ('agent.message', 'agent.thinking')
             WHERE c.session_id = $1 ORDER BY e.seq",
            session.0,
        );
        query.fetch_all(&self.pool).await?.iter().map(|bytes| read(bytes)).collect()
    }

    /// Returns the session's events of these types, oldest first. A streamed type is never found.
    pub async fn events_of(&self, session: SessionId, types: &[&str]) -> Result<Vec<Event>> {
        // The last condition is the index's own, which lets Postgres use it.
        let query = sqlx::query_scalar!(
            "SELECT bytes FROM events WHERE session_id = $1 AND type = ANY($2)
               AND type NOT IN ('agent.message', 'agent.thinking', 'command.output') ORDER BY seq",
            session.0,
            types as _,
        );
        query.fetch_all(&self.pool).await?.iter().map(|bytes| read(bytes)).collect()
    }
}

pub(crate) async fn to_fold(db: impl PgExecutor<'_>, session: SessionId, after: Seq) -> Result<(Vec<Event>, Seq)> {
    let query = sqlx::query!(
        r#"SELECT s.head AS "head!", e.bytes AS "bytes?" FROM sessions s
           LEFT JOIN events e ON e.session_id = $1 AND e.seq > $2 AND e.type <> ALL($3)
           WHERE s.id = $1 ORDER BY e.seq"#,
        session.0,
        after.0 as i64,
        Body::STREAMED_TYPES as _,
    );
    let rows = query.fetch_all(db).await?;
    let head = Seq(rows.first().ok_or(StoreError::NotFound)?.head as u64);
    let events = rows.iter().filter_map(|row| row.bytes.as_deref()).map(read);
    Ok((events.collect::<Result<_>>()?, head))
}

/// Finds the event that a request with this job id became.
pub(crate) async fn request_of(db: impl PgExecutor<'_>, session: SessionId, job: JobId) -> Result<Option<Event>> {
    let keys = ["user.message", "user.steered", "change.requested"].map(|kind| format!("{kind}:{job}"));
    by_key(db, session, &keys).await
}

pub(crate) async fn page(
    db: impl PgExecutor<'_>,
    session: SessionId,
    after: Seq,
    limit: u32,
) -> Result<Vec<StoredEvent>> {
    let query = sqlx::query!(
        "SELECT seq, version, bytes, hash FROM events WHERE session_id = $1 AND seq > $2 ORDER BY seq LIMIT $3",
        session.0,
        i64::try_from(after.0).unwrap_or(i64::MAX),
        i64::from(limit),
    );
    let rows = query.fetch_all(db).await?;
    rows.into_iter().map(|row| StoredEvent::from_row(row.seq, row.version, row.bytes, row.hash)).collect()
}

/// Finds an event that has one of these keys.
pub(crate) async fn by_key(db: impl PgExecutor<'_>, session: SessionId, keys: &[String]) -> Result<Option<Event>> {
    // Each key is looked up by itself, so that no plan reads the session's whole log.
    let query = sqlx::query_scalar!(
        r#"SELECT e.bytes AS "bytes!" FROM unnest($2::text[]) AS wanted (key),
           LATERAL (SELECT bytes FROM events WHERE session_id = $1 AND key = wanted.key LIMIT 1) e"#,
        session.0,
        keys,
    );
    query.fetch_optional(db).await?.map(|bytes| read(&bytes)).transpose()
}

/// Folds the events that `state` has not seen, such as those that an earlier version appended.
pub(crate) async fn catch_up(db: &mut PgConnection, session: SessionId, state: &mut LogState, head: Seq) -> Result<()> {
    while state.head() < head {
        let events = page(&mut *db, session, state.head(), FOLDED_AT_ONCE).await?;
        if events.is_empty() {
            return Err(unreadable(format!("the log ends before its head, {head}")));
        }
        for stored in events {
            state.apply_stored(&stored.read()?);
        }
    }
    Ok(())
}

pub(crate) fn stored_hash(bytes: Vec<u8>) -> Result<Hash> {
    bytes.try_into().map(Hash).map_err(|_| unreadable("a hash is not 32 bytes long"))
}

pub(crate) fn read(bytes: &[u8]) -> Result<Event> {
    Event::read(str::from_utf8(bytes).map_err(unreadable)?).map_err(|error| unreadable(format!("an event: {error}")))
}
