//! What a model is sent, how it is reached, and the six tools. Knows no SQL, git or Temporal.

pub mod context;
pub mod models;
pub mod policy;
pub mod replay;
pub mod tools;

use siesta_events::{ModelSettings, payload::ContextConfigured};

/// The system prompt and tools that a session starts with. They are frozen for the session, because a change would
/// invalidate every cached prompt and every thinking signature.
pub fn configuration(settings: ModelSettings) -> ContextConfigured {
    ContextConfigured { system_prompt: include_str!("system_prompt.md").into(), tools: tools::schemas(), settings }
}
