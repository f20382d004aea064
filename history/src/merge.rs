//! Merging a commit from a remote into a session's. A merge is worked out in the cache, and stored only once it is whole.

use bstr::ByteSlice;
use git2::{ErrorCode, FileMode, Index, IndexConflict, IndexEntry, MergeFileInput, MergeFileOptions, Oid};

use crate::{
    NewCommit, Repository, Result,
    repository::{write_commit, write_commit_of_tree},
    trees,
};

const OURS: &str = "session";
const THEIRS: &str = "remote";

/// The same value always gives the same merge.
#[derive(Debug, Clone)]
pub struct NewMerge {
    pub ours: String,
    pub theirs: String,
    pub message: String,
    pub unix_time: i64,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Merge {
    UpToDate,
    FastForward,
    /// `draft` has both parents, and is only in the cache. Its files show each conflict as `ConflictKind` says.
    Drafted {
        draft: String,
        conflicts: Vec<Conflict>,
    },
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Conflict {
    pub path: String,
    pub kind: ConflictKind,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ConflictKind {
    /// The file has conflict markers.
    Lines,
    /// Our file is in place. They deleted or moved it.
    OnlyOurs,
    /// Their file is in place. We deleted or moved it.
    OnlyTheirs,
    /// It has no lines to merge. Ours is in place, and theirs is at `aside`.
    Binary { aside: String },
    /// One side has a folder there, which is in place. The other's file is at `aside`.
    Folder { aside: String },
    /// Ours is in place.
    Submodule,
}

impl Repository {
    /// Uploads a pack, named after `tip`, of all that leads to it and not to the stored commit `known`.
    pub async fn store_history(&self, tip: &str, known: &str) -> Result<()> {
        let (tip, known) = (Oid::from_str(tip)?, Oid::from_str(known)?);
        self.upload_history(tip, Some(known)).await.map(drop)
    }

    pub async fn are_related(&self, one: &str, other: &str) -> Result<bool> {
        let (one, other) = (Oid::from_str(one)?, Oid::from_str(other)?);
        self.with_git(move |git| match git.merge_base(one, other) {
            Ok(_) => Ok(true),
            Err(error) if error.code() == ErrorCode::NotFound => Ok(false),
            Err(error) => Err(error.into()),
        })
        .await
    }

    pub async fn merge(&self, new: NewMerge) -> Result<Merge> {
        if self.leads_to(&new.theirs, &new.ours).await? {
            return Ok(Merge::UpToDate);
        }
        if self.leads_to(&new.ours, &new.theirs).await? {
            return Ok(Merge::FastForward);
        }
        self.with_git(move |git| {
            let ours = git.find_commit(Oid::from_str(&new.ours)?)?;
            let theirs = git.find_commit(Oid::from_str(&new.theirs)?)?;
            let mut index = git.merge_commits(&ours, &theirs, None)?;
            let conflicts = lay_out_conflicts(git, &mut index)?;
            let tree = index.write_tree_to(git)?;
            let draft = write_commit_of_tree(git, tree, &[&ours, &theirs], &new.message, new.unix_time)?;
            Ok(Merge::Drafted { draft: draft.to_string(), conflicts })
        })
        .await
    }

    /// Commits and uploads a draft, which is the parent in `changes`, with those changes made to it. The commit takes the
    /// draft's place, so it has the draft's parents.
    pub async fn commit_merge(&self, changes: NewCommit) -> Result<String> {
        let made = self.with_git(move |git| {
            let changed = git.find_commit(write_commit(git, &changes)?)?;
            let draft = changed.parent(0)?;
            let parents = [&draft.parent(0)?, &draft.parent(1)?];
            let id = write_commit_of_tree(git, changed.tree_id(), &parents, &changes.message, changes.unix_time)?;
            Ok((id, trees::pack_of_changes(git, &git.find_commit(id)?)?))
        });
        let (id, pack) = made.await?;
        self.upload(id, pack).await
    }

    /// The files that would still show a conflict if `changes` were made to `draft`. A line that only looks like a
    /// marker, and that a side had already, does not count.
    pub async fn unresolved(&self, draft: &str, conflicts: &[Conflict], changes: &NewCommit) -> Result<Vec<String>> {
        let (draft, conflicts, changes) = (Oid::from_str(draft)?, conflicts.to_vec(), changes.clone());
        self.with_git(move |git| {
            let draft = git.find_commit(draft)?;
            let result = git.find_tree(trees::write(git, Some(&draft), &changes)?)?;
            let (ours, theirs) = (draft.parent(0)?.tree()?, draft.parent(1)?.tree()?);
            let markers_in = |tree: &git2::Tree, path: &str| {
                let blob = tree.get_path(path.as_ref()).and_then(|entry| git.find_blob(entry.id()));
                blob.map_or(0, |blob| count_markers(blob.content()))
            };
            let suspects = conflicts.iter().map(|it| &it.path).chain(changes.write.iter().map(|file| &file.path));
            let marked =
                suspects.filter(|path| markers_in(&result, path) > markers_in(&ours, path) + markers_in(&theirs, path));
            let asides = conflicts.iter().filter_map(|conflict| match &conflict.kind {
                ConflictKind::Binary { aside } | ConflictKind::Folder { aside } => Some(aside),
                _ => None,
            });
            let left_aside = asides.filter(|aside| result.get_path(aside.as_ref()).is_ok());
            let paths: std::collections::BTreeSet<_> = marked.chain(left_aside).cloned().collect();
            Ok(paths.into_iter().collect())
        })
        .await
    }
}

fn count_markers(content: &[u8]) -> usize {
    let is_marker =
        |line: &&[u8]| line.starts_with(b"<<<<<<< ") || line.starts_with(b">>>>>>> ") || *line == b"=======";
    content.lines().filter(is_marker).count()
}

/// Replaces each conflict in the index by plain files.
fn lay_out_conflicts(git: &git2::Repository, index: &mut Index) -> Result<Vec<Conflict>> {
    let found: Vec<IndexConflict> = index.conflicts()?.collect::<Result<_, _>>()?;
    let mut conflicts = Vec::new();
    // In this order a folder's files are back in the index before a file of the folder's name is looked at.
    for IndexConflict { ancestor, our, their } in found.into_iter().rev() {
        let Some(named) = our.as_ref().or(their.as_ref()).or(ancestor.as_ref()) else { continue };
        let path = named.path.clone();
        index.conflict_remove(&path.to_path_lossy())?;
        let is_a_folder = index.find_prefix([&path[..], b"/"].concat()).is_ok();
        let kind = match (our, their) {
            (None, None) => continue,
            (Some(file), None) if is_a_folder => ConflictKind::Folder { aside: put_aside(index, file, OURS)? },
            (None, Some(file)) if is_a_folder => ConflictKind::Folder { aside: put_aside(index, file, THEIRS)? },
            (Some(file), None) => put(index, file).map(|()| ConflictKind::OnlyOurs)?,
            (None, Some(file)) => put(index, file).map(|()| ConflictKind::OnlyTheirs)?,
            (Some(our), Some(their)) => lay_out_both(git, index, ancestor, our, their)?,
        };
        conflicts.push(Conflict { path: path.to_str_lossy().into(), kind });
    }
    conflicts.reverse();
    Ok(conflicts)
}

fn lay_out_both(
    git: &git2::Repository,
    index: &mut Index,
    ancestor: Option<IndexEntry>,
    our: IndexEntry,
    their: IndexEntry,
) -> Result<ConflictKind> {
    if [our.mode, their.mode].contains(&FileMode::Commit.into()) {
        put(index, our)?;
        return Ok(ConflictKind::Submodule);
    }
    let text_of = |entry: &IndexEntry| {
        let blob = git.find_blob(entry.id).ok()?;
        (entry.mode != u32::from(FileMode::Link) && !blob.is_binary()).then(|| blob.content().to_vec())
    };
    let (Some(our_text), Some(their_text)) = (text_of(&our), text_of(&their)) else {
        put(index, our)?;
        return Ok(ConflictKind::Binary { aside: put_aside(index, their, THEIRS)? });
    };
    let base_text = ancestor.as_ref().and_then(text_of).unwrap_or_default();
    let [base, ours, theirs] = [&base_text, &our_text, &their_text].map(|text| {
        let mut input = MergeFileInput::new();
        input.content(text);
        input
    });
    let merged =
        git2::merge_file(&base, &ours, &theirs, Some(MergeFileOptions::new().our_label(OURS).their_label(THEIRS)))?;
    put(index, IndexEntry { id: git.blob(merged.content())?, ..our })?;
    Ok(ConflictKind::Lines)
}

/// An entry's flags say which side of a conflict it is.
fn put(index: &mut Index, entry: IndexEntry) -> Result<()> {
    Ok(index.add(&IndexEntry { flags: 0, ..entry })?)
}

/// Returns the path that it chose, which no other file has.
fn put_aside(index: &mut Index, mut entry: IndexEntry, side: &str) -> Result<String> {
    loop {
        entry.path.extend(format!("~{side}").bytes());
        if index.find_prefix(entry.path.clone()).is_err() {
            let aside = entry.path.to_str_lossy().into_owned();
            return put(index, entry).map(|()| aside);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{File, History, Mode, Objects};

    fn change(parent: Option<&str>, write: &[(&str, &str)], delete: &[&str]) -> NewCommit {
        let file =
            |(path, text): &(&str, &str)| File { path: (*path).into(), mode: Mode::Regular, content: (*text).into() };
        NewCommit {
            parent: parent.map(Into::into),
            write: write.iter().map(file).collect(),
            delete: delete.iter().map(|path| (*path).into()).collect(),
            ..NewCommit::default()
        }
    }

    #[tokio::test]
    async fn each_kind_of_conflict_is_laid_out_and_counts_until_it_is_resolved() -> Result<()> {
        let folder = tempfile::tempdir()?;
        let history = History::new(Objects::in_folder(&folder.path().join("objects"))?, folder.path())?;
        let repository = history.open("project", &[]).await?;
        let base = [("text", "Title\n=======\n1\n"), ("image", "\0a"), ("we-delete", "w"), ("they-delete", "t")];
        let base = repository.commit(change(None, &base, &[])).await?;
        let ours =
            [("text", "Title\n=======\n2\n"), ("image", "\0b"), ("they-delete", "T"), ("new", "x\n"), ("lib", "l")];
        let ours = repository.commit(change(Some(&base), &ours, &["we-delete"])).await?;
        let theirs =
            [("text", "Title\n=======\n3\n"), ("image", "\0c"), ("we-delete", "W"), ("new", "y\n"), ("lib/a", "a")];
        let theirs = repository.commit(change(Some(&base), &theirs, &["they-delete"])).await?;

        let merge = NewMerge { ours: ours.clone(), theirs: theirs.clone(), message: "Merge".into(), unix_time: 0 };
        let Merge::Drafted { draft, conflicts } = repository.merge(merge).await? else { panic!("no draft") };
        let kinds: Vec<_> = conflicts.iter().map(|conflict| (&*conflict.path, conflict.kind.clone())).collect();
        let expected = [
            ("image", ConflictKind::Binary { aside: "image~remote".into() }),
            ("lib", ConflictKind::Folder { aside: "lib~session".into() }),
            ("new", ConflictKind::Lines),
            ("text", ConflictKind::Lines),
            ("they-delete", ConflictKind::OnlyOurs),
            ("we-delete", ConflictKind::OnlyTheirs),
        ];
        assert_eq!(kinds, expected);
        let new = repository.files(&draft, vec!["new".into()]).await?.remove(0).content;
        assert_eq!(new.as_bstr(), "<<<<<<< session\nx\n=======\ny\n>>>>>>> remote\n");

        let half =
            change(Some(&draft), &[("text", "Title\n=======\n5\n"), ("moved", ">>>>>>> remote\n")], &["lib~session"]);
        assert_eq!(repository.unresolved(&draft, &conflicts, &half).await?, ["image~remote", "moved", "new"]);
        let whole = change(Some(&draft), &[("text", "Title\n=======\n5\n")], &["lib~session", "image~remote", "new"]);
        assert!(repository.unresolved(&draft, &conflicts, &whole).await?.is_empty());

        let merged = repository.commit_merge(whole).await?;
        let cold = History::new(Objects::in_folder(&folder.path().join("objects"))?, folder.path())?;
        let cold = cold.open("project", &[base, ours.clone(), theirs.clone(), merged.clone()]).await?;
        assert_eq!(cold.parent(&merged).await?, Some(ours));
        assert!(cold.leads_to(&theirs, &merged).await?);
        cold.bundle(&merged).await.map(drop)
    }
}
