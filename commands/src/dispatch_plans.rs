//! Starts, wakes and terminates plans' workflows. Every call may be repeated.

use siesta_workflows::{PlanAddress, PlanWorkflow, attributes};
use temporalio_common::protos::temporal::api::common::v1::WorkflowExecution;

use crate::{DispatchError, Dispatcher, dispatch::failed};

impl Dispatcher {
    /// Tells a plan's workflow that the log has changed, and starts one if there is none.
    pub async fn wake_plan(&self, address: PlanAddress) -> Result<(), DispatchError> {
        let mut options = self.options(address.workflow_id());
        options.static_summary = Some(format!("Build a plan of milestones, in project {}", address.project));
        options.search_attributes = Some(attributes::at_start(address.project, address.session, "plan"));
        let woken = self.client.signal_with_start_workflow(PlanWorkflow::run, address, PlanWorkflow::wake, (), options);
        woken.await.map(drop).map_err(failed)
    }

    pub async fn terminate_plan_if_stuck(&self, address: PlanAddress) -> Result<(), DispatchError> {
        self.terminate_if_stuck(WorkflowExecution { workflow_id: address.workflow_id(), ..Default::default() }).await
    }
}
