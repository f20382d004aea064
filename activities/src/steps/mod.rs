//! Takes one step of a job. Each step is a function that is given its fence and the parts that it needs, and returns
//! what to write. Model calls and tool calls happen at most once, and every other step is safe to take again.

mod change;
mod clean_room;
mod commit;
mod ending;
mod failing;
mod gate;
mod import;
mod merge;
mod model;
mod planning;
mod publishing;
mod recovery;
mod reply;
mod review;
mod settle;
mod start;
mod tool;
mod unshelve;
mod verification;

use std::{sync::Arc, time::Duration};

use siesta_agent::tools;
use siesta_commands::Dispatcher;
use siesta_events::{CommitSha, Job, OpenEffect, Turn};
use siesta_sandbox::Sandbox;
use siesta_store::{SessionRow, StoreError};
use siesta_telemetry::traces;
use siesta_workflows::{JobAddress, Limits, Next, PlanAddress, Status, Step, StepInput, next_step};
use tracing::Instrument;

use crate::{
    Error, Result,
    disk::DataDisk,
    error::Remedy,
    folds::{Fold, Folds},
    journal::{Fence, JobEnd, Journal, Write, Writes},
    measures,
    memory::Memories,
    models::Models,
    releases::Releases,
    sandboxes::Sandboxes,
    workspaces::{Workspaces, late_shelf_event},
};

/// An error that is no outage ends the job at its third try. They are counted here, and not by the workflow, so that
/// crashes and outages use up none.
const PAUSES_BETWEEN_TRIES: [Duration; 2] = [Duration::from_millis(200), Duration::from_secs(1)];

/// Hands each step the parts that it needs. No step is given this itself.
pub struct StepRunner {
    pub journal: Journal,
    pub sandboxes: Arc<Sandboxes>,
    pub workspaces: Workspaces,
    pub models: Models,
    pub memories: Memories,
    pub releases: Releases,
    pub folds: Folds,
    pub limits: Limits,
    pub disk: DataDisk,
    pub dispatcher: Dispatcher,
    /// Where browsers find Siesta, with no slash at its end.
    pub public_url: String,
}

impl StepRunner {
    async fn dispatch(&self, fence: &mut Fence<'_>) -> Result<Writes> {
        let Self { sandboxes, workspaces, models, memories, .. } = self;
        // Each is boxed, or this future would be as large as the largest of them.
        match fence.input().step {
            Step::StartTurn | Step::StartRepair { .. } => {
                Box::pin(start::start_turn(fence, sandboxes, workspaces, memories)).await
            }
            Step::CallModel { .. } => Box::pin(model::call_model(fence, sandboxes, workspaces, models)).await,
            Step::RunTool { .. } => Box::pin(tool::run_tool(fence, sandboxes, workspaces)).await,
            Step::SettleEffect { .. } => Box::pin(settle::settle_effect(fence, sandboxes, workspaces, models)).await,
            Step::CommitTurn { .. } => Box::pin(commit::commit_turn(fence, sandboxes, workspaces)).await,
            Step::ProposePlan => Box::pin(commit::propose_plan(fence)).await,
            Step::Unshelve => Box::pin(unshelve::unshelve(fence, sandboxes, workspaces)).await,
            Step::JudgeReview => Box::pin(review::judge(fence, sandboxes, workspaces)).await,
            Step::RestoreFiles => Box::pin(change::restore_files(fence, sandboxes, workspaces)).await,
            Step::ApplyEdit => Box::pin(change::apply_edit(fence, sandboxes, workspaces)).await,
            Step::RecordImport => Box::pin(import::record_import(fence, workspaces)).await,
            Step::NameLatestCommit => Box::pin(change::name_latest_commit(fence)).await,
            Step::Merge => Box::pin(merge::pull(fence, sandboxes, workspaces)).await,
            Step::LayOutConflicts => Box::pin(merge::lay_out_conflicts(fence, sandboxes, workspaces)).await,
            Step::CommitMerge => Box::pin(merge::commit_merge(fence, sandboxes, workspaces)).await,
            Step::Publish => Box::pin(publishing::publish(fence, sandboxes, workspaces, &self.releases)).await,
            Step::FailTurn { .. } => Box::pin(failing::fail_turn(fence, sandboxes, workspaces)).await,
            Step::Verify { .. } => Box::pin(verification::verify(fence, sandboxes, workspaces)).await,
            Step::EndJob { outcome, .. } => Box::pin(ending::end_job(fence, sandboxes, workspaces, outcome)).await,
            Step::Wait | Step::Done => Ok(Writes::new()),
        }
    }

    /// Reads the log, and answers with the step that it calls for.
    pub async fn next(&self, address: JobAddress) -> Result<Next> {
        let fold = match self.folds.latest(address.session).await {
            Err(Error::Store(StoreError::NotFound)) => return Ok(Next::deleted()),
            fold => fold?,
        };
        // A database from a backup may not have the job.
        let Ok(job) = fold.job(address.job) else { return Ok(Next::deleted()) };
        let step = next_step(job, &self.limits);
        let workspace_url = format!("{}/projects/{}/{}", self.public_url, address.project, address.session);
        let mut next = Next {
            is_quick: is_quick(&step, &fold, job),
            not_before_ms: self.limits.not_before(job, &step).map_or(0, |time| time.timestamp_millis() as u64),
            awaited_call: None,
            status: Status::of(job, &step, workspace_url),
            step,
        };
        let open_effect = job.running_turn().and_then(|turn| turn.open_effect.clone());
        drop(fold);
        if let Some(OpenEffect::Model(call)) = open_effect
            && self.journal.is_effect_held(address.session).await?
        {
            next.awaited_call = Some(call.call_id);
        }
        Ok(next)
    }

    /// Takes the step, and answers with the one that the log then calls for.
    pub async fn take(&self, input: &StepInput) -> Result<Next> {
        let JobAddress { session, job, .. } = input.address;
        let request = if traces::are_enabled() { self.journal.traceparent(input.address).await? } else { None };
        let span = tracing::info_span!("step", %session, %job, step = %input.step);
        self.try_until_settled(input).instrument(traces::child_of(request.as_deref(), span)).await
    }

    async fn try_until_settled(&self, input: &StepInput) -> Result<Next> {
        let mut pauses = PAUSES_BETWEEN_TRIES.into_iter();
        loop {
            let taken = self.try_once(input).await;
            let next = self.next(input.address).await?;
            let error = match taken {
                Err(error) if next.step == input.step => self.blame_full_disk(error),
                _ => return Ok(next),
            };
            if error.remedy() == Remedy::GiveUp
                && let Some(pause) = pauses.next()
            {
                tracing::warn!(%error, "a step failed, and will be tried again");
                tokio::time::sleep(pause).await;
                continue;
            }
            let recovered = recovery::recover(&self.journal, input, &self.sandboxes, &self.workspaces, error);
            self.follow_up(input.address, Box::pin(recovered).await?).await;
            return self.next(input.address).await;
        }
    }

    async fn try_once(&self, input: &StepInput) -> Result<()> {
        let mut fence = self.journal.fence(input);
        match self.take_and_write(&mut fence).await {
            Ok(end) => {
                self.follow_up(input.address, end).await;
                Ok(())
            }
            // A worker that takes a step over ends its predecessor's processes. The errors that the predecessor then
            // meets must not count against the job.
            Err(_) if fence.is_replaced().await? => Err(Error::Superseded),
            Err(error) => Err(error),
        }
    }

    async fn take_and_write(&self, fence: &mut Fence<'_>) -> Result<Option<JobEnd>> {
        let writes = match self.dispatch(fence).await {
            Err(Error::TurnFailed(failure)) => {
                Box::pin(failing::fail_turn_with(fence, &self.sandboxes, &self.workspaces, failure)).await?
            }
            writes => writes?,
        };
        fence.write(writes).await
    }

    /// The job's end is in the log by now, so nothing here can fail it.
    async fn follow_up(&self, address: JobAddress, end: Option<JobEnd>) {
        let Some(JobEnd { outcome, next, plan }) = end else { return };
        measures::job(outcome);
        if let Some(job) = next
            && let Err(error) = self.dispatcher.start_job(JobAddress { job: job.id, ..address }, job.kind).await
        {
            tracing::warn!(%error, job = %job.id, "the next job's workflow will be started later");
        }
        if let Some(plan) = plan {
            let address = PlanAddress { project: address.project, session: address.session, plan };
            self.dispatcher.in_background(move |dispatcher| async move { dispatcher.wake_plan(address).await });
        }
        if let Err(error) = self.sandboxes.give_env_if_any(address.session).await {
            tracing::warn!(%error, "the sandbox will get its environment values at its next turn");
        }
    }

    /// Libraries report a full disk in many ways, and some in none that can be recognised.
    fn blame_full_disk(&self, error: Error) -> Error {
        match self.disk.require_room() {
            Err(full) if error.remedy() != Remedy::Retry => full,
            _ => error,
        }
    }
}

/// Whether a step's activity should answer within about a second. One that is not named here is a regular activity.
fn is_quick(step: &Step, fold: &Fold, job: &Job) -> bool {
    match step {
        Step::StartTurn => fold.has_preview,
        // Its summary names the failed check, and Temporal's timeline leaves out the summary of a local activity.
        Step::StartRepair { .. } => false,
        // Its activity answers once the call is claimed, and `following.rs` sees it through.
        Step::CallModel { .. } => true,
        Step::RunTool { tool, .. } => !tools::runs_a_command(tool),
        Step::CommitTurn { .. } | Step::ProposePlan | Step::NameLatestCommit => true,
        // Undoing a failed turn may install packages.
        Step::EndJob { .. } => !job.has_failed(),
        _ => false,
    }
}

/// Most steps begin with this. A cancel cuts the wait for a new sandbox short.
async fn ready_sandbox(fence: &Fence<'_>, sandboxes: &Arc<Sandboxes>) -> Result<(SessionRow, Sandbox)> {
    fence.unless_cancelled(sandboxes.ready_for_work(fence.session_id())).await
}

/// Shelves what the workspace holds and its commit does not. It is recorded at once, because the caller is about to
/// destroy those files.
async fn shelve_now(fence: &Fence<'_>, workspaces: &Workspaces, sandbox: &Sandbox, job: &Job) -> Result<()> {
    if let Some(shelf) = workspaces.shelve(sandbox, fence.session_id(), Some(job)).await?
        && let Some(event) = late_shelf_event(job, &shelf)
    {
        fence.write(vec![Write::Event(event), Write::Shelf(shelf)]).await?;
    }
    Ok(())
}

fn running_turn(job: &Job) -> Result<&Turn> {
    job.running_turn().ok_or(Error::Superseded)
}

/// The commit that a job which calls no model was asked for with.
fn requested_commit(job: &Job) -> Result<&CommitSha> {
    Ok(&job.change.as_ref().ok_or(Error::Superseded)?.commit_sha)
}
