//! What Siesta installs into its cache: pinned programs, the app template and the browser's programs with their
//! packages, and a copy of itself. Each is named after its content and never changed, so instances of several versions can share the cache.

pub mod chromium;
mod micromamba;
pub mod web_ui;

use std::{
    fs::{self, File},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};
use siesta_sandbox::{Bundle, browser, template};
use url::Url;

use crate::{folders::Folders, platform, privileges};

/// The packages that are installed from conda-forge. A new major version of PostgreSQL needs a migration of users'
/// data folders.
const PROGRAMS: &[&str] = &[
    "postgresql=18.6",
    "temporalio-cli=1.7.0",
    "nodejs=24.16.0",
    #[cfg(target_os = "linux")]
    "bubblewrap=0.11.1",
    // Where there is no build of it, a live app's databases are saved as files, like the rest of its data.
    #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
    "litestream=0.5.10",
];
const COMPLETE: &str = ".complete";

pub struct Installed {
    /// The folder whose `bin/` holds the programs.
    pub programs: PathBuf,
    pub template: PathBuf,
    /// What drives Chromium inside a sandbox.
    pub browser_programs: PathBuf,
    /// This binary, where the user that Siesta runs as can reach it and no rebuild replaces it.
    pub own_copy: PathBuf,
    _own_copy_in_use: File,
}

pub fn programs_folder(folders: &Folders) -> PathBuf {
    folders.cache.join(format!("programs-{}", hex::encode(&Sha256::digest(PROGRAMS.join(" "))[..4])))
}

pub fn has_programs(folders: &Folders) -> bool {
    programs_folder(folders).join(COMPLETE).exists()
}

pub fn ensure(folders: &Folders) -> Result<Installed> {
    let user = privileges::run_user()?;
    let _installing = lock(folders)?;
    let programs = programs_folder(folders);
    if !has_programs(folders) {
        eprintln!("Installing {} from conda-forge into {}", PROGRAMS.join(", "), programs.display());
        micromamba::install(&folders.cache, &programs, PROGRAMS)?;
        // Otherwise a power cut could leave the mark, and not the files that it vouches for.
        nix::unistd::sync();
        File::create(programs.join(COMPLETE))?;
    }
    // An overlay can change only files whose owner the sandbox maps, so each user has a template of their own.
    let owner = user.as_ref().map_or_else(nix::unistd::geteuid, |user| user.uid);
    let install = |name: &str, bundle: Bundle, dev_packages: &str| {
        let folder = folders.cache.join(format!("{name}-{}-{owner}", bundle.fingerprint()));
        if platform::HAS_SANDBOXES && !folder.exists() {
            eprintln!("Installing the {name}'s packages into {}", folder.display());
            let staged = tempfile::tempdir_in(&folders.cache)?;
            bundle.write_to(staged.path())?;
            let mut install = npm(&programs);
            run(install
                .args(["ci", "--ignore-scripts", "--no-audit", "--no-fund", dev_packages])
                .current_dir(&staged))?;
            if let Some(user) = &user {
                privileges::chown_tree(staged.path(), user)?;
            }
            nix::unistd::sync();
            fs::rename(staged.keep(), &folder)?;
        }
        anyhow::Ok(folder)
    };
    let template = install("template", template::bundle(), "--include=dev")?;
    let browser_programs = install("browser", browser::bundle(), "--omit=dev")?;
    let (own_copy, in_use) = copy_self(&folders.cache.join("binaries"))?;
    Ok(Installed { programs, template, browser_programs, own_copy, _own_copy_in_use: in_use })
}

fn lock(folders: &Folders) -> Result<File> {
    let lock = fs::create_dir_all(&folders.cache).and_then(|()| File::create(folders.cache.join("install.lock")));
    let lock = lock.with_context(|| {
        format!("the cache folder {} cannot be written; set SIESTA_CACHE_DIR", folders.cache.display())
    })?;
    lock.lock()?;
    Ok(lock)
}

impl Installed {
    pub fn bubblewrap(&self) -> PathBuf {
        self.programs.join("bin/bwrap")
    }

    /// The registry that this machine's npm is set to use, without any credentials.
    pub fn npm_registry(&self) -> Result<Url> {
        let printed = run(npm(&self.programs).args(["config", "get", "registry"]).current_dir("/"))?;
        let mut registry = Url::parse(printed.trim()).context("npm's `registry` setting is not a URL")?;
        let _ = registry.set_username("");
        let _ = registry.set_password(None);
        Ok(registry)
    }
}

/// Copies this binary into `folder`, and returns the copy with a lock on it. Copies that nobody has locked are removed.
fn copy_self(folder: &Path) -> Result<(PathBuf, File)> {
    let own = platform::own_binary()?;
    let binary = fs::metadata(&own)?;
    let copy = folder.join(format!("siesta-{:x}-{:x}-{:x}", binary.len(), binary.mtime(), binary.mtime_nsec()));
    if !copy.exists() {
        fs::create_dir_all(folder)?;
        for old in fs::read_dir(folder)?.flatten().map(|entry| entry.path()) {
            if File::open(&old).is_ok_and(|file| file.try_lock().is_ok()) {
                fs::remove_file(old)?;
            }
        }
        let staged = folder.join("staged");
        fs::copy(own, &staged)?;
        make_executable(&staged)?;
        File::open(&staged)?.sync_all()?;
        fs::rename(staged, &copy)?;
    }
    let in_use = File::open(&copy)?;
    in_use.lock_shared()?;
    Ok((copy, in_use))
}

fn make_executable(path: &Path) -> std::io::Result<()> {
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755))
}

fn npm(programs: &Path) -> Command {
    let mut npm = Command::new(programs.join("bin/npm"));
    npm.env("PATH", format!("{}:/usr/bin:/bin", programs.join("bin").display()));
    npm
}

/// Runs a command and returns its standard output. If it fails, the error holds what it printed.
pub fn run(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("{program} cannot be started"))?;
    let printed = String::from_utf8_lossy(&output.stdout);
    let said = format!("{printed}{}", String::from_utf8_lossy(&output.stderr));
    ensure!(
        output.status.success(),
        "{program} failed ({}):\n{}",
        output.status,
        siesta_events::clip(said.trim(), 3000)
    );
    Ok(printed.into())
}
