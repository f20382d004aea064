//! A reply as it builds up, and the check of whether it can be used. Every provider shares them.

use serde_json::Value;
use siesta_events::{
    CostSource, EffectId, ModelError, ModelErrorKind, RequestedTool, Usage, payload::ModelResult, prefix,
};
use tokio::sync::mpsc::UnboundedSender;

use super::{Delta, Endpoint, Provider, Request, errors};
use crate::{context::BYTES_PER_TOKEN, tools};

/// No tool's arguments nest, and JSON that nests without end cannot be read back from the log.
const MAX_ARGUMENT_DEPTH: usize = 16;
const MAX_MESSAGE_BYTES: usize = 1000;
/// No context is smaller, so a server that reports fewer tokens is leaving out those that it had cached.
const SMALLEST_CONTEXT_TOKENS: u64 = 1024;

/// Whether the provider has marked the end of its stream.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EndMarker {
    Seen,
    NotSeen,
}

/// Reads one provider's stream.
pub trait Decoder: Send {
    /// Adds one frame to the reply, and says whether it was the last.
    fn take(&mut self, frame: &Value, reply: &mut PartialReply) -> Result<EndMarker, ModelError>;

    /// Fills in the reply's blocks and calls, or says why it is not whole.
    fn finish(&mut self, reply: &mut PartialReply, end_marker: EndMarker) -> Result<(), ModelError>;
}

/// As much of a model's reply as has arrived.
pub struct PartialReply {
    /// Whether the provider accepted the request, and so may bill for it.
    pub may_be_billed: bool,
    /// Whether the model began to think, write or call a tool.
    pub has_content: bool,
    received_bytes: usize,
    pub usage: Usage,
    /// Whether the provider has given its final count. Until then, `usage` may lag behind what has streamed.
    pub usage_is_final: bool,
    pub reported_cost: Option<f64>,
    pub blocks: Vec<Value>,
    calls: Vec<(Option<String>, String, Value)>,
    text: String,
    live: UnboundedSender<Delta>,
}

impl PartialReply {
    pub fn new(live: UnboundedSender<Delta>) -> Self {
        Self {
            may_be_billed: false,
            has_content: false,
            received_bytes: 0,
            usage: Usage::default(),
            usage_is_final: false,
            reported_cost: None,
            blocks: Vec::new(),
            calls: Vec::new(),
            text: String::new(),
            live,
        }
    }

    /// Counts output, in case the provider's own count never comes.
    pub fn count_output(&mut self, bytes: usize) {
        self.has_content |= bytes > 0;
        self.received_bytes += bytes;
    }

    pub fn push_text(&mut self, text: &str) {
        self.count_output(text.len());
        let had_words = !self.text.trim_start().is_empty();
        self.text.push_str(text);
        if !text.is_empty() && (had_words || !text.trim().is_empty()) {
            let _ = self.live.send(Delta::Text(text.into()));
        }
    }

    pub fn push_thinking(&mut self, text: &str) {
        self.count_output(text.len());
        if !text.is_empty() {
            let _ = self.live.send(Delta::Thinking(text.into()));
        }
    }

    /// Adds a tool call and returns its input. Arguments are never repaired: what does not parse is kept as a string,
    /// which the tool refuses.
    pub fn push_call(&mut self, provider_id: &str, name: &str, arguments: &str) -> &Value {
        let parsed = serde_json::from_str(if arguments.trim().is_empty() { "{}" } else { arguments }).ok();
        let input = parsed.filter(|input| depth(input) <= MAX_ARGUMENT_DEPTH).unwrap_or_else(|| arguments.into());
        let provider_id = Some(provider_id.to_owned()).filter(|id| !id.is_empty());
        &self.calls.push_mut((provider_id, prefix(name, 100).into(), input)).2
    }

    pub fn into_result(
        mut self,
        id: &EffectId,
        endpoint: &Endpoint,
        estimated_tokens: u64,
        ended: Result<(), ModelError>,
    ) -> ModelResult {
        let error = ended.err().map(|error| ModelError {
            kind: match error.kind {
                ModelErrorKind::Transient if !self.has_content => ModelErrorKind::Unavailable,
                ModelErrorKind::Unavailable if self.has_content => ModelErrorKind::Transient,
                kind => kind,
            },
            message: prefix(&without_key(&error.message, endpoint), MAX_MESSAGE_BYTES).into(),
            ..error
        });
        let is_cut_short = error.is_some() && !self.usage_is_final;
        if self.may_be_billed && self.usage.input_tokens == 0 {
            self.usage.input_tokens = estimated_tokens;
        }
        if self.may_be_billed && (is_cut_short || self.usage.output_tokens == 0) {
            let streamed_tokens = self.received_bytes.div_ceil(BYTES_PER_TOKEN) as u64;
            self.usage.output_tokens = self.usage.output_tokens.max(streamed_tokens);
        }
        let (cost_usd, cost_source) = match self.reported_cost {
            Some(usd) if !is_cut_short => (usd, CostSource::Provider),
            so_far => (endpoint.price.cost(self.usage).max(so_far.unwrap_or(0.0)), endpoint.price.source),
        };
        if error.is_some() {
            self.calls.clear();
        }
        let tool_calls = (1..).zip(self.calls).map(|(number, (provider_id, tool_name, input))| RequestedTool {
            tool_call_id: id.tool_call(number),
            provider_id,
            tool_name,
            input,
        });
        ModelResult {
            call_id: id.clone(),
            ok: error.is_none(),
            usage: self.usage,
            cost_usd: Some(cost_usd),
            cost_source: Some(cost_source),
            blocks: self.blocks,
            text: if self.text.trim().is_empty() { String::new() } else { self.text },
            tool_calls: tool_calls.collect(),
            error,
            quirk: None,
        }
    }

    /// Checks that a reply whose stream ended well can be used.
    pub fn validate(&self, request: &Request, endpoint: &Endpoint, estimated_tokens: u64) -> Result<(), ModelError> {
        let is_ollama = endpoint.model.provider == Provider::Ollama;
        if is_ollama && !request.has_pictures && was_read_in_part(estimated_tokens, self.usage) {
            let message = format!(
                "Ollama read only {} of about {estimated_tokens} tokens, so its context is too small. Choose a model \
                 with a larger one, or start Ollama with OLLAMA_CONTEXT_LENGTH=64000.",
                self.usage.input_tokens
            );
            Err(ModelError::new(ModelErrorKind::TooLong, message))
        } else if !self.calls.is_empty() {
            Ok(())
        } else if self.text.trim().is_empty() {
            Err(ModelError::new(ModelErrorKind::Empty, "The model's reply was empty."))
        } else if request.tests_tool_support && looks_like_a_tool_call(&self.text) {
            Err(errors::no_tools("It printed its tool call as text."))
        } else {
            Ok(())
        }
    }
}

/// Whether a server counted so few of the tokens that it was sent that it must have dropped some.
pub fn was_read_in_part(estimated_tokens: u64, usage: Usage) -> bool {
    (SMALLEST_CONTEXT_TOKENS..estimated_tokens / 2).contains(&usage.input_tokens)
}

/// Hides the key in a message, as some providers quote the key that they reject.
fn without_key(message: &str, endpoint: &Endpoint) -> String {
    endpoint
        .key
        .as_ref()
        .filter(|key| key.len() > 3)
        .map_or_else(|| message.into(), |key| message.replace(key, "[key]"))
}

fn looks_like_a_tool_call(text: &str) -> bool {
    let squeezed: String = text.split_whitespace().collect();
    let has_arguments = ["\"arguments\":", "\"parameters\":", "\"input\":"].iter().any(|key| squeezed.contains(key));
    tools::names().iter().any(|name| {
        let tagged = ["<tool_call>", "<function=", "[TOOL_CALLS]", "<invoke"].iter().any(|tag| text.contains(tag));
        (tagged && text.contains(name)) || (has_arguments && squeezed.contains(&format!(":\"{name}\"")))
    })
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}
