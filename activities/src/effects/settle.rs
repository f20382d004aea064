//! An effect that is claimed and has no result. Its worker may be alive, so this waits; it never repeats the effect.

use std::{sync::Arc, time::Duration};

use siesta_agent::tools;
use siesta_events::{
    Body, EffectKind, NewEvent, OpenEffect, PauseReason,
    payload::{EffectIndeterminate, JobPaused},
};
use siesta_sandbox::SandboxError;
use siesta_workflows::Order;

use super::Effect;
use crate::{Error, Result, Runtime, measures, steps::running_turn};

const ASK_EVERY: Duration = Duration::from_millis(250);
/// What a project's switch allows, unless the operator's setting allows more.
const PROJECT_UNATTENDED_RETRIES: u32 = 3;

impl Runtime {
    pub(crate) async fn settle_effect(self: &Arc<Self>, order: &Order) -> Result<()> {
        let session = self.store.session(order.address.session).await?;
        let may_wait = self.may_wait(order).await?;
        let is_tool = self
            .recall(order, |_, job| Ok(matches!(running_turn(job)?.open_effect, Some(OpenEffect::Tool(_)))))
            .await?;
        // No sandbox is made or restarted while an effect is open, so this is the one that the call went to, or none.
        let found = if is_tool { self.running_sandbox(session.id).await } else { Ok(None) };
        let sandbox = match found {
            Err(error) if error.is_worth_waiting_for(may_wait) => return Err(error),
            found => found.unwrap_or_default(),
        };
        let (mut tx, job, claim) = loop {
            let (mut tx, job) = self.begin(order).await?;
            if let Some(claim) = tx.take_over().await? {
                break (tx, job, claim);
            }
            drop(tx);
            tokio::time::sleep(ASK_EVERY).await;
        };
        let turn = running_turn(&job)?;
        match turn.open_effect.as_ref().ok_or(Error::Superseded)? {
            // It may have been billed. Paying again is the owner's choice, made by watching or in advance.
            OpenEffect::Model(call) => {
                let event = |body| NewEvent::new(&call.call_id, Some(turn.id), body);
                let lost = EffectIndeterminate { effect_id: call.call_id.clone(), kind: EffectKind::Model };
                tx.append(event(Body::EffectIndeterminate(lost))).await?;
                let by_project = if session.unattended_retries { PROJECT_UNATTENDED_RETRIES } else { 0 };
                let allowed = job.lost_model_calls < self.settings.unattended_retries.max(by_project);
                // Without its summary, a turn goes on with the call that it would have made anyway.
                if !(allowed || call.compaction.is_some() || job.cancel_requested || tx.is_watched().await?) {
                    tx.append(event(Body::JobPaused(JobPaused { job_id: job.id, reason: PauseReason::Interrupted })))
                        .await?;
                }
                measures::effect(EffectKind::Model, measures::INDETERMINATE);
                Ok(tx.commit().await?)
            }
            OpenEffect::Tool(call) => {
                tx.commit().await?;
                let effect = Effect { runtime: self, claim, id: call.tool_call_id.clone(), turn: turn.id };
                let sandbox = sandbox.map(|sandbox| sandbox.at_epoch(claim.fence.epoch));
                let work = async {
                    let outcome = match &sandbox {
                        Some(sandbox) => {
                            effect.stopping_on_cancel(order.address, sandbox, tools::collect(sandbox, call)).await
                        }
                        None => Err(SandboxError::Gone),
                    };
                    match outcome {
                        Err(error @ SandboxError::Unreachable(_)) if may_wait => Err(error.into()),
                        _ => {
                            effect
                                .record_tool_outcome(turn, call, outcome, sandbox.as_ref(), &self.redactor(&session))
                                .await
                        }
                    }
                };
                effect.hold(work).await
            }
        }
    }
}
