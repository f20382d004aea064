//! A project's git history, as immutable packs in an object store. Local repositories are only caches of them.
//!
//! Which packs make up a project is recorded elsewhere, so callers name them.

mod cache;
mod diff;
mod export;
mod files;
mod import;
mod merge;
mod objects;
mod remote;
mod repository;
mod saves;
mod secrets;
mod trees;

use std::{fmt::Display, path::Path, sync::Arc};

use cache::Cache;
pub use diff::{Change, FileDiff, unified_diff};
pub use export::is_branch_name;
pub use files::{Entry, File, Mode, NewCommit};
pub use import::{Imported, MAX_IMPORT_BYTES, Source};
pub use merge::{Conflict, ConflictKind, Merge, NewMerge};
pub use objects::Objects;
pub use remote::{AddressRule, Fetched, Login, Reach, Remote, RemoteError, RemoteRef};
pub use repository::{Logged, Repository};
pub use saves::Saves;
pub use secrets::SecretFile;

#[derive(Debug, thiserror::Error)]
pub enum HistoryError {
    #[error("the object store: {0}")]
    Store(#[from] object_store::Error),
    #[error("the object store has gone silent")]
    Silent,
    #[error("git: {}", .0.message())]
    Git(#[from] git2::Error),
    #[error("the history cache: {0}")]
    Io(#[from] std::io::Error),
    /// An import is not acceptable. This message and the next are written for whoever gave it.
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    TooLarge(String),
    #[error(transparent)]
    Remote(#[from] RemoteError),
}

impl HistoryError {
    /// Whether waiting may mend it. A missing object will not come back, nor will a refused key be let in.
    pub fn is_outage(&self) -> bool {
        use object_store::Error::{AlreadyExists, Generic, JoinError};
        // S3 answers 409 to writes that collide.
        matches!(self, Self::Silent | Self::Store(Generic { .. } | JoinError { .. } | AlreadyExists { .. }))
    }

    pub fn is_missing(&self) -> bool {
        matches!(self, Self::Store(object_store::Error::NotFound { .. }))
    }
}

pub type Result<T, E = HistoryError> = std::result::Result<T, E>;

/// What a project keeps beside its history.
#[derive(Debug, Clone, Copy)]
pub enum Blob<'a> {
    /// A screenshot of the app, named by its commit.
    Screenshot(&'a str),
    /// An attached image, named by the hash of its content.
    Image(&'a str),
    /// A file of a release, named by the hash of its content.
    Published(&'a str),
    /// A chunk of a live app's data.
    Live(&'a str),
}

impl Blob<'_> {
    fn key(self) -> String {
        match self {
            Self::Screenshot(commit) => format!("{SCREENSHOTS_FOLDER}/{commit}.jpg"),
            Self::Image(id) => format!("images/{id}"),
            Self::Published(id) => format!("published/{id}"),
            Self::Live(name) => format!("{LIVE_FOLDER}/{name}"),
        }
    }
}

const SCREENSHOTS_FOLDER: &str = "screenshots";
const LIVE_FOLDER: &str = "live";

pub struct History {
    objects: Objects,
    cache: Arc<Cache>,
}

impl History {
    pub fn new(objects: Objects, scratch: &Path) -> Result<Self> {
        ignore_git_configuration();
        remote::register_transport();
        Ok(Self { objects, cache: Cache::new(scratch)?.into() })
    }

    /// Opens a project's repository, and fetches whichever of `packs` are not cached. A store that cannot be reached is
    /// an error, never an empty project.
    pub async fn open(&self, project: impl Display, packs: &[String]) -> Result<Repository> {
        let repository = self.repository(project)?;
        let cached = repository.cached.clone();
        let mut installed = cached.installed.lock().await;
        if installed.is_empty() || !repository.exists() {
            installed.clear();
            repository.create().await?;
        }
        for pack in packs {
            if !installed.contains(pack) {
                repository.install(pack).await?;
                installed.insert(pack.clone());
            }
        }
        Ok(repository)
    }

    /// Opens the repository if the cache has that commit, and so all that leads to it. It may lack any other.
    pub async fn open_if_cached(&self, project: impl Display, commit: &str) -> Result<Option<Repository>> {
        let repository = self.repository(project)?;
        let has_commit = repository.cached.installed.lock().await.contains(commit) && repository.exists();
        Ok(has_commit.then_some(repository))
    }

    fn repository(&self, project: impl Display) -> Result<Repository> {
        let project = project.to_string();
        Ok(Repository { cached: self.cache.of(&project)?, objects: self.objects.clone(), project })
    }

    /// A file with no name on the cache's disk, for what is too large to hold in memory.
    pub fn scratch_file(&self) -> Result<std::fs::File> {
        Ok(tempfile::tempfile_in(self.cache.folder())?)
    }

    pub fn cached_projects(&self) -> Vec<String> {
        self.cache.projects()
    }

    /// Forgets those projects, and as many others as keep the cache within its bounds. Call it every few seconds.
    pub async fn trim_cache(&self, deleted: Vec<String>) -> Result<()> {
        let cache = self.cache.clone();
        off_thread(move || {
            deleted.iter().for_each(|project| cache.forget(project));
            cache.trim();
            Ok(())
        })
        .await
    }

    pub async fn save_blob(&self, project: impl Display, blob: Blob<'_>, bytes: Vec<u8>) -> Result<()> {
        self.objects.put(&project, &blob.key(), bytes).await
    }

    pub async fn blob(&self, project: impl Display, blob: Blob<'_>) -> Result<bytes::Bytes> {
        self.objects.get(&project, &blob.key()).await
    }

    /// Deletes the project's screenshots but those of these commits.
    pub async fn prune_screenshots(&self, project: impl Display, kept: &[String]) -> Result<()> {
        let is_unused = |name: &str| !kept.iter().any(|commit| name.starts_with(commit));
        self.objects.delete_where(&project, SCREENSHOTS_FOLDER, is_unused).await
    }

    /// Deletes the chunks of a live app's data whose names are picked.
    pub async fn prune_live(&self, project: impl Display, is_unused: impl Fn(&str) -> bool) -> Result<()> {
        self.objects.delete_where(&project, LIVE_FOLDER, is_unused).await
    }

    /// Removes every object of the project.
    pub async fn delete(&self, project: impl Display) -> Result<()> {
        self.objects.delete_where(&project, "", |_| true).await?;
        self.trim_cache(vec![project.to_string()]).await
    }
}

/// Whatever git is set to on this machine must not change a commit or a diff, or fail one by being unreadable.
#[expect(unsafe_code, reason = "libgit2 offers no safe way")]
fn ignore_git_configuration() {
    static ONCE: std::sync::Once = std::sync::Once::new();
    ONCE.call_once(|| {
        for level in [git2::ConfigLevel::System, git2::ConfigLevel::XDG, git2::ConfigLevel::Global] {
            // SAFETY: every use of libgit2 on a repository goes through a `History`, and so waits for this to finish.
            let _ = unsafe { git2::opts::set_search_path(level, "") };
        }
    });
}

async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(std::io::Error::other)?
}
