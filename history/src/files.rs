//! The files of a commit, as callers read and write them.

use git2::FileMode;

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

/// A file of a commit, without its content.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    pub path: String,
    pub mode: Mode,
    pub blob_id: String,
}

/// A commit to make. The same value always gives the same commit id.
#[derive(Debug, Clone, Default)]
pub struct NewCommit {
    pub parent: Option<String>,
    pub delete: Vec<String>,
    pub write: Vec<File>,
    pub message: String,
    pub unix_time: i64,
}

impl Mode {
    pub(crate) fn to_git(self) -> FileMode {
        match self {
            Self::Regular => FileMode::Blob,
            Self::Executable => FileMode::BlobExecutable,
            Self::Symlink => FileMode::Link,
        }
    }

    pub(crate) fn from_git(mode: i32) -> Self {
        [Self::Executable, Self::Symlink]
            .into_iter()
            .find(|known| i32::from(known.to_git()) == mode)
            .unwrap_or(Self::Regular)
    }
}
