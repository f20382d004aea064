//! The worker role: Temporal's worker, and beside it the loop that makes the log enough.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use siesta_events::JobId;
use siesta_store::{JobState, OpenJob};
use siesta_telemetry::metrics::METRICS;
use siesta_workflows::{ErrandWorkflow, JobAddress, JobWorkflow, SweepWorkflow};
use temporalio_sdk::{
    Worker, WorkerOptions,
    runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder},
};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use crate::{Runtime, registration::Registered};

const RECONCILE_EVERY: Duration = Duration::from_secs(3);
const CHECK_SCHEDULE_EVERY: Duration = Duration::from_secs(10);
/// How long a workflow waits for the worker that last ran it, before any other may.
const STICKY_TIMEOUT: Duration = Duration::from_secs(1);
const OTHER_SLOTS: usize = 200;
/// The SDK's shutdown waits on Temporal, which may be gone.
const LAST_WORDS: Duration = Duration::from_secs(3);

/// Works until `stop`. It then takes nothing new, and returns when what it has is done or `out_of_time`.
pub async fn work(runtime: Arc<Runtime>, stop: CancellationToken) -> anyhow::Result<()> {
    let slots = FixedSizeSlotSupplier::new;
    let tuner = TunerHolder::builder()
        .activity_task_slot_supplier(slots(runtime.settings.slots))
        .workflow_task_slot_supplier(slots(OTHER_SLOTS))
        .local_activity_task_slot_supplier(slots(OTHER_SLOTS))
        .nexus_task_slot_supplier(slots(1))
        .build();
    let options = WorkerOptions::new(&runtime.dispatcher.task_queue)
        .register_workflow::<JobWorkflow>()?
        .register_workflow::<ErrandWorkflow>()?
        .register_workflow::<SweepWorkflow>()?
        .register_activities(Registered(runtime.clone()))
        .tuner(tuner)
        .sticky_queue_schedule_to_start_timeout(STICKY_TIMEOUT)
        .max_heartbeat_throttle_interval(Duration::from_secs(1))
        .build();
    let sdk = temporalio_sdk::Runtime::from_current_tokio(Default::default())?;
    let mut worker = Worker::new(&sdk, runtime.dispatcher.client.clone(), options)?;
    let shut_down = worker.shutdown_handle();

    let reconciling = AbortOnDropHandle::new(tokio::spawn(reconcile(runtime.clone())));
    let _saving = AbortOnDropHandle::new(tokio::spawn(runtime.clone().save_on_a_timer()));
    let drain = async {
        stop.cancelled().await;
        drop(reconciling);
        shut_down();
        runtime.out_of_time.cancelled().await;
        tokio::time::sleep(LAST_WORDS).await;
    };
    tokio::select! {
        ran = worker.run() => Ok(ran?),
        () = drain => Ok(()),
    }
}

/// Gives every open job a workflow, and the sweep its schedule, whatever Temporal has lost or an operator has ended.
async fn reconcile(runtime: Arc<Runtime>) {
    let mut known = None;
    let mut scheduled_at: Option<Instant> = None;
    loop {
        if scheduled_at.is_none_or(|at| at.elapsed() > CHECK_SCHEDULE_EVERY) {
            match runtime.dispatcher.schedule_sweep(runtime.settings.sweep_every, scheduled_at.is_none()).await {
                Ok(()) => scheduled_at = Some(Instant::now()),
                Err(error) => tracing::warn!(%error, "the sweep is not scheduled yet"),
            }
        }
        match drive_open_jobs(&runtime, known.as_ref()).await {
            Ok(now) => known = Some(now),
            Err(error) => {
                tracing::warn!(%error, "open jobs could not be checked");
                // A Temporal that has lost its database has lost these too.
                let _ = runtime.dispatcher.add_search_attributes().await;
            }
        }
        if let Ok(count) = runtime.store.count_sandboxes().await {
            METRICS.sandboxes.set(count);
        }
        tokio::time::sleep(RECONCILE_EVERY).await;
    }
}

/// Whether each job was paused.
type Known = HashMap<JobId, bool>;

/// Temporal is asked only about jobs that stand still and should not. One that was paused when this worker last looked,
/// or may have been, is woken too, in case the signal for that was lost.
async fn drive_open_jobs(runtime: &Runtime, known: Option<&Known>) -> anyhow::Result<Known> {
    let mut now = Known::new();
    for OpenJob { project, job, stands_still } in runtime.store.open_jobs().await? {
        let address = JobAddress { project, session: job.session, job: job.id };
        let is_paused = job.state == JobState::Paused && !job.cancel_requested;
        now.insert(job.id, is_paused);
        match known.is_none_or(|known| known.get(&job.id) == Some(&true)) {
            _ if is_paused => {}
            true => runtime.dispatcher.wake_job(address).await?,
            false if stands_still => runtime.dispatcher.start_job(address).await?,
            false => {}
        }
    }
    Ok(now)
}
