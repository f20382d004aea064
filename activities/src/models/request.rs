//! What a turn's next model call sends: its next step, or first a summary of older turns.

use std::collections::HashMap;

use siesta_agent::{
    context::{estimate_tokens, insert_pictures},
    models::{Endpoint, Price, Provider, Request, SetupError},
};
use siesta_events::{
    Body, FailureReason, Job, ModelErrorKind, NewEvent, NoticeCode, ReplyState, Trim, Turn, TurnId, Usage,
    payload::ModelCall,
};

use super::{Models, budget::Budget};
use crate::{Error, Result, folds::Fold};

/// A provider that counts more tokens than we do is sent this share of the request that it rejected.
const SHRINK_PERCENT: u64 = 70;

pub struct Prepared {
    pub turn: TurnId,
    /// These are appended before the call, in its transaction.
    pub preamble: Vec<NewEvent>,
    pub call: ModelCall,
    pub request: Request,
    /// The endpoint's price, or a better guess than an assumed one.
    pub price: Price,
    /// What it costs if nothing is cached, and the reply is as long as it may be.
    pub highest_cost_usd: f64,
}

impl Models {
    /// The turn fails if no request can be small enough, or be paid for.
    pub fn prepare(
        &self,
        fold: &Fold,
        job: &Job,
        endpoint: &Endpoint,
        money: Budget,
        pictures: &HashMap<String, String>,
    ) -> Result<Prepared> {
        let turn = job.running_turn().ok_or(Error::Superseded)?;
        let call_id = turn.next_call_id();
        let mut settings = self.catalog.settings(&endpoint.model);
        let experience = fold.conversation.experience_of(&settings.model);
        settings.quirks.extend(experience.quirks);
        let configuration = if job.is_reviewing() {
            siesta_agent::reviewer_configuration(settings)
        } else {
            siesta_agent::configuration(settings, &fold.conversation.memories)
        };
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

        let budget = self.catalog.context_tokens(&endpoint.model);
        let previous = turn.last_call.as_ref().filter(|call| call.model == configuration.settings.model);
        let was_too_long = matches!(&turn.reply, ReplyState::Failed(error) if error.kind == ModelErrorKind::TooLong);
        let rejected = if was_too_long { previous } else { None };
        let token_limit = match rejected {
            Some(call) => call.estimated_tokens * SHRINK_PERCENT / 100,
            None => previous.map_or(budget, |call| call.token_limit.min(budget)),
        };
        let fitted = conversation.fit(&configuration, token_limit);
        let estimated_tokens = fitted.estimated_tokens;
        if estimated_tokens > budget {
            return Err(too_long(format!(
                "The request needs about {estimated_tokens} tokens even when trimmed, and the limit is {budget} \
                 (SIESTA_CONTEXT_TOKENS). Send a shorter message, or shorten AGENTS.md."
            )));
        }
        if rejected.is_some_and(|call| estimated_tokens >= call.estimated_tokens) {
            return Err(too_long(format!(
                "The model finds about {estimated_tokens} tokens too long, and nothing more can be trimmed. Send a \
                 shorter message, or give the model a larger context."
            )));
        }
        let compaction =
            if turn.has_tried_compaction { None } else { conversation.compaction_due(&configuration, token_limit) };
        let (mut configuration, mut messages, trim) = match &compaction {
            Some(compaction) => {
                let (summarizing, messages) = conversation.compaction_request(&configuration, compaction, token_limit);
                (summarizing, messages, Trim::default())
            }
            None => (configuration, fitted.messages, fitted.trim),
        };
        let estimated_tokens = estimate_tokens(&configuration, &messages);
        let price = match experience.last_bill {
            Some((usage, usd)) => endpoint.price.calibrated(usage, usd),
            None => endpoint.price,
        };
        let affordable = money.output_tokens(price, estimated_tokens)?;
        let max_output_tokens = (affordable < configuration.settings.max_output_tokens).then_some(affordable);
        if let Some(tokens) = max_output_tokens {
            configuration.settings.max_output_tokens = tokens;
        }
        let request_of = |messages: &[_]| {
            Request::new(&configuration, messages).map_err(|error: SetupError| Error::Internal(error.to_string()))
        };
        let request = request_of(&messages)?;
        let request_hash = request.hash();
        let has_pictures = insert_pictures(&mut messages, pictures);
        let mut request = if has_pictures { request_of(&messages)? } else { request };
        request.tests_tool_support &= !experience.has_called_tools;
        let usage = Usage { input_tokens: estimated_tokens, ..Usage::default() };
        let highest_cost_usd = price.highest_cost(estimated_tokens, configuration.settings.max_output_tokens);
        let call = ModelCall {
            call_id,
            model: configuration.settings.model,
            request_hash,
            token_limit,
            trim,
            compaction,
            estimated_tokens,
            estimated_cost_usd: Some(price.cost(usage)),
            cost_source: Some(price.source),
            max_output_tokens,
            payer: endpoint.payer,
            user_id: job.author,
        };
        Ok(Prepared { turn: turn.id, preamble, call, request, price, highest_cost_usd })
    }
}

fn too_long(message: String) -> Error {
    Error::turn_failed(FailureReason::BudgetExceeded, message)
}

/// What the owner is told of the model. The keys make each appear once: the fallback's in a turn, and the price's in a
/// job.
fn notices(job: &Job, turn: &Turn, endpoint: &Endpoint) -> Vec<NewEvent> {
    let model = endpoint.model.to_string();
    let mut notices = Vec::new();
    if let Some(asked) = job.model.as_ref().filter(|asked| **asked != model) {
        let text = format!("{asked} refused or failed, so this turn goes on with {model}.");
        let notice = Body::warning(NoticeCode::FallbackModel, text);
        notices.push(NewEvent::new(format!("fallback:{}:{model}", turn.id), Some(turn.id), notice));
    }
    // OpenRouter reports what each call cost.
    if endpoint.price.is_assumed() && endpoint.model.provider != Provider::OpenRouter {
        let rates = endpoint.price.rates;
        let text = format!(
            "The price of {model} is not known, so costs and caps use a high assumed one: ${} in and ${} out per \
             million tokens. Give the real price in the model settings, or with SIESTA_MODEL_PRICE.",
            rates.input, rates.output
        );
        let notice = Body::info(NoticeCode::UnknownPrice, text);
        notices.push(NewEvent::new(format!("price:{}:{model}", job.id), None, notice));
    }
    notices
}
