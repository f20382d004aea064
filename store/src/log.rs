//! Appending to and reading a session's log.

use siesta_events::{Body, Event, FORMAT_VERSION, Hash, NewEvent, Seq, SessionId};
use sqlx::{PgExecutor, Postgres, Row, Transaction, postgres::PgRow};

use crate::{Result, Store, StoreError, charges, derived, feed::Publisher, unreadable};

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
    /// The head and the epoch as they are in the row.
    stored: (Seq, u64),
    publisher: Publisher,
}

impl Store {
    pub async fn lock(&self, session: SessionId) -> Result<SessionTx> {
        self.lock_in(self.pool.begin().await?, session).await
    }

    pub(crate) async fn lock_in(
        &self,
        mut tx: Transaction<'static, Postgres>,
        session: SessionId,
    ) -> Result<SessionTx> {
        let query = sqlx::query_as("SELECT head, head_hash, epoch FROM sessions WHERE id = $1 FOR NO KEY UPDATE");
        let (head, hash, epoch): (i64, [u8; 32], i64) =
            query.bind(session.0).fetch_optional(&mut *tx).await?.ok_or(StoreError::NotFound)?;
        let stored @ (head, epoch) = (Seq(head as u64), epoch as u64);
        Ok(SessionTx { tx, session, epoch, head, head_hash: Hash(hash), stored, publisher: self.publisher.clone() })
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

    /// The events after `after` that decisions and model requests are made from, and the head that they lead up to.
    pub async fn decisive_events(&self, session: SessionId, after: Seq) -> Result<(Vec<Event>, Seq)> {
        let query = sqlx::query(
            "SELECT s.head, e.seq, e.version, e.bytes, e.hash FROM sessions s
             LEFT JOIN events e ON e.session_id = $1 AND e.seq > $2 AND e.type <> ALL($3) WHERE s.id = $1 ORDER BY e.seq",
        );
        let rows = query.bind(session.0).bind(after.0 as i64).bind(Body::STREAMED_TYPES).fetch_all(&self.pool).await?;
        let head: i64 = rows.first().ok_or(StoreError::NotFound)?.try_get("head")?;
        let found = rows.into_iter().filter(|row| row.get::<Option<i64>, _>("seq").is_some());
        Ok((found.map(|row| StoredEvent::from_row(row)?.read()).collect::<Result<_>>()?, Seq(head as u64)))
    }
}

impl SessionTx {
    pub fn head(&self) -> Seq {
        self.head
    }

    /// The event of that type that was appended with that scope.
    pub async fn event(&mut self, kind: &str, scope: impl std::fmt::Display) -> Result<Option<Event>> {
        // A scope may come from a request, and Postgres takes no NUL. No stored key has one.
        by_key(&mut *self.tx, self.session, &[format!("{kind}:{scope}").replace('\0', " ")]).await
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
            let stored =
                by_key(&mut *self.tx, self.session, std::slice::from_ref(&key)).await?.ok_or(StoreError::NotFound)?;
            return if same_content(&stored, &event) { Ok((stored, false)) } else { Err(StoreError::Conflict(key)) };
        }
        derived::apply(&mut self.tx, &event).await?;
        charges::record(&mut self.tx, &event).await?;
        (self.head, self.head_hash) = (event.seq, hash);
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
        Ok(())
    }

    /// Append, then publish.
    pub async fn commit(self) -> Result<()> {
        let (session, head, publisher) = (self.session, self.head, self.publisher.clone());
        let has_grown = head > self.stored.0;
        self.finish().await?.commit().await?;
        if has_grown {
            publisher.publish(session, head);
        }
        Ok(())
    }

    /// Gives the transaction back, for one that spans several sessions. Its caller publishes.
    pub(crate) async fn finish(mut self) -> Result<Transaction<'static, Postgres>> {
        if (self.head, self.epoch) != self.stored {
            sqlx::query(
                "UPDATE sessions SET head = $2, head_hash = $3, epoch = $4,
                     updated_at = CASE head WHEN $2 THEN updated_at ELSE now() END,
                     active_at = CASE head WHEN $2 THEN active_at ELSE now() END
                 WHERE id = $1",
            )
            .bind(self.session.0)
            .bind(self.head.0 as i64)
            .bind(self.head_hash.0)
            .bind(self.epoch as i64)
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

pub(crate) async fn by_key(db: impl PgExecutor<'_>, session: SessionId, keys: &[String]) -> Result<Option<Event>> {
    // Each key by itself, so that no plan reads the session's whole log.
    let row = sqlx::query(
        "SELECT e.* FROM unnest($2::text[]) AS wanted (key),
         LATERAL (SELECT seq, version, bytes, hash FROM events WHERE session_id = $1 AND key = wanted.key LIMIT 1) e",
    )
    .bind(session.0)
    .bind(keys)
    .fetch_optional(db)
    .await?;
    row.map(|row| StoredEvent::from_row(row)?.read()).transpose()
}
