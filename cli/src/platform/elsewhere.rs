//! What stands in the place of `linux.rs` on any other system.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use crate::privileges;

pub const HAS_SANDBOXES: bool = false;
pub const NEEDS_LINUX: &str = "sandboxes on this machine need Linux. Set SIESTA_E2B_TEMPLATE or SIESTA_SANDBOX_HOSTS";

pub fn drop_root(_needed: &[&Path]) -> Result<()> {
    ensure!(!privileges::is_root(), "start Siesta as an ordinary user");
    Ok(())
}

pub fn check_namespaces(_bubblewrap: &Path) -> Result<(), String> {
    Err(NEEDS_LINUX.into())
}

pub fn find_chromium() -> Option<PathBuf> {
    None
}

pub fn run_keeper(_folder: &Path) -> Result<()> {
    bail!(NEEDS_LINUX)
}

pub fn run_guest(_processes: u64, _memory_bytes: u64, _file_bytes: u64) -> Result<()> {
    bail!(NEEDS_LINUX)
}

/// Only Linux can end a process with its parent, so here a Siesta that is killed leaves its services running.
pub fn end_with_parent() -> Result<()> {
    Ok(())
}

pub fn own_binary() -> Result<PathBuf> {
    Ok(std::env::current_exe()?)
}
