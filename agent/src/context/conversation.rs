//! The fold of a log into turns and steps, before anything is trimmed.

use std::collections::HashMap;

use siesta_events::{
    Body, Event, JobId, Trim,
    payload::{ContextConfigured, ModelCall, ModelResult},
};

use super::{AnsweredCall, Step};

#[derive(Debug, Default, Clone)]
pub struct Conversation {
    /// The latest that was logged.
    pub configuration: Option<ContextConfigured>,
    pub(super) turns: Vec<Turn>,
    /// The cuts of the running turn's latest call. Later calls keep them, so that their requests share a prefix.
    pub(super) trim: Trim,
    objectives: HashMap<JobId, String>,
    notes_for_next_turn: Vec<String>,
    turn_is_running: bool,
    last_model: String,
}

#[derive(Debug, Clone)]
pub(super) struct Turn {
    /// What Siesta had to say before the turn began.
    pub notes: Vec<String>,
    pub prompt: String,
    pub is_repair: bool,
    pub items: Vec<Item>,
}

#[derive(Debug, Clone)]
pub(super) enum Item {
    Note(String),
    Step { step: Step, model: String, trim: Trim },
}

impl Conversation {
    pub fn fold<'a>(events: impl IntoIterator<Item = &'a Event>) -> Self {
        let mut conversation = Self::default();
        events.into_iter().for_each(|event| conversation.apply(&event.body));
        conversation
    }

    pub fn apply(&mut self, body: &Body) {
        match body {
            // A queued message enters here, when its job starts, and not when it was sent.
            Body::JobStarted(job) => drop(self.objectives.insert(job.job_id, job.objective.clone())),
            Body::TurnStarted(started) => {
                self.break_signatures();
                let prompt = started.brief.clone().or_else(|| self.objectives.remove(&started.job_id));
                self.turns.push(Turn {
                    notes: std::mem::take(&mut self.notes_for_next_turn),
                    prompt: prompt.unwrap_or_default(),
                    is_repair: started.brief.is_some(),
                    items: Vec::new(),
                });
                (self.turn_is_running, self.trim) = (true, Trim::default());
            }
            Body::TurnCompleted(_) | Body::TurnFailed(_) => self.turn_is_running = false,
            Body::ContextConfigured(configuration) => {
                self.break_signatures();
                self.configuration = Some(configuration.clone());
            }
            Body::ContextNote(note) => {
                let text = format!("[Siesta] {}", note.text);
                match self.turns.last_mut().filter(|_| self.turn_is_running) {
                    Some(turn) => turn.items.push(Item::Note(text)),
                    None => self.notes_for_next_turn.push(text),
                }
            }
            Body::ModelCall(ModelCall { model, trim, .. }) => (self.last_model, self.trim) = (model.clone(), *trim),
            Body::ModelResult(result) if result.ok => {
                let step = Item::Step { step: step_of(result), model: self.last_model.clone(), trim: self.trim };
                self.turns.last_mut().into_iter().for_each(|turn| turn.items.push(step.clone()));
            }
            Body::ToolResult(result) => {
                let mut calls = self.latest_steps().rev().flat_map(|step| &mut step.calls);
                if let Some(call) = calls.find(|call| call.id == result.tool_call_id) {
                    (call.ok, call.output) = (result.ok, result.output.clone());
                }
            }
            _ => {}
        }
    }

    /// A signature covers everything before it, and that is about to change.
    fn break_signatures(&mut self) {
        self.latest_steps().for_each(|step| step.pristine = false);
    }

    fn latest_steps(&mut self) -> impl DoubleEndedIterator<Item = &mut Step> {
        self.turns.last_mut().into_iter().flat_map(|turn| &mut turn.items).filter_map(|item| match item {
            Item::Step { step, .. } => Some(step),
            Item::Note(_) => None,
        })
    }
}

fn step_of(result: &ModelResult) -> Step {
    let calls = result.tool_calls.iter().map(|tool| AnsweredCall {
        id: tool.tool_call_id.clone(),
        provider_id: tool.provider_id.clone(),
        name: tool.tool_name.clone(),
        input: tool.input.clone(),
        ok: false,
        output: "This call was not run.".into(),
    });
    Step { text: result.text.clone(), calls: calls.collect(), blocks: result.blocks.clone(), pristine: true }
}
