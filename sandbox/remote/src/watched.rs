//! Whether one host is up, silent or lost, as this process sees it.

use std::{
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU32, Ordering},
    },
    time::Duration,
};

use siesta_sandbox::proto::host::Status;
use tokio::{
    sync::watch,
    time::{MissedTickBehavior, timeout},
};
use tokio_tungstenite::tungstenite::client::IntoClientRequest;

use crate::{LINK_PATH, Link, SharedSecret};

pub const POLL_EVERY: Duration = Duration::from_secs(1);
const STATUS_TIMEOUT: Duration = Duration::from_secs(5);
/// How many polls a host may miss before it is lost. They are counted, and not timed on a clock, because a process that
/// was itself frozen must not take its hosts for lost. A host that restarts within these keeps its sandboxes.
const BEATS_UNTIL_LOST: u32 = 10;
/// Hosts that went down together come back one after another, so after such an outage each gets time to boot.
const BEATS_OF_GRACE: u32 = 180;
const BEATS_UNTIL_FORGOTTEN: u32 = 600;

#[derive(Debug, Clone)]
pub enum Health {
    Unasked,
    Up(Status),
    Silent(String),
    Lost(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Polled {
    Answered,
    Unanswered,
}

pub struct WatchedHost {
    pub address: SocketAddr,
    pub link: Link,
    health: watch::Sender<Health>,
    silent_beats: AtomicU32,
    grace_beats: AtomicU32,
    has_answered: AtomicBool,
}

impl Health {
    pub fn status(self) -> Option<Status> {
        if let Self::Up(status) = self { Some(status) } else { None }
    }

    pub fn trouble(self) -> Option<String> {
        match self {
            Self::Up(_) => None,
            Self::Unasked => Some("it has not answered yet".into()),
            Self::Silent(why) | Self::Lost(why) => Some(why),
        }
    }
}

impl WatchedHost {
    /// Starts to poll a host, and goes on until the result is dropped.
    pub fn start(address: SocketAddr, secret: SharedSecret) -> Arc<Self> {
        let request = format!("ws://{address}{LINK_PATH}").into_client_request().unwrap_or_default();
        let host = Arc::new(Self {
            address,
            link: Link::new(request, secret),
            health: watch::Sender::new(Health::Unasked),
            silent_beats: AtomicU32::new(0),
            grace_beats: AtomicU32::new(0),
            has_answered: AtomicBool::new(false),
        });
        let watched = Arc::downgrade(&host);
        tokio::spawn(async move {
            let mut beat = tokio::time::interval(POLL_EVERY);
            beat.set_missed_tick_behavior(MissedTickBehavior::Delay);
            loop {
                beat.tick().await;
                let Some(host) = watched.upgrade() else { return };
                host.count_beat();
                tokio::spawn(async move { host.poll_status().await });
            }
        });
        host
    }

    pub fn health(&self) -> Health {
        self.health.borrow().clone()
    }

    pub fn room(&self) -> u32 {
        if let Health::Up(status) = &*self.health.borrow() { status.room } else { 0 }
    }

    /// Adjusts the host's room until its next answer, so that a burst of new sandboxes is spread over the hosts.
    pub fn change_room(&self, by: i32) {
        self.health.send_modify(|health| match health {
            Health::Up(status) if !status.draining => status.room = status.room.saturating_add_signed(by),
            _ => {}
        });
    }

    /// Whether the host has answered at all since this process started.
    pub fn has_answered(&self) -> bool {
        self.has_answered.load(Ordering::Relaxed)
    }

    pub fn give_grace(&self) {
        self.grace_beats.store(BEATS_OF_GRACE, Ordering::Relaxed);
    }

    pub fn has_grace(&self) -> bool {
        self.grace_beats.load(Ordering::Relaxed) > 0
    }

    pub fn is_long_lost(&self) -> bool {
        self.silent_beats.load(Ordering::Relaxed) > BEATS_UNTIL_FORGOTTEN
    }

    pub async fn first_answer(&self) {
        let _ = self.health.subscribe().wait_for(|health| !matches!(health, Health::Unasked)).await;
    }

    /// Waits until it is `Up` or `Lost`.
    pub async fn settled(&self) -> Health {
        let _ = self.health.subscribe().wait_for(|health| matches!(health, Health::Up(_) | Health::Lost(_))).await;
        self.health()
    }

    /// Asks the host for its status, and updates its health.
    pub async fn poll_status(&self) -> Polled {
        let why = match timeout(STATUS_TIMEOUT, self.link.status()).await {
            Ok(Ok(status)) => {
                self.silent_beats.store(0, Ordering::Relaxed);
                self.grace_beats.store(0, Ordering::Relaxed);
                self.has_answered.store(true, Ordering::Relaxed);
                self.health.send_replace(Health::Up(status));
                return Polled::Answered;
            }
            Ok(Err(siesta_sandbox::SandboxError::Unreachable(why))) => why,
            _ => "it does not answer".into(),
        };
        self.health.send_modify(|health| {
            if matches!(health, Health::Unasked | Health::Up(_)) {
                tracing::warn!(host = %self.address, why, "a sandbox host cannot be reached");
                *health = Health::Silent(why);
            }
        });
        Polled::Unanswered
    }

    fn count_beat(&self) {
        let _ = self.grace_beats.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |beats| beats.checked_sub(1));
        if self.silent_beats.fetch_add(1, Ordering::Relaxed) >= BEATS_UNTIL_LOST
            && let Health::Silent(why) = self.health()
        {
            tracing::warn!(host = %self.address, "a sandbox host is lost, and its sessions will resume on others");
            self.health.send_replace(Health::Lost(format!("the sandbox host {}: {why}", self.address)));
        }
    }
}
