//! Opens a project's history, which is the packs that Postgres lists for it.

use std::{sync::Arc, time::Duration};

use siesta_events::{CommitSha, ProjectId};
use siesta_history::{History, Repository};
use siesta_store::{SessionRow, Store};

use crate::{CommandError, Result};

const TEND_CACHE_EVERY: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Repositories {
    store: Store,
    pub history: Arc<History>,
}

impl Repositories {
    pub fn new(store: Store, history: Arc<History>) -> Self {
        Self { store, history }
    }

    pub async fn open(&self, project: ProjectId) -> Result<Repository> {
        Ok(self.history.open(project, &self.store.packs(project).await?).await?)
    }

    /// Opens it for the session's latest commit and those before it. Other branches and shelves may be missing.
    pub async fn open_latest(&self, session: &SessionRow) -> Result<Repository> {
        match self.history.open_if_cached(session.project, session.commit.as_str()).await? {
            Some(repository) => Ok(repository),
            None => self.open(session.project).await,
        }
    }

    /// Keeps this process's cache within its bounds, and free of the projects that any process has deleted.
    pub async fn tend_cache(self) {
        loop {
            tokio::time::sleep(TEND_CACHE_EVERY).await;
            let cached: Vec<_> = self.history.cached_projects().iter().flat_map(|project| project.parse()).collect();
            // An import has no row until it ends. It holds its repository meanwhile, and so loses nothing by this.
            let deleted = if cached.is_empty() { Ok(Vec::new()) } else { self.store.deleted_among(&cached).await };
            let deleted = deleted.unwrap_or_default().iter().map(ToString::to_string).collect();
            if let Err(error) = self.history.trim_cache(deleted).await {
                tracing::warn!(%error, "the history cache will be trimmed later");
            }
        }
    }

    /// Opens it at a commit or shelf of the project, or else at the session's latest commit.
    pub async fn open_at(&self, session: &SessionRow, commit: Option<CommitSha>) -> Result<(Repository, CommitSha)> {
        if let Some(commit) = &commit {
            self.require_recorded(session.project, commit).await?;
        }
        Ok((self.open(session.project).await?, commit.unwrap_or_else(|| session.commit.clone())))
    }

    pub async fn require_recorded(&self, project: ProjectId, commit: &CommitSha) -> Result<()> {
        if self.store.has_commit(project, commit).await? {
            return Ok(());
        }
        // The pack of an import or a pull holds many commits.
        let packs = self.store.packs(project).await?;
        let is_stored = self.history.open(project, &packs).await?.leads_to_any(commit.as_str(), packs).await?;
        if is_stored { Ok(()) } else { Err(CommandError::NotFound("commit in this project")) }
    }
}

/// The id of a commit that `history` has just made.
pub(crate) fn commit_sha(id: String) -> Result<CommitSha> {
    id.try_into().map_err(|why: &str| CommandError::Internal(why.into()))
}
