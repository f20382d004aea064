//! One call as its host keeps it, from the reserving of its key until a worker has logged its result.

use siesta_agent::models::{Call, Client, Delta};
use tokio::{sync::watch, time::Instant};
use tokio_util::sync::CancellationToken;

use crate::{Order, Outcome};

pub struct Kept {
    pub reserved_at: Instant,
    pub cancelled: CancellationToken,
    progress: watch::Sender<Progress>,
}

#[derive(Default)]
pub struct Progress {
    fate: Option<Fate>,
    pub deltas: Vec<Delta>,
    pub outcome: Option<Outcome>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Sent,
    NeverSent,
}

impl Kept {
    pub fn reserve() -> Self {
        Self { reserved_at: Instant::now(), cancelled: CancellationToken::new(), progress: watch::Sender::default() }
    }

    /// Whoever asks first decides for good: the worker that reserved the key, or one that has taken its claim over.
    pub fn decide(&self, wanted: Fate) -> Fate {
        let mut decided = wanted;
        self.progress.send_if_modified(|progress| {
            decided = *progress.fate.get_or_insert(wanted);
            false
        });
        decided
    }

    pub fn follow(&self) -> watch::Receiver<Progress> {
        self.progress.subscribe()
    }

    pub async fn make(&self, client: &Client, Order { id, endpoint, request, estimated_tokens, limits }: Order) {
        let had_pictures = request.has_pictures();
        let (live, mut deltas) = tokio::sync::mpsc::unbounded_channel();
        let client = client.with_limits(limits);
        let call = Call { id: &id, endpoint: &endpoint, request, estimated_tokens, live };
        let keep = async {
            while let Some(delta) = deltas.recv().await {
                self.progress.send_modify(|progress| progress.deltas.push(delta));
            }
        };
        let (result, ()) = tokio::join!(client.call(call, self.cancelled.cancelled()), keep);
        let outcome = Outcome { result, url: endpoint.url, had_pictures };
        self.progress.send_modify(|progress| progress.outcome = Some(outcome));
    }
}
