//! Puts the parts together, and runs Temporal's worker on them.

use std::{path::PathBuf, sync::Arc, time::Duration};

use siesta_agent::models as providers;
use siesta_calls::CallHosts;
use siesta_commands::{Dispatcher, Queue, channels::Channels, live::LiveApps, remotes::Remotes};
use siesta_history::History;
use siesta_sandbox::{PreviewBase, SandboxProvider};
use siesta_store::{Feed, Sealer, Store, Topic, UserLimits};
use siesta_workflows::{
    AppWorkflow, JobWorkflow, Limits, MaintenanceWorkflow, PlanWorkflow, SweepWorkflow, TaskWorkflow,
};
use temporalio_sdk::{
    WorkerOptions,
    runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder},
};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use crate::{
    Result,
    auto_push::push_checkpoints,
    disk::DataDisk,
    folds::Folds,
    following::Following,
    journal::Journal,
    live::{AppRunner, AppSettings},
    maintenance::Maintainer,
    memory::{Memories, MemorySource},
    models::Models,
    notify::Notifier,
    reconciler::Reconciler,
    registration::Registered,
    releases::Releases,
    sandboxes::{self, Sandboxes},
    steps::StepRunner,
    workspaces::Workspaces,
};

/// How long a workflow waits for the worker that last ran it, before any other may.
const STICKY_TIMEOUT: Duration = Duration::from_secs(1);
const OTHER_SLOTS: usize = 200;
/// The SDK's shutdown waits on Temporal, which may be gone.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(3);

/// The connections that a worker is made from.
pub struct Services {
    pub store: Store,
    pub history: Arc<History>,
    pub sandboxes: Arc<dyn SandboxProvider>,
    pub dispatcher: Dispatcher,
    pub call_hosts: CallHosts,
    pub channels: Channels,
    pub sealer: Sealer,
    pub remotes: Remotes,
    pub memories: Vec<Box<dyn MemorySource>>,
}

pub struct Settings {
    pub limits: Limits,
    pub models: providers::Models,
    pub stream_limits: providers::StreamLimits,
    pub previews: PreviewBase,
    /// Where browsers find Siesta, for the link from a workflow to its workspace.
    pub public_url: String,
    pub data_folder: PathBuf,
    pub max_sandboxes: u32,
    pub user_limits: UserLimits,
    /// How many regular activities this worker runs at once, and how many model calls it follows.
    pub slots: usize,
    pub idle_after: Duration,
    pub sweep_every: Duration,
    pub apps: AppSettings,
}

pub struct Worker {
    store: Store,
    dispatcher: Dispatcher,
    steps: Arc<StepRunner>,
    sandboxes: Arc<Sandboxes>,
    maintainer: Arc<Maintainer>,
    apps: Arc<AppRunner>,
    queue: Queue,
    remotes: Remotes,
    notifier: Arc<Notifier>,
    slots: usize,
    sweep_every: Duration,
}

impl Worker {
    pub async fn new(services: Services, settings: Settings) -> Result<Self> {
        let Services {
            store,
            history,
            sandboxes: provider,
            dispatcher,
            call_hosts,
            channels,
            sealer,
            remotes,
            memories,
        } = services;
        let Settings { limits, previews, user_limits, .. } = settings;
        call_hosts.start().await?;
        let public_url = settings.public_url.trim_end_matches('/').to_owned();
        let notifier = Notifier { channels, mailer: settings.apps.mailer.clone(), public_url: public_url.clone() };
        let folds = Folds::new(store.clone());
        let disk = DataDisk(settings.data_folder);
        let cancels = Feed::start(store.clone(), Topic::Cancels).await?;
        let workspaces = Workspaces::new(
            store.clone(),
            history.clone(),
            sealer.clone(),
            folds.clone(),
            disk.clone(),
            previews.clone(),
        );
        let live_apps = LiveApps { store: store.clone(), dispatcher: dispatcher.clone(), sandboxes: provider.clone() };
        let apps = Arc::new(AppRunner {
            apps: live_apps.clone(),
            store: store.clone(),
            history: history.clone(),
            provider: provider.clone(),
            sealer: sealer.clone(),
            previews: previews.clone(),
            disk: disk.clone(),
            settings: settings.apps,
            outage: limits.outage,
        });
        let sandbox_settings = sandboxes::Settings {
            previews: previews.clone(),
            disk: disk.clone(),
            max_sandboxes: settings.max_sandboxes,
            max_per_user: user_limits.sandboxes,
        };
        let sandboxes =
            Sandboxes::new(store.clone(), provider.clone(), folds.clone(), workspaces.clone(), sandbox_settings);
        let steps = StepRunner {
            journal: Journal::new(store.clone(), folds.clone(), cancels, limits.clone(), previews),
            sandboxes: sandboxes.clone(),
            workspaces,
            models: Models::new(
                store.clone(),
                sealer,
                settings.models,
                call_hosts,
                settings.stream_limits,
                limits.clone(),
                user_limits,
            ),
            memories: Memories(memories),
            releases: Releases(live_apps),
            folds,
            limits,
            disk,
            dispatcher: dispatcher.clone(),
            public_url,
        };
        let maintainer = Maintainer {
            store: store.clone(),
            history,
            provider,
            sandboxes: sandboxes.clone(),
            apps: apps.clone(),
            idle_after: settings.idle_after,
        };
        Ok(Self {
            queue: Queue::new(store.clone(), dispatcher.clone(), user_limits),
            store,
            dispatcher,
            steps: Arc::new(steps),
            sandboxes,
            maintainer: Arc::new(maintainer),
            apps,
            remotes,
            notifier: Arc::new(notifier),
            slots: settings.slots,
            sweep_every: settings.sweep_every,
        })
    }

    /// Works until `stop`. It then takes nothing new, and returns when what it has is done. At `out_of_time`, whatever
    /// is still running is left to the next worker.
    pub async fn run(&self, stop: CancellationToken, out_of_time: CancellationToken) -> anyhow::Result<()> {
        let slots = FixedSizeSlotSupplier::new;
        let tuner = TunerHolder::builder()
            .activity_task_slot_supplier(slots(self.slots))
            .workflow_task_slot_supplier(slots(OTHER_SLOTS))
            .local_activity_task_slot_supplier(slots(OTHER_SLOTS))
            .nexus_task_slot_supplier(slots(1))
            .build();
        let following = Following::new(self.steps.clone(), self.slots, out_of_time.clone());
        let activities = Registered {
            following: following.clone(),
            steps: self.steps.clone(),
            maintainer: self.maintainer.clone(),
            apps: self.apps.clone(),
            queue: self.queue.clone(),
            out_of_time: out_of_time.clone(),
        };
        let options = WorkerOptions::new(&self.dispatcher.task_queue)
            .register_workflow::<JobWorkflow>()?
            .register_workflow::<PlanWorkflow>()?
            .register_workflow::<MaintenanceWorkflow>()?
            .register_workflow::<SweepWorkflow>()?
            .register_workflow::<AppWorkflow>()?
            .register_workflow::<TaskWorkflow>()?
            .register_activities(activities)
            .tuner(tuner)
            .sticky_queue_schedule_to_start_timeout(STICKY_TIMEOUT)
            .max_heartbeat_throttle_interval(Duration::from_secs(1))
            .build();
        let sdk = temporalio_sdk::Runtime::from_current_tokio(Default::default())?;
        let mut worker = temporalio_sdk::Worker::new(&sdk, self.dispatcher.client.clone(), options)?;
        let shut_down = worker.shutdown_handle();

        let reconciler =
            Reconciler::new(self.store.clone(), self.dispatcher.clone(), self.apps.clone(), self.sweep_every);
        let reconciling = AbortOnDropHandle::new(tokio::spawn(reconciler.run()));
        let _saving = AbortOnDropHandle::new(tokio::spawn(self.sandboxes.clone().save_on_a_timer()));
        let _pushing = AbortOnDropHandle::new(tokio::spawn(push_checkpoints(self.remotes.clone())));
        let _notifying = AbortOnDropHandle::new(tokio::spawn(self.notifier.clone().run()));
        let _forgetting = AbortOnDropHandle::new(tokio::spawn(self.steps.folds.clone().forget_unused()));
        let provider = self.maintainer.provider.clone();
        let warming =
            tokio::spawn(stop.clone().run_until_cancelled_owned(async move { provider.keep_one_warm().await }));
        let warming = AbortOnDropHandle::new(warming);
        let watcher = uuid::Uuid::new_v4();
        let watching = AbortOnDropHandle::new(tokio::spawn(self.apps.clone().watch_apps(watcher)));
        let drain = async {
            stop.cancelled().await;
            drop(reconciling);
            shut_down();
            out_of_time.cancelled().await;
            tokio::time::sleep(SHUTDOWN_TIMEOUT).await;
        };
        let ran = tokio::select! {
            ran = async {
                let ran = worker.run().await;
                if ran.is_ok() {
                    following.drain().await;
                }
                ran
            } => ran,
            () = drain => Ok(()),
        };
        drop((watching, warming));
        self.maintainer.provider.discard_warm().await;
        self.steps.models.hosts.stop().await;
        // If Postgres does not answer, the leases lapse by themselves.
        let _ = tokio::time::timeout(SHUTDOWN_TIMEOUT, self.store.stop_watching_apps(watcher)).await;
        Ok(ran?)
    }

    /// Call this for a clean stop, once the worker has drained. A sandbox that cannot be saved is left running.
    pub async fn put_all_away(&self) -> Result<()> {
        self.maintainer.put_all_away().await
    }
}
