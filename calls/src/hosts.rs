//! A worker's way to the call hosts.

use std::{io, net::SocketAddr, time::Duration};

use rand::seq::SliceRandom;
use siesta_agent::models::Delta;
use siesta_events::{EffectId, SessionId};
use siesta_sandbox::Host;
use siesta_sandbox_remote::SharedSecret;
use tokio::{
    net::TcpStream,
    process::Command,
    sync::mpsc::UnboundedSender,
    time::{Instant, timeout},
};
use uuid::Uuid;

use crate::{
    Order, Outcome,
    idle::IdleWires,
    own_host::OwnHost,
    wire::{ToHost, ToWorker, Wire, unexpected},
};

/// A host that says nothing for so long is asked again on a new connection.
const SILENCE: Duration = Duration::from_secs(15);
/// A host that cannot be reached for so long is taken to have died with its calls.
const GIVE_UP_AFTER: Duration = Duration::from_secs(60);
/// Something between the two may have dropped it in silence.
const IDLE_WIRE_ANSWERS_WITHIN: Duration = Duration::from_secs(2);
const ASK_AGAIN_AFTER: Duration = Duration::from_millis(500);

pub enum Placement {
    /// The command that runs a host for this worker alone.
    Own(Box<Command>),
    /// Every address that one of these resolves to is a host.
    Named(Vec<Host>),
}

pub struct CallHosts {
    secret: SharedSecret,
    own: Option<OwnHost>,
    names: Vec<Host>,
    idle: IdleWires,
}

#[derive(Debug, thiserror::Error)]
#[error("no call host takes model calls ({0})")]
pub struct NoCallHost(#[from] io::Error);

/// A call whose key a host holds.
pub struct HostedCall {
    wire: Wire,
    address: SocketAddr,
    idle: IdleWires,
    /// The host's address and the key, for the claim.
    pub kept_at: String,
}

pub enum Collected {
    Found(HostedCall),
    /// Its worker died before the call was sent, so nothing was billed.
    NeverSent(HostedCall),
    /// Its host has died too.
    Lost,
}

impl CallHosts {
    pub fn new(placement: Placement, secret: &str) -> Self {
        let (own, names) = match placement {
            Placement::Own(command) => (Some(OwnHost::new(*command, secret)), Vec::new()),
            Placement::Named(names) => (None, names),
        };
        Self { secret: crate::tls(secret), own, names, idle: IdleWires::default() }
    }

    /// Starts the worker's own host, if it has one, so that the first call need not wait for it.
    pub async fn start(&self) -> Result<(), NoCallHost> {
        if let Some(own) = &self.own {
            own.address(None).await?;
        }
        Ok(())
    }

    pub async fn stop(&self) {
        if let Some(own) = &self.own {
            own.stop().await;
        }
    }

    /// Two workers may both try to claim an effect, so each try has a key of its own.
    pub async fn reserve(&self, session: SessionId, effect: &EffectId) -> Result<HostedCall, NoCallHost> {
        let key = format!("{session}:{effect}:{}", Uuid::new_v4());
        if let Some(own) = &self.own {
            let address = own.address(None).await?;
            return match self.reserve_at(address, &key).await {
                Ok(reserved) => Ok(reserved),
                Err(_) => Ok(self.reserve_at(own.address(Some(address)).await?, &key).await?),
            };
        }
        let mut addresses = Vec::new();
        for name in &self.names {
            addresses.extend(tokio::net::lookup_host(name.to_string()).await.into_iter().flatten());
        }
        addresses.shuffle(&mut rand::rng());
        let mut failure = io::Error::other("no name in SIESTA_CALL_HOSTS resolves");
        for address in addresses {
            match self.reserve_at(address, &key).await {
                Ok(reserved) => return Ok(reserved),
                Err(error) => failure = io::Error::other(format!("{address}: {error}")),
            }
        }
        Err(failure.into())
    }

    /// `kept_at` is what the call's claim says.
    pub async fn collect(&self, kept_at: &str) -> Collected {
        let Some((Ok(address), key)) = kept_at.split_once(' ').map(|(address, key)| (address.parse(), key)) else {
            return Collected::Lost;
        };
        let deadline = Instant::now() + GIVE_UP_AFTER;
        loop {
            let hosted = |wire| self.hosted(wire, address, key);
            match self.ask(address, &ToHost::Collect(key.into())).await {
                Ok((wire, ToWorker::Found)) => return Collected::Found(hosted(wire)),
                Ok((wire, ToWorker::NeverSent)) => return Collected::NeverSent(hosted(wire)),
                Ok(_) => return Collected::Lost,
                Err(error) if error.kind() == io::ErrorKind::ConnectionRefused || Instant::now() > deadline => {
                    tracing::warn!(%error, %address, "a call host is gone, and its call with it");
                    return Collected::Lost;
                }
                Err(_) => tokio::time::sleep(ASK_AGAIN_AFTER).await,
            }
        }
    }

    async fn reserve_at(&self, address: SocketAddr, key: &str) -> io::Result<HostedCall> {
        match self.ask(address, &ToHost::Reserve(key.into())).await? {
            (wire, ToWorker::Reserved) => Ok(self.hosted(wire, address, key)),
            (_, ToWorker::Draining) => Err(io::Error::other("it is draining")),
            _ => Err(unexpected()),
        }
    }

    fn hosted(&self, wire: Wire, address: SocketAddr, key: &str) -> HostedCall {
        HostedCall { wire, address, idle: self.idle.clone(), kept_at: format!("{address} {key}") }
    }

    /// Each question is safe to ask twice.
    async fn ask(&self, address: SocketAddr, question: &ToHost) -> io::Result<(Wire, ToWorker)> {
        if let Some(mut wire) = self.idle.take(address)
            && let Ok(Ok(answer)) = timeout(IDLE_WIRE_ANSWERS_WITHIN, wire.ask(question)).await
        {
            return Ok((wire, answer));
        }
        let asking = async {
            let stream = TcpStream::connect(address).await?;
            stream.set_nodelay(true)?;
            let tls = self.secret.connect(stream).await.map_err(|error| {
                io::Error::other(format!("is SIESTA_SECRET the same at both ends? TLS failed: {error}"))
            })?;
            let mut wire = Wire::new(Box::new(tls));
            let answer = wire.ask(question).await?;
            Ok((wire, answer))
        };
        timeout(SILENCE, asking).await?
    }
}

impl HostedCall {
    pub async fn send(&mut self, mut order: Order) -> io::Result<()> {
        let body = std::mem::take(&mut order.request.body);
        let sending = async {
            self.wire.send(&ToHost::Send(Box::new(order))).await?;
            self.wire.send_bytes(body).await
        };
        timeout(GIVE_UP_AFTER, sending).await?
    }

    /// Passes the call's stream on, from its start. When `cancelled` resolves, the host drops its connection to the
    /// provider. An error says nothing of the call, which can be collected again.
    pub async fn follow(
        &mut self,
        live: UnboundedSender<Delta>,
        cancelled: impl Future<Output = ()>,
    ) -> io::Result<Outcome> {
        let mut cancelled = std::pin::pin!(futures_util::FutureExt::fuse(cancelled));
        loop {
            tokio::select! {
                () = &mut cancelled => self.wire.send(&ToHost::Cancel).await?,
                said = timeout(SILENCE, self.wire.receive()) => match said?? {
                    ToWorker::Deltas(deltas) => deltas.into_iter().for_each(|delta| _ = live.send(delta)),
                    ToWorker::Ended(outcome) => return Ok(*outcome),
                    _ => return Err(unexpected()),
                },
            }
        }
    }

    /// Lets the host forget the call. If it does not hear this, it forgets a day later.
    pub async fn release(mut self) {
        if let Ok(Ok(())) = timeout(SILENCE, self.wire.send(&ToHost::Release)).await {
            self.idle.keep(self.address, self.wire);
        }
    }
}
