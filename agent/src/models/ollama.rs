//! Ollama's own chat API. Unlike its Chat Completions, it takes a context size, and can refuse what does not fit.

use serde_json::{Value, json};
use siesta_events::{Effort, ModelError, Usage, payload::ContextConfigured};

use super::{
    Decoder, EndMarker, PartialReply, chat, count,
    errors::{self, cut_off, ended_early},
    items, text,
};
use crate::context::Message;

pub fn request(name: &str, configuration: &ContextConfigured, messages: &[Message]) -> Value {
    let settings = &configuration.settings;
    let mut body = json!({
        "model": name,
        "stream": true,
        // Otherwise it makes room by dropping messages, and does not say so.
        "truncate": false,
        "shift": false,
        "options": {"num_ctx": settings.context_window, "num_predict": settings.max_output_tokens},
        "tools": chat::tools(configuration),
    });
    match settings.effort {
        _ if !settings.thinking => body["think"] = false.into(),
        None => {}
        Some(Effort::None) => body["think"] = false.into(),
        Some(Effort::Minimal) => body["think"] = json!(Effort::Low),
        Some(Effort::Xhigh) => body["think"] = json!(Effort::Max),
        Some(effort) => body["think"] = json!(effort),
    }
    let system = json!({"role": "system", "content": configuration.system_prompt});
    body["messages"] = [system].into_iter().chain(messages.iter().flat_map(wire_messages)).collect();
    body
}

fn wire_messages(message: &Message) -> Vec<Value> {
    let step = match message {
        Message::User(text) => return vec![json!({"role": "user", "content": text})],
        Message::Illustrated { text, images } => {
            let pictures: Vec<_> = images.iter().map(|image| &image.base64).collect();
            return vec![json!({"role": "user", "content": text, "images": pictures})];
        }
        Message::Step(step) => step,
    };
    let mut assistant = json!({"role": "assistant", "content": step.text});
    if step.pristine
        && let Some(thinking) = step.blocks.first().and_then(|block| block.get("thinking"))
    {
        assistant["thinking"] = thinking.clone();
    }
    if !step.calls.is_empty() {
        assistant["tool_calls"] = (step.calls.iter())
            .map(|call| json!({"id": call.id, "function": {"name": call.safe_name(), "arguments": call.arguments()}}))
            .collect();
    }
    let results = step.calls.iter().map(
        |call| json!({"role": "tool", "tool_call_id": call.id, "tool_name": call.safe_name(), "content": call.output}),
    );
    let pictures: Vec<_> = step.pictures().map(|image| &image.base64).collect();
    let shown =
        (!pictures.is_empty()).then(|| json!({"role": "user", "content": chat::PICTURES_NOTE, "images": pictures}));
    [assistant].into_iter().chain(results).chain(shown).collect()
}

#[derive(Default)]
pub struct OllamaDecoder {
    thinking: String,
    done_reason: String,
}

impl Decoder for OllamaDecoder {
    fn take(&mut self, frame: &Value, reply: &mut PartialReply) -> Result<EndMarker, ModelError> {
        if !frame["error"].is_null() {
            return Err(errors::from_frame(frame));
        }
        let message = &frame["message"];
        self.thinking += text(&message["thinking"]);
        reply.push_thinking(text(&message["thinking"]));
        reply.push_text(text(&message["content"]));
        for call in items(&message["tool_calls"]) {
            let arguments = call["function"]["arguments"].to_string();
            reply.count_output(arguments.len());
            reply.push_call(text(&call["id"]), text(&call["function"]["name"]), &arguments);
        }
        if frame["done"] != true {
            return Ok(EndMarker::NotSeen);
        }
        self.done_reason = text(&frame["done_reason"]).into();
        reply.usage = Usage {
            input_tokens: count(&frame["prompt_eval_count"]),
            output_tokens: count(&frame["eval_count"]),
            ..Usage::default()
        };
        reply.usage_is_final = true;
        Ok(EndMarker::Seen)
    }

    fn finish(&mut self, reply: &mut PartialReply, end_marker: EndMarker) -> Result<(), ModelError> {
        if end_marker == EndMarker::NotSeen {
            return Err(ended_early(false));
        }
        if self.done_reason == "length" {
            return Err(cut_off());
        }
        if !self.thinking.is_empty() {
            reply.blocks = vec![json!({"thinking": self.thinking})];
        }
        Ok(())
    }
}
