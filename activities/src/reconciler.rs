//! Makes the log enough: gives every open job, running plan and live app a workflow, and the sweep its schedule, whatever Temporal has lost, an
//! operator has terminated, or an upgrade could not replay.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use siesta_commands::{Dispatcher, ExistingSchedule};
use siesta_events::{JobId, ProjectId};
use siesta_store::{OpenJob, RunningPlan, Store, StoreError};
use siesta_telemetry::metrics::METRICS;
use siesta_workflows::{AppStep, JobAddress, PlanAddress};

use crate::live::AppRunner;

const RECONCILE_EVERY: Duration = Duration::from_secs(3);
const CHECK_SCHEDULE_EVERY: Duration = Duration::from_secs(10);
/// A paused job needs its workflow only so that an operator can see it and cancel it.
const CHECK_PAUSED_JOBS_EVERY: Duration = Duration::from_secs(60);
/// An app that only sleeps needs its workflow to keep its tasks scheduled.
const CHECK_APPS_WITH_TASKS_EVERY: Duration = Duration::from_secs(300);

/// A plan that stands still after it was woken is held up by its author's limits, which may take an hour.
const WAKE_PLAN_AGAIN_AFTER: Duration = Duration::from_secs(30);

pub struct Reconciler {
    apps: Arc<AppRunner>,
    store: Store,
    dispatcher: Dispatcher,
    sweep_every: Duration,
    scheduled_at: Option<Instant>,
    paused_jobs_checked_at: Instant,
    /// The jobs that were paused at the last look. It is `None` before the first.
    paused: Option<HashSet<JobId>>,
    /// The apps that had a step to take at the last look.
    due_apps: HashSet<ProjectId>,
    tasks_checked_at: Option<Instant>,
    /// How far each job had got when it was last woken for standing still.
    woken_jobs: HashMap<JobId, i64>,
    /// When each plan that stands still was last woken.
    woken_plans: HashMap<JobId, Instant>,
}

impl Reconciler {
    pub fn new(store: Store, dispatcher: Dispatcher, apps: Arc<AppRunner>, sweep_every: Duration) -> Self {
        Self {
            apps,
            store,
            dispatcher,
            sweep_every,
            scheduled_at: None,
            paused_jobs_checked_at: Instant::now(),
            paused: None,
            due_apps: HashSet::new(),
            tasks_checked_at: None,
            woken_jobs: HashMap::new(),
            woken_plans: HashMap::new(),
        }
    }

    pub async fn run(mut self) {
        loop {
            self.keep_maintenance_going().await;
            if let Err(error) = self.drive_open_jobs().await {
                tracing::warn!(%error, "open jobs could not be checked");
                // A Temporal that has lost its database has lost these too.
                let _ = self.dispatcher.add_search_attributes().await;
            }
            if let Err(error) = self.drive_plans().await {
                tracing::warn!(%error, "running plans could not be checked");
            }
            if let Err(error) = self.drive_apps().await {
                tracing::warn!(%error, "live apps could not be checked");
            }
            if let Ok(count) = self.store.count_sandboxes().await {
                METRICS.sandboxes.set(count);
            }
            tokio::time::sleep(RECONCILE_EVERY).await;
        }
    }

    async fn keep_maintenance_going(&mut self) {
        let existing = match self.scheduled_at {
            None => ExistingSchedule::Replace,
            Some(at) if at.elapsed() > CHECK_SCHEDULE_EVERY => ExistingSchedule::Keep,
            Some(_) => return,
        };
        match self.dispatcher.schedule_sweep(self.sweep_every, existing).await {
            Ok(()) => self.scheduled_at = Some(Instant::now()),
            Err(error) => tracing::warn!(%error, "the sweep is not scheduled yet"),
        }
        if let Err(error) = self.dispatcher.terminate_stuck_maintenance().await {
            tracing::warn!(%error, "running maintenance could not be checked");
        }
    }

    /// A plan needs its workflow only between two jobs.
    async fn drive_plans(&mut self) -> anyhow::Result<()> {
        let mut stalled = self.store.running_plans().await?;
        stalled.retain(|plan| plan.is_stalled);
        self.woken_plans
            .retain(|id, at| at.elapsed() < WAKE_PLAN_AGAIN_AFTER && stalled.iter().any(|plan| plan.id == *id));
        for RunningPlan { project, session, id, .. } in stalled {
            if !self.woken_plans.contains_key(&id) {
                let address = PlanAddress { project, session, plan: id };
                self.dispatcher.terminate_plan_if_stuck(address).await?;
                self.dispatcher.wake_plan(address).await?;
                self.woken_plans.insert(id, Instant::now());
            }
        }
        Ok(())
    }

    async fn drive_apps(&mut self) -> anyhow::Result<()> {
        let mut due = HashSet::new();
        for project in self.store.stirring_apps().await? {
            if matches!(self.apps.next(project).await?, AppStep::Wait | AppStep::Done) {
                continue;
            }
            if self.due_apps.contains(&project) {
                self.dispatcher.terminate_app_if_stuck(project).await?;
            }
            self.dispatcher.wake_app(project).await?;
            due.insert(project);
        }
        self.due_apps = due;
        if self.tasks_checked_at.is_none_or(|at| at.elapsed() > CHECK_APPS_WITH_TASKS_EVERY) {
            for project in self.store.apps_with_tasks().await? {
                self.dispatcher.start_app(project).await?;
            }
            self.tasks_checked_at = Some(Instant::now());
        }
        Ok(())
    }

    /// Temporal is not asked about a job that is moving.
    async fn drive_open_jobs(&mut self) -> anyhow::Result<()> {
        let checks_paused_jobs = self.paused_jobs_checked_at.elapsed() > CHECK_PAUSED_JOBS_EVERY;
        let open_jobs = self.store.open_jobs().await?;
        for job in &open_jobs {
            // The signal that ended a pause may have been lost. At the first look every job is woken, which also
            // finds the workflows that this version cannot replay.
            let needs_waking = self.paused.as_ref().is_none_or(|paused| paused.contains(&job.id) && !job.awaits_owner);
            let may_lack_a_workflow = if job.awaits_owner { checks_paused_jobs } else { job.is_stalled };
            if !needs_waking && !may_lack_a_workflow {
                continue;
            }
            let OpenJob { project, session, id, .. } = *job;
            let unfinished = match self.store.lock(session).await {
                Err(StoreError::NotFound) => None,
                tx => tx?.state().unfinished_job(id),
            };
            let Some(unfinished) = unfinished else { continue };
            let address = JobAddress { project, session, job: id };
            if needs_waking {
                self.dispatcher.wake_job(address, unfinished.kind).await?;
            } else {
                self.dispatcher.terminate_job_if_stuck(address).await?;
                // It may be waiting for the end of a model call whose worker has died. One signal is enough for that.
                if job.awaits_owner || self.woken_jobs.get(&id) == Some(&job.progress) {
                    self.dispatcher.start_job(address, unfinished.kind).await?;
                } else {
                    self.dispatcher.wake_job(address, unfinished.kind).await?;
                    self.woken_jobs.insert(id, job.progress);
                }
            }
        }
        self.woken_jobs.retain(|id, _| open_jobs.iter().any(|job| job.id == *id));
        if checks_paused_jobs {
            self.paused_jobs_checked_at = Instant::now();
        }
        self.paused = Some(open_jobs.iter().filter(|job| job.awaits_owner).map(|job| job.id).collect());
        Ok(())
    }
}
