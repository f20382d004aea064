//! The ports that a role listens on.

use std::{
    io,
    net::{SocketAddr, TcpListener},
    time::Duration,
};

use anyhow::{Context, Result, anyhow, ensure};
use axum::{Router, http::header, routing::get, serve::ListenerExt};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use siesta_telemetry::metrics;
use tokio_util::sync::CancellationToken;

use crate::{arguments::Listen, settings::Settings};

const SHORTEST_PUBLIC_TOKEN: usize = 16;
/// How long requests in flight get at a stop. A preview's stream could otherwise hold the stop up for ever.
const REQUESTS_DRAIN_FOR: Duration = Duration::from_secs(3);

/// The API's port, and those of previews that have no subdomains.
pub struct Listeners {
    pub address: SocketAddr,
    all: Vec<TcpListener>,
}

impl Listeners {
    /// Binds every port. Call it before anything is installed or started, so that a taken port is reported at once.
    pub fn bind(Listen { host, port }: &Listen, settings: &Settings) -> Result<Self> {
        // Each socket is an open file, and the usual soft limit is 1,024.
        let _ = getrlimit(Resource::RLIMIT_NOFILE)
            .and_then(|(_, most)| setrlimit(Resource::RLIMIT_NOFILE, most.min(1 << 16), most));
        let mut all = vec![bind(host, *port, "--port")?];
        let address = all[0].local_addr()?;
        let is_guessable = settings.token.as_ref().is_some_and(|token| token.len() < SHORTEST_PUBLIC_TOKEN);
        ensure!(
            !is_guessable || address.ip().is_loopback() && !settings.access.behind_proxy,
            "SIESTA_TOKEN: other machines can reach {host}, so it needs at least {SHORTEST_PUBLIC_TOKEN} characters"
        );
        for port in settings.previews.iter().flat_map(|previews| previews.own_ports()) {
            all.push(bind(host, port, "SIESTA_PREVIEW_PORTS")?);
        }
        Ok(Self { address, all })
    }

    pub async fn serve(self, router: Router, stop: &CancellationToken) -> Result<()> {
        let serve = async |listener| {
            let listener =
                tokio::net::TcpListener::from_std(listener)?.tap_io(|connection| _ = connection.set_nodelay(true));
            let service = router.clone().into_make_service_with_connect_info::<SocketAddr>();
            axum::serve(listener, service).with_graceful_shutdown(stop.clone().cancelled_owned()).await
        };
        let overdue = async {
            stop.cancelled().await;
            tokio::time::sleep(REQUESTS_DRAIN_FOR).await;
        };
        tokio::select! {
            served = futures_util::future::try_join_all(self.all.into_iter().map(serve)) => Ok(served.map(drop)?),
            () = overdue => Ok(()),
        }
    }
}

pub fn bind(host: &str, port: u16, setting: &str) -> Result<TcpListener> {
    let listener = TcpListener::bind((host, port)).map_err(|error| match error.kind() {
        io::ErrorKind::AddrInUse => {
            anyhow!("port {port} is already in use. Stop what has it, or choose another with {setting}")
        }
        _ => anyhow!("cannot listen on {host}, port {port} (--host, {setting}): {error}"),
    })?;
    listener.set_nonblocking(true)?;
    Ok(listener)
}

/// Serves metrics in the background, even during a drain. They need no authentication, so they have their own port.
pub async fn serve_metrics(settings: &Settings) -> Result<()> {
    let Some(address) = settings.metrics_address else { return Ok(()) };
    let listener = tokio::net::TcpListener::bind(address).await.context("SIESTA_METRICS_ADDRESS")?;
    tracing::info!("metrics are at {}/metrics", url_of(listener.local_addr()?));
    let rendered = async || ([(header::CONTENT_TYPE, metrics::CONTENT_TYPE)], metrics::render());
    let router = Router::new().route("/metrics", get(rendered)).route("/livez", get("ok\n"));
    tokio::spawn(axum::serve(listener, router).into_future());
    Ok(())
}

pub fn url_of(address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        format!("http://127.0.0.1:{}", address.port())
    } else {
        format!("http://{address}")
    }
}
