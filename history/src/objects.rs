//! The object store. Everything of a project lies under `projects/<id>/`.

use std::{fmt::Display, sync::Arc, time::Duration};

use bytes::Bytes;
use futures_util::TryStreamExt;
use object_store::{
    ClientOptions, GetResultPayload, ObjectStore, ObjectStoreExt, RetryConfig, aws::AmazonS3Builder,
    local::LocalFileSystem, path::Path, prefix::PrefixStore,
};

use crate::{HistoryError, Result};

/// A transfer may take any time, as long as it is never silent for this long.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(60);
/// The kernel's buffers hide an upload's progress, so its answer is waited for as if it went at this rate.
const SLOWEST_UPLOAD_BYTES_PER_SECOND: u64 = 10_000;
/// Enough for a hiccup. Anything longer is for the job to wait out, where its owner sees it.
const QUICK_RETRIES: usize = 2;

#[derive(Clone)]
pub struct Objects(Arc<dyn ObjectStore>);

impl Objects {
    pub fn in_folder(folder: &std::path::Path) -> Result<Self> {
        std::fs::create_dir_all(folder)?;
        // A pack must be on disk before Postgres says that it exists.
        Ok(Self(Arc::new(LocalFileSystem::new_with_prefix(folder)?.with_fsync(true).with_automatic_cleanup(true))))
    }

    /// A `file:` or `s3:` URL. `options` are object_store's, such as `aws_endpoint`.
    pub fn at_url(url: &url::Url, options: impl IntoIterator<Item = (String, String)>) -> Result<Self> {
        if url.scheme() == "file"
            && let Ok(folder) = url.to_file_path()
        {
            return Self::in_folder(&folder);
        }
        let mut builder = AmazonS3Builder::new()
            .with_url(url.as_str())
            .with_client_options(ClientOptions::new().with_timeout_disabled())
            .with_retry(RetryConfig { max_retries: QUICK_RETRIES, ..Default::default() });
        for (name, value) in options {
            if let Ok(key) = name.parse() {
                builder = builder.with_config(key, value);
            }
        }
        let prefix = Path::from_url_path(url.path()).map_err(object_store::Error::from)?;
        Ok(Self(Arc::new(PrefixStore::new(builder.build()?, prefix))))
    }

    /// So that a wrong bucket or key is named at start, and is not taken for an outage that jobs wait out.
    pub async fn checked(self) -> Result<Self> {
        let content = Bytes::from_static(b"Siesta writes this when it starts.\n");
        unless_silent(self.0.put(&Path::from("writable"), content.into())).await??;
        Ok(self)
    }

    pub(crate) async fn put(&self, project: &impl Display, key: &str, bytes: Vec<u8>) -> Result<()> {
        let timeout = SILENCE_TIMEOUT + Duration::from_secs(bytes.len() as u64 / SLOWEST_UPLOAD_BYTES_PER_SECOND);
        let put = tokio::time::timeout(timeout, self.0.put(&path(project, key), bytes.into())).await;
        put.map_err(|_| HistoryError::Silent)??;
        Ok(())
    }

    pub(crate) async fn get(&self, project: &impl Display, key: &str) -> Result<Bytes> {
        let found = unless_silent(self.0.get(&path(project, key))).await??;
        if let GetResultPayload::File(..) = found.payload {
            return Ok(found.bytes().await?);
        }
        let mut content = Vec::with_capacity(found.meta.size as usize);
        let mut pieces = found.into_stream();
        while let Some(piece) = unless_silent(pieces.try_next()).await?? {
            content.extend_from_slice(&piece);
        }
        Ok(content.into())
    }

    /// Each object's path below `prefix`.
    pub(crate) async fn list(&self, project: &impl Display, prefix: &str) -> Result<Vec<String>> {
        let prefix = path(project, prefix);
        let (mut listing, folder) = (self.0.list(Some(&prefix)), format!("{prefix}/"));
        let mut keys = Vec::new();
        while let Some(object) = unless_silent(listing.try_next()).await?? {
            keys.extend(object.location.as_ref().strip_prefix(&folder).map(str::to_owned));
        }
        Ok(keys)
    }

    /// `doomed` is given each object's path below `prefix`.
    pub(crate) async fn delete_where(
        &self,
        project: &impl Display,
        prefix: &str,
        doomed: impl Fn(&str) -> bool,
    ) -> Result<()> {
        for key in self.list(project, prefix).await? {
            if doomed(&key) {
                match unless_silent(self.0.delete(&path(project, &format!("{prefix}/{key}")))).await? {
                    Ok(()) | Err(object_store::Error::NotFound { .. }) => {}
                    Err(error) => return Err(error.into()),
                }
            }
        }
        Ok(())
    }
}

async fn unless_silent<T>(answer: impl Future<Output = T>) -> Result<T> {
    tokio::time::timeout(SILENCE_TIMEOUT, answer).await.map_err(|_| HistoryError::Silent)
}

fn path(project: &impl Display, key: &str) -> Path {
    Path::from(format!("projects/{project}/{key}"))
}
