//! The files that a release brings for the data folder. Whatever the app has done with one stands.

use std::{
    fs, io,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Path, PathBuf},
};

use siesta_sandbox::app::SEED_TIME;

use crate::inventory::visit_all;

const JOURNALS: [&str; 3] = ["-wal", "-shm", "-journal"];

/// The paths in `folder`, each after the folder that holds it.
pub fn list(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    visit_all(folder, |_| false, |path, _| paths.push(path.to_owned()))?;
    Ok(paths)
}

pub fn to_bytes(paths: &[PathBuf]) -> Vec<u8> {
    paths.iter().map(|path| path.as_os_str().as_bytes()).collect::<Vec<_>>().join(&0)
}

/// Moves seeds into the data. `former` lists those of the release before, as `to_bytes` does.
pub fn plant(seeds: &Path, data: &Path, former: &[u8]) -> io::Result<()> {
    let is_wanted = |path: &Path| match fs::symlink_metadata(data.join(path)) {
        // A database may have been changed in its journal alone.
        Ok(found) => found.mtime() == SEED_TIME as i64 && !journals_of(&data.join(path)).any(|it| it.exists()),
        Err(_) => !former.split(|byte| *byte == 0).any(|deleted| deleted == path.as_os_str().as_bytes()),
    };
    for path in list(seeds)? {
        let (seed, target) = (seeds.join(&path), data.join(&path));
        let is_journal = JOURNALS.iter().any(|suffix| path.as_os_str().as_bytes().ends_with(suffix.as_bytes()));
        // SQLite would replay a journal into any database that it lies beside, so one goes only with its own.
        if is_journal || !is_wanted(&path) {
            continue;
        }
        if seed.is_dir() && !seed.is_symlink() {
            fs::create_dir_all(target)?;
            continue;
        }
        fs::create_dir_all(target.parent().unwrap_or(data))?;
        fs::rename(&seed, &target)?;
        for (journal, beside) in journals_of(&seed).zip(journals_of(&target)).filter(|(journal, _)| journal.exists()) {
            fs::rename(journal, beside)?;
        }
    }
    Ok(())
}

fn journals_of(database: &Path) -> impl Iterator<Item = PathBuf> {
    JOURNALS.into_iter().map(move |suffix| {
        let mut name = database.as_os_str().to_owned();
        name.push(suffix);
        name.into()
    })
}
