//! Implements the activities that `workflows/src/definitions.rs` declares.
#![expect(dead_code, reason = "the macro makes a handle for each activity, and the workflows use the declared ones")]

use std::{sync::Arc, time::Duration};

use siesta_commands::{CommandError, Queue, plans::advance::advance};
use siesta_events::ProjectId;
use siesta_store::StoreError;
use siesta_workflows::{
    AppStep, AppStepInput, JobAddress, Maintenance, MaintenanceOutcome, Next, PlanAddress, PlanStanding, Step,
    StepInput, SweepReport, TaskAddress, definitions as declared,
};
use temporalio_macros::activities;
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use tokio_util::sync::CancellationToken;

use crate::{Error, Result, following::Following, live::AppRunner, maintenance::Maintainer, steps::StepRunner};

/// Each is a write in Temporal. One that comes too late costs nothing: the claim's lease says who holds an effect.
const HEARTBEAT_EVERY: Duration = Duration::from_millis(2500);

pub struct Registered {
    pub steps: Arc<StepRunner>,
    pub following: Following,
    pub maintainer: Arc<Maintainer>,
    pub apps: Arc<AppRunner>,
    pub queue: Queue,
    pub out_of_time: CancellationToken,
}

#[activities]
impl Registered {
    #[activity(definition = declared::ReadLog)]
    async fn read_log(self: Arc<Self>, _ctx: ActivityContext, address: JobAddress) -> Result<Next, ActivityError> {
        self.steps.next(address).await.map_err(for_temporal)
    }

    #[activity(definition = declared::TakeStep)]
    async fn take_step(self: Arc<Self>, ctx: ActivityContext, input: StepInput) -> Result<Next, ActivityError> {
        if ctx.info().is_local && matches!(input.step, Step::CallModel { .. }) {
            return self.with_heartbeat(&ctx, self.following.call_model(input)).await;
        }
        self.with_heartbeat(&ctx, self.steps.take(&input)).await
    }

    #[activity(definition = declared::CancelJob)]
    async fn cancel_job(self: Arc<Self>, _ctx: ActivityContext, address: JobAddress) -> Result<(), ActivityError> {
        match self.queue.cancel(address.project, address.session, Some(address.job), None).await {
            // Its project has been deleted.
            Ok(_) | Err(CommandError::NotFound(_) | CommandError::Store(StoreError::NotFound)) => Ok(()),
            Err(error) => Err(for_temporal(Error::Internal(error.to_string()))),
        }
    }

    #[activity(definition = declared::AdvancePlan)]
    async fn advance_plan(
        self: Arc<Self>,
        _ctx: ActivityContext,
        address: PlanAddress,
    ) -> Result<PlanStanding, ActivityError> {
        advance(&self.queue, address).await.map_err(|error| for_temporal(error.into()))
    }

    #[activity(definition = declared::PausePlan)]
    async fn pause_plan(self: Arc<Self>, _ctx: ActivityContext, address: PlanAddress) -> Result<(), ActivityError> {
        match self.queue.cancel_plan(address).await {
            // Its project has been deleted.
            Ok(()) | Err(CommandError::NotFound(_) | CommandError::Store(StoreError::NotFound)) => Ok(()),
            Err(error) => Err(for_temporal(error.into())),
        }
    }

    #[activity(definition = declared::Maintain)]
    async fn maintain(
        self: Arc<Self>,
        ctx: ActivityContext,
        work: Maintenance,
    ) -> Result<MaintenanceOutcome, ActivityError> {
        self.with_heartbeat(&ctx, self.maintainer.run(work)).await
    }

    #[activity(definition = declared::Sweep)]
    async fn sweep(self: Arc<Self>, ctx: ActivityContext, _input: ()) -> Result<SweepReport, ActivityError> {
        self.with_heartbeat(&ctx, self.maintainer.sweep()).await
    }

    #[activity(definition = declared::ReadApp)]
    async fn read_app(self: Arc<Self>, _ctx: ActivityContext, project: ProjectId) -> Result<AppStep, ActivityError> {
        self.apps.next(project).await.map_err(for_temporal)
    }

    #[activity(definition = declared::TakeAppStep)]
    async fn take_app_step(
        self: Arc<Self>,
        ctx: ActivityContext,
        input: AppStepInput,
    ) -> Result<AppStep, ActivityError> {
        self.with_heartbeat(&ctx, self.apps.take(input)).await
    }

    #[activity(definition = declared::RunTask)]
    async fn run_task(self: Arc<Self>, ctx: ActivityContext, task: TaskAddress) -> Result<(), ActivityError> {
        self.with_heartbeat(&ctx, self.apps.run_task(task)).await
    }
}

impl Registered {
    /// Temporal's cancel of an activity is not obeyed. If a workflow is reset or lost, an effect in flight is still
    /// best finished and recorded. Only the log stops one.
    async fn with_heartbeat<T>(
        &self,
        ctx: &ActivityContext,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T, ActivityError> {
        let heartbeat = async {
            loop {
                tokio::time::sleep(HEARTBEAT_EVERY).await;
                let _ = ctx.record_heartbeat(()).await;
            }
        };
        tokio::select! {
            done = work => done.map_err(for_temporal),
            never = heartbeat => never,
            () = self.out_of_time.cancelled() => Err(anyhow::anyhow!("the worker is stopping").into()),
        }
    }
}

/// An error's own text may name a project's files, so Temporal is told only its kind, and the log the rest.
fn for_temporal(error: Error) -> ActivityError {
    let summary = error.summary();
    if summary != error.to_string() {
        tracing::warn!(%error, "an activity failed");
    }
    anyhow::Error::msg(summary).into()
}
