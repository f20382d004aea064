//! Appending to a session's log, under its row lock and by the log's rules.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use siesta_events::{Body, Event, LogState, NewEvent, Seq, SessionId};
use sqlx::{PgConnection, PgTransaction};

use crate::{
    Result, Store, StoreError,
    derived::{self, Change},
    draft::{Draft, Settled, Tip},
    log::{self, StoredEvent},
};

/// In a cluster another worker may end a job, and its tip then stays here until there are this many.
const TIPS_KEPT: usize = 4096;

/// The right to write to a session, until someone raises its epoch again.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Epoch {
    pub session: SessionId,
    pub number: u64,
}

/// A change to one session, made under its row lock. Nothing is visible, or published, before `commit`.
pub struct SessionTx {
    store: Store,
    pub(crate) session: SessionId,
    /// It is `None` until the lock is taken, which an optimistic change puts off for as long as it can.
    tx: Option<PgTransaction<'static>>,
    /// It began from a remembered tip, and takes each key for new. Postgres refuses the whole change if either is wrong.
    is_optimistic: bool,
    pub(crate) draft: Draft,
    derived: Vec<Change>,
    /// A branch closes what it inherits, and that is no news to anyone.
    pub(crate) makes_news: bool,
    first_head: Seq,
}

/// Where this process last left each log that has an open job.
#[derive(Debug, Default, Clone)]
pub(crate) struct Tips(Arc<Mutex<HashMap<SessionId, Tip>>>);

pub(crate) enum Inserted {
    New(Event),
    /// The log had an event with the same key and content.
    Repeated(Event),
}

impl Tips {
    fn lock(&self) -> MutexGuard<'_, HashMap<SessionId, Tip>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn remember(&self, tip: Tip) {
        let mut tips = self.lock();
        if tips.len() >= TIPS_KEPT {
            tips.clear();
        }
        if tip.state.open_job().is_some() {
            tips.insert(tip.session, tip);
        } else {
            tips.remove(&tip.session);
        }
    }
}

impl Store {
    pub async fn lock(&self, session: SessionId) -> Result<SessionTx> {
        loop {
            let mut tx = self.pool.begin().await?;
            let (tip, was_behind) = lock_row(&mut tx, session).await?;
            if !was_behind {
                return Ok(self.session_tx(tip, Some(tx)));
            }
            // Many callers only read, and each of them would otherwise fold the log again.
            Draft::after(tip).store(&mut *tx).await?;
            tx.commit().await?;
        }
    }

    /// As `lock` or `lock_at`, but it asks Postgres nothing if this process made the session's last change. Most appends
    /// are then one statement. Any call on the result may fail with `Stale`: begin again, and the lock is taken first.
    pub async fn lock_optimistically(&self, session: SessionId, epoch: Option<Epoch>) -> Result<SessionTx> {
        let tip = self.tips.lock().remove(&session);
        match (tip, epoch) {
            (Some(tip), _) if epoch.is_none_or(|epoch| epoch.number == tip.epoch) => Ok(self.session_tx(tip, None)),
            (_, Some(epoch)) => self.lock_at(epoch).await,
            (_, None) => self.lock(session).await,
        }
    }

    pub(crate) async fn lock_in(&self, mut tx: PgTransaction<'static>, session: SessionId) -> Result<SessionTx> {
        let (tip, _) = lock_row(&mut tx, session).await?;
        Ok(self.session_tx(tip, Some(tx)))
    }

    fn session_tx(&self, tip: Tip, tx: Option<PgTransaction<'static>>) -> SessionTx {
        SessionTx {
            store: self.clone(),
            session: tip.session,
            is_optimistic: tx.is_none(),
            tx,
            first_head: tip.state.head(),
            draft: Draft::after(tip),
            derived: Vec::new(),
            makes_news: true,
        }
    }

    /// Appends one event in a transaction of its own.
    pub async fn append(&self, session: SessionId, event: NewEvent) -> Result<Event> {
        let mut tx = self.lock(session).await?;
        let event = tx.append(event).await?;
        tx.commit().await?;
        Ok(event)
    }
}

/// Also says whether the row's state was behind its log, as it is after an earlier version has appended.
async fn lock_row(db: &mut PgConnection, session: SessionId) -> Result<(Tip, bool)> {
    let query = sqlx::query!(
        "SELECT head, head_hash, epoch, log_state FROM sessions WHERE id = $1 FOR NO KEY UPDATE",
        session.0
    );
    let row = query.fetch_optional(&mut *db).await?.ok_or(StoreError::NotFound)?;
    let head = Seq(row.head as u64);
    let mut state: LogState = row.log_state.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default();
    let was_behind = state.head() != head;
    log::catch_up(db, session, &mut state, head).await?;
    Ok((Tip { session, epoch: row.epoch as u64, hash: log::stored_hash(row.head_hash)?, state }, was_behind))
}

impl SessionTx {
    pub fn head(&self) -> Seq {
        self.state().head()
    }

    /// Where the log stands, with all that this transaction has appended.
    pub fn state(&self) -> &LogState {
        &self.draft.tip.state
    }

    /// As `Store::events_to_fold`, under the lock.
    pub async fn events_to_fold(&mut self, after: Seq) -> Result<Vec<Event>> {
        let session = self.session;
        Ok(log::to_fold(self.db().await?, session, after).await?.0)
    }

    /// Finds the event of that type that was appended with that scope.
    pub async fn event(&mut self, kind: &str, scope: impl std::fmt::Display) -> Result<Option<Event>> {
        // A scope may come from a request, and Postgres takes no NUL. No stored key has one.
        let (session, key) = (self.session, format!("{kind}:{scope}").replace('\0', " "));
        log::by_key(self.db().await?, session, &[key]).await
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

    pub(crate) async fn insert(&mut self, new: NewEvent) -> Result<Inserted> {
        let mut earlier = self.draft.event(&new.key)?;
        if earlier.is_none()
            && !self.is_optimistic
            && let Some(tx) = &mut self.tx
        {
            earlier = log::by_key(&mut **tx, self.session, std::slice::from_ref(&new.key)).await?;
        }
        match earlier {
            Some(stored) if same_content(&stored, &new) => Ok(Inserted::Repeated(stored)),
            Some(_) => Err(StoreError::Conflict(new.key)),
            None => self.insert_new(new).await.map(Inserted::New),
        }
    }

    /// Appends an event whose key the log is known to lack.
    pub(crate) async fn insert_new(&mut self, new: NewEvent) -> Result<Event> {
        let settled = Settled::by(&new.body);
        if settled.is_some() && self.draft.has_effect() {
            self.db().await?;
        }
        let before = self.state().clone();
        let event = self.draft.push(new).map_err(|error| self.stale_if_optimistic(error))?;
        self.draft.settled = settled.or(self.draft.settled.take());
        derived::follow(&mut self.derived, &before, &self.draft.tip.state, &event);
        if self.makes_news {
            self.derived.extend(Change::news_of(&event, &before));
        }
        Ok(event)
    }

    /// Appends another session's next events as this one's. Their effects were paid for once, and claim nothing here.
    pub(crate) fn inherit(&mut self, source: SessionId, events: Vec<StoredEvent>) -> Result<()> {
        for stored in events {
            let before = self.state().clone();
            let event = self.draft.inherit(source, stored)?;
            derived::follow(&mut self.derived, &before, &self.draft.tip.state, &event);
        }
        Ok(())
    }

    /// The transaction, with the lock taken and all that was appended stored.
    pub(crate) async fn db(&mut self) -> Result<&mut PgConnection> {
        let is_locked = self.tx.is_some();
        if !is_locked {
            self.tx = Some(self.store.pool.begin().await?);
        }
        if let Some(tx) = &mut self.tx
            && (!is_locked || !self.draft.is_empty())
        {
            self.draft.store(&mut **tx).await.map_err(|error| self.stale_if_optimistic(error))?;
        }
        let tx = self.tx.as_mut().ok_or(StoreError::Stale)?;
        for change in std::mem::take(&mut self.derived) {
            change.write(tx, self.session).await?;
        }
        Ok(tx)
    }

    /// What an optimistic change is refused for may be only a repeat, or a log that has moved on.
    pub(crate) fn stale_if_optimistic(&self, error: StoreError) -> StoreError {
        let may_be_stale = match &error {
            StoreError::Refused(_) => true,
            StoreError::Database(sqlx::Error::Database(refusal)) => refusal.is_unique_violation(),
            _ => false,
        };
        if self.is_optimistic && may_be_stale { StoreError::Stale } else { error }
    }

    /// Commits, and only then tells the log's readers.
    pub async fn commit(mut self) -> Result<()> {
        let (store, tip, first_head) = (self.store.clone(), self.draft.tip.clone(), self.first_head);
        if self.tx.is_some() || !self.derived.is_empty() {
            self.finish().await?.commit().await?;
        } else if self.is_only_streamed() {
            return store.group_commit.store(self.draft).await.map(|()| store.tips.remember(tip));
        } else {
            self.draft.store(&store.pool).await.map_err(|error| self.stale_if_optimistic(error))?;
        }
        if tip.state.head() > first_head {
            store.publisher.publish([(tip.session, tip.state.head())]);
        }
        store.tips.remember(tip);
        Ok(())
    }

    fn is_only_streamed(&self) -> bool {
        let Draft { rows, tip, stored_epoch, .. } = &self.draft;
        let is_streamed = |kind: &String| Body::STREAMED_TYPES.contains(&kind.as_str());
        tip.epoch == *stored_epoch && !rows.types.is_empty() && rows.types.iter().all(is_streamed)
    }

    /// Gives the transaction back, for one that spans several sessions. Its caller publishes.
    pub(crate) async fn finish(mut self) -> Result<PgTransaction<'static>> {
        self.db().await?;
        self.tx.ok_or(StoreError::Stale)
    }
}

fn same_content(stored: &Event, offered: &NewEvent) -> bool {
    let mut body = offered.body.clone();
    if let (Body::TurnCompleted(offered), Body::TurnCompleted(stored)) = (&mut body, &stored.body) {
        offered.duration_ms = stored.duration_ms;
    }
    stored.turn_id == offered.turn_id && stored.body == body
}
