//! An app's environment values, encrypted at rest.

use std::collections::BTreeMap;

use siesta_events::{Body, ProjectId, payload::EnvChanged};
use sqlx::{PgConnection, Row};

use crate::{Result, Sealer, Store, StoreError, unreadable};

pub type Env = BTreeMap<String, String>;

#[derive(Debug, Clone, PartialEq)]
pub struct SealedEnv {
    pub(crate) project: ProjectId,
    pub(crate) bytes: Option<Vec<u8>>,
}

impl SealedEnv {
    /// Whether the project has ever had any.
    pub fn is_set(&self) -> bool {
        self.bytes.is_some()
    }

    /// Every process checks its secret as it starts, so the values open unless it has been replaced since.
    pub fn open(&self, sealer: &Sealer) -> Env {
        self.try_open(sealer).unwrap_or_default()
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
        sqlx::query("UPDATE projects SET sealed_env = $2 WHERE id = $1")
            .bind(project.0)
            .bind(sealed)
            .execute(db)
            .await?;
        Ok(())
    }
}

impl Store {
    /// Logs the new names in each of the project's sessions. If `change` fails, nothing changes.
    pub async fn change_env<E: From<StoreError>>(
        &self,
        sealer: &Sealer,
        project: ProjectId,
        change: impl FnOnce(&mut Env) -> Result<(), E>,
    ) -> Result<Vec<String>, E> {
        let (mut tx, row) = self.lock_project(project).await?;
        let bytes = row.try_get("sealed_env").map_err(StoreError::from)?;
        let mut env = SealedEnv { project, bytes }.try_open(sealer)?;
        let before = env.clone();
        change(&mut env)?;
        if env == before {
            return Ok(env.into_keys().collect());
        }
        SealedEnv::write(&mut tx, sealer, project, &env).await?;
        let names: Vec<_> = env.into_keys().collect();
        self.commit_to_every_session(tx, project, Body::EnvChanged(EnvChanged { names: names.clone() })).await?;
        Ok(names)
    }
}
