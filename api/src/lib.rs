//! HTTP, the WebSocket and the web UI. It finds out who is calling, hands what they ask for to `commands`, and runs no
//! job.

mod auth;
mod extract;
mod linger;
mod local_site;
mod problem;
mod routes;
mod web;
pub mod wire;

use std::{net::Ipv4Addr, path::PathBuf, sync::Arc};

use axum::{
    Router,
    extract::{DefaultBodyLimit, Request},
    http::{HeaderMap, header, uri::Authority},
    middleware,
};
use siesta_agent::models;
use siesta_commands::{
    Dispatcher, MAX_EDIT_BYTES, ModelAccess, Queue, Repositories, channels::Channels, live::LiveApps, remotes::Remotes,
};
use siesta_gateway::{Gateway, headers::text_of};
use siesta_sandbox::{LOCAL_SITE, PreviewBase, Redactor};
use siesta_store::{Feed, Sealer, SessionRow, Store, UserLimits};
use siesta_telemetry::traces;
use tokio_util::sync::CancellationToken;
use tower_http::trace::TraceLayer;

pub use auth::{Access, oidc::Provider as OidcProvider};
pub use routes::openapi;
pub use siesta_commands::MAX_MESSAGE_BYTES;
pub use web::has_embedded_ui;

/// As base64 it stays under the 5 MB that Anthropic takes.
pub const MAX_IMAGE_BYTES: usize = 3_500_000;
/// Room for the longest edit with every byte escaped.
const MAX_BODY_BYTES: usize = 7 * MAX_EDIT_BYTES;

pub struct Server {
    pub store: Store,
    pub feed: Feed,
    pub queue: Queue,
    pub repositories: Repositories,
    pub dispatcher: Dispatcher,
    pub model_client: models::Client,
    pub models: ModelAccess,
    pub sealer: Sealer,
    pub access: Access,
    pub limits: UserLimits,
    pub remotes: Remotes,
    pub channels: Channels,
    pub previews: PreviewBase,
    pub apps: LiveApps,
    pub max_app_data_bytes: u64,
    /// This machine's address on its own network.
    pub network_address: Option<Ipv4Addr>,
    pub temporal_workflows_url: Option<String>,
    /// No job can run while its disk is full.
    pub data_folder: PathBuf,
    /// Its files are served in place of the UI that is built in.
    pub web_dir: Option<PathBuf>,
    /// It ends the sockets, which a graceful shutdown would otherwise wait on for ever.
    pub stopping: CancellationToken,
}

type Shared = Arc<Server>;

impl Server {
    fn redactor(&self, session: &SessionRow) -> Redactor {
        siesta_commands::redactor(&self.sealer, session)
    }

    /// Whether a request is for `LOCAL_SITE`, the name under which this machine's previews are on the UI's own site.
    fn is_at_local_site(&self, headers: &HeaderMap) -> bool {
        self.previews.is_local() && authority(headers).is_some_and(|to| to.host().eq_ignore_ascii_case(LOCAL_SITE))
    }
}

/// Serve it with `ConnectInfo<SocketAddr>`, by which attempts to sign in are counted.
pub fn router(server: Server, gateway: Gateway) -> Router {
    let server = Arc::new(server);
    let own = routes::router()
        .fallback(web::serve)
        .method_not_allowed_fallback(async || problem::Problem::method_not_allowed())
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(middleware::from_fn_with_state(server.clone(), auth::refuse_other_origins))
        .layer(middleware::from_fn_with_state(server.clone(), web::refuse_other_pages))
        .layer(middleware::from_fn_with_state(server.clone(), local_site::move_browsers))
        .layer(middleware::from_fn_with_state(server.clone(), web::add_security_headers))
        .layer(middleware::map_request(linger::keep_reading))
        .layer(TraceLayer::new_for_http().make_span_with(span_of).on_failure(()))
        .with_state(server);
    // Each layer copies those inside it for every request, which an app's visitors are spared this way.
    Router::new().fallback_service(own).layer(middleware::from_fn_with_state(Arc::new(gateway), siesta_gateway::divert))
}

/// It has the path alone, because a sign-in link has its token in the query.
fn span_of(request: &Request) -> tracing::Span {
    let span = tracing::info_span!("http", method = %request.method(), path = request.uri().path());
    traces::child_of(request.headers().get(traces::HEADER).and_then(|parent| parent.to_str().ok()), span)
}

fn authority(headers: &HeaderMap) -> Option<Authority> {
    text_of(headers, header::HOST)?.parse().ok()
}
