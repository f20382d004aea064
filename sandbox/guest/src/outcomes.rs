//! Runs each id once and keeps what came of it, so that a worker which takes over can ask.

use std::{
    collections::{HashMap, VecDeque},
    io,
    sync::{Arc, Mutex},
};

use siesta_sandbox::{
    frame,
    proto::{Empty, Reply, reply::Kind},
};
use tokio::{net::UnixStream, sync::watch};
use tokio_util::sync::CancellationToken;

use crate::lock;

/// Only the latest call is ever collected. Older ids stay spent, and keep their last reply alone.
const OUTPUTS_KEPT: usize = 16;

#[derive(Default)]
pub struct Outcomes(Mutex<Known>);

#[derive(Default)]
struct Known {
    by_id: HashMap<String, Arc<Outcome>>,
    with_output: VecDeque<Arc<Outcome>>,
}

#[derive(Default)]
pub struct Outcome {
    pub stop: CancellationToken,
    replies: watch::Sender<Replies>,
}

#[derive(Default)]
struct Replies {
    output: Vec<Kind>,
    last: Option<Kind>,
}

/// Whether an id has been seen before. Only the first attempt does the work.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Attempt {
    First,
    Repeated,
}

impl Outcomes {
    /// The outcome for an id, which is made if the id is new.
    pub fn begin(&self, id: &str) -> (Arc<Outcome>, Attempt) {
        let mut known = lock(&self.0);
        if let Some(outcome) = known.by_id.get(id) {
            return (outcome.clone(), Attempt::Repeated);
        }
        let outcome = Arc::<Outcome>::default();
        if !id.is_empty() {
            known.by_id.insert(id.to_owned(), outcome.clone());
            known.with_output.push_back(outcome.clone());
            if known.with_output.len() > OUTPUTS_KEPT
                && let Some(old) = known.with_output.pop_front()
            {
                old.replies.send_modify(|replies| replies.output = Vec::new());
            }
        }
        (outcome, Attempt::First)
    }

    /// The outcome for an id. Asking after an unknown id spends it, so a delayed call cannot start after "never
    /// started" was answered.
    pub fn find_or_forbid(&self, id: &str) -> Arc<Outcome> {
        let (outcome, attempt) = self.begin(id);
        if attempt == Attempt::First {
            outcome.finish(Kind::NeverStarted(Empty {}));
        }
        outcome
    }
}

impl Outcome {
    pub fn push(&self, reply: Kind) {
        self.replies.send_modify(|replies| replies.output.push(reply));
    }

    pub fn finish(&self, reply: Kind) {
        self.replies.send_modify(|replies| replies.last = Some(reply));
    }

    /// Sends every reply from the first, waiting for those still to come.
    pub async fn send_to(&self, connection: &mut UnixStream) -> io::Result<()> {
        let mut replies = self.replies.subscribe();
        let mut sent = 0;
        loop {
            let (next, is_last) = {
                let ready = replies.wait_for(|replies| replies.output.len() > sent || replies.last.is_some()).await;
                let ready = ready.map_err(io::Error::other)?;
                (ready.output.get(sent).or(ready.last.as_ref()).cloned(), ready.output.len() <= sent)
            };
            frame::write(connection, &Reply { kind: next, ..Default::default() }).await?;
            if is_last {
                return Ok(());
            }
            sent += 1;
        }
    }
}
