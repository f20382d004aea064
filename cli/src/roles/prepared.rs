//! What is done to the machine before any role runs.

use std::{
    fs::{self, File},
    io::IsTerminal,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow};
use siesta_sandbox_local::{Config, LocalSandboxes, Overlay, check_namespaces};
use tracing_subscriber::EnvFilter;

use crate::{
    doctor,
    folders::{Folders, SECRET_FILE},
    install::{self, Installed},
    privileges,
    settings::{self, Settings},
};

/// Temporal's SDK warns of every failed activity, which Siesta has already logged with its cause.
const DEFAULT_LOG: &str = "warn,siesta=info,temporalio=error,sqlx=error";

pub struct Prepared {
    pub folders: Folders,
    pub settings: Settings,
    pub installed: Installed,
    pub secret: String,
    pub scratch: PathBuf,
    _scratch_in_use: File,
    npm_registry: url::Url,
    extra_certificates: Option<PathBuf>,
}

impl Prepared {
    pub fn new(mut folders: Folders, settings: Settings) -> Result<Self> {
        let filter = EnvFilter::try_new(settings::text("SIESTA_LOG")?.as_deref().unwrap_or(DEFAULT_LOG))
            .context("SIESTA_LOG")?;
        let is_terminal = std::io::stderr().is_terminal();
        tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).with_ansi(is_terminal).init();
        siesta_agent::models::use_ring_for_tls();

        privileges::prepare_data_folder(&folders.data)?;
        folders.data = folders.data.canonicalize()?;
        let installed = install::ensure(&folders)?;
        let npm_registry = installed.npm_registry()?;
        let certificates = settings::text("NODE_EXTRA_CA_CERTS")?.and_then(|path| fs::read(path).ok());
        let store_folder = settings.store_url.as_ref().and_then(|url| url.to_file_path().ok());
        store_folder.as_deref().map_or(Ok(()), privileges::prepare_data_folder).context("SIESTA_STORE_URL")?;
        let needed = [Some(&*folders.data), Some(&folders.cache), settings.web_dir.as_deref(), store_folder.as_deref()];
        privileges::drop_root(&needed.into_iter().flatten().collect::<Vec<&Path>>())?;

        let kept = folders.kept_secret(SECRET_FILE)?;
        let (scratch, in_use) = folders.scratch()?;
        let copy = scratch.join("certificates.pem");
        let extra_certificates = certificates.map(|pem| fs::write(&copy, pem).map(|()| copy.clone())).transpose()?;
        let secret = settings.secret.clone().unwrap_or(kept);
        Ok(Self {
            folders,
            settings,
            installed,
            secret,
            scratch,
            _scratch_in_use: in_use,
            npm_registry,
            extra_certificates,
        })
    }

    pub fn require_sandboxes(&self) -> Result<()> {
        check_namespaces(&self.bubblewrap())
            .map_err(|said| anyhow!("no sandbox can be made: {}", doctor::explain_namespaces(&said)))
    }

    pub fn sandboxes(&self) -> Result<LocalSandboxes> {
        let limits = &self.settings.sandboxes;
        let config = Config {
            program: self.installed.own_copy.clone(),
            bubblewrap: self.bubblewrap(),
            node: self.installed.programs.clone(),
            chromium: limits.chromium.clone(),
            installed_template: self.installed.template.clone(),
            overlay: Overlay::detect(&self.bubblewrap(), &self.scratch.join("overlay-trial")),
            private: vec![self.folders.data.clone()],
            npm_registry: self.npm_registry.clone(),
            extra_certificates: self.extra_certificates.clone(),
            allowed_hosts: limits.allowed_hosts.clone(),
            max_processes: limits.max_processes,
            max_memory_bytes: limits.max_memory_bytes,
            max_disk_bytes: limits.max_disk_bytes,
        };
        Ok(LocalSandboxes::new(self.folders.data.join("sandboxes"), config)?)
    }

    fn bubblewrap(&self) -> PathBuf {
        self.installed.programs.join("bin/bwrap")
    }
}

impl Drop for Prepared {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.scratch);
    }
}
