//! Passes a visitor's requests on to a session's dev server.

use std::time::Duration;

use axum::{
    body::Body,
    extract::Request,
    http::{HeaderMap, HeaderValue, StatusCode, header},
    response::Response,
};
use hyper_util::rt::TokioIo;
use siesta_sandbox::{PREVIEW_PORT, Sandbox, SandboxError, SandboxName};
use siesta_store::{SessionRow, StoreError};

use crate::{
    Gateway, GatewayError, cookies,
    headers::{OWN_PROCESS, bearer_token, text_of},
};

const CHECK_KEY_EVERY: Duration = Duration::from_secs(3);

pub async fn forward(gateway: &Gateway, session: SessionRow, mut request: Request) -> Result<Response, GatewayError> {
    let running = session.sandbox.as_ref().ok_or(SandboxError::Gone)?;
    let name = SandboxName::new(session.id, running.generation).at(&running.place);
    // Loading a page is a person's doing. The hot-reload socket of a forgotten tab is not.
    if text_of(request.headers(), header::ACCEPT).is_some_and(|accept| accept.contains("text/html")) {
        gateway.store.mark_active(session.id).await?;
    }
    remove_credentials(gateway, request.headers_mut()).await?;
    // Vite refuses hosts that it does not know.
    if let Ok(host) = HeaderValue::try_from(format!("localhost:{PREVIEW_PORT}")) {
        request.headers_mut().insert(header::HOST, host);
    }

    let relay = Sandbox::new(gateway.sandboxes.clone(), name).relay().await?;
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(relay)).await?;
    spawn_until_withdrawn(gateway, &session, connection.with_upgrades());
    let browser = hyper::upgrade::on(&mut request);
    let mut response = sender.send_request(request).await?;
    if response.status() == StatusCode::SWITCHING_PROTOCOLS {
        let dev_server = hyper::upgrade::on(&mut response);
        spawn_until_withdrawn(gateway, &session, async move {
            if let Ok((browser, dev_server)) = tokio::try_join!(browser, dev_server) {
                let _ = tokio::io::copy_bidirectional(&mut TokioIo::new(browser), &mut TokioIo::new(dev_server)).await;
            }
        });
    }
    confine_cookies(response.headers_mut());
    response.headers_mut().extend([OWN_PROCESS]);
    // The address is the secret, so the app's links to other sites must not carry it.
    response.headers_mut().entry(header::REFERRER_POLICY).or_insert(HeaderValue::from_static("same-origin"));
    Ok(response.map(Body::new))
}

/// A socket or a stream would otherwise outlast the address that it was opened at, or its owner's account.
fn spawn_until_withdrawn(gateway: &Gateway, session: &SessionRow, connection: impl Future + Send + 'static) {
    let store = gateway.store.clone();
    let key = session.preview_key.clone();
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

/// Keeps Siesta's credentials from the app. A browser sends them to another port of the same host, and a script may
/// reuse its client. The app's own credentials pass.
async fn remove_credentials(gateway: &Gateway, headers: &mut HeaderMap) -> Result<(), StoreError> {
    if let Some(token) = bearer_token(headers)
        && gateway.store.user_by_token(token).await?.is_some()
    {
        headers.remove(header::AUTHORIZATION);
    }
    let kept: Vec<_> = cookies::sent(headers).filter(|cookie| !cookies::is_own(cookie)).collect();
    let kept = HeaderValue::from_bytes(&kept.join(&b"; "[..])).ok().filter(|line| !line.is_empty());
    headers.remove(header::COOKIE);
    headers.extend(kept.map(|line| (header::COOKIE, line)));
    Ok(())
}
