//! What a worker knows of each session's log. The log only grows, so a fold is never wrong: it is only behind.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use siesta_agent::context::Conversation;
use siesta_events::{Body, Decision, Event, Job, JobId, Jobs, Plan, Seq, SessionId, Turn};
use siesta_sandbox::{Grant, Host};
use siesta_store::{Store, StoreError};
use tokio::sync::OwnedMutexGuard;

use crate::Result;

/// This spans a slow model call, or the time that it takes to write the next message.
const KEPT_FOR: Duration = Duration::from_secs(300);
const SESSIONS_KEPT: usize = 4096;

type SharedFold = Arc<tokio::sync::Mutex<Fold>>;

/// Only reads the log. While a caller holds a fold, others wait for it, so none is held for long.
#[derive(Clone)]
pub struct Folds {
    store: Store,
    by_session: Arc<Mutex<HashMap<SessionId, (Instant, SharedFold)>>>,
}

#[derive(Default)]
pub struct Fold {
    pub head: Seq,
    pub jobs: Jobs,
    /// The latest.
    pub plan: Option<Plan>,
    pub conversation: Conversation,
    /// The hosts that the session's owner has approved.
    pub grants: Vec<Grant>,
    /// The hosts that the owner has denied during the latest job.
    pub denied_hosts: Vec<Host>,
    /// A session that has a preview has a sandbox too, which need not be waited for.
    pub has_preview: bool,
    hosts_asked_for: Vec<Host>,
}

impl Folds {
    pub fn new(store: Store) -> Self {
        Self { store, by_session: Arc::default() }
    }

    /// The session's fold, with every event that is stored by now.
    pub async fn latest(&self, session: SessionId) -> Result<OwnedMutexGuard<Fold>> {
        let mut fold = self.cached(session).await;
        let (events, head) = self.store.events_to_fold(session, fold.head).await?;
        for event in &events {
            fold.apply(event);
        }
        fold.head = head;
        Ok(fold)
    }

    /// The session's fold as this worker last saw it.
    pub async fn cached(&self, session: SessionId) -> OwnedMutexGuard<Fold> {
        self.entry(session).lock_owned().await
    }

    fn entry(&self, session: SessionId) -> SharedFold {
        let mut folds = self.by_session.lock().unwrap_or_else(PoisonError::into_inner);
        let (used, fold) = folds.entry(session).or_insert_with(|| (Instant::now(), SharedFold::default()));
        *used = Instant::now();
        fold.clone()
    }

    /// Forgets the folds that have not been used of late, such as a deleted project's.
    pub async fn forget_unused(self) {
        loop {
            tokio::time::sleep(KEPT_FOR / 10).await;
            let mut folds = self.by_session.lock().unwrap_or_else(PoisonError::into_inner);
            let kept_for = if folds.len() >= SESSIONS_KEPT { KEPT_FOR / 10 } else { KEPT_FOR };
            folds.retain(|_, (used, _)| used.elapsed() < kept_for);
        }
    }
}

impl Fold {
    pub fn job(&self, id: JobId) -> Result<&Job> {
        Ok(self.jobs.get(id).ok_or(StoreError::NotFound)?)
    }

    pub fn running_turn(&self) -> Option<&Turn> {
        self.jobs.0.iter().find_map(Job::running_turn)
    }

    fn apply(&mut self, event: &Event) {
        self.jobs.apply(event);
        Plan::follow(&mut self.plan, event);
        self.conversation.apply(&event.body);
        match &event.body {
            Body::PreviewReady(_) => self.has_preview = true,
            Body::PreviewStopped(_) => self.has_preview = false,
            Body::ApprovalRequested(request) => {
                self.hosts_asked_for = request.hosts.iter().flat_map(|host| host.parse()).collect();
            }
            Body::ApprovalAnswered(answer) if answer.decision == Decision::Approved => {
                let by_operator = answer.by_operator;
                self.grants.extend(self.hosts_asked_for.drain(..).map(|host| Grant { host, by_operator }));
            }
            Body::ApprovalAnswered(_) => self.denied_hosts.append(&mut self.hosts_asked_for),
            Body::JobStarted(_) => self.denied_hosts.clear(),
            _ => {}
        }
    }
}
