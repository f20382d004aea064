//! What is done to the machine before any role runs.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow};
use siesta_telemetry::Telemetry;

use crate::{
    folders::{Folders, prepare_data_folder},
    install::{self, Installed},
    platform, secret,
    settings::{
        self, Settings,
        sandboxes::{Adapter, Chromium},
    },
};

/// A process that is ready for its role: programs are installed, root is given up, and the secret is read.
pub struct Prepared {
    pub folders: Folders,
    pub settings: Settings,
    pub secret: String,
    pub scratch: PathBuf,
    pub npm_registry: Option<url::Url>,
    pub extra_certificates: Option<PathBuf>,
    installed: Option<Installed>,
    _scratch_in_use: File,
    _telemetry: Telemetry,
}

/// When a role needs the programs installed. An API or a worker whose sandboxes are elsewhere needs none.
#[derive(Clone, Copy, PartialEq)]
pub enum Needs {
    Programs,
    ProgramsForLocalSandboxes,
}

impl Prepared {
    pub fn new(role: &str, mut folders: Folders, mut settings: Settings, needs: Needs) -> Result<Self> {
        siesta_agent::models::use_ring_for_tls();
        prepare_data_folder(&folders.data)?;
        folders.data = folders.data.canonicalize()?;
        let lacks_ui = matches!(role, "up" | "api") && settings.web_dir.is_none() && !siesta_api::has_embedded_ui();
        let installs = needs == Needs::Programs || lacks_ui || matches!(settings.sandboxes.adapter, Adapter::Local);
        let runs_checks =
            matches!(role, "up" | "worker" | "sandbox-host") && matches!(settings.sandboxes.adapter, Adapter::Local);
        let installed = if installs { Some(install::ensure(&folders)?) } else { None };
        if lacks_ui && let Some(installed) = &installed {
            settings.web_dir = Some(install::web_ui::build(&folders, installed)?);
        }
        if let Some(installed) = &installed
            && runs_checks
        {
            fetch_chromium_if_missing(&folders, installed, &mut settings);
        }
        let npm_registry = installed.as_ref().map(Installed::npm_registry).transpose()?;
        let certificates = settings::text("NODE_EXTRA_CA_CERTS")?.and_then(|path| fs::read(path).ok());
        let store_folder = settings.store_url.as_ref().and_then(|url| url.to_file_path().ok());
        if let Some(folder) = &store_folder {
            prepare_data_folder(folder).context("SIESTA_STORE_URL")?;
        }
        let cache = installs.then_some(&*folders.cache);
        let needed = [Some(&*folders.data), cache, settings.web_dir.as_deref(), store_folder.as_deref()];
        platform::drop_root(&needed.into_iter().flatten().collect::<Vec<&Path>>())?;

        let telemetry = siesta_telemetry::start(role, &settings.telemetry).map_err(|why| anyhow!("OTEL_*: {why}"))?;
        let secret = secret::find(role, &folders, &settings)?;
        let (scratch, in_use) = folders.scratch()?;
        let mut extra_certificates = None;
        if let Some(pem) = certificates {
            let copy = scratch.join("certificates.pem");
            fs::write(&copy, pem)?;
            extra_certificates = Some(copy);
        }
        Ok(Self {
            extra_certificates,
            secret,
            folders,
            settings,
            scratch,
            npm_registry,
            installed,
            _scratch_in_use: in_use,
            _telemetry: telemetry,
        })
    }

    pub fn installed(&self) -> Result<&Installed> {
        self.installed.as_ref().context("this role installs no programs")
    }

    /// Fails early if sandboxes are to run here and cannot.
    pub fn require_sandboxes(&self) -> Result<()> {
        if !matches!(self.settings.sandboxes.adapter, Adapter::Local) {
            return Ok(());
        }
        platform::check_namespaces(&self.installed()?.bubblewrap())
            .map_err(|said| anyhow!("no sandbox can be made: {}", platform::explain_namespaces(&said)))
    }
}

/// Siesta starts without a browser too, so that projects can still be opened. Their checks then give no verdict.
fn fetch_chromium_if_missing(folders: &Folders, installed: &Installed, settings: &mut Settings) {
    if !platform::HAS_SANDBOXES || !matches!(settings.sandboxes.chromium, Chromium::Missing) {
        return;
    }
    match install::chromium::ensure(folders, installed) {
        Ok(program) => settings.sandboxes.chromium = Chromium::At(program),
        Err(error) => eprintln!(
            "{error:#}\nNo app can be verified until there is a browser. Install Chromium or set SIESTA_CHROMIUM, and \
             start Siesta again."
        ),
    }
}

impl Drop for Prepared {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.scratch);
    }
}
