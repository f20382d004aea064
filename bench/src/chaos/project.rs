//! One project's life: its owner has the app made and sends jobs, while a visitor writes to it through the preview.

use std::{
    cell::RefCell,
    time::{Duration, Instant},
};

use anyhow::Result;
use chrono::Utc;
use reqwest::Method;
use serde_json::Value;
use tokio::time::{sleep, timeout};

use super::{
    Run,
    job::{self, SentJob},
    judge::{self, Row},
    plan::{Aim, PlannedJob},
};
use siesta_testkit::{Answer, Log, Session, WAIT_TIMEOUT, eventually};

const JOBS_PER_PROJECT: usize = 10;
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

impl Project {
    pub async fn run(run: &Run<'_>) -> Result<Self> {
        let session = eventually("a project", || async { run.api.create_project().await.ok() }).await?;
        let project = Self { session, seen: RefCell::default(), jobs: RefCell::default(), rows: RefCell::default() };
        project.run_job(run, PlannedJob::new(Aim::Anywhere)).await?;
        if project.seen.borrow().outcome() == "verified" {
            // A fault may hold this lane up until the sandbox is put away, and the session then names no address.
            let preview = project.seen.borrow().last_text("preview.ready", "url").to_owned();
            let work = async {
                while project.jobs.borrow().len() <= JOBS_PER_PROJECT
                    && !project.is_stuck()
                    && let Some(job) = run.next_job()
                {
                    project.run_job(run, job).await?;
                }
                // What is judged is then the stored copy, made while the visitor was still writing.
                anyhow::Ok(!project.is_stuck() && project.put_away().await)
            };
            let is_put_away = tokio::select! {
                done = work => done?,
                () = project.visit(&preview) => false,
            };
            let data =
                if is_put_away { project.read_data(&preview).await } else { Err("it was never put away".into()) };
            let injections = run.injections.borrow().clone();
            let found = judge::judge_project(&project, data, &injections, &run.report).await?;
            project.record(run, found).await?;
        } else {
            // A planned job is given up with it, so that a Siesta which can make no app does not keep the run going.
            run.next_job();
        }
        let (jobs, rows) = (project.jobs.borrow().len(), project.rows.borrow().len());
        run.print_progress(&format!("judged session {}, with {jobs} jobs and {rows} visits", project.session.id));
        Ok(project)
    }

    async fn run_job(&self, run: &Run<'_>, planned: PlannedJob) -> Result<()> {
        let job = job::run(run, self, planned).await?;
        let violations = judge::judge_job(self, &job).await;
        self.jobs.borrow_mut().push(job);
        self.record(run, violations).await
    }

    async fn record(&self, run: &Run<'_>, violations: Vec<String>) -> Result<()> {
        let id = &self.session.id;
        if !violations.is_empty() {
            let lines: Vec<_> = self.seen.borrow().iter().map(Value::to_string).collect();
            std::fs::write(run.log_folder()?.join(format!("{id}.jsonl")), lines.join("\n"))?;
        }
        run.record(violations.iter().map(|violation| format!("session {id}: {violation}")).collect()).await
    }

    fn is_stuck(&self) -> bool {
        self.jobs.borrow().iter().any(|job| job.is_stuck)
    }

    /// Never ends. No row is sent twice, whatever became of it.
    async fn visit(&self, preview: &str) {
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

    async fn put_away(&self) -> bool {
        let close = || async {
            let is_done = matches!(timeout(CLOSE_TIMEOUT, self.session.ask("/close")).await, Ok(Ok(204)));
            sleep(WRITE_EVERY).await;
            is_done.then_some(())
        };
        eventually("a close", close).await.is_ok()
    }

    /// What the app says that it holds, or else its last answer.
    async fn read_data(&self, preview: &str) -> Result<Value, String> {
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
