//! What the model did, as the log has it. A figure that the log cannot supply is left out.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use siesta_events::{Body, EffectKind, Event, JobOutcome, TurnSource, clip, payload::ToolCall};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Trajectory {
    pub route: Route,
    pub steps: Vec<ToolStep>,
    /// Siesta's own verdict on each prompt.
    pub outcomes: Vec<JobOutcome>,
    pub repairs: usize,
    pub model_calls: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
}

/// Two attempts took the same route if these are equal.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Route {
    pub tool_calls: BTreeMap<String, usize>,
    pub tool_failures: usize,
    pub commands: Vec<String>,
    pub files_touched: BTreeSet<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolStep {
    pub tool: String,
    pub subject: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ok: Option<bool>,
}

impl Trajectory {
    /// Reads a log from its first prompt on, since putting a task's starting files in place is not the model's work.
    pub fn of(log: &[Event]) -> Option<Self> {
        let events = &log[log.iter().position(|event| matches!(event.body, Body::UserMessage(_)))?..];
        let mut found = Self::default();
        let mut results = Vec::new();
        let mut ended_at = None;
        let mut lost_a_reply = false;
        for event in events {
            match &event.body {
                Body::ModelCall(_) => found.model_calls += 1,
                Body::ModelResult(result) => results.push(result),
                Body::EffectIndeterminate(effect) => lost_a_reply |= effect.kind == EffectKind::Model,
                Body::ToolCall(call) => found.add(call),
                Body::ToolResult(result) => {
                    found.route.tool_failures += usize::from(!result.ok);
                    if let Some(step) = found.steps.last_mut() {
                        step.ok = Some(result.ok);
                    }
                }
                Body::FileChanged(file) => _ = found.route.files_touched.insert(file.path.clone()),
                Body::TurnStarted(turn) => found.repairs += usize::from(turn.source == TurnSource::Verification),
                Body::JobCompleted(job) => {
                    found.outcomes.push(job.outcome);
                    ended_at = Some(event.created_at);
                }
                _ => {}
            }
        }
        found.seconds = ended_at.map(|end| (end - events[0].created_at).as_seconds_f64());
        if !lost_a_reply && !results.is_empty() && results.len() == found.model_calls {
            found.input_tokens = Some(results.iter().map(|result| result.usage.input_tokens).sum());
            found.output_tokens = Some(results.iter().map(|result| result.usage.output_tokens).sum());
            found.cost_usd = results.iter().map(|result| result.cost_usd).sum();
        }
        Some(found)
    }

    fn add(&mut self, call: &ToolCall) {
        *self.route.tool_calls.entry(call.tool_name.clone()).or_default() += 1;
        self.route.commands.extend(call.input["command"].as_str().map(str::to_owned));
        let subject = ["command", "pattern", "path"].iter().find_map(|field| call.input[field].as_str());
        let subject = clip(subject.unwrap_or_default(), 300).into();
        self.steps.push(ToolStep { tool: call.tool_name.clone(), subject, ok: None });
    }
}

/// The spending that counts against a cap. A call whose reply was lost counts at its estimate, as it may have been
/// billed.
pub fn dollars_spent(log: &[Event]) -> f64 {
    let mut by_call = BTreeMap::new();
    for event in log {
        match &event.body {
            Body::ModelCall(call) => by_call.insert(&call.call_id.0, call.estimated_cost_usd),
            Body::ModelResult(result) => by_call.insert(&result.call_id.0, result.cost_usd),
            _ => None,
        };
    }
    by_call.into_values().flatten().sum()
}
