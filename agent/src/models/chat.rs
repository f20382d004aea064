//! Chat Completions, as OpenRouter, Ollama, llama.cpp, vLLM and others each speak it.

use serde_json::{Map, Value, json};
use siesta_events::{ModelError, Usage, payload::ContextConfigured};

use super::{
    Decoder, ModelName, Provider, Reply, append, count, errors, items,
    reply::{broken, cut_off, refusal},
    text,
};
use crate::context::{Message, Step};

pub fn request(model: &ModelName, configuration: &ContextConfigured, messages: &[Message]) -> Value {
    let settings = &configuration.settings;
    let tools = configuration.tools.iter().map(|tool| {
        let function = json!({"name": tool.name, "description": tool.description, "parameters": tool.input_schema});
        json!({"type": "function", "function": function})
    });
    let mut body = json!({
        "model": model.name,
        // Ollama reads only this name for it.
        "max_tokens": settings.max_output_tokens,
        "stream": true,
        "stream_options": {"include_usage": true},
        "tools": tools.collect::<Value>(),
    });
    if let Some(effort) = settings.effort {
        body["reasoning_effort"] = json!(effort);
    }
    if model.provider == Provider::OpenRouter {
        body["cache_control"] = json!({"type": "ephemeral"});
    }
    let system = json!({"role": "system", "content": configuration.system_prompt});
    body["messages"] = [system].into_iter().chain(messages.iter().flat_map(wire_messages)).collect();
    body
}

fn wire_messages(message: &Message) -> Vec<Value> {
    let step = match message {
        Message::User(text) => return vec![json!({"role": "user", "content": text})],
        Message::Illustrated { text, images } => {
            return vec![super::illustrated(
                text,
                images,
                "text",
                |image| json!({"type": "image_url", "image_url": {"url": image.data_url()}}),
            )];
        }
        Message::Step(step) => step,
    };
    let own_ids = has_distinct_provider_ids(step);
    let results = (step.calls.iter())
        .map(|call| json!({"role": "tool", "tool_call_id": call.id_in(own_ids), "content": call.output}));
    [assistant_message(step, own_ids)].into_iter().chain(results).collect()
}

fn has_distinct_provider_ids(step: &Step) -> bool {
    let ids: std::collections::BTreeSet<_> = step.calls.iter().filter_map(|call| call.provider_id.as_ref()).collect();
    !step.blocks.is_empty() && ids.len() == step.calls.len()
}

/// Starts from the message as it came, because some servers demand their own fields back in every later request.
fn assistant_message(step: &Step, own_ids: bool) -> Value {
    let object = |value: Option<&Value>| value.filter(|value| value.is_object()).cloned().unwrap_or_else(|| json!({}));
    let mut message = object(step.blocks.first());
    let calls = step.calls.iter().enumerate().map(|(index, call)| {
        let mut wire = object(message["tool_calls"].get(index));
        wire["id"] = call.id_in(own_ids).into();
        wire["type"] = "function".into();
        wire["function"] = json!({"name": call.safe_name(), "arguments": call.arguments().to_string()});
        wire
    });
    let calls: Vec<Value> = calls.collect();
    message["role"] = "assistant".into();
    message["content"] = if step.text.is_empty() { Value::Null } else { step.text.clone().into() };
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    if let (Some(fields), false) = (message.as_object_mut(), step.pristine) {
        fields.shift_remove("reasoning");
        // These may hold a signature over what came before; encrypted ones are tied to a call, and stay.
        if let Some(Value::Array(details)) = fields.get_mut("reasoning_details") {
            details.retain(|detail| detail["type"] == "reasoning.encrypted");
        }
    }
    message
}

#[derive(Default)]
pub struct Stream {
    message: Map<String, Value>,
    /// Each with the index that the server gave it, if any.
    calls: Vec<(Option<u64>, Value)>,
    reasoning_details: Vec<Value>,
    refusal: String,
    finish_reason: Option<String>,
}

impl Decoder for Stream {
    fn take(&mut self, frame: &Value, reply: &mut Reply) -> Result<bool, ModelError> {
        let choice = &frame["choices"][0];
        if let Some(failed) = [frame, choice].into_iter().find(|part| !part["error"].is_null()) {
            return Err(errors::from_frame(failed));
        }
        if let Some(usage) = frame.get("usage").filter(|usage| usage.is_object()) {
            reply.reported_cost = usage["cost"].as_f64().filter(|cost| (0.0..1e6).contains(cost));
            reply.usage = Usage {
                input_tokens: count(&usage["prompt_tokens"]),
                output_tokens: count(&usage["completion_tokens"]),
                cache_read_tokens: count(&usage["prompt_tokens_details"]["cached_tokens"]),
                cache_write_tokens: count(&usage["prompt_tokens_details"]["cache_write_tokens"]),
            };
        }
        if let Some(reason) = choice["finish_reason"].as_str().filter(|reason| !reason.is_empty()) {
            self.finish_reason = Some(reason.into());
        }
        let delta = &choice["delta"];
        reply.say(text(&delta["content"]));
        reply.think(delta["reasoning"].as_str().unwrap_or(text(&delta["reasoning_content"])));
        for (field, value) in delta.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            match field.as_str() {
                "refusal" => self.refusal += text(value),
                "tool_calls" => items(value).iter().for_each(|call| self.take_call(call)),
                "reasoning_details" => items(value).iter().for_each(|detail| self.take_reasoning_detail(detail)),
                "content" | "reasoning" | "reasoning_content" => {
                    append(self.message.entry(field).or_insert(Value::Null), text(value));
                }
                _ => drop(self.message.insert(field.clone(), value.clone())),
            }
        }
        Ok(false)
    }

    fn finish(&mut self, reply: &mut Reply, saw_end_marker: bool) -> Result<(), ModelError> {
        match self.finish_reason.as_deref() {
            None if !saw_end_marker => {
                let is_unfinished =
                    |call: &Value| serde_json::from_str::<Value>(text(&call["function"]["arguments"])).is_err();
                return Err(broken(self.calls.last().is_some_and(|(_, call)| is_unfinished(call))));
            }
            Some("length") => return Err(cut_off()),
            Some("error") => return Err(errors::from_frame(&json!({"message": "the stream ended in an error"}))),
            reason if reason == Some("content_filter") || !self.refusal.is_empty() => {
                return Err(refusal(&self.refusal));
            }
            _ => {}
        }
        // Whether tools were called is read from the calls: some servers finish such a reply with `stop`.
        let calls: Vec<Value> = self.calls.drain(..).map(|(_, call)| call).collect();
        for call in &calls {
            reply.call(text(&call["id"]), text(&call["function"]["name"]), text(&call["function"]["arguments"]));
        }
        for (field, list) in [("reasoning_details", std::mem::take(&mut self.reasoning_details)), ("tool_calls", calls)]
        {
            self.message.extend((!list.is_empty()).then(|| (field.to_owned(), list.into())));
        }
        reply.blocks = vec![std::mem::take(&mut self.message).into()];
        Ok(())
    }
}

impl Stream {
    /// A piece joins the call with its index. Servers that send no index, or 0 for all, start each call with a name.
    fn take_call(&mut self, piece: &Value) {
        let (index, id, name) = (piece["index"].as_u64(), text(&piece["id"]), text(&piece["function"]["name"]));
        let continued = self.calls.iter().rposition(|(known, _)| *known == index || index.is_none()).filter(|at| {
            let call = &self.calls[*at].1;
            let is_whole = || serde_json::from_str::<Value>(text(&call["function"]["arguments"])).is_ok();
            name.is_empty() || (!id.is_empty() && id == call["id"] && !is_whole()) || (id.is_empty() && !is_whole())
        });
        let at = continued.unwrap_or_else(|| {
            self.calls.push((index, json!({"function": {"name": "", "arguments": ""}})));
            self.calls.len() - 1
        });
        let call = &mut self.calls[at].1;
        for (field, value) in piece.as_object().into_iter().flatten() {
            if !matches!(field.as_str(), "index" | "function") && !value.is_null() && value != "" {
                call[field] = value.clone();
            }
        }
        if !name.is_empty() {
            call["function"]["name"] = name.into();
        }
        match &piece["function"]["arguments"] {
            whole @ Value::Object(_) => call["function"]["arguments"] = whole.to_string().into(),
            part => append(&mut call["function"]["arguments"], text(part)),
        }
    }

    /// Streamed pieces of one detail are joined, since its signature covers the whole text.
    fn take_reasoning_detail(&mut self, piece: &Value) {
        let is_prose = matches!(text(&piece["type"]), "reasoning.text" | "reasoning.summary");
        let same = |last: &&mut Value| {
            is_prose
                && last["type"] == piece["type"]
                && last["index"] == piece["index"]
                && text(&last["signature"]).is_empty()
        };
        let Some(last) = self.reasoning_details.last_mut().filter(same) else {
            return self.reasoning_details.push(piece.clone());
        };
        for (field, value) in piece.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            match field.as_str() {
                "text" | "summary" => append(&mut last[field], text(value)),
                _ => last[field] = value.clone(),
            }
        }
    }
}
