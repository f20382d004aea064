//! The app that every project starts as, embedded in the binary.

use std::{fs, io, path::Path};

use sha2::{Digest, Sha256};

use crate::proto::{File, FileKind};

/// An empty file in the workspace of a sandbox that was restarted without the template that it had been made on.
pub const MISSING_MARKER: &str = "node_modules/.template-missing";

#[derive(rust_embed::Embed)]
#[folder = "../template"]
#[exclude = "node_modules/*"]
#[exclude = "dist/*"]
struct Embedded;

pub fn files() -> Vec<File> {
    let file = |path: std::borrow::Cow<str>| {
        let content = Embedded::get(&path)?.data.into_owned();
        Some(File { path: path.into_owned(), kind: FileKind::Regular.into(), content })
    };
    Embedded::iter().filter_map(file).collect()
}

/// A hash of the template. It names an installed copy, which is never changed once it is made.
pub fn fingerprint() -> String {
    let mut hash = Sha256::new();
    for file in files() {
        hash.update(format!("{}\0{}\0", file.path, file.content.len()));
        hash.update(&file.content);
    }
    hex::encode(&hash.finalize()[..8])
}

pub fn write_to(folder: &Path) -> io::Result<()> {
    files().into_iter().try_for_each(|file| {
        let path = folder.join(file.path);
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(path, file.content)
    })
}
