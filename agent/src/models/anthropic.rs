//! Anthropic's Messages API.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use siesta_events::{Effort, ModelError, ModelErrorKind, payload::ContextConfigured};

use super::{
    Decoder, EndMarker, PartialReply, append, count,
    errors::{self, cut_off, ended_early, refusal},
    text,
};
use crate::context::{Image, Message, Step};

/// The generations that take a thinking budget, and neither adaptive thinking nor an effort.
const BUDGETED: &[&str] = &["-4-5", "-4-1", "-4-0", "-4-2025", "claude-3"];
const MIN_THINKING_BUDGET: u64 = 1024;

pub fn request(name: &str, configuration: &ContextConfigured, messages: &[Message]) -> Value {
    let settings = &configuration.settings;
    let cached = json!({"type": "ephemeral"});
    let tools = configuration.tools.iter().map(|tool| {
        // Unbuffered, so that a long file's arguments do not look like a stalled stream.
        json!({
            "name": tool.name, "description": tool.description, "input_schema": tool.input_schema,
            "eager_input_streaming": true,
        })
    });
    // One breakpoint after the system prompt serves every session. The top-level one moves with the conversation
    // without changing a byte of what was sent before.
    let mut body = json!({
        "model": name,
        "max_tokens": settings.max_output_tokens,
        "stream": true,
        "cache_control": cached,
        "tools": tools.collect::<Value>(),
        "system": [{"type": "text", "text": configuration.system_prompt, "cache_control": cached}],
    });
    if BUDGETED.iter().any(|generation| name.contains(generation)) {
        let budget = settings.max_output_tokens / 4;
        if settings.thinking && budget >= MIN_THINKING_BUDGET {
            body["thinking"] = json!({"type": "enabled", "budget_tokens": budget});
        }
    } else {
        if settings.thinking {
            body["thinking"] = json!({"type": "adaptive", "display": "summarized"});
        }
        if let Some(effort) = settings.effort {
            let effort = if matches!(effort, Effort::None | Effort::Minimal) { Effort::Low } else { effort };
            body["output_config"] = json!({"effort": effort});
        }
    }
    body["messages"] = messages.iter().flat_map(wire_messages).collect();
    body
}

fn wire_messages(message: &Message) -> Vec<Value> {
    let step = match message {
        Message::User(text) => return vec![json!({"role": "user", "content": [{"type": "text", "text": text}]})],
        Message::Illustrated { text, images } => {
            return vec![super::illustrated(text, images, "text", picture)];
        }
        Message::Step(step) => step,
    };
    let results = step.calls.iter().map(|call| {
        let content = match &call.picture {
            Some(image) => json!([{"type": "text", "text": call.output}, picture(image)]),
            None => json!(call.output),
        };
        json!({
            "type": "tool_result", "tool_use_id": call.id_in(step.pristine), "content": content, "is_error": !call.ok,
        })
    });
    let mut wire = vec![json!({"role": "assistant", "content": content(step)})];
    if !step.calls.is_empty() {
        wire.push(json!({"role": "user", "content": results.collect::<Value>()}));
    }
    wire
}

fn picture(image: &Image) -> Value {
    json!({"type": "image", "source": {"type": "base64", "media_type": image.media_type, "data": image.base64}})
}

/// The blocks of an earlier reply. Thinking is sent only while its signature holds. The API refuses blank text, so that
/// is never sent.
fn content(step: &Step) -> Vec<Value> {
    let rebuilt = || {
        let calls = step.calls.iter().map(
            |call| json!({"type": "tool_use", "id": call.id, "name": call.safe_name(), "input": call.arguments()}),
        );
        [json!({"type": "text", "text": step.text})].into_iter().chain(calls).collect()
    };
    let mut blocks: Vec<Value> = if step.pristine { step.blocks.clone() } else { rebuilt() };
    blocks.retain(|block| block["type"] != "text" || !text(&block["text"]).trim().is_empty());
    blocks
}

#[derive(Default)]
pub struct AnthropicDecoder {
    /// Each block and the JSON of its input so far, keyed by the block's index.
    blocks: BTreeMap<u64, (Value, String)>,
    inside_a_tool_call: bool,
    uncached_input_tokens: u64,
    stop: Value,
}

impl Decoder for AnthropicDecoder {
    fn take(&mut self, frame: &Value, reply: &mut PartialReply) -> Result<EndMarker, ModelError> {
        match text(&frame["type"]) {
            "message_start" => self.take_usage(&frame["message"]["usage"], reply),
            "content_block_start" if frame["content_block"].is_object() => {
                let block = &frame["content_block"];
                reply.has_content = true;
                self.inside_a_tool_call = block["type"] == "tool_use";
                reply.push_text(text(&block["text"]));
                self.blocks.insert(count(&frame["index"]), (block.clone(), String::new()));
            }
            "content_block_delta" => self.take_delta(count(&frame["index"]), &frame["delta"], reply),
            "content_block_stop" => self.inside_a_tool_call = false,
            "message_delta" => {
                self.stop = frame["delta"].clone();
                self.take_usage(&frame["usage"], reply);
                reply.usage_is_final = frame["usage"]["output_tokens"].is_u64();
            }
            "message_stop" => return Ok(EndMarker::Seen),
            "error" => return Err(errors::from_frame(frame)),
            _ => {}
        }
        Ok(EndMarker::NotSeen)
    }

    fn finish(&mut self, reply: &mut PartialReply, end_marker: EndMarker) -> Result<(), ModelError> {
        match text(&self.stop["stop_reason"]) {
            _ if end_marker == EndMarker::NotSeen => return Err(ended_early(self.inside_a_tool_call)),
            "max_tokens" => return Err(cut_off()),
            "refusal" => return Err(refusal(text(&self.stop["stop_details"]["category"]))),
            "model_context_window_exceeded" => {
                return Err(ModelError::new(ModelErrorKind::TooLong, "The reply filled the model's context."));
            }
            reason @ ("pause_turn" | "schema_enforcement_failed") => {
                return Err(ModelError::new(ModelErrorKind::Transient, format!("The reply stopped with {reason}.")));
            }
            _ => {}
        }
        for (mut block, mut arguments) in std::mem::take(&mut self.blocks).into_values() {
            if block["type"] == "tool_use" {
                if arguments.is_empty() && block["input"].is_object() {
                    arguments = block["input"].to_string();
                }
                let input = reply.push_call(text(&block["id"]), text(&block["name"]), &arguments);
                block["input"] = if input.is_object() { input.clone() } else { json!({}) };
            }
            reply.blocks.push(block);
        }
        Ok(())
    }
}

impl AnthropicDecoder {
    fn take_delta(&mut self, index: u64, delta: &Value, reply: &mut PartialReply) {
        let Some((block, arguments)) = self.blocks.get_mut(&index) else { return };
        match text(&delta["type"]) {
            "text_delta" => {
                append(&mut block["text"], text(&delta["text"]));
                reply.push_text(text(&delta["text"]));
            }
            "thinking_delta" => {
                append(&mut block["thinking"], text(&delta["thinking"]));
                reply.push_thinking(text(&delta["thinking"]));
            }
            "signature_delta" => append(&mut block["signature"], text(&delta["signature"])),
            "input_json_delta" => {
                arguments.push_str(text(&delta["partial_json"]));
                reply.count_output(text(&delta["partial_json"]).len());
            }
            _ => {}
        }
    }

    /// Each figure is a running total, and a frame may leave any of them out.
    fn take_usage(&mut self, figures: &Value, reply: &mut PartialReply) {
        let usage = &mut reply.usage;
        for (name, total) in [
            ("input_tokens", &mut self.uncached_input_tokens),
            ("output_tokens", &mut usage.output_tokens),
            ("cache_read_input_tokens", &mut usage.cache_read_tokens),
            ("cache_creation_input_tokens", &mut usage.cache_write_tokens),
        ] {
            *total = figures[name].as_u64().unwrap_or(*total);
        }
        usage.input_tokens =
            self.uncached_input_tokens.saturating_add(usage.cache_read_tokens).saturating_add(usage.cache_write_tokens);
    }
}
