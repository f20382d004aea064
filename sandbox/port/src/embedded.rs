//! A folder that is embedded in the binary, and is installed with its npm packages.

use std::{fs, io, path::Path};

use sha2::{Digest, Sha256};

use crate::proto::{File, FileKind};

pub struct Bundle(pub Vec<File>);

impl Bundle {
    /// Embedding keeps no modes, so the files in `bin/` are the executable ones.
    pub(crate) fn of<Folder: rust_embed::RustEmbed>() -> Self {
        let file = |path: std::borrow::Cow<str>| {
            let content = Folder::get(&path)?.data.into_owned();
            let kind = if path.starts_with("bin/") { FileKind::Executable } else { FileKind::Regular };
            Some(File { path: path.into_owned(), kind: kind.into(), content })
        };
        Self(Folder::iter().filter_map(file).collect())
    }

    /// A hash of the files. It names an installed copy, which is never changed once it is made.
    pub fn fingerprint(&self) -> String {
        let mut hash = Sha256::new();
        for file in &self.0 {
            hash.update(format!("{}\0{}\0", file.path, file.content.len()));
            hash.update(&file.content);
        }
        hex::encode(&hash.finalize()[..8])
    }

    pub fn write_to(&self, folder: &Path) -> io::Result<()> {
        for file in &self.0 {
            let path = folder.join(&file.path);
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::write(&path, &file.content)?;
            if file.kind() == FileKind::Executable {
                fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
            }
        }
        Ok(())
    }
}
