//! Writing and comparing trees at a cost that follows what changed, and not how many files there are.

use std::io::Write;

use git2::{
    Buf, Commit, ObjectType, Oid, Repository, Tree, TreeEntry, TreeWalkMode, TreeWalkResult, build::TreeUpdateBuilder,
};

use crate::{Entry, File, HistoryError, Mode, NewCommit, Result};

/// A few imported trees that name each other many times can stand for billions of files.
const MAX_ENTRIES: usize = 200_000;

/// A file or a folder that two trees do not have alike.
pub(crate) struct Difference {
    pub path: Vec<u8>,
    /// What the newer tree has there, unless that is a submodule, whose commit is in another repository.
    new: Option<Oid>,
    /// Whether neither tree has a file there.
    pub is_folder: bool,
}

fn too_many() -> HistoryError {
    HistoryError::TooLarge(format!("a commit has more than {MAX_ENTRIES} files and folders"))
}

pub(crate) fn entries(tree: &Tree) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    let mut seen = 0;
    let walked = tree.walk(TreeWalkMode::PreOrder, |folder, entry| {
        if entry.kind() == Some(ObjectType::Blob) {
            let path = format!("{folder}{}", String::from_utf8_lossy(entry.name_bytes()));
            entries.push(Entry { path, mode: Mode::from_git(entry.filemode()), blob_id: hex::encode(entry.id()) });
        }
        seen += 1;
        if seen > MAX_ENTRIES { TreeWalkResult::Abort } else { TreeWalkResult::Ok }
    });
    if seen > MAX_ENTRIES { Err(too_many()) } else { Ok(walked.map(|()| entries)?) }
}

/// Writes the tree of a new commit.
pub(crate) fn write(git: &Repository, parent: Option<&Commit>, new: &NewCommit) -> Result<Oid> {
    let written: Result<Vec<_>> = new.write.iter().map(|file| write_blob(git, file)).collect();
    update(git, parent, &new.delete, &written?)
}

pub(crate) fn write_blob(git: &Repository, file: &File) -> Result<Entry> {
    Ok(Entry { path: file.path.clone(), mode: file.mode, blob_id: git.blob(&file.content)?.to_string() })
}

/// Whatever is in a new file's way is removed first, as a path may change between file and folder.
pub(crate) fn update(git: &Repository, parent: Option<&Commit>, delete: &[String], write: &[Entry]) -> Result<Oid> {
    let mut tree = parent.map_or_else(|| git.find_tree(git.treebuilder(None)?.write()?), Commit::tree)?;
    let kind_at = |path: &str| tree.get_path(path.as_ref()).ok()?.kind();
    let in_the_way = write.iter().filter_map(|file| {
        let mut folders = file.path.match_indices('/').map(|(end, _)| &file.path[..end]);
        if kind_at(&file.path) == Some(ObjectType::Tree) {
            Some(file.path.as_str())
        } else {
            folders.find(|folder| kind_at(folder).is_some_and(|kind| kind != ObjectType::Tree))
        }
    });
    let in_the_way: std::collections::BTreeSet<_> = in_the_way.collect();
    let is_cleared = |path: &str| path.match_indices('/').any(|(end, _)| in_the_way.contains(&path[..end]));
    let deleted = delete.iter().map(String::as_str).filter(|path| !in_the_way.contains(path) && !is_cleared(path));
    let to_remove: Vec<_> = deleted.chain(in_the_way.iter().copied()).collect();
    if !to_remove.is_empty() {
        let mut removal = TreeUpdateBuilder::new();
        for path in to_remove {
            removal.remove(path);
        }
        tree = git.find_tree(removal.create_updated(git, &tree)?)?;
    }
    let mut update = TreeUpdateBuilder::new();
    for file in write {
        update.upsert(&*file.path, Oid::from_str(&file.blob_id)?, file.mode.to_git());
    }
    Ok(update.create_updated(git, &tree)?)
}

/// Compares two trees. Folders that have the same id are not entered.
pub(crate) fn differences(git: &Repository, old: Option<&Tree>, new: Option<&Tree>) -> Result<Vec<Difference>> {
    let mut found = Vec::new();
    let mut folders = vec![(Vec::new(), old.cloned(), new.cloned())];
    while let Some((prefix, old, new)) = folders.pop() {
        if found.len() > MAX_ENTRIES {
            return Err(too_many());
        }
        let named = |tree: &Option<Tree>, entry: &TreeEntry| {
            Some(tree.as_ref()?.get_name_bytes(entry.name_bytes())?.to_owned())
        };
        let present = new.iter().flatten().map(|entry| (named(&old, &entry), Some(entry.to_owned())));
        let removed = old
            .iter()
            .flatten()
            .filter(|entry| named(&new, entry).is_none())
            .map(|entry| (Some(entry.to_owned()), None));
        for (before, after) in present.chain(removed) {
            let [was, is] = [&before, &after].map(|entry| entry.as_ref().map(|entry| (entry.id(), entry.filemode())));
            if was == is {
                continue;
            }
            let Some(name) = before.as_ref().or(after.as_ref()).map(TreeEntry::name_bytes) else {
                continue;
            };
            let path = [&prefix, name].concat();
            let [was_folder, is_folder] = [&before, &after].map(|entry| {
                entry
                    .as_ref()
                    .filter(|entry| entry.kind() == Some(ObjectType::Tree))
                    .map(|entry| git.find_tree(entry.id()))
                    .transpose()
            });
            let (was_folder, is_folder) = (was_folder?, is_folder?);
            let has_a_file = before.is_some() != was_folder.is_some() || after.is_some() != is_folder.is_some();
            if was_folder.is_some() || is_folder.is_some() {
                folders.push(([&path[..], b"/"].concat(), was_folder, is_folder));
            }
            let new = after.filter(|entry| entry.kind() != Some(ObjectType::Commit)).map(|entry| entry.id());
            found.push(Difference { path, new, is_folder: !has_a_file });
        }
    }
    Ok(found)
}

/// The commit, and whatever of its tree its parent does not have in the same place.
pub(crate) fn pack_of_changes(git: &Repository, commit: &Commit) -> Result<Vec<u8>> {
    let parent = commit.parents().next().map(|parent| parent.tree()).transpose()?;
    let changed =
        differences(git, parent.as_ref(), Some(&commit.tree()?))?.into_iter().filter_map(|changed| changed.new);
    let mut builder = git.packbuilder()?;
    [commit.id(), commit.tree_id()].into_iter().chain(changed).try_for_each(|id| builder.insert_object(id, None))?;
    let mut bytes = Buf::new();
    builder.write_buf(&mut bytes)?;
    Ok(bytes.to_vec())
}

/// Writes a pack of the commit and all that it descends from, but for the history of a commit that the reader `has`.
pub(crate) fn pack_history(git: &Repository, tip: Oid, has: Option<Oid>, out: &mut impl Write) -> Result<()> {
    let mut walk = git.revwalk()?;
    walk.push(tip)?;
    if let Some(has) = has {
        walk.hide(has)?;
    }
    let mut builder = git.packbuilder()?;
    builder.insert_walk(&mut walk)?;
    let mut written = Ok(());
    let packed = builder.foreach(|bytes| {
        written = out.write_all(bytes);
        written.is_ok()
    });
    written?;
    Ok(packed?)
}
