//! What is the same for every import: which paths are refused, which are left out, and a manifest that tools can read.

use git2::{Oid, Repository};

use super::{MANIFEST, Tidied, refused, require_within_limits};
use crate::{File, Mode, Result, trees};

const LITTER: &[&str] = &["__MACOSX", ".DS_Store", "Thumbs.db", "desktop.ini", "node_modules"];
/// How the small file begins that Git LFS commits in a large one's place.
const LFS: &[u8] = b"version https://git-lfs.github.com/spec/";
const LFS_POINTER_BYTES: std::ops::Range<u64> = 100..1024;
const IMPORT_A_FOLDER: &str = "To have them, import a folder in which they are checked out.";

pub fn is_litter(path: &str) -> bool {
    path.split('/').any(|name| LITTER.contains(&name) || name.starts_with("._"))
}

pub fn is_git_folder(name: &str) -> bool {
    name.eq_ignore_ascii_case(".git")
}

pub fn require_inside(path: &str) -> Result<()> {
    let has_drive = path.as_bytes().get(1) == Some(&b':');
    if has_drive || path.contains('\0') || path.split('/').any(|name| matches!(name, "" | "..")) {
        return Err(refused(format!("the path {path:?} leads outside the project")));
    }
    Ok(())
}

pub fn require_link_inside(path: &str, target: &[u8]) -> Result<()> {
    let target = String::from_utf8_lossy(target);
    let climbs = target.split('/').take_while(|name| matches!(*name, ".." | ".")).filter(|name| *name == "..").count();
    // A later `..` could climb out of another link.
    if target.starts_with('/')
        || climbs > path.matches('/').count()
        || target.split('/').filter(|name| *name == "..").count() > climbs
    {
        return Err(refused(format!("the link {path:?} leads outside the project")));
    }
    Ok(())
}

/// The manifest without its byte order mark, or `None` if it has none. npm accepts the mark, but Vite does not.
pub fn plain_manifest(content: &[u8], remarks: &mut Vec<String>) -> Option<Vec<u8>> {
    encoding_rs::Encoding::for_bom(content)?;
    remarks.push(format!("The byte order mark was removed from {MANIFEST}."));
    Some(encoding_rs::UTF_8.decode(content).0.into_owned().into())
}

/// The changes, if any, that a commit from outside needs.
pub fn of_history(git: &Repository, head: Oid, remarks: &mut Vec<String>) -> Result<Tidied> {
    let entries = trees::entries(&git.find_commit(head)?.tree()?)?;
    let (litter, kept): (Vec<_>, Vec<_>) = entries.into_iter().partition(|entry| is_litter(&entry.path));
    if kept.iter().any(|entry| entry.path == ".gitmodules") {
        remarks.push(format!("Its submodules were not fetched. {IMPORT_A_FOLDER}"));
    }
    let odb = git.odb()?;
    let mut sizes = Vec::new();
    for entry in &kept {
        sizes.push((&*entry.path, odb.read_header(Oid::from_str(&entry.blob_id)?)?.0 as u64));
    }
    let mut lfs_pointers = Vec::new();
    for (entry, (_, size)) in kept.iter().zip(&sizes) {
        if LFS_POINTER_BYTES.contains(size) && git.find_blob(Oid::from_str(&entry.blob_id)?)?.content().starts_with(LFS)
        {
            lfs_pointers.push(entry.path.as_str());
        }
    }
    if !lfs_pointers.is_empty() {
        remarks.push(format!("Git LFS files were not fetched: {}. {IMPORT_A_FOLDER}", lfs_pointers.join(", ")));
    }
    require_within_limits(sizes.into_iter())?;
    let mut write = Vec::new();
    for entry in kept {
        require_inside(&entry.path)?;
        if entry.path.split('/').any(is_git_folder) {
            return Err(refused(format!("git does not allow the path {:?}", entry.path)));
        }
        let content = || git.find_blob(Oid::from_str(&entry.blob_id)?).map(|blob| blob.content().to_vec());
        if entry.mode == Mode::Symlink {
            require_link_inside(&entry.path, &content()?)?;
        } else if entry.path == MANIFEST
            && let Some(plain) = plain_manifest(&content()?, remarks)
        {
            write.push(trees::write_blob(git, &File { path: MANIFEST.into(), mode: entry.mode, content: plain })?);
        }
    }
    if !litter.is_empty() {
        remarks.push(format!("{} files of node_modules or system litter were removed.", litter.len()));
    }
    Ok(Tidied { head: Some(head), delete: litter.into_iter().map(|entry| entry.path).collect(), write })
}
