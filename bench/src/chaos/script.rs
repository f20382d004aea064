//! The model of a chaos run. It answers from the conversation alone, so a call that is replaced gets a fitting reply.

use std::{
    sync::atomic::{AtomicU64, Ordering},
    time::Duration,
};

use anyhow::Result;

use crate::model::{Part, Received, Reply, ScriptedModel, run, write};

/// The real checks would take most of the run, and are not what it is about.
const QUICK_CHECKS: &str = r#"sed -i -E 's/"(lint|build|test)": ".*"/"\1": ""/; s/"typecheck": ".*"/"typecheck": "sleep 0.3; test ! -e broken"/' package.json"#;
const REPAIR_EVERY: usize = 4;

pub fn prompt(job: usize) -> String {
    format!("Job #{job}#")
}

pub fn file_of(job: usize) -> String {
    format!("notes/{job}.txt")
}

pub async fn start() -> Result<ScriptedModel> {
    let effects = AtomicU64::new(0);
    ScriptedModel::answering(move |request| {
        reply(request, effects.fetch_add(1, Ordering::Relaxed)).interrupted_by(Part::Pause(Duration::from_millis(300)))
    })
    .await
}

/// Every reply's command has a name of its own, so one that is seen twice has been run twice.
fn reply(request: &Received, effect: u64) -> Reply {
    let messages = request.json["messages"].as_array().map_or(&[][..], Vec::as_slice);
    let results: Vec<_> = messages.iter().rev().take_while(|message| message["role"] == "tool").collect();
    // A call that was claimed and never started is the model's to make again.
    if !results.is_empty() && !results.iter().any(|result| result["content"].to_string().contains("Make it again")) {
        return Reply::done();
    }
    let asked = messages
        .iter()
        .rev()
        .filter(|message| message["role"] == "user")
        .filter_map(|message| message["content"].as_str());
    let Some((asked, job)) =
        asked.filter_map(|text| Some((text, text.split('#').nth(1)?.parse::<usize>().ok()?))).next()
    else {
        return Reply::error(400, "No job is named.");
    };
    let authority = request.headers.get("host").and_then(|host| host.to_str().ok()).unwrap_or_default();
    let witnessed = format!("{}; sleep 0.7", ScriptedModel::witnessed(authority, &effect.to_string()));
    if asked.contains("This is repair") {
        return Reply::chat("Mending.", &[run(&format!("rm -f broken; {witnessed}"))]);
    }
    let mistake = if job % REPAIR_EVERY == 0 { "touch broken" } else { ":" };
    Reply::chat("Working.", &[write(&file_of(job), "written"), run(&format!("{QUICK_CHECKS}; {mistake}; {witnessed}"))])
}
