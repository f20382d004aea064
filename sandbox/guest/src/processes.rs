//! Starting, reaping and ending processes. As pid 1 the guest inherits every orphan, so one reaper waits for all.

use std::{
    collections::HashMap,
    fs, io,
    os::unix::process::CommandExt,
    process::{Command, Stdio},
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use nix::{
    sys::{
        signal::{Signal, kill, killpg},
        wait::{WaitPidFlag, WaitStatus, waitpid},
    },
    unistd::{Pid, getpgid},
};
use siesta_sandbox::{Redactor, WORKSPACE, app::DATA_FOLDER, proto};
use tokio::{
    process::{ChildStderr, ChildStdout},
    signal::unix::{SignalKind, signal},
    sync::{OwnedMutexGuard, oneshot},
};

use crate::{
    lock,
    pipe::{Pipe, Stream},
};

/// For the first process of a sandbox, this stands for all the others.
const EVERY_PROCESS: Pid = Pid::from_raw(-1);
const PAUSE_TIMEOUT: Duration = Duration::from_secs(5);
/// How long an app gets to write out what it holds in memory.
const TERMINATE_TIMEOUT: Duration = Duration::from_secs(3);
const POLL_EVERY: Duration = Duration::from_millis(2);
const MAX_FAILURE_BYTES: usize = 2000;

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// The most processes that may run, with each thread counted as one.
    pub processes: u64,
    pub memory_bytes: u64,
    pub file_bytes: u64,
}

pub struct Processes {
    limits: Limits,
    /// The app's environment values, which every command is given.
    env: Mutex<HashMap<String, String>>,
    redactor: Mutex<Redactor>,
    awaited: Mutex<HashMap<Pid, oneshot::Sender<i32>>>,
    last_limit_passed: Mutex<Option<(Instant, String)>>,
    pause: Arc<tokio::sync::Mutex<()>>,
}

/// Every process stands still until this is dropped.
pub struct Paused {
    _held: OwnedMutexGuard<()>,
}

impl Drop for Paused {
    fn drop(&mut self) {
        let _ = kill(EVERY_PROCESS, Signal::SIGCONT);
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EnvUpdate {
    Changed,
    Unchanged,
}

pub struct Child {
    /// The process, which leads a process group of its own.
    pub pid: Pid,
    pub stdout: Pipe<ChildStdout>,
    pub stderr: Pipe<ChildStderr>,
    pub exit_code: oneshot::Receiver<i32>,
}

impl Child {
    /// Waits for a command of the guest's own. If that fails, the error holds its exit code and what it printed.
    pub async fn succeed(mut self) -> Result<(), (i32, String)> {
        let mut printed = String::new();
        let code = loop {
            let output = tokio::select! {
                output = self.stdout.next() => output,
                output = self.stderr.next() => output,
                code = &mut self.exit_code => break code.unwrap_or(-1),
            };
            if printed.len() < MAX_FAILURE_BYTES {
                printed += &output.text;
            }
        };
        printed += &(self.stdout.drain().text + &self.stderr.drain().text);
        printed.truncate(printed.floor_char_boundary(MAX_FAILURE_BYTES));
        if code == 0 { Ok(()) } else { Err((code, printed.trim().into())) }
    }
}

impl Processes {
    pub fn start(limits: Limits) -> io::Result<Arc<Self>> {
        let processes = Arc::new(Self {
            limits,
            env: Mutex::default(),
            redactor: Mutex::default(),
            awaited: Mutex::default(),
            last_limit_passed: Mutex::default(),
            pause: Arc::default(),
        });
        let mut child_exits = signal(SignalKind::child())?;
        let reaper = processes.clone();
        tokio::spawn(async move {
            while child_exits.recv().await.is_some() {
                reaper.reap();
            }
        });
        Ok(processes)
    }

    /// Sets the app's environment values for the processes that start from now on.
    pub fn set_env(&self, proto::Env { values, former, .. }: proto::Env) -> EnvUpdate {
        let former: Vec<_> = former.into_iter().map(|former| (former.name, former.value)).collect();
        let mut env = lock(&self.env);
        *lock(&self.redactor) = Redactor::new(&values, &former);
        if *env == values {
            return EnvUpdate::Unchanged;
        }
        *env = values;
        EnvUpdate::Changed
    }

    /// Runs a shell command with no terminal and no input.
    pub fn spawn(&self, script: &str, env: &HashMap<String, String>) -> io::Result<Child> {
        // The shell sets the limits, and not the guest for itself, so the guest can still act once they are reached.
        let Limits { processes, file_bytes, .. } = self.limits;
        let limited = format!("ulimit -u {processes} -f {} -c 0; exec bash -c \"$0\"", file_bytes / 1024);
        let mut awaited = lock(&self.awaited);
        let values = lock(&self.env);
        let mut child = Command::new("bash")
            .args(["-c", &limited, script])
            .envs(values.iter().chain(env))
            .current_dir(WORKSPACE)
            .process_group(0)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let pid = Pid::from_raw(child.id() as i32);
        let (exited, exit_code) = oneshot::channel();
        awaited.insert(pid, exited);
        let (stdout, stderr) = child.stdout.take().zip(child.stderr.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        let stdout = Pipe::new(ChildStdout::from_std(stdout)?, Stream::Stdout, lock(&self.redactor).clone());
        let stderr = Pipe::new(ChildStderr::from_std(stderr)?, Stream::Stderr, lock(&self.redactor).clone());
        Ok(Child { pid, stdout, stderr, exit_code })
    }

    /// Runs a command of the guest's own to its end.
    pub async fn run(&self, script: &str, env: &HashMap<String, String>) -> io::Result<()> {
        self.unpaused().await;
        let ran = self.spawn(script, env)?.succeed().await;
        ran.map_err(|(code, printed)| io::Error::other(format!("{printed} (exit code {code})")))
    }

    /// Kills every process outside `spared_group`. What is started meanwhile is left alone: the next command may arrive
    /// while a large process is still dying.
    pub async fn end_all_but(&self, spared_group: Option<Pid>) {
        let earlier: Vec<Pid> = lock(&self.awaited).keys().copied().collect();
        let is_spared = |group: Pid| {
            Some(group) == spared_group || (lock(&self.awaited).contains_key(&group) && !earlier.contains(&group))
        };
        // Repeated, because a process may fork between being listed and being killed.
        for _ in 0..200 {
            let victims: Vec<_> =
                all().filter(|pid| getpgid(Some(*pid)).is_ok_and(|group| !is_spared(group))).collect();
            if victims.is_empty() {
                return;
            }
            for pid in victims {
                let _ = getpgid(Some(pid)).map(end_group);
                let _ = kill(pid, Signal::SIGKILL);
            }
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    }

    /// Asks every process to end, and kills those that do not.
    pub async fn terminate_all(&self) {
        // A pause would use up their time, and whatever started now would be ended with them.
        let _nothing_starts = self.pause.lock().await;
        let _ = kill(EVERY_PROCESS, Signal::SIGTERM);
        holds_within(TERMINATE_TIMEOUT, || all().next().is_none()).await;
        self.end_all_but(None).await;
    }

    pub async fn pause(&self) -> io::Result<Paused> {
        let paused = Paused { _held: self.pause.clone().lock_owned().await };
        let _ = kill(EVERY_PROCESS, Signal::SIGSTOP);
        if holds_within(PAUSE_TIMEOUT, || all().all(is_stopped)).await {
            Ok(paused)
        } else {
            Err(io::Error::other("the app's processes could not be paused"))
        }
    }

    /// Waits until the processes are neither paused nor being terminated. Call it before writing a file or starting a
    /// process.
    pub async fn unpaused(&self) {
        drop(self.pause.lock().await);
    }

    /// Notes why processes are about to be killed, for the command that they belong to.
    pub fn record_limit_passed(&self, limit: String) {
        *lock(&self.last_limit_passed) = Some((Instant::now(), limit));
    }

    pub fn limit_passed_since(&self, start: Instant) -> Option<String> {
        lock(&self.last_limit_passed).clone().filter(|(at, _)| *at >= start).map(|(_, limit)| limit)
    }

    fn reap(&self) {
        let mut awaited = lock(&self.awaited);
        loop {
            let (pid, code) = match waitpid(None, Some(WaitPidFlag::WNOHANG)) {
                Ok(WaitStatus::Exited(pid, code)) => (pid, code),
                Ok(WaitStatus::Signaled(pid, signal, _)) => (pid, 128 + signal as i32),
                _ => return,
            };
            if let Some(exited) = awaited.remove(&pid) {
                let _ = exited.send(code);
            }
        }
    }
}

/// What an app's server is told, in the preview and live.
pub fn server_variables(port: u16) -> HashMap<String, String> {
    let variables = [
        ("PORT", port.to_string()),
        ("HOST", "127.0.0.1".into()),
        ("DATA_DIR", format!("{WORKSPACE}/{DATA_FOLDER}")),
        ("BEHIND_PROXY", "1".into()),
        // Otherwise Node's `fetch` would not find the way to an approved host.
        ("NODE_USE_ENV_PROXY", "1".into()),
    ];
    variables.into_iter().map(|(name, value)| (name.into(), value)).collect()
}

async fn holds_within(timeout: Duration, holds: impl Fn() -> bool) -> bool {
    let deadline = Instant::now() + timeout;
    while !holds() {
        if Instant::now() > deadline {
            return false;
        }
        tokio::time::sleep(POLL_EVERY).await;
    }
    true
}

/// Whether each of its threads has stopped or ended. One in the middle of a write finishes that first.
fn is_stopped(pid: Pid) -> bool {
    fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten().all(|thread| {
        let stat = fs::read(thread.path().join("stat")).unwrap_or_default();
        // The state follows the name, which is in parentheses and may hold anything.
        let state = stat.iter().rposition(|byte| *byte == b')').and_then(|end| stat.get(end + 2));
        state.is_none_or(|state| b"TtZX".contains(state))
    })
}

pub fn end_group(leader: Pid) {
    // It may have ended by itself.
    let _ = killpg(leader, Signal::SIGKILL);
}

/// Returns once the group's processes are gone, and with them their sockets.
pub async fn end_group_and_wait(leader: Pid) {
    holds_within(PAUSE_TIMEOUT, || killpg(leader, Signal::SIGKILL).is_err()).await;
}

/// Every process in the sandbox but the guest.
pub fn all() -> impl Iterator<Item = Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).filter(|pid| *pid > 1).map(Pid::from_raw)
}
