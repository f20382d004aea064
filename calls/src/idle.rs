//! A worker's connections to call hosts between two calls, each of which saves a handshake.

use std::{
    net::SocketAddr,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Instant,
};

use crate::wire::{IDLE_FOR, Wire};

/// Each end holds buffers as large as the connection's largest frame.
const MOST_KEPT: usize = 32;

type Kept = Vec<(SocketAddr, Instant, Wire)>;

#[derive(Default, Clone)]
pub struct IdleWires(Arc<Mutex<Kept>>);

impl IdleWires {
    pub fn take(&self, host: SocketAddr) -> Option<Wire> {
        let mut kept = self.fresh();
        let newest = kept.iter().rposition(|(address, ..)| *address == host)?;
        Some(kept.remove(newest).2)
    }

    pub fn keep(&self, host: SocketAddr, wire: Wire) {
        let mut kept = self.fresh();
        if kept.len() < MOST_KEPT {
            kept.push((host, Instant::now(), wire));
        }
    }

    fn fresh(&self) -> MutexGuard<'_, Kept> {
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        kept.retain(|(_, since, _)| since.elapsed() < IDLE_FOR);
        kept
    }
}
