//! A project of a chaos run: what has been seen of it, and the calls that reach its app.

use std::{
    cell::RefCell,
    time::{Duration, Instant},
};

use anyhow::Result;
use chrono::{DateTime, Utc};
use reqwest::Method;
use serde_json::Value;
use tokio::time::{sleep, timeout};

use super::{Fault, plan::Aim};
use siesta_testkit::{Answer, Log, Session, WAIT_TIMEOUT, eventually};

const WRITE_EVERY: Duration = Duration::from_millis(400);
const WRITE_TIMEOUT: Duration = Duration::from_secs(5);
const CLOSE_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Project {
    pub session: Session,
    /// Every event as it arrived live.
    pub seen: RefCell<Log>,
    pub jobs: RefCell<Vec<SentJob>>,
    /// The visitor's rows that the app acknowledged.
    pub rows: RefCell<Vec<Row>>,
}

pub struct SentJob {
    pub number: usize,
    pub aim: Aim,
    pub message_seq: u64,
    /// The job's part of the session's log.
    pub log: Log,
    pub is_stuck: bool,
    /// The faults that hit the job.
    pub faults: Vec<Fault>,
}

/// A row that the app said it had stored.
#[derive(Debug, Clone)]
pub struct Row {
    pub name: String,
    pub sent_at: DateTime<Utc>,
    pub acknowledged_at: DateTime<Utc>,
}

impl Project {
    pub fn new(session: Session) -> Self {
        Self { session, seen: RefCell::default(), jobs: RefCell::default(), rows: RefCell::default() }
    }

    pub fn is_stuck(&self) -> bool {
        self.jobs.borrow().iter().any(|job| job.is_stuck)
    }

    /// Writes rows to the app as a visitor, and never returns. No row is sent twice, whatever became of it.
    pub async fn visit(&self, preview: &str) {
        for number in 0u64.. {
            let name = format!("visit-{number}");
            let sent_at = Utc::now();
            if self.write_row(preview, &name).await.is_ok_and(|answer| answer == format!("stored {name}")) {
                self.rows.borrow_mut().push(Row { name, sent_at, acknowledged_at: Utc::now() });
            }
            sleep(WRITE_EVERY).await;
        }
    }

    async fn write_row(&self, preview: &str, name: &str) -> Result<String> {
        let api = &self.session.api;
        let mut request = api.preview(preview, &format!("/rows/{name}")).timeout(WRITE_TIMEOUT).build()?;
        *request.method_mut() = Method::POST;
        Ok(api.http.execute(request).await?.text().await?)
    }

    pub async fn put_away(&self) -> bool {
        let close = || async {
            let is_done = matches!(timeout(CLOSE_TIMEOUT, self.session.ask("/close")).await, Ok(Ok(204)));
            sleep(WRITE_EVERY).await;
            is_done.then_some(())
        };
        eventually("a close", close).await.is_ok()
    }

    /// What the app says that it holds, or else its last answer.
    pub async fn read_data(&self, preview: &str) -> Result<Value, String> {
        let deadline = Instant::now() + WAIT_TIMEOUT;
        loop {
            let _ = self.session.ask("/open").await;
            sleep(Duration::from_secs(1)).await;
            match Answer::to(self.session.api.preview(preview, "/rows")).await {
                Ok(answer) if answer.json["rows"].is_array() => return Ok(answer.json),
                Ok(answer) if Instant::now() > deadline => return Err(answer.text),
                Err(error) if Instant::now() > deadline => return Err(error.to_string()),
                _ => {}
            }
        }
    }
}
