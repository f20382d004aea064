//! Keeps the project's dev server running, whoever or whatever ends it.

use std::{
    collections::HashMap,
    fs,
    io::{self, Write},
    os::unix::fs::OpenOptionsExt,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use siesta_sandbox::{PREVIEW_PORT, PROBE_TIMEOUT, Scratch, front_page_status, proto::Probed, status_of};
use tokio::{net::TcpStream, sync::Notify, time::timeout};

use crate::{
    lock,
    processes::{EnvUpdate, Processes, end_group, end_group_and_wait, server_variables},
};

const ASSETS: &[(&str, &str)] = &[
    ("change-socket.mjs", include_str!("../assets/change-socket.mjs")),
    ("code-watch.mjs", include_str!("../assets/code-watch.mjs")),
    ("dev-server.mjs", include_str!("../assets/dev-server.mjs")),
    ("exit.mjs", include_str!("../assets/exit.mjs")),
    ("file-guard.mjs", include_str!("../assets/file-guard.mjs")),
    ("file-kinds.mjs", include_str!("../assets/file-kinds.mjs")),
    ("file-stamps.mjs", include_str!("../assets/file-stamps.mjs")),
    ("front.mjs", include_str!("../assets/front.mjs")),
    ("html-injection.mjs", include_str!("../assets/html-injection.mjs")),
    ("listeners.mjs", include_str!("../assets/listeners.mjs")),
    ("media-types.mjs", include_str!("../assets/media-types.mjs")),
    ("page.mjs", include_str!("../assets/page.mjs")),
    ("page-bridge.mjs", include_str!("../assets/page-bridge.mjs")),
    ("page-files.mjs", include_str!("../assets/page-files.mjs")),
    ("page-jsx.mjs", include_str!("../assets/page-jsx.mjs")),
    ("page-picker.mjs", include_str!("../assets/page-picker.mjs")),
    ("page-routes.mjs", include_str!("../assets/page-routes.mjs")),
    ("page-sources.mjs", include_str!("../assets/page-sources.mjs")),
    ("page-updates.mjs", include_str!("../assets/page-updates.mjs")),
    ("places.mjs", include_str!("../assets/places.mjs")),
    ("places-html.mjs", include_str!("../assets/places-html.mjs")),
    ("places-served.mjs", include_str!("../assets/places-served.mjs")),
    ("places-vite.mjs", include_str!("../assets/places-vite.mjs")),
    ("redirects.mjs", include_str!("../assets/redirects.mjs")),
    ("relay.mjs", include_str!("../assets/relay.mjs")),
    ("script-preload.mjs", include_str!("../assets/script-preload.mjs")),
    ("script-server.mjs", include_str!("../assets/script-server.mjs")),
    ("server-choice.mjs", include_str!("../assets/server-choice.mjs")),
    ("server-log.mjs", include_str!("../assets/server-log.mjs")),
    ("stack-frames.mjs", include_str!("../assets/stack-frames.mjs")),
    ("static-server.mjs", include_str!("../assets/static-server.mjs")),
    ("vite-address.mjs", include_str!("../assets/vite-address.mjs")),
    ("vite-server.mjs", include_str!("../assets/vite-server.mjs")),
];
const ASSETS_FOLDER: &str = "/tmp/.dev-server";
/// The launcher keeps this file until it has seen that the project's script runs no Vite without the file guard.
const UNVETTED: &str = "/tmp/.dev-server/unvetted";
const START_TIMEOUT: Duration = Duration::from_secs(40);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
const LOG_BYTES: usize = 4000;
/// The agent reads the server's output here, in `Scratch::Logs`. Past the limit, it begins again with its end.
const LOG_FILE: &str = "server.log";
const LOG_FILE_BYTES: u64 = 256 << 10;
/// The launcher exits with this to be started again on new code, which is no crash.
const CODE_CHANGED: i32 = 75;

pub struct DevServer {
    state: Mutex<State>,
    /// Notified when the server is wanted now, which cuts a backoff short.
    wanted: Notify,
}

#[derive(Default)]
struct State {
    enabled: bool,
    group: Option<Pid>,
    /// A server that has been killed still takes connections for a moment, and then drops them.
    is_ending: bool,
    /// It was started ahead of time on the template, and no project has asked for it yet.
    is_warm: bool,
    exits: u64,
    log: String,
    address: HashMap<String, String>,
}

impl DevServer {
    pub fn supervise(processes: Arc<Processes>) -> Arc<Self> {
        let server = Arc::new(Self { state: Mutex::default(), wanted: Notify::new() });
        tokio::spawn(server.clone().keep_running(processes));
        server
    }

    pub fn restart(&self) {
        let mut state = lock(&self.state);
        state.enabled = true;
        if let Some(group) = state.group {
            state.is_ending = true;
            end_group(group);
        }
        self.wanted.notify_one();
    }

    /// Takes a warm server as it is.
    pub fn start_or_restart(&self) {
        if !std::mem::take(&mut lock(&self.state).is_warm) {
            self.restart();
        }
    }

    /// Starts the server, and has it compile the template's page.
    pub async fn warm_up(&self) -> io::Result<()> {
        self.restart();
        for path in ["/", "/src/main.tsx"] {
            let request = format!("GET {path} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n");
            let connection = self.connect().await.ok_or(io::ErrorKind::ConnectionRefused)?;
            timeout(PROBE_TIMEOUT, status_of(&request, connection)).await??;
        }
        lock(&self.state).is_warm = true;
        Ok(())
    }

    /// Leaves the sandbox as if it had never been warm.
    pub async fn stop_if_warm(&self) {
        let group = {
            let mut state = lock(&self.state);
            if !std::mem::take(&mut state.is_warm) {
                return;
            }
            state.enabled = false;
            state.is_ending = state.group.is_some();
            state.group
        };
        if let Some(group) = group {
            end_group_and_wait(group).await;
        }
    }

    /// Keeps the server from being started again once it ends.
    pub fn disable(&self) {
        lock(&self.state).enabled = false;
    }

    /// Sets the variables that tell the server its address, from its next start. A warm one has not looked at them yet,
    /// and takes them at once.
    pub fn set_address(&self, address: HashMap<String, String>) -> EnvUpdate {
        let mut state = lock(&self.state);
        let before = std::mem::replace(&mut state.address, address.clone());
        let is_told = |launcher| tell_address(launcher, &address).is_ok();
        if before == address || (state.is_warm && state.group.is_some_and(is_told)) {
            EnvUpdate::Unchanged
        } else {
            EnvUpdate::Changed
        }
    }

    pub fn group(&self) -> Option<Pid> {
        lock(&self.state).group
    }

    pub fn log(&self) -> String {
        lock(&self.state).log.clone()
    }

    /// Connects to the server, waiting for it to listen. Gives up early once a start that began after the call has
    /// failed too.
    pub async fn connect(&self) -> Option<TcpStream> {
        let deadline = Instant::now() + START_TIMEOUT;
        let exits_before = lock(&self.state).exits;
        while Instant::now() < deadline && lock(&self.state).exits < exits_before + 2 {
            if !lock(&self.state).is_ending
                && let Ok(connection) = TcpStream::connect(("127.0.0.1", PREVIEW_PORT)).await
                && !fs::exists(UNVETTED).unwrap_or_default()
            {
                return connection.set_nodelay(true).ok().map(|()| connection);
            }
            if lock(&self.state).enabled {
                self.wanted.notify_waiters();
            }
            tokio::time::sleep(Duration::from_millis(25)).await;
        }
        None
    }

    pub async fn probe(&self) -> Probed {
        let ask = async {
            // A server that is restarting may accept a connection and then drop it.
            for _ in 0..5 {
                if let Ok(status) = front_page_status(self.connect().await?).await {
                    return Some(status);
                }
            }
            None
        };
        let status = timeout(PROBE_TIMEOUT, ask).await.ok().flatten();
        Probed { status: status.unwrap_or(0).into(), log: self.log() }
    }

    async fn keep_running(self: Arc<Self>, processes: Arc<Processes>) {
        let mut backoff = Duration::ZERO;
        loop {
            processes.unpaused().await;
            if !lock(&self.state).enabled {
                self.wanted.notified().await;
                continue;
            }
            let started = Instant::now();
            let logged_before = lock(&self.state).log.len();
            let exit_code = self.run_once(&processes).await;
            forget_repeat(&mut lock(&self.state).log, logged_before);
            if let Err(error) = &exit_code {
                self.append_log(&format!("the dev server could not be started: {error}\n"));
            }
            self.end_what_is_left().await;
            let crashing = started.elapsed() < Duration::from_secs(10) && exit_code.ok() != Some(CODE_CHANGED);
            backoff = if crashing { backoff * 2 } else { Duration::ZERO };
            backoff = backoff.clamp(Duration::from_millis(200), LONGEST_BACKOFF);
            let _ = timeout(backoff, self.wanted.notified()).await;
        }
    }

    /// The server may be the launcher's child, and so outlast it.
    async fn end_what_is_left(&self) {
        let group = {
            let mut state = lock(&self.state);
            state.is_ending = true;
            state.group.take()
        };
        if let Some(group) = group {
            end_group_and_wait(group).await;
        }
        let mut state = lock(&self.state);
        state.is_ending = false;
        state.exits += 1;
    }

    async fn run_once(&self, processes: &Processes) -> io::Result<i32> {
        fs::create_dir_all(ASSETS_FOLDER)?;
        for (name, source) in ASSETS {
            fs::write(format!("{ASSETS_FOLDER}/{name}"), source)?;
        }
        let mut env = server_variables(PREVIEW_PORT);
        env.insert("PREVIEW_PORT".into(), PREVIEW_PORT.to_string());
        env.insert("APP_URL".into(), format!("http://localhost:{PREVIEW_PORT}"));
        env.extend(lock(&self.state).address.clone());
        let mut child = processes.spawn(&format!("exec node {ASSETS_FOLDER}/dev-server.mjs"), &env)?;
        lock(&self.state).group = Some(child.pid);
        let (mut stdout, mut stderr) = (child.stdout, child.stderr);
        let exit_code = loop {
            tokio::select! {
                output = stdout.next() => self.append_log(&output.text),
                output = stderr.next() => self.append_log(&output.text),
                code = &mut child.exit_code => break code.unwrap_or(-1),
            }
        };
        self.append_log(&(stdout.drain().text + &stderr.drain().text));
        Ok(exit_code)
    }

    fn append_log(&self, text: &str) {
        let log = &mut lock(&self.state).log;
        log.push_str(text);
        log.drain(..log.ceil_char_boundary(log.len().saturating_sub(LOG_BYTES)));
        // A full disk must not stop the server.
        let _ = append_to_log_file(text, log);
    }
}

/// A server that cannot start says the same at each try, and once is enough for whoever reads the log.
fn forget_repeat(log: &mut String, last_run_began: usize) {
    if log.split_at_checked(last_run_began).is_some_and(|(before, last_run)| before.ends_with(last_run)) {
        log.truncate(last_run_began);
    }
}

fn tell_address(launcher: Pid, address: &HashMap<String, String>) -> io::Result<()> {
    fs::write(format!("{ASSETS_FOLDER}/address.json"), serde_json::to_vec(address)?)?;
    Ok(kill(launcher, Signal::SIGUSR2)?)
}

fn append_to_log_file(text: &str, end_of_log: &str) -> io::Result<()> {
    let folder = Scratch::Logs.path();
    fs::create_dir_all(&folder)?;
    let path = format!("{folder}/{LOG_FILE}");
    // A pipe in the file's place must not block the guest.
    let mut file = fs::File::options().append(true).create(true).custom_flags(nix::libc::O_NONBLOCK).open(path)?;
    if file.metadata()?.len() > LOG_FILE_BYTES {
        file.set_len(0)?;
        return file.write_all(end_of_log.as_bytes());
    }
    file.write_all(text.as_bytes())
}
