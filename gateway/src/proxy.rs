//! What is done to any request on its way to an app's server, and to the answer on its way back.

use std::{collections::HashSet, sync::Mutex, time::Duration};

use axum::{
    body::Body,
    extract::Request,
    http::{HeaderValue, StatusCode, header},
    response::Response,
};
use hyper::{body::Incoming, upgrade::OnUpgrade};
use hyper_util::rt::TokioIo;
use siesta_store::StoreError;

use crate::{
    Gateway, app_cookies,
    cookies::Transport,
    headers::{OWN_PROCESS, bearer_token, client_address},
    sites::lock,
};

/// How soon a socket or a stream is closed once its address has been withdrawn.
pub const CHECK_ADDRESS_EVERY: Duration = Duration::from_secs(3);

/// Keeps Siesta's credentials from the app, and tells it who is asking. A browser sends those credentials to another
/// port of the same host, and a script may reuse its client. The app's own pass, and are noted in `apps_tokens`.
pub async fn prepare_request(
    gateway: &Gateway,
    request: &mut Request,
    apps_tokens: Option<&Mutex<HashSet<String>>>,
    cookie_tag: Option<&str>,
) -> Result<(), StoreError> {
    let visitor = client_address(request.headers(), request.extensions(), gateway.behind_proxy);
    let headers = request.headers_mut();
    if let Some(token) = bearer_token(headers)
        && !apps_tokens.is_some_and(|known| lock(known).contains(token))
    {
        if gateway.store.user_by_token(token).await?.is_some() {
            headers.remove(header::AUTHORIZATION);
        } else if let Some(known) = apps_tokens {
            lock(known).insert(token.into());
        }
    }
    app_cookies::filter_request(headers, cookie_tag);

    // An app trusts these, so none is left as the visitor wrote it.
    let scheme = if gateway.transport(headers) == Transport::Secure { "https" } else { "http" };
    let visitor = visitor.and_then(|address| HeaderValue::try_from(address.to_string()).ok());
    let forwarded = [
        ("forwarded", None),
        ("x-forwarded-for", visitor.clone()),
        ("x-forwarded-host", headers.get(header::HOST).cloned()),
        ("x-forwarded-proto", Some(HeaderValue::from_static(scheme))),
        ("x-real-ip", visitor),
    ];
    for (name, value) in forwarded {
        match value {
            Some(value) => headers.insert(name, value),
            None => headers.remove(name),
        };
    }
    Ok(())
}

pub fn confine_response(mut response: Response<Incoming>, cookie_tag: Option<&str>) -> Response {
    let headers = response.headers_mut();
    app_cookies::confine_response(headers, cookie_tag);
    headers.extend([OWN_PROCESS]);
    // The address may be the secret, so the app's links to other sites must not carry it.
    headers.entry(header::REFERRER_POLICY).or_insert(HeaderValue::from_static("same-origin"));
    response.map(Body::new)
}

/// If the app has agreed to a WebSocket, this joins its end to the visitor's.
pub fn join_if_upgraded(
    visitor: OnUpgrade,
    response: &mut Response<Incoming>,
    withdrawn: impl Future<Output = ()> + Send + 'static,
) {
    if response.status() != StatusCode::SWITCHING_PROTOCOLS {
        return;
    }
    let app = hyper::upgrade::on(response);
    let joined = async move {
        if let Ok((visitor, app)) = tokio::try_join!(visitor, app) {
            let _ = tokio::io::copy_bidirectional(&mut TokioIo::new(visitor), &mut TokioIo::new(app)).await;
        }
    };
    spawn_until(joined, withdrawn);
}

pub fn spawn_until(connection: impl Future + Send + 'static, withdrawn: impl Future<Output = ()> + Send + 'static) {
    tokio::spawn(async move {
        tokio::select! {
            _ = connection => {}
            () = withdrawn => {}
        }
    });
}
