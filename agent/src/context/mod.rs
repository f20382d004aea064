//! Turns a session's log into the messages of the next request. Pure: the same log gives the same request.

mod attachments;
mod brief;
pub mod briefing;
mod compaction;
mod conversation;
mod trimming;

use serde_json::Value;
use siesta_events::{EffectId, payload::ContextConfigured};

pub use attachments::{SVG, insert_pictures};
pub use brief::repair_brief;
pub use conversation::{Conversation, Experience};
pub use trimming::{Fitted, LEFT_OUT};

/// A low figure for code and JSON, so that estimates err on the large side.
pub(crate) const BYTES_PER_TOKEN: usize = 3;
const BYTES_AROUND_A_MESSAGE: usize = 48;
/// What a picture is taken to cost. Providers scale pictures down, so a file's size says little.
const TOKENS_PER_IMAGE: usize = 2000;

/// One message of a request, in a form that belongs to no provider.
#[derive(Debug, Clone, PartialEq)]
pub enum Message {
    User(String),
    /// A user's message that has pictures.
    Illustrated {
        text: String,
        images: Vec<Image>,
    },
    Step(Step),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Image {
    /// The file's name. It is sent just before the picture, so that the text can refer to it.
    pub name: String,
    pub media_type: String,
    pub base64: String,
}

impl Image {
    pub fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.base64)
    }
}

/// One reply, with its tool calls and their results. Trimming never parts them.
#[derive(Debug, Clone, PartialEq)]
pub struct Step {
    pub text: String,
    pub calls: Vec<AnsweredCall>,
    /// The provider's own form of the reply. Empty if another model made it.
    pub blocks: Vec<Value>,
    /// Whether this reply and all before it are as they were when it was made, so that its signatures still hold.
    pub pristine: bool,
}

impl Step {
    pub fn pictures(&self) -> impl Iterator<Item = &Image> {
        self.calls.iter().flat_map(|call| &call.picture)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct AnsweredCall {
    pub id: EffectId,
    pub provider_id: Option<String>,
    pub name: String,
    pub input: Value,
    pub ok: bool,
    pub output: String,
    pub picture: Option<Image>,
}

pub fn estimate_tokens(configuration: &ContextConfigured, messages: &[Message]) -> u64 {
    let tools = configuration.tools.iter().map(|tool| tool.description.len() + json_bytes(&tool.input_schema));
    let messages = messages.iter().map(|message| match message {
        Message::User(text) => BYTES_AROUND_A_MESSAGE + text.len(),
        Message::Illustrated { text, images } => {
            BYTES_AROUND_A_MESSAGE + text.len() + images.len() * TOKENS_PER_IMAGE * BYTES_PER_TOKEN
        }
        Message::Step(step) => {
            let said = step.text.len() + step.calls.iter().map(|call| json_bytes(&call.input)).sum::<usize>();
            let verbatim = if step.pristine { step.blocks.iter().map(json_bytes).sum() } else { 0 };
            let results: usize = step.calls.iter().map(|call| 2 * BYTES_AROUND_A_MESSAGE + call.output.len()).sum();
            let pictures = step.pictures().count() * TOKENS_PER_IMAGE * BYTES_PER_TOKEN;
            BYTES_AROUND_A_MESSAGE + said.max(verbatim) + results + pictures
        }
    });
    ((configuration.system_prompt.len() + tools.sum::<usize>() + messages.sum::<usize>()) / BYTES_PER_TOKEN) as u64
}

fn json_bytes(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len() + 2,
        Value::Array(items) => items.iter().map(json_bytes).sum(),
        Value::Object(fields) => fields.iter().map(|(key, value)| key.len() + 4 + json_bytes(value)).sum(),
        _ => 4,
    }
}
