//! Playwright's own Chromium, for a machine that has none that can run in a sandbox.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};
use serde_json::Value;
use siesta_sandbox::browser;

use super::{Installed, lock, make_executable, run};
use crate::folders::Folders;

/// What Playwright calls the program, on x86-64 and on Arm.
const NAMES: [&str; 2] = ["chrome-headless-shell", "headless_shell"];
const LIBRARIES_ADVICE: &str = "Playwright's Chromium does not start. If it lacks a library, `make chromium` installs \
                                those that it needs, as does `npx playwright install-deps chromium-headless-shell`";

/// The copy that an earlier start fetched, if there is one.
pub fn find(folders: &Folders) -> Option<PathBuf> {
    program_in(&folder(folders))
}

/// Fetches it unless that has been done, and makes sure that it starts. Playwright heeds `PLAYWRIGHT_DOWNLOAD_HOST`.
pub fn ensure(folders: &Folders, installed: &Installed) -> Result<PathBuf> {
    let _installing = lock(folders)?;
    let folder = folder(folders);
    if !folder.exists() {
        eprintln!("This machine has no usable Chromium, so Playwright's is fetched into {}", folder.display());
        let staged = tempfile::tempdir_in(&folders.cache)?;
        let mut install = Command::new(installed.programs.join("bin/node"));
        install.arg(installed.browser_programs.join("node_modules/playwright-core/cli.js"));
        install.args(["install", "--only-shell", "chromium"]).env("PLAYWRIGHT_BROWSERS_PATH", staged.path());
        // Playwright's own test needs apt's names for libraries. Starting the program says the same anywhere.
        install.env("PLAYWRIGHT_SKIP_VALIDATE_HOST_REQUIREMENTS", "1");
        run(&mut install).context("Playwright's Chromium could not be fetched")?;
        make_executable(staged.path())?;
        nix::unistd::sync();
        fs::rename(staged.keep(), &folder)?;
    }
    let program = program_in(&folder).with_context(|| format!("{} holds no Chromium", folder.display()))?;
    try_to_start(&program)?;
    Ok(program)
}

pub fn try_to_start(program: &Path) -> Result<()> {
    run(Command::new(program).arg("--version")).context(LIBRARIES_ADVICE).map(drop)
}

/// Each version of Playwright has a Chromium of its own.
fn folder(folders: &Folders) -> PathBuf {
    let lock = browser::bundle().0.into_iter().find(|file| file.path == "package-lock.json").unwrap_or_default();
    let lock: Value = serde_json::from_slice(&lock.content).unwrap_or_default();
    let version = lock["packages"]["node_modules/playwright-core"]["version"].as_str().unwrap_or_default();
    folders.cache.join(format!("chromium-{version}"))
}

/// Playwright unpacks it two folders down, under names that differ by version and processor.
fn program_in(folder: &Path) -> Option<PathBuf> {
    let children = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let unpacked = children(folder.into()).flat_map(children);
    unpacked.flat_map(|folder| NAMES.map(|name| folder.join(name))).find(|program| program.is_file())
}
