//! A commit as a file to take away.

use std::io::{self, Cursor, Write};

use git2::Oid;
use zip::{ZipWriter, result::ZipResult, write::SimpleFileOptions};

use crate::{File, Mode, Repository, Result, off_thread, trees};

impl Repository {
    /// A file that `git clone` reads, with `commit` as its branch `main`. libgit2 writes no bundles, but one is only
    /// a list of refs and a pack.
    pub async fn bundle(&self, commit: &str) -> Result<Vec<u8>> {
        let commit = Oid::from_str(commit)?;
        let header = format!("# v2 git bundle\n{commit} refs/heads/main\n{commit} HEAD\n\n");
        let mut bundle = header.into_bytes();
        self.with_git(move |git| trees::pack_history(git, commit, None, &mut bundle).map(|()| bundle)).await
    }

    pub async fn zip(&self, commit: &str) -> Result<Vec<u8>> {
        let paths = self.entries(commit).await?.into_iter().map(|entry| entry.path).collect();
        let files = self.files(commit, paths).await?;
        off_thread(move || Ok(zipped(files).map_err(io::Error::from)?)).await
    }
}

fn zipped(files: Vec<File>) -> ZipResult<Vec<u8>> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for File { path, mode, content } in files {
        let options = SimpleFileOptions::default().unix_permissions(if mode == Mode::Regular { 0o644 } else { 0o755 });
        if mode == Mode::Symlink {
            archive.add_symlink(path, String::from_utf8_lossy(&content), options)?;
        } else {
            archive.start_file(path, options)?;
            archive.write_all(&content)?;
        }
    }
    Ok(archive.finish()?.into_inner())
}

pub fn is_branch_name(name: &str) -> bool {
    name.len() <= 200 && git2::Branch::name_is_valid(name).unwrap_or(false)
}
