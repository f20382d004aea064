//! What a model is sent, how it is reached, and the six tools. Knows no SQL, git or Temporal.

pub mod context;
pub mod milestones;
pub mod models;
pub mod policy;
pub mod replay;
pub mod tools;

use std::collections::BTreeMap;

use siesta_events::{ModelSettings, payload::ContextConfigured};

/// The memory that describes a project which is not the template.
pub const STACK_MEMORY: &str = "the project's stack";
const OWN_STACK: &str = "# The project\n\nIt has a stack of its own, which a `[Siesta]` note describes. Read before you \
                         edit, and keep to its libraries, its style and its own checks.\n";

/// The system prompt and tools. They stay the same from call to call, because a change would invalidate every cached
/// prompt and every thinking signature.
pub fn configuration(settings: ModelSettings, memories: &BTreeMap<String, String>) -> ContextConfigured {
    let has_own_stack = memories.get(STACK_MEMORY).is_some_and(|text| !text.is_empty());
    let project = if has_own_stack { OWN_STACK } else { include_str!("template_prompt.md") };
    let system_prompt = include_str!("system_prompt.md").replace("{project}", project);
    ContextConfigured { system_prompt, tools: tools::schemas(), settings }
}

pub fn reviewer_configuration(settings: ModelSettings) -> ContextConfigured {
    ContextConfigured { system_prompt: include_str!("review_prompt.md").into(), tools: tools::schemas(), settings }
}
