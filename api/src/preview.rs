//! Serves each session's dev server on an origin of its own. Knowing that origin's name is the only permission.

use axum::{
    body::Body,
    extract::{Request, State},
    http::{HeaderMap, HeaderValue, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use hyper_util::rt::TokioIo;
use siesta_sandbox::{PREVIEW_PORT, Sandbox, SandboxError, SandboxName};
use siesta_store::StoreError;

use crate::{
    Server, Shared,
    auth::{COOKIE_PREFIX, bearer_token, text_of},
};

const PUT_AWAY: &str = "This app is put away. Open its project in Siesta, and it comes back at this address.";

#[derive(Debug, thiserror::Error)]
enum Unserved {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
    #[error("the dev server dropped the request: {0}")]
    Http(#[from] hyper::Error),
}

/// A request for a preview never reaches Siesta's own routes.
pub async fn divert(State(server): State<Shared>, request: Request, next: Next) -> Response {
    let key = text_of(request.headers(), header::HOST).and_then(|host| server.previews.key_in(host));
    let Some(key) = key.map(str::to_ascii_lowercase) else { return next.run(request).await };
    let (status, text) = match forward(&server, &key, request).await {
        Ok(response) => return response,
        Err(Unserved::Store(StoreError::NotFound)) => (StatusCode::NOT_FOUND, "There is no such app.".into()),
        Err(Unserved::Store(_)) => {
            (StatusCode::SERVICE_UNAVAILABLE, "Siesta cannot reach its database just now.".into())
        }
        Err(Unserved::Sandbox(SandboxError::Gone)) => (StatusCode::SERVICE_UNAVAILABLE, PUT_AWAY.into()),
        Err(error) => (StatusCode::BAD_GATEWAY, format!("The app cannot be shown: {error}")),
    };
    (status, [(header::CACHE_CONTROL, "no-store")], text).into_response()
}

async fn forward(server: &Server, key: &str, mut request: Request) -> Result<Response, Unserved> {
    let session = server.store.session_by_preview_key(key).await?;
    let name = SandboxName::new(session.id, session.sandbox_generation.ok_or(SandboxError::Gone)?);
    // Loading a page is a person's doing. The hot-reload socket of a forgotten tab is not.
    if text_of(request.headers(), header::ACCEPT).is_some_and(|accept| accept.contains("text/html")) {
        server.store.mark_active(session.id).await?;
    }
    remove_credentials(server, request.headers_mut()).await?;
    // Vite refuses hosts that it does not know.
    request
        .headers_mut()
        .extend(HeaderValue::try_from(format!("localhost:{PREVIEW_PORT}")).ok().map(|host| (header::HOST, host)));

    let relay = Sandbox::new(server.sandboxes.clone(), name).relay().await?;
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(relay)).await?;
    tokio::spawn(connection.with_upgrades());
    let browser = hyper::upgrade::on(&mut request);
    let mut response = sender.send_request(request).await?;
    if response.status() == StatusCode::SWITCHING_PROTOCOLS {
        let dev_server = hyper::upgrade::on(&mut response);
        tokio::spawn(async move {
            if let Ok((browser, dev_server)) = tokio::try_join!(browser, dev_server) {
                let _ = tokio::io::copy_bidirectional(&mut TokioIo::new(browser), &mut TokioIo::new(dev_server)).await;
            }
        });
    }
    // The address is the secret, so the app's links to other sites must not carry it.
    response.headers_mut().entry(header::REFERRER_POLICY).or_insert(HeaderValue::from_static("same-origin"));
    Ok(response.map(Body::new))
}

/// A browser sends none of Siesta's here, but a script that reuses its client might. The app's own pass through.
async fn remove_credentials(server: &Server, headers: &mut HeaderMap) -> Result<(), StoreError> {
    if let Some(token) = bearer_token(headers)
        && server.store.user_by_token(token).await?.is_some()
    {
        headers.remove(header::AUTHORIZATION);
    }
    let cookies = headers.get_all(header::COOKIE).iter().flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
    let kept: Vec<_> =
        cookies.map(<[u8]>::trim_ascii).filter(|cookie| !cookie.starts_with(COOKIE_PREFIX.as_bytes())).collect();
    let kept = HeaderValue::from_bytes(&kept.join(&b"; "[..])).ok().filter(|line| !line.is_empty());
    headers.remove(header::COOKIE);
    headers.extend(kept.map(|line| (header::COOKIE, line)));
    Ok(())
}
