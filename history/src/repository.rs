//! Reading and adding to one project's history.

use std::{
    io::{self, Read, Seek},
    sync::Arc,
};

use git2::{ObjectType, Oid, Signature, Time};

use crate::{Entry, File, FileDiff, Mode, NewCommit, Objects, Result, cache::Cached, diff, off_thread, trees};

/// While it packs, git compares each file with the ten before it, and would hold them all.
const DELTA_WINDOW_BYTES: i64 = 8 << 20;

/// One commit, as `Repository::log` lists it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Logged {
    pub id: String,
    pub message: String,
    pub unix_time: i64,
}

#[derive(Clone)]
pub struct Repository {
    pub(crate) cached: Arc<Cached>,
    pub(crate) objects: Objects,
    pub(crate) project: String,
}

fn pack_key(name: &str) -> String {
    format!("packs/{name}.pack")
}

impl Repository {
    pub(crate) fn exists(&self) -> bool {
        self.cached.folder.path().exists()
    }

    pub(crate) async fn create(&self) -> Result<()> {
        let cached = self.cached.clone();
        off_thread(move || {
            let mut options = git2::RepositoryInitOptions::new();
            let git = git2::Repository::init_opts(cached.folder.path(), options.bare(true).external_template(false))?;
            Ok(git.config()?.set_i64("pack.windowMemory", DELTA_WINDOW_BYTES)?)
        })
        .await
    }

    pub(crate) async fn install(&self, pack: &str) -> Result<()> {
        let file = self.objects.get_file(&self.project, &pack_key(pack), self.cached.folder.path()).await?;
        self.cached.count_bytes(file.metadata()?.len());
        self.with_git(move |git| add_pack(git, file)).await
    }

    /// Makes the commit, and uploads a pack of its new objects that is named after it. Returns its id.
    pub async fn commit(&self, new: NewCommit) -> Result<String> {
        let made = self.with_git(move |git| {
            let id = write_commit(git, &new)?;
            Ok((id, trees::pack_of_changes(git, &git.find_commit(id)?)?))
        });
        let (id, pack) = made.await?;
        self.upload(id, pack).await
    }

    /// Stores a pack under its tip's id, which it returns. The pack's objects must be in the cache already.
    pub(crate) async fn upload(&self, tip: Oid, pack: Vec<u8>) -> Result<String> {
        let name = tip.to_string();
        self.cached.count_bytes(pack.len() as u64);
        self.objects.put(&self.project, &pack_key(&name), pack).await?;
        self.cached.installed.lock().await.insert(name.clone());
        Ok(name)
    }

    /// The same for `tip` and all that leads to it and not to `known`. That pack can be large, so it goes through a file.
    pub(crate) async fn upload_history(&self, tip: Oid, known: Option<Oid>) -> Result<String> {
        let packed = self.with_git(move |git| {
            let mut file = tempfile::tempfile_in(git.path())?;
            trees::pack_history(git, tip, known, &mut file)?;
            file.rewind()?;
            Ok(file)
        });
        let (name, file) = (tip.to_string(), packed.await?);
        self.cached.count_bytes(file.metadata()?.len());
        self.objects.put_file(&self.project, &pack_key(&name), file).await?;
        self.cached.installed.lock().await.insert(name.clone());
        Ok(name)
    }

    pub async fn entries(&self, commit: &str) -> Result<Vec<Entry>> {
        let commit = Oid::from_str(commit)?;
        if let Some(entries) = self.cached.listing(commit) {
            return Ok(entries);
        }
        let entries = self.with_git(move |git| trees::entries(&git.find_commit(commit)?.tree()?)).await?;
        self.cached.keep_listing(commit, entries.clone());
        Ok(entries)
    }

    /// Whether `commit` is `tip` or one of its ancestors.
    pub async fn leads_to(&self, commit: &str, tip: &str) -> Result<bool> {
        let (commit, tip) = (Oid::from_str(commit)?, Oid::from_str(tip)?);
        self.with_git(move |git| Ok(commit == tip || git.graph_descendant_of(tip, commit).unwrap_or(false))).await
    }

    /// Whether `commit` is one of `tips`, or an ancestor of one.
    pub async fn leads_to_any(&self, commit: &str, tips: Vec<String>) -> Result<bool> {
        let commit = Oid::from_str(commit)?;
        self.with_git(move |git| {
            let mut walk = git.revwalk()?;
            for tip in tips {
                walk.push(Oid::from_str(&tip)?)?;
            }
            Ok(walk.any(|id| id == Ok(commit)))
        })
        .await
    }

    /// Lists a commit's files with their sizes. It is slower than `entries`, as it reads each file's header.
    pub async fn sized_entries(&self, commit: &str) -> Result<Vec<(Entry, u64)>> {
        let entries = self.entries(commit).await?;
        self.with_git(move |git| {
            let odb = git.odb()?;
            let size = |entry: &Entry| Result::<_>::Ok(odb.read_header(Oid::from_str(&entry.blob_id)?)?.0 as u64);
            entries.into_iter().map(|entry| size(&entry).map(|size| (entry, size))).collect()
        })
        .await
    }

    /// Reads those of `paths` that are files at that commit.
    pub async fn files(&self, commit: &str, paths: Vec<String>) -> Result<Vec<File>> {
        Ok(self.first_files(commit, paths, usize::MAX).await?.0)
    }

    /// The same, but it stops once it has read `enough_bytes`, and also returns the paths that are left.
    pub async fn first_files(
        &self,
        commit: &str,
        paths: Vec<String>,
        enough_bytes: usize,
    ) -> Result<(Vec<File>, Vec<String>)> {
        let commit = Oid::from_str(commit)?;
        self.with_git(move |git| {
            let tree = git.find_commit(commit)?.tree()?;
            let mut files = Vec::new();
            let mut bytes = 0;
            let mut paths = paths.into_iter();
            while bytes < enough_bytes
                && let Some(path) = paths.next()
            {
                if let Ok(entry) = tree.get_path(path.as_ref())
                    && entry.kind() == Some(ObjectType::Blob)
                {
                    let content = git.find_blob(entry.id())?.content().to_vec();
                    bytes += content.len();
                    files.push(File { path, mode: Mode::from_git(entry.filemode()), content });
                }
            }
            Ok((files, paths.collect()))
        })
        .await
    }

    pub async fn parent(&self, commit: &str) -> Result<Option<String>> {
        let commit = Oid::from_str(commit)?;
        self.with_git(move |git| Ok(git.find_commit(commit)?.parent_ids().next().map(|id| id.to_string()))).await
    }

    /// The changes from `base` to `commit`. With no `base`, the commit is compared with its parent.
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
        let cached = self.cached.clone();
        off_thread(move || cached.with_git(work)).await
    }
}

pub(crate) fn add_pack(git: &git2::Repository, mut pack: impl Read) -> Result<()> {
    let odb = git.odb()?;
    let mut writer = odb.packwriter()?;
    io::copy(&mut pack, &mut writer)?;
    writer.commit()?;
    Ok(())
}

pub(crate) fn write_commit(git: &git2::Repository, new: &NewCommit) -> Result<Oid> {
    let parent = new.parent.as_deref().map(|id| git.find_commit(Oid::from_str(id)?)).transpose()?;
    let tree = trees::write(git, parent.as_ref(), new)?;
    write_commit_of_tree(git, tree, &parent.iter().collect::<Vec<_>>(), &new.message, new.unix_time)
}

pub(crate) fn write_commit_of_tree(
    git: &git2::Repository,
    tree: Oid,
    parents: &[&git2::Commit],
    message: &str,
    unix_time: i64,
) -> Result<Oid> {
    let author = Signature::new("Siesta", "siesta@localhost", &Time::new(unix_time, 0))?;
    Ok(git.commit(None, &author, &author, &message.replace('\0', ""), &git.find_tree(tree)?, parents)?)
}
