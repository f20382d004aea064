//! Chat Completions, as OpenRouter, Ollama, llama.cpp, vLLM and others each speak it.

use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};
use siesta_events::{ModelError, Quirk, Usage, payload::ContextConfigured};

use super::{
    Decoder, EndMarker, ModelName, PartialReply, Provider, append, count,
    errors::{self, cut_off, ended_early, refusal},
    items, text,
};
use crate::context::{Image, Message, Step};

/// Google documents this value for calls that Gemini did not make.
const FOREIGN_SIGNATURE: &str = "skip_thought_signature_validator";
pub const PICTURES_NOTE: &str = "[Siesta] This is what read_file returned.";
const SHORT_ID_LENGTH: usize = 9;

pub fn request(model: &ModelName, configuration: &ContextConfigured, messages: &[Message]) -> Value {
    let settings = &configuration.settings;
    let has = |quirk| settings.quirks.contains(&quirk);
    // Ollama and other older servers ignore the newer name, and would then have no limit.
    let limit = if has(Quirk::MaxCompletionTokens) { "max_completion_tokens" } else { "max_tokens" };
    let mut body = json!({"model": model.name, limit: settings.max_output_tokens, "stream": true});
    if !has(Quirk::NoStreamOptions) {
        body["stream_options"] = json!({"include_usage": true});
    }
    body["tools"] = tools(configuration);
    if let Some(effort) = settings.effort {
        body["reasoning_effort"] = json!(effort);
    }
    if model.provider == Provider::OpenRouter {
        body["cache_control"] = json!({"type": "ephemeral"});
    }
    let system = json!({"role": "system", "content": configuration.system_prompt});
    let mut wire: Vec<Value> = [system].into_iter().chain(messages.iter().flat_map(wire_messages)).collect();
    if has(Quirk::AlternatingRoles) {
        wire = alternating(wire);
    }
    for message in &mut wire {
        apply_quirks(&settings.quirks, message);
    }
    body["messages"] = wire.into();
    body
}

pub fn tools(configuration: &ContextConfigured) -> Value {
    let tools = configuration.tools.iter().map(|tool| {
        let function = json!({"name": tool.name, "description": tool.description, "parameters": tool.input_schema});
        json!({"type": "function", "function": function})
    });
    tools.collect()
}

/// Joins the user's messages that are neighbours, and puts a reply between a tool's result and the user.
fn alternating(messages: Vec<Value>) -> Vec<Value> {
    let parts = |content: &Value| match content {
        Value::Array(parts) => parts.clone(),
        words => vec![json!({"type": "text", "text": words})],
    };
    let mut wire: Vec<Value> = Vec::new();
    for message in messages {
        match wire.last_mut() {
            Some(last) if message["role"] == "user" && last["role"] == "user" => {
                let joined: Value = match (&last["content"], &message["content"]) {
                    (Value::String(first), Value::String(second)) => format!("{first}\n\n{second}").into(),
                    (first, second) => [parts(first), parts(second)].concat().into(),
                };
                last["content"] = joined;
            }
            Some(last) if message["role"] == "user" && last["role"] == "tool" => {
                wire.extend([json!({"role": "assistant", "content": "I have the results."}), message]);
            }
            _ => wire.push(message),
        }
    }
    wire
}

fn apply_quirks(quirks: &[Quirk], message: &mut Value) {
    let lacks_reasoning = message["role"] == "assistant" && text(&message["reasoning_content"]).is_empty();
    if quirks.contains(&Quirk::ReasoningContent) && lacks_reasoning {
        // DeepSeek takes an empty one for a missing one.
        message["reasoning_content"] = " ".into();
    }
    if quirks.contains(&Quirk::ThoughtSignature)
        && let Some(call) = message.pointer_mut("/tool_calls/0")
        && call.pointer("/extra_content/google/thought_signature").is_none()
    {
        call["extra_content"] = json!({"google": {"thought_signature": FOREIGN_SIGNATURE}});
    }
    if quirks.contains(&Quirk::ShortCallIds) {
        if let Some(id) = message.get_mut("tool_call_id") {
            shorten(id);
        }
        for call in message.get_mut("tool_calls").and_then(Value::as_array_mut).into_iter().flatten() {
            shorten(&mut call["id"]);
        }
    }
}

fn shorten(id: &mut Value) {
    if text(id).len() != SHORT_ID_LENGTH || !text(id).bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        *id = hex::encode(Sha256::digest(text(id)))[..SHORT_ID_LENGTH].into();
    }
}

fn wire_messages(message: &Message) -> Vec<Value> {
    let step = match message {
        Message::User(text) => return vec![json!({"role": "user", "content": text})],
        Message::Illustrated { text, images } => {
            return vec![super::illustrated(text, images, "text", picture)];
        }
        Message::Step(step) => step,
    };
    let own_ids = has_distinct_provider_ids(step);
    let results = (step.calls.iter())
        .map(|call| json!({"role": "tool", "tool_call_id": call.id_in(own_ids), "content": call.output}));
    // A tool's message can hold only text here, so its pictures follow as the user's.
    let pictures: Vec<_> = step.pictures().cloned().collect();
    let shown = (!pictures.is_empty()).then(|| super::illustrated(PICTURES_NOTE, &pictures, "text", picture));
    [assistant_message(step, own_ids)].into_iter().chain(results).chain(shown).collect()
}

fn picture(image: &Image) -> Value {
    json!({"type": "image_url", "image_url": {"url": image.data_url()}})
}

fn has_distinct_provider_ids(step: &Step) -> bool {
    let ids: std::collections::BTreeSet<_> = step.calls.iter().filter_map(|call| call.provider_id.as_ref()).collect();
    !step.blocks.is_empty() && ids.len() == step.calls.len()
}

/// An earlier reply. It starts from the message as it came, because some servers demand their own fields back in every
/// later request.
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
    if !step.pristine
        && let Some(fields) = message.as_object_mut()
    {
        fields.shift_remove("reasoning");
        // These may hold a signature over what came before; encrypted ones are tied to a call, and stay.
        if let Some(Value::Array(details)) = fields.get_mut("reasoning_details") {
            details.retain(|detail| detail["type"] == "reasoning.encrypted");
        }
    }
    message
}

#[derive(Default)]
pub struct ChatDecoder {
    message: Map<String, Value>,
    /// The tool calls so far, each with the index that the server gave it, if any.
    calls: Vec<(Option<u64>, Value)>,
    reasoning_details: Vec<Value>,
    refusal: String,
    finish_reason: Option<String>,
}

impl Decoder for ChatDecoder {
    fn take(&mut self, frame: &Value, reply: &mut PartialReply) -> Result<EndMarker, ModelError> {
        let choice = &frame["choices"][0];
        if let Some(reason) = choice["finish_reason"].as_str().filter(|reason| !reason.is_empty()) {
            self.finish_reason = Some(reason.into());
        }
        if let Some(usage) = frame.get("usage").filter(|usage| usage.is_object()) {
            reply.usage = usage_of(usage);
            reply.reported_cost = cost_of(usage);
            reply.usage_is_final = self.finish_reason.is_some();
        }
        if let Some(failed) = [frame, choice].into_iter().find(|part| !part["error"].is_null()) {
            return Err(errors::from_frame(failed));
        }
        let delta = &choice["delta"];
        take_content(&delta["content"], reply);
        let reasoning = delta["reasoning"].as_str().unwrap_or(text(&delta["reasoning_content"]));
        reply.push_thinking(reasoning);
        reply.count_output(text(&delta["refusal"]).len());
        for call in items(&delta["tool_calls"]) {
            let arguments = &call["function"]["arguments"];
            reply.has_content = true;
            reply.count_output(if arguments.is_object() { arguments.to_string().len() } else { text(arguments).len() });
        }
        // Where both are sent, the details repeat the reasoning.
        if reasoning.is_empty() {
            for detail in items(&delta["reasoning_details"]) {
                reply.count_output(text(&detail["text"]).len() + text(&detail["summary"]).len());
            }
        }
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
        Ok(EndMarker::NotSeen)
    }

    fn finish(&mut self, reply: &mut PartialReply, end_marker: EndMarker) -> Result<(), ModelError> {
        match self.finish_reason.as_deref() {
            None if end_marker == EndMarker::NotSeen => {
                let is_unfinished =
                    |call: &Value| serde_json::from_str::<Value>(text(&call["function"]["arguments"])).is_err();
                return Err(ended_early(self.calls.last().is_some_and(|(_, call)| is_unfinished(call))));
            }
            Some("length" | "model_length") => return Err(cut_off()),
            Some("error") => return Err(errors::from_frame(&json!({"message": "the stream ended in an error"}))),
            reason if reason == Some("content_filter") || !self.refusal.is_empty() => {
                return Err(refusal(&self.refusal));
            }
            _ => {}
        }
        // Whether tools were called is read from the calls: some servers finish such a reply with `stop`.
        let calls: Vec<Value> = self.calls.drain(..).map(|(_, call)| call).collect();
        for call in &calls {
            reply.push_call(text(&call["id"]), text(&call["function"]["name"]), text(&call["function"]["arguments"]));
        }
        if !self.reasoning_details.is_empty() {
            self.message
                .insert("reasoning_details".to_owned(), Value::Array(std::mem::take(&mut self.reasoning_details)));
        }
        if !calls.is_empty() {
            self.message.insert("tool_calls".to_owned(), Value::Array(calls));
        }
        reply.blocks = vec![std::mem::take(&mut self.message).into()];
        Ok(())
    }
}

/// Most servers send a string. Mistral sends a list of parts, with its thinking among them.
fn take_content(content: &Value, reply: &mut PartialReply) {
    reply.push_text(text(content));
    for part in items(content) {
        reply.push_text(part.as_str().unwrap_or(text(&part["text"])));
        reply.push_thinking(text(&part["thinking"]));
        for thought in items(&part["thinking"]) {
            reply.push_thinking(text(&thought["text"]));
        }
    }
}

fn usage_of(usage: &Value) -> Usage {
    let input_tokens = count(&usage["prompt_tokens"]);
    // Gemini counts its thinking only in the total.
    let beyond_the_prompt = count(&usage["total_tokens"]).saturating_sub(input_tokens);
    Usage {
        input_tokens,
        output_tokens: count(&usage["completion_tokens"]).max(beyond_the_prompt),
        cache_read_tokens: count(&usage["prompt_tokens_details"]["cached_tokens"]),
        cache_write_tokens: count(&usage["prompt_tokens_details"]["cache_write_tokens"]),
    }
}

/// The cost that OpenRouter reports. With the user's own upstream key, its `cost` is only its fee. Otherwise that
/// includes the upstream cost.
fn cost_of(usage: &Value) -> Option<f64> {
    let dollars = |value: &Value| value.as_f64().filter(|dollars| (0.0..1e6).contains(dollars));
    let cost = dollars(&usage["cost"])?;
    let upstream = dollars(&usage["cost_details"]["upstream_inference_cost"]).unwrap_or(0.0);
    let has_own_key = usage["is_byok"].as_bool().unwrap_or(upstream > cost);
    Some(if has_own_key { cost + upstream } else { cost })
}

impl ChatDecoder {
    /// A piece joins the call with its index. Servers that send no index, or 0 for all, start each call with a name.
    fn take_call(&mut self, piece: &Value) {
        let index = piece["index"].as_u64();
        let id = text(&piece["id"]);
        let name = text(&piece["function"]["name"]);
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
