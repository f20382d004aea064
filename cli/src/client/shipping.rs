//! The commands that bring a project in, set its environment and publish it.

use std::{
    fs::{self, File},
    io::{IsTerminal, Seek, Write},
    os::unix::fs::PermissionsExt,
    path::Path,
    process::ExitCode,
};

use anyhow::{Context, Result, bail, ensure};
use reqwest::Method;
use serde_json::json;
use siesta_api::wire::{Address, EnvNames, Imported, Live, Site, TurnAccepted};
use siesta_events::{JobId, SessionId};
use siesta_history::MAX_IMPORT_BYTES;
use zip::{ZipWriter, write::SimpleFileOptions};

use super::{Client, Progress, Token, connection::has_code, exit_code, plain};

const ACCEPT_HINT: &str = "To go ahead all the same, run `siesta publish` with --accept-loss.";
const OWN_EXCLUDES: &str = ".git/info/exclude";

/// An import leaves these folders out, as tools often fill them past its limit. The web UI's `zipFolder.ts` has the
/// same list.
const CACHES: &[&str] = &["node_modules", ".next", ".nuxt", ".svelte-kit", ".turbo", ".venv", ".vite"];

#[derive(clap::Args)]
pub struct Publish {
    pub session: SessionId,
    /// An id from `siesta commits`, or its start. Left out, the latest checkpoint
    commit: Option<String>,
    /// Serve the release before the current one. A live app's data stays as it is
    #[arg(long, conflicts_with = "commit")]
    rollback: bool,
    /// Go ahead with the release that waits because it would lose live data
    #[arg(long, conflicts_with_all = ["commit", "rollback"])]
    accept_loss: bool,
}

#[derive(clap::Args)]
pub struct Side {
    /// For this side alone, where it counts before a value for both
    #[arg(long, value_parser = ["preview", "live"])]
    only: Option<String>,
}

#[derive(clap::Subcommand)]
pub enum Env {
    /// List the names that have a value
    List { session: SessionId },
    /// Set one, to what standard input holds
    Set {
        session: SessionId,
        name: String,
        #[command(flatten)]
        side: Side,
    },
    /// Remove one
    Unset {
        session: SessionId,
        name: String,
        #[command(flatten)]
        side: Side,
    },
    /// Stop hiding a name's former values, so that they can be written into the code
    Forget { session: SessionId, name: String },
}

impl Client {
    pub async fn import(self, source: &str, name: Option<String>, token: Token) -> Result<ExitCode> {
        let imported: Imported = if source.contains("://") || source.starts_with("git@") {
            let mut wanted = token.fields()?;
            wanted["url"] = json!(source);
            wanted["name"] = json!(name);
            self.transfer(Method::POST, "/api/imports/git", wanted).await?
        } else {
            let path = fs::canonicalize(source).with_context(|| format!("{source} cannot be read"))?;
            let default_name = if path.is_dir() { path.file_name() } else { path.file_stem() };
            let name = name
                .or(default_name.map(|name| siesta_commands::names::fitted(&name.to_string_lossy())))
                .unwrap_or_default();
            ensure!(path.is_dir() || path.metadata()?.len() <= MAX_IMPORT_BYTES as u64, too_large());
            let file = if path.is_dir() { zip_of(&path)? } else { File::open(&path)? };
            let progress = upload_progress(file.metadata()?.len());
            self.upload_file("/api/imports", &name, file, progress).await?
        };
        let mut progress = Progress::on_stdout();
        progress.remark(&format!("Session {}. Installing and checking it.", imported.session_id));
        let (job, _) = self.follow_job(imported.session_id, imported.job_id, Default::default(), &mut progress).await?;
        Ok(exit_code(&job))
    }

    /// Publishes a checkpoint or, with `rollback`, the release before the one that is served.
    pub async fn publish(self, Publish { session, commit, rollback, accept_loss }: Publish) -> Result<ExitCode> {
        let route = self.project_route(session, "site").await?;
        if accept_loss {
            let Live { app } = self.get(&self.project_route(session, "live").await?).await?;
            let held = app.and_then(|app| app.held).context("no release waits")?;
            self.serve_release(&route, held.release_id, true).await?;
        } else if rollback {
            let Site { release_id, releases, .. } = self.get(&route).await?;
            ensure!(release_id.is_some(), "nothing is published, so there is nothing to roll back");
            let earlier = releases.iter().skip_while(|release| Some(release.release_id) != release_id).nth(1);
            let earlier = earlier.context("there is no earlier release than the one that is published")?;
            self.serve_release(&route, earlier.release_id, false).await?;
            eprintln!("Rolled back to commit {}.", earlier.commit_sha);
        } else {
            let commit = match commit {
                Some(id) => Some(self.resolve_commit(session, &id).await?),
                None => None,
            };
            let publish = format!("/api/sessions/{session}/publish");
            let accepted: TurnAccepted = self.call(Method::POST, &publish, json!({"commitSha": commit})).await?;
            let (job, _) = self.follow_accepted(session, &accepted, &mut Progress::on_stderr()).await?;
            if job.has_failed() {
                let Live { app } = self.get(&self.project_route(session, "live").await?).await?;
                if let Some(held) = app.and_then(|app| app.held).filter(|held| held.release_id == accepted.job_id) {
                    eprintln!("{} {ACCEPT_HINT}", plain(&held.losses.join(" ")));
                }
                return Ok(ExitCode::FAILURE);
            }
        }
        println!("{}", self.get::<Site>(&route).await?.url.context("nothing is published")?);
        Ok(ExitCode::SUCCESS)
    }

    async fn serve_release(&self, route: &str, release: JobId, accepts_loss: bool) -> Result<()> {
        let wanted = json!({"releaseId": release, "acceptLoss": accepts_loss});
        match self.transfer::<Site>(Method::PUT, route, wanted).await {
            Err(error) if has_code(&error, "would_lose_data") => bail!("{error} {ACCEPT_HINT}"),
            served => served.map(drop),
        }
    }

    pub async fn unpublish(self, session: SessionId) -> Result<()> {
        self.call::<()>(Method::DELETE, &self.project_route(session, "site").await?, json!({})).await?;
        println!("The app is not published any more.");
        Ok(())
    }

    pub async fn replace_address(self, session: SessionId, site: bool) -> Result<()> {
        let route = if site {
            self.project_route(session, "site/address").await?
        } else {
            format!("/api/sessions/{session}/preview/address")
        };
        println!("{}", self.call::<Address>(Method::POST, &route, json!({})).await?.url);
        Ok(())
    }

    pub async fn env(self, command: Env) -> Result<()> {
        let (Env::List { session }
        | Env::Set { session, .. }
        | Env::Unset { session, .. }
        | Env::Forget { session, .. }) = command;
        let route = self.project_route(session, "env").await?;
        let EnvNames { names, preview_names, live_names, former_names } = self.get(&route).await?;
        let (name, side, value, done) = match command {
            Env::List { .. } => {
                for name in &names {
                    println!("{name}");
                }
                for (side, names) in [("preview", preview_names), ("live", live_names)] {
                    names.iter().for_each(|name| println!("{name} ({side} only)"));
                }
                return Ok(());
            }
            Env::Forget { name, .. } => {
                ensure!(former_names.contains(&name), "{name} has no former value to forget");
                self.call::<EnvNames>(Method::PATCH, &route, json!({"forget": [&name]})).await?;
                println!("The former values of {name} are forgotten.");
                return Ok(());
            }
            Env::Set { name, side, .. } => (name, side.only, Some(read_value("Value")?), "set"),
            Env::Unset { name, side, .. } => (name, side.only, None, "removed"),
        };
        let names = match side.as_deref() {
            None => names,
            Some("live") => live_names,
            Some(_) => preview_names,
        };
        ensure!(value.is_some() || names.contains(&name), "{name} has no value to remove");
        self.call::<EnvNames>(Method::PATCH, &route, json!({"values": {&name: value}, "scope": side})).await?;
        println!("{name} is {done}.");
        Ok(())
    }

    pub(super) async fn project_route(&self, session: SessionId, rest: &str) -> Result<String> {
        Ok(format!("/api/projects/{}/{rest}", self.session(session).await?.project_id))
    }
}

pub(super) fn read_value(prompt: &str) -> Result<String> {
    if std::io::stdin().is_terminal() {
        eprint!("{prompt}: ");
        return Ok(console::Term::stderr().read_secure_line()?);
    }
    let mut bytes = Vec::new();
    std::io::copy(&mut std::io::stdin(), &mut bytes)?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.trim_end_matches(['\r', '\n']).into())
}

/// Prints a line for every ten megabytes that have gone, so a small upload prints none.
fn upload_progress(total: u64) -> impl FnMut(u64) {
    const STEP: u64 = 10 << 20;
    let mut next = STEP;
    move |sent| {
        if sent == total && total >= STEP {
            eprintln!("Sent all {} MB. The server is unpacking it.", total >> 20);
        } else if sent >= next {
            eprintln!("Sent {} of {} MB.", sent >> 20, total >> 20);
            next += STEP;
        }
    }
}

fn too_large() -> String {
    format!("an import may hold at most {} MB, besides node_modules", MAX_IMPORT_BYTES >> 20)
}

/// Zips a folder for import. Its `.git` is included, which is how its history reaches the server.
fn zip_of(folder: &Path) -> Result<File> {
    let mut zip = ZipWriter::new(tempfile::tempfile()?);
    let mut total = 0;
    let is_wanted = |entry: &walkdir::DirEntry| CACHES.iter().all(|cache| entry.file_name() != *cache);
    for entry in walkdir::WalkDir::new(folder).into_iter().filter_entry(is_wanted) {
        let entry = entry?;
        let name = entry.path().strip_prefix(folder)?.to_string_lossy();
        let metadata = entry.metadata()?;
        let options = SimpleFileOptions::default().unix_permissions(metadata.permissions().mode());
        if metadata.is_symlink() {
            zip.add_symlink(name, fs::read_link(entry.path())?.to_string_lossy(), options)?;
        } else if metadata.is_file() && name != OWN_EXCLUDES {
            total += metadata.len();
            // Text shrinks, so the server has the last word on anything near the limit.
            ensure!(total <= 4 * MAX_IMPORT_BYTES as u64, "{}, and this folder is past that at {name}", too_large());
            zip.start_file(name, options)?;
            let mut file =
                File::open(entry.path()).with_context(|| format!("{} cannot be read", entry.path().display()))?;
            std::io::copy(&mut file, &mut zip)?;
        }
    }
    if folder.join(".git").is_dir() {
        // What the owner's global gitignore keeps out of every repository is often private, and the server cannot see
        // it.
        zip.start_file(OWN_EXCLUDES, SimpleFileOptions::default())?;
        for rules in ignore::gitignore::gitconfig_excludes_path().into_iter().chain([folder.join(OWN_EXCLUDES)]) {
            zip.write_all(&fs::read(rules).unwrap_or_default())?;
            zip.write_all(b"\n")?;
        }
    }
    let mut zipped = zip.finish()?;
    ensure!(zipped.metadata()?.len() <= MAX_IMPORT_BYTES as u64, too_large());
    zipped.rewind()?;
    Ok(zipped)
}
