//! The benchmark as a project's owner: it sends a message, walks away, and reads the log.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use reqwest::Method;
use serde_json::json;
use siesta_events::{Body, Event, PauseReason, prefix};

use crate::scoring::fault::{Blame, Fault, Kind};
use siesta_testkit::{Answer, Session};

/// A job that logs nothing for this long is given up. It is longer than Siesta lets any one call take.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(45 * 60);
const POLL_EVERY: Duration = Duration::from_millis(200);

pub struct Conversation {
    pub session: Session,
    pub log: Vec<Event>,
}

impl Conversation {
    pub fn new(session: Session) -> Self {
        Self { session, log: Vec::new() }
    }

    pub async fn put_file(&mut self, path: &str, content: &str) -> Result<(), Fault> {
        let answer = self.session.call(Method::PUT, "/file", json!({"path": path, "content": content})).await;
        self.await_job(answer).await
    }

    pub async fn say(&mut self, prompt: &str) -> Result<(), Fault> {
        let answer = self.session.post("/turns", json!({"message": prompt.trim()})).await;
        self.await_job(answer).await
    }

    async fn await_job(&mut self, answer: Result<Answer>) -> Result<(), Fault> {
        let answer = answer.blame(Kind::Runtime)?;
        let whose_refusal = if answer.status < 500 { Kind::Configuration } else { Kind::Runtime };
        let job = answer.job_id().blame(whose_refusal)?;
        let start = self.log.len();
        self.follow(&job).await.blame(Kind::Runtime)?;
        Fault::of_job(&self.log[start..]).map_or(Ok(()), Err)
    }

    async fn follow(&mut self, job: &str) -> Result<()> {
        let mut heard_at = Instant::now();
        loop {
            let page = self.session.get(&format!("/events?after={}", self.log.len())).await?.ok()?;
            for event in page["events"].as_array().context("no events")? {
                let event = Event::read(&event.to_string())?;
                heard_at = Instant::now();
                self.log.push(event.clone());
                match event.body {
                    Body::JobCompleted(ended) if ended.job_id.to_string() == job => return Ok(()),
                    other => self.react(other).await?,
                }
            }
            ensure!(heard_at.elapsed() < SILENCE_TIMEOUT, "the job logged nothing for 45 minutes");
            tokio::time::sleep(POLL_EVERY).await;
        }
    }

    async fn react(&self, event: Body) -> Result<()> {
        match event {
            Body::ToolCall(call) => eprintln!("    {}", prefix(&call.tool_name, 40).escape_debug()),
            Body::ApprovalRequested(asked) => {
                let denial = json!({"toolCallId": asked.tool_call_id, "approve": false, "note": "Do without it."});
                self.session.post("/approval", denial).await?.ok()?;
            }
            Body::JobPaused(paused) if paused.reason == PauseReason::Interrupted => {
                _ = self.session.ask("/open").await?
            }
            _ => {}
        }
        Ok(())
    }
}
