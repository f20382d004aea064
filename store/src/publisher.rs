//! Tells other processes that a log has grown, through Postgres's NOTIFY.

use std::time::Duration;

use siesta_events::{Seq, SessionId};
use sqlx::{PgPool, postgres::PgListener};
use tokio::sync::mpsc;
use uuid::Uuid;

use crate::{Result, StoreError};

const DELIVERY_TIMEOUT: Duration = Duration::from_secs(10);
/// A NOTIFY is a transaction for its sender and for each listener, so a busy process sends those of this long together.
const NOTIFY_EVERY: Duration = Duration::from_millis(4);

/// What a listener is woken for.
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
}

/// Sends NOTIFY after a commit, and not within it: there it takes a lock that makes every commit wait for the last
/// one's flush. What a crash leaves unsent, the poll finds.
#[derive(Debug, Clone)]
pub(crate) struct Publisher(mpsc::UnboundedSender<Vec<String>>);

impl Publisher {
    pub(crate) fn start(pool: PgPool) -> Self {
        let (sender, mut appended) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            let mut batch = Vec::new();
            while appended.recv_many(&mut batch, usize::MAX).await > 0 {
                let next_notify = tokio::time::sleep(NOTIFY_EVERY);
                let channel = Topic::Events.channel();
                let heads: Vec<String> = batch.drain(..).flatten().collect();
                let notify =
                    sqlx::query!("SELECT FROM unnest($2::text[]) AS head, pg_notify($1, head)", channel, &heads);
                if let Err(error) = notify.execute(&pool).await {
                    tracing::warn!(%error, "listeners will find some events by polling");
                }
                next_notify.await;
            }
        });
        Self(sender)
    }

    pub(crate) fn publish(&self, heads: impl IntoIterator<Item = (SessionId, Seq)>) {
        let _ = self.0.send(heads.into_iter().map(|(session, head)| format!("{session} {head}")).collect());
    }
}

/// A pooler in transaction mode accepts LISTEN, and then drops every notification.
pub(crate) async fn require_delivery(pool: &PgPool) -> Result<()> {
    let channel = format!("siesta_{}", Uuid::new_v4().simple());
    let mut listener = PgListener::connect_with(pool).await?;
    listener.listen(&channel).await?;
    // Such a pooler would fail a prepared statement first, with an error that names no cause.
    sqlx::raw_sql(sqlx::AssertSqlSafe(format!("NOTIFY {channel}"))).execute(pool).await?;
    tokio::time::timeout(DELIVERY_TIMEOUT, listener.recv()).await.map_err(|_| StoreError::NoNotifications)??;
    Ok(())
}
