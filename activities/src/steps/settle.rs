//! An effect that is claimed and has no result. Its worker may be alive, so this waits. It never repeats the effect.

use std::sync::Arc;

use siesta_agent::tools;
use siesta_calls::Collected;
use siesta_events::{
    Body, EffectKind, OpenEffect, PauseReason,
    payload::{EffectIndeterminate, JobPaused, ModelCall, ToolCall},
};
use siesta_sandbox::SandboxError;

use super::{reply::OpenCall, running_turn, tool};
use crate::{
    Error, Result,
    journal::{Fence, Write, Writes},
    measures,
    models::Models,
    sandboxes::Sandboxes,
    workspaces::Workspaces,
};

/// What a project's switch allows, unless the operator's setting allows more.
const PROJECT_UNATTENDED_RETRIES: u32 = 3;

pub async fn settle_effect(
    fence: &mut Fence<'_>,
    sandboxes: &Arc<Sandboxes>,
    workspaces: &Workspaces,
    models: &Models,
) -> Result<Writes> {
    let job = fence.job().await?;
    match running_turn(&job)?.open_effect.as_ref().ok_or(Error::Superseded)? {
        OpenEffect::Model(call) => collect_model_call(fence, models, call).await,
        OpenEffect::Tool(call) => {
            collect_tool_call(fence, sandboxes, workspaces, call).await?;
            Ok(Writes::new())
        }
    }
}

async fn collect_model_call(fence: &mut Fence<'_>, models: &Models, call: &ModelCall) -> Result<Writes> {
    let (limits, session) = (fence.limits(), fence.session_id());
    let shows_attachments = fence.view(|fold, _| Ok(fold.conversation.shows_attachments())).await?;
    // If the call is settled meanwhile and this is a later one's, it cannot be adopted.
    let kept_at = fence.call_kept_at().await?;
    let (effect, job) = fence.adopt_effect().await?;
    let open = OpenCall { effect, call: call.clone(), job, session, shows_attachments, limits };
    let Some(kept_at) = kept_at else { return give_up_model_call(fence, call).await };
    let finding = async { Ok((models.hosts.collect(&kept_at).await, open.effect.streamed_reply().await?)) };
    match open.effect.hold(finding).await? {
        (Collected::Found(hosted), logged) => open.collect(models, hosted, &logged).await?,
        (Collected::NeverSent(hosted), _) => open.record_as_never_sent(hosted).await?,
        (Collected::Lost, _) => return give_up_model_call(fence, call).await,
    }
    Ok(Writes::new())
}

/// The call may have been billed. Paying again is the owner's choice, made by watching or in advance.
async fn give_up_model_call(fence: &Fence<'_>, call: &ModelCall) -> Result<Writes> {
    let job = fence.latest_job().await?;
    let turn = running_turn(&job)?.id;
    let event = |body| Write::event(&call.call_id, Some(turn), body);
    let lost = event(Body::EffectIndeterminate(EffectIndeterminate {
        effect_id: call.call_id.clone(),
        kind: EffectKind::Model,
    }));
    let paused = event(Body::JobPaused(JobPaused { job_id: job.id, reason: PauseReason::Interrupted }));

    let by_project = if fence.session().await?.unattended_retries { PROJECT_UNATTENDED_RETRIES } else { 0 };
    let is_allowed = job.lost_model_calls < fence.limits().unattended_retries.max(by_project);
    // Without its summary, a turn goes on with the call that it would have made anyway.
    let goes_on = is_allowed || call.compaction.is_some() || job.cancel_requested || fence.is_watched().await?;
    measures::effect(EffectKind::Model, measures::INDETERMINATE);
    Ok(if goes_on { vec![lost] } else { vec![lost, paused] })
}

async fn collect_tool_call(
    fence: &mut Fence<'_>,
    sandboxes: &Arc<Sandboxes>,
    workspaces: &Workspaces,
    call: &ToolCall,
) -> Result<()> {
    let redactor = workspaces.redactor(&fence.session().await?);
    let may_wait = fence.may_wait().await?;
    // No sandbox is made or restarted while an effect is open, so this is the one that the call went to, or none.
    let sandbox = match sandboxes.running(fence.session_id()).await {
        Err(error) if error.is_worth_waiting_for(may_wait) => return Err(error),
        found => found.unwrap_or_default(),
    };
    let (effect, job) = fence.adopt_effect().await?;
    let sandbox = sandbox.map(|sandbox| sandbox.at_epoch(effect.epoch()));
    let work = async {
        let outcome = match &sandbox {
            Some(sandbox) => tool::stopping_on_cancel(&effect, sandbox, tools::collect(sandbox, call)).await,
            None => Err(SandboxError::Gone),
        };
        match outcome {
            Err(error @ SandboxError::Unreachable(_)) if may_wait => Err(error.into()),
            _ => tool::record_outcome(&effect, running_turn(&job)?, call, outcome, sandbox.as_ref(), &redactor).await,
        }
    };
    effect.hold(work).await
}
