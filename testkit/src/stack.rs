//! A whole Siesta with a data folder of its own: as one `siesta up`, or as its separate roles.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    process::{Command, Output},
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
};

use anyhow::{Context, Result, ensure};
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use serde_json::Value;
use tempfile::TempDir;

use crate::{Api, Disk, Process, eventually, free_port, process, processes_mentioning, shared::Share};

pub struct Stack {
    pub api: Api,
    pub settings: BTreeMap<String, String>,
    // Dropped in this order, so that the services outlive their users.
    pub workers: Vec<Process>,
    /// `siesta up`, or `siesta api`.
    pub server: Option<Process>,
    /// The sandbox hosts, each with its address.
    pub hosts: Vec<(Process, String)>,
    pub services: Option<Process>,
    binary: PathBuf,
    spawned: AtomicU32,
    has_started_services: bool,
    disk: Option<Arc<Disk>>,
    folder: Folder,
    share: Option<Share>,
}

/// Ends the sandboxes that killed workers have left running, before their folders go.
struct Folder(TempDir);

impl Drop for Folder {
    fn drop(&mut self) {
        for _ in 0..200 {
            let keepers = processes_mentioning(self.0.path());
            if keepers.is_empty() {
                break;
            }
            keepers.into_iter().for_each(|(pid, _)| _ = kill(pid, Signal::SIGTERM));
            std::thread::sleep(std::time::Duration::from_millis(25));
        }
        // An overlay's work folder has no permissions.
        let _ = Command::new("chmod").args(["-R", "u+rwX"]).arg(self.0.path()).output();
    }
}

impl Stack {
    /// Nothing is started yet.
    pub fn new(binary: &Path, settings: &[(&str, &str)]) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("siesta-").tempdir()?;
        std::fs::set_permissions(&folder, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
        // The server may hold real keys, and any user of this machine can reach its port.
        let token = hex::encode(rand::random::<[u8; 24]>());
        let own = [("SIESTA_TOKEN", token.as_str())];
        let settings = own.iter().chain(settings).map(|(name, value)| (name.to_string(), value.to_string()));
        Ok(Self {
            api: Api::new(String::new(), &token)?,
            settings: settings.collect(),
            workers: Vec::new(),
            server: None,
            hosts: Vec::new(),
            services: None,
            binary: binary.into(),
            spawned: AtomicU32::new(0),
            has_started_services: false,
            disk: None,
            folder: Folder(folder),
            share: None,
        })
    }

    /// Uses this process's shared Postgres and Temporal, and starts none. Call it before anything is started, and only
    /// if neither will be stopped, backed up or damaged.
    pub async fn share_services(&mut self) -> Result<()> {
        let share = self.share.insert(Share::take(&self.binary).await?);
        let settings = [
            ("SIESTA_DATABASE_URL", &share.database_url),
            ("TEMPORAL_ADDRESS", &share.temporal_address),
            ("SIESTA_TEMPORAL_UI", &share.temporal_ui),
            ("SIESTA_TASK_QUEUE", &share.name),
        ];
        self.settings.extend(settings.map(|(name, value)| (name.into(), value.clone())));
        Ok(())
    }

    pub fn task_queue(&self) -> &str {
        self.share.as_ref().map_or("siesta", |share| &share.name)
    }

    pub fn database_url(&self) -> Result<String> {
        self.share.as_ref().map_or_else(|| self.address("databaseUrl"), |share| Ok(share.database_url.clone()))
    }

    pub fn temporal_address(&self) -> Result<String> {
        self.share.as_ref().map_or_else(|| self.address("temporalAddress"), |share| Ok(share.temporal_address.clone()))
    }

    /// Puts the data folder on a disk of its own. Call it before anything is started or written there.
    pub fn use_own_disk(&mut self) -> Result<()> {
        self.binary = std::path::absolute(&self.binary)?;
        self.disk = Some(Arc::new(Disk::mount(&self.path("data"))?));
        Ok(())
    }

    pub fn disk(&self) -> Result<&Arc<Disk>> {
        self.disk.as_ref().context("this stack has no disk of its own")
    }

    /// Where this process finds the data folder. Siesta knows it as `path("data")`, which differs on a disk of its own.
    pub fn data(&self) -> PathBuf {
        self.disk.as_deref().map_or_else(|| self.path("data"), Disk::seen_from_outside)
    }

    /// A path in a folder that goes with the stack, as does any process that names it.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.0.path().join(name)
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command =
            self.disk.as_ref().map_or_else(|| Command::new(&self.binary), |disk| disk.command(&self.binary));
        command.env_clear().envs(process::inherited_environment());
        command.envs(&self.settings).env("SIESTA_DATA_DIR", self.path("data")).args(arguments);
        command
    }

    pub async fn run(&self, arguments: &[&str]) -> Result<Output> {
        Ok(tokio::process::Command::from(self.command(arguments)).output().await?)
    }

    pub fn spawn(&self, arguments: &[&str]) -> Result<Process> {
        self.spawn_other(arguments[0], &mut self.command(arguments))
    }

    /// Its output goes with the stack's.
    pub fn spawn_other(&self, name: &str, command: &mut Command) -> Result<Process> {
        Process::spawn(command, self.path(&format!("{:03}-{name}.log", self.spawned.fetch_add(1, Ordering::Relaxed))))
    }

    /// Spawns Siesta with a data folder of its own, as on another machine.
    pub fn spawn_apart(&self, folder: &str, arguments: &[&str]) -> Result<Process> {
        self.spawn_other(folder, self.command(arguments).env("SIESTA_DATA_DIR", self.path(folder)))
    }

    /// Call it before the roles that use them. The first has the folder `host-0`.
    pub async fn start_hosts(&mut self, count: usize) -> Result<()> {
        self.settings.insert("SIESTA_SANDBOX_SECRET".into(), hex::encode(rand::random::<[u8; 24]>()));
        self.settings.insert("SIESTA_SECRET".into(), hex::encode(rand::random::<[u8; 24]>()));
        for number in 0..count {
            let host = self.start_host(number, free_port()?).await?;
            self.hosts.push(host);
        }
        let addresses: Vec<_> = self.hosts.iter().map(|(_, address)| address.as_str()).collect();
        self.settings.insert("SIESTA_SANDBOX_HOSTS".into(), addresses.join(","));
        Ok(())
    }

    pub async fn start_host(&self, number: usize, port: u16) -> Result<(Process, String)> {
        let mut host = self.spawn_apart(&format!("host-{number}"), &["sandbox-host", "--port", &port.to_string()])?;
        host.wait_for_output("sandbox host is at").await?;
        Ok((host, format!("127.0.0.1:{port}")))
    }

    /// Starts `siesta up`, on the same port if it has run before.
    pub async fn start_up(&mut self) -> Result<()> {
        self.serve(&["up", "--no-open"], "Temporal UI").await
    }

    pub async fn start_services(&mut self) -> Result<()> {
        // After a power cut these still name the last services, which would be taken for outside ones.
        if self.has_started_services {
            self.settings.retain(|name, _| name != "SIESTA_DATABASE_URL" && name != "TEMPORAL_ADDRESS");
        }
        self.has_started_services = true;
        let services = self.services.insert(self.spawn(&["services"])?);
        services.wait_for_output("SIESTA_TEMPORAL_UI").await?;
        for (setting, key) in [("SIESTA_DATABASE_URL", "databaseUrl"), ("TEMPORAL_ADDRESS", "temporalAddress")] {
            self.settings.insert(setting.into(), self.address(key)?);
        }
        Ok(())
    }

    /// The services, an API and some workers.
    pub async fn start_roles(&mut self, workers: usize) -> Result<()> {
        if self.share.is_none() {
            self.start_services().await?;
        }
        self.start_api().await?;
        for _ in 0..workers {
            self.start_worker().await?;
        }
        Ok(())
    }

    pub async fn start_api(&mut self) -> Result<()> {
        self.serve(&["api"], "API is at").await?;
        self.settings.insert("SIESTA_PREVIEW_URL".into(), self.api.url.replace("127.0.0.1", "localhost"));
        Ok(())
    }

    pub async fn start_worker(&mut self) -> Result<()> {
        let worker = self.spawn(&["worker"])?;
        self.workers.push_mut(worker).wait_for_output("taking jobs").await
    }

    pub async fn kill_workers(&mut self) -> Result<()> {
        for mut worker in std::mem::take(&mut self.workers) {
            worker.signal(Signal::SIGKILL);
            worker.wait().await?;
        }
        Ok(())
    }

    /// The call hosts that workers have started for themselves, and that are still there.
    pub fn call_hosts(&self) -> Vec<Pid> {
        let named = processes_mentioning(self.folder.0.path()).into_iter();
        named.filter(|(_, command)| command.contains("own-call-host")).map(|(pid, _)| pid).collect()
    }

    /// Kills those, and so loses every model call in flight.
    pub async fn kill_call_hosts(&self) -> Result<()> {
        process::kill_at_once(|| self.call_hosts()).await
    }

    /// Kills every process of the stack in the same instant, sandboxes included, and leaves its files as they are.
    /// Any `start_…` may follow. Unlike a real power cut, it spares what the kernel has not yet written to the disk.
    pub async fn cut_power(&mut self) -> Result<()> {
        let mut own: Vec<Process> = self.workers.drain(..).chain(self.server.take()).collect();
        own.extend(self.hosts.drain(..).map(|(host, _)| host).chain(self.services.take()));
        let running: Vec<_> = own.iter_mut().filter_map(|own| own.status().is_none().then(|| own.pid())).collect();
        let named = || processes_mentioning(self.folder.0.path()).into_iter().map(|(pid, _)| pid);
        process::kill_at_once(|| named().chain(running.iter().copied()).collect()).await?;
        for process in &mut own {
            process.wait().await?;
        }
        Ok(())
    }

    async fn serve(&mut self, arguments: &[&str], ready: &str) -> Result<()> {
        let port = self.api.url.rsplit_once(':').map_or("0", |(_, port)| port);
        let server = self.server.insert(self.spawn(&[arguments, &["--port", port]].concat())?);
        server.wait_for_output(ready).await?;
        self.api.url = match arguments[0] {
            "up" => self.address("url")?,
            _ => server.url_after("API is at ").await?,
        };
        Ok(())
    }

    /// One of the addresses in `server.json`.
    pub fn address(&self, key: &str) -> Result<String> {
        let addresses: Value = serde_json::from_slice(&std::fs::read(self.data().join("server.json"))?)?;
        Ok(addresses[key].as_str().context("no such address")?.into())
    }

    /// The folder of the programs that Siesta installs, such as Node.
    pub async fn programs(&self) -> Result<PathBuf> {
        let setup = self.run(&["setup"]).await?;
        ensure!(setup.status.success(), "`siesta setup` failed: {}", String::from_utf8_lossy(&setup.stderr));
        Ok(String::from_utf8(setup.stdout)?.trim().into())
    }

    /// Temporal's own command line, as an operator would use it.
    pub async fn temporal(&self) -> Result<impl Fn(&[&str]) -> tokio::process::Command + use<>> {
        let program = self.programs().await?.join("temporal");
        let address = self.temporal_address()?;
        Ok(move |arguments: &[&str]| {
            let mut command = tokio::process::Command::new(&program);
            command.env_clear().env("HOME", "/").args(arguments).args(["--address", &address]).kill_on_drop(true);
            command
        })
    }

    /// Ends an embedded service at once, and keeps it from being restarted until `restore_services`.
    pub async fn take_down(&mut self, service: &str) -> Result<()> {
        let supervisor = self.services.as_mut().context("the services run apart only with the roles")?;
        let pid = eventually(service, || std::future::ready(supervisor.child_named(service))).await?;
        supervisor.signal(Signal::SIGSTOP);
        // SIGQUIT is Postgres's crash: it ends its own children too, and flushes nothing.
        let signal = if service == "postgres" { Signal::SIGQUIT } else { Signal::SIGKILL };
        // Repeated, as a shell's background job hands SIGQUIT down ignored, and Postgres may not have set it up yet.
        let is_dead = || {
            let _ = kill(pid, signal);
            std::fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default().is_empty().then_some(())
        };
        eventually("a service to end", || std::future::ready(is_dead())).await
    }

    pub fn delete_temporal_database(&self) {
        ["", "-wal", "-shm"]
            .iter()
            .for_each(|suffix| _ = std::fs::remove_file(self.data().join(format!("temporal.db{suffix}"))));
    }

    pub fn restore_services(&mut self) {
        self.services.iter_mut().for_each(|supervisor| supervisor.signal(Signal::SIGCONT));
    }

    pub fn set_store_reachable(&self, reachable: bool) -> Result<()> {
        let mode = std::os::unix::fs::PermissionsExt::from_mode(if reachable { 0o755 } else { 0o000 });
        Ok(std::fs::set_permissions(self.data().join("objects/projects"), mode)?)
    }

    /// Kills a session's sandbox behind Siesta's back, and returns whether it had one.
    pub fn kill_sandbox(&self, session: &str) -> bool {
        let is_its_keeper = |command: &str| command.contains("sandbox-keeper") && command.contains(session);
        let keepers =
            processes_mentioning(self.folder.0.path()).into_iter().filter(|(_, command)| is_its_keeper(command));
        keepers.filter(|(pid, _)| kill(*pid, Signal::SIGKILL).is_ok()).count() > 0
    }

    /// Takes away a sandbox's folder as well as its processes, as when its machine is gone. Returns whether there was one.
    pub async fn lose_sandbox(&self, session: &str) -> Result<bool> {
        let mut folders = std::fs::read_dir(self.data().join("sandboxes")).into_iter().flatten().flatten();
        let Some(folder) = folders.find(|folder| folder.file_name().to_string_lossy().contains(session)) else {
            return Ok(false);
        };
        let keepers = processes_mentioning(&self.path("data/sandboxes").join(folder.file_name()));
        // The folder goes first and in one step, or Siesta could start the sandbox again on what is left of it.
        let lost = self.data().join(format!("lost-{}", folder.file_name().display()));
        if keepers.is_empty() || std::fs::rename(folder.path(), &lost).is_err() {
            return Ok(false);
        }
        process::kill_at_once(|| keepers.iter().map(|(pid, _)| *pid).collect()).await?;
        let _ = std::fs::remove_dir_all(lost);
        Ok(true)
    }

    /// The names of the sandboxes that have a folder or a process.
    pub fn sandboxes(&self) -> Vec<String> {
        let folders = std::fs::read_dir(self.data().join("sandboxes"))
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.file_name().display().to_string());
        folders
            .chain(processes_mentioning(&self.path("data/sandboxes")).into_iter().map(|(_, command)| command))
            .collect()
    }

    /// The first process of each sandbox. Its command line names no folder, so it is known by its mounts.
    pub fn guests(&self) -> Vec<Pid> {
        let sandboxes = self.path("data/sandboxes").display().to_string();
        let is_ours = |pid: &Pid| {
            std::fs::read_to_string(format!("/proc/{pid}/mountinfo")).is_ok_and(|mounts| mounts.contains(&sandboxes))
        };
        processes_mentioning("sandbox-guest".as_ref()).into_iter().map(|(pid, _)| pid).filter(is_ours).collect()
    }

    /// Presses Ctrl-C, after which no process may remain.
    pub async fn stop_up(&mut self) -> Result<()> {
        let mut server = self.server.take().context("it is not running")?;
        nix::sys::signal::killpg(server.pid(), Signal::SIGINT)?;
        ensure!(server.wait().await?.success(), "it did not stop cleanly:\n{}", server.output());
        let left = processes_mentioning(&self.path("data"));
        ensure!(left.is_empty(), "processes were left behind: {left:?}");
        Ok(())
    }

    /// Copies what each process has printed, whole, to a folder that outlasts the stack.
    pub fn save_logs(&self, to: &Path) -> Result<()> {
        for folder in [self.path(""), self.data()] {
            for entry in std::fs::read_dir(folder)?.flatten() {
                if entry.path().extension().is_some_and(|extension| extension == "log") {
                    std::fs::copy(entry.path(), to.join(entry.file_name()))?;
                }
            }
        }
        Ok(())
    }

    /// The end of what each process has printed.
    pub fn logs(&self) -> String {
        let mut paths: Vec<_> =
            std::fs::read_dir(self.folder.0.path()).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        paths.sort();
        let read = |path: &PathBuf| {
            Some(format!("--- {}\n{}", path.display(), siesta_events::clip(&std::fs::read_to_string(path).ok()?, 6000)))
        };
        paths.iter().filter_map(read).collect()
    }
}
