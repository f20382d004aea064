//! What is done to a running Siesta. Every fault mends itself within seconds.

use std::{
    cell::{OnceCell, RefCell},
    sync::Arc,
    time::Duration,
};

use anyhow::Result;
use chrono::{DateTime, Utc};
use nix::sys::signal::Signal;
use tokio::{
    net::TcpStream,
    process::Command,
    sync::{Mutex, MutexGuard},
    time::sleep,
};
use tokio_util::sync::CancellationToken;

use super::{WORKERS, script::Outages};
use siesta_testkit::{Disk, Process, Session, Stack, eventually};

const OUTAGE: Duration = Duration::from_secs(3);
/// A freeze lasts longer than a lease, so that a worker is given up on and then comes back.
const FREEZE: Duration = Duration::from_secs(9);
const TEMPORAL_COMMAND_TIMEOUT: Duration = Duration::from_secs(20);
/// Each start of a program costs a fair part of a second, so one that fails is not repeated at once.
const RETRY_AFTER: Duration = Duration::from_millis(700);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Fault {
    KillOneWorker,
    KillAllWorkers,
    FreezeWorker,
    RollWorkers,
    KillApi,
    PostgresDown,
    TemporalDown,
    TemporalDatabaseDeleted,
    StoreDown,
    ResetWorkflow,
    TerminateWorkflow,
    KillSandbox,
    Cancel,
    PowerCut,
    FullDisk,
    ProviderDown,
    LoseSandbox,
    KillCallHosts,
}

impl Fault {
    /// How often this fault is chosen, relative to the others. Those that hold every job up for long come less often.
    pub(super) fn weight(self) -> usize {
        use Fault::*;
        match self {
            FreezeWorker | RollWorkers | TemporalDown | TemporalDatabaseDeleted => 1,
            KillAllWorkers | PostgresDown | PowerCut | FullDisk | LoseSandbox | Cancel | KillCallHosts => 2,
            ResetWorkflow | ProviderDown => 3,
            KillOneWorker | KillApi | StoreDown | TerminateWorkflow => 4,
            KillSandbox => 5,
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Injection {
    pub fault: Fault,
    pub session: String,
    pub began: DateTime<Utc>,
    /// This is `None` while the fault lasts.
    pub ended: Option<DateTime<Utc>>,
}

/// Whether a fault found anything to break.
#[derive(Clone, Copy, PartialEq)]
pub enum Impact {
    Hit,
    Missed,
}

impl Impact {
    fn hit_if(has_hit: bool) -> Self {
        if has_hit { Self::Hit } else { Self::Missed }
    }
}

/// The job that a fault is aimed at.
pub struct Target<'a> {
    pub session: &'a Session,
    pub job_id: &'a str,
    pub job_number: usize,
    pub ended: &'a CancellationToken,
    /// Whether the fault would now meet what it is aimed at. This is asked at the last moment, as a fault may have had
    /// to wait for another.
    pub is_exposed: &'a dyn Fn() -> bool,
}

type TemporalCommand = Box<dyn Fn(&[&str]) -> Command>;

pub struct Injector {
    pub stack: Mutex<Stack>,
    /// The live app's sandbox, which is killed or lost whenever a job's is.
    pub live_sandbox: OnceCell<String>,
    pub live_losses: RefCell<Vec<DateTime<Utc>>>,
    // Faults overlap, but not two on the same thing. Locks are taken in this order, and the stack's last.
    workers: Mutex<()>,
    api: Mutex<()>,
    services: Mutex<()>,
    store: Mutex<()>,
    disk: Mutex<Option<Arc<Disk>>>,
    temporal: Mutex<TemporalCommand>,
    provider: Outages,
}

impl Injector {
    pub async fn new(stack: Stack, provider: Outages) -> Result<Self> {
        Ok(Self {
            live_sandbox: OnceCell::new(),
            live_losses: RefCell::default(),
            workers: Mutex::default(),
            api: Mutex::default(),
            services: Mutex::default(),
            store: Mutex::default(),
            disk: Mutex::new(stack.disk().ok().cloned()),
            temporal: Mutex::new(Box::new(stack.temporal().await?)),
            provider,
            stack: Mutex::new(stack),
        })
    }

    /// Restarts the workers so that the sandboxes they make from here on have no browser.
    pub async fn leave_out_browser(&self) -> Result<()> {
        let mut stack = self.stack.lock().await;
        stack.settings.insert("SIESTA_CHROMIUM".into(), "none".into());
        let old = std::mem::take(&mut stack.workers);
        drop(stack);
        self.replace_workers(old, Signal::SIGTERM).await
    }

    /// Injects a fault, and returns when it is over.
    pub async fn inject(&self, fault: Fault, target: &Target<'_>) -> Result<Impact> {
        let workflow = format!("job-{}", target.job_id);
        let impact = match fault {
            Fault::KillOneWorker => self.stop_workers(1, Signal::SIGKILL, target).await?,
            Fault::KillAllWorkers => self.stop_workers(WORKERS, Signal::SIGKILL, target).await?,
            Fault::RollWorkers => self.stop_workers(WORKERS, Signal::SIGTERM, target).await?,
            Fault::FreezeWorker => self.freeze_worker(target).await,
            Fault::KillApi => self.kill_api(target).await?,
            Fault::PostgresDown | Fault::TemporalDown | Fault::TemporalDatabaseDeleted => {
                self.take_service_down(fault, target).await?
            }
            Fault::StoreDown => self.take_store_down(target).await?,
            Fault::PowerCut => self.cut_power(target).await?,
            Fault::FullDisk => self.fill_disk(target).await?,
            Fault::KillCallHosts => match self.stack_if_exposed(target).await {
                Some(stack) => stack.kill_call_hosts().await.map(|()| Impact::Hit)?,
                None => Impact::Missed,
            },
            // The rest are done to one job or its sandbox.
            _ if !(target.is_exposed)() => Impact::Missed,
            Fault::KillSandbox => match self.stack_if_exposed(target).await {
                Some(stack) if stack.kill_sandbox(&target.session.id) => {
                    if let Some(live) = self.live_sandbox.get() {
                        stack.kill_sandbox(live);
                    }
                    Impact::Hit
                }
                _ => Impact::Missed,
            },
            Fault::LoseSandbox => match self.stack_if_exposed(target).await {
                Some(stack) if stack.lose_sandbox(&target.session.id).await? => {
                    if let Some(live) = self.live_sandbox.get()
                        && stack.lose_sandbox(live).await?
                    {
                        self.live_losses.borrow_mut().push(Utc::now());
                    }
                    Impact::Hit
                }
                _ => Impact::Missed,
            },
            _ if target.ended.is_cancelled() => Impact::Missed,
            Fault::ResetWorkflow => {
                let reset = ["workflow", "reset", "-w", &workflow, "--type", "LastWorkflowTask", "--reason", "chaos"];
                self.run_temporal(&reset).await
            }
            Fault::TerminateWorkflow => self.run_temporal(&["workflow", "terminate", "-w", &workflow]).await,
            Fault::ProviderDown => self.take_provider_down(target).await,
            Fault::Cancel => {
                let body = serde_json::json!({"jobId": target.job_id});
                let answer = target.session.post("/cancel", body).await;
                Impact::hit_if(answer.is_ok_and(|answer| answer.status < 300 && !answer.json["jobId"].is_null()))
            }
        };
        Ok(impact)
    }

    async fn stack_if_exposed(&self, target: &Target<'_>) -> Option<MutexGuard<'_, Stack>> {
        let stack = self.stack.lock().await;
        (target.is_exposed)().then_some(stack)
    }

    /// Replaces `count` workers. Killed ones go all at once, and others one after another, as in a rolling restart.
    async fn stop_workers(&self, count: usize, signal: Signal, target: &Target<'_>) -> Result<Impact> {
        let _exclusive = self.workers.lock().await;
        let Some(mut stack) = self.stack_if_exposed(target).await else { return Ok(Impact::Missed) };
        let mut old: Vec<_> = stack.workers.drain(..count).collect();
        drop(stack);
        if signal == Signal::SIGKILL {
            for worker in &mut old {
                worker.signal(signal);
            }
        }
        self.replace_workers(old, signal).await?;
        Ok(Impact::Hit)
    }

    async fn replace_workers(&self, old: Vec<Process>, signal: Signal) -> Result<()> {
        for mut worker in old {
            worker.signal(signal);
            worker.wait().await?;
            self.start_worker().await?;
        }
        Ok(())
    }

    async fn start_worker(&self) -> Result<()> {
        let worker = keep_trying("a worker", async || {
            let mut worker = self.stack.lock().await.spawn(&["worker"])?;
            worker.wait_for_output("taking jobs").await.map(|()| worker)
        });
        let worker = worker.await?;
        self.stack.lock().await.workers.push(worker);
        Ok(())
    }

    async fn start_api(&self) -> Result<()> {
        keep_trying("the API", async || self.stack.lock().await.start_api().await).await
    }

    async fn freeze_worker(&self, target: &Target<'_>) -> Impact {
        let _exclusive = self.workers.lock().await;
        let Some(mut stack) = self.stack_if_exposed(target).await else { return Impact::Missed };
        stack.workers[0].signal(Signal::SIGSTOP);
        drop(stack);
        sleep(FREEZE).await;
        self.stack.lock().await.workers[0].signal(Signal::SIGCONT);
        Impact::Hit
    }

    async fn kill_api(&self, target: &Target<'_>) -> Result<Impact> {
        let _exclusive = self.api.lock().await;
        let Some(mut api) = self.stack_if_exposed(target).await.and_then(|mut stack| stack.server.take()) else {
            return Ok(Impact::Missed);
        };
        api.signal(Signal::SIGKILL);
        api.wait().await?;
        let _services_up = self.services.lock().await;
        self.start_api().await?;
        Ok(Impact::Hit)
    }

    async fn take_service_down(&self, fault: Fault, target: &Target<'_>) -> Result<Impact> {
        let _exclusive = self.services.lock().await;
        let Some(mut stack) = self.stack_if_exposed(target).await else { return Ok(Impact::Missed) };
        stack.take_down(if fault == Fault::PostgresDown { "postgres" } else { "temporal" }).await?;
        if fault == Fault::TemporalDatabaseDeleted {
            stack.delete_temporal_database();
        }
        let address = stack.address("temporalAddress")?;
        drop(stack);
        sleep(OUTAGE).await;
        self.stack.lock().await.restore_services();
        eventually("Temporal", || async { TcpStream::connect(&address).await.ok() }).await?;
        Ok(Impact::Hit)
    }

    async fn take_store_down(&self, target: &Target<'_>) -> Result<Impact> {
        let _exclusive = self.store.lock().await;
        let Some(stack) = self.stack_if_exposed(target).await else { return Ok(Impact::Missed) };
        stack.set_store_reachable(false)?;
        drop(stack);
        sleep(OUTAGE).await;
        self.stack.lock().await.set_store_reachable(true)?;
        Ok(Impact::Hit)
    }

    async fn cut_power(&self, target: &Target<'_>) -> Result<Impact> {
        let _exclusive = (self.workers.lock().await, self.api.lock().await, self.services.lock().await);
        let Some(mut stack) = self.stack_if_exposed(target).await else { return Ok(Impact::Missed) };
        stack.cut_power().await?;
        drop(stack);
        keep_trying("the services", async || self.stack.lock().await.start_services().await).await?;
        let temporal = self.stack.lock().await.temporal().await?;
        *self.temporal.lock().await = Box::new(temporal);
        let workers = futures_util::future::try_join_all((0..WORKERS).map(|_| self.start_worker()));
        tokio::try_join!(workers, self.start_api())?;
        Ok(Impact::Hit)
    }

    /// Fills the disk for a while. It does not lock the stack, which may be held by a start that needs room.
    async fn fill_disk(&self, target: &Target<'_>) -> Result<Impact> {
        let disk = self.disk.lock().await;
        let Some(disk) = disk.as_ref() else { return Ok(Impact::Missed) };
        if !(target.is_exposed)() {
            return Ok(Impact::Missed);
        }
        disk.fill()?;
        sleep(OUTAGE).await;
        disk.free()?;
        Ok(Impact::Hit)
    }

    async fn take_provider_down(&self, target: &Target<'_>) -> Impact {
        self.provider.begin(target.job_number);
        while !self.provider.is_over(target.job_number) && !target.ended.is_cancelled() {
            sleep(Duration::from_millis(50)).await;
        }
        Impact::hit_if(self.provider.has_refused(target.job_number))
    }

    async fn run_temporal(&self, arguments: &[&str]) -> Impact {
        let mut command = (self.temporal.lock().await)(arguments);
        let done = tokio::time::timeout(TEMPORAL_COMMAND_TIMEOUT, command.output()).await;
        let has_worked = matches!(done, Ok(Ok(output)) if output.status.success());
        if !has_worked {
            sleep(RETRY_AFTER).await;
        }
        Impact::hit_if(has_worked)
    }
}

/// Repeats a start until it works, as a supervisor would. A role that starts during an outage exits.
async fn keep_trying<T>(what: &str, start: impl AsyncFn() -> Result<T>) -> Result<T> {
    let try_once = || async {
        let started = start().await.ok();
        if started.is_none() {
            sleep(RETRY_AFTER).await;
        }
        started
    };
    eventually(what, try_once).await
}
