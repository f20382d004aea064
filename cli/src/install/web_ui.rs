//! A first compilation has no Node to build the web UI with, so such a binary builds it at its first start.

use std::{fs, path::PathBuf};

use anyhow::Result;
use sha2::{Digest, Sha256};

use super::{Installed, npm, run};
use crate::folders::Folders;

#[derive(rust_embed::Embed)]
#[folder = "../web"]
#[include = "{src,public}/*"]
#[include = "{index.html,package.json,package-lock.json,tsconfig.json,vite.config.ts}"]
struct Source;

/// Builds the web UI unless the cache has it, and returns the folder to serve.
pub fn build(folders: &Folders, installed: &Installed) -> Result<PathBuf> {
    let files: Vec<_> = Source::iter().filter_map(|path| Some((Source::get(&path)?, path))).collect();
    let hash = files.iter().fold(Sha256::new(), |hash, (file, _)| hash.chain_update(file.metadata.sha256_hash()));
    let built = folders.cache.join(format!("web-{}", hex::encode(&hash.finalize()[..8])));
    let _installing = super::lock(folders)?;
    if built.exists() {
        return Ok(built);
    }
    eprintln!("Building the web UI into {}", built.display());
    let staged = tempfile::tempdir_in(&folders.cache)?;
    for (file, path) in files {
        let path = staged.path().join(&*path);
        if let Some(parent) = path.parent() {
            fs::create_dir_all(parent)?;
        }
        fs::write(path, file.data)?;
    }
    for arguments in [&["ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"][..], &["run", "build"]] {
        run(npm(&installed.programs).args(arguments).current_dir(&staged))?;
    }
    fs::rename(staged.path().join("dist"), &built)?;
    Ok(built)
}

#[cfg(test)]
mod tests {
    use super::Source;

    #[test]
    fn the_embedded_source_has_nested_files_and_those_that_are_served_as_they_are() {
        for path in ["src/main.tsx", "src/log/plan.ts", "public/service-worker.js"] {
            assert!(Source::get(path).is_some(), "{path}");
        }
    }
}
