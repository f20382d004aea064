//! File operations, confined to the workspace: no path or symlink leads out of it.

use std::{
    io,
    os::unix::{ffi::OsStringExt, fs::FileExt},
    path::{Component, Path, PathBuf},
};

use cap_std::fs::{Dir, Metadata, OpenOptions, Permissions, PermissionsExt};
use nix::{
    errno::Errno,
    fcntl::{FallocateFlags, fallocate},
};
use siesta_sandbox::{
    MAX_FILE_BYTES,
    proto::{Apply, Failure, File, FileKind, Read, Write, failure},
};

use crate::refused;

pub struct Workspace {
    pub root: PathBuf,
    pub dir: Dir,
}

impl Workspace {
    pub fn open(root: &Path) -> io::Result<Self> {
        Ok(Self { root: root.into(), dir: Dir::open_ambient_dir(root, cap_std::ambient_authority())? })
    }

    pub fn make(root: &Path) -> io::Result<Self> {
        std::fs::create_dir_all(root).and_then(|()| Self::open(root))
    }

    /// An existing path, with `.`, `..` and symlinks resolved.
    pub fn resolve(&self, path: &str) -> Result<PathBuf, Failure> {
        let plain = self.plain(path)?;
        self.dir.canonicalize(Path::new(".").join(&plain)).map_err(|error| explain(&plain, &error))
    }

    /// Reads a regular file. A missing file's failure holds just its plain path, for a caller that goes on to create
    /// it.
    pub fn read(&self, read: &Read) -> Result<File, Failure> {
        let path = self.resolve(&read.path)?;
        let metadata = self.dir.metadata(&path).map_err(|error| explain(&path, &error))?;
        if metadata.is_dir() {
            return Err(refused(format!("{} is a folder", path.display())));
        }
        if !metadata.is_file() {
            return Err(refused(format!("{} is not a regular file", path.display())));
        }
        if metadata.len() > read.max_bytes {
            return Err(refused(format!("{} is too large, at {} bytes", path.display(), metadata.len())));
        }
        let content = self.dir.read(&path).map_err(|error| explain(&path, &error))?;
        Ok(File { path: path.to_string_lossy().into(), kind: FileKind::Regular.into(), content })
    }

    /// Writes a file, with its folders, and returns the path that it wrote to.
    pub fn write(&self, write: &Write) -> Result<PathBuf, Failure> {
        let path = self.plain(&write.path)?;
        if self.dir.metadata(&path).is_ok_and(|existing| !existing.is_file()) {
            return Err(refused(format!("{} is not a regular file", path.display())));
        }
        self.overwrite(&path, &write.content).map_err(|error| explain(&path, &error))?;
        self.resolve(&write.path)
    }

    /// Replaces a file's content. The room is taken first, so that a full disk leaves the old content whole.
    fn overwrite(&self, path: &Path, content: &[u8]) -> io::Result<()> {
        self.make_parents(path)?;
        let file = self.dir.open_with(path, OpenOptions::new().write(true).create(true))?.into_std();
        let room = fallocate(&file, FallocateFlags::FALLOC_FL_KEEP_SIZE, 0, content.len() as i64);
        if let Err(full @ (Errno::ENOSPC | Errno::EDQUOT)) = room {
            return Err(full.into());
        }
        file.write_all_at(content, 0)?;
        file.set_len(content.len() as u64)
    }

    /// A file as history holds it: a symlink is its target, not what it points to.
    pub fn fetch(&self, path: &str) -> io::Result<File> {
        let metadata = self.dir.symlink_metadata(path)?;
        if metadata.len() > MAX_FILE_BYTES {
            return Err(io::ErrorKind::InvalidData.into());
        }
        let kind = kind_of(&metadata).ok_or(io::ErrorKind::InvalidData)?;
        let content = match kind {
            FileKind::Symlink => self.dir.read_link_contents(path)?.into_os_string().into_vec(),
            _ => self.dir.read(path)?,
        };
        Ok(File { path: path.into(), kind: kind.into(), content })
    }

    pub fn apply(&self, apply: &Apply) -> Result<(), Failure> {
        for path in apply.delete.iter().map(Path::new) {
            self.remove(path).map_err(|error| explain(path, &error))?;
            // Git keeps no empty folders. This stops at the first that still holds something.
            let _ = path.ancestors().skip(1).try_for_each(|parent| self.dir.remove_dir(parent));
        }
        apply.write.iter().try_for_each(|file| self.place(file).map_err(|error| explain(Path::new(&file.path), &error)))
    }

    /// Makes the folders that lead to `path`, and removes whatever is there or in the way.
    pub fn clear_place(&self, path: &Path) -> io::Result<()> {
        for parent in path.ancestors().skip(1) {
            if self.dir.symlink_metadata(parent).is_ok_and(|in_the_way| !in_the_way.is_dir()) {
                self.dir.remove_file(parent)?;
            }
        }
        self.make_parents(path)?;
        self.remove(path)
    }

    fn place(&self, file: &File) -> io::Result<()> {
        let path = Path::new(&file.path);
        self.clear_place(path)?;
        if file.kind() == FileKind::Symlink {
            return self.dir.symlink_contents(std::ffi::OsString::from_vec(file.content.clone()), path);
        }
        self.dir.write(path, &file.content)?;
        let mode = if file.kind() == FileKind::Executable { 0o755 } else { 0o644 };
        self.dir.set_permissions(path, Permissions::from_mode(mode))
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        match self.dir.symlink_metadata(path) {
            Ok(metadata) if metadata.is_dir() => self.dir.remove_dir_all(path),
            Ok(_) => self.dir.remove_file(path),
            Err(_) => Ok(()),
        }
    }

    fn make_parents(&self, path: &Path) -> io::Result<()> {
        path.parent().map_or(Ok(()), |parent| self.dir.create_dir_all(parent))
    }

    /// The same place, relative to the workspace and without `.` or `..`.
    fn plain(&self, path: &str) -> Result<PathBuf, Failure> {
        let given = Path::new(path);
        let mut plain = PathBuf::new();
        for component in given.strip_prefix(&self.root).unwrap_or(given).components() {
            match component {
                Component::Normal(name) => plain.push(name),
                Component::CurDir => {}
                Component::ParentDir if plain.pop() => {}
                _ => return Err(outside(given)),
            }
        }
        Ok(plain)
    }
}

/// A file's kind, or `None` for what git does not hold: folders, pipes, sockets and devices.
pub fn kind_of(metadata: &Metadata) -> Option<FileKind> {
    match metadata.permissions().mode() {
        _ if metadata.is_symlink() => Some(FileKind::Symlink),
        _ if !metadata.is_file() => None,
        mode if mode & 0o100 != 0 => Some(FileKind::Executable),
        _ => Some(FileKind::Regular),
    }
}

fn outside(path: &Path) -> Failure {
    refused(format!("{} is outside the workspace", path.display()))
}

pub fn explain(path: &Path, error: &io::Error) -> Failure {
    match error.kind() {
        io::ErrorKind::NotFound => {
            Failure { kind: failure::Kind::NotFound.into(), message: path.display().to_string() }
        }
        // cap-std's own refusal has no errno.
        io::ErrorKind::PermissionDenied if error.raw_os_error().is_none() => outside(path),
        _ => refused(format!("{}: {error}", path.display())),
    }
}
