//! Says what is missing or misconfigured, and how to mend it. It installs nothing and starts nothing.

use std::{path::Path, process::ExitCode, time::Duration};

use anyhow::Result;
use console::style;
use nix::unistd::{AccessFlags, access};
use siesta_sandbox_remote::{HostPool, SharedSecret};

use crate::{
    block_on,
    client::{self, Client},
    folders::Folders,
    install, platform, roles,
    settings::{
        Settings,
        sandboxes::{Adapter, Chromium},
    },
};

const PROBE_TIMEOUT: Duration = Duration::from_secs(5);
const LEAST_FREE_BYTES: u128 = 2 << 30;

enum Finding {
    Good(String),
    /// Siesta runs, but less well.
    Note(String),
    Problem(String),
}

use Finding::{Good, Note, Problem};

pub fn examine(folders: Folders) -> Result<ExitCode> {
    let settings = Settings::from_environment();
    let mut findings = vec![("data folder", folder(&folders.data)), ("cache folder", folder(&folders.cache))];
    let programs = if install::has_programs(&folders) {
        Good("Postgres, Temporal, Node and bubblewrap are installed".into())
    } else {
        Note(
            "not installed yet. `siesta up` or `siesta setup` fetches them, and must reach conda-forge, and github.com \
             too unless `micromamba` is on PATH"
                .into(),
        )
    };
    findings.push(("programs", programs));
    let has_remote_sandboxes =
        settings.as_ref().is_ok_and(|settings| !matches!(settings.sandboxes.adapter, Adapter::Local));
    if !has_remote_sandboxes {
        findings.push(("sandbox", sandbox(&folders)));
    }
    match &settings {
        Ok(settings) => findings.extend(block_on(async { Ok(configured(&folders, settings).await) })?),
        Err(error) => findings.push(("settings", Problem(format!("{error:#}")))),
    }
    findings.push(("server", block_on(async { Ok(server(&folders).await) })?));
    for (subject, finding) in &findings {
        let (mark, text) = match finding {
            Good(text) => (style("ok     ").green(), text),
            Note(text) => (style("note   ").yellow(), text),
            Problem(text) => (style("problem").red(), text),
        };
        println!("{mark}  {subject}: {text}");
    }
    let is_healthy = !findings.iter().any(|(_, finding)| matches!(finding, Problem(_)));
    Ok(if is_healthy { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn folder(path: &Path) -> Finding {
    let existing = path.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(path);
    let free = nix::sys::statvfs::statvfs(existing)
        .map(|disk| u128::from(disk.blocks_available()) * u128::from(disk.fragment_size()));
    if !existing.is_dir() || access(existing, AccessFlags::W_OK).is_err() {
        Problem(format!(
            "{} is not a folder that you can write. Choose another with --data-dir or SIESTA_CACHE_DIR",
            existing.display()
        ))
    } else if free.is_ok_and(|free| free < LEAST_FREE_BYTES) {
        Note(format!("{} has under {} GB free", path.display(), LEAST_FREE_BYTES >> 30))
    } else {
        Good(path.display().to_string())
    }
}

/// Asks whether a server is ready. That none is counts only as a note, as the doctor is also run before a start.
async fn server(folders: &Folders) -> Finding {
    if folders.addresses().and_then(|addresses| addresses.url).is_none() {
        return Note("none is running on this data folder".into());
    }
    let ready = async { anyhow::Ok(format!("ready at {}", Client::new(folders)?.ready_at(PROBE_TIMEOUT).await?)) };
    ready.await.map_or_else(|error| Note(client::plain(&format!("{error:#}"))), Good)
}

/// Tries to make a sandbox's namespaces as the user that Siesta runs as, who may be refused where root is not.
fn sandbox(folders: &Folders) -> Finding {
    if !install::has_programs(folders) {
        return match platform::closed_switch() {
            Some(advice) => Problem(advice),
            None => Note("no kernel switch forbids it. It is tried once bubblewrap is installed".into()),
        };
    }
    if let Err(error) = platform::drop_root(&[&folders.cache]) {
        return Problem(format!("{error:#}"));
    }
    match platform::check_namespaces(&install::programs_folder(folders).join("bin/bwrap")) {
        Ok(()) => Good("user namespaces work".into()),
        Err(said) => Problem(platform::explain_namespaces(&said)),
    }
}

async fn configured(folders: &Folders, settings: &Settings) -> Vec<(&'static str, Finding)> {
    siesta_agent::models::use_ring_for_tls();
    let chromium = match (&settings.sandboxes.chromium, install::chromium::find(folders)) {
        (Chromium::At(path), _) => Good(path.display().to_string()),
        (Chromium::Off, _) => Note("turned off, so an app that does not work in a browser can pass its checks".into()),
        (Chromium::Missing, Some(path)) => match install::chromium::try_to_start(&path) {
            Ok(()) => Good(format!("Playwright's, at {}", path.display())),
            Err(error) => Problem(format!("{error:#}")),
        },
        (Chromium::Missing, None) => Note(
            "not found, so `siesta up` fetches Playwright's. Until it has, no app can be verified. To use another, set \
             SIESTA_CHROMIUM (a snap will not do)"
                .into(),
        ),
    };
    let model = match &settings.models.default {
        Some(model) => Good(model.to_string()),
        None => Note(
            "SIESTA_MODEL is not set in this shell, so a server started here uses the one saved in the web app. If there \
             is none, add one there, or set it and SIESTA_MODEL_KEY".into()),
    };
    let mut findings = vec![("settings", Good("valid".into())), ("model", model)];
    match &settings.sandboxes.adapter {
        Adapter::Local => findings.push(("Chromium", chromium)),
        Adapter::E2b { template, .. } => {
            findings.push(("sandbox", Good(format!("at E2B, from the template {template}"))))
        }
        Adapter::Hosts { names, secret } => {
            let hosts = HostPool::start(names.clone(), SharedSecret::new(secret)).await.troubles();
            if hosts.is_empty() {
                findings.push(("sandbox host", Problem("no name in SIESTA_SANDBOX_HOSTS resolves".into())));
            }
            for (address, trouble) in hosts {
                let finding = trouble.map_or(Good(address.to_string()), |why| Problem(format!("{address}: {why}")));
                findings.push(("sandbox host", finding));
            }
        }
    }
    let answer = |answers: bool, name| {
        if answers { Good("it answers".into()) } else { Problem(format!("it does not answer. Check {name}")) }
    };
    if let Some(url) = &settings.database_url {
        let answers = tokio::time::timeout(PROBE_TIMEOUT, siesta_store::Store::answers(url)).await.unwrap_or(false);
        findings.push(("Postgres", answer(answers, "SIESTA_DATABASE_URL")));
    }
    if settings.has_outside_temporal {
        let answers = matches!(tokio::time::timeout(PROBE_TIMEOUT, roles::connect_to_temporal()).await, Ok(Ok(_)));
        findings.push(("Temporal", answer(answers, "TEMPORAL_ADDRESS")));
    }
    findings
}
