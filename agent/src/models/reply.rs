//! A reply as it builds up, and the judgement of whether it can be used. Shared by every provider.

use serde_json::Value;
use siesta_events::{EffectId, ModelError, ModelErrorKind, RequestedTool, Usage, payload::ModelResult, prefix};
use tokio::sync::mpsc::UnboundedSender;

use super::{Delta, Endpoint, errors};
use crate::tools;

/// No tool's arguments nest, and JSON that nests without end cannot be read back from the log.
const MAX_ARGUMENT_DEPTH: usize = 16;
const MAX_MESSAGE_BYTES: usize = 1000;

/// Reads one provider's stream.
pub trait Decoder: Send {
    /// Returns true at the stream's end marker.
    fn take(&mut self, frame: &Value, reply: &mut Reply) -> Result<bool, ModelError>;

    /// Fills in the reply's blocks and calls, or says why it is not whole.
    fn finish(&mut self, reply: &mut Reply, saw_end_marker: bool) -> Result<(), ModelError>;
}

pub struct Reply {
    /// Whether the provider accepted the request, and so may bill for it.
    pub began: bool,
    pub usage: Usage,
    pub reported_cost: Option<f64>,
    pub blocks: Vec<Value>,
    calls: Vec<(Option<String>, String, Value)>,
    text: String,
    live: UnboundedSender<Delta>,
}

impl Reply {
    pub fn new(live: UnboundedSender<Delta>) -> Self {
        let usage = Usage::default();
        Self {
            began: false,
            usage,
            reported_cost: None,
            blocks: Vec::new(),
            calls: Vec::new(),
            text: String::new(),
            live,
        }
    }

    pub fn say(&mut self, text: &str) {
        let had_words = !self.text.trim_start().is_empty();
        self.text.push_str(text);
        if !text.is_empty() && (had_words || !text.trim().is_empty()) {
            let _ = self.live.send(Delta::Text(text.into()));
        }
    }

    pub fn think(&mut self, text: &str) {
        if !text.is_empty() {
            let _ = self.live.send(Delta::Thinking(text.into()));
        }
    }

    /// Arguments are never repaired: what does not parse is kept as a string, which the tool refuses.
    pub fn call(&mut self, provider_id: &str, name: &str, arguments: &str) -> &Value {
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
        let error = ended.and_then(|()| self.judge()).err().map(|error| ModelError {
            message: prefix(&without_key(&error.message, endpoint), MAX_MESSAGE_BYTES).into(),
            ..error
        });
        if self.began && self.usage.total() == 0 {
            self.usage =
                Usage { input_tokens: estimated_tokens, output_tokens: self.text.len() as u64 / 4, ..self.usage };
        }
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
            cost_usd: self.reported_cost.or_else(|| Some(endpoint.price?.cost(self.usage))),
            blocks: self.blocks,
            text: if self.text.trim().is_empty() { String::new() } else { self.text },
            tool_calls: tool_calls.collect(),
            error,
        }
    }

    fn judge(&self) -> Result<(), ModelError> {
        if !self.calls.is_empty() {
            Ok(())
        } else if self.text.trim().is_empty() {
            Err(ModelError::new(ModelErrorKind::Empty, "The model's reply was empty."))
        } else if looks_like_a_tool_call(&self.text) {
            Err(errors::no_tools("It printed its tool call as text."))
        } else {
            Ok(())
        }
    }
}

pub fn cut_off() -> ModelError {
    ModelError::new(ModelErrorKind::CutOff, "The reply ran out of room before it was finished.")
}

pub fn refusal(why: &str) -> ModelError {
    ModelError::new(ModelErrorKind::Refusal, format!("The model declined this request. {why}").trim_end())
}

/// A long tool call is the usual thing for a stream to die in, and sending it again whole would die the same way.
pub fn broken(inside_a_tool_call: bool) -> ModelError {
    if inside_a_tool_call {
        ModelError::new(ModelErrorKind::CutOff, "The reply's stream ended inside a tool call")
    } else {
        ModelError::new(ModelErrorKind::Transient, "The reply's stream ended before the reply did")
    }
}

/// Some providers quote the key that they reject.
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
    tools::NAMES.iter().any(|name| {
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
