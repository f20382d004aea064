//! Claims one model call, and has a call host send it.

use std::sync::Arc;

use siesta_agent::models::Endpoint;
use siesta_calls::Order;
use siesta_events::{Body, NewEvent, Seq};

use super::{ready_sandbox, reply::OpenCall, running_turn};
use crate::{
    Error, Result,
    journal::{ClaimRequest, Fence, Writes},
    models::{Budget, Models, Prepared},
    sandboxes::Sandboxes,
    workspaces::Workspaces,
};

/// The result is recorded under the claim, so nothing is left to write.
pub async fn call_model(
    fence: &mut Fence<'_>,
    sandboxes: &Arc<Sandboxes>,
    workspaces: &Workspaces,
    models: &Models,
) -> Result<Writes> {
    // The sandbox comes first, so that no call is paid for on top of work that has been lost.
    let (session, _) = ready_sandbox(fence, sandboxes).await?;
    let limits = fence.limits();
    let mut job = fence.job().await?;
    let account = models.account(&job, &session).await?;
    let endpoint = models.endpoint(&job, account).await?;
    let of_plan = fence.view(|fold, job| Ok(Budget::of_plan(fold, job))).await?;
    let budgets = models.budgets(&job, &session, account, endpoint.payer, of_plan).await?;
    let image_ids = fence.view(|fold, _| Ok(fold.conversation.picture_ids()));
    let shows_attachments = fence.view(|fold, _| Ok(fold.conversation.shows_attachments())).await?;
    let pictures = workspaces.images_as_base64(session.project, image_ids.await?).await?;

    let mut hosted = models.hosts.reserve(session.id, &running_turn(&job)?.next_call_id()).await?;
    let kept_at = hosted.kept_at.clone();
    let claiming = fence.claim(|fold, job| {
        let prepared = models.prepare(fold, job, &endpoint, budgets.tightest, &pictures)?;
        let request = ClaimRequest {
            id: prepared.call.call_id.clone(),
            turn: prepared.turn,
            call: Body::ModelCall(prepared.call.clone()),
            preamble: prepared.preamble.clone(),
            hold: budgets.hold(&session, prepared.call.estimated_cost_usd.unwrap_or(0.0), prepared.highest_cost_usd),
            kept_at: Some(kept_at.clone()),
        };
        Ok((request, prepared))
    });
    let (effect, Prepared { call, request, price, .. }) = match claiming.await {
        Ok(claimed) => claimed,
        // Postgres may have stored the claim all the same.
        Err(Error::Store(error)) if error.is_outage() => return Err(error.into()),
        Err(error) => {
            hosted.release().await;
            return Err(error);
        }
    };

    let order = Order {
        id: effect.id.clone(),
        endpoint: Endpoint { price, ..endpoint },
        request,
        estimated_tokens: call.estimated_tokens,
        limits: models.stream_limits,
    };
    job.apply(&NewEvent::new(&call.call_id, None, Body::ModelCall(call.clone())).at(session.id, Seq::default()));
    let open = OpenCall { effect, call, job, session: session.id, shows_attachments, limits };
    open.effect.hold(async { hosted.send(order).await.map_err(Error::CallHostCutOff) }).await?;
    open.collect(models, hosted, &[]).await?;
    Ok(Writes::new())
}
