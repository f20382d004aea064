//! One model call.

use std::sync::Arc;

use siesta_agent::{
    context::Conversation,
    models::{Call, Delta, Endpoint, ModelName, Provider, blame_pictures, was_read_in_part},
};
use siesta_events::{
    Body, EffectId, FailureReason, Job, ModelErrorKind, NewEvent, NoticeCode, Payer, TurnId, clip,
    payload::{AgentText, ContextCompacted, ModelCall, ModelResult},
};
use siesta_store::{SessionRow, StoreError};
use siesta_workflows::Order;

use super::{Effect, Piece, request::Prepared};
use crate::{Error, Result, Runtime, folds::Folded, measures, steps::running_turn};

impl Runtime {
    pub(crate) async fn call_model(self: &Arc<Self>, order: &Order) -> Result<()> {
        // First, so that no call is paid for on top of work that has been lost.
        let (session, _) = self.session_with_sandbox(order.address).await?;
        if session.owner_is_disabled && !session.owner_is_operator {
            let why = "An admin has disabled this account.".into();
            return self.fail_turn_because(order, FailureReason::BudgetExceeded, why).await;
        }
        let endpoint = match self.endpoint(order, &session).await? {
            Ok(endpoint) => endpoint,
            Err(why) => return self.fail_turn_because(order, FailureReason::ModelUnavailable, why).await,
        };
        let budgets = self.budgets(order, &session, endpoint.payer).await?;

        let job = self.recall(order, |_, job| Ok(job.clone())).await?;
        let pictures = self
            .recall(order, |fold, _| Ok(fold.conversation.pictures().map(|image| image.image_id.clone()).collect()));
        let pictures = self.images_as_base64(session.project, pictures.await?).await?;
        let (mut tx, prepared) =
            self.begin_with(order, |fold, job| self.prepare(fold, job, &endpoint, budgets.tightest, &pictures)).await?;
        let Prepared { turn, preamble, call, request, has_pictures, price, highest_cost_usd } = match prepared {
            Ok(prepared) => prepared,
            Err(why) => {
                drop(tx);
                return self.fail_turn_because(order, FailureReason::BudgetExceeded, why).await;
            }
        };
        if budgets.are_shared() && !budgets.have_room(&mut tx, &session, highest_cost_usd).await? {
            return Err(Error::MoneyHeld);
        }
        for event in preamble {
            tx.append(event).await?;
        }
        let (id, estimated_tokens) = (call.call_id.clone(), call.estimated_tokens);
        let claim =
            tx.claim(NewEvent::new(&id, Some(turn), Body::ModelCall(call.clone()))).await?.ok_or(Error::Superseded)?;
        if budgets.are_shared() {
            tx.hold_usd(highest_cost_usd - call.estimated_cost_usd.unwrap_or(0.0)).await?;
        }
        tx.commit().await?;

        let effect = Effect { runtime: self, claim, id, turn };
        let (live, mut deltas) = tokio::sync::mpsc::unbounded_channel();
        // A summary is not something that the agent says.
        if call.compaction.is_some() {
            deltas.close();
        }
        let endpoint = Endpoint { price, ..endpoint };
        let sending = Call { id: &effect.id, endpoint: &endpoint, request, estimated_tokens, live };
        let exchange = async {
            let mut result = self.model_client.call(sending, self.cancelled(order.address)).await;
            // It was offered no tools, so none that it asks for is owed a result.
            result.tool_calls.retain(|_| call.compaction.is_none());
            result.error.iter_mut().filter(|_| has_pictures).for_each(blame_pictures);
            Ok(result)
        };
        let work = async {
            let (mut result, ()) = tokio::try_join!(exchange, effect.stream(deltas))?;
            self.judge_address(&job, &endpoint.url, &mut result).await;
            measures::model_call(&result, call.payer);
            let mut sequel = sequel(&call, &result);
            sequel.extend(self.wait_after(session.id, job, &call, &result));
            let warning = if has_pictures { None } else { dropped_context(turn, &call, &result) };
            let bodies = [Body::ModelResult(result)].into_iter().chain(sequel);
            effect.record(bodies.map(|body| effect.event(body)).chain(warning).collect()).await
        };
        effect.hold(work).await
    }

    /// The inner error is for the owner, who has to mend it.
    async fn endpoint(&self, order: &Order, session: &SessionRow) -> Result<Result<Endpoint, String>> {
        let choose = |_: &Folded, job: &Job| {
            let model = self.settings.rules.model_for(job, running_turn(job)?);
            Ok((model.to_owned(), (job.model.as_deref() == Some(model)).then_some(job.payer)))
        };
        // A key that is added or removed during a job does not change who pays for it.
        let (model, agreed) = self.recall(order, choose).await?;
        let saved = match agreed {
            Some(Payer::Operator) if !session.owner_is_operator => None,
            _ => match self.store.saved_access(&self.sealer, session.owner, &model).await {
                Err(error @ StoreError::Unsealable) => return Ok(Err(format!("Save the key again: {error}."))),
                saved => saved?,
            },
        };
        if agreed == Some(Payer::User) && saved.is_none() {
            return Ok(Err(format!("Your key for {model} was removed during this job.")));
        }
        let endpoint = model
            .parse()
            .and_then(|model: ModelName| self.models.endpoint_for(session.owner_is_operator, &model, saved));
        Ok(endpoint.map_err(|error| error.to_string()))
    }
}

/// What is logged with a result.
fn sequel(call: &ModelCall, result: &ModelResult) -> Vec<Body> {
    if let Some(compaction) = &call.compaction {
        let summary = clip(result.text.trim(), Conversation::summary_bytes(call.token_limit)).into_owned();
        let compacted = ContextCompacted { call_id: call.call_id.clone(), summary, turns: compaction.turns };
        return (result.ok && !compacted.summary.is_empty())
            .then_some(Body::ContextCompacted(compacted))
            .into_iter()
            .collect();
    }
    let Some(error) = &result.error else { return Vec::new() };
    let blind = (error.kind == ModelErrorKind::NoVision).then(|| {
        let text = format!(
            "{} did not accept your images, so it goes on without seeing them. It can still put the files in the app. To \
             have them seen, attach them again with a model that has vision. {}",
            call.model, error.message
        );
        Body::warning(NoticeCode::NoVision, text)
    });
    advice(error.kind).map(Body::note).into_iter().chain(blind).collect()
}

/// Only a warning, since some gateways leave cached tokens out of their count. Its key makes it appear once in a turn.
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
