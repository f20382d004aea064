//! Replies in each provider's own form, and models that are saved at a stand-in's address.

use crate::{harness::*, providers::anthropic_frames};

pub fn anthropic_says(usage: Value) -> Reply {
    Reply::frames([
        json!({"type": "message_start", "message": {"usage": usage}}),
        json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": "Done."}}),
        json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage}),
        json!({"type": "message_stop"}),
    ])
}

/// It counts 1,000 tokens in.
pub fn openai_outputs(items: &[Value], output_tokens: u64) -> Reply {
    let mut frames = Vec::new();
    for item in items {
        if item["type"] == "message" {
            frames.push(json!({"type": "response.output_text.delta", "delta": item["content"][0]["text"]}));
        }
        frames.push(json!({"type": "response.output_item.done", "item": item}));
    }
    let usage = json!({"input_tokens": 1000, "output_tokens": output_tokens});
    frames.push(json!({"type": "response.completed", "response": {"usage": usage}}));
    Reply::frames(frames)
}

pub fn openai_message(text: &str, phase: &str) -> Value {
    json!({"type": "message", "role": "assistant", "phase": phase, "content": [{"type": "output_text", "text": text}]})
}

pub fn openai_call() -> Value {
    json!({"type": "function_call", "call_id": "call_1", "name": "list_files", "arguments": "{}"})
}

pub fn chat_says(usage: Value) -> Reply {
    Reply::frames([json!({"choices": [{"delta": {"content": "Done."}, "finish_reason": "stop"}], "usage": usage})])
}

pub fn look() -> Reply {
    Reply::calls(&[("list_files", json!({}))])
}

/// Saves a model at the server's address, with these fields besides. Returns its entry in the list of models.
pub async fn connect(world: &World, server: &ScriptedModel, model: &str, mut fields: Value) -> Result<Value> {
    server.will([match model.split('/').next() {
        Some("anthropic") => Reply::frames(anthropic_frames("tool_use")),
        Some("openai") => openai_outputs(&[openai_call()], 10),
        _ => look(),
    }]);
    fields["model"] = model.into();
    fields["url"] = server.url.clone().into();
    Ok(world.stack.api.post("/api/models", fields).await?.ok()?["models"][0].clone())
}

pub async fn connected(world: &World, model: &str) -> Result<ScriptedModel> {
    let server = ScriptedModel::start().await?;
    connect(world, &server, model, json!({"key": "a-key"})).await?;
    Ok(server)
}

pub async fn send_to(world: &World, model: &str) -> Result<String> {
    world.session.post("/turns", json!({"message": "Do it", "model": model})).await?.job_id()
}

pub async fn job_with(world: &World, model: &str) -> Result<Log> {
    world.session.finish(&send_to(world, model).await?).await
}
