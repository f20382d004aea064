//! Measuring and removing trees that a sandbox wrote, whatever permissions it gave them.

use std::{
    fs::{self, Permissions},
    io,
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::Path,
};

/// The room that a tree takes, but for the folder `except`. An empty file counts as one block, so that the limit bounds
/// the number of files too.
pub fn used_bytes(root: &Path, except: &Path) -> u64 {
    let mut used = 0;
    visit(root, Some(except), |_, metadata| used += (metadata.blocks() * 512).max(4096));
    used
}

/// Removes a tree. Nothing may run in it any more, because this changes permissions by path.
pub fn remove(root: &Path) -> io::Result<()> {
    visit(root, None, |path, metadata| {
        if metadata.is_dir() && metadata.mode() & 0o700 != 0o700 {
            let _ = fs::set_permissions(path, Permissions::from_mode(0o700));
        }
    });
    match fs::remove_dir_all(root) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}

/// Sees each folder before opening it, and follows no link.
fn visit(root: &Path, except: Option<&Path>, mut see: impl FnMut(&Path, &fs::Metadata)) {
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let Ok(metadata) = entry.metadata() else { continue };
            see(&entry.path(), &metadata);
            if metadata.is_dir() && except != Some(&entry.path()) {
                folders.push(entry.path());
            }
        }
    }
}
