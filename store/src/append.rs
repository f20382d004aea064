//! Appending to a session's log, under its row lock and by the log's rules.

use siesta_events::{Body, Event, FORMAT_VERSION, Hash, LogState, NewEvent, Seq, SessionId};
use sqlx::PgTransaction;

use crate::{
    Result, Store, StoreError, deliveries, derived,
    log::{self, StoredEvent},
    publisher::Publisher,
    unreadable,
};

/// A transaction that holds a session's row lock. Nothing is visible, or published, before `commit`.
pub struct SessionTx {
    pub(crate) tx: PgTransaction<'static>,
    pub(crate) session: SessionId,
    pub(crate) epoch: u64,
    /// A branch closes what it inherits, and that is no news to anyone.
    pub(crate) makes_news: bool,
    state: LogState,
    head_hash: Hash,
    row: SessionLock,
    publisher: Publisher,
}

/// The session's row as it was locked.
struct SessionLock {
    head: Seq,
    epoch: u64,
    has_current_state: bool,
}

pub(crate) enum Inserted {
    New(Event),
    /// The log had an event with the same key and content.
    Repeated(Event),
}

impl Store {
    pub async fn lock(&self, session: SessionId) -> Result<SessionTx> {
        loop {
            let tx = self.lock_in(self.pool.begin().await?, session).await?;
            if tx.row.has_current_state {
                return Ok(tx);
            }
            // Many callers only read, and each of them would otherwise fold the log again.
            tx.commit().await?;
        }
    }

    pub(crate) async fn lock_in(&self, mut tx: PgTransaction<'static>, session: SessionId) -> Result<SessionTx> {
        let query = sqlx::query!(
            "SELECT head, head_hash, epoch, log_state FROM sessions WHERE id = $1 FOR NO KEY UPDATE",
            session.0
        );
        let row = query.fetch_optional(&mut *tx).await?.ok_or(StoreError::NotFound)?;
        let head = Seq(row.head as u64);
        let epoch = row.epoch as u64;
        let mut state: LogState = row.log_state.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default();
        let has_current_state = state.head() == head;
        log::catch_up(&mut tx, session, &mut state, head).await?;
        Ok(SessionTx {
            tx,
            session,
            epoch,
            makes_news: true,
            state,
            head_hash: log::stored_hash(row.head_hash)?,
            row: SessionLock { head, epoch, has_current_state },
            publisher: self.publisher.clone(),
        })
    }

    /// Appends one event in a transaction of its own.
    pub async fn append(&self, session: SessionId, event: NewEvent) -> Result<Event> {
        let mut tx = self.lock(session).await?;
        let event = tx.append(event).await?;
        tx.commit().await?;
        Ok(event)
    }
}

impl SessionTx {
    pub fn head(&self) -> Seq {
        self.state.head()
    }

    /// Where the log stands, with all that this transaction has appended.
    pub fn state(&self) -> &LogState {
        &self.state
    }

    /// As `Store::events_to_fold`, under the lock.
    pub async fn events_to_fold(&mut self, after: Seq) -> Result<Vec<Event>> {
        Ok(log::to_fold(&mut *self.tx, self.session, after).await?.0)
    }

    /// Finds the event of that type that was appended with that scope.
    pub async fn event(&mut self, kind: &str, scope: impl std::fmt::Display) -> Result<Option<Event>> {
        // A scope may come from a request, and Postgres takes no NUL. No stored key has one.
        log::by_key(&mut *self.tx, self.session, &[format!("{kind}:{scope}").replace('\0', " ")]).await
    }

    /// Appends an event. If the log has one with the same key and content, times aside, it returns that one.
    pub async fn append(&mut self, event: NewEvent) -> Result<Event> {
        if matches!(event.body, Body::ModelCall(_) | Body::ToolCall(_)) {
            return Err(StoreError::Refused("an effect is appended by claiming it"));
        }
        let (Inserted::New(event) | Inserted::Repeated(event)) = self.insert(event).await?;
        Ok(event)
    }

    /// Appends an event that is never offered twice, and so needs no key of its own.
    pub async fn append_next(&mut self, body: Body) -> Result<Event> {
        self.append(NewEvent::new(self.head(), None, body)).await
    }

    /// After an error the transaction must be dropped, because it may hold the refused event.
    pub(crate) async fn insert(&mut self, new: NewEvent) -> Result<Inserted> {
        if new.body == Body::Unknown {
            return Err(StoreError::Refused("an event of unknown type cannot be appended"));
        }
        let key = new.key.clone();
        let event = new.at(self.session, self.head().next());
        let json = event.to_json();
        // What cannot be read back, such as input nested too deeply, would make the whole log unreadable.
        Event::read(&json).map_err(unreadable)?;
        let hash = self.head_hash.then(json.as_bytes());
        let insert = sqlx::query!(
            "INSERT INTO events (session_id, seq, key, type, version, bytes, hash)
             VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (session_id, key) DO NOTHING",
            self.session.0,
            event.seq.0 as i64,
            key,
            event.body.type_name(),
            FORMAT_VERSION,
            json.as_bytes(),
            &hash.0[..],
        );
        if insert.execute(&mut *self.tx).await?.rows_affected() == 0 {
            return match log::by_key(&mut *self.tx, self.session, std::slice::from_ref(&key)).await? {
                Some(stored) if same_content(&stored, &event) => Ok(Inserted::Repeated(stored)),
                _ => Err(StoreError::Conflict(key)),
            };
        }
        let before = self.state.clone();
        self.state.apply(&event).map_err(StoreError::Refused)?;
        self.head_hash = hash;
        derived::update(&mut self.tx, &before, &self.state, &event).await?;
        derived::charge_operator(&mut self.tx, &event).await?;
        if self.makes_news {
            deliveries::announce(&mut self.tx, &before, &event).await?;
        }
        Ok(Inserted::New(event))
    }

    /// Appends another session's next events as this one's. Only the session's id differs in their bytes.
    pub(crate) async fn inherit(&mut self, source: SessionId, events: Vec<StoredEvent>) -> Result<()> {
        let stamp = |session| format!(r#""sessionId":"{session}""#);
        let mut seqs = Vec::new();
        let mut types = Vec::new();
        let mut versions = Vec::new();
        let mut bytes = Vec::new();
        let mut hashes = Vec::new();
        for stored in events {
            let copy = StoredEvent { json: stored.json.replacen(&stamp(source), &stamp(self.session), 1), ..stored };
            let event = copy.read()?;
            let before = self.state.clone();
            self.state.apply_stored(&event);
            self.head_hash = self.head_hash.then(copy.json.as_bytes());
            derived::update(&mut self.tx, &before, &self.state, &event).await?;
            seqs.push(copy.seq.0 as i64);
            types.push(event.body.type_name().to_owned());
            versions.push(copy.version);
            hashes.push(self.head_hash.0.to_vec());
            bytes.push(copy.json.into_bytes());
        }
        let insert = sqlx::query!(
            "INSERT INTO events (session_id, key, seq, type, version, bytes, hash)
             SELECT $1, 'inherited:' || seq, *
             FROM unnest($2::bigint[], $3::text[], $4::smallint[], $5::bytea[], $6::bytea[])
                 AS copy (seq, type, version, bytes, hash)",
            self.session.0,
            &seqs,
            &types,
            &versions,
            &bytes,
            &hashes,
        );
        insert.execute(&mut *self.tx).await?;
        Ok(())
    }

    /// Commits, and only then tells the log's readers.
    pub async fn commit(self) -> Result<()> {
        let session = self.session;
        let head = self.head();
        let has_grown = head > self.row.head;
        let publisher = self.publisher.clone();
        self.finish().await?.commit().await?;
        if has_grown {
            publisher.publish(session, head);
        }
        Ok(())
    }

    /// Gives the transaction back, for one that spans several sessions. Its caller publishes.
    pub(crate) async fn finish(mut self) -> Result<PgTransaction<'static>> {
        if self.head() == self.row.head && self.epoch == self.row.epoch && self.row.has_current_state {
            return Ok(self.tx);
        }
        let update = sqlx::query!(
            "UPDATE sessions SET head = $2, head_hash = $3, epoch = $4, log_state = $5,
                 updated_at = CASE head WHEN $2 THEN updated_at ELSE now() END,
                 active_at = CASE head WHEN $2 THEN active_at ELSE now() END
             WHERE id = $1",
            self.session.0,
            self.head().0 as i64,
            &self.head_hash.0[..],
            self.epoch as i64,
            serde_json::to_string(&self.state).map_err(unreadable)?,
        );
        update.execute(&mut *self.tx).await?;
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
