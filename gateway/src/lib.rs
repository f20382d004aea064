//! All that is served to an app's visitors: its preview, and its published site. Each app has an origin of its own,
//! and knowing its address is the only permission. Neither the apps nor their visitors are trusted.

pub mod cookies;
pub mod headers;
mod preview;
mod site;

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    http::{StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use axum_extra::extract::CookieJar;
use siesta_history::{History, HistoryError};
use siesta_sandbox::{Addressed, KEY_PARAMETER, PreviewBase, SandboxError, SandboxProvider, is_key};
use siesta_store::{Store, StoreError};

use crate::{cookies::Transport, headers::text_of};

const PUT_AWAY: &str = "This app is put away. Open its project in Siesta, and it comes back at this address.";

pub struct Gateway {
    pub store: Store,
    pub history: Arc<History>,
    pub sandboxes: Arc<dyn SandboxProvider>,
    pub previews: PreviewBase,
}

#[derive(Debug, thiserror::Error)]
enum GatewayError {
    #[error("its files cannot be read just now")]
    History(#[from] HistoryError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
    #[error("the dev server dropped the request: {0}")]
    Http(#[from] hyper::Error),
}

/// Middleware that answers every request for an app, so that none of them reaches Siesta's own routes.
pub async fn divert(State(gateway): State<Arc<Gateway>>, request: Request, next: Next) -> Response {
    match text_of(request.headers(), header::HOST).and_then(|host| gateway.previews.addressed(host)) {
        None => next.run(request).await,
        Some(Addressed::Key(key)) => gateway.serve(&key.to_ascii_lowercase(), request).await,
        Some(Addressed::Port(port)) => gateway.serve_on_port(port, request).await,
    }
}

impl Gateway {
    /// Apps share ports, so the first request names its app in the query, and a cookie names it from then on.
    async fn serve_on_port(&self, port: u16, mut request: Request) -> Response {
        let is_secure = self.previews.is_secure() || headers::was_forwarded_from_https(request.headers());
        let transport = if is_secure { Transport::Secure } else { Transport::Plain };
        let named = take_key(&mut request);
        let key = named.clone().or_else(|| cookies::APP.read(request.headers(), transport));
        let Some(key) = key.filter(|key| is_key(key) && self.previews.port_for(key) == port) else {
            return (StatusCode::NOT_FOUND, "Open this app by its whole address.").into_response();
        };
        let cookie = named.map(|key| CookieJar::new().add(cookies::APP.set(request.headers(), transport, key)));
        (cookie, self.serve(&key, request).await).into_response()
    }

    async fn serve(&self, key: &str, request: Request) -> Response {
        let served = match self.store.session_by_preview_key(key).await {
            Ok(session) => preview::forward(self, session, request).await,
            Err(StoreError::NotFound) => site::serve(self, key, request.into_parts().0).await,
            Err(error) => Err(error.into()),
        };
        let (status, text) = match served {
            Ok(response) => return response,
            Err(GatewayError::Store(StoreError::NotFound)) => (StatusCode::NOT_FOUND, "There is no such app.".into()),
            Err(GatewayError::Store(_)) => {
                (StatusCode::SERVICE_UNAVAILABLE, "Siesta cannot reach its database just now.".into())
            }
            Err(GatewayError::Sandbox(SandboxError::Gone)) => (StatusCode::SERVICE_UNAVAILABLE, PUT_AWAY.into()),
            Err(error) => (StatusCode::BAD_GATEWAY, format!("The app cannot be shown: {error}")),
        };
        (status, [(header::CACHE_CONTROL, "no-store")], text).into_response()
    }
}

/// Takes the app's key out of the query, which is otherwise the app's own.
fn take_key(request: &mut Request) -> Option<String> {
    let prefix = format!("{KEY_PARAMETER}=");
    let (ours, others): (Vec<_>, Vec<_>) =
        request.uri().query()?.split('&').partition(|pair| pair.starts_with(&prefix));
    let key = ours.first()?[prefix.len()..].to_owned();
    *request.uri_mut() = format!("{}?{}", request.uri().path(), others.join("&")).trim_end_matches('?').parse().ok()?;
    Some(key)
}
