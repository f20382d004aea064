//! An app's environment values, encrypted at rest.

use std::collections::BTreeMap;

use siesta_events::{Body, ProjectId, payload::EnvChanged};
use sqlx::Row;

use crate::{Result, Sealer, Store, StoreError};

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

    /// Empty too if the secret has changed. The owner then sees no names, and sets them again.
    pub fn open(&self, sealer: &Sealer) -> Env {
        let json = self.bytes.as_ref().and_then(|sealed| sealer.open(self.project.0, sealed));
        json.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default()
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
        let mut env = SealedEnv { project, bytes: row.try_get("sealed_env").map_err(StoreError::from)? }.open(sealer);
        let before = env.clone();
        change(&mut env)?;
        if env == before {
            return Ok(env.into_keys().collect());
        }
        let sealed = sealer.seal(project.0, &serde_json::json!(env).to_string());
        let update = sqlx::query("UPDATE projects SET sealed_env = $2 WHERE id = $1").bind(project.0).bind(sealed);
        update.execute(&mut *tx).await.map_err(StoreError::from)?;
        let names: Vec<_> = env.into_keys().collect();
        self.commit_to_every_session(tx, project, Body::EnvChanged(EnvChanged { names: names.clone() })).await?;
        Ok(names)
    }
}
