//! Sends one job, watches it, and sets its faults off.

use std::{
    cell::{Cell, RefCell},
    fs,
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use chrono::Utc;
use nix::unistd::Pid;
use reqwest::Method;
use serde_json::json;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::{
    Fault, FaultCounts, Run,
    faults::{Impact, Injection, Target},
    plan::{self, Aim, Moment, PlannedFault, PlannedJob},
    project::{Project, SentJob},
    script,
};
use siesta_testkit::{Answer, Log, children_of, eventually, processes_mentioning};

/// A job that does nothing but wait for this long is stuck.
const STUCK_AFTER: Duration = Duration::from_secs(150);
const POLL_EVERY: Duration = Duration::from_millis(150);
const MAX_MISSES: u32 = 10;

#[derive(PartialEq)]
enum JobEnd {
    Completed,
    Stuck,
}

struct OpenJob<'a> {
    run: &'a Run<'a>,
    project: &'a Project,
    planned: &'a PlannedJob,
    number: usize,
    id: &'a str,
    /// Each fault has a token here, which is cancelled when the event that it waits for arrives.
    due: Vec<CancellationToken>,
    ended: CancellationToken,
    /// This is set while the step that the faults are aimed at runs: a publication's turn, or the checks.
    is_in_aimed_step: Cell<bool>,
    arrivals: RefCell<Vec<Instant>>,
}

pub async fn run(run: &Run<'_>, project: &Project, planned: PlannedJob) -> Result<SentJob> {
    let session = &project.session;
    let number = run.jobs_sent.get();
    run.jobs_sent.set(number + 1);
    let (path, body) = match planned.aim {
        Aim::Publication => ("/publish", json!({})),
        _ => ("/turns", json!({"message": script::prompt(number, project.jobs.borrow().is_empty())})),
    };
    let send = || async {
        let request = session.api.request(Method::POST, &session.path(path));
        Answer::to(request.header("idempotency-key", number).json(&body)).await.ok()?.ok().ok()
    };
    let accepted = eventually("a job to be accepted", send).await?;
    let job = OpenJob {
        run,
        project,
        planned: &planned,
        number,
        id: accepted["jobId"].as_str().context("no job id")?,
        due: planned.faults.iter().map(|_| CancellationToken::new()).collect(),
        ended: CancellationToken::new(),
        is_in_aimed_step: Cell::new(false),
        arrivals: RefCell::default(),
    };
    let watch = async {
        run.open_jobs.update(|count| count + 1);
        let end = job.watch().await;
        run.open_jobs.update(|count| count - 1);
        job.is_in_aimed_step.set(false);
        job.ended.cancel();
        Ok(end)
    };
    let faults = planned.faults.iter().zip(&job.due).map(|(fault, due)| job.set_off(fault, due));
    let (end, over_at) = tokio::try_join!(watch, futures_util::future::try_join_all(faults))?;
    let is_stuck = end == JobEnd::Stuck;

    let mut faults = Vec::new();
    for (fault, over_at) in planned.faults.iter().zip(over_at) {
        if let Some(over_at) = over_at {
            job.count(fault.fault, over_at);
            faults.push(fault.fault);
        } else {
            ensure!(fault.misses < MAX_MISSES, "{:?} never found anything to hit at {:?}", fault.fault, planned.aim);
            plan::deal_again(&mut run.queue.borrow_mut(), planned.aim, *fault);
        }
    }
    let seen = project.seen.borrow();
    let log = Log(seen.iter().skip_while(|event| event["payload"]["jobId"] != job.id).cloned().collect());
    let outcome = if is_stuck { "stuck" } else { log.outcome() };
    *run.report.borrow_mut().outcomes.entry(outcome.into()).or_default() += 1;
    let missed = planned.faults.len() - faults.len();
    run.print_progress(&format!("job {number} is {outcome} after {faults:?} at {:?}, {missed} missed", planned.aim));
    let message_seq = accepted["seq"].as_u64().unwrap_or_default();
    Ok(SentJob { number, aim: planned.aim, message_seq, log, is_stuck, faults })
}

impl OpenJob<'_> {
    /// Injects a fault at its planned moment, and tries again while it misses. Returns the time at which it was over,
    /// or `None` if the job ended first.
    async fn set_off(&self, planned: &PlannedFault, due: &CancellationToken) -> Result<Option<Instant>> {
        let is_exposed = || self.is_exposed();
        let target = Target {
            session: &self.project.session,
            job_id: self.id,
            job_number: self.number,
            ended: &self.ended,
            is_exposed: &is_exposed,
        };
        let moment = async {
            self.until_exposed().await;
            match planned.moment {
                Moment::At(..) => due.cancelled().await,
                Moment::After(delay) => sleep(delay).await,
            }
        };
        self.ended.run_until_cancelled(moment).await;
        loop {
            if self.inject(planned.fault, &target).await? == Impact::Hit {
                return Ok(Some(Instant::now()));
            }
            let next_chance = async {
                sleep(POLL_EVERY).await;
                self.until_exposed().await;
            };
            if self.ended.run_until_cancelled(next_chance).await.is_none() {
                return Ok(None);
            }
        }
    }

    async fn inject(&self, fault: Fault, target: &Target<'_>) -> Result<Impact> {
        let injection = Injection { fault, session: target.session.id.clone(), began: Utc::now(), ended: None };
        self.run.injections.borrow_mut().push(injection.clone());
        let impact = self.run.injector.inject(fault, target).await?;
        let mut injections = self.run.injections.borrow_mut();
        injections.retain(|other| *other != injection);
        if impact == Impact::Hit {
            injections.push(Injection { ended: Some(Utc::now()), ..injection });
        }
        Ok(impact)
    }

    /// Whether a fault would now meet what it is aimed at. One that is late for its own job may meet another's.
    fn is_exposed(&self) -> bool {
        match self.planned.aim {
            Aim::Anywhere => self.run.open_jobs.get() > 0,
            Aim::Publication => self.is_in_aimed_step.get(),
            Aim::BrowserCheck => self.is_in_aimed_step.get() && runs_browser(&self.project.session.id),
        }
    }

    async fn until_exposed(&self) {
        while !self.is_exposed() {
            sleep(POLL_EVERY).await;
        }
    }

    fn count(&self, fault: Fault, over_at: Instant) {
        let arrivals = self.arrivals.borrow();
        let silences = arrivals.windows(2).map(|pair| pair[1].saturating_duration_since(pair[0].max(over_at)));
        self.run.report.borrow_mut().faults.entry(fault).or_default().add(&FaultCounts {
            injected: 1,
            in_publication: (self.planned.aim == Aim::Publication).into(),
            in_browser_check: (self.planned.aim == Aim::BrowserCheck).into(),
            longest_recovery: silences.max().unwrap_or_default(),
        });
    }

    /// Follows the job's events until it completes or gets stuck.
    async fn watch(&self) -> JobEnd {
        let mut deadline = Instant::now() + STUCK_AFTER;
        let mut kinds = Vec::new();
        self.arrivals.borrow_mut().push(Instant::now());
        while Instant::now() < deadline {
            let after = self.project.seen.borrow().len();
            let Ok(mut socket) = self.project.session.socket(after).await else {
                sleep(POLL_EVERY).await;
                continue;
            };
            while let Ok(Some(frame)) = tokio::time::timeout_at(deadline.into(), socket.next()).await {
                let Some(kind) = frame["event"]["type"].as_str() else { continue };
                self.project.seen.borrow_mut().0.push(frame["event"].clone());
                if kind != "job.waiting" {
                    self.arrivals.borrow_mut().push(Instant::now());
                    deadline = Instant::now() + STUCK_AFTER;
                }
                kinds.push(kind.to_owned());
                self.note(kind, kinds.iter().filter(|earlier| *earlier == kind).count());
                match kind {
                    "job.completed" => return JobEnd::Completed,
                    "job.paused" if self.continue_paused().await.is_err() => return JobEnd::Stuck,
                    _ => {}
                }
            }
        }
        JobEnd::Stuck
    }

    /// Takes note of the job's `count`th event of this kind, which may make a fault due.
    fn note(&self, kind: &str, count: usize) {
        for (planned, due) in self.planned.faults.iter().zip(&self.due) {
            if let Moment::At(boundary, nth) = planned.moment
                && boundary == kind
                && (count == nth || !(kind.starts_with("model.") || kind.starts_with("tool.")))
            {
                due.cancel();
            }
        }
        match (self.planned.aim, kind) {
            (Aim::Publication, "turn.started") | (Aim::BrowserCheck, "verification.started") => {
                self.is_in_aimed_step.set(true);
            }
            (_, "turn.completed" | "turn.failed" | "verification.completed") => self.is_in_aimed_step.set(false),
            _ => {}
        }
    }

    async fn continue_paused(&self) -> Result<()> {
        let session = &self.project.session;
        if self.planned.put_away_if_paused {
            // It may be refused or time out under another fault. The job must go on either way.
            let _ = timeout(Duration::from_secs(3), session.ask("/close")).await;
        }
        eventually("an open", || async { (session.ask("/open").await.ok()? == 202).then_some(()) }).await
    }
}

/// Whether Chromium runs in the session's sandbox. The sandbox's keeper names the session on its command line, and all
/// that runs inside descends from it.
fn runs_browser(session: &str) -> bool {
    fn has_browser(pid: Pid) -> bool {
        fs::read_to_string(format!("/proc/{pid}/comm")).is_ok_and(|name| name.starts_with("chrom"))
            || children_of(pid).into_iter().any(has_browser)
    }
    processes_mentioning(Path::new(session)).into_iter().any(|(pid, _)| has_browser(pid))
}
