//! The log's fan-out. A notification is only a wake-up: replay and live delivery both read rows.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use siesta_events::{Seq, SessionId};
use sqlx::postgres::PgListener;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;
use uuid::Uuid;

use crate::{
    Result, Store, StoreError, StoredEvent, Topic,
    group_read::{self, GroupRead},
};

const POLL_EVERY: Duration = Duration::from_secs(2);
/// This also bounds the memory that a slow reader holds.
const PAGE: u32 = 200;

/// A process has one feed for each topic, whose one listening connection and one poll serve every tail.
#[derive(Clone)]
pub struct Feed {
    store: Store,
    heads: Heads,
    group: GroupRead,
    _tasks: Arc<[AbortOnDropHandle<()>; 2]>,
}

/// The latest seq known for each session that someone follows.
#[derive(Clone, Default)]
struct Heads(Arc<Mutex<HashMap<SessionId, watch::Sender<Seq>>>>);

/// One reader's place in one log.
pub struct Tail {
    store: Store,
    group: GroupRead,
    session: SessionId,
    cursor: Seq,
    has_caught_up: bool,
    head: watch::Receiver<Seq>,
}

impl Feed {
    pub async fn start(store: Store, topic: Topic) -> Result<Self> {
        let mut listener = PgListener::connect_with(&store.pool).await?;
        listener.listen(topic.channel()).await?;
        let heads = Heads::default();
        let tasks =
            [tokio::spawn(listen(listener, heads.clone())), tokio::spawn(poll(store.clone(), topic, heads.clone()))];
        Ok(Self {
            group: GroupRead::start(store.pool.clone()),
            store,
            heads,
            _tasks: Arc::new(tasks.map(AbortOnDropHandle::new)),
        })
    }

    pub fn tail(&self, session: SessionId, after: Seq) -> Tail {
        let head = self.heads.lock().entry(session).or_default().subscribe();
        Tail {
            store: self.store.clone(),
            group: self.group.clone(),
            session,
            cursor: after,
            has_caught_up: false,
            head,
        }
    }
}

impl Tail {
    /// The next stored events, without waiting, and whether they were the last.
    pub async fn stored(&mut self) -> Result<(Vec<StoredEvent>, bool)> {
        let head = *self.head.borrow();
        let is_near =
            self.has_caught_up && (1..=group_read::MAX_EVENTS).contains(&head.0.saturating_sub(self.cursor.0));
        let near = if is_near { self.group.read(self.session, self.cursor, head).await } else { None };
        let events = match near {
            Some(events) => events,
            None => self.store.page(self.session, self.cursor, PAGE).await?,
        };
        self.cursor = events.last().map_or(self.cursor, |last| last.seq);
        self.has_caught_up = events.len() < PAGE as usize;
        Ok((events, self.has_caught_up))
    }

    /// Moves the cursor, for a reader that has its own way to the rows.
    pub fn skip_to(&mut self, seq: Seq) {
        self.cursor = seq;
    }

    /// Returns once there is more to read, or with `NotFound` when the session is deleted. Catch up
    /// first: events from before the tail began are otherwise noticed only at the next poll. Safe to cancel.
    pub async fn grown(&mut self) -> Result<()> {
        let cursor = self.cursor;
        self.head.wait_for(|head| *head > cursor).await.map(drop).map_err(|_| StoreError::NotFound)
    }
}

impl Heads {
    fn lock(&self) -> MutexGuard<'_, HashMap<SessionId, watch::Sender<Seq>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn advance(&self, session: SessionId, seq: Seq) {
        if let Some(head) = self.lock().get(&session) {
            head.send_if_modified(|head| {
                let has_grown = seq > *head;
                *head = seq.max(*head);
                has_grown
            });
        }
    }
}

async fn listen(mut listener: PgListener, heads: Heads) {
    loop {
        match listener.recv().await {
            Ok(notification) => {
                if let Some((session, seq)) = notification.payload().split_once(' ')
                    && let (Ok(session), Ok(seq)) = (session.parse(), seq.parse())
                {
                    heads.advance(session, Seq(seq));
                }
            }
            Err(error) => {
                tracing::warn!(%error, "lost the connection that listens for events; reconnecting");
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        }
    }
}

/// Covers wake-ups lost while the listener was reconnecting, and forgets sessions that nobody follows.
async fn poll(store: Store, topic: Topic, heads: Heads) {
    loop {
        tokio::time::sleep(POLL_EVERY).await;
        let followed: Vec<Uuid> = {
            let mut heads = heads.lock();
            heads.retain(|_, head| head.receiver_count() > 0);
            heads.keys().map(|session| session.0).collect()
        };
        if followed.is_empty() {
            continue;
        }
        match polled_heads(&store, topic, &followed).await {
            Ok(rows) => {
                for PolledHead { session, head } in rows {
                    match head {
                        Some(head) => heads.advance(session, Seq(head as u64)),
                        None => _ = heads.lock().remove(&session),
                    }
                }
            }
            Err(error) => tracing::warn!(%error, "could not poll for new events"),
        }
    }
}

struct PolledHead {
    session: SessionId,
    /// It is `None` if the session has been deleted.
    head: Option<i64>,
}

async fn polled_heads(store: &Store, topic: Topic, followed: &[Uuid]) -> sqlx::Result<Vec<PolledHead>> {
    match topic {
        Topic::Events => {
            let query = sqlx::query_as!(
                PolledHead,
                r#"SELECT id AS "session!", head AS "head?"
                   FROM unnest($1::uuid[]) AS followed (id) LEFT JOIN sessions USING (id)"#,
                followed,
            );
            query.fetch_all(&store.pool).await
        }
        Topic::Cancels => {
            let query = sqlx::query_as!(
                PolledHead,
                r#"SELECT session_id AS session, head AS "head?" FROM unfinished_jobs JOIN sessions ON id = session_id
                   WHERE cancel_requested AND session_id = ANY($1)"#,
                followed,
            );
            query.fetch_all(&store.pool).await
        }
    }
}
