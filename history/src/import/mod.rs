//! Taking in a project from outside. Nothing of it is run or written out by name, and nothing is stored unless all is.

mod archive;
mod packs;
mod tidy;

use std::io::{BufRead, BufReader, Seek};

use git2::Oid;
pub(crate) use packs::check_pack;
use tokio::sync::Semaphore;

use crate::{Entry, HistoryError, Repository, Result, repository::write_commit_of_tree, trees};

/// The limit on an import as it is sent. The limits below are those of a commit, after what is never committed has been
/// left out.
pub const MAX_IMPORT_BYTES: usize = 100 << 20;
const MAX_FILES: usize = 20_000;
const MAX_FILE_BYTES: u64 = 20 << 20;
const MAX_SOURCE_BYTES: u64 = 200 << 20;
const MANIFEST: &str = "package.json";
/// Where a site of plain pages begins.
const FRONT_PAGES: [&str; 4] = ["index.html", "public/index.html", "docs/index.html", "src/index.html"];

/// Unpacking takes a core, and holds the largest file in memory, so only a few imports are unpacked at a time.
pub(crate) static UNPACKING: Semaphore = Semaphore::const_new(2);

pub enum Source {
    /// A zip or a git bundle.
    File(std::fs::File),
    /// `Repository::fetch` has brought this commit into the cache.
    Fetched { head: String },
}

pub struct Imported {
    /// The imported commit. Its id also names the one pack that holds it and its history.
    pub commit: String,
    /// What was changed or left out, as sentences for the owner.
    pub remarks: Vec<String>,
}

/// What an import changes in its own history's head, if it has one. The files' contents are in the repository.
struct Tidied {
    head: Option<Oid>,
    delete: Vec<String>,
    write: Vec<Entry>,
}

impl Repository {
    pub async fn import(&self, source: Source, unix_time: i64) -> Result<Imported> {
        let _unpacking = UNPACKING.acquire().await;
        let read = self.with_git(move |git| {
            let mut remarks = Vec::new();
            let changes = match source {
                Source::File(file) => read_file(git, file, &mut remarks)?,
                Source::Fetched { head } => tidy::of_history(git, Oid::from_str(&head)?, &mut remarks)?,
            };
            Ok((commit_tidied(git, changes, unix_time)?, remarks))
        });
        let (tip, remarks) = read.await.map_err(as_refusal)?;
        Ok(Imported { commit: self.upload_history(tip, None).await.map_err(as_refusal)?, remarks })
    }

    /// Holds a fetched commit to the rules of an import, and stores nothing. If it needs tidying, that is a commit on
    /// top of it, which is the same each time.
    pub async fn vet(&self, head: &str) -> Result<Imported> {
        let head = Oid::from_str(head)?;
        let vetted = self.with_git(move |git| {
            let mut remarks = Vec::new();
            let changes = tidy::of_history(git, head, &mut remarks)?;
            let tip = commit_tidied(git, changes, git.find_commit(head)?.time().seconds())?;
            Ok(Imported { commit: tip.to_string(), remarks })
        });
        vetted.await.map_err(as_refusal)
    }
}

fn read_file(git: &git2::Repository, file: std::fs::File, remarks: &mut Vec<String>) -> Result<Tidied> {
    let mut file = BufReader::new(file);
    file.rewind()?;
    if file.fill_buf()?.starts_with(b"PK") {
        archive::read(git, file, remarks)
    } else {
        tidy::of_history(git, packs::add_bundle(git, file)?, remarks)
    }
}

fn commit_tidied(git: &git2::Repository, Tidied { head, delete, write }: Tidied, unix_time: i64) -> Result<Oid> {
    let tip = match head {
        Some(head) if write.is_empty() && delete.is_empty() => head,
        _ => {
            let parent = head.map(|head| git.find_commit(head)).transpose()?;
            let tree = trees::update(git, parent.as_ref(), &delete, &write)?;
            write_commit_of_tree(git, tree, &Vec::from_iter(&parent), "Import", unix_time)?
        }
    };
    require_an_app(&git.find_commit(tip)?.tree()?)?;
    Ok(tip)
}

fn as_refusal(error: HistoryError) -> HistoryError {
    match error {
        HistoryError::Git(error) => refused(format!("git cannot read it: {}", error.message())),
        other => other,
    }
}

fn require_an_app(tree: &git2::Tree) -> Result<()> {
    if FRONT_PAGES.iter().chain([&MANIFEST]).any(|path| tree.get_path(path.as_ref()).is_ok()) {
        return Ok(());
    }
    let mut why = format!("it has no {MANIFEST} and no index.html at its top, so Siesta cannot tell how to run it");
    let paths = trees::entries(tree)?.into_iter().map(|entry| entry.path);
    let inner =
        paths.filter(|path| path.ends_with(&format!("/{MANIFEST}"))).min_by_key(|path| path.matches('/').count());
    if let Some(path) = inner {
        why += &format!(". Import the folder that holds {path}");
    }
    Err(refused(why))
}

fn refused(why: impl ToString) -> HistoryError {
    HistoryError::Refused(why.to_string())
}

/// Refuses files, each given as a path and a size, that are too large or too many for a commit.
fn require_within_limits<'a>(files: impl Iterator<Item = (&'a str, u64)>) -> Result<()> {
    let mut total = 0;
    for (count, (path, size)) in (1..).zip(files) {
        total = size.saturating_add(total);
        let why = if size > MAX_FILE_BYTES {
            format!("{path} is larger than {} MB", MAX_FILE_BYTES >> 20)
        } else if total > MAX_SOURCE_BYTES {
            format!("its files hold more than {} MB", MAX_SOURCE_BYTES >> 20)
        } else if count > MAX_FILES {
            format!("it has more than {MAX_FILES} files")
        } else {
            continue;
        };
        return Err(HistoryError::TooLarge(why));
    }
    Ok(())
}
