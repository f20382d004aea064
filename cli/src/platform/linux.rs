//! The platform's functions on Linux. `elsewhere.rs` has the same ones for other systems.

#[path = "drop_root.rs"]
mod drop_root;

use std::path::{Path, PathBuf};

use anyhow::Result;
use siesta_sandbox_local::PROXY_SOCKET_INSIDE;

pub use drop_root::drop_root;
pub use siesta_sandbox_local::{check_namespaces, find_chromium};

pub const HAS_SANDBOXES: bool = true;

pub fn run_keeper(folder: &Path) -> Result<()> {
    Ok(siesta_sandbox_local::keeper::run(folder)?)
}

pub fn run_guest(processes: u64, memory_bytes: u64, file_bytes: u64) -> Result<()> {
    Ok(siesta_guest::run(siesta_guest::Limits { processes, memory_bytes, file_bytes }, PROXY_SOCKET_INSIDE.as_ref())?)
}

pub fn end_with_parent() -> Result<()> {
    Ok(nix::sys::prctl::set_pdeathsig(nix::sys::signal::Signal::SIGINT)?)
}

/// A path to this program that stays readable when a rebuild replaces its file.
pub fn own_binary() -> Result<PathBuf> {
    Ok("/proc/self/exe".into())
}
