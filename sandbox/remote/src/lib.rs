//! Sandboxes on other machines. A host serves its own adapter, and each API or worker keeps one link to each host.
//!
//! A link is HTTP/2 inside mutual TLS inside a WebSocket. The WebSocket passes any proxy, E2B's included; TLS keeps
//! that proxy from reading or forging anything; and HTTP/2 lets every call share one handshake.

mod host;
mod link;
mod pool;
mod tunnel;
mod watched;

pub use host::SandboxHost;
pub use link::Link;
pub use pool::HostPool;
pub use tunnel::{SHORTEST_SECRET, SharedSecret};

pub const DEFAULT_PORT: u16 = 7979;
pub const LINK_PATH: &str = "/link";
const SANDBOX_HEADER: &str = "sandbox";

/// A reader that has stopped holds one stream's window, so the connection's must never be the limit.
const STREAM_WINDOW: u32 = 256 << 10;
const CONNECTION_WINDOW: u32 = 1 << 30;
const PING_EVERY: std::time::Duration = std::time::Duration::from_secs(2);

fn unreachable(error: impl std::fmt::Display) -> siesta_sandbox::SandboxError {
    siesta_sandbox::SandboxError::Unreachable(error.to_string())
}
