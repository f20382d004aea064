//! One model call.

use std::sync::Arc;

use siesta_agent::{
    context::Conversation,
    models::{Call, Delta, Endpoint, ModelName, Provider, blame_pictures, was_read_in_part},
};
use siesta_events::{
    Body, EffectId, ModelErrorKind, NewEvent, NoticeCode, TurnId, clip,
    payload::{AgentText, ContextCompacted, ModelCall, ModelResult},
};

use super::ready_sandbox;
use crate::{
    Result,
    journal::{ClaimRequest, Fence, Piece, Writes},
    measures,
    models::{Models, Prepared, wait_after},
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
    let job = fence.job().await?;
    let account = models.account(&job, &session).await?;
    let endpoint = models.endpoint(&job, account).await?;
    let budgets = models.budgets(&job, &session, account, endpoint.payer).await?;
    let image_ids = fence.view(|fold, _| Ok(fold.conversation.picture_ids()));
    let shows_attachments = fence.view(|fold, _| Ok(fold.conversation.shows_attachments())).await?;
    let pictures = workspaces.images_as_base64(session.project, image_ids.await?).await?;

    let claiming = fence.claim(|fold, job| {
        let prepared = models.prepare(fold, job, &endpoint, budgets.tightest, &pictures)?;
        let request = ClaimRequest {
            id: prepared.call.call_id.clone(),
            turn: prepared.turn,
            call: Body::ModelCall(prepared.call.clone()),
            preamble: prepared.preamble.clone(),
            hold: budgets.hold(&session, prepared.call.estimated_cost_usd.unwrap_or(0.0), prepared.highest_cost_usd),
        };
        Ok((request, prepared))
    });
    let (effect, Prepared { call, request, has_pictures, price, .. }) = claiming.await?;

    let (live, mut deltas) = tokio::sync::mpsc::unbounded_channel();
    // A summary is not something that the agent says.
    if call.compaction.is_some() {
        deltas.close();
    }
    let endpoint = Endpoint { price, ..endpoint };
    let sending = Call { id: &effect.id, endpoint: &endpoint, request, estimated_tokens: call.estimated_tokens, live };
    let work = async {
        let exchange = async { Ok(models.send(sending, effect.cancelled()).await) };
        let (mut result, ()) = tokio::try_join!(exchange, effect.stream(deltas))?;
        // A summary is offered no tools, so none that it asks for is owed a result.
        if call.compaction.is_some() {
            result.tool_calls.clear();
        }
        if has_pictures && let Some(error) = &mut result.error {
            blame_pictures(error);
        }
        models.note_reachability(&job, &endpoint.url, &mut result).await;
        measures::model_call(&result, call.payer);

        let mut following = following_events(&call, &result, shows_attachments);
        following.extend(wait_after(limits, session.id, job, &call, &result));
        let warning = if has_pictures { None } else { dropped_context(effect.turn, &call, &result) };
        let mut events = vec![effect.event(Body::ModelResult(result))];
        events.extend(following.into_iter().map(|body| effect.event(body)));
        events.extend(warning);
        effect.record(events).await
    };
    effect.hold(work).await?;
    Ok(Writes::new())
}

/// What is logged together with a result.
fn following_events(call: &ModelCall, result: &ModelResult, shows_attachments: bool) -> Vec<Body> {
    if let Some(compaction) = &call.compaction {
        let summary = clip(result.text.trim(), Conversation::summary_bytes(call.token_limit)).into_owned();
        if !result.ok || summary.is_empty() {
            return Vec::new();
        }
        let compacted = ContextCompacted { call_id: call.call_id.clone(), summary, turns: compaction.turns };
        return vec![Body::ContextCompacted(compacted)];
    }
    let Some(error) = &result.error else { return Vec::new() };
    if error.kind == ModelErrorKind::NoVision && !shows_attachments {
        let text = format!("{} does not accept pictures, so it uses the app by its text alone.", call.model);
        let note = "You cannot be shown pictures. Go by the text that `browse` and the checks print.";
        return vec![Body::note(note), Body::info(NoticeCode::NoVision, text)];
    }
    let mut events: Vec<_> = advice(error.kind).map(Body::note).into_iter().collect();
    if error.kind == ModelErrorKind::NoVision {
        let text = format!(
            "{} did not accept your images, so it goes on without seeing them. It can still put the files in the app. To \
             have them seen, attach them again with a model that has vision. {}",
            call.model, error.message
        );
        events.push(Body::warning(NoticeCode::NoVision, text));
    }
    events
}

/// This is only a warning, since some gateways leave cached tokens out of their count. Its key makes it appear once in
/// a turn.
fn dropped_context(turn: TurnId, call: &ModelCall, result: &ModelResult) -> Option<NewEvent> {
    let is_compatible = call.model.parse().is_ok_and(|model: ModelName| model.provider == Provider::Compatible);
    if !is_compatible || !result.ok || !was_read_in_part(call.estimated_tokens, result.usage) {
        return None;
    }
    let text = format!(
        "{} counted far fewer tokens than it was sent, so its server may be dropping part of the conversation. Give \
         it a larger context, or lower SIESTA_CONTEXT_TOKENS. If the server is Ollama, connect it as Ollama.",
        call.model
    );
    let notice = Body::warning(NoticeCode::ContextDropped, text);
    Some(NewEvent::new(format!("dropped:{turn}:{}", call.model), Some(turn), notice))
}

fn advice(after: ModelErrorKind) -> Option<&'static str> {
    match after {
        ModelErrorKind::CutOff => Some(
            "Your last reply was cut off before it ended, so none of it was run. Write in smaller parts: fewer calls \
             in a reply, and several short files in place of a long one.",
        ),
        ModelErrorKind::Empty => {
            Some("Your last reply was empty. Call a tool, or say what you did if you have finished.")
        }
        ModelErrorKind::NoVision => {
            Some("You cannot be shown the attached images. Do not guess what they show, and tell the owner so.")
        }
        _ => None,
    }
}

impl Piece for Delta {
    fn absorb(&mut self, next: Self) -> Option<Self> {
        match (self, next) {
            (Self::Text(text), Self::Text(more)) | (Self::Thinking(text), Self::Thinking(more)) => text.push_str(&more),
            (_, next) => return Some(next),
        }
        None
    }

    fn into_body(self, call_id: EffectId) -> Body {
        match self {
            Self::Text(text) => Body::AgentMessage(AgentText { text, call_id }),
            Self::Thinking(text) => Body::AgentThinking(AgentText { text, call_id }),
        }
    }
}
