//! What is asked of a live app. Only its workflow changes it, so each of these stores a wish and then waits.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use chrono::{DateTime, Utc};
use siesta_events::{AppState, ApprovedHost, ChangeState, JobId, ProjectId};
use siesta_sandbox::{Host, Sandbox, SandboxError, SandboxName, SandboxProvider, app::AppSandbox};
use siesta_store::{AppRow, Change, ChangeRow, Store, User};

use crate::{CommandError, Dispatcher, Result};

const WAKE_TIMEOUT: Duration = Duration::from_secs(90);
/// The change goes on if its caller stops waiting.
const CHANGE_TIMEOUT: Duration = Duration::from_secs(600);
const ASK_EVERY: Duration = Duration::from_secs(1);
const LOOK_EVERY: Duration = Duration::from_millis(50);
const ASK_TRIES: usize = 3;
const MAX_HOSTS: usize = 50;

#[derive(Clone)]
pub struct LiveApps {
    pub store: Store,
    pub dispatcher: Dispatcher,
    pub sandboxes: Arc<dyn SandboxProvider>,
}

pub struct Restored {
    pub to: DateTime<Utc>,
    pub undo_at: DateTime<Utc>,
}

impl LiveApps {
    pub async fn app(&self, project: ProjectId) -> Result<AppRow> {
        self.store.app(project).await?.ok_or(CommandError::NotFound("live app"))
    }

    /// The sandbox that a row names. It has not been asked whether it runs.
    pub fn sandbox(&self, project: ProjectId, generation: u64, place: &str) -> AppSandbox {
        AppSandbox(Sandbox::new(self.sandboxes.clone(), SandboxName::live(project, generation).at(place)))
    }

    /// Wakes the app and asks its sandbox something. It may be falling asleep just then, so `ask` must be safe to repeat.
    pub async fn ask<T, Asking: Future<Output = Result<T, SandboxError>>>(
        &self,
        project: ProjectId,
        ask: impl Fn(AppSandbox) -> Asking,
    ) -> Result<Result<T, SandboxError>> {
        let mut tries = 1;
        loop {
            match ask(self.awake(project).await?).await {
                Err(SandboxError::Gone | SandboxError::Unreachable(_)) if tries < ASK_TRIES => tries += 1,
                answer => return Ok(answer),
            }
        }
    }

    /// Wakes the app if need be. One that is not published wakes too, with its data and no server.
    async fn awake(&self, project: ProjectId) -> Result<AppSandbox> {
        let began = Instant::now();
        let mut asked_at: Option<Instant> = None;
        while began.elapsed() < WAKE_TIMEOUT {
            let app = self.app(project).await?;
            let sandbox = self.sandbox(project, app.generation, &app.place);
            if app.state == AppState::Awake && app.launched.is_some() && sandbox.0.ping().await.is_ok() {
                return Ok(sandbox);
            }
            if asked_at.is_none_or(|at| at.elapsed() > ASK_EVERY) {
                asked_at = Some(Instant::now());
                self.store.want_app(project).await?;
                self.dispatcher.wake_app_in_background(project);
            }
            tokio::time::sleep(LOOK_EVERY).await;
        }
        Err(CommandError::Unavailable { what: "the live app", cause: "it did not wake in time".into() })
    }

    /// Waits for a change that has been stored to end.
    pub async fn ended(&self, project: ProjectId, id: JobId) -> Result<ChangeRow> {
        self.dispatcher.wake_app_in_background(project);
        loop {
            let change = self.store.change(project, id).await?.ok_or(CommandError::NotFound("live app"))?;
            if change.state.has_ended() {
                return Ok(change);
            }
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }

    /// Switches to a release that has a server. To accept its losses is to accept those that it is held for.
    pub async fn switch(&self, project: ProjectId, release: JobId, accepts_losses: bool) -> Result<()> {
        let held = self.store.held_change(project).await?.filter(|held| held.change == Change::Release(release));
        let shown = held.filter(|_| accepts_losses).map(|held| held.losses).unwrap_or_default();
        let accepted: Vec<_> = shown.into_iter().map(|loss| loss.id).collect();
        let change = self.make(project, Change::Release(release), &accepted).await?;
        match change.state {
            ChangeState::Done => Ok(()),
            ChangeState::Held => {
                let losses: Vec<_> = change.losses.into_iter().map(|loss| loss.text).collect();
                Err(CommandError::WouldLoseData(losses.join(" ")))
            }
            _ => Err(CommandError::ReleaseFailed(change.failure)),
        }
    }

    pub async fn restore_data(&self, project: ProjectId, at: DateTime<Utc>) -> Result<Restored> {
        self.app(project).await?;
        self.store.kept_moment(project, at).await?.ok_or(CommandError::NoDataThen)?;
        let change = self.make(project, Change::RestoreTo(at), &[]).await?;
        match (change.state, change.change, change.backup_at) {
            (ChangeState::Done, Change::RestoreTo(to), Some(undo_at)) => Ok(Restored { to, undo_at }),
            _ => Err(CommandError::RestoreFailed(change.failure)),
        }
    }

    /// A host that stays keeps its approval. Only the operator's can open an address of the server's own network.
    pub async fn set_hosts(&self, project: ProjectId, user: &User, names: &[String]) -> Result<()> {
        let before = self.app(project).await?.hosts;
        if names.len() > MAX_HOSTS {
            return Err(CommandError::InvalidSite(format!("An app may reach at most {MAX_HOSTS} hosts.")));
        }
        let mut hosts = Vec::new();
        for name in names {
            let host =
                name.trim().parse::<Host>().map_err(|why| CommandError::InvalidSite(format!("{why}.")))?.to_string();
            let by_operator = user.operator || before.iter().any(|kept| kept.host == host && kept.by_operator);
            let approved = ApprovedHost { host, by_operator };
            if !hosts.contains(&approved) {
                hosts.push(approved);
            }
        }
        self.store.set_app_hosts(project, &hosts).await?;
        self.dispatcher.wake_app_in_background(project);
        Ok(())
    }

    /// Has the project's app, if it has one, take up what has just been stored: a value, an address or a release.
    pub async fn notify(&self, project: ProjectId) -> Result<()> {
        if self.store.app(project).await?.is_some() {
            self.dispatcher.wake_app_in_background(project);
        }
        Ok(())
    }

    async fn make(&self, project: ProjectId, change: Change, accepted: &[String]) -> Result<ChangeRow> {
        let id = JobId::random();
        self.store.ask_for_change(project, id, change, accepted).await?;
        let ended = tokio::time::timeout(CHANGE_TIMEOUT, self.ended(project, id)).await;
        ended.map_err(|late| CommandError::Unavailable { what: "the live app", cause: late.to_string() })?
    }
}
