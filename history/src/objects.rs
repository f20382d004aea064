//! The object store. Everything of a project lies under `projects/<id>/`.

use std::{fmt::Display, fs::File, sync::Arc, time::Duration};

use bytes::Bytes;
use futures_util::TryStreamExt;
use object_store::{
    ClientOptions, GetResultPayload, ObjectStore, ObjectStoreExt, RetryConfig, aws::AmazonS3Builder,
    local::LocalFileSystem, path::Path, prefix::PrefixStore,
};
use tokio::io::{AsyncReadExt, AsyncSeekExt, AsyncWriteExt};

use crate::{HistoryError, Result};

/// A transfer may take any time, as long as it is never silent for this long.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(60);
/// The kernel's buffers hide an upload's progress, so its answer is waited for as if it went at this rate.
const SLOWEST_UPLOAD_BYTES_PER_SECOND: u64 = 10_000;
/// These retries cover a brief failure. Anything longer is for the job to wait out, where its owner sees it.
const QUICK_RETRIES: usize = 2;
/// S3 takes no part under 5 MB but the last.
const PART_BYTES: usize = 8 << 20;

#[derive(Clone)]
pub struct Objects(Arc<dyn ObjectStore>);

impl Objects {
    pub fn in_folder(folder: &std::path::Path) -> Result<Self> {
        std::fs::create_dir_all(folder)?;
        // A pack must be on disk before Postgres says that it exists.
        Ok(Self(Arc::new(LocalFileSystem::new_with_prefix(folder)?.with_fsync(true).with_automatic_cleanup(true))))
    }

    /// Opens the store at a `file:` or `s3:` URL. `options` are object_store's, such as `aws_endpoint`.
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

    /// Writes a test object, so that a wrong bucket or key is named at start, and is not taken for an outage that jobs
    /// wait out.
    pub async fn checked(self) -> Result<Self> {
        let content = Bytes::from_static(b"Siesta writes this when it starts.\n");
        with_silence_timeout(self.0.put(&Path::from("writable"), content.into())).await?;
        Ok(self)
    }

    pub(crate) async fn put(&self, project: &impl Display, key: &str, bytes: Vec<u8>) -> Result<()> {
        with_upload_timeout(bytes.len(), self.0.put(&path(project, key), bytes.into())).await.map(drop)
    }

    /// Uploads a file in parts, with one at a time in memory.
    pub(crate) async fn put_file(&self, project: &impl Display, key: &str, file: File) -> Result<()> {
        let mut file = tokio::fs::File::from_std(file);
        let mut part = read_part(&mut file).await?;
        if part.len() < PART_BYTES {
            return self.put(project, key, part).await;
        }
        let mut upload = with_silence_timeout(self.0.put_multipart(&path(project, key))).await?;
        let uploading = async {
            while !part.is_empty() {
                with_upload_timeout(part.len(), upload.put_part(part.into())).await?;
                part = read_part(&mut file).await?;
            }
            with_silence_timeout(upload.complete()).await.map(drop)
        };
        let uploaded = uploading.await;
        if uploaded.is_err() {
            let _ = with_silence_timeout(upload.abort()).await;
        }
        uploaded
    }

    /// The object as a file. One from another machine is downloaded into `scratch`.
    pub(crate) async fn get_file(&self, project: &impl Display, key: &str, scratch: &std::path::Path) -> Result<File> {
        let mut pieces = match with_silence_timeout(self.0.get(&path(project, key))).await?.payload {
            GetResultPayload::File(file, _) => return Ok(file),
            GetResultPayload::Stream(pieces) => pieces,
        };
        let mut file = tokio::fs::File::from_std(tempfile::tempfile_in(scratch)?);
        while let Some(piece) = with_silence_timeout(pieces.try_next()).await? {
            file.write_all(&piece).await?;
        }
        file.flush().await?;
        file.rewind().await?;
        Ok(file.into_std().await)
    }

    pub(crate) async fn get(&self, project: &impl Display, key: &str) -> Result<Bytes> {
        let found = with_silence_timeout(self.0.get(&path(project, key))).await?;
        if let GetResultPayload::File(..) = found.payload {
            return Ok(found.bytes().await?);
        }
        let mut content = Vec::with_capacity(found.meta.size as usize);
        let mut pieces = found.into_stream();
        while let Some(piece) = with_silence_timeout(pieces.try_next()).await? {
            content.extend_from_slice(&piece);
        }
        Ok(content.into())
    }

    /// Each object's path below `prefix`.
    pub(crate) async fn list(&self, project: &impl Display, prefix: &str) -> Result<Vec<String>> {
        let prefix = path(project, prefix);
        let folder = format!("{prefix}/");
        let mut listing = self.0.list(Some(&prefix));
        let mut keys = Vec::new();
        while let Some(object) = with_silence_timeout(listing.try_next()).await? {
            keys.extend(object.location.as_ref().strip_prefix(&folder).map(str::to_owned));
        }
        Ok(keys)
    }

    /// Deletes the objects below `prefix` that `should_delete` picks. It is given each path relative to `prefix`.
    pub(crate) async fn delete_where(
        &self,
        project: &impl Display,
        prefix: &str,
        should_delete: impl Fn(&str) -> bool,
    ) -> Result<()> {
        for key in self.list(project, prefix).await? {
            if should_delete(&key) {
                match with_silence_timeout(self.0.delete(&path(project, &format!("{prefix}/{key}")))).await {
                    Ok(()) => {}
                    Err(error) if error.is_missing() => {}
                    Err(error) => return Err(error),
                }
            }
        }
        Ok(())
    }
}

async fn read_part(file: &mut tokio::fs::File) -> Result<Vec<u8>> {
    let mut part = Vec::new();
    file.take(PART_BYTES as u64).read_to_end(&mut part).await?;
    Ok(part)
}

async fn with_upload_timeout<T>(bytes: usize, put: impl Future<Output = Result<T, object_store::Error>>) -> Result<T> {
    let timeout = SILENCE_TIMEOUT + Duration::from_secs(bytes as u64 / SLOWEST_UPLOAD_BYTES_PER_SECOND);
    Ok(tokio::time::timeout(timeout, put).await.map_err(|_| HistoryError::Silent)??)
}

async fn with_silence_timeout<T>(answer: impl Future<Output = Result<T, object_store::Error>>) -> Result<T> {
    match tokio::time::timeout(SILENCE_TIMEOUT, answer).await {
        Ok(answered) => answered.map_err(HistoryError::Store),
        Err(_) => Err(HistoryError::Silent),
    }
}

fn path(project: &impl Display, key: &str) -> Path {
    Path::from(format!("projects/{project}/{key}"))
}
