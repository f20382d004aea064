//! A model call or a tool call. Each is claimed in the log before it happens, and happens at most once.

use std::time::Duration;

use siesta_events::{Body, EffectId, Event, NewEvent, TurnId};
use siesta_store::Claim;
use siesta_workflows::JobAddress;
use tokio::sync::mpsc::UnboundedReceiver;

use super::{Journal, stale::again_if_stale};
use crate::{Error, Result, lease::while_leased};

const BATCH_EVERY: Duration = Duration::from_millis(80);
const APPEND_RETRY: Duration = Duration::from_millis(300);

/// A claimed effect, in the hands of the one worker that may record what comes of it.
pub struct Effect<'a> {
    journal: &'a Journal,
    address: JobAddress,
    claim: Claim,
    pub id: EffectId,
    pub turn: TurnId,
}

/// A piece of streamed output.
pub trait Piece: Sized {
    /// Takes `next` in if it continues this piece, and otherwise gives it back.
    fn absorb(&mut self, next: Self) -> Option<Self>;
    fn into_body(self, effect: EffectId) -> Body;
}

impl<'a> Effect<'a> {
    pub(super) fn new(journal: &'a Journal, address: JobAddress, claim: Claim, id: EffectId, turn: TurnId) -> Self {
        Self { journal, address, claim, id, turn }
    }

    /// The epoch that the sandbox must be told.
    pub fn epoch(&self) -> u64 {
        self.claim.epoch.number
    }

    /// Returns once the job's cancel is in the log.
    pub async fn cancelled(&self) {
        self.journal.cancelled(self.address).await;
    }

    /// Renews the lease while `work` runs, and drops `work` if another worker has taken over.
    pub async fn hold<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        while_leased(|| self.journal.store.renew_claim(self.claim), work).await
    }

    pub fn event(&self, body: Body) -> NewEvent {
        NewEvent::new(&self.id, Some(self.turn), body)
    }

    /// Waits out an outage of Postgres: the effect cannot be repeated, so what came of it must not be dropped.
    pub async fn record(&self, events: Vec<NewEvent>) -> Result<()> {
        loop {
            let appended = again_if_stale(|| async {
                let mut tx =
                    self.journal.store.lock_optimistically(self.address.session, Some(self.claim.epoch)).await?;
                for event in &events {
                    tx.append(event.clone()).await?;
                }
                Ok(tx.commit().await?)
            });
            match appended.await {
                Err(Error::Store(error)) if error.is_outage() => {
                    tracing::warn!(%error, effect = %self.id, "cannot append yet")
                }
                appended => return appended,
            }
            tokio::time::sleep(APPEND_RETRY).await;
        }
    }

    /// The batches of a model's reply that an earlier worker has logged.
    pub async fn streamed_reply(&self) -> Result<Vec<Event>> {
        Ok(self.journal.store.streamed_reply(self.address.session).await?)
    }

    /// Appends what arrives, in small batches, until the sender is dropped. `logged` batches have come before.
    pub async fn stream<P: Piece>(&self, mut pieces: UnboundedReceiver<P>, logged: usize) -> Result<()> {
        let mut numbers = logged + 1..;
        while let Some(first) = pieces.recv().await {
            let mut batch = vec![first];
            while let Ok(piece) = pieces.try_recv() {
                let apart = batch.last_mut().and_then(|last| last.absorb(piece));
                batch.extend(apart);
            }
            let events = batch.into_iter().zip(&mut numbers).map(|(piece, number): (P, usize)| {
                NewEvent::new(format!("{}:{number}", self.id), Some(self.turn), piece.into_body(self.id.clone()))
            });
            self.record(events.collect()).await?;
            if !pieces.is_closed() {
                tokio::time::sleep(BATCH_EVERY).await;
            }
        }
        Ok(())
    }
}
