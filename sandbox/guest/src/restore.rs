//! Writes a save back into the workspace, one piece at a time.

use std::{
    ffi::OsStr,
    fs::Permissions,
    io,
    os::unix::{
        ffi::OsStrExt,
        fs::{FileExt, PermissionsExt},
    },
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use cap_std::fs::OpenOptions;
use siesta_sandbox::proto::{Failure, Restore, SavedFile};

use crate::files::{Workspace, explain};

/// Writes pieces of a save, and returns the paths that it wrote to.
pub fn restore(workspace: &Workspace, restore: &Restore) -> Result<Vec<PathBuf>, Failure> {
    let mut written = Vec::new();
    for piece in &restore.pieces {
        let Some(file) = &piece.file else { continue };
        let path = Path::new(OsStr::from_bytes(&file.path));
        write_piece(workspace, path, file, piece.offset, &piece.content).map_err(|error| explain(path, &error))?;
        written.push(path.to_owned());
    }
    Ok(written)
}

fn write_piece(workspace: &Workspace, path: &Path, file: &SavedFile, offset: u64, content: &[u8]) -> io::Result<()> {
    if file.is_folder() {
        // History may have put a file there since, and an empty folder is not worth one.
        let _ = workspace.dir.create_dir_all(path);
        return Ok(());
    }
    if offset == 0 {
        workspace.clear_place(path)?;
    }
    if file.is_link() {
        return workspace.dir.symlink_contents(OsStr::from_bytes(&file.link_target), path);
    }
    let opened = workspace.dir.open_with(path, OpenOptions::new().write(true).create(true))?.into_std();
    // A hole stays one, or a sparse file could come back larger than the disk.
    if content != vec![0; content.len()] {
        opened.write_all_at(content, offset)?;
    }
    if offset + content.len() as u64 >= file.size {
        opened.set_len(file.size)?;
        opened.set_modified(SystemTime::UNIX_EPOCH + Duration::from_millis(file.modified_ms.max(0) as u64))?;
        opened.set_permissions(Permissions::from_mode(file.mode & 0o777))?;
    }
    Ok(())
}
