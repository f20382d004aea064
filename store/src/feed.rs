//! The log's fan-out. A notification is only a wake-up: replay and live delivery both read rows.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use siesta_events::{Seq, SessionId};
use sqlx::{PgPool, postgres::PgListener};
use tokio::sync::{mpsc, watch};
use tokio_util::task::AbortOnDropHandle;
use uuid::Uuid;

use crate::{Result, Store, StoreError, StoredEvent};

const POLL_EVERY: Duration = Duration::from_secs(2);
const DELIVERY_PATIENCE: Duration = Duration::from_secs(10);
/// Also what bounds the memory that a slow reader holds.
const PAGE: u32 = 200;

/// What a feed wakes its tails for.
#[derive(Debug, Clone, Copy)]
pub enum Topic {
    Events,
    /// A worker writes most events itself, and needs to hear only of these.
    Cancels,
}

impl Topic {
    pub(crate) fn channel(self) -> &'static str {
        match self {
            Self::Events => "siesta_events",
            Self::Cancels => "siesta_cancels",
        }
    }

    /// For each of the sessions `$1`, the seq to wake for, or null if it is deleted.
    fn poll(self) -> &'static str {
        match self {
            Self::Events => "SELECT id, head FROM unnest($1::uuid[]) AS followed (id) LEFT JOIN sessions USING (id)",
            Self::Cancels => {
                "SELECT session_id, head FROM unfinished_jobs JOIN sessions ON id = session_id
                 WHERE cancel_requested AND session_id = ANY($1)"
            }
        }
    }
}

/// Sends NOTIFY after a commit, and not within it: there it takes a lock that makes every commit wait for the last
/// one's flush. What a crash leaves unsent, the poll finds.
#[derive(Debug, Clone)]
pub(crate) struct Publisher(mpsc::UnboundedSender<String>);

impl Publisher {
    pub(crate) fn start(pool: PgPool) -> Self {
        let (sender, mut appended) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            let mut batch = Vec::new();
            while appended.recv_many(&mut batch, usize::MAX).await > 0 {
                let notify = sqlx::query("SELECT pg_notify($1, head) FROM unnest($2::text[]) AS head");
                if let Err(error) =
                    notify.bind(Topic::Events.channel()).bind(std::mem::take(&mut batch)).execute(&pool).await
                {
                    tracing::warn!(%error, "listeners will find some events by polling");
                }
            }
        });
        Self(sender)
    }

    pub(crate) fn publish(&self, session: SessionId, head: Seq) {
        let _ = self.0.send(format!("{session} {head}"));
    }
}

/// One per process and topic: one listening connection and one poll serve every tail.
#[derive(Clone)]
pub struct Feed {
    store: Store,
    heads: Heads,
    _tasks: Arc<[AbortOnDropHandle<()>; 2]>,
}

/// The latest seq known for each session that someone follows.
#[derive(Clone, Default)]
struct Heads(Arc<Mutex<HashMap<SessionId, watch::Sender<Seq>>>>);

/// One reader's place in one log.
pub struct Tail {
    store: Store,
    session: SessionId,
    cursor: Seq,
    head: watch::Receiver<Seq>,
}

impl Feed {
    pub async fn start(store: Store, topic: Topic) -> Result<Self> {
        let mut listener = PgListener::connect_with(&store.pool).await?;
        listener.listen(topic.channel()).await?;
        let heads = Heads::default();
        let tasks =
            [tokio::spawn(listen(listener, heads.clone())), tokio::spawn(poll(store.clone(), topic, heads.clone()))];
        Ok(Self { store, heads, _tasks: Arc::new(tasks.map(AbortOnDropHandle::new)) })
    }

    pub fn tail(&self, session: SessionId, after: Seq) -> Tail {
        let head = self.heads.lock().entry(session).or_default().subscribe();
        Tail { store: self.store.clone(), session, cursor: after, head }
    }
}

impl Tail {
    /// The next stored events, without waiting, and whether they were the last.
    pub async fn stored(&mut self) -> Result<(Vec<StoredEvent>, bool)> {
        let events = self.store.page(self.session, self.cursor, PAGE).await?;
        self.cursor = events.last().map_or(self.cursor, |last| last.seq);
        let is_caught_up = events.len() < PAGE as usize;
        Ok((events, is_caught_up))
    }

    /// For a reader that has its own way to the rows.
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
            head.send_if_modified(|head| std::mem::replace(head, seq.max(*head)) < seq);
        }
    }
}

/// A pooler in transaction mode accepts LISTEN, and then drops every notification.
pub(crate) async fn require_delivery(pool: &PgPool) -> Result<()> {
    let channel = format!("siesta_{}", Uuid::new_v4().simple());
    let mut listener = PgListener::connect_with(pool).await?;
    listener.listen(&channel).await?;
    // Such a pooler would fail a prepared statement first, with an error that names no cause.
    sqlx::raw_sql(sqlx::AssertSqlSafe(format!("NOTIFY {channel}"))).execute(pool).await?;
    tokio::time::timeout(DELIVERY_PATIENCE, listener.recv()).await.map_err(|_| StoreError::Deaf)??;
    Ok(())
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
        let query = sqlx::query_as::<_, (Uuid, Option<i64>)>(topic.poll());
        match query.bind(followed).fetch_all(&store.pool).await {
            Ok(rows) => rows.into_iter().for_each(|(session, head)| match head {
                Some(head) => heads.advance(SessionId(session), Seq(head as u64)),
                None => drop(heads.lock().remove(&SessionId(session))),
            }),
            Err(error) => tracing::warn!(%error, "could not poll for new events"),
        }
    }
}
