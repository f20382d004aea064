//! One project's owner: sends jobs one after another, watches them, and sets each job's fault off.

use std::{
    cell::{Cell, RefCell},
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use reqwest::Method;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{Fault, Saboteur, script};
use crate::{Answer, Api, Session, eventually};

/// A job whose log stands still for this long is stuck.
const STUCK_AFTER: Duration = Duration::from_secs(150);

#[derive(Debug, Clone, Copy)]
pub enum Moment {
    /// When the job's nth event of this type arrives; the first, if it has only one.
    At(&'static str, usize),
    After(Duration),
}

pub struct PlannedJob {
    pub number: usize,
    pub fault: Fault,
    pub moment: Moment,
    pub put_away_if_paused: bool,
}

pub struct SentJob {
    pub number: usize,
    pub id: String,
    pub message_seq: u64,
    pub is_stuck: bool,
    /// The fault that took, and how long the job stood still once it was over.
    pub fault: (Fault, Duration),
}

pub struct Lane {
    pub session: Session,
    /// Every event as it arrived live.
    pub seen: RefCell<Vec<Value>>,
    pub jobs: Vec<SentJob>,
}

impl Lane {
    pub async fn run(api: &Api, saboteur: &Saboteur, jobs: &[&PlannedJob]) -> Result<Self> {
        let session = eventually("a project", || async { api.create_project().await.ok() }).await?;
        let mut lane = Self { session, seen: RefCell::default(), jobs: Vec::new() };
        for job in jobs {
            let sent = lane.run_job(saboteur, job).await?;
            eprintln!("job {:3} met {:?} {:?}", job.number, sent.fault.0, job.moment);
            if lane.jobs.push_mut(sent).is_stuck {
                break;
            }
        }
        Ok(lane)
    }

    async fn run_job(&self, saboteur: &Saboteur, job: &PlannedJob) -> Result<SentJob> {
        let send = || async {
            let request = self.session.api.request(Method::POST, &self.session.path("/turns"));
            let request =
                request.header("idempotency-key", job.number).json(&json!({"message": script::prompt(job.number)}));
            Answer::to(request).await.ok()?.ok().ok()
        };
        let accepted = eventually("a job to be accepted", send).await?;
        let id = accepted["jobId"].as_str().context("no job id")?;
        let (due, over_at) = (CancellationToken::new(), Cell::new(None));
        let sabotage = async {
            match job.moment {
                Moment::At(..) => due.cancelled().await,
                Moment::After(delay) => _ = tokio::time::timeout(delay, due.cancelled()).await,
            }
            // A fault with nothing to hit, such as a cancel after the job's end, is not counted: a crash takes its place.
            let mut fault = job.fault;
            while !saboteur.inject(fault, &self.session, id).await? {
                fault = Fault::KillOneWorker;
            }
            over_at.set(Some(Instant::now()));
            anyhow::Ok(fault)
        };
        let watch = async {
            let _at_the_latest = due.clone().drop_guard();
            Ok(self.watch(job, &due, &over_at).await)
        };
        let (fault, stood_still) = tokio::try_join!(sabotage, watch)?;
        Ok(SentJob {
            number: job.number,
            id: id.into(),
            message_seq: accepted["seq"].as_u64().unwrap_or_default(),
            is_stuck: stood_still.is_none(),
            fault: (fault, stood_still.unwrap_or(STUCK_AFTER)),
        })
    }

    /// Follows the job to its end. Returns its longest silence after the fault was over, or `None` if it got stuck.
    async fn watch(
        &self,
        job: &PlannedJob,
        due: &CancellationToken,
        over_at: &Cell<Option<Instant>>,
    ) -> Option<Duration> {
        let (mut heard_at, mut longest, mut matches) = (Instant::now(), Duration::ZERO, 0);
        while heard_at.elapsed() < STUCK_AFTER {
            let after = self.seen.borrow().len();
            let Ok(mut socket) = self.session.socket(after).await else {
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            while let Ok(Some(frame)) = tokio::time::timeout(STUCK_AFTER, socket.next()).await {
                let Some(kind) = frame["event"]["type"].as_str() else { continue };
                self.seen.borrow_mut().push(frame["event"].clone());
                longest = longest.max(over_at.get().map_or(Duration::ZERO, |over| over.max(heard_at).elapsed()));
                heard_at = Instant::now();
                if let Moment::At(boundary, nth) = job.moment
                    && boundary == kind
                {
                    matches += 1;
                    if matches == nth || !(kind.starts_with("model.") || kind.starts_with("tool.")) {
                        due.cancel();
                    }
                }
                match kind {
                    "job.completed" => return Some(longest),
                    "job.paused" => self.come_back(job).await.ok()?,
                    _ => {}
                }
            }
        }
        None
    }

    async fn come_back(&self, job: &PlannedJob) -> Result<()> {
        if job.put_away_if_paused {
            // It may be refused or time out under another fault. The job must go on either way.
            let _ = tokio::time::timeout(Duration::from_secs(3), self.session.ask("/close")).await;
        }
        eventually("an open", || async { (self.session.ask("/open").await.ok()? == 202).then_some(()) }).await
    }
}
