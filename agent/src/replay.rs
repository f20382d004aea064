//! Rebuilds the request of a past model call from the log alone.

use siesta_events::{Body, Event, Seq, payload::ModelCall};

use crate::{context::Conversation, models::Request};

pub struct Rebuilt<'a> {
    pub seq: Seq,
    pub call: &'a ModelCall,
    /// `None` if the log lacks the call's configuration, or names a provider that this version does not know.
    pub request: Option<Request>,
}

impl Rebuilt<'_> {
    pub fn matches_its_hash(&self) -> bool {
        self.request.as_ref().is_some_and(|request| request.hash() == self.call.request_hash)
    }
}

/// Rebuilds each call that is `wanted`, in order. A request is built only when the iterator reaches it.
pub fn rebuild_requests(events: &[Event], wanted: impl Fn(&ModelCall) -> bool) -> impl Iterator<Item = Rebuilt<'_>> {
    let mut conversation = Conversation::default();
    events.iter().filter_map(move |event| {
        let rebuilt = match &event.body {
            Body::ModelCall(call) if wanted(call) => {
                Some(Rebuilt { seq: event.seq, call, request: request_of(&conversation, call) })
            }
            _ => None,
        };
        conversation.apply(&event.body);
        rebuilt
    })
}

fn request_of(conversation: &Conversation, call: &ModelCall) -> Option<Request> {
    let configuration = conversation.configuration.as_ref()?;
    let (mut configuration, messages) = match &call.compaction {
        Some(compaction) => conversation.compaction_request(configuration, compaction, call.token_limit),
        None => (configuration.clone(), conversation.messages(&call.model, call.trim)),
    };
    if let Some(tokens) = call.max_output_tokens {
        configuration.settings.max_output_tokens = tokens;
    }
    Request::new(&configuration, &messages).ok()
}
