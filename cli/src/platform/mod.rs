//! What differs between Linux and other systems: namespaces, the processes of a local sandbox, and giving up root.
//! On other systems, sandboxes run at E2B or on sandbox hosts.

mod namespaces;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "elsewhere.rs")]
mod system;

pub use namespaces::{closed_switch, explain_namespaces};
pub use system::*;
