//! The start of a turn, in a job of any kind.

use std::sync::Arc;

use siesta_agent::{context::repair_brief, models::demo, policy::PLAN_NOTE};
use siesta_events::{
    Body, Job, JobKind, NoticeCode, PolicyMode, TurnId, TurnSource,
    payload::{PlanSteered, TurnStarted, UserSteered},
};
use siesta_telemetry::metrics::METRICS;

use super::ready_sandbox;
use crate::{
    Result,
    folds::Fold,
    journal::{Fence, Write, Writes},
    measures,
    memory::Memories,
    sandboxes::Sandboxes,
    workspaces::Workspaces,
};

pub async fn start_turn(
    fence: &Fence<'_>,
    sandboxes: &Arc<Sandboxes>,
    workspaces: &Workspaces,
    memories: &Memories,
) -> Result<Writes> {
    let job = fence.job().await?;
    let is_first = job.turns.is_empty();
    if is_first && fence.input().tries == 0 {
        METRICS.queue_wait_seconds.observe(measures::seconds_since_start(&job));
    }
    let (session, sandbox) = ready_sandbox(fence, sandboxes).await?;
    workspaces.give_env(&sandbox, &session).await?;
    workspaces.give_images(&sandbox, session.project, job.images.clone()).await?;
    if !sandboxes.has_announced_preview(&session) {
        sandboxes.announce_preview_when_up(session.id, sandbox);
    }

    let logged = fence.view(|fold, _| Ok(fold.conversation.memories.clone())).await?;
    let memory_changes = memories.changes(&session, &logged, next_turn(&job)).await?;
    let mut writes: Writes = memory_changes.into_iter().map(Write::Event).collect();
    if job.mode == PolicyMode::Plan {
        writes.push(Write::event(format!("plan:{}", job.id), None, Body::note(PLAN_NOTE)));
    }
    if is_first && job.model.as_deref() == Some(demo::MODEL) {
        writes.push(Write::event(format!("scripted:{}", job.id), None, Body::info(NoticeCode::Scripted, demo::NOTICE)));
    }
    writes.push(turn_started(&job));
    writes.extend(fence.view(|fold, job| Ok(unheard_steers(fold, job))).await?);
    if is_first {
        METRICS.first_event_seconds.observe(measures::seconds_since_start(&job));
    }
    Ok(writes)
}

/// What the owner has told the job's plan while no turn was there to hear it.
fn unheard_steers(fold: &Fold, job: &Job) -> Writes {
    let is_reviewers = job.kind == JobKind::Review && job.turns.is_empty();
    let plan = fold.plan.as_ref().filter(|plan| plan.has_job(job.id) && !is_reviewers);
    let turn = next_turn(job);
    let steers = plan.into_iter().flat_map(|plan| plan.unheard_steers.clone()).enumerate();
    let to_turn = |(number, PlanSteered { text, author, .. })| {
        let steer = UserSteered { job_id: job.id, text, request_key: None, author };
        Write::event(format!("{turn}:{number}"), Some(turn), Body::UserSteered(steer))
    };
    steers.map(to_turn).collect()
}

pub fn next_turn(job: &Job) -> TurnId {
    TurnId::of(job.id, job.turns.len() as u32)
}

pub fn turn_started(job: &Job) -> Write {
    let started = if job.turns.is_empty() {
        TurnStarted { source: TurnSource::User, job_id: job.id, brief: None }
    } else {
        TurnStarted { source: TurnSource::Verification, job_id: job.id, brief: Some(repair_brief(job)) }
    };
    let turn = next_turn(job);
    Write::event(turn, Some(turn), Body::TurnStarted(started))
}
