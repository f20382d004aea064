//! The long-running commands. Each prepares the machine with one thread, gives up root, and then runs its parts.

mod call_host;
mod journal;
mod listeners;
mod parts;
mod reserve;
mod sandbox_host;

use std::{
    io::{IsTerminal, Write},
    process::Stdio,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use siesta_agent::models::demo;

use crate::{
    arguments::Listen,
    block_on,
    folders::{Addresses, Folders, TOKEN_FILE},
    prepared::{Needs, Prepared},
    services::Embedded,
    settings::{
        DEFAULT_PORT, Settings,
        sandboxes::{Adapter, Chromium},
    },
    shutdown::Shutdown,
};
pub use call_host::{call_host, own_call_host};
use listeners::{Listeners, serve_metrics, url_of};
use parts::Parts;
pub use parts::connect_to_temporal;
pub use sandbox_host::sandbox_host;

/// This drain is short, as someone is waiting at the terminal.
const UP_DRAINS_FOR: Duration = Duration::from_secs(10);
/// This is long enough for most model calls. In a container, a worker's own call host ends with it.
const WORKER_DRAINS_FOR: Duration = Duration::from_secs(120);
const NOT_SHARED: &str = " is not set. Processes that share no data folder would each make up their own";
const PUT_AWAY_TIMEOUT: Duration = Duration::from_secs(120);

pub fn up(folders: Folders, listen: &Listen, demo: bool, open_browser: bool) -> Result<()> {
    let mut settings = Settings::from_environment()?;
    settings.models.demo = demo;
    let listeners = Listeners::bind(listen, &settings)?;
    let prepared = Prepared::new("up", folders, settings, Needs::Programs)?;
    let Prepared { folders, settings, .. } = &prepared;
    let _lock = folders.lock_services()?;
    prepared.require_sandboxes()?;
    block_on(async {
        let shutdown = Shutdown::on_signals(settings.drain_for.unwrap_or(UP_DRAINS_FOR))?;
        serve_metrics(settings).await?;
        let _reserve = reserve::keep(folders.data.clone());
        let embedded = Embedded::start(&prepared).await?;
        let ran = run_all(&prepared, &embedded.addresses, listeners, &shutdown, open_browser).await;
        folders.withdraw_addresses();
        embedded.stop().await;
        ran?;
        // Ctrl-C may have ended whatever read this output, which is no failure.
        let _ = writeln!(std::io::stdout(), "Siesta has stopped. Its data is in {}", folders.data.display());
        Ok(())
    })
}

async fn run_all(
    prepared: &Prepared,
    embedded: &Addresses,
    listeners: Listeners,
    shutdown: &Shutdown,
    open_browser: bool,
) -> Result<()> {
    let address = listeners.address;
    let parts = Parts::connect(prepared, embedded, address.port()).await?;
    let token = owner_token(prepared, &parts).await?;
    let worker = parts.worker(url_of(address)).await?;
    let announce = async {
        while !parts.dispatcher.has_worker().await.unwrap_or(false) {
            tokio::time::sleep(Duration::from_millis(40)).await;
        }
        prepared.folders.publish_addresses(&Addresses { url: Some(url_of(address)), ..embedded.clone() })?;
        let mut link =
            prepared.settings.access.public_url.clone().map_or_else(|| url_of(address).parse(), Ok)?.join("/signin")?;
        let shown_token = if journal::keeps_standard_output() { "YOUR_TOKEN" } else { &token };
        link.query_pairs_mut().append_pair("token", shown_token);
        if !address.ip().is_loopback() && prepared.settings.previews.is_none() {
            tracing::warn!("previews open only on this machine, until SIESTA_PREVIEW_URL says where others find them");
        }
        if address.ip().is_unspecified() && prepared.settings.access.public_url.is_none() {
            tracing::warn!(
                "this link, and invitations made through it, open only on this machine. Set SIESTA_PUBLIC_URL"
            );
        }
        let has_model = parts.store.user_by_token(&token).await?.is_some_and(|owner| owner.default_model.is_some());
        greet(prepared, link.as_str(), parts.temporal_ui.as_deref(), has_model);
        if open_browser && std::io::stdout().is_terminal() {
            // With no desktop there is nothing to open, and the link is printed in any case.
            let _ = tokio::process::Command::new("xdg-open")
                .arg(link.as_str())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn();
        }
        Ok(())
    };
    let ran = tokio::try_join!(
        parts.serve(listeners, shutdown),
        worker.run(shutdown.asked.clone(), shutdown.out_of_time.clone()),
        async { shutdown.asked.run_until_cancelled(announce).await.unwrap_or(Ok(())) },
    );
    shutdown.out_of_time.cancel();
    let put_away = match tokio::time::timeout(PUT_AWAY_TIMEOUT, worker.put_all_away()).await {
        Ok(done) => done.map_err(anyhow::Error::from),
        Err(elapsed) => Err(anyhow::Error::from(elapsed)),
    };
    ran?;
    put_away.context("a sandbox could not be put away, and is left running for the next start")
}

pub fn api(folders: Folders, listen: &Listen) -> Result<()> {
    let settings = Settings::from_environment()?;
    require_outside_services(&settings)?;
    ensure!(
        settings.token.is_some() || matches!(settings.sandboxes.adapter, Adapter::Local),
        "SIESTA_TOKEN{NOT_SHARED}"
    );
    let listeners = Listeners::bind(listen, &settings)?;
    let prepared = Prepared::new("api", folders, settings, Needs::ProgramsForLocalSandboxes)?;
    block_on(async {
        let shutdown = Shutdown::on_signals(prepared.settings.drain_for.unwrap_or(UP_DRAINS_FOR))?;
        let address = listeners.address;
        let parts = Parts::connect(&prepared, &Addresses::default(), address.port()).await?;
        owner_token(&prepared, &parts).await?;
        serve_metrics(&prepared.settings).await?;
        println!("Siesta's API is at {}", url_of(address));
        parts.serve(listeners, &shutdown).await
    })
}

pub fn worker(folders: Folders) -> Result<()> {
    let settings = Settings::from_environment()?;
    require_outside_services(&settings)?;
    let prepared = Prepared::new("worker", folders, settings, Needs::ProgramsForLocalSandboxes)?;
    prepared.require_sandboxes()?;
    block_on(async {
        let shutdown = Shutdown::on_signals(prepared.settings.drain_for.unwrap_or(WORKER_DRAINS_FOR))?;
        let parts = Parts::connect(&prepared, &Addresses::default(), DEFAULT_PORT).await?;
        serve_metrics(&prepared.settings).await?;
        let worker = parts.worker(format!("http://127.0.0.1:{DEFAULT_PORT}")).await?;
        println!("Siesta's worker is taking jobs");
        worker.run(shutdown.asked.clone(), shutdown.out_of_time.clone()).await
    })
}

pub fn services(folders: Folders) -> Result<()> {
    let prepared = Prepared::new("services", folders, Settings::from_environment()?, Needs::Programs)?;
    let folders = &prepared.folders;
    let _lock = folders.lock_services()?;
    block_on(async {
        let shutdown = Shutdown::on_signals(Duration::ZERO)?;
        let _reserve = reserve::keep(folders.data.clone());
        let embedded = Embedded::start(&prepared).await?;
        folders.publish_addresses(&embedded.addresses)?;
        let Addresses { database_url, temporal_address, temporal_ui, .. } = &embedded.addresses;
        for (name, value) in [
            ("SIESTA_DATABASE_URL", database_url),
            ("TEMPORAL_ADDRESS", temporal_address),
            ("SIESTA_TEMPORAL_UI", temporal_ui),
        ] {
            if let Some(value) = value {
                println!("export {name}='{value}'");
            }
        }
        shutdown.asked.cancelled().await;
        folders.withdraw_addresses();
        embedded.stop().await;
        Ok(())
    })
}

fn require_outside_services(settings: &Settings) -> Result<()> {
    let advice =
        "this role starts no services of its own. `siesta services` runs them, and `siesta up` runs everything";
    ensure!(settings.database_url.is_some(), "SIESTA_DATABASE_URL is not set, and {advice}");
    ensure!(settings.has_outside_temporal, "TEMPORAL_ADDRESS is not set, and {advice}");
    ensure!(
        settings.secret.is_some() || matches!(settings.sandboxes.adapter, Adapter::Local),
        "SIESTA_SECRET{NOT_SHARED}"
    );
    Ok(())
}

async fn owner_token(prepared: &Prepared, parts: &Parts<'_>) -> Result<String> {
    let token = prepared.settings.token.clone().map_or_else(|| prepared.folders.ensure_secret(TOKEN_FILE), Ok)?;
    parts.store.set_first_owner(&token).await?;
    Ok(token)
}

fn greet(Prepared { settings, folders, .. }: &Prepared, link: &str, temporal_ui: Option<&str>, has_saved_model: bool) {
    println!("Siesta is ready. Ctrl-C stops it.\n\n  Sign in      {link}");
    if let Some(address) = temporal_ui {
        println!("  Temporal UI  {address}");
    }
    println!("  Data         {}", folders.data.display());
    match &settings.models.default {
        Some(model) => println!("  Model        {model}"),
        None if has_saved_model => {}
        None => println!(
            "\nNo model is set up. Add one in the web app, or set SIESTA_MODEL (provider/name) and SIESTA_MODEL_KEY.\n\
             To see Siesta work without one, run the scripted demo:\n\n  {program} build \"{}\"   # or: {program} build --demo",
            demo::PROMPT,
            program = std::env::args_os().next().unwrap_or_else(|| "siesta".into()).display()
        ),
    }
    if matches!(settings.sandboxes.adapter, Adapter::Local) {
        match settings.sandboxes.chromium {
            Chromium::At(_) => {}
            Chromium::Off => println!("\nThe browser is turned off, so an app that does not work in one can pass."),
            Chromium::Missing => {
                println!("\nThere is no Chromium, so no app can be verified. `siesta doctor` says more.")
            }
        }
    }
    println!();
}
