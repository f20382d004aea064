//! Live apps' workflows and schedules in Temporal. Every call may be repeated.

use siesta_events::{ProjectId, Task};
use siesta_workflows::{
    AppWorkflow, TaskAddress, TaskWorkflow, app_workflow_id,
    attributes::{self, keyword},
};
use temporalio_client::{
    WorkflowStartOptions,
    schedules::{CreateScheduleOptions, ScheduleAction, ScheduleError, ScheduleOverlapPolicy, ScheduleSpec},
    tonic::Code,
};
use temporalio_common::{protos::temporal::api::common::v1::WorkflowExecution, search_attributes::SearchAttributes};

use crate::{DispatchError, Dispatcher, dispatch::failed};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Scheduled {
    Yes,
    /// Temporal does not take the task's times, for this reason.
    Refused(String),
}

impl Dispatcher {
    pub async fn start_app(&self, project: ProjectId) -> Result<(), DispatchError> {
        self.client.start_workflow(AppWorkflow::run, project, self.app_options(project)).await.map(drop).map_err(failed)
    }

    /// Tells an app's workflow to look at the app again, and starts one if there is none.
    pub async fn wake_app(&self, project: ProjectId) -> Result<(), DispatchError> {
        let options = self.app_options(project);
        let woken = self.client.signal_with_start_workflow(AppWorkflow::run, project, AppWorkflow::wake, (), options);
        woken.await.map(drop).map_err(failed)
    }

    pub fn wake_app_in_background(&self, project: ProjectId) {
        self.in_background(move |dispatcher| async move { dispatcher.wake_app(project).await });
    }

    pub async fn terminate_app_if_stuck(&self, project: ProjectId) -> Result<(), DispatchError> {
        self.terminate_if_stuck(WorkflowExecution { workflow_id: app_workflow_id(project), ..Default::default() }).await
    }

    pub async fn schedule_task(&self, address: TaskAddress, task: &Task) -> Result<Scheduled, DispatchError> {
        let id = address.schedule_id();
        let spec = || {
            let timezone = task.timezone.clone().unwrap_or_default();
            ScheduleSpec::builder().cron_strings(vec![task.cron.clone()]).timezone_name(timezone).build()
        };
        let options = CreateScheduleOptions::builder()
            .action(ScheduleAction::start_workflow(TaskWorkflow::run, address, &self.task_queue, &id))
            .spec(spec())
            .overlap_policy(ScheduleOverlapPolicy::Skip)
            .build();
        let mut scheduled = self.client.create_schedule(&id, options).await.map(drop);
        if matches!(&scheduled, Err(ScheduleError::Rpc(status)) if status.code() == Code::AlreadyExists) {
            let spec = spec();
            let schedule = self.client.get_schedule_handle(&id);
            scheduled = schedule.update(move |update| _ = update.set_spec(spec), Default::default()).await;
        }
        match scheduled {
            Err(ScheduleError::Rpc(status)) if status.code() == Code::InvalidArgument => {
                self.unschedule_task(address).await?;
                Ok(Scheduled::Refused(status.message().into()))
            }
            scheduled => scheduled.map(|()| Scheduled::Yes).map_err(failed),
        }
    }

    pub async fn unschedule_task(&self, address: TaskAddress) -> Result<(), DispatchError> {
        match self.client.get_schedule_handle(address.schedule_id()).delete(Default::default()).await {
            Err(ScheduleError::Rpc(status)) if status.code() == Code::NotFound => Ok(()),
            deleted => deleted.map_err(failed),
        }
    }

    fn app_options(&self, project: ProjectId) -> WorkflowStartOptions {
        let mut options = self.options(app_workflow_id(project));
        options.static_summary = Some(format!("The live app of project {project}"));
        options.search_attributes = Some(SearchAttributes::new([keyword(attributes::PROJECT, project)]));
        options
    }
}
