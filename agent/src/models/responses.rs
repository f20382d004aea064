//! OpenAI's Responses API, the only one of theirs that takes tools and reasoning together.

use serde_json::{Value, json};
use siesta_events::{ModelError, Quirk, Usage, payload::ContextConfigured};

use super::{
    Decoder, EndMarker, PartialReply, count,
    errors::{self, cut_off, ended_early, refusal},
    items, text,
};
use crate::context::{Image, Message, Step};

pub fn request(name: &str, configuration: &ContextConfigured, messages: &[Message]) -> Value {
    let settings = &configuration.settings;
    // Strict mode would make every optional argument required.
    let tools = configuration.tools.iter().map(|tool| {
        json!({
            "type": "function", "name": tool.name, "description": tool.description,
            "parameters": tool.input_schema, "strict": false,
        })
    });
    let mut body = json!({
        "model": name,
        "max_output_tokens": settings.max_output_tokens,
        "stream": true,
        // The log is the only record, so reasoning comes back to it encrypted.
        "store": false,
        "instructions": configuration.system_prompt,
        "tools": tools.collect::<Value>(),
    });
    if !name.starts_with("gpt-4") {
        body["include"] = json!(["reasoning.encrypted_content"]);
        if settings.thinking && !settings.quirks.contains(&Quirk::NoReasoningSummary) {
            body["reasoning"]["summary"] = "auto".into();
        }
        if let Some(effort) = settings.effort {
            body["reasoning"]["effort"] = json!(effort);
        }
    }
    let keeps_phase = settings.quirks.contains(&Quirk::Phase);
    body["input"] = messages.iter().flat_map(|message| wire_items(message, keeps_phase)).collect();
    body
}

fn wire_items(message: &Message, keeps_phase: bool) -> Vec<Value> {
    let step = match message {
        Message::User(text) => return vec![json!({"role": "user", "content": text})],
        Message::Illustrated { text, images } => {
            return vec![super::illustrated(text, images, "input_text", picture)];
        }
        Message::Step(step) => step,
    };
    let mut wire = Vec::new();
    if step.pristine {
        wire.clone_from(&step.blocks);
    } else {
        wire.extend(rebuilt_messages(step, keeps_phase));
        wire.extend(step.calls.iter().map(|call| {
            json!({
                "type": "function_call", "call_id": call.id, "name": call.safe_name(),
                "arguments": call.arguments().to_string(),
            })
        }));
    }
    wire.extend(step.calls.iter().map(|call| {
        let output = match &call.picture {
            Some(image) => json!([{"type": "input_text", "text": call.output}, picture(image)]),
            None => json!(call.output),
        };
        json!({"type": "function_call_output", "call_id": call.id_in(step.pristine), "output": output})
    }));
    wire
}

fn picture(image: &Image) -> Value {
    json!({"type": "input_image", "image_url": image.data_url()})
}

/// Each of a reply's messages has a phase of its own. Text that was clipped can keep only the last.
fn rebuilt_messages(step: &Step, keeps_phase: bool) -> Vec<Value> {
    let blocks: &[Value] = if keeps_phase { step.blocks.as_slice() } else { &[] };
    let phased = blocks.iter().filter(|block| block["phase"].is_string());
    let words = |block: &Value| items(&block["content"]).iter().map(|part| text(&part["text"])).collect::<String>();
    let mut parts: Vec<_> = phased.map(|block| (words(block), block.get("phase"))).collect();
    if parts.iter().map(|(words, _)| words.as_str()).collect::<String>() != step.text {
        parts = vec![(step.text.clone(), parts.last().and_then(|(_, phase)| *phase))];
    }
    let messages = parts.into_iter().filter(|(words, _)| !words.is_empty()).map(|(words, phase)| match phase {
        Some(phase) => json!({"role": "assistant", "content": words, "phase": phase}),
        None => json!({"role": "assistant", "content": words}),
    });
    messages.collect()
}

#[derive(Default)]
pub struct ResponsesDecoder {
    /// How much has arrived of the arguments of the tool call that is streaming.
    argument_bytes: usize,
    finished_items: Vec<Value>,
    inside_a_tool_call: bool,
    /// The whole response, as the last frame gives it.
    response: Value,
}

impl Decoder for ResponsesDecoder {
    fn take(&mut self, frame: &Value, reply: &mut PartialReply) -> Result<EndMarker, ModelError> {
        match text(&frame["type"]) {
            "response.output_text.delta" => reply.push_text(text(&frame["delta"])),
            "response.reasoning_summary_text.delta" | "response.reasoning_text.delta" => {
                reply.push_thinking(text(&frame["delta"]));
            }
            "response.reasoning_summary_part.done" => reply.push_thinking("\n\n"),
            "response.output_item.added" => {
                reply.has_content = true;
                self.inside_a_tool_call = frame["item"]["type"] == "function_call";
            }
            "response.function_call_arguments.delta" => {
                self.argument_bytes += text(&frame["delta"]).len();
                reply.count_output(text(&frame["delta"]).len());
            }
            "response.output_item.done" => {
                let streamed = std::mem::take(&mut self.argument_bytes);
                reply.count_output(text(&frame["item"]["arguments"]).len().saturating_sub(streamed));
                self.inside_a_tool_call = false;
                self.finished_items.push(frame["item"].clone());
            }
            "response.completed" | "response.incomplete" | "response.failed" => {
                self.response = frame["response"].clone();
                let usage = &self.response["usage"];
                reply.usage_is_final = usage.is_object();
                reply.usage = Usage {
                    input_tokens: count(&usage["input_tokens"]),
                    output_tokens: count(&usage["output_tokens"]),
                    cache_read_tokens: count(&usage["input_tokens_details"]["cached_tokens"]),
                    cache_write_tokens: count(&usage["input_tokens_details"]["cache_write_tokens"]),
                };
                return match text(&frame["type"]) {
                    "response.failed" => Err(errors::from_frame(&self.response)),
                    "response.completed" => Ok(EndMarker::Seen),
                    _ if self.response["incomplete_details"]["reason"] == "content_filter" => Err(refusal("")),
                    _ => Err(cut_off()),
                };
            }
            "error" => return Err(errors::from_frame(frame)),
            _ => {}
        }
        Ok(EndMarker::NotSeen)
    }

    fn finish(&mut self, reply: &mut PartialReply, _end_marker: EndMarker) -> Result<(), ModelError> {
        if self.response.is_null() {
            return Err(ended_early(self.inside_a_tool_call));
        }
        if self.finished_items.is_empty() {
            self.finished_items = items(&self.response["output"]).to_vec();
        }
        for item in &self.finished_items {
            if let Some(declined) = items(&item["content"]).iter().find(|part| part["type"] == "refusal") {
                return Err(refusal(text(&declined["refusal"])));
            }
            if item["type"] == "function_call" {
                reply.push_call(text(&item["call_id"]), text(&item["name"]), text(&item["arguments"]));
            }
        }
        reply.blocks = std::mem::take(&mut self.finished_items);
        Ok(())
    }
}
