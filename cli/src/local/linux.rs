//! The local adapter, put together from what is installed.

#[path = "drop_root.rs"]
mod drop_root;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result};
use siesta_sandbox::SandboxProvider;
use siesta_sandbox_local::{Config, LocalSandboxes, Overlay, PROXY_SOCKET_INSIDE};

use crate::roles::Prepared;
pub use drop_root::drop_root;
pub use siesta_sandbox_local::{check_namespaces, find_chromium};

pub const HAS_SANDBOXES: bool = true;

pub fn sandboxes(prepared: &Prepared) -> Result<Arc<dyn SandboxProvider>> {
    let (limits, installed) = (&prepared.settings.sandboxes, prepared.installed()?);
    let config = Config {
        program: installed.own_copy.clone(),
        bubblewrap: installed.bubblewrap(),
        node: installed.programs.clone(),
        chromium: limits.chromium.clone(),
        installed_template: installed.template.clone(),
        overlay: Overlay::detect(&installed.bubblewrap(), &prepared.scratch.join("overlay-trial")),
        private: vec![prepared.folders.data.clone()],
        npm_registry: prepared.npm_registry.clone().context("npm was not asked for its registry")?,
        extra_certificates: prepared.extra_certificates.clone(),
        allowed_hosts: limits.allowed_hosts.clone(),
        max_processes: limits.max_processes,
        max_memory_bytes: limits.max_memory_bytes,
        max_disk_bytes: limits.max_disk_bytes,
    };
    Ok(Arc::new(LocalSandboxes::new(prepared.folders.data.join("sandboxes"), config)?))
}

pub fn run_keeper(folder: &Path) -> Result<()> {
    Ok(siesta_sandbox_local::keeper::run(folder)?)
}

pub fn run_guest(processes: u64, memory_bytes: u64, file_bytes: u64) -> Result<()> {
    Ok(siesta_guest::run(siesta_guest::Limits { processes, memory_bytes, file_bytes }, PROXY_SOCKET_INSIDE.as_ref())?)
}

pub fn end_with_parent() -> Result<()> {
    Ok(nix::sys::prctl::set_pdeathsig(nix::sys::signal::Signal::SIGINT)?)
}

/// This one stays readable when a rebuild replaces the file.
pub fn own_binary() -> Result<PathBuf> {
    Ok("/proc/self/exe".into())
}
