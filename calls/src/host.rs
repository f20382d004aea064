//! The call host: it takes workers' connections, and keeps each call by its key.

use std::{
    collections::HashMap,
    convert::Infallible,
    io,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use siesta_agent::models::Client;
use siesta_sandbox_remote::SharedSecret;
use tokio::net::{TcpListener, TcpStream};
use tokio_util::sync::CancellationToken;

use crate::{
    kept::{Fate, Kept},
    wire::{IDLE_FOR, SPEAK_EVERY, ToHost, ToWorker, Wire, unexpected},
};

/// How long a call waits to be collected. It spans a server that is left down overnight.
const KEPT_FOR: Duration = Duration::from_secs(24 * 3600);
/// A key whose worker died before it claimed the call is named nowhere, and would hold a drain up.
const RESERVED_FOR: Duration = Duration::from_secs(300);
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

pub struct CallHost {
    client: Client,
    secret: SharedSecret,
    calls: Mutex<HashMap<String, Arc<Kept>>>,
    draining: CancellationToken,
}

impl CallHost {
    /// Once `draining` is cancelled it reserves no key, and still serves the calls that it has.
    pub fn new(client: Client, secret: &str, draining: CancellationToken) -> Arc<Self> {
        Arc::new(Self { client, secret: crate::tls(secret), calls: Mutex::default(), draining })
    }

    /// Forgets the calls that nobody has come for, and returns how many it still keeps.
    pub fn forget_stale(&self) -> usize {
        let mut calls = self.calls();
        calls.retain(|_, kept| match kept.reserved_at.elapsed() {
            age if age < RESERVED_FOR => true,
            age => kept.decide(Fate::NeverSent) == Fate::Sent && age < KEPT_FOR,
        });
        calls.len()
    }

    pub async fn serve(self: Arc<Self>, listener: TcpListener) -> Infallible {
        loop {
            match listener.accept().await {
                Ok((stream, _)) => {
                    let host = self.clone();
                    tokio::spawn(async move {
                        if let Err(error) = host.converse(stream).await {
                            tracing::debug!(%error, "a worker's connection ended");
                        }
                    });
                }
                Err(error) => {
                    tracing::warn!(%error, "a connection cannot be accepted");
                    tokio::time::sleep(ACCEPT_RETRY).await;
                }
            }
        }
    }

    async fn converse(&self, stream: TcpStream) -> io::Result<()> {
        stream.set_nodelay(true)?;
        let mut wire = Wire::new(Box::new(tokio::time::timeout(HANDSHAKE_TIMEOUT, self.secret.accept(stream)).await??));
        loop {
            let request = tokio::time::timeout(2 * IDLE_FOR, wire.receive()).await??;
            self.serve_call(&mut wire, request).await?;
        }
    }

    async fn serve_call(&self, wire: &mut Wire, request: ToHost) -> io::Result<()> {
        let (key, kept) = match request {
            ToHost::Reserve(key) => {
                let Some(kept) = self.reserve(&key) else { return wire.send(&ToWorker::Draining).await };
                wire.send(&ToWorker::Reserved).await?;
                match wire.receive().await? {
                    ToHost::Send(mut order) => {
                        order.request.body = wire.receive_bytes().await?;
                        if kept.decide(Fate::Sent) != Fate::Sent {
                            return Err(io::Error::other("another worker has found the call unsent"));
                        }
                        let (client, kept) = (self.client.clone(), kept.clone());
                        tokio::spawn(async move { kept.make(&client, *order).await });
                    }
                    _ => return self.release(&key),
                }
                (key, kept)
            }
            ToHost::Collect(key) => {
                let Some(kept) = self.calls().get(&key).cloned() else { return wire.send(&ToWorker::Unknown).await };
                let is_sent = kept.decide(Fate::NeverSent) == Fate::Sent;
                wire.send(if is_sent { &ToWorker::Found } else { &ToWorker::NeverSent }).await?;
                if !is_sent {
                    return self.release_when_asked(wire, &key).await;
                }
                (key, kept)
            }
            _ => return Err(unexpected()),
        };
        relay(wire, &kept).await?;
        self.release_when_asked(wire, &key).await
    }

    /// The check is under the lock, so that a host which has found itself drained and empty stays so.
    fn reserve(&self, key: &str) -> Option<Arc<Kept>> {
        let mut calls = self.calls();
        if self.draining.is_cancelled() {
            return None;
        }
        Some(calls.entry(key.into()).or_insert_with(|| Arc::new(Kept::reserve())).clone())
    }

    async fn release_when_asked(&self, wire: &mut Wire, key: &str) -> io::Result<()> {
        while !matches!(wire.receive().await?, ToHost::Release) {}
        self.release(key)
    }

    fn release(&self, key: &str) -> io::Result<()> {
        self.calls().remove(key);
        Ok(())
    }

    fn calls(&self) -> MutexGuard<'_, HashMap<String, Arc<Kept>>> {
        self.calls.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Sends the call's whole stream, and then its outcome. A worker that goes away changes nothing for the call.
async fn relay(wire: &mut Wire, kept: &Kept) -> io::Result<()> {
    let mut progress = kept.follow();
    let mut sent = 0;
    let mut spoke_at = Instant::now();
    loop {
        let (deltas, outcome) = {
            let progress = progress.borrow_and_update();
            (progress.deltas[sent..].to_vec(), progress.outcome.clone())
        };
        sent += deltas.len();
        if !deltas.is_empty() || spoke_at.elapsed() >= SPEAK_EVERY {
            wire.send(&ToWorker::Deltas(deltas)).await?;
            spoke_at = Instant::now();
        }
        if let Some(outcome) = outcome {
            return wire.send(&ToWorker::Ended(Box::new(outcome))).await;
        }
        tokio::select! {
            _ = tokio::time::timeout(SPEAK_EVERY, progress.changed()) => {}
            asked = wire.receive() => match asked? {
                ToHost::Cancel => kept.cancelled.cancel(),
                _ => return Err(unexpected()),
            },
        }
    }
}
