//! Model calls and tool calls. Each is claimed in the log before it happens, and happens at most once.

mod budget;
mod gate;
mod model;
mod outage;
mod request;
mod settle;
mod tool;

use std::time::Duration;

use siesta_events::{Body, EffectId, NewEvent, TurnId};
use siesta_store::Claim;
use tokio::sync::mpsc::UnboundedReceiver;

use crate::{Result, Runtime, while_leased};

pub(crate) use gate::Grants;

const BATCH_EVERY: Duration = Duration::from_millis(80);
const APPEND_RETRY: Duration = Duration::from_millis(300);

/// A claimed effect, in the hands of the one worker that may record what comes of it.
struct Effect<'a> {
    runtime: &'a Runtime,
    claim: Claim,
    id: EffectId,
    turn: TurnId,
}

/// A piece of streamed output.
trait Piece: Sized {
    /// Takes `next` in if it continues this piece, and otherwise gives it back.
    fn absorb(&mut self, next: Self) -> Option<Self>;
    fn into_body(self, effect: EffectId) -> Body;
}

impl Effect<'_> {
    /// Renews the lease while `work` runs, and drops `work` if another worker has taken over.
    async fn hold<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        while_leased(|| self.runtime.store.renew(self.claim), work).await
    }

    fn event(&self, body: Body) -> NewEvent {
        NewEvent::new(&self.id, Some(self.turn), body)
    }

    /// Waits out an outage of Postgres: the effect cannot be repeated, so what came of it must not be dropped.
    async fn record(&self, events: Vec<NewEvent>) -> Result<()> {
        loop {
            let appended = async {
                let mut tx = self.runtime.store.lock_fenced(self.claim.fence).await?;
                for event in &events {
                    tx.append(event.clone()).await?;
                }
                tx.commit().await
            };
            match appended.await {
                Err(error) if error.is_outage() => tracing::warn!(%error, effect = %self.id, "cannot append yet"),
                appended => return Ok(appended?),
            }
            tokio::time::sleep(APPEND_RETRY).await;
        }
    }

    /// Appends what arrives, in small batches, until the sender is dropped.
    async fn stream<P: Piece>(&self, mut pieces: UnboundedReceiver<P>) -> Result<()> {
        let mut numbers = 1..;
        while let Some(first) = pieces.recv().await {
            let mut batch = vec![first];
            while let Ok(piece) = pieces.try_recv() {
                let apart = batch.last_mut().and_then(|last| last.absorb(piece));
                batch.extend(apart);
            }
            let events = batch.into_iter().zip(&mut numbers).map(|(piece, number): (P, u64)| {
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
