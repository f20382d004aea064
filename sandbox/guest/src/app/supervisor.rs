//! Keeps a live app's server running, and notices when it keeps crashing.

use std::{
    collections::HashMap,
    fs, io,
    net::SocketAddr,
    pin::pin,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use siesta_sandbox::{app::APP_PORT, proto::Launch};
use tokio::{sync::watch, time::timeout};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use super::{
    door::{Door, Server},
    listening,
    log::Log,
};
use crate::{
    lock,
    processes::{Processes, end_group, server_variables},
};

const PRELOAD: &str = "/tmp/.live-preload.cjs";
const START_TIMEOUT: Duration = Duration::from_secs(60);
/// This many exits within the window count as crashing. The window holds that many starts that time out.
const CRASHES: usize = 5;
const CRASH_WINDOW: Duration = Duration::from_secs(360);
const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const LONGEST_BACKOFF: Duration = Duration::from_secs(15);
const LAST_OUTPUT_BYTES: usize = 2000;

pub struct Supervisor {
    processes: Arc<Processes>,
    door: Door,
    log: Arc<Log>,
    running: Mutex<Option<(Arc<Run>, AbortOnDropHandle<()>)>>,
}

/// One launch, through all of its restarts.
struct Run {
    launch: Launch,
    processes: Arc<Processes>,
    door: Door,
    log: Arc<Log>,
    /// Where it listens, or why it last ended. It is `None` until either is known.
    outcome: watch::Sender<Option<Result<SocketAddr, String>>>,
    exits: Mutex<Vec<Instant>>,
    stopping: CancellationToken,
}

impl Supervisor {
    pub fn new(processes: Arc<Processes>, door: Door, log: Arc<Log>) -> Self {
        Self { processes, door, log, running: Mutex::default() }
    }

    pub fn launch_id(&self) -> String {
        self.run().map(|run| run.launch.id.clone()).unwrap_or_default()
    }

    pub fn is_crashing(&self) -> bool {
        self.run().is_some_and(|run| run.is_crashing())
    }

    /// Returns once the app has started, or with why it has not. It is kept running either way.
    pub async fn launch(&self, launch: Launch) -> Result<(), String> {
        let prove_for = launch.prove_ms.map(Duration::from_millis);
        let run = match self.run() {
            Some(run) if run.launch.id == launch.id => run,
            earlier => {
                if earlier.is_some() {
                    self.stop().await;
                }
                self.start(launch)
            }
        };
        let mut outcomes = run.outcome.subscribe();
        let outcome = outcomes.wait_for(Option::is_some).await.ok().and_then(|outcome| outcome.clone());
        let address = outcome.unwrap_or_else(|| Err("It was stopped.".into()))?;
        let Some(prove_for) = prove_for else { return Ok(()) };

        let status = listening::front_page(address).await;
        if timeout(prove_for, outcomes.changed()).await.is_ok()
            && let Some(Err(why)) = outcomes.borrow().clone()
        {
            return Err(why);
        }
        match status {
            Some(..500) => Ok(()),
            Some(status) => Err(format!("It answers {status} for its front page.")),
            None => Err("It does not answer for its front page.".into()),
        }
    }

    /// Asks every process to end, and kills those that do not.
    pub async fn stop(&self) {
        let running = lock(&self.running).take();
        if let Some((run, _)) = &running {
            run.stopping.cancel();
        }
        self.processes.terminate_all().await;
        drop(running);
        self.door.set_server(Server::Starting);
    }

    fn run(&self) -> Option<Arc<Run>> {
        lock(&self.running).as_ref().map(|(run, _)| run.clone())
    }

    fn start(&self, launch: Launch) -> Arc<Run> {
        let run = Arc::new(Run {
            launch,
            processes: self.processes.clone(),
            door: self.door.clone(),
            log: self.log.clone(),
            outcome: watch::Sender::new(None),
            exits: Mutex::default(),
            stopping: CancellationToken::new(),
        });
        let task = AbortOnDropHandle::new(tokio::spawn(run.clone().keep_running()));
        *lock(&self.running) = Some((run.clone(), task));
        run
    }
}

impl Run {
    fn is_crashing(&self) -> bool {
        let mut exits = lock(&self.exits);
        exits.retain(|at| at.elapsed() < CRASH_WINDOW);
        exits.len() >= CRASHES
    }

    async fn keep_running(self: Arc<Self>) {
        let mut backoff = FIRST_BACKOFF;
        while !self.stopping.is_cancelled() {
            let why = self.run_once().await.unwrap_or_else(|error| format!("It could not be started: {error}."));
            if self.stopping.is_cancelled() {
                return;
            }
            self.log.push(&why, true);
            lock(&self.exits).push(Instant::now());
            let had_listened = matches!(self.outcome.send_replace(Some(Err(why))), Some(Ok(_)));
            // One bad request must not keep the app from everyone else, so a server that had started is soon back.
            backoff = if had_listened { FIRST_BACKOFF } else { (backoff * 2).min(LONGEST_BACKOFF) };
            self.door.set_server(if !had_listened && self.is_crashing() { Server::Failing } else { Server::Starting });
            tokio::time::sleep(backoff).await;
        }
    }

    /// Returns why it ended, with the last that it printed.
    async fn run_once(&self) -> io::Result<String> {
        fs::write(PRELOAD, include_str!("../../assets/live-preload.cjs"))?;
        self.processes.unpaused().await;
        let started = Instant::now();
        // The keeper opens the workspace at each start. A write there would be acknowledged, and then not kept.
        let mut child = self.processes.spawn(&format!("chmod a-w .; {}", self.launch.command), &self.variables())?;
        let mut listening = pin!(timeout(START_TIMEOUT, listening::address()));
        let mut is_starting = true;
        let mut is_late = false;
        let mut last_output = String::new();
        let mut record = |text: &str, is_stderr| {
            self.log.output(text, is_stderr);
            last_output += text;
            last_output.drain(..last_output.ceil_char_boundary(last_output.len().saturating_sub(LAST_OUTPUT_BYTES)));
        };
        let code = loop {
            tokio::select! {
                output = child.stdout.next() => record(&output.text, false),
                output = child.stderr.next() => record(&output.text, true),
                code = &mut child.exit_code => break code.unwrap_or(-1),
                found = &mut listening, if is_starting => {
                    is_starting = false;
                    is_late = found.is_err();
                    match found {
                        Ok(address) => self.announce(address),
                        Err(_) => end_group(child.pid),
                    }
                }
            }
        };
        // When it is being stopped, what `npm start` has started is still writing its last.
        if !self.stopping.is_cancelled() {
            end_group(child.pid);
        }
        record(&child.stdout.drain().text, false);
        record(&child.stderr.drain().text, true);
        let ending = match self.processes.limit_passed_since(started) {
            _ if is_late => format!("The app did not listen on PORT within {} seconds.", START_TIMEOUT.as_secs()),
            Some(limit) => format!("The app was ended because {limit}."),
            None => format!("The app ended with exit code {code}."),
        };
        Ok(format!("{ending}\n{}", last_output.trim()))
    }

    fn announce(&self, address: SocketAddr) {
        self.door.set_server(Server::Listening(address));
        self.outcome.send_replace(Some(Ok(address)));
    }

    fn variables(&self) -> HashMap<String, String> {
        let mut variables = server_variables(APP_PORT);
        variables.insert("NODE_ENV".into(), "production".into());
        variables.insert("NODE_OPTIONS".into(), format!("--require={PRELOAD}"));
        variables.insert("NODE_COMPILE_CACHE".into(), "/tmp/.compile-cache".into());
        variables.extend(self.launch.env.clone());
        variables
    }
}
