//! The floor: a bare workflow of empty activities, on the Temporal server that Siesta is using.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow};
use futures_util::FutureExt;
use serde::{Deserialize, Serialize};
use temporalio_client::{Client, ClientOptions, Connection, ConnectionOptions, WorkflowStartOptions};
use temporalio_macros::{activities, workflow, workflow_methods};
use temporalio_sdk::{
    ActivityOptions, LocalActivityOptions, Worker, WorkerOptions, WorkflowContext, WorkflowResult,
    activities::{ActivityContext, ActivityError},
    runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder},
};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use siesta_testkit::{Stack, WAIT_TIMEOUT, lock};

const QUEUE: &str = "floor";

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum ActivityKind {
    Local,
    Regular,
}

/// A workflow's activities, in order.
pub type Shape = Vec<ActivityKind>;

#[workflow]
#[derive(Default)]
struct Bare;

#[workflow_methods]
impl Bare {
    #[run(name = "floor")]
    async fn run(ctx: &mut WorkflowContext<Self>, input: (u64, Shape)) -> WorkflowResult<()> {
        let (run, shape) = input;
        for kind in shape {
            match kind {
                ActivityKind::Local => {
                    ctx.execute_local_activity(Witness::empty, run, LocalActivityOptions::default()).await?
                }
                ActivityKind::Regular => {
                    let options = ActivityOptions::with_start_to_close_timeout(Duration::from_secs(60)).build();
                    ctx.execute_activity(Witness::empty, run, options).await?
                }
            }
        }
        Ok(())
    }
}

/// Tells each run's starter when an activity runs. A job's end is heard of in the same way, with no call to Temporal.
#[derive(Default, Clone)]
struct Witness(Arc<Mutex<HashMap<u64, UnboundedSender<Instant>>>>);

#[activities]
impl Witness {
    #[activity]
    async fn empty(self: Arc<Self>, _ctx: ActivityContext, run: u64) -> Result<(), ActivityError> {
        if let Some(starter) = lock(&self.0).get(&run) {
            let _ = starter.send(Instant::now());
        }
        Ok(())
    }
}

#[derive(Clone)]
pub struct Floor {
    client: Client,
    witness: Witness,
}

impl Floor {
    /// Runs `measure` beside a worker for the bare workflow, which has as many slots as Siesta's.
    pub async fn with<T>(stack: &Stack, measure: impl AsyncFnOnce(Self) -> Result<T>) -> Result<T> {
        let address = reqwest::Url::parse(&format!("http://{}", stack.address("temporalAddress")?))?;
        let client = Client::new(
            Connection::connect(ConnectionOptions::new(address).build()).await?,
            ClientOptions::new("default").build(),
        )?;
        let floor = Self { client, witness: Witness::default() };
        let slots = FixedSizeSlotSupplier::new;
        let tuner = TunerHolder::builder()
            .activity_task_slot_supplier(slots(2000))
            .workflow_task_slot_supplier(slots(200))
            .local_activity_task_slot_supplier(slots(200))
            .nexus_task_slot_supplier(slots(1));
        let options = WorkerOptions::new(QUEUE).register_workflow::<Bare>()?.register_activities(floor.witness.clone());
        let sdk = temporalio_sdk::Runtime::from_current_tokio(Default::default())?;
        let mut worker = Worker::new(&sdk, floor.client.clone(), options.tuner(tuner.build()).build())?;
        let stop = worker.shutdown_handle();
        let (measured, ended) = tokio::join!(measure(floor).inspect(|_| stop()), worker.run());
        ended.map_err(|error| anyhow!("the floor's worker failed: {error:?}"))?;
        measured
    }

    /// Runs one bare workflow, and returns when each of its activities ran.
    pub async fn run(&self, shape: &Shape) -> Result<Vec<Instant>> {
        let run = u64::from(rand::random::<u32>()) << 16 | u64::from(rand::random::<u16>());
        let (sender, mut heard) = unbounded_channel();
        lock(&self.witness.0).insert(run, sender);
        let options = WorkflowStartOptions::new(QUEUE, format!("floor-{run}")).enable_eager_workflow_start(true);
        self.client.start_workflow(Bare::run, (run, shape.clone()), options.build()).await?;
        let mut times = Vec::new();
        for _ in shape {
            times.push(tokio::time::timeout(WAIT_TIMEOUT, heard.recv()).await?.context("the floor's worker has gone")?);
        }
        Ok(times)
    }
}

/// The activities that a job's workflow really ran.
pub async fn shape_of(stack: &Stack, job: &str) -> Result<Shape> {
    let temporal = stack.temporal().await?;
    let workflow = format!("job-{job}");
    temporal(&["workflow", "result", "-w", &workflow]).output().await?;
    let history: serde_json::Value =
        serde_json::from_slice(&temporal(&["workflow", "show", "-o", "json", "-w", &workflow]).output().await?.stdout)?;
    let kind_of = |event: &serde_json::Value| match event["eventType"].as_str()? {
        "EVENT_TYPE_ACTIVITY_TASK_SCHEDULED" => Some(ActivityKind::Regular),
        _ => (event["markerRecordedEventAttributes"]["markerName"] == "core_local_activity")
            .then_some(ActivityKind::Local),
    };
    Ok(history["events"].as_array().context("no history")?.iter().filter_map(kind_of).collect())
}
