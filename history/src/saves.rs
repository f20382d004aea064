//! A session's saves in the object store. Each has a number, and under it a manifest and the chunks that it was first
//! to need. A later save refers to those chunks where they lie.

use std::{
    fmt::Display,
    io::{self, Read},
};

use bytes::Bytes;
use tar::Archive;

use crate::{File, History, Mode, Objects, Result};

const MANIFEST: &str = "manifest-1";

#[derive(Clone)]
pub struct Saves {
    objects: Objects,
    project: String,
    session: String,
}

impl History {
    pub fn saves(&self, project: impl Display, session: impl Display) -> Saves {
        Saves { objects: self.objects.clone(), project: project.to_string(), session: session.to_string() }
    }
}

impl Saves {
    pub async fn put_chunk(&self, save: u64, id: &[u8], content: Vec<u8>) -> Result<()> {
        self.objects.put(&self.project, &self.key(save, &hex::encode(id)), content).await
    }

    pub async fn chunk(&self, save: u64, id: &[u8]) -> Result<Bytes> {
        self.objects.get(&self.project, &self.key(save, &hex::encode(id))).await
    }

    /// Stores a save's manifest. Call it after the chunks are stored, so that a save which has a manifest is whole.
    pub async fn put_manifest(&self, save: u64, content: Vec<u8>) -> Result<()> {
        self.objects.put(&self.project, &self.key(save, MANIFEST), content).await
    }

    /// Reads a save's manifest or, if that save has been deleted, the newest that replaced it. A database can be older
    /// than the object store, after each was restored from its own backup.
    pub async fn manifest(&self, save: u64) -> Result<Bytes> {
        match self.objects.get(&self.project, &self.key(save, MANIFEST)).await {
            Err(missing) if missing.is_missing() => {
                let keys = self.objects.list(&self.project, &self.folder()).await?;
                let whole = keys.iter().filter_map(|key| parse(key)).filter(|(_, name)| *name == MANIFEST);
                let newest = whole.map(|(number, _)| number).max().filter(|newest| *newest > save).ok_or(missing)?;
                self.objects.get(&self.project, &self.key(newest, MANIFEST)).await
            }
            found => found,
        }
    }

    /// Deletes a save that will never be recorded.
    pub async fn delete(&self, save: u64) -> Result<()> {
        self.objects.delete_where(&self.project, &format!("{}/{save}", self.folder()), |_| true).await
    }

    /// Deletes all that is no later than `save`, but for its manifest and the chunks that it uses. Any later save
    /// builds on this one, so this is safe however late it comes.
    pub async fn prune(&self, save: u64, is_used: impl Fn(u64, &[u8]) -> bool) -> Result<()> {
        let is_unused = |key: &str| match parse(key) {
            Some((number, MANIFEST)) => number < save,
            Some((number, name)) => number <= save && hex::decode(name).is_ok_and(|id| !is_used(number, &id)),
            None => false,
        };
        self.objects.delete_where(&self.project, &self.folder(), is_unused).await?;
        self.objects.delete_where(&self.project, &format!("snapshots/{}", self.session), |_| true).await
    }

    /// The app's data as the first release put it away: one tar file of at most 100 MB.
    pub async fn tar_files(&self, generation: u64) -> Result<Vec<File>> {
        let key = format!("snapshots/{}/{generation}/data.tar", self.session);
        Ok(unarchive(&self.objects.get(&self.project, &key).await?)?)
    }

    fn folder(&self) -> String {
        format!("saves/{}", self.session)
    }

    fn key(&self, save: u64, name: &str) -> String {
        format!("{}/{save}/{name}", self.folder())
    }
}

fn parse(key: &str) -> Option<(u64, &str)> {
    let (number, name) = key.split_once('/')?;
    Some((number.parse().ok()?, name))
}

fn unarchive(bytes: &[u8]) -> io::Result<Vec<File>> {
    let file = |entry: io::Result<tar::Entry<&[u8]>>| {
        let mut entry = entry?;
        let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        if let Some(target) = entry.link_name_bytes() {
            return Ok(File { path, mode: Mode::Symlink, content: target.into_owned() });
        }
        let mode = if entry.header().mode()? & 0o100 == 0 { Mode::Regular } else { Mode::Executable };
        let mut content = Vec::new();
        entry.read_to_end(&mut content)?;
        Ok(File { path, mode, content })
    };
    Archive::new(bytes).entries()?.map(file).collect()
}
