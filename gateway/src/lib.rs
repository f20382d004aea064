//! All that is served to an app's visitors: its preview, and its published site, which is static files or a live app.
//! Each has an origin of its own. Neither the apps nor their visitors are trusted.

mod app_cookies;
pub mod cookies;
mod files;
pub mod headers;
mod live;
mod password;
mod pool;
mod preview;
mod proxy;
mod sites;

use std::{net::IpAddr, sync::Arc};

use axum::{
    extract::{Request, State},
    http::{HeaderMap, StatusCode, header, uri::Authority},
    middleware::Next,
    response::{IntoResponse, Response},
};
use axum_extra::extract::CookieJar;
use siesta_events::ProjectId;
use siesta_history::{History, HistoryError};
use siesta_sandbox::{Addressed, KEY_PARAMETER, LOCAL_SITE, PreviewBase, SandboxError, SandboxProvider, is_key};
use siesta_store::{Sealer, Store, StoreError};

use crate::{cookies::Transport, headers::text_of, pool::Pools, sites::Sites};

const PUT_AWAY: &str = "This app is put away. Open its project in Siesta, and it comes back at this address.";

pub struct Gateway {
    pub store: Store,
    pub history: Arc<History>,
    pub sandboxes: Arc<dyn SandboxProvider>,
    pub previews: PreviewBase,
    pub sealer: Sealer,
    /// Tells a live app's workflow, without waiting, that someone wants the app.
    pub wake: Box<dyn Fn(ProjectId) + Send + Sync>,
    /// The host of Siesta's own address, if that is known.
    pub own_host: Option<String>,
    /// Whether every request has passed a proxy that appends to `X-Forwarded-For`.
    pub behind_proxy: bool,
    pub max_request_bytes: u64,
    pub caches: Caches,
}

/// What keeps a live app's requests from each costing a query and a new connection.
#[derive(Default)]
pub struct Caches {
    sites: Sites,
    pools: Pools,
}

#[derive(Debug, thiserror::Error)]
enum GatewayError {
    #[error("its files cannot be read just now")]
    History(#[from] HistoryError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
    #[error("its server dropped the request: {0}")]
    Http(#[from] hyper::Error),
    /// The text is for the visitor.
    #[error("{1}")]
    Refused(StatusCode, String),
}

/// Middleware that answers every request for an app, so that none of them reaches Siesta's own routes.
pub async fn divert(State(gateway): State<Arc<Gateway>>, request: Request, next: Next) -> Response {
    let host = text_of(request.headers(), header::HOST).unwrap_or_default().to_ascii_lowercase();
    let label = match gateway.previews.addressed(&host) {
        Some(Addressed::Port(port)) => return gateway.serve_on_port(port, request).await,
        Some(Addressed::Key(key)) => return gateway.serve(key, request).await,
        Some(Addressed::Name(name)) if gateway.own_host.is_some() && gateway.unless_own(&host).is_some() => {
            return gateway.serve(name, request).await;
        }
        Some(Addressed::Name(name)) => gateway.unless_own(&host).map(|_| name.to_owned()),
        None => gateway.unless_own(&host),
    };
    // Siesta may have names that it has not been told of, so a host that no app has is its own.
    if let Some(label) = label
        && gateway.site(&label).await.is_ok_and(|site| site.is_some())
    {
        return gateway.serve(&label, request).await;
    }
    let may_change_a_site = !request.method().is_safe();
    let response = next.run(request).await;
    if may_change_a_site {
        gateway.caches.sites.clear();
    }
    response
}

impl Gateway {
    /// A `Host` without its port, unless it is one that no app can have.
    fn unless_own(&self, host: &str) -> Option<String> {
        let authority = host.parse::<Authority>().ok()?;
        let name = authority.host();
        let is_own = !name.contains('.')
            || name == LOCAL_SITE
            || name.parse::<IpAddr>().is_ok()
            || Some(name) == self.own_host.as_deref();
        (!is_own).then(|| name.into())
    }

    fn transport(&self, headers: &HeaderMap) -> Transport {
        let is_secure = self.previews.is_secure() || headers::was_forwarded_from_https(headers);
        if is_secure { Transport::Secure } else { Transport::Plain }
    }

    /// Apps share ports, so the first request names its app in the query, and a cookie names it from then on.
    async fn serve_on_port(self: &Arc<Self>, port: u16, mut request: Request) -> Response {
        let transport = self.transport(request.headers());
        let named = take_label(&mut request);
        let label = named.clone().or_else(|| cookies::APP.read(request.headers(), transport)).unwrap_or_default();
        let key = if is_key(&label) {
            Some(label.clone())
        } else {
            self.site(&label).await.ok().flatten().map(|site| site.row.address.key.clone())
        };
        if key.is_none_or(|key| self.previews.port_for(&key) != port) {
            return (StatusCode::NOT_FOUND, "Open this app by its whole address.").into_response();
        }
        let cookie = named.map(|label| CookieJar::new().add(cookies::APP.set(request.headers(), transport, label)));
        (cookie, self.serve(&label, request).await).into_response()
    }

    /// `label` is a key, a name or a domain.
    async fn serve(self: &Arc<Self>, label: &str, request: Request) -> Response {
        let (status, text) = match self.route(label, request).await {
            Ok(response) => return response,
            Err(GatewayError::Refused(status, text)) => (status, text),
            Err(GatewayError::Store(StoreError::NotFound)) => (StatusCode::NOT_FOUND, "There is no such app.".into()),
            Err(GatewayError::Store(_)) => {
                (StatusCode::SERVICE_UNAVAILABLE, "Siesta cannot reach its database just now.".into())
            }
            Err(GatewayError::Sandbox(SandboxError::Gone)) => (StatusCode::SERVICE_UNAVAILABLE, PUT_AWAY.into()),
            Err(error) => (StatusCode::BAD_GATEWAY, format!("The app cannot be shown: {error}")),
        };
        (status, [(header::CACHE_CONTROL, "no-store")], text).into_response()
    }

    async fn route(self: &Arc<Self>, label: &str, request: Request) -> Result<Response, GatewayError> {
        if is_key(label) && self.caches.sites.get(label).is_none() {
            match self.store.session_by_preview_key(label).await {
                Err(StoreError::NotFound) => {}
                session => return preview::forward(self, session?, request).await,
            }
        }
        let site = self.served_site(label).await?;
        if !password::lets_in(self, &site.row, request.headers()) {
            return password::ask(self, &site.row, request).await;
        }
        if site.row.has_server {
            live::forward(self, label, site, request).await
        } else {
            files::serve(self, &site.row, &request.into_parts().0).await
        }
    }
}

/// Takes the app's key or name out of the query, which is otherwise the app's own.
fn take_label(request: &mut Request) -> Option<String> {
    let prefix = format!("{KEY_PARAMETER}=");
    let (ours, others): (Vec<_>, Vec<_>) =
        request.uri().query()?.split('&').partition(|pair| pair.starts_with(&prefix));
    let label = ours.first()?[prefix.len()..].to_ascii_lowercase();
    *request.uri_mut() = format!("{}?{}", request.uri().path(), others.join("&")).trim_end_matches('?').parse().ok()?;
    Some(label)
}
