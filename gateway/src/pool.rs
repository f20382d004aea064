//! The gateway's connections to live apps.
//!
//! A connection is used only in its first second, and closed after that. So an app's guest can tell from its connections
//! alone that every request has ended, however many gateways there are.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use axum::body::Body;
use hyper::client::conn::http1::SendRequest;
use siesta_events::ProjectId;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::sites::lock;

const USED_FOR: Duration = Duration::from_secs(1);
/// Further visitors wait, so that one app cannot take all of the gateway's descriptors.
const MAX_CONNECTIONS: usize = 2000;
const ASK_TO_WAKE_EVERY: Duration = Duration::from_millis(500);
const TIDY_PAST: usize = 1024;

#[derive(Default)]
pub struct Pools(Mutex<HashMap<ProjectId, Arc<Pool>>>);

pub struct Pool {
    open: Mutex<Vec<Connection>>,
    pub room: Arc<Semaphore>,
    /// Visitors who wait take turns to see whether the app is awake, so that one query answers many.
    pub looking: tokio::sync::Mutex<()>,
    asked_to_wake_at: Mutex<Option<Instant>>,
}

pub struct Connection {
    pub sender: SendRequest<Body>,
    pub opened_at: Instant,
    /// Whatever still uses the connection holds this too.
    pub permit: Arc<OwnedSemaphorePermit>,
}

impl Pools {
    pub fn of(&self, project: ProjectId) -> Arc<Pool> {
        let mut pools = lock(&self.0);
        if let Some(pool) = pools.get(&project) {
            return pool.clone();
        }
        if pools.len() > TIDY_PAST {
            pools.retain(|_, pool| Arc::strong_count(pool) > 1 || pool.room.available_permits() < MAX_CONNECTIONS);
        }
        let room = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        let pool = Arc::new(Pool {
            open: Mutex::default(),
            room,
            looking: Default::default(),
            asked_to_wake_at: Mutex::default(),
        });
        pools.insert(project, pool.clone());
        pool
    }
}

impl Pool {
    pub fn take(&self) -> Option<Connection> {
        let mut open = lock(&self.open);
        let ready = open.iter().position(|one| one.sender.is_ready() && one.opened_at.elapsed() < USED_FOR)?;
        Some(open.swap_remove(ready))
    }

    /// Its answer may still be arriving. It is taken again only once that has ended.
    pub fn put_back(&self, connection: Connection) {
        let mut open = lock(&self.open);
        if connection.opened_at.elapsed() < USED_FOR {
            open.push(connection);
        }
    }

    /// Call this for each new connection.
    pub fn close_when_old(self: &Arc<Self>) {
        let pool = self.clone();
        tokio::spawn(async move {
            tokio::time::sleep(USED_FOR).await;
            lock(&pool.open).retain(|one| one.opened_at.elapsed() < USED_FOR);
        });
    }

    /// Whether it is this caller's turn to ask. A crowd at a sleeping app asks no more often than one visitor does.
    pub fn should_ask_to_wake(&self) -> bool {
        let mut asked_at = lock(&self.asked_to_wake_at);
        let is_due = asked_at.is_none_or(|at| at.elapsed() > ASK_TO_WAKE_EVERY);
        if is_due {
            *asked_at = Some(Instant::now());
        }
        is_due
    }
}
