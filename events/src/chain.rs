//! The hash chain that ties each stored event to all those before it.

use sha2::{Digest, Sha256};

/// How an event's bytes are laid out. Each stored row carries it.
pub const FORMAT_VERSION: i16 = 1;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Hash(pub [u8; 32]);

impl Hash {
    /// What the first event of every session chains from.
    pub const START: Self = Self([0; 32]);

    pub fn then(self, event_bytes: &[u8]) -> Self {
        Self(Sha256::new().chain_update(self.0).chain_update(event_bytes).finalize().into())
    }
}
