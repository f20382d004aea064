//! The workflow of a live app, for as long as its project lasts, and that of one run of a scheduled task.
//!
//! As with a job, each activity answers with the next step, so a new workflow can take any app up where it stands.

use std::time::Duration;

use siesta_events::ProjectId;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{ContinueAsNewOptions, SyncWorkflowContext, TimerOptions, WorkflowContext, WorkflowResult};

use crate::{
    AppStep, AppStepInput, TaskAddress,
    definitions::{Activities, LONGEST_FAILURE_BACKOFF, locally_once, locally_until_it_works, options},
};

const FAILURE_BACKOFF: Duration = Duration::from_millis(100);

#[workflow]
#[derive(Default)]
pub struct AppWorkflow {
    is_woken: bool,
}

#[workflow_methods]
impl AppWorkflow {
    #[run(name = "app")]
    pub async fn run(ctx: &mut WorkflowContext<Self>, project: ProjectId) -> WorkflowResult<()> {
        let mut step = read(ctx, project).await?;
        let mut failures = 0;
        // If there was no workflow, Temporal may have lost the app's schedules too.
        let mut has_scheduled = false;
        while step != AppStep::Done {
            if step == AppStep::Wait && !has_scheduled {
                step = AppStep::Schedule;
            }
            if ctx.continue_as_new_suggested() {
                ctx.continue_as_new(project, ContinueAsNewOptions::default())?;
            }
            if step == AppStep::Wait {
                ctx.wait_condition(|workflow| workflow.is_woken).await?;
                step = read(ctx, project).await?;
            } else if let Some(next) = take(ctx, AppStepInput { project, step }, failures).await {
                has_scheduled |= step == AppStep::Schedule;
                failures = 0;
                step = next;
            } else {
                let backoff = (FAILURE_BACKOFF * 2u32.pow(failures.min(8))).min(LONGEST_FAILURE_BACKOFF);
                ctx.timer(TimerOptions::builder(backoff).summary("Back off after a failed step".to_owned()).build())
                    .await;
                failures += 1;
                step = read(ctx, project).await?;
            }
        }
        Ok(())
    }

    /// Says only that what is stored about the app has changed.
    #[signal]
    pub fn wake(&mut self, _ctx: &mut SyncWorkflowContext<Self>, _input: ()) {
        self.is_woken = true;
    }
}

async fn read(ctx: &WorkflowContext<AppWorkflow>, project: ProjectId) -> WorkflowResult<AppStep> {
    ctx.state_mut(|workflow| workflow.is_woken = false);
    let options = locally_until_it_works("See how the app stands");
    Ok(ctx.execute_local_activity(Activities::read_app, project, options).await?)
}

/// Returns `None` if the activity failed.
async fn take(ctx: &WorkflowContext<AppWorkflow>, input: AppStepInput, failures: u32) -> Option<AppStep> {
    let summary = input.step.to_string();
    if input.step == AppStep::WakeQuickly && failures == 0 {
        ctx.execute_local_activity(Activities::take_app_step, input, locally_once(summary)).await.ok()
    } else {
        ctx.execute_activity(Activities::take_app_step, input, options(summary, 1)).await.ok()
    }
}

#[workflow]
#[derive(Default)]
pub struct TaskWorkflow;

#[workflow_methods]
impl TaskWorkflow {
    /// It is tried once, because a task may send mail or charge a card.
    #[run(name = "task")]
    pub async fn run(ctx: &mut WorkflowContext<Self>, task: TaskAddress) -> WorkflowResult<()> {
        Ok(ctx.execute_activity(Activities::run_task, task, options("Run the app's task".into(), 1)).await?)
    }
}
