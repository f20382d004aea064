//! Everything that needs Linux: sandboxes on this machine, and giving up root. Elsewhere, sandboxes run at E2B or on
//! sandbox hosts.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "elsewhere.rs")]
mod system;

pub use system::*;
