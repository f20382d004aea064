//! The object store. Everything of a project lies under `projects/<id>/`.

use std::{fmt::Display, sync::Arc};

use bytes::Bytes;
use futures_util::TryStreamExt;
use object_store::{ObjectStore, ObjectStoreExt, local::LocalFileSystem, path::Path, prefix::PrefixStore};

use crate::Result;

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
        let (store, prefix) = object_store::parse_url_opts(url, options)?;
        Ok(Self(Arc::new(PrefixStore::new(store, prefix))))
    }

    /// So that a wrong bucket or key is named at start, and is not taken for an outage that jobs wait out.
    pub async fn checked(self) -> Result<Self> {
        self.0.put(&Path::from("writable"), Bytes::from_static(b"Siesta writes this when it starts.\n").into()).await?;
        Ok(self)
    }

    pub(crate) async fn put(&self, project: &impl Display, key: &str, bytes: Vec<u8>) -> Result<()> {
        self.0.put(&path(project, key), bytes.into()).await?;
        Ok(())
    }

    pub(crate) async fn get(&self, project: &impl Display, key: &str) -> Result<Bytes> {
        Ok(self.0.get(&path(project, key)).await?.bytes().await?)
    }

    /// `doomed` is given each object's path below `prefix`.
    pub(crate) async fn delete_where(
        &self,
        project: &impl Display,
        prefix: &str,
        doomed: impl Fn(&str) -> bool,
    ) -> Result<()> {
        let prefix = path(project, prefix);
        let listed: Vec<_> = self.0.list(Some(&prefix)).try_collect().await?;
        for object in listed {
            if object.location.as_ref().strip_prefix(&format!("{prefix}/")).is_some_and(&doomed) {
                match self.0.delete(&object.location).await {
                    Ok(()) | Err(object_store::Error::NotFound { .. }) => {}
                    Err(error) => return Err(error.into()),
                }
            }
        }
        Ok(())
    }
}

fn path(project: &impl Display, key: &str) -> Path {
    Path::from(format!("projects/{project}/{key}"))
}
