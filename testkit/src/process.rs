//! One child process, with its output in a file.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    net::TcpListener,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
    sync::{
        LazyLock,
        atomic::{AtomicU16, Ordering},
    },
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};

use crate::eventually;

const STOP_TIMEOUT: Duration = Duration::from_secs(30);

/// These are named one by one, so that no model key or address of the developer's reaches the server.
const INHERITED: &[&str] = &[
    "PATH",
    "HOME",
    "XDG_CACHE_HOME",
    "SIESTA_CACHE_DIR",
    "SIESTA_CHROMIUM",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
    "npm_config_registry",
];

pub struct Process {
    child: Child,
    log: PathBuf,
}

impl Process {
    pub fn spawn(command: &mut Command, log: PathBuf) -> Result<Self> {
        let output = File::create(&log)?;
        let child = command.process_group(0).stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output).spawn()?;
        Ok(Self { child, log })
    }

    pub fn pid(&self) -> Pid {
        Pid::from_raw(self.child.id() as i32)
    }

    pub fn output(&self) -> String {
        fs::read_to_string(&self.log).unwrap_or_default()
    }

    /// Does nothing once it has been seen to end, when its id may be another's.
    pub fn signal(&mut self, signal: Signal) {
        if self.status().is_none() {
            let _ = kill(self.pid(), signal);
        }
    }

    pub fn status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok().flatten()
    }

    pub async fn wait(&mut self) -> Result<ExitStatus> {
        eventually("a process to end", || std::future::ready(self.status())).await
    }

    /// It is an error, with the output so far, if the process ends first.
    pub async fn wait_for_output(&mut self, text: &str) -> Result<()> {
        let mut has_settled = || (self.output().contains(text) || self.status().is_some()).then_some(());
        eventually(text, || std::future::ready(has_settled())).await?;
        anyhow::ensure!(self.output().contains(text), "it ended, having printed:\n{}", self.output());
        Ok(())
    }

    /// The first loopback address that it prints after `words`.
    pub async fn url_after(&mut self, words: &str) -> Result<String> {
        let start = format!("{words}http://127.0.0.1:");
        self.wait_for_output(&start).await?;
        let output = self.output();
        let port = output.split(&start).nth(1).and_then(|rest| rest.split(|c: char| !c.is_ascii_digit()).next());
        Ok(format!("http://127.0.0.1:{}", port.unwrap_or_default()))
    }

    pub fn child_named(&self, name: &str) -> Option<Pid> {
        let is_named =
            |pid: &Pid| fs::read_to_string(format!("/proc/{pid}/comm")).is_ok_and(|comm| comm.trim() == name);
        children_of(self.pid()).into_iter().find(is_named)
    }
}

pub fn inherited_environment() -> impl Iterator<Item = (&'static str, std::ffi::OsString)> {
    INHERITED.iter().filter_map(|name| Some((*name, std::env::var_os(name)?)))
}

pub fn children_of(parent: Pid) -> Vec<Pid> {
    let threads = fs::read_dir(format!("/proc/{parent}/task")).into_iter().flatten().flatten();
    let children: String =
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
    children.split_whitespace().filter_map(|pid| pid.parse().ok()).map(Pid::from_raw).collect()
}

/// Kills the processes that `find` names, and all that descend from them. All are frozen first, so that none sees
/// another end, or starts a new one.
pub async fn kill_at_once(find: impl Fn() -> Vec<Pid>) -> Result<()> {
    let mut frozen = BTreeSet::new();
    loop {
        let known = frozen.len();
        let mut found = find();
        found.extend(frozen.iter().copied().flat_map(children_of));
        while let Some(pid) = found.pop() {
            if frozen.insert(pid) {
                let _ = kill(pid, Signal::SIGSTOP);
                found.extend(children_of(pid));
            }
        }
        if frozen.len() == known {
            break;
        }
    }
    for pid in &frozen {
        let _ = kill(*pid, Signal::SIGKILL);
    }
    let deadline = Instant::now() + STOP_TIMEOUT;
    while let Some(pid) = frozen.first() {
        if has_ended(pid) {
            frozen.pop_first();
            continue;
        }
        ensure!(Instant::now() < deadline, "a killed process has not ended: {}", read_proc(*pid, "stat"));
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    Ok(())
}

fn read_proc(pid: Pid, file: &str) -> String {
    fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap_or_default()
}

/// It may be a zombie still, but its last thread has let go of its files and ports.
fn has_ended(pid: &Pid) -> bool {
    let status = read_proc(*pid, "status");
    status.is_empty() || (status.contains("State:\tZ") && status.contains("Threads:\t1\n"))
}

impl Drop for Process {
    fn drop(&mut self) {
        let deadline = Instant::now() + STOP_TIMEOUT;
        self.signal(Signal::SIGCONT);
        // Repeated, because Siesta takes a second one to mean that it should not wait for calls in flight.
        while self.status().is_none() {
            self.signal(if Instant::now() < deadline { Signal::SIGINT } else { Signal::SIGKILL });
            std::thread::sleep(Duration::from_millis(50));
        }
    }
}

/// The live processes whose command line names this folder, with that command line.
pub fn processes_mentioning(folder: &Path) -> Vec<(Pid, String)> {
    let describe = |entry: fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?);
        let mut command = String::from_utf8_lossy(&fs::read(entry.path().join("cmdline")).ok()?).replace('\0', " ");
        // A sandbox that was kept warm has moved since its keeper started.
        if command.contains("sandbox-keeper") {
            command += &fs::read_link(entry.path().join("cwd")).unwrap_or_default().to_string_lossy();
        }
        command.contains(folder.to_str()?).then_some((pid, command))
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(describe).collect()
}

/// A port for a program that must be told one. It is outside the ranges of outgoing connections and of the embedded
/// services, so nothing takes it meanwhile.
pub fn free_port() -> Result<u16> {
    static TRIED: LazyLock<AtomicU16> = LazyLock::new(|| AtomicU16::new(rand::random_range(0..4000)));
    let next = || 61_000 + TRIED.fetch_add(1, Ordering::Relaxed) % 4000;
    let is_free = |port: &u16| TcpListener::bind(("127.0.0.1", *port)).is_ok();
    std::iter::repeat_with(next).take(4000).find(is_free).context("no port is free")
}
