//! What a turn's next model call sends: its next step, or first a summary of older turns.

use std::collections::HashMap;

use siesta_agent::{
    context::{estimate_tokens, insert_pictures},
    models::{Endpoint, Provider, Request, SetupError},
};
use siesta_events::{
    Body, Job, ModelErrorKind, NewEvent, NoticeCode, Reply, Trim, Turn, TurnId, Usage,
    payload::{ModelCall, ProjectPolicy},
};

use crate::{Error, Result, Runtime, folds::Folded, steps::running_turn};

/// A provider that counts more tokens than we do is sent this share of the request that it rejected.
const SHRINK_PERCENT: u64 = 70;

pub(super) struct Prepared {
    pub turn: TurnId,
    /// Appended before the call, in its transaction.
    pub preamble: Vec<NewEvent>,
    pub call: ModelCall,
    pub request: Request,
    pub has_pictures: bool,
}

impl Runtime {
    /// The inner error says why no request can be small enough.
    pub(super) fn prepare(
        &self,
        fold: &Folded,
        job: &Job,
        endpoint: &Endpoint,
        policy: ProjectPolicy,
        pictures: &HashMap<String, String>,
    ) -> Result<Result<Prepared, String>> {
        let turn = running_turn(job)?;
        let call_id = turn.next_call_id();
        let configuration = siesta_agent::configuration(self.models.settings(&endpoint.model));
        let mut preamble = notices(job, turn, endpoint, policy);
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
                 (SIESTA_CONTEXT_TOKENS). Send a shorter message, or shorten AGENTS.md."
            )));
        }
        if rejected.is_some_and(|call| estimated_tokens >= call.estimated_tokens) {
            return Ok(Err(format!(
                "The model finds about {estimated_tokens} tokens too long, and nothing more can be trimmed. Send a \
                 shorter message, or give the model a larger context."
            )));
        }
        let compaction =
            (!turn.has_tried_compaction).then(|| conversation.compaction_due(&configuration, token_limit)).flatten();
        let (configuration, mut messages, trim) = match &compaction {
            Some(compaction) => {
                let (summarizing, messages) = conversation.compaction_request(&configuration, compaction, token_limit);
                (summarizing, messages, Trim::default())
            }
            None => (configuration, fitted.messages, fitted.trim),
        };
        let estimated_tokens = estimate_tokens(&configuration, &messages);
        let request_of = |messages: &[_]| {
            Request::new(&configuration, messages).map_err(|error: SetupError| Error::Internal(error.to_string()))
        };
        let request = request_of(&messages)?;
        let (request_hash, has_pictures) = (request.hash(), insert_pictures(&mut messages, pictures));
        let request = if has_pictures { request_of(&messages)? } else { request };
        let usage = Usage { input_tokens: estimated_tokens, ..Usage::default() };
        let call = ModelCall {
            call_id,
            model: configuration.settings.model,
            request_hash,
            token_limit,
            trim,
            compaction,
            estimated_tokens,
            estimated_cost_usd: endpoint.price.map(|price| price.cost(usage)),
            payer: endpoint.payer,
        };
        Ok(Ok(Prepared { turn: turn.id, preamble, call, request, has_pictures }))
    }
}

/// The fallback's key makes it appear once in a turn.
fn notices(job: &Job, turn: &Turn, endpoint: &Endpoint, policy: ProjectPolicy) -> Vec<NewEvent> {
    let model = endpoint.model.to_string();
    let mut notices = Vec::new();
    if let Some(asked) = job.model.as_ref().filter(|asked| **asked != model) {
        let text = format!("{asked} refused or failed, so this turn goes on with {model}.");
        let notice = Body::warning(NoticeCode::FallbackModel, text);
        notices.push(NewEvent::new(format!("fallback:{}:{model}", turn.id), Some(turn.id), notice));
    }
    let needs_a_price = match endpoint.model.provider {
        Provider::OpenAi => true,
        // One reports each call's cost, and the other has none.
        Provider::OpenRouter | Provider::Demo => false,
        _ => policy.job_cap_usd.or(policy.project_cap_usd).is_some(),
    };
    if endpoint.price.is_none() && needs_a_price && job.turns[0].model_calls == 0 {
        let text = format!(
            "The price of {model} is not known, so only the token budgets limit this job. Set SIESTA_MODEL_PRICE."
        );
        notices.push(NewEvent::new(format!("price:{}", job.id), None, Body::info(NoticeCode::UnknownPrice, text)));
    }
    notices
}
