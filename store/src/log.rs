//! Appending to and reading a session's log.

use siesta_events::{Body, Event, FORMAT_VERSION, Hash, NewEvent, Seq, SessionId};
use sqlx::{PgExecutor, Postgres, Row, Transaction, postgres::PgRow};

use crate::{Result, Store, StoreError, charges, derived, feed::CHANNEL, unreadable};

/// An event exactly as stored.
#[derive(Debug, Clone, PartialEq)]
pub struct StoredEvent {
    pub seq: Seq,
    pub version: i16,
    pub json: String,
    pub hash: Hash,
}

impl StoredEvent {
    pub fn read(&self) -> Result<Event> {
        Event::read(&self.json).map_err(|error| unreadable(format!("event {}: {error}", self.seq)))
    }

    fn from_row(row: PgRow) -> Result<Self> {
        Ok(Self {
            seq: Seq(row.try_get::<i64, _>("seq")? as u64),
            version: row.try_get("version")?,
            json: String::from_utf8(row.try_get("bytes")?).map_err(unreadable)?,
            hash: Hash(row.try_get("hash")?),
        })
    }
}

/// A transaction that holds a session's row lock. Nothing is visible, or published, before `commit`.
pub struct SessionTx {
    pub(crate) tx: Transaction<'static, Postgres>,
    pub(crate) session: SessionId,
    pub(crate) epoch: u64,
    head: Seq,
    head_hash: Hash,
    appended: bool,
}

impl Store {
    pub async fn lock(&self, session: SessionId) -> Result<SessionTx> {
        SessionTx::lock_in(self.pool.begin().await?, session).await
    }

    pub async fn append(&self, session: SessionId, event: NewEvent) -> Result<Event> {
        let mut tx = self.lock(session).await?;
        let event = tx.append(event).await?;
        tx.commit().await?;
        Ok(event)
    }

    pub async fn head(&self, session: SessionId) -> Result<Seq> {
        let head: Option<i64> = sqlx::query_scalar("SELECT head FROM sessions WHERE id = $1")
            .bind(session.0)
            .fetch_optional(&self.pool)
            .await?;
        head.map(|head| Seq(head as u64)).ok_or(StoreError::NotFound)
    }

    pub async fn page(&self, session: SessionId, after: Seq, limit: u32) -> Result<Vec<StoredEvent>> {
        page(&self.pool, session, after, limit).await
    }

    /// The events in `(after, through]` that decisions and model requests are made from.
    pub async fn decisive_events(&self, session: SessionId, after: Seq, through: Seq) -> Result<Vec<Event>> {
        let rows = sqlx::query(
            "SELECT seq, version, bytes, hash FROM events
             WHERE session_id = $1 AND seq > $2 AND seq <= $3 AND type <> ALL($4) ORDER BY seq",
        )
        .bind(session.0)
        .bind(after.0 as i64)
        .bind(through.0 as i64)
        .bind(Body::STREAMED_TYPES)
        .fetch_all(&self.pool)
        .await?;
        rows.into_iter().map(|row| StoredEvent::from_row(row)?.read()).collect()
    }
}

impl SessionTx {
    pub(crate) async fn lock_in(mut tx: Transaction<'static, Postgres>, session: SessionId) -> Result<Self> {
        let (head, hash, epoch): (i64, [u8; 32], i64) =
            sqlx::query_as("SELECT head, head_hash, epoch FROM sessions WHERE id = $1 FOR NO KEY UPDATE")
                .bind(session.0)
                .fetch_optional(&mut *tx)
                .await?
                .ok_or(StoreError::NotFound)?;
        Ok(Self { tx, session, epoch: epoch as u64, head: Seq(head as u64), head_hash: Hash(hash), appended: false })
    }

    pub fn head(&self) -> Seq {
        self.head
    }

    /// The event of that type that was appended with that scope.
    pub async fn event(&mut self, kind: &str, scope: impl std::fmt::Display) -> Result<Option<Event>> {
        // A scope may come from a request, and Postgres takes no NUL. No stored key has one.
        by_key(&mut *self.tx, self.session, &format!("{kind}:{scope}").replace('\0', " ")).await
    }

    /// Makes what follows conditional on the log being as it was read.
    pub fn expect_head(&self, expected: Seq) -> Result<()> {
        if self.head == expected { Ok(()) } else { Err(StoreError::HeadMoved) }
    }

    /// The same key and content, times aside, returns the stored event.
    pub async fn append(&mut self, event: NewEvent) -> Result<Event> {
        if matches!(event.body, Body::ModelCall(_) | Body::ToolCall(_)) {
            return Err(StoreError::Refused("an effect is appended by claiming it"));
        }
        Ok(self.insert(event).await?.0)
    }

    /// Also says whether the event is new.
    pub(crate) async fn insert(&mut self, new: NewEvent) -> Result<(Event, bool)> {
        if new.body == Body::Unknown {
            return Err(StoreError::Refused("an event of unknown type cannot be appended"));
        }
        let key = new.key.clone();
        let event = new.at(self.session, self.head.next());
        let json = event.to_json();
        // What cannot be read back, such as input nested too deeply, would make the whole log unreadable.
        Event::read(&json).map_err(unreadable)?;
        let hash = self.head_hash.then(json.as_bytes());
        let inserted = sqlx::query(
            "INSERT INTO events (session_id, seq, key, type, version, bytes, hash)
             VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (session_id, key) DO NOTHING",
        )
        .bind(self.session.0)
        .bind(event.seq.0 as i64)
        .bind(&key)
        .bind(event.body.type_name())
        .bind(FORMAT_VERSION)
        .bind(json.as_bytes())
        .bind(hash.0)
        .execute(&mut *self.tx)
        .await?;
        if inserted.rows_affected() == 0 {
            let stored = by_key(&mut *self.tx, self.session, &key).await?.ok_or(StoreError::NotFound)?;
            return if same_content(&stored, &event) { Ok((stored, false)) } else { Err(StoreError::Conflict(key)) };
        }
        derived::apply(&mut self.tx, &event).await?;
        charges::record(&mut self.tx, &event).await?;
        (self.head, self.head_hash, self.appended) = (event.seq, hash, true);
        Ok((event, true))
    }

    /// Appends another session's next events as this one's. Only the session's id differs in their bytes.
    pub(crate) async fn inherit(&mut self, source: SessionId, events: Vec<StoredEvent>) -> Result<()> {
        let stamp = |session| format!(r#""sessionId":"{session}""#);
        let (mut seqs, mut types, mut versions, mut bytes, mut hashes) = (vec![], vec![], vec![], vec![], vec![]);
        for stored in events {
            let copy = StoredEvent { json: stored.json.replacen(&stamp(source), &stamp(self.session), 1), ..stored };
            let event = copy.read()?;
            derived::apply(&mut self.tx, &event).await?;
            (self.head, self.head_hash) = (copy.seq, self.head_hash.then(copy.json.as_bytes()));
            seqs.push(copy.seq.0 as i64);
            types.push(event.body.type_name());
            versions.push(copy.version);
            hashes.push(self.head_hash.0.to_vec());
            bytes.push(copy.json.into_bytes());
        }
        sqlx::query(
            "INSERT INTO events (session_id, key, seq, type, version, bytes, hash)
             SELECT $1, 'inherited:' || seq, * FROM unnest($2::bigint[], $3::text[], $4::smallint[], $5::bytea[], $6::bytea[])
                 AS copy (seq, type, version, bytes, hash)",
        )
        .bind(self.session.0)
        .bind(seqs)
        .bind(types)
        .bind(versions)
        .bind(bytes)
        .bind(hashes)
        .execute(&mut *self.tx)
        .await?;
        self.appended = true;
        Ok(())
    }

    pub async fn commit(self) -> Result<()> {
        Ok(self.finish().await?.commit().await?)
    }

    /// Gives the transaction back, for one that spans several sessions.
    pub(crate) async fn finish(mut self) -> Result<Transaction<'static, Postgres>> {
        if self.appended {
            // Postgres delivers a NOTIFY only once its transaction has committed: append, then publish.
            sqlx::query(
                "UPDATE sessions SET head = $2, head_hash = $3, updated_at = now(), active_at = now()
                 WHERE id = $1 RETURNING pg_notify($4, id || ' ' || head)",
            )
            .bind(self.session.0)
            .bind(self.head.0 as i64)
            .bind(self.head_hash.0)
            .bind(CHANNEL)
            .execute(&mut *self.tx)
            .await?;
        }
        Ok(self.tx)
    }
}

fn same_content(stored: &Event, offered: &Event) -> bool {
    let mut body = offered.body.clone();
    if let (Body::TurnCompleted(offered), Body::TurnCompleted(stored)) = (&mut body, &stored.body) {
        offered.duration_ms = stored.duration_ms;
    }
    stored.turn_id == offered.turn_id && stored.body == body
}

pub(crate) async fn page(
    db: impl PgExecutor<'_>,
    session: SessionId,
    after: Seq,
    limit: u32,
) -> Result<Vec<StoredEvent>> {
    let rows = sqlx::query(
        "SELECT seq, version, bytes, hash FROM events WHERE session_id = $1 AND seq > $2 ORDER BY seq LIMIT $3",
    )
    .bind(session.0)
    .bind(i64::try_from(after.0).unwrap_or(i64::MAX))
    .bind(i64::from(limit))
    .fetch_all(db)
    .await?;
    rows.into_iter().map(StoredEvent::from_row).collect()
}

pub(crate) async fn by_key(db: impl PgExecutor<'_>, session: SessionId, key: &str) -> Result<Option<Event>> {
    let row = sqlx::query("SELECT seq, version, bytes, hash FROM events WHERE session_id = $1 AND key = $2")
        .bind(session.0)
        .bind(key)
        .fetch_optional(db)
        .await?;
    row.map(|row| StoredEvent::from_row(row)?.read()).transpose()
}
