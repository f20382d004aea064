//! How the workflows are started and woken. Every call may be repeated.

use std::time::Duration;

use temporalio_client::{
    Client, NamespacedClient, WorkflowGetResultOptions, WorkflowIdConflictPolicy, WorkflowStartOptions,
    schedules::{CreateScheduleOptions, ScheduleAction, ScheduleError, ScheduleOverlapPolicy, ScheduleSpec},
    tonic::{Code, IntoRequest},
};
use temporalio_common::{
    protos::temporal::api::{
        enums::v1::IndexedValueType, operatorservice::v1::AddSearchAttributesRequest, taskqueue::v1::TaskQueue,
        workflowservice::v1::DescribeTaskQueueRequest,
    },
    search_attributes::{SearchAttributeKey, SearchAttributes},
};

use crate::{Errand, ErrandOutcome, ErrandWorkflow, JobAddress, JobWorkflow, SweepWorkflow};

pub const PROJECT_ATTRIBUTE: &str = "SiestaProject";
pub const SESSION_ATTRIBUTE: &str = "SiestaSession";
/// How long a worker that died while deciding holds its workflow up.
const WORKFLOW_TASK_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Debug, thiserror::Error)]
#[error("Temporal: {0}")]
pub struct DispatchError(String);

fn failed(error: impl std::error::Error + 'static) -> DispatchError {
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    DispatchError(causes.last().map(ToString::to_string).unwrap_or_default())
}

#[derive(Clone)]
pub struct Dispatcher {
    pub client: Client,
    pub task_queue: String,
}

impl Dispatcher {
    pub async fn start_job(&self, address: JobAddress) -> Result<(), DispatchError> {
        let mut options = self.job_options(address);
        // A worker in this process gets the first task with the reply.
        options.enable_eager_workflow_start = true;
        self.client.start_workflow(JobWorkflow::run, address, options).await.map(drop).map_err(failed)
    }

    /// Tells a job's workflow that the log has changed, and starts one if there is none.
    pub async fn wake_job(&self, address: JobAddress) -> Result<(), DispatchError> {
        let options = self.job_options(address);
        let woken = self.client.signal_with_start_workflow(JobWorkflow::run, address, JobWorkflow::wake, (), options);
        woken.await.map(drop).map_err(failed)
    }

    pub async fn start_errand(&self, errand: Errand) -> Result<(), DispatchError> {
        let started = self.client.start_workflow(ErrandWorkflow::run, errand, self.options(errand.to_string()));
        started.await.map(drop).map_err(failed)
    }

    pub async fn run_errand(&self, errand: Errand) -> Result<ErrandOutcome, DispatchError> {
        let started = self.client.start_workflow(ErrandWorkflow::run, errand, self.options(errand.to_string()));
        started.await.map_err(failed)?.get_result(WorkflowGetResultOptions::default()).await.map_err(failed)
    }

    /// With `replace`, a schedule that exists takes this interval.
    pub async fn schedule_sweep(&self, every: Duration, replace: bool) -> Result<(), DispatchError> {
        let id = format!("{}-sweep", self.task_queue);
        let options = CreateScheduleOptions::builder()
            .action(ScheduleAction::start_workflow(SweepWorkflow::run, (), &self.task_queue, &id))
            .spec(ScheduleSpec::from_interval(every))
            .overlap_policy(ScheduleOverlapPolicy::Skip)
            .build();
        match self.client.create_schedule(&id, options).await {
            Err(ScheduleError::Rpc(status)) if status.code() == Code::AlreadyExists && !replace => Ok(()),
            Err(ScheduleError::Rpc(status)) if status.code() == Code::AlreadyExists => {
                let schedule = self.client.get_schedule_handle(&id);
                let change = schedule
                    .update(move |update| _ = update.set_spec(ScheduleSpec::from_interval(every)), Default::default());
                change.await.map_err(failed)
            }
            created => created.map(drop).map_err(failed),
        }
    }

    /// A job's workflow cannot start in a namespace that lacks these.
    pub async fn add_search_attributes(&self) -> Result<(), DispatchError> {
        let keywords =
            [PROJECT_ATTRIBUTE, SESSION_ATTRIBUTE].map(|name| (name.into(), IndexedValueType::Keyword.into()));
        let request =
            AddSearchAttributesRequest { namespace: self.client.namespace(), search_attributes: keywords.into() };
        match self.client.connection().operator_service().add_search_attributes(request.into_request()).await {
            Err(status) if status.code() != Code::AlreadyExists => Err(failed(status)),
            _ => Ok(()),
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

    fn job_options(&self, JobAddress { project, session, job }: JobAddress) -> WorkflowStartOptions {
        let keyword = |name, id: String| SearchAttributeKey::<String>::keyword(name).value_set(id);
        let mut options = self.options(format!("job-{job}"));
        options.static_summary = Some(format!("Build and verify, in project {project}"));
        options.search_attributes = Some(SearchAttributes::new([
            keyword(PROJECT_ATTRIBUTE, project.to_string()),
            keyword(SESSION_ATTRIBUTE, session.to_string()),
        ]));
        options
    }

    fn options(&self, workflow_id: String) -> WorkflowStartOptions {
        WorkflowStartOptions::new(&self.task_queue, workflow_id)
            .id_conflict_policy(WorkflowIdConflictPolicy::UseExisting)
            .task_timeout(WORKFLOW_TASK_TIMEOUT)
            .build()
    }
}
