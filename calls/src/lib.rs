//! A model call outlives its worker. A call host makes it and keeps its stream, and any worker can collect that.
//!
//! ```text
//! worker:  reserve a key ─► claim the effect, naming the host and the key ─► send ─► follow ─► log the result ─► release
//! another worker:                                                                   collect ─► log the result ─► release
//! ```
//!
//! A key is reserved before the claim, so a host can always say whether a claimed call was sent. It holds all of this in
//! memory, and knows neither Postgres nor Temporal, so it runs on while they are down and writes no API key anywhere.

mod host;
mod hosts;
mod idle;
mod kept;
mod own_host;
mod wire;

pub use host::CallHost;
pub use hosts::{CallHosts, Collected, HostedCall, NoCallHost, Placement};
pub use wire::{Order, Outcome};

pub const DEFAULT_PORT: u16 = 7980;
/// What a host prints before its address, once it listens.
pub const READY: &str = "Siesta's call host is at ";

/// Both ends derive their TLS key from the server's secret, which no sandbox host has.
fn tls(secret: &str) -> siesta_sandbox_remote::SharedSecret {
    siesta_sandbox_remote::SharedSecret::new(&format!("calls {secret}"))
}
