//! The adapter for sandboxes on this machine, put together from the settings and what is installed.

use std::sync::Arc;

use anyhow::Result;
use siesta_sandbox::SandboxProvider;

use crate::prepared::Prepared;

#[cfg(target_os = "linux")]
pub fn sandboxes(prepared: &Prepared) -> Result<Arc<dyn SandboxProvider>> {
    use anyhow::Context;
    use siesta_sandbox_local::{Config, LocalSandboxes, Overlay};

    use crate::settings::sandboxes::Chromium;

    let limits = &prepared.settings.sandboxes;
    let installed = prepared.installed()?;
    let config = Config {
        program: installed.own_copy.clone(),
        bubblewrap: installed.bubblewrap(),
        node: installed.programs.clone(),
        chromium: if let Chromium::At(program) = &limits.chromium { Some(program.clone()) } else { None },
        is_browser_off: matches!(limits.chromium, Chromium::Off),
        browser_programs: installed.browser_programs.clone(),
        package_cache: None,
        installed_template: installed.template.clone(),
        overlay: Overlay::detect(&installed.bubblewrap(), &prepared.scratch.join("overlay-trial")),
        private: vec![prepared.folders.data.clone()],
        npm_registry: prepared.npm_registry.clone().context("npm was not asked for its registry")?,
        extra_certificates: prepared.extra_certificates.clone(),
        allowed_hosts: limits.allowed_hosts.clone(),
        max_processes: limits.max_processes,
        max_memory_bytes: limits.max_memory_bytes,
        max_disk_bytes: limits.max_disk_bytes,
        max_app_memory_bytes: limits.max_app_memory_bytes,
        is_live: false,
        is_clean_room: false,
    };
    Ok(Arc::new(LocalSandboxes::new(prepared.folders.data.join("sandboxes"), config)?))
}

#[cfg(not(target_os = "linux"))]
pub fn sandboxes(_prepared: &Prepared) -> Result<Arc<dyn SandboxProvider>> {
    anyhow::bail!(crate::platform::NEEDS_LINUX)
}
