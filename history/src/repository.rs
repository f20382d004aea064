//! Reading and adding to one project's history.

use std::{io::Write, path::PathBuf};

use git2::{
    Buf, FileMode, Index, IndexEntry, IndexTime, ObjectType, Oid, Signature, Time, TreeWalkMode, TreeWalkResult,
};

use crate::{FileDiff, Objects, Result, diff, off_thread};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Regular,
    Executable,
    /// The content is the link's target.
    Symlink,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct File {
    pub path: String,
    pub mode: Mode,
    pub content: Vec<u8>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    pub path: String,
    pub mode: Mode,
    pub size: u64,
    pub blob_id: String,
}

/// The same one always gives the same commit id.
#[derive(Debug, Clone, Default)]
pub struct NewCommit {
    pub parent: Option<String>,
    pub delete: Vec<String>,
    pub write: Vec<File>,
    pub message: String,
    pub unix_time: i64,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Logged {
    pub id: String,
    pub message: String,
    pub unix_time: i64,
}

#[derive(Clone)]
pub struct Repository {
    folder: PathBuf,
    pub(crate) objects: Objects,
    pub(crate) project: String,
}

impl Mode {
    fn to_git(self) -> FileMode {
        match self {
            Self::Regular => FileMode::Blob,
            Self::Executable => FileMode::BlobExecutable,
            Self::Symlink => FileMode::Link,
        }
    }

    fn from_git(mode: i32) -> Self {
        [Self::Executable, Self::Symlink]
            .into_iter()
            .find(|known| i32::from(known.to_git()) == mode)
            .unwrap_or(Self::Regular)
    }
}

fn pack_key(name: &str) -> String {
    format!("packs/{name}.pack")
}

impl Repository {
    pub(crate) fn new(folder: PathBuf, objects: Objects, project: String) -> Self {
        Self { folder, objects, project }
    }

    pub(crate) fn exists(&self) -> bool {
        self.folder.exists()
    }

    pub(crate) async fn create(&self) -> Result<()> {
        let folder = self.folder.clone();
        off_thread(move || {
            let mut options = git2::RepositoryInitOptions::new();
            git2::Repository::init_opts(folder, options.bare(true).external_template(false))?;
            Ok(())
        })
        .await
    }

    pub(crate) async fn install(&self, pack: &str) -> Result<()> {
        let bytes = self.objects.get(&self.project, &pack_key(pack)).await?;
        self.with_git(move |git| {
            let odb = git.odb()?;
            let mut writer = odb.packwriter()?;
            writer.write_all(&bytes)?;
            writer.commit()?;
            Ok(())
        })
        .await
    }

    /// Makes the commit, and uploads a pack of its new objects that is named after it. Returns its id.
    pub async fn commit(&self, new: NewCommit) -> Result<String> {
        let (id, pack) = self
            .with_git(move |git| {
                let parent = new.parent.as_deref().map(|id| git.find_commit(Oid::from_str(id)?)).transpose()?;
                let tree = git.find_tree(write_tree(git, parent.as_ref(), &new)?)?;
                let author = Signature::new("Siesta", "siesta@localhost", &Time::new(new.unix_time, 0))?;
                let message = new.message.replace('\0', "");
                let id = git.commit(None, &author, &author, &message, &tree, &parent.iter().collect::<Vec<_>>())?;
                Ok((id.to_string(), pack(git, id, parent.map(|parent| parent.id()))?))
            })
            .await?;
        self.objects.put(&self.project, &pack_key(&id), pack).await?;
        Ok(id)
    }

    pub async fn entries(&self, commit: &str) -> Result<Vec<Entry>> {
        let commit = Oid::from_str(commit)?;
        self.with_git(move |git| {
            let mut blobs = Vec::new();
            git.find_commit(commit)?.tree()?.walk(TreeWalkMode::PreOrder, |folder, entry| {
                if entry.kind() == Some(ObjectType::Blob) {
                    let path = format!("{folder}{}", String::from_utf8_lossy(entry.name_bytes()));
                    blobs.push((path, Mode::from_git(entry.filemode()), entry.id()));
                }
                TreeWalkResult::Ok
            })?;
            let odb = git.odb()?;
            let entry = |(path, mode, id): (_, _, Oid)| {
                Ok(Entry { path, mode, size: odb.read_header(id)?.0 as u64, blob_id: id.to_string() })
            };
            blobs.into_iter().map(entry).collect()
        })
        .await
    }

    /// Those of `paths` that are files at that commit.
    pub async fn files(&self, commit: &str, paths: Vec<String>) -> Result<Vec<File>> {
        let commit = Oid::from_str(commit)?;
        self.with_git(move |git| {
            let tree = git.find_commit(commit)?.tree()?;
            let mut files = Vec::new();
            for path in paths {
                if let Ok(entry) = tree.get_path(path.as_ref())
                    && entry.kind() == Some(ObjectType::Blob)
                {
                    let content = git.find_blob(entry.id())?.content().to_vec();
                    files.push(File { path, mode: Mode::from_git(entry.filemode()), content });
                }
            }
            Ok(files)
        })
        .await
    }

    pub async fn parent(&self, commit: &str) -> Result<Option<String>> {
        let commit = Oid::from_str(commit)?;
        self.with_git(move |git| Ok(git.find_commit(commit)?.parent_ids().next().map(|id| id.to_string()))).await
    }

    /// With no `base`, against the commit's parent.
    pub async fn diff(&self, base: Option<&str>, commit: &str) -> Result<Vec<FileDiff>> {
        let (base, commit) = (base.map(Oid::from_str).transpose()?, Oid::from_str(commit)?);
        self.with_git(move |git| {
            let commit = git.find_commit(commit)?;
            let base = base.or(commit.parent_ids().next()).map(|base| git.find_commit(base)?.tree()).transpose()?;
            diff::between(git, base.as_ref(), &commit.tree()?)
        })
        .await
    }

    /// The commit and its ancestors, newest first.
    pub async fn log(&self, commit: &str) -> Result<Vec<Logged>> {
        let commit = Oid::from_str(commit)?;
        self.with_git(move |git| {
            let commits = std::iter::successors(Some(git.find_commit(commit)?), |commit| commit.parents().next());
            let logged = |commit: git2::Commit| Logged {
                id: commit.id().to_string(),
                message: String::from_utf8_lossy(commit.message_bytes()).into(),
                unix_time: commit.time().seconds(),
            };
            Ok(commits.map(logged).collect())
        })
        .await
    }

    pub(crate) async fn with_git<T: Send + 'static>(
        &self,
        work: impl FnOnce(&git2::Repository) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let folder = self.folder.clone();
        off_thread(move || work(&git2::Repository::open_bare(folder)?)).await
    }
}

/// Through an index, which copes with a path changing between file and folder.
fn write_tree(git: &git2::Repository, parent: Option<&git2::Commit>, new: &NewCommit) -> Result<Oid> {
    let mut index = Index::new()?;
    if let Some(parent) = parent {
        index.read_tree(&parent.tree()?)?;
    }
    new.delete.iter().try_for_each(|path| index.remove(path.as_ref(), 0))?;
    for file in &new.write {
        let never = IndexTime::new(0, 0);
        index.add(&IndexEntry {
            path: file.path.clone().into_bytes(),
            id: git.blob(&file.content)?,
            mode: file.mode.to_git().into(),
            ctime: never,
            mtime: never,
            dev: 0,
            ino: 0,
            uid: 0,
            gid: 0,
            file_size: 0,
            flags: 0,
            flags_extended: 0,
        })?;
    }
    Ok(index.write_tree_to(git)?)
}

pub(crate) fn pack(git: &git2::Repository, tip: Oid, already_packed: Option<Oid>) -> Result<Vec<u8>> {
    let mut walk = git.revwalk()?;
    walk.push(tip)?;
    already_packed.map_or(Ok(()), |commit| walk.hide(commit))?;
    let mut builder = git.packbuilder()?;
    builder.insert_walk(&mut walk)?;
    let mut bytes = Buf::new();
    builder.write_buf(&mut bytes)?;
    Ok(bytes.to_vec())
}
