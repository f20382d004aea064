//! What is done to a running Siesta. Every fault mends itself within seconds.

use std::time::Duration;

use anyhow::Result;
use nix::sys::signal::Signal;
use tokio::{process::Command, sync::Mutex, time::sleep};

use super::WORKERS;
use crate::{Session, Stack, eventually};

const OUTAGE: Duration = Duration::from_secs(4);
/// Longer than a lease, so that a worker is given up on and then comes back.
const FREEZE: Duration = Duration::from_secs(9);
const OPERATOR_PATIENCE: Duration = Duration::from_secs(20);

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
}

type TemporalCommand = Box<dyn Fn(&[&str]) -> Command>;

pub struct Saboteur {
    stack: Mutex<Stack>,
    // Faults overlap, but not two on the same thing.
    workers: Mutex<()>,
    services: Mutex<()>,
    store: Mutex<()>,
    api: Mutex<()>,
    temporal: TemporalCommand,
}

impl Saboteur {
    pub async fn new(stack: Stack) -> Result<Self> {
        let temporal = Box::new(stack.temporal().await?);
        let free = Mutex::default;
        Ok(Self { stack: Mutex::new(stack), workers: free(), services: free(), store: free(), api: free(), temporal })
    }

    pub fn into_stack(self) -> Stack {
        self.stack.into_inner()
    }

    /// Returns when the fault is over. False if there was nothing to do it to.
    pub async fn inject(&self, fault: Fault, session: &Session, job: &str) -> Result<bool> {
        let workflow = format!("job-{job}");
        match fault {
            Fault::KillOneWorker => self.replace_workers(1, Signal::SIGKILL).await?,
            Fault::KillAllWorkers => self.replace_workers(WORKERS, Signal::SIGKILL).await?,
            Fault::RollWorkers => {
                for _ in 0..WORKERS {
                    self.replace_workers(1, Signal::SIGTERM).await?;
                }
            }
            Fault::FreezeWorker => {
                let _turn = self.workers.lock().await;
                self.stack.lock().await.workers[0].signal(Signal::SIGSTOP);
                sleep(FREEZE).await;
                self.stack.lock().await.workers[0].signal(Signal::SIGCONT);
            }
            Fault::KillApi => {
                let _turn = self.api.lock().await;
                if let Some(mut api) = self.stack.lock().await.server.take() {
                    api.signal(Signal::SIGKILL);
                    api.wait().await?;
                }
                let _services_up = self.services.lock().await;
                eventually("the API", || async { self.stack.lock().await.start_api().await.ok() }).await?;
            }
            Fault::PostgresDown => self.outage("postgres", false).await?,
            Fault::TemporalDown => self.outage("temporal", false).await?,
            Fault::TemporalDatabaseDeleted => self.outage("temporal", true).await?,
            Fault::StoreDown => {
                let _turn = self.store.lock().await;
                self.stack.lock().await.set_store_reachable(false)?;
                sleep(OUTAGE).await;
                self.stack.lock().await.set_store_reachable(true)?;
            }
            Fault::ResetWorkflow => {
                return self
                    .operate(&["workflow", "reset", "-w", &workflow, "--type", "LastWorkflowTask", "--reason", "chaos"])
                    .await;
            }
            Fault::TerminateWorkflow => return self.operate(&["workflow", "terminate", "-w", &workflow]).await,
            Fault::KillSandbox => return Ok(self.stack.lock().await.kill_sandbox(&session.id)),
            Fault::Cancel => {
                let body = serde_json::json!({"jobId": job});
                let cancel =
                    || async { session.api.post(&session.path("/cancel"), body.clone()).await.ok()?.ok().ok() };
                return Ok(!eventually("a cancel", cancel).await?["jobId"].is_null());
            }
        }
        Ok(true)
    }

    async fn replace_workers(&self, count: usize, signal: Signal) -> Result<()> {
        let _turn = self.workers.lock().await;
        let mut old: Vec<_> = self.stack.lock().await.workers.drain(..count).collect();
        old.iter_mut().for_each(|worker| worker.signal(signal));
        for worker in &mut old {
            worker.wait().await?;
            // A worker that starts during an outage exits, and is started again, as a supervisor would.
            let start = || async {
                let mut worker = self.stack.lock().await.spawn(&["worker"]).ok()?;
                worker.wait_for_output("taking jobs").await.ok().map(|()| worker)
            };
            let new = eventually("a worker", start).await?;
            self.stack.lock().await.workers.push(new);
        }
        Ok(())
    }

    async fn outage(&self, service: &str, delete_database: bool) -> Result<()> {
        let _turn = self.services.lock().await;
        self.stack.lock().await.take_down(service).await?;
        if delete_database {
            self.stack.lock().await.delete_temporal_database();
        }
        sleep(OUTAGE).await;
        self.stack.lock().await.restore_services();
        let is_back = || async {
            self.operate(&["operator", "namespace", "describe", "-n", "default"]).await.ok()?.then_some(())
        };
        eventually("Temporal", is_back).await
    }

    async fn operate(&self, arguments: &[&str]) -> Result<bool> {
        let done = tokio::time::timeout(OPERATOR_PATIENCE, (self.temporal)(arguments).output()).await;
        Ok(done.ok().transpose()?.is_some_and(|output| output.status.success()))
    }
}
