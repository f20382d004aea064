//! The demo: scripted replies in place of a model. Everything around them is real.

use std::time::Duration;

use serde_json::{Value, json};
use siesta_events::{ModelError, ModelErrorKind};

use super::{PartialReply, count, items, text};
use crate::context::Message;

pub const MODEL: &str = super::providers::DEMO_MODEL;
pub const PROMPT: &str = "Demo: build a todo app with filters";
pub const NOTICE: &str =
    "This is the demo: its replies are scripted, and no model is called. The sandbox, the checks and the app are real.";
const LABEL: &str = "[Scripted] ";
const WORD_DELAY: Duration = Duration::from_millis(15);

#[derive(rust_embed::Embed)]
#[folder = "demo"]
struct Script;

pub fn is_prompt(message: &str) -> bool {
    message.trim().trim_end_matches('.').eq_ignore_ascii_case(PROMPT)
}

pub(super) fn request(messages: &[Message]) -> Value {
    json!({"scriptedReply": messages.iter().filter(|message| matches!(message, Message::Step(_))).count()})
}

pub(super) async fn reply(body: &[u8], reply: &mut PartialReply) -> Result<(), ModelError> {
    let parse = |bytes: &[u8]| serde_json::from_slice::<Value>(bytes).unwrap_or_default();
    let script = parse(file("script.json").as_bytes());
    let Some(scripted) = script["replies"].get(count(&parse(body)["scriptedReply"]) as usize) else {
        return Err(ModelError::new(
            ModelErrorKind::Rejected,
            "The demo's script has run out. A real model could go on.",
        ));
    };
    if !text(&scripted["text"]).is_empty() {
        for word in [LABEL].into_iter().chain(text(&scripted["text"]).split_inclusive(' ')) {
            reply.push_text(word);
            tokio::time::sleep(WORD_DELAY).await;
        }
    }
    for call in items(&scripted["calls"]) {
        let path = text(&call["path"]);
        let input = call.get("input").cloned();
        let input = input.unwrap_or_else(|| json!({"path": path, "content": file(&format!("files/{path}"))}));
        reply.push_call("", text(&call["name"]), &input.to_string());
    }
    Ok(())
}

fn file(path: &str) -> String {
    Script::get(path).map(|file| String::from_utf8_lossy(&file.data).into_owned()).unwrap_or_default()
}
