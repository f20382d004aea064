//! Trimming, over conversations of random shape.
#![allow(clippy::unwrap_used)]

use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
use serde_json::json;
use siesta_agent::{
    context::{Conversation, Message},
    models::Models,
};
use siesta_events::{Body, EffectId, JobId, RequestedTool, Seq, TurnSource, Usage, payload::*};

const BRIEF: &str = "The brief. ";

/// Each turn is the sizes of its steps' tool traffic. The last is a repair.
fn conversation(turns: &[Vec<usize>]) -> Conversation {
    let mut conversation = Conversation::default();
    for (number, steps) in turns.iter().enumerate() {
        let (job_id, brief) = (JobId::random(), (number + 1 == turns.len()).then(|| BRIEF.repeat(200)));
        conversation.apply(&Body::JobStarted(JobStarted {
            job_id,
            objective: format!("Objective {number}"),
            max_repairs: 3,
        }));
        conversation.apply(&Body::TurnStarted(TurnStarted { source: TurnSource::User, job_id, brief }));
        for (step, bytes) in (0..).zip(steps) {
            let (call_id, tool_name) = (EffectId::model_call(Seq(number as u64), step), "write_file".to_owned());
            let (tool_call_id, input) = (call_id.tool_call(1), json!({"path": "a.ts", "content": "c".repeat(*bytes)}));
            let tool = RequestedTool {
                tool_call_id: tool_call_id.clone(),
                provider_id: None,
                tool_name: tool_name.clone(),
                input,
            };
            conversation.apply(&Body::ModelResult(ModelResult {
                call_id,
                ok: true,
                usage: Usage::default(),
                cost_usd: None,
                cost_source: None,
                blocks: Vec::new(),
                text: format!("Turn {number}"),
                tool_calls: vec![tool],
                error: None,
                quirk: None,
            }));
            conversation.apply(&Body::ToolResult(ToolResult {
                source_digest: None,
                picture: None,
                tool_call_id,
                tool_name,
                ok: true,
                output: "o".repeat(*bytes),
            }));
        }
    }
    conversation
}

fn configuration() -> ContextConfigured {
    siesta_agent::configuration(Models::default().settings(&"ollama/any".parse().unwrap()), &Default::default())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn only_the_last_two_turns_keep_their_traffic_and_every_turn_its_prose(turns in vec(vec(400..900usize, 1..4), 1..6)) {
        let messages = conversation(&turns).fit(&configuration(), u64::MAX).messages;
        let mut steps = messages.iter().filter_map(|message| if let Message::Step(step) = message { Some(step) } else { None });
        for (number, bytes) in turns.iter().enumerate().flat_map(|(number, steps)| steps.iter().map(move |bytes| (number, *bytes))) {
            let (step, is_kept) = (steps.next().unwrap(), number + 2 >= turns.len());
            let call = &step.calls[0];
            prop_assert_eq!((&step.text, &call.input["path"]), (&format!("Turn {number}"), &json!("a.ts")));
            prop_assert_eq!((call.output.len() == bytes, call.input["content"] == "c".repeat(bytes)), (is_kept, is_kept));
        }
    }

    #[test]
    fn any_conversation_is_made_to_fit_and_the_brief_goes_after_all_older_steps(
        turns in vec(vec(0..40_000usize, 0..6), 1..5),
        limit in 5000..60_000u64,
    ) {
        let fitted = conversation(&turns).fit(&configuration(), limit);
        prop_assert!(fitted.estimated_tokens <= limit);
        let has_whole_brief = fitted.messages.contains(&Message::User(BRIEF.repeat(200)));
        let steps = fitted.messages.iter().filter(|message| matches!(message, Message::Step(_))).count();
        prop_assert!(has_whole_brief || steps <= 1);
        prop_assert!(steps > 0 || turns.last().unwrap().is_empty(), "the latest step is never dropped");
    }
}
