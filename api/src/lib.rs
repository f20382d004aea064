//! HTTP, the WebSocket, the preview proxy and the web UI. It logs what people ask for, and runs no job.

mod auth;
mod extract;
mod git_remote;
mod local_site;
mod preview;
mod problem;
mod routes;
mod site;
mod web;
pub mod wire;

use std::{path::PathBuf, sync::Arc};

use axum::{
    Router,
    extract::{DefaultBodyLimit, Request},
    middleware,
};
use siesta_agent::models::{self, Models};
use siesta_history::History;
use siesta_sandbox::{Host, PreviewBase, Redactor, SandboxProvider};
use siesta_store::{Feed, Sealer, SessionRow, Store, UserLimits};
use siesta_telemetry::traces;
use siesta_workflows::Dispatcher;
use tokio_util::sync::CancellationToken;
use tower_http::trace::TraceLayer;

pub use auth::{Access, oidc::Provider as OidcProvider};
pub use routes::openapi;
pub use web::has_embedded_ui;

pub const MAX_MESSAGE_BYTES: usize = 64 << 10;
/// As base64 it stays under the 5 MB that Anthropic takes.
pub const MAX_IMAGE_BYTES: usize = 3_500_000;
const MAX_EDIT_BYTES: usize = 256 << 10;
/// Room for the longest edit with every byte escaped.
const MAX_BODY_BYTES: usize = 7 * MAX_EDIT_BYTES;

pub struct Server {
    pub store: Store,
    pub feed: Feed,
    pub history: Arc<History>,
    pub sandboxes: Arc<dyn SandboxProvider>,
    pub dispatcher: Dispatcher,
    pub model_client: models::Client,
    pub models: Models,
    pub sealer: Sealer,
    pub access: Access,
    pub limits: UserLimits,
    /// The operator's, which a git URL may name even if they are private.
    pub allowed_hosts: Vec<Host>,
    pub previews: PreviewBase,
    pub temporal_workflows_url: Option<String>,
    /// No job can run while its disk is full.
    pub data_folder: PathBuf,
    /// Served in place of the UI that is built in.
    pub web_dir: Option<PathBuf>,
    /// Ends the sockets, which a graceful shutdown would otherwise wait on for ever.
    pub stopping: CancellationToken,
}

type Shared = Arc<Server>;

impl Server {
    fn redactor(&self, session: &SessionRow) -> Redactor {
        Redactor::new(&session.env.open(&self.sealer), &session.env.open_former(&self.sealer))
    }
}

/// Serve it with `ConnectInfo<SocketAddr>`, by which attempts to sign in are counted.
pub fn router(server: Server) -> Router {
    let server = Arc::new(server);
    routes::router()
        .fallback(web::serve)
        .method_not_allowed_fallback(async || problem::Problem::method_not_allowed())
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(middleware::from_fn_with_state(server.clone(), auth::refuse_other_origins))
        .layer(middleware::from_fn_with_state(server.clone(), web::refuse_other_pages))
        .layer(middleware::from_fn_with_state(server.clone(), local_site::move_browsers))
        .layer(middleware::from_fn_with_state(server.clone(), web::add_security_headers))
        .layer(middleware::from_fn_with_state(server.clone(), preview::divert))
        .layer(TraceLayer::new_for_http().make_span_with(span_of).on_failure(()))
        .with_state(server)
}

/// With the path alone: a sign-in link has its token in the query.
fn span_of(request: &Request) -> tracing::Span {
    let span = tracing::info_span!("http", method = %request.method(), path = request.uri().path());
    traces::child_of(request.headers().get(traces::HEADER).and_then(|parent| parent.to_str().ok()), span)
}
