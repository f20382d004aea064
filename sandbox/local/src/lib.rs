//! Sandboxes on this machine, made with bubblewrap.
//!
//! Each has a folder and a keeper: a process of its own that runs bubblewrap, the allow-list proxy and the disk
//! watchdog. So a sandbox outlives a crashed worker, and any process that can see the folder can reach it.

mod bubblewrap;
mod chromium;
mod control;
mod disk;
mod egress;
mod folder;
pub mod keeper;
mod package_caches;
mod warm;

use std::{convert::Infallible, io, path::PathBuf};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use siesta_sandbox::{
    Connection, Grant, Host, Listed, Result, SandboxError, SandboxName, SandboxProvider,
    proto::{self, request::Call},
};

pub use bubblewrap::{PROXY_SOCKET_INSIDE, check_namespaces};
pub use chromium::find_chromium;

use control::{PING_TIMEOUT, remove, remove_clean_rooms, start_keeper, stop_keeper, tell_guest};
use folder::Folder;
use package_caches::PackageCaches;
use warm::Warm;

const MAX_APP_PROCESSES: u64 = 256;
const WARM_FOLDER: &str = "warm-sandboxes";

/// A sandbox's settings. They are written into its folder, for its keeper.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Config {
    /// A program whose `sandbox-keeper` and `sandbox-guest` commands run `keeper::run` and `siesta_guest::run`.
    pub program: PathBuf,
    pub bubblewrap: PathBuf,
    /// The folder that holds `bin/node`.
    pub node: PathBuf,
    pub chromium: Option<PathBuf>,
    /// The operator chose to have no browser. If there merely is none, nothing can be verified.
    #[serde(default)]
    pub is_browser_off: bool,
    /// The installed copy of `siesta_sandbox::browser`.
    #[serde(default)]
    pub browser_programs: PathBuf,
    /// A cache that outlasts this folder. A live app has none.
    #[serde(default)]
    pub package_cache: Option<PathBuf>,
    pub installed_template: PathBuf,
    pub overlay: Overlay,
    /// Folders that must stay out of sight even if they lie under `/usr`.
    pub private: Vec<PathBuf>,
    pub npm_registry: url::Url,
    pub extra_certificates: Option<PathBuf>,
    pub allowed_hosts: Vec<Host>,
    pub max_processes: u64,
    pub max_memory_bytes: u64,
    pub max_disk_bytes: u64,
    /// What a live app's sandbox has in the place of `max_memory_bytes`.
    #[serde(default)]
    pub max_app_memory_bytes: u64,
    #[serde(default)]
    pub is_live: bool,
    #[serde(default)]
    pub is_clean_room: bool,
}

/// How a workspace comes to hold the installed template.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Overlay {
    Mount,
    Copy,
}

impl Config {
    fn open_hosts(&self) -> Vec<Host> {
        let registry = if self.is_live { None } else { Host::of(&self.npm_registry) };
        self.allowed_hosts.iter().cloned().chain(registry).collect()
    }

    fn for_live_app(&self) -> Self {
        Self {
            is_live: true,
            overlay: Overlay::Copy,
            max_memory_bytes: self.max_app_memory_bytes,
            max_processes: self.max_processes.min(MAX_APP_PROCESSES),
            ..self.clone()
        }
    }

    /// A live app's workspace starts empty.
    fn copies_template(&self) -> bool {
        self.overlay == Overlay::Copy && !self.is_live
    }
}

pub struct LocalSandboxes {
    root: PathBuf,
    config: Config,
    warm: Warm,
}

impl LocalSandboxes {
    pub fn new(root: PathBuf, config: Config) -> io::Result<Self> {
        std::fs::create_dir_all(&root)?;
        Ok(Self { warm: Warm::new(root.with_file_name(WARM_FOLDER)), root, config })
    }

    /// Lets another process reach a sandbox that is already there, with the settings that it was made with.
    pub fn beside(root: PathBuf, name: &SandboxName) -> io::Result<Self> {
        let config = Folder(root.join(name.to_string())).config()?;
        Self::new(root, config)
    }

    fn folder(&self, name: &SandboxName) -> Folder {
        let sandbox = self.sandbox_folder(name);
        name.clean_room.map_or(sandbox.clone(), |epoch| sandbox.clean_room(epoch))
    }

    /// For a clean room, this is its sandbox's folder.
    fn sandbox_folder(&self, name: &SandboxName) -> Folder {
        Folder(self.root.join(SandboxName::new(&name.owner, name.generation).to_string()))
    }

    async fn start(&self, name: &SandboxName) -> io::Result<()> {
        let folder = self.folder(name);
        let config = self.config_for(name);
        self.warm.note_activity();
        if name.generation == 1 && name.clean_room.is_none() && !name.is_live() {
            if let Ok(true) = self.warm.hand_over(&folder, &config).await {
                return Ok(());
            }
            remove(folder.clone()).await.map_err(io::Error::other)?;
        }
        folder.prepare(&config).await?;
        if name.clean_room.is_none() {
            folder.flush(&config).await?;
        }
        start_keeper(&self.config, &folder).await
    }

    fn config_for(&self, name: &SandboxName) -> Config {
        if name.is_live() {
            return self.config.for_live_app();
        }
        Config {
            package_cache: Some(self.package_caches().of(name)),
            is_clean_room: name.clean_room.is_some(),
            ..self.config.clone()
        }
    }

    fn package_caches(&self) -> PackageCaches {
        PackageCaches { sandboxes: self.root.clone(), max_bytes_each: self.config.max_disk_bytes / 2 }
    }
}

#[async_trait]
impl SandboxProvider for LocalSandboxes {
    async fn keep_one_warm(&self) -> Infallible {
        self.warm.keep(&self.config).await
    }

    async fn discard_warm(&self) {
        self.warm.discard().await;
    }

    async fn create(&self, name: &SandboxName) -> Result<String> {
        let sandbox = self.sandbox_folder(name);
        match name.clean_room {
            Some(_) if !sandbox.workspace().try_exists()? => return Err(SandboxError::Gone),
            // A worker that was replaced must not end its successor's checks, so later rooms stay.
            Some(epoch) => remove_clean_rooms(&sandbox, epoch).await?,
            None => self.destroy(name).await?,
        }
        if let Err(error) = self.start(name).await {
            self.destroy(name).await?;
            return Err(SandboxError::CannotStart(error.to_string()));
        }
        Ok(String::new())
    }

    async fn restart(&self, name: &SandboxName) -> Result<()> {
        let folder = self.folder(name);
        if !folder.workspace().try_exists()? {
            return Err(SandboxError::Gone);
        }
        let ping = tokio::time::timeout(PING_TIMEOUT, tell_guest(&folder, Call::Ping(proto::Empty {})));
        if folder.config().is_ok_and(|config| config.program == self.config.program) && matches!(ping.await, Ok(Ok(_)))
        {
            return Ok(());
        }
        stop_keeper(&folder).await?;
        remove_clean_rooms(&folder, u64::MAX).await?;
        let started = async {
            folder.reopen(&self.config_for(name))?;
            start_keeper(&self.config, &folder).await
        };
        started.await.map_err(|error| SandboxError::CannotStart(error.to_string()))
    }

    async fn stop(&self, name: &SandboxName) -> Result<()> {
        stop_keeper(&self.folder(name)).await
    }

    fn open_hosts(&self) -> Vec<Host> {
        self.config.open_hosts()
    }

    async fn grant(&self, name: &SandboxName, grants: &[Grant]) -> Result<()> {
        Ok(self.folder(name).set_grants(grants)?)
    }

    async fn disconnect(&self, name: &SandboxName) -> Result<()> {
        Ok(self.folder(name).disconnect()?)
    }

    async fn dial(&self, name: &SandboxName) -> Result<Connection> {
        match self.folder(name).connect_to_guest().await {
            Ok(connection) => Ok(Box::new(connection)),
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused) => {
                Err(SandboxError::Gone)
            }
            Err(error) => Err(error.into()),
        }
    }

    async fn destroy(&self, name: &SandboxName) -> Result<()> {
        let folder = self.folder(name);
        remove_clean_rooms(&folder, u64::MAX).await?;
        let was_a_sessions = name.clean_room.is_none() && !name.is_live() && folder.0.exists();
        remove(folder).await?;
        if was_a_sessions {
            let (caches, owner) = (self.package_caches(), name.owner.clone());
            tokio::task::spawn_blocking(move || caches.prune_after(&owner)).await.map_err(io::Error::other)?;
        }
        Ok(())
    }

    async fn list(&self) -> Result<Vec<Listed>> {
        let mut listed = Vec::new();
        for entry in std::fs::read_dir(&self.root)? {
            if let Some(name) = entry?.file_name().to_str().and_then(SandboxName::parse) {
                let alive = self.folder(&name).keeper()?.is_some();
                listed.push(Listed { name, alive, leaving: false, expiring: false });
            }
        }
        Ok(listed)
    }
}
