//! One model call.

use std::sync::Arc;

use siesta_agent::models::{Call, Delta, Endpoint, ModelName, Provider, Request, SetupError};
use siesta_events::{
    Body, EffectId, FailureReason, Job, ModelErrorKind, NewEvent, NoticeCode, Reply, Turn, TurnId, Usage,
    payload::{AgentText, ModelCall},
};
use siesta_store::StoreError;
use siesta_workflows::Order;

use super::{Effect, Piece};
use crate::{Error, Result, Runtime, folds::Folded, steps::running_turn};

/// A provider that counts more tokens than we do is sent this share of the request that it rejected.
const SHRINK_PERCENT: u64 = 70;

struct Prepared {
    turn: TurnId,
    /// Appended before the call, in its transaction.
    preamble: Vec<NewEvent>,
    call: ModelCall,
    request: Request,
}

impl Runtime {
    pub(crate) async fn call_model(self: &Arc<Self>, order: &Order) -> Result<()> {
        // First, so that no call is paid for on top of work that has been lost.
        self.unless_cancelled(order.address, self.ensure_sandbox(order.address.session)).await?;
        let endpoint = match self.endpoint(order).await? {
            Ok(endpoint) => endpoint,
            Err(why) => return self.fail_turn_because(order, FailureReason::ModelUnavailable, why).await,
        };
        let (mut tx, prepared) = self.begin_with(order, |fold, job| self.prepare(fold, job, &endpoint)).await?;
        let Prepared { turn, preamble, call, request } = match prepared {
            Ok(prepared) => prepared,
            Err(why) => {
                drop(tx);
                return self.fail_turn_because(order, FailureReason::BudgetExceeded, why).await;
            }
        };
        for event in preamble {
            tx.append(event).await?;
        }
        let (id, estimated_tokens) = (call.call_id.clone(), call.estimated_tokens);
        let claim = tx.claim(NewEvent::new(&id, Some(turn), Body::ModelCall(call))).await?.ok_or(Error::Superseded)?;
        tx.commit().await?;

        let effect = Effect { runtime: self, claim, id, turn };
        let (live, deltas) = tokio::sync::mpsc::unbounded_channel();
        let call = Call { id: &effect.id, endpoint: &endpoint, request, estimated_tokens, live };
        let exchange = async { Ok(self.model_client.call(call, self.cancelled(order.address)).await) };
        let work = async {
            let (result, ()) = tokio::try_join!(exchange, effect.stream(deltas))?;
            let advice = result.error.as_ref().and_then(|error| advice(error.kind)).map(Body::note);
            effect
                .record([Body::ModelResult(result)].into_iter().chain(advice).map(|body| effect.event(body)).collect())
                .await
        };
        effect.hold(work).await
    }

    /// The inner error is for the owner, who has to mend it.
    async fn endpoint(&self, order: &Order) -> Result<Result<Endpoint, String>> {
        let choose = |fold: &Folded| {
            let job = fold.job(order.address)?;
            Ok(self.settings.rules.model_for(job, running_turn(job)?).to_owned())
        };
        let model = self.read(order.address.session, choose).await?;
        let owner = self.store.session(order.address.session).await?.owner;
        let saved = match self.store.saved_access(&self.sealer, owner, &model).await {
            Err(error @ StoreError::Unsealable) => return Ok(Err(format!("Save the key again: {error}."))),
            saved => saved?,
        };
        let endpoint = model.parse().and_then(|model: ModelName| self.models.endpoint(&model, saved));
        Ok(endpoint.map_err(|error| error.to_string()))
    }

    /// The inner error says why no request can be small enough.
    fn prepare(&self, fold: &Folded, job: &Job, endpoint: &Endpoint) -> Result<Result<Prepared, String>> {
        let turn = running_turn(job)?;
        let call_id = turn.next_call_id();
        let configuration = siesta_agent::configuration(self.models.settings(&endpoint.model));
        let mut preamble = notices(job, turn, endpoint);
        let reconfigured;
        let conversation = if fold.conversation.configuration.as_ref() == Some(&configuration) {
            &fold.conversation
        } else {
            let configured = Body::ContextConfigured(configuration.clone());
            let mut conversation = fold.conversation.clone();
            conversation.apply(&configured);
            preamble.push(NewEvent::new(&call_id, Some(turn.id), configured));
            reconfigured = conversation;
            &reconfigured
        };

        let budget = self.models.context_tokens(&endpoint.model);
        let previous = turn.last_call.as_ref().filter(|call| call.model == configuration.settings.model);
        let rejected =
            previous.filter(|_| matches!(&turn.reply, Reply::Failed(e) if e.kind == ModelErrorKind::TooLong));
        let token_limit = match rejected {
            Some(call) => call.estimated_tokens * SHRINK_PERCENT / 100,
            None => previous.map_or(budget, |call| call.token_limit.min(budget)),
        };
        let fitted = conversation.fit(&configuration, token_limit);
        let estimated_tokens = fitted.estimated_tokens;
        if estimated_tokens > budget {
            return Ok(Err(format!(
                "The request needs about {estimated_tokens} tokens even when trimmed, and the limit is {budget} \
                 (SIESTA_CONTEXT_TOKENS). Send a shorter message."
            )));
        }
        if rejected.is_some_and(|call| estimated_tokens >= call.estimated_tokens) {
            return Ok(Err(format!(
                "The model finds about {estimated_tokens} tokens too long, and nothing more can be trimmed. Send a \
                 shorter message, or give the model a larger context."
            )));
        }
        let request = Request::new(&configuration, &fitted.messages);
        let request = request.map_err(|error: SetupError| Error::Internal(error.to_string()))?;
        let usage = Usage { input_tokens: estimated_tokens, ..Usage::default() };
        let call = ModelCall {
            call_id,
            model: configuration.settings.model,
            request_hash: request.hash(),
            token_limit,
            trim: fitted.trim,
            estimated_tokens,
            estimated_cost_usd: endpoint.price.map(|price| price.cost(usage)),
        };
        Ok(Ok(Prepared { turn: turn.id, preamble, call, request }))
    }
}

/// The fallback's key makes it appear once in a turn.
fn notices(job: &Job, turn: &Turn, endpoint: &Endpoint) -> Vec<NewEvent> {
    let model = endpoint.model.to_string();
    let mut notices = Vec::new();
    if model != job.model {
        let text = format!("{} refused or failed, so this turn goes on with {model}.", job.model);
        let notice = Body::warning(NoticeCode::FallbackModel, text);
        notices.push(NewEvent::new(format!("fallback:{}:{model}", turn.id), Some(turn.id), notice));
    }
    if endpoint.price.is_none() && endpoint.model.provider == Provider::OpenAi && job.turns[0].model_calls == 0 {
        let text = format!(
            "The price of {model} is not known, so only the token budgets limit this job. Set SIESTA_MODEL_PRICE."
        );
        notices.push(NewEvent::new(format!("price:{}", job.id), None, Body::info(NoticeCode::UnknownPrice, text)));
    }
    notices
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
