//! A Siesta to measure, with its stand-ins, and what its processes use.

use std::{convert::Infallible, path::Path, sync::Arc};

use anyhow::{Context, Result};
use futures_util::{StreamExt, TryStreamExt, stream};
use nix::{sys::signal::Signal, unistd::Pid};
use siesta_sandbox_remote::{SandboxHost, SharedSecret};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use super::{sandbox::StandIns, script, usage::megabytes};
use siesta_testkit::{Session, Stack, model::ScriptedModel};

#[derive(Clone, Copy, PartialEq)]
pub enum Sandboxes {
    /// Bubblewrap, with Chromium for the tour.
    Checked,
    /// Bubblewrap, with the browser turned off.
    Real,
    Instant,
    Paced,
}

pub struct Rig {
    pub stack: Stack,
    pub model: ScriptedModel,
    host: Option<AbortOnDropHandle<Infallible>>,
}

impl Rig {
    /// Starts the stand-ins, and nothing of Siesta's yet.
    pub async fn new(siesta: &Path, sandboxes: Sandboxes, settings: &[(&str, &str)]) -> Result<Self> {
        let model = ScriptedModel::answering(script::model()).await?;
        let common = [
            ("SIESTA_MODEL", "compatible/scripted"),
            ("SIESTA_MODEL_URL", &model.url),
            ("SIESTA_SIGNUP", "invite"),
            ("SIESTA_USER_JOBS_PER_HOUR", "100000"),
        ];
        let mut rig = Self { stack: Stack::new(siesta, &[&common, settings].concat())?, model, host: None };
        if sandboxes != Sandboxes::Checked {
            rig.stack.settings.insert("SIESTA_CHROMIUM".into(), "none".into());
        }
        if matches!(sandboxes, Sandboxes::Instant | Sandboxes::Paced) {
            let secret = hex::encode(rand::random::<[u8; 24]>());
            let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
            let provider = Arc::new(StandIns::new(sandboxes == Sandboxes::Paced));
            let host =
                SandboxHost::new(provider, SharedSecret::new(&secret), u32::MAX, CancellationToken::new()).await?;
            let place = [
                ("SIESTA_SANDBOX_HOSTS", listener.local_addr()?.to_string()),
                ("SIESTA_SANDBOX_SECRET", secret.clone()),
                ("SIESTA_SECRET", secret),
            ];
            rig.stack.settings.extend(place.map(|(name, value)| (name.into(), value)));
            rig.host = Some(AbortOnDropHandle::new(tokio::spawn(host.serve(listener))));
        }
        Ok(rig)
    }

    pub async fn up(siesta: &Path, sandboxes: Sandboxes, settings: &[(&str, &str)]) -> Result<Self> {
        let mut rig = Self::new(siesta, sandboxes, settings).await?;
        rig.stack.start_up().await?;
        Ok(rig)
    }

    /// Makes this many accounts, and returns their emails.
    pub async fn enrol(&self, users: usize) -> Result<Vec<String>> {
        let invite = async |number| {
            let email = format!("user{number}@example.test");
            self.stack.api.invite(&email).await.map(|_| email)
        };
        stream::iter(0..users).map(invite).buffered(2).try_collect().await
    }

    /// Copies of a project's rows, with no log or history behind them. Making thousands through the API would take
    /// longer than all the rest.
    pub async fn clone_rows(&self, of: &Session, copies: i32) -> Result<Vec<Session>> {
        let copy = sqlx::query_scalar(
            "WITH ids AS (SELECT gen_random_uuid() AS id FROM generate_series(1, $2)),
             p AS (INSERT INTO projects (id, owner_id) SELECT ids.id, owner_id FROM ids, projects, sessions s WHERE s.id = $1::uuid AND projects.id = project_id),
             b AS (INSERT INTO sandboxes (session_id, generation, state, lease_until, snapshot_generation)
                   SELECT id, generation, state, lease_until, snapshot_generation FROM ids, sandboxes WHERE session_id = $1::uuid)
             INSERT INTO sessions (id, project_id, head_hash, commit_sha, preview_key)
             SELECT ids.id, ids.id, head_hash, commit_sha, ids.id FROM ids, sessions s WHERE s.id = $1::uuid RETURNING id::text",
        );
        let database = sqlx::PgPool::connect(&self.stack.address("databaseUrl")?).await?;
        let ids: Vec<String> = copy.bind(&of.id).bind(copies).fetch_all(&database).await?;
        // Autovacuum would have done this while so many were made.
        sqlx::query("ANALYZE").execute(&database).await?;
        Ok(ids.into_iter().map(|id| Session { api: of.api.clone(), project: id.clone(), id }).collect())
    }

    /// `siesta`, `postgres` and `temporal`, each with its processes.
    pub fn processes(&self) -> Result<[(&'static str, Vec<Pid>); 3]> {
        let server = self.stack.server.as_ref().context("it is not running")?;
        let family =
            |name| server.child_named(name).map(|parent| [vec![parent], siesta_testkit::children_of(parent)].concat());
        let family = |name| anyhow::Ok((name, family(name).context(name)?));
        Ok([
            ("siesta", [vec![server.pid()], self.stack.call_hosts()].concat()),
            family("postgres")?,
            family("temporal")?,
        ])
    }

    /// Every process of the projects' sandboxes and their clean rooms.
    pub fn sandbox_processes(&self) -> Vec<Pid> {
        let named = siesta_testkit::processes_mentioning(&self.stack.path("data/sandboxes")).into_iter();
        let mut found: Vec<_> =
            named.filter(|(_, command)| command.contains("sandbox-keeper")).map(|(pid, _)| pid).collect();
        let mut searched = 0;
        while let Some(parent) = found.get(searched) {
            found.extend(siesta_testkit::children_of(*parent));
            searched += 1;
        }
        found
    }

    /// The memory of Siesta's own process and its call host. The field `VmRSS` is what is resident now, and `VmHWM` is its peak.
    pub fn megabytes(&self, field: &str) -> Result<f64> {
        Ok(megabytes(&self.processes()?[0].1, "status", field))
    }
}

impl Drop for Rig {
    /// Kills a Siesta whose sandboxes are stand-ins, as putting hundreds of them away would measure nothing.
    fn drop(&mut self) {
        if self.host.is_some() {
            for process in self.stack.server.iter_mut().chain(&mut self.stack.workers) {
                process.signal(Signal::SIGKILL);
            }
        }
    }
}
