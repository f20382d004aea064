//! Runs jobs on real processes while breaking things, and then judges the result from outside.
//!
//! The seed fixes which faults each job meets and at which events. What else is happening at that moment is up to the
//! machine, so a seed names a run's plan and not its exact course.

mod faults;
mod job;
mod judge;
mod live;
mod owner;
mod plan;
mod planner;
mod project;
mod report;
mod script;

use std::{
    cell::{Cell, RefCell},
    collections::VecDeque,
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::Result;

pub use faults::Fault;
use faults::{Injection, Injector};
use live::Live;
pub use plan::Plan;
use plan::{Aim, PlannedJob};
use project::Project;
pub use report::{FaultCounts, Report};
use siesta_testkit::{Api, Stack, eventually, model::ScriptedModel};
use tokio_util::sync::CancellationToken;

pub const WORKERS: usize = 2;

/// What the lanes share. Each lane is one owner, who works on one project after another.
struct Run<'a> {
    plan: &'a Plan,
    api: Api,
    injector: Injector,
    began: Instant,
    queue: RefCell<VecDeque<PlannedJob>>,
    jobs_sent: Cell<usize>,
    open_jobs: Cell<usize>,
    /// Every fault that has hit, or is being tried.
    injections: RefCell<Vec<Injection>>,
    report: RefCell<Report>,
}

pub async fn run(plan: &Plan) -> Result<Report> {
    let siesta = plan.siesta.clone().unwrap_or(std::env::current_exe()?.with_file_name("siesta"));
    let outages = script::Outages::default();
    let model = script::start(outages.clone()).await?;
    let room = (plan.lanes + 2).to_string();
    let settings = [
        ("SIESTA_MODEL", "compatible/scripted"),
        ("SIESTA_MODEL_URL", &model.url),
        ("SIESTA_ALLOW_HOSTS", model.authority()),
        ("SIESTA_IDLE_SECONDS", "6"),
        ("SIESTA_SWEEP_SECONDS", "3"),
        ("SIESTA_APP_IDLE_SECONDS", live::IDLE_SECONDS),
        ("SIESTA_MAX_SANDBOXES", &room),
    ];
    let mut stack = Stack::new(&siesta, &settings)?;
    if plan.kinds().contains(&Fault::FullDisk) {
        stack.use_own_disk()?;
    }
    stack.start_roles(WORKERS).await?;
    let run = Run {
        plan,
        api: stack.api.clone(),
        injector: Injector::new(stack, outages).await?,
        began: Instant::now(),
        queue: RefCell::default(),
        jobs_sent: Cell::new(0),
        open_jobs: Cell::new(0),
        injections: RefCell::default(),
        report: RefCell::default(),
    };
    if let Err(error) = run.run_and_judge(&model).await {
        run.record(vec![format!("the run could not go on: {error:#}")]).await?;
    }
    Ok(Report { elapsed: run.began.elapsed(), ..run.report.take() })
}

impl Run<'_> {
    async fn run_and_judge(&self, model: &ScriptedModel) -> Result<()> {
        // Chromium costs more than all the rest of a job, so the jobs that need it come first, and it is then left out.
        let (with_browser, others) = self.plan.deal().into_iter().partition(|job| job.aim == Aim::BrowserCheck);
        let mut projects = self.run_lanes(with_browser).await?;
        self.injector.leave_out_browser().await?;
        let live = Live::publish(&self.api).await?;
        self.injector.live_sandbox.get_or_init(|| live.app.sandbox());
        let is_over = CancellationToken::new();
        let lanes = async {
            tokio::select! {
                more = self.run_lanes(others) => projects.extend(more?),
                () = live.run() => {}
            }
            is_over.cancel();
            Ok(())
        };
        let ((), (planned, mut violations)) = tokio::try_join!(lanes, planner::run(self, model, &is_over))?;
        let injections = self.injections.borrow().clone();
        violations.extend(live.judge(&self.injector.live_losses.take(), &injections, &self.report).await?);

        let stack = self.injector.stack.lock().await;
        let is_swept = || async { (stack.sandboxes().is_empty() && stack.guests().is_empty()).then_some(()) };
        if eventually("the sweep", is_swept).await.is_err() {
            violations.push(format!("leaked sandboxes: {:?}, and guests: {:?}", stack.sandboxes(), stack.guests()));
        }
        drop(stack);
        violations.extend(judge::judge_run(&projects, planned, &model.received(), &injections, &self.report).await?);
        self.record(violations).await
    }

    async fn run_lanes(&self, jobs: VecDeque<PlannedJob>) -> Result<Vec<Project>> {
        let lanes = jobs.len().min(self.plan.lanes.into());
        self.queue.replace(jobs);
        let lanes = (0..lanes).map(async |_| {
            let mut projects = Vec::new();
            while self.has_work() {
                projects.push(owner::run_project(self).await?);
            }
            anyhow::Ok(projects)
        });
        Ok(futures_util::future::try_join_all(lanes).await?.into_iter().flatten().collect())
    }

    fn has_work(&self) -> bool {
        let is_past = |minutes: u32| self.began.elapsed() > Duration::from_secs(60) * minutes;
        !self.queue.borrow().is_empty() && !self.plan.max_minutes.is_some_and(is_past)
    }

    fn next_job(&self) -> Option<PlannedJob> {
        if self.has_work() { self.queue.borrow_mut().pop_front() } else { None }
    }

    fn print_progress(&self, news: &str) {
        let report = self.report.borrow();
        let seconds = self.began.elapsed().as_secs();
        let faults = report.total().injected;
        let planned = self.plan.fault_count();
        let violations = report.violations.len();
        eprintln!("{seconds:4} s, {faults}/{planned} faults, {violations} violations: {news}");
    }

    /// Prints violations and keeps the logs at once, so that a run which is cut short has them too.
    async fn record(&self, violations: Vec<String>) -> Result<()> {
        if violations.is_empty() {
            return Ok(());
        }
        let folder = self.log_folder()?;
        self.report.borrow_mut().violations.extend(violations.clone());
        self.print_progress(&format!("the logs are in {}\n  {}", folder.display(), violations.join("\n  ")));
        self.injector.stack.lock().await.save_logs(&folder)
    }

    fn log_folder(&self) -> Result<PathBuf> {
        let logs = &mut self.report.borrow_mut().logs;
        match logs {
            Some(folder) => Ok(folder.clone()),
            None => Ok(logs.insert(tempfile::Builder::new().prefix("chaos-logs-").tempdir()?.keep()).clone()),
        }
    }
}
