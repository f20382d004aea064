//! Follows each awake app: saves its data as it changes, keeps its log, sends its mail, and says when it is idle or in
//! trouble. The leases are rows in Postgres, so any worker can do it, and it goes on while Temporal is down.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use chrono::DateTime;
use siesta_events::{AppState, ProjectId, SleepCause};
use siesta_sandbox::{SandboxError, app::AppSandbox, proto};
use siesta_store::{Health, LogEntry, StoreError, Transition, Watched};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;
use uuid::Uuid;

use super::{AppRunner, pace::Pace, sleep::IDLE_ENOUGH_TO_MAKE_ROOM, wake::CANNOT_WAKE};
use crate::{Error, Result, error::Remedy};

const LEASE_EVERY: Duration = Duration::from_millis(500);
const POLL_EVERY: Duration = Duration::from_millis(400);
/// This leaves a save half of the 5 s that a database may lose.
const SAVE_DATABASES_EVERY: Duration = Duration::from_secs(2);
/// Litestream has written down any earlier commit by then.
const REPLICA_LAG: Duration = Duration::from_secs(2);
const STATUS_TIMEOUT: Duration = Duration::from_secs(10);
/// Another worker may reach a sandbox that this one cannot.
const OUT_OF_REACH_AFTER: Duration = Duration::from_secs(2);
/// Until then, an app may fall idle and make room by itself.
const GIVE_WAY_AFTER: Duration = Duration::from_secs(5);
const UNSAVED_AFTER: Duration = Duration::from_secs(30);

const CRASHING: &str = "The live app keeps crashing. Its log says why.";
const FULL: &str = "The live app's data has reached its limit, so uploads are refused. Nothing has been deleted.";
const UNSAVED: &str =
    "The live app's data cannot be saved just now. It is still in its sandbox, and Siesta keeps trying.";

/// One awake app, as its watcher's tasks share it.
struct Following {
    runner: Arc<AppRunner>,
    project: ProjectId,
    sandbox: AppSandbox,
    status: watch::Sender<proto::AppStatus>,
    is_crowded: Arc<AtomicBool>,
    is_save_asked: AtomicBool,
    /// Since when saving has failed, for each `Part`.
    failing_since: [Mutex<Option<Instant>>; 4],
}

#[derive(Clone, Copy)]
enum Part {
    Status,
    Files,
    Databases,
    Replicas,
}

impl AppRunner {
    pub async fn watch_apps(self: Arc<Self>, watcher: Uuid) {
        let mut following = HashMap::<_, (Arc<Following>, AbortOnDropHandle<()>)>::new();
        let is_crowded = Arc::<AtomicBool>::default();
        let mut had_room_at = Instant::now();
        loop {
            let offered = following.values().filter(|(one, _)| one.is_out_of_reach()).map(|(one, _)| one.project);
            // The reconciler reports an outage of Postgres already.
            if let Ok(watched) = self.store.watch_apps(watcher, &offered.collect::<Vec<_>>()).await {
                following.retain(|key, _| watched.iter().any(|app| (app.project, app.generation) == *key));
                for app in watched {
                    let entry = following.entry((app.project, app.generation));
                    let (one, _) = entry.or_insert_with(|| self.follow(&app, is_crowded.clone()));
                    one.is_save_asked.store(app.is_save_asked, Ordering::Relaxed);
                }
            }
            let crowded = !following.is_empty()
                && self.store.apps_are_crowded(self.settings.max_awake).await.is_ok_and(|crowded| crowded);
            is_crowded.store(crowded, Ordering::Relaxed);
            if !crowded {
                had_room_at = Instant::now();
            } else if had_room_at.elapsed() > GIVE_WAY_AFTER {
                had_room_at = Instant::now();
                if let Ok(Some(project)) = self.store.ask_an_app_to_give_way().await {
                    // If this fails, the reconciler wakes its workflow.
                    let _ = self.apps.dispatcher.wake_app(project).await;
                }
            }
            tokio::time::sleep(LEASE_EVERY).await;
        }
    }

    pub(super) async fn keep_log(&self, project: ProjectId, log: Vec<proto::LogEntry>) -> Result<()> {
        let entries = log.into_iter().map(|proto::LogEntry { at_ms, is_error, text }| LogEntry {
            at: DateTime::from_timestamp_millis(at_ms).unwrap_or_default(),
            is_error,
            text,
        });
        Ok(self.store.append_to_live_log(project, &entries.collect::<Vec<_>>()).await?)
    }

    fn follow(self: &Arc<Self>, app: &Watched, is_crowded: Arc<AtomicBool>) -> (Arc<Following>, AbortOnDropHandle<()>) {
        let following = Arc::new(Following {
            runner: self.clone(),
            project: app.project,
            sandbox: self.apps.sandbox(app.project, app.generation, &app.place),
            status: watch::Sender::default(),
            is_crowded,
            is_save_asked: AtomicBool::default(),
            failing_since: Default::default(),
        });
        let one = following.clone();
        // Each has a loop of its own, so that a large upload never holds a database's changes up.
        let task = tokio::spawn(async move {
            tokio::join!(
                one.keep_polling(),
                one.keep_saving_files(),
                one.keep_saving_databases(),
                one.keep_saving_replicas()
            );
        });
        (following, AbortOnDropHandle::new(task))
    }
}

impl Following {
    async fn keep_polling(&self) {
        let mut recorded = None;
        loop {
            if let Err(error) = self.poll(&mut recorded).await {
                tracing::debug!(%error, project = %self.project, "a live app could not be looked at");
            }
            tokio::time::sleep(POLL_EVERY).await;
        }
    }

    async fn poll(&self, recorded: &mut Option<Health>) -> Result<()> {
        let asked = tokio::time::timeout(STATUS_TIMEOUT, self.sandbox.status()).await;
        let Ok(Ok(status)) = asked else {
            self.failing_since(Part::Status).get_or_insert_with(Instant::now);
            if matches!(asked, Ok(Err(SandboxError::Gone))) || self.is_out_of_reach() {
                self.ask_for_restart().await?;
            }
            return if self.is_unsaved() { self.record_health(recorded).await } else { Ok(()) };
        };
        *self.failing_since(Part::Status) = None;
        self.take_in(status).await?;
        self.record_health(recorded).await?;
        self.sleep_if_idle().await
    }

    async fn take_in(&self, mut status: proto::AppStatus) -> Result<()> {
        for mail in std::mem::take(&mut status.mail) {
            let (runner, sandbox, project) = (self.runner.clone(), self.sandbox.clone(), self.project);
            tokio::spawn(async move { runner.send_mail(&sandbox, project, mail).await });
        }
        let log = std::mem::take(&mut status.log);
        self.status.send_replace(status);
        self.runner.keep_log(self.project, log).await
    }

    async fn record_health(&self, recorded: &mut Option<Health>) -> Result<()> {
        let health = self.health(&self.status.borrow());
        if recorded.as_ref() != Some(&health) {
            self.runner
                .store
                .record_health(self.project, self.sandbox.0.name().generation, &health, CANNOT_WAKE)
                .await?;
            if let Some(trouble) = &health.trouble
                && recorded.as_ref().is_none_or(|before| before.trouble != health.trouble)
            {
                self.runner.tell_owner(self.project, trouble).await?;
            }
            *recorded = Some(health);
        }
        Ok(())
    }

    async fn sleep_if_idle(&self) -> Result<()> {
        let AppRunner { store, apps, settings, .. } = &*self.runner;
        let generation = self.sandbox.0.name().generation;
        let idle = Duration::from_millis(self.status.borrow().idle_ms);
        let makes_room = self.is_crowded.load(Ordering::Relaxed) && idle >= IDLE_ENOUGH_TO_MAKE_ROOM;
        // An app that cannot be saved cannot sleep, and trying would only stop it again and again.
        if (idle > settings.idle_after || makes_room) && self.has_failed_for().is_none() {
            store.ask_app_to_sleep(self.project, generation, SleepCause::Idle).await?;
            apps.dispatcher.wake_app(self.project).await?;
            tokio::time::sleep(POLL_EVERY).await;
        }
        Ok(())
    }

    /// A sandbox that has stopped while its row says that it is awake may hold what is not saved.
    async fn ask_for_restart(&self) -> Result<()> {
        let app = self.runner.row(self.project).await?;
        if app.state == AppState::Awake && app.generation == self.sandbox.0.name().generation {
            self.runner.store.want_app(self.project).await?;
            self.runner.apps.dispatcher.wake_app(self.project).await?;
        }
        Ok(())
    }

    fn health(&self, status: &proto::AppStatus) -> Health {
        let is_full = status.data_bytes > self.runner.settings.max_data_bytes;
        let troubles = [(status.is_crashing, CRASHING), (self.is_unsaved(), UNSAVED), (is_full, FULL)];
        let trouble = troubles.into_iter().find(|(holds, _)| *holds).map(|(_, text)| text.into());
        Health { trouble, is_full, data_bytes: status.data_bytes }
    }

    async fn keep_saving_files(&self) {
        let mut statuses = self.status.subscribe();
        let mut saved_version = None;
        let mut pace = Pace::new(self.runner.settings.max_data_bytes);
        while statuses.changed().await.is_ok() {
            let version = statuses.borrow_and_update().files_version;
            let is_asked = self.is_save_asked.load(Ordering::Relaxed);
            if saved_version == Some(version) && !is_asked {
                continue;
            }
            let began = Instant::now();
            let saved = if is_asked {
                self.save_for_backup().await
            } else {
                self.runner.save_files(&self.sandbox, self.project).await
            };
            let uploaded = self.note(Part::Files, saved);
            if uploaded.is_some() {
                saved_version = Some(version);
            }
            tokio::time::sleep(pace.rest_after(began, Instant::now(), uploaded.unwrap_or_default())).await;
        }
    }

    async fn keep_saving_databases(&self) {
        let mut statuses = self.status.subscribe();
        let mut saved_version = 0;
        while statuses.changed().await.is_ok() {
            let version = statuses.borrow_and_update().databases_version;
            if saved_version == version {
                continue;
            }
            let next_save = tokio::time::sleep(SAVE_DATABASES_EVERY);
            if self.note(Part::Databases, self.runner.save_databases(&self.sandbox, self.project).await).is_some() {
                saved_version = version;
            }
            next_save.await;
        }
    }

    async fn save_for_backup(&self) -> Result<u64> {
        let uploaded = self.runner.save_files(&self.sandbox, self.project).await?;
        tokio::time::sleep(REPLICA_LAG).await;
        self.runner.save_replicas(&self.sandbox, self.project).await?;
        self.runner.store.finish_asked_save(self.project).await?;
        Ok(uploaded)
    }

    async fn keep_saving_replicas(&self) {
        let mut statuses = self.status.subscribe();
        let mut saved = Vec::new();
        while statuses.changed().await.is_ok() {
            let replicas = statuses.borrow_and_update().replicas.clone();
            if replicas == saved {
                self.note(Part::Replicas, Ok(()));
                continue;
            }
            let outcome = self.runner.save_replicas(&self.sandbox, self.project).await;
            if self.note(Part::Replicas, outcome) == Some(Transition::Made) {
                saved = replicas;
            }
        }
    }

    /// Notes whether a save has worked, and passes its result on.
    fn note<T>(&self, part: Part, saved: Result<T>) -> Option<T> {
        let mut since = self.failing_since(part);
        match &saved {
            Ok(_) => *since = None,
            // The app has been stopped or deleted meanwhile.
            Err(Error::Sandbox(SandboxError::Gone) | Error::Store(StoreError::NotFound)) => {}
            Err(error) if error.remedy() == Remedy::Retry || since.is_some() => {}
            Err(error) => {
                tracing::warn!(%error, project = %self.project, "a live app's data could not be saved");
                *since = Some(Instant::now());
            }
        }
        saved.ok()
    }

    fn failing_since(&self, part: Part) -> MutexGuard<'_, Option<Instant>> {
        self.failing_since[part as usize].lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn is_out_of_reach(&self) -> bool {
        self.failing_since(Part::Status).is_some_and(|since| since.elapsed() > OUT_OF_REACH_AFTER)
    }

    fn is_unsaved(&self) -> bool {
        self.has_failed_for().is_some_and(|failing| failing > UNSAVED_AFTER)
    }

    fn has_failed_for(&self) -> Option<Duration> {
        let since = self.failing_since.iter().filter_map(|since| *since.lock().ok()?);
        since.map(|since| since.elapsed()).max()
    }
}
