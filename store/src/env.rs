//! An app's environment values, encrypted at rest.

use std::collections::{BTreeMap, BTreeSet};

use siesta_events::{Body, EnvScope, ProjectId, payload::EnvChanged};
use sqlx::PgConnection;

use crate::{Result, Sealer, Store, StoreError, unreadable};

/// As it is stored, a name that applies to one side only begins with `preview:` or `live:`.
pub type Env = BTreeMap<String, String>;
/// The names and values that were replaced or removed, oldest first.
pub type FormerEnv = Vec<(String, String)>;

#[derive(Debug, Clone, PartialEq)]
pub struct SealedEnv {
    project: ProjectId,
    bytes: Option<Vec<u8>>,
    former_bytes: Option<Vec<u8>>,
}

const PREFIXES: [(EnvScope, &str); 2] = [(EnvScope::Preview, "preview:"), (EnvScope::Live, "live:")];

pub fn scoped_name(scope: EnvScope, name: &str) -> String {
    let prefix = PREFIXES.iter().find(|(known, _)| *known == scope).map_or("", |(_, prefix)| prefix);
    format!("{prefix}{name}")
}

pub fn split_scope(stored: &str) -> (EnvScope, &str) {
    let scoped = PREFIXES.iter().find_map(|(scope, prefix)| Some((*scope, stored.strip_prefix(prefix)?)));
    scoped.unwrap_or((EnvScope::Both, stored))
}

impl SealedEnv {
    pub(crate) fn new(project: ProjectId, bytes: Option<Vec<u8>>, former_bytes: Option<Vec<u8>>) -> Self {
        Self { project, bytes, former_bytes }
    }

    pub fn open_former(&self, sealer: &Sealer) -> FormerEnv {
        let json = self.former_bytes.as_ref().and_then(|sealed| sealer.open(self.project.0, sealed));
        json.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default()
    }

    /// Whether the project has ever had any.
    pub fn is_set(&self) -> bool {
        self.bytes.is_some()
    }

    /// Every process checks its secret as it starts, so the values open unless it has been replaced since.
    pub fn open(&self, sealer: &Sealer) -> Env {
        self.try_open(sealer).unwrap_or_default()
    }

    /// The values that the preview or the live app is given, by their plain names.
    pub fn open_for(&self, sealer: &Sealer, side: EnvScope) -> Env {
        let stored = self.open(sealer);
        let of = |wanted| {
            let named = stored.iter().map(|(name, value)| (split_scope(name), value));
            named.filter(move |((scope, _), _)| *scope == wanted).map(|((_, name), value)| (name.into(), value.clone()))
        };
        // The side's own come last, and so count.
        of(EnvScope::Both).chain(of(side)).collect()
    }

    pub(crate) fn try_open(&self, sealer: &Sealer) -> Result<Env> {
        let Some(sealed) = &self.bytes else { return Ok(Env::new()) };
        let json = sealer.open(self.project.0, sealed).ok_or_else(|| {
            unreadable("the environment values were encrypted with another secret than this process has. Restart it")
        })?;
        serde_json::from_str(&json).map_err(unreadable)
    }

    pub(crate) async fn write(db: &mut PgConnection, sealer: &Sealer, project: ProjectId, env: &Env) -> Result<()> {
        let sealed = sealer.seal(project.0, &serde_json::json!(env).to_string());
        sqlx::query!("UPDATE projects SET sealed_env = $2 WHERE id = $1", project.0, sealed).execute(db).await?;
        Ok(())
    }
}

impl Store {
    /// Logs the new names in each of the project's sessions. If `change` fails, nothing changes.
    pub async fn change_env<E: From<StoreError>>(
        &self,
        sealer: &Sealer,
        project: ProjectId,
        change: impl FnOnce(&mut Env, &mut FormerEnv) -> Result<(), E>,
    ) -> Result<Env, E> {
        let (mut tx, row) = self.lock_project(project).await?;
        let stored = SealedEnv::new(project, row.sealed_env, row.sealed_former_env);
        let mut env = stored.try_open(sealer)?;
        let mut former = stored.open_former(sealer);
        let before = env.clone();
        let former_before = former.clone();
        change(&mut env, &mut former)?;
        if former != former_before {
            let sealed = sealer.seal(project.0, &serde_json::json!(former).to_string());
            let update = sqlx::query!("UPDATE projects SET sealed_former_env = $2 WHERE id = $1", project.0, sealed);
            update.execute(&mut *tx).await.map_err(StoreError::from)?;
        }
        if env == before {
            tx.commit().await.map_err(StoreError::from)?;
            return Ok(env);
        }
        SealedEnv::write(&mut tx, sealer, project, &env).await?;
        let is_live = |(name, _): &(&String, &String)| split_scope(name).0 != EnvScope::Preview;
        if env.iter().filter(is_live).ne(before.iter().filter(is_live)) {
            let update = sqlx::query!("UPDATE projects SET live_env_changed_at = now() WHERE id = $1", project.0);
            update.execute(&mut *tx).await.map_err(StoreError::from)?;
        }
        let names = env.keys().map(|name| split_scope(name).1.into()).collect::<BTreeSet<_>>().into_iter().collect();
        self.commit_to_every_session(tx, project, Body::EnvChanged(EnvChanged { names })).await?;
        Ok(env)
    }
}
