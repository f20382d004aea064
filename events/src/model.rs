//! What the log records about models, in a form that no provider owns.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;
use utoipa::ToSchema;

use crate::EffectId;

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    /// The whole prompt, cached parts included.
    pub input_tokens: u64,
    /// Thinking included.
    pub output_tokens: u64,
    pub cache_read_tokens: u64,
    pub cache_write_tokens: u64,
}

impl Usage {
    pub fn total(self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}

// Saturating, because the figures come from outside servers and a fold must never panic on a stored event.
impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.cache_read_tokens = self.cache_read_tokens.saturating_add(other.cache_read_tokens);
        self.cache_write_tokens = self.cache_write_tokens.saturating_add(other.cache_write_tokens);
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Effort {
    None,
    Minimal,
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

/// Everything about a model that shapes a request's body. Never its address or key.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ModelSettings {
    /// `provider/name`.
    pub model: String,
    pub effort: Option<Effort>,
    pub thinking: bool,
    pub max_output_tokens: u64,
    /// The context that Ollama is asked for. Without it, Ollama is called through Chat Completions.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context_window: Option<u64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub quirks: Vec<Quirk>,
}

/// A way in which one server's requests must differ from the usual form.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Quirk {
    /// A user's message may follow only the assistant's.
    AlternatingRoles,
    /// In place of `max_tokens`.
    MaxCompletionTokens,
    NoStreamOptions,
    /// A tool call's id is nine letters or digits.
    ShortCallIds,
    /// Every reply carries it, even one that another model made.
    ReasoningContent,
    /// Every reply's first tool call carries one, even if another model made it.
    ThoughtSignature,
    NoReasoningSummary,
    /// A message keeps its `phase` when it is rebuilt.
    Phase,
    /// Only Chat Completions can be reached at this Ollama's address.
    NoOllamaApi,
    #[serde(other)]
    Other,
}

/// Where a cost or a price comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum CostSource {
    /// The provider's own figure for the call.
    Provider,
    /// A price that the model's owner or the operator gave.
    Given,
    /// Siesta's table.
    Listed,
    /// Free, on the owner's own machine or network.
    Local,
    /// A high guess.
    Assumed,
    #[serde(other)]
    Other,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ToolSchema {
    pub name: String,
    pub description: String,
    pub input_schema: Value,
}

/// What was cut from a request to make it fit, in the order that cuts are made.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Trim {
    pub previous_turn_emptied: bool,
    /// Oldest first, as are the two below.
    pub turns_dropped: u32,
    /// Of the running turn. A step is one reply with its tool calls and their results.
    pub steps_emptied: u32,
    pub steps_dropped: u32,
    /// How often the room for the repair brief, and then for the latest step, was halved.
    pub brief_halvings: u32,
    pub latest_step_halvings: u32,
}

/// A tool call that a model asked for. It has not run until its `tool.call` is in the log.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RequestedTool {
    pub tool_call_id: EffectId,
    /// The provider's own id for it, which that provider's blocks refer to.
    pub provider_id: Option<String>,
    pub tool_name: String,
    /// A string here holds arguments that were not valid JSON.
    pub input: Value,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ModelErrorKind {
    /// A reply began and broke, so it may be billed. A new call may work.
    Transient,
    /// No reply began, and waiting may help: an overload, a rate limit, silence or a dropped connection.
    Unavailable,
    /// No connection could be made.
    Unreachable,
    /// A wrong key, an unknown model, no credit: a person must act.
    Rejected,
    /// The request did not fit the model's context.
    TooLong,
    /// The reply ran out of room, perhaps inside a tool call.
    CutOff,
    Empty,
    Refusal,
    /// The model cannot call tools, or printed a call as text.
    NoTools,
    /// It refused a request with pictures. The next goes without them.
    NoVision,
    /// It refused the form of the request. The next allows for the result's `quirk`.
    Unsupported,
    Cancelled,
    #[serde(other)]
    Other,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ModelError {
    pub kind: ModelErrorKind,
    pub message: String,
    /// The provider's `Retry-After`, however long.
    pub retry_after_ms: Option<u64>,
}

impl ModelErrorKind {
    /// Whether no reply began, so that the call cost nothing and is made again until the outage is over.
    pub fn is_outage(self) -> bool {
        matches!(self, Self::Unavailable | Self::Unreachable)
    }
}

impl ModelError {
    /// How the message begins if the provider has turned the key down, or the account that it belongs to.
    pub const KEY_REFUSED: &str = "The provider did not accept the key. Check it, and that it may use this model";
    pub const NO_CREDIT: &str = "The provider's account is out of credit or at its limit";

    /// Whether any other call with that key would be refused too.
    pub fn is_about_the_key(&self) -> bool {
        self.message.starts_with(Self::KEY_REFUSED) || self.message.starts_with(Self::NO_CREDIT)
    }

    pub fn new(kind: ModelErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), retry_after_ms: None }
    }
}
