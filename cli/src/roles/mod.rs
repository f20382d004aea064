//! The long-running commands. Each prepares the machine with one thread, gives up root, and then runs its parts.

mod parts;
mod prepared;

use std::{
    io::IsTerminal,
    net::{SocketAddr, TcpListener},
    process::Stdio,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use siesta_agent::models::demo;

use crate::{
    Listen, block_on,
    folders::{Addresses, Folders, TOKEN_FILE},
    services::Embedded,
    settings::{DEFAULT_PORT, Settings},
    shutdown::Shutdown,
};
use parts::Parts;
pub use parts::connect_to_temporal;
use prepared::Prepared;

/// Someone is waiting at the terminal.
const UP_DRAINS_FOR: Duration = Duration::from_secs(10);
/// Long enough for most model calls, so that a rolling restart pays for none twice.
const WORKER_DRAINS_FOR: Duration = Duration::from_secs(120);
const SHORTEST_PUBLIC_TOKEN: usize = 16;
const PUT_AWAY_PATIENCE: Duration = Duration::from_secs(120);

pub fn up(folders: Folders, listen: &Listen, demo: bool, open_browser: bool) -> Result<()> {
    let mut settings = Settings::from_environment()?;
    settings.models.demo = demo;
    let listener = bind(listen, &settings)?;
    let prepared = Prepared::new(folders, settings)?;
    let Prepared { folders, settings, installed, .. } = &prepared;
    let _lock = folders.lock_services()?;
    prepared.require_sandboxes()?;
    block_on(async {
        let shutdown = Shutdown::on_signals(settings.drain_for.unwrap_or(UP_DRAINS_FOR))?;
        let embedded = Embedded::start(folders, installed, settings).await?;
        let ran = run_all(&prepared, &embedded.addresses, listener, &shutdown, open_browser).await;
        folders.withdraw_addresses();
        embedded.stop().await;
        ran
    })
}

async fn run_all(
    prepared: &Prepared,
    embedded: &Addresses,
    listener: TcpListener,
    shutdown: &Shutdown,
    open_browser: bool,
) -> Result<()> {
    let address = listener.local_addr()?;
    let parts = Parts::connect(prepared, embedded, address.port()).await?;
    let token = owner_token(prepared, &parts).await?;
    let runtime = parts.runtime(shutdown);
    let greet = async {
        while !parts.dispatcher.has_worker().await.unwrap_or(false) {
            tokio::time::sleep(Duration::from_millis(40)).await;
        }
        prepared.folders.publish_addresses(&Addresses { url: Some(url_of(address)), ..embedded.clone() })?;
        let link = url::Url::parse_with_params(&format!("{}/signin", url_of(address)), [("token", &token)])?;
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
        parts.serve(listener, shutdown),
        siesta_activities::work(runtime.clone(), shutdown.asked.clone()),
        async { shutdown.asked.run_until_cancelled(greet).await.unwrap_or(Ok(())) },
    );
    shutdown.out_of_time.cancel();
    let put_away = tokio::time::timeout(PUT_AWAY_PATIENCE, runtime.put_all_away()).await.map_err(anyhow::Error::from);
    ran?;
    put_away
        .and_then(|done| Ok(done?))
        .context("a sandbox could not be put away, and is left running for the next start")
}

pub fn api(folders: Folders, listen: &Listen) -> Result<()> {
    let settings = Settings::from_environment()?;
    require_outside_services(&settings)?;
    let listener = bind(listen, &settings)?;
    let prepared = Prepared::new(folders, settings)?;
    block_on(async {
        let shutdown = Shutdown::on_signals(prepared.settings.drain_for.unwrap_or(UP_DRAINS_FOR))?;
        let address = listener.local_addr()?;
        let parts = Parts::connect(&prepared, &Addresses::default(), address.port()).await?;
        owner_token(&prepared, &parts).await?;
        println!("Siesta's API is at {}", url_of(address));
        parts.serve(listener, &shutdown).await
    })
}

pub fn worker(folders: Folders) -> Result<()> {
    let settings = Settings::from_environment()?;
    require_outside_services(&settings)?;
    let prepared = Prepared::new(folders, settings)?;
    prepared.require_sandboxes()?;
    block_on(async {
        let shutdown = Shutdown::on_signals(prepared.settings.drain_for.unwrap_or(WORKER_DRAINS_FOR))?;
        let parts = Parts::connect(&prepared, &Addresses::default(), DEFAULT_PORT).await?;
        println!("Siesta's worker is taking jobs");
        siesta_activities::work(parts.runtime(&shutdown), shutdown.asked.clone()).await
    })
}

pub fn services(folders: Folders) -> Result<()> {
    let prepared = Prepared::new(folders, Settings::from_environment()?)?;
    let Prepared { folders, settings, installed, .. } = &prepared;
    let _lock = folders.lock_services()?;
    block_on(async {
        let shutdown = Shutdown::on_signals(Duration::ZERO)?;
        let embedded = Embedded::start(folders, installed, settings).await?;
        folders.publish_addresses(&embedded.addresses)?;
        let Addresses { database_url, temporal_address, temporal_ui, .. } = &embedded.addresses;
        for (name, value) in [
            ("SIESTA_DATABASE_URL", database_url),
            ("TEMPORAL_ADDRESS", temporal_address),
            ("SIESTA_TEMPORAL_UI", temporal_ui),
        ] {
            value.iter().for_each(|value| println!("export {name}='{value}'"));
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
    Ok(())
}

/// Before anything is installed or started, so that a taken port is reported at once.
fn bind(Listen { host, port }: &Listen, settings: &Settings) -> Result<TcpListener> {
    let listener = TcpListener::bind((host.as_str(), *port)).map_err(|error| match error.kind() {
        std::io::ErrorKind::AddrInUse => {
            anyhow::anyhow!("port {port} is already in use. Stop what has it, or choose another with --port")
        }
        _ => anyhow::anyhow!("cannot listen on {host}, port {port} (--host, --port): {error}"),
    })?;
    let is_guessable = settings.token.as_ref().is_some_and(|token| token.len() < SHORTEST_PUBLIC_TOKEN);
    ensure!(
        !is_guessable || listener.local_addr()?.ip().is_loopback(),
        "SIESTA_TOKEN: other machines can reach {host}, so it needs at least {SHORTEST_PUBLIC_TOKEN} characters"
    );
    Ok(listener)
}

async fn owner_token(prepared: &Prepared, parts: &Parts<'_>) -> Result<String> {
    let token = prepared.settings.token.clone().map_or_else(|| prepared.folders.kept_secret(TOKEN_FILE), Ok)?;
    parts.store.set_first_owner(&token).await?;
    Ok(token)
}

fn url_of(address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        format!("http://127.0.0.1:{}", address.port())
    } else {
        format!("http://{address}")
    }
}

fn greet(Prepared { settings, folders, .. }: &Prepared, link: &str, temporal_ui: Option<&str>, has_saved_model: bool) {
    println!("Siesta is ready. Ctrl-C stops it.\n\n  Sign in      {link}");
    temporal_ui.iter().for_each(|address| println!("  Temporal UI  {address}"));
    println!("  Data         {}", folders.data.display());
    match &settings.models.default {
        Some(model) => println!("  Model        {model}"),
        None if has_saved_model => {}
        None => println!(
            "\nNo model is set up. Add one in the web app, or set SIESTA_MODEL (provider/name) and SIESTA_MODEL_KEY.\n\
             To see Siesta work without one, run the scripted demo:\n\n  siesta build \"{}\"",
            demo::PROMPT
        ),
    }
    if settings.sandboxes.chromium.is_none() {
        println!(
            "\nChromium was not found, so pages are not rendered and a blank one could pass. `siesta doctor` says more."
        );
    }
    println!();
}
