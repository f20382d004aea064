//! Serves each app, from its dev server or as published, on an origin of its own. Knowing its address is the only permission.

use std::time::Duration;

use axum::{
    body::Body,
    extract::{Request, State},
    http::{HeaderMap, HeaderValue, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use axum_extra::extract::CookieJar;
use hyper_util::rt::TokioIo;
use siesta_sandbox::{Addressed, KEY_PARAMETER, PREVIEW_PORT, Sandbox, SandboxError, SandboxName, is_key};
use siesta_store::{SessionRow, StoreError};

use crate::{
    Server, Shared,
    auth::{bearer_token, cookies, text_of},
    site, web,
};

const PUT_AWAY: &str = "This app is put away. Open its project in Siesta, and it comes back at this address.";
const CHECK_KEY_EVERY: Duration = Duration::from_secs(3);

#[derive(Debug, thiserror::Error)]
pub enum Unserved {
    #[error("its files cannot be read just now")]
    History(#[from] siesta_history::HistoryError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
    #[error("the dev server dropped the request: {0}")]
    Http(#[from] hyper::Error),
}

/// A request for a preview never reaches Siesta's own routes.
pub async fn divert(State(server): State<Shared>, mut request: Request, next: Next) -> Response {
    match text_of(request.headers(), header::HOST).and_then(|host| server.previews.addressed(host)) {
        None => next.run(request).await,
        Some(Addressed::Key(key)) => serve(&server, &key.to_ascii_lowercase(), request).await,
        Some(Addressed::Port(port)) => {
            let named = take_key(&mut request);
            let key = named.clone().or_else(|| cookies::APP.read(&server, request.headers()));
            let Some(key) = key.filter(|key| is_key(key) && server.previews.port_for(key) == port) else {
                return (StatusCode::NOT_FOUND, "Open this app by its whole address.").into_response();
            };
            let cookie = named.map(|key| CookieJar::new().add(cookies::APP.set(&server, request.headers(), key)));
            (cookie, serve(&server, &key, request).await).into_response()
        }
    }
}

/// Removes it from the query, which is otherwise the app's.
fn take_key(request: &mut Request) -> Option<String> {
    let prefix = format!("{KEY_PARAMETER}=");
    let (ours, others): (Vec<_>, Vec<_>) =
        request.uri().query()?.split('&').partition(|pair| pair.starts_with(&prefix));
    let key = ours.first()?[prefix.len()..].to_owned();
    *request.uri_mut() = format!("{}?{}", request.uri().path(), others.join("&")).trim_end_matches('?').parse().ok()?;
    Some(key)
}

async fn serve(server: &Server, key: &str, request: Request) -> Response {
    let served = match server.store.session_by_preview_key(key).await {
        Ok(session) => forward(server, session, request).await,
        Err(StoreError::NotFound) => site::serve(server, key, request.into_parts().0).await,
        Err(error) => Err(error.into()),
    };
    let (status, text) = match served {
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

async fn forward(server: &Server, session: SessionRow, mut request: Request) -> Result<Response, Unserved> {
    let (generation, place) = session.sandbox.clone().ok_or(SandboxError::Gone)?;
    let name = SandboxName::new(session.id, generation).at(place);
    // Loading a page is a person's doing. The hot-reload socket of a forgotten tab is not.
    if text_of(request.headers(), header::ACCEPT).is_some_and(|accept| accept.contains("text/html")) {
        server.store.mark_active(session.id).await?;
    }
    remove_credentials(server, request.headers_mut()).await?;
    // Vite refuses hosts that it does not know.
    if let Ok(host) = HeaderValue::try_from(format!("localhost:{PREVIEW_PORT}")) {
        request.headers_mut().insert(header::HOST, host);
    }

    let relay = Sandbox::new(server.sandboxes.clone(), name).relay().await?;
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(relay)).await?;
    spawn_until_withdrawn(server, &session, connection.with_upgrades());
    let browser = hyper::upgrade::on(&mut request);
    let mut response = sender.send_request(request).await?;
    if response.status() == StatusCode::SWITCHING_PROTOCOLS {
        let dev_server = hyper::upgrade::on(&mut response);
        spawn_until_withdrawn(server, &session, async move {
            if let Ok((browser, dev_server)) = tokio::try_join!(browser, dev_server) {
                let _ = tokio::io::copy_bidirectional(&mut TokioIo::new(browser), &mut TokioIo::new(dev_server)).await;
            }
        });
    }
    confine_cookies(response.headers_mut());
    response.headers_mut().extend([web::OWN_PROCESS]);
    // The address is the secret, so the app's links to other sites must not carry it.
    response.headers_mut().entry(header::REFERRER_POLICY).or_insert(HeaderValue::from_static("same-origin"));
    Ok(response.map(Body::new))
}

/// A socket or a stream would otherwise outlast the address that it was opened at, or its owner's account.
fn spawn_until_withdrawn(server: &Server, session: &SessionRow, connection: impl Future + Send + 'static) {
    let (store, key) = (server.store.clone(), session.preview_key.clone());
    let withdrawn = async move {
        loop {
            tokio::time::sleep(CHECK_KEY_EVERY).await;
            if matches!(store.session_by_preview_key(&key).await, Err(StoreError::NotFound)) {
                return;
            }
        }
    };
    tokio::spawn(async move {
        tokio::select! {
            _ = connection => {}
            () = withdrawn => {}
        }
    });
}

/// Keeps an app's response from touching the cookies of Siesta and of other apps, which are on the same site.
fn confine_cookies(headers: &mut HeaderMap) {
    // A browser does not keep one port's cookies from another's.
    let set = headers.get_all(header::SET_COOKIE).iter().filter(|cookie| !cookies::is_own(cookie.as_bytes()));
    let set: Vec<_> = set.filter_map(without_domain).collect();
    headers.remove(header::SET_COOKIE);
    for cookie in set {
        headers.append(header::SET_COOKIE, cookie);
    }
    // Its "cookies" means the whole site's, whereas "storage" and "cache" mean the origin's.
    let asked = headers.get_all("clear-site-data").iter().filter_map(|line| line.to_str().ok()).collect::<String>();
    let kinds = [r#""storage""#, r#""cache""#].into_iter().filter(|kind| asked.contains(kind) || asked.contains('*'));
    headers.remove("clear-site-data");
    for kind in kinds {
        headers.append("clear-site-data", HeaderValue::from_static(kind));
    }
}

fn without_domain(cookie: &HeaderValue) -> Option<HeaderValue> {
    let is_domain = |attribute: &[u8]| {
        attribute
            .split(|byte| *byte == b'=')
            .next()
            .is_some_and(|name| name.trim_ascii().eq_ignore_ascii_case(b"domain"))
    };
    let mut parts = cookie.as_bytes().split(|byte| *byte == b';');
    let mut kept = vec![parts.next()?];
    kept.extend(parts.filter(|attribute| !is_domain(attribute)));
    HeaderValue::from_bytes(&kept.join(&b';')).ok()
}

/// A browser sends Siesta's to another port of the same host, and a script may reuse its client. The app's own pass.
async fn remove_credentials(server: &Server, headers: &mut HeaderMap) -> Result<(), StoreError> {
    if let Some(token) = bearer_token(headers)
        && server.store.user_by_token(token).await?.is_some()
    {
        headers.remove(header::AUTHORIZATION);
    }
    let kept: Vec<_> = cookies::sent(headers).filter(|cookie| !cookies::is_own(cookie)).collect();
    let kept = HeaderValue::from_bytes(&kept.join(&b"; "[..])).ok().filter(|line| !line.is_empty());
    headers.remove(header::COOKIE);
    headers.extend(kept.map(|line| (header::COOKIE, line)));
    Ok(())
}
