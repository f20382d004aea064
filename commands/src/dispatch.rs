//! Starts, wakes and terminates workflows in Temporal. Every call may be repeated.

use std::time::Duration;

use temporalio_client::{
    Client, NamespacedClient, WorkflowGetResultOptions, WorkflowIdConflictPolicy, WorkflowStartOptions,
    schedules::{CreateScheduleOptions, ScheduleAction, ScheduleError, ScheduleOverlapPolicy, ScheduleSpec},
    tonic::{Code, IntoRequest},
};
use temporalio_common::protos::temporal::api::{
    common::v1::WorkflowExecution,
    taskqueue::v1::TaskQueue,
    workflowservice::v1::{
        DescribeTaskQueueRequest, DescribeWorkflowExecutionRequest, ListWorkflowExecutionsRequest,
        TerminateWorkflowExecutionRequest,
    },
};

use siesta_events::JobKind;
use siesta_workflows::{
    JobAddress, JobWorkflow, Maintenance, MaintenanceOutcome, MaintenanceWorkflow, SweepWorkflow, attributes,
    definitions::WORKFLOW_TASK_TIMEOUT,
};

/// One failed attempt at a workflow's task may be a worker that died. From this attempt on, the workflow counts as stuck.
const STUCK_AT_ATTEMPT: i32 = 3;

#[derive(Debug, thiserror::Error)]
#[error("Temporal: {0}")]
pub struct DispatchError(String);

pub(crate) fn failed(error: impl std::error::Error + 'static) -> DispatchError {
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    DispatchError(causes.last().map(ToString::to_string).unwrap_or_default())
}

/// What becomes of a schedule that exists already.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ExistingSchedule {
    Keep,
    Replace,
}

#[derive(Clone)]
pub struct Dispatcher {
    pub client: Client,
    pub task_queue: String,
}

impl Dispatcher {
    pub async fn start_job(&self, address: JobAddress, kind: JobKind) -> Result<(), DispatchError> {
        let mut options = self.job_options(address, kind);
        // A worker in this process gets the first task with the reply.
        options.enable_eager_workflow_start = true;
        self.client.start_workflow(JobWorkflow::run, address, options).await.map(drop).map_err(failed)
    }

    /// Tells a job's workflow that the log has changed, and starts one if there is none.
    pub async fn wake_job(&self, address: JobAddress, kind: JobKind) -> Result<(), DispatchError> {
        let options = self.job_options(address, kind);
        let woken = self.client.signal_with_start_workflow(JobWorkflow::run, address, JobWorkflow::wake, (), options);
        woken.await.map(drop).map_err(failed)
    }

    pub async fn start_maintenance(&self, work: Maintenance) -> Result<(), DispatchError> {
        let started = self.client.start_workflow(MaintenanceWorkflow::run, work, self.maintenance_options(work));
        started.await.map(drop).map_err(failed)
    }

    pub async fn run_maintenance(&self, work: Maintenance) -> Result<MaintenanceOutcome, DispatchError> {
        let started = self.client.start_workflow(MaintenanceWorkflow::run, work, self.maintenance_options(work));
        started.await.map_err(failed)?.get_result(WorkflowGetResultOptions::default()).await.map_err(failed)
    }

    pub async fn terminate_job_if_stuck(&self, address: JobAddress) -> Result<(), DispatchError> {
        self.terminate_if_stuck(WorkflowExecution { workflow_id: address.workflow_id(), ..Default::default() }).await
    }

    /// A stuck one would keep the same work from ever being asked for again, and the next sweep from starting.
    pub async fn terminate_stuck_maintenance(&self) -> Result<(), DispatchError> {
        let request = ListWorkflowExecutionsRequest {
            namespace: self.client.namespace(),
            query: "ExecutionStatus='Running' AND WorkflowType IN ('errand', 'sweep')".into(),
            ..Default::default()
        };
        let listed = self.client.connection().workflow_service().list_workflow_executions(request.into_request()).await;
        let running = listed.map_err(failed)?.into_inner().executions;
        for workflow in running.into_iter().filter(|workflow| workflow.task_queue == self.task_queue) {
            self.terminate_if_stuck(workflow.execution.unwrap_or_default()).await?;
        }
        Ok(())
    }

    /// Temporal retries a workflow's task for ever, even if another version began the workflow and this one cannot
    /// replay it.
    pub(crate) async fn terminate_if_stuck(&self, workflow: WorkflowExecution) -> Result<(), DispatchError> {
        let mut service = self.client.connection().workflow_service();
        let request =
            DescribeWorkflowExecutionRequest { namespace: self.client.namespace(), execution: Some(workflow) };
        let described = match service.describe_workflow_execution(request.into_request()).await {
            Err(status) if status.code() == Code::NotFound => return Ok(()),
            described => described.map_err(failed)?.into_inner(),
        };
        if described.pending_workflow_task.is_none_or(|task| task.attempt < STUCK_AT_ATTEMPT) {
            return Ok(());
        }
        let request = TerminateWorkflowExecutionRequest {
            namespace: self.client.namespace(),
            // This names the run, because another worker may have replaced it already.
            workflow_execution: described.workflow_execution_info.and_then(|info| info.execution),
            reason: "No worker could run it, as happens after an upgrade. A new run takes over.".into(),
            ..Default::default()
        };
        match service.terminate_workflow_execution(request.into_request()).await {
            Err(status) if status.code() != Code::NotFound => Err(failed(status)),
            _ => Ok(()),
        }
    }

    pub async fn schedule_sweep(&self, every: Duration, existing: ExistingSchedule) -> Result<(), DispatchError> {
        let id = format!("{}-sweep", self.task_queue);
        let options = CreateScheduleOptions::builder()
            .action(ScheduleAction::start_workflow(SweepWorkflow::run, (), &self.task_queue, &id))
            .spec(ScheduleSpec::from_interval(every))
            .overlap_policy(ScheduleOverlapPolicy::Skip)
            .build();
        match self.client.create_schedule(&id, options).await {
            Err(ScheduleError::Rpc(status))
                if status.code() == Code::AlreadyExists && existing == ExistingSchedule::Keep =>
            {
                Ok(())
            }
            Err(ScheduleError::Rpc(status)) if status.code() == Code::AlreadyExists => {
                let schedule = self.client.get_schedule_handle(&id);
                let change = schedule
                    .update(move |update| _ = update.set_spec(ScheduleSpec::from_interval(every)), Default::default());
                change.await.map_err(failed)
            }
            created => created.map(drop).map_err(failed),
        }
    }

    /// Whether Temporal answers, and a worker is taking work from it.
    pub async fn has_worker(&self) -> Result<bool, DispatchError> {
        let request = DescribeTaskQueueRequest {
            namespace: self.client.namespace(),
            task_queue: Some(TaskQueue { name: self.task_queue.clone(), ..Default::default() }),
            ..Default::default()
        };
        let described = self.client.connection().workflow_service().describe_task_queue(request.into_request()).await;
        Ok(!described.map_err(failed)?.into_inner().pollers.is_empty())
    }

    /// A reply need not wait for Temporal: what was asked is in Postgres, where the workers find it in any case.
    pub fn in_background<Dispatch>(&self, dispatch: impl FnOnce(Self) -> Dispatch)
    where
        Dispatch: Future<Output = Result<(), DispatchError>> + Send + 'static,
    {
        let dispatch = dispatch(self.clone());
        tokio::spawn(async move {
            if let Err(error) = dispatch.await {
                tracing::warn!(%error, "a workflow was not reached; a worker will see to it");
            }
        });
    }

    fn job_options(&self, address: JobAddress, kind: JobKind) -> WorkflowStartOptions {
        let mut options = self.options(address.workflow_id());
        options.static_summary = Some(address.summary(kind));
        options.search_attributes = Some(attributes::at_start(address.project, address.session, kind));
        options
    }

    fn maintenance_options(&self, work: Maintenance) -> WorkflowStartOptions {
        let mut options = self.options(work.workflow_id());
        options.enable_eager_workflow_start = true;
        options.static_summary = Some(work.to_string());
        options
    }

    pub(crate) fn options(&self, workflow_id: String) -> WorkflowStartOptions {
        WorkflowStartOptions::new(&self.task_queue, workflow_id)
            .id_conflict_policy(WorkflowIdConflictPolicy::UseExisting)
            .task_timeout(WORKFLOW_TASK_TIMEOUT)
            .build()
    }
}
