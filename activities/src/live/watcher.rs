//! Follows each awake app: saves its data as it changes, keeps its log, sends its mail, and says when it is idle or in
//! trouble. The leases are rows in Postgres, so any worker can do it, and it goes on while Temporal is down.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use chrono::{DateTime, Utc};
use siesta_events::{AppState, Body, NewEvent, NoticeCode, ProjectId, SleepCause};
use siesta_sandbox::{SandboxError, app::AppSandbox, blob_id, proto};
use siesta_store::{Health, LogEntry, StoreError, Transition, Watched};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;
use uuid::Uuid;

use super::{AppRunner, sleep::IDLE_ENOUGH_TO_MAKE_ROOM};
use crate::{Error, Result, error::Remedy};

const LEASE_EVERY: Duration = Duration::from_millis(500);
const POLL_EVERY: Duration = Duration::from_millis(400);
/// A save of the files pauses the app for a moment and lists them all, so there is this much rest for each of its
/// seconds. The longest rest keeps uploads within the minute that may be lost.
const REST_PER_SAVE: u32 = 10;
const SHORTEST_REST: Duration = Duration::from_secs(1);
const LONGEST_REST: Duration = Duration::from_secs(20);
/// Litestream has written down any earlier commit by then.
const REPLICA_LAG: Duration = Duration::from_secs(2);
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
    /// Since when saving has failed, for the files and for the replicas.
    failing_since: [std::sync::Mutex<Option<Instant>>; 2],
}

#[derive(Clone, Copy)]
enum Part {
    Files,
    Replicas,
}

impl AppRunner {
    pub async fn watch_apps(self: Arc<Self>, watcher: Uuid) {
        let mut following = HashMap::<_, (Arc<Following>, AbortOnDropHandle<()>)>::new();
        let is_crowded = Arc::<AtomicBool>::default();
        loop {
            // The reconciler reports an outage of Postgres already.
            if let Ok(watched) = self.store.watch_apps(watcher).await {
                following.retain(|key, _| watched.iter().any(|app| (app.project, app.generation) == *key));
                for app in watched {
                    let entry = following.entry((app.project, app.generation));
                    let (one, _) = entry.or_insert_with(|| self.follow(&app, is_crowded.clone()));
                    one.is_save_asked.store(app.is_save_asked, Ordering::Relaxed);
                }
            }
            if !following.is_empty() {
                let crowded = self.store.apps_are_crowded(self.settings.max_awake).await;
                is_crowded.store(crowded.unwrap_or_default(), Ordering::Relaxed);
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
            tokio::join!(one.keep_polling(), one.keep_saving_files(), one.keep_saving_replicas());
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
        let AppRunner { store, apps, settings, .. } = &*self.runner;
        let generation = self.sandbox.0.name().generation;
        let mut status = match self.sandbox.status().await {
            Err(SandboxError::Gone) => return self.ask_for_restart().await,
            status => status?,
        };
        for mail in std::mem::take(&mut status.mail) {
            let (runner, sandbox, project) = (self.runner.clone(), self.sandbox.clone(), self.project);
            tokio::spawn(async move { runner.send_mail(&sandbox, project, mail).await });
        }
        let log = std::mem::take(&mut status.log);
        self.status.send_replace(status.clone());
        self.runner.keep_log(self.project, log).await?;

        let health = self.health(&status);
        if recorded.as_ref() != Some(&health) {
            store.record_health(self.project, generation, &health).await?;
            if recorded.as_ref().is_none_or(|before| before.trouble != health.trouble) {
                self.tell_owner(health.trouble.as_deref()).await?;
            }
            *recorded = Some(health);
        }

        let idle = Duration::from_millis(status.idle_ms);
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
        let is_unsaved = self.has_failed_for().is_some_and(|failing| failing > UNSAVED_AFTER);
        let troubles = [(status.is_crashing, CRASHING), (is_unsaved, UNSAVED), (is_full, FULL)];
        let trouble = troubles.into_iter().find(|(holds, _)| *holds).map(|(_, text)| text.into());
        Health { trouble, is_full, data_bytes: status.data_bytes }
    }

    async fn tell_owner(&self, trouble: Option<&str>) -> Result<()> {
        let Some(text) = trouble else { return Ok(()) };
        let Some(release) = self.runner.store.published_release(self.project).await? else { return Ok(()) };
        // The key refuses a second notice of the same trouble on the same day.
        let scope = format!("live:{}:{}:{}", release.id, Utc::now().date_naive(), blob_id(text.as_bytes()));
        let notice = NewEvent::new(scope, None, Body::warning(NoticeCode::LiveAppTrouble, text));
        Ok(self.runner.store.append(release.session, notice).await.map(drop)?)
    }

    async fn keep_saving_files(&self) {
        let mut statuses = self.status.subscribe();
        let mut saved_version = None;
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
            if self.note(Part::Files, saved).is_some() {
                saved_version = Some(version);
            }
            tokio::time::sleep((began.elapsed() * REST_PER_SAVE).clamp(SHORTEST_REST, LONGEST_REST)).await;
        }
    }

    async fn save_for_backup(&self) -> Result<()> {
        self.runner.save_files(&self.sandbox, self.project).await?;
        tokio::time::sleep(REPLICA_LAG).await;
        self.runner.save_replicas(&self.sandbox, self.project).await?;
        Ok(self.runner.store.finish_asked_save(self.project).await?)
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
        let mut since = self.failing_since[part as usize].lock().unwrap_or_else(std::sync::PoisonError::into_inner);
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

    fn has_failed_for(&self) -> Option<Duration> {
        let since = self.failing_since.iter().filter_map(|since| *since.lock().ok()?);
        since.map(|since| since.elapsed()).max()
    }
}
