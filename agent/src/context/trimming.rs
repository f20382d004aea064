//! What is left out of a request: always the tool traffic of older turns, and then, in a fixed order, enough to fit.

use serde_json::Value;
use siesta_events::{Trim, clip, payload::ContextConfigured};

use super::{
    Conversation, Message, Step,
    attachments::by_reference,
    conversation::{Item, Turn},
    estimate_tokens, json_bytes,
};

/// An argument larger than this is emptied with its step.
const LARGE_ARGUMENT_BYTES: usize = 300;
/// The room for a repair's brief, or for the latest step, that each halving starts from.
const BYTES_BEFORE_HALVING: usize = 64_000;
const MAX_HALVINGS: u32 = 6;

#[derive(Debug, Clone, PartialEq)]
pub struct Fitted {
    pub messages: Vec<Message>,
    pub trim: Trim,
    /// The request's size. It is over the limit only if nothing more could be cut.
    pub estimated_tokens: u64,
}

impl Conversation {
    /// Makes cuts, in their fixed order, until the messages fit in `token_limit`.
    pub fn fit(&self, configuration: &ContextConfigured, token_limit: u64) -> Fitted {
        let attempt = |trim| {
            let messages = self.messages(&configuration.settings.model, trim);
            Fitted { estimated_tokens: estimate_tokens(configuration, &messages), messages, trim }
        };
        let mut fitted = attempt(self.trim);
        if fitted.estimated_tokens <= token_limit {
            return fitted;
        }
        // Every cut loses the provider's cache, so one round of cuts makes room for several steps. The brief and the
        // latest step matter too much to be cut for that, and are cut only as far as the limit demands.
        while let Some(trim) = self.next_cut(fitted.trim) {
            let is_last_resort = trim.brief_halvings + trim.latest_step_halvings > 0;
            let target = if is_last_resort { token_limit } else { token_limit / 4 * 3 };
            if fitted.estimated_tokens <= target {
                break;
            }
            fitted = attempt(trim);
        }
        fitted
    }

    fn next_cut(&self, mut trim: Trim) -> Option<Trim> {
        let (running, earlier) = self.turns.split_last()?;
        let older_steps = running.step_count().saturating_sub(1);
        match trim {
            Trim { previous_turn_emptied: false, .. } if !earlier.is_empty() => trim.previous_turn_emptied = true,
            // The summary is dropped as one more turn, after all the others.
            _ if trim.turns_dropped < earlier.len() as u32 + u32::from(self.summary.is_some()) => {
                trim.turns_dropped += 1
            }
            _ if trim.steps_emptied < older_steps => trim.steps_emptied += 1,
            _ if trim.steps_dropped < older_steps => trim.steps_dropped += 1,
            _ if running.is_repair && trim.brief_halvings < MAX_HALVINGS => trim.brief_halvings += 1,
            _ if running.step_count() > 0 && trim.latest_step_halvings < MAX_HALVINGS => trim.latest_step_halvings += 1,
            _ => return None,
        }
        Some(trim)
    }

    /// The messages for `model` under exactly these cuts.
    pub fn messages(&self, model: &str, trim: Trim) -> Vec<Message> {
        let Some((running, earlier)) = self.turns.split_last() else { return Vec::new() };
        let memory = |(source, text)| format!("[Siesta] The project's standing notes, from {source}:\n\n{text}");
        let mut messages: Vec<_> = self.memories.iter().map(memory).map(Message::User).collect();
        let keeps_summary = trim.turns_dropped as usize <= earlier.len();
        if keeps_summary && let Some(summary) = self.quoted_summary() {
            messages.push(Message::User(summary));
        }
        if trim.turns_dropped > 0 {
            let gap = "[Siesta] Earlier turns are left out for room. The project's files show what was built.";
            messages.push(Message::User(gap.into()));
        }
        for (index, turn) in earlier.iter().enumerate().skip(trim.turns_dropped as usize) {
            let keeps_traffic = index + 1 == earlier.len() && !trim.previous_turn_emptied;
            messages.push(turn.opening(&turn.prompt));
            for item in &turn.items {
                let mut message = item.message(model, trim);
                if !keeps_traffic && let Message::Step(step) = &mut message {
                    step.empty();
                }
                messages.push(message);
            }
        }

        messages.push(running.opening(&clip(&running.prompt, room(trim.brief_halvings))));
        if let Some(picture) = running.failure_picture.as_ref().filter(|_| trim.brief_halvings == 0) {
            let text = "[Siesta] This is the page as it was when the last check failed.".into();
            messages.push(Message::Illustrated { text, images: vec![by_reference(picture)] });
        }
        if trim.steps_dropped > 0 {
            let gap = "[Siesta] Your first steps in this turn are left out for room. The files show their effect.";
            messages.push(Message::User(gap.into()));
        }
        let mut steps_seen = 0;
        for item in &running.items {
            let mut message = item.message(model, trim);
            if let Message::Step(step) = &mut message {
                steps_seen += 1;
                if steps_seen <= trim.steps_dropped {
                    continue;
                }
                if steps_seen <= trim.steps_emptied {
                    step.empty();
                } else if trim.latest_step_halvings > 0 {
                    step.shorten(room(trim.latest_step_halvings));
                }
            }
            messages.push(message);
        }
        messages
    }
}

fn room(halvings: u32) -> usize {
    if halvings == 0 { usize::MAX } else { BYTES_BEFORE_HALVING >> halvings.min(MAX_HALVINGS) }
}

impl Turn {
    fn step_count(&self) -> u32 {
        self.items.iter().filter(|item| matches!(item, Item::Step { .. })).count() as u32
    }

    fn opening(&self, prompt: &str) -> Message {
        let text = self
            .notes
            .iter()
            .chain(&self.briefing)
            .map(String::as_str)
            .chain([prompt])
            .collect::<Vec<_>>()
            .join("\n\n");
        match &self.pictures[..] {
            [] => Message::User(text),
            pictures => Message::Illustrated { text, images: pictures.iter().map(by_reference).collect() },
        }
    }
}

impl Item {
    fn message(&self, for_model: &str, current_trim: Trim) -> Message {
        match self {
            Self::Note(text) => Message::User(text.clone()),
            Self::Step { step, model, trim } => {
                let mut step = step.clone();
                if model != for_model {
                    step.blocks.clear();
                }
                step.pristine &= !step.blocks.is_empty() && *trim == current_trim;
                Message::Step(step)
            }
        }
    }
}

impl Step {
    /// Leaves out the calls' output and large arguments. Prose, the calls' names and their small arguments stay.
    fn empty(&mut self) {
        self.empty_large_arguments();
        for call in &mut self.calls {
            call.output = "[output left out]".into();
            call.picture = None;
        }
    }

    fn shorten(&mut self, room: usize) {
        self.empty_large_arguments();
        let each = room / self.calls.len().max(1);
        self.text = clip(&self.text, room).into();
        for call in &mut self.calls {
            call.output = clip(&call.output, each).into();
            call.picture = None;
        }
    }

    fn empty_large_arguments(&mut self) {
        self.pristine = false;
        for arguments in self.calls.iter_mut().filter_map(|call| call.input.as_object_mut()) {
            for (_, value) in arguments.iter_mut().filter(|(name, _)| *name != "path") {
                if json_bytes(value) > LARGE_ARGUMENT_BYTES {
                    *value = Value::String(LEFT_OUT.into());
                }
            }
        }
    }
}

/// Stands for an emptied argument. A model may imitate it, so the file tools refuse it as content.
pub const LEFT_OUT: &str = "[left out of this conversation]";
