//! Passes a visitor's requests on to a session's dev server.

use std::time::Duration;

use axum::{
    body::{Body, HttpBody},
    extract::Request,
    http::{HeaderMap, HeaderValue, header},
    response::Response,
};
use hyper_util::rt::TokioIo;
use siesta_sandbox::{Sandbox, SandboxError, SandboxName};
use siesta_store::{SessionRow, Store, StoreError};

use crate::{
    Gateway, GatewayError,
    headers::text_of,
    proxy::{self, CHECK_ADDRESS_EVERY},
};

const REPEAT_AFTER: Duration = Duration::from_millis(300);

pub async fn forward(gateway: &Gateway, session: SessionRow, mut request: Request) -> Result<Response, GatewayError> {
    let running = session.sandbox.as_ref().ok_or(SandboxError::Gone)?;
    let name = SandboxName::new(session.id, running.generation).at(&running.place);
    // Loading a page is a person's doing. The hot-reload socket of a forgotten tab is not.
    if text_of(request.headers(), header::ACCEPT).is_some_and(|accept| accept.contains("text/html")) {
        gateway.store.mark_active(session.id).await?;
    }
    proxy::prepare_request(gateway, &mut request, None, None).await?;

    let sandbox = Sandbox::new(gateway.sandboxes.clone(), name);
    let (head, body) = request.into_parts();
    let repeat = (head.method.is_safe() && body.is_end_stream()).then(|| head.clone());
    let answer = send(gateway, &session, &sandbox, Request::from_parts(head, body)).await;
    let (Err(GatewayError::Http(_)), Some(head)) = (&answer, repeat) else { return answer };
    // A dev server drops what it was answering when it restarts, and a frame would stay on that error.
    tokio::time::sleep(REPEAT_AFTER).await;
    send(gateway, &session, &sandbox, Request::from_parts(head, Body::empty())).await
}

async fn send(
    gateway: &Gateway,
    session: &SessionRow,
    sandbox: &Sandbox,
    mut request: Request,
) -> Result<Response, GatewayError> {
    let withdrawn = || until_withdrawn(gateway.store.clone(), session.preview_key.clone());
    let relay = sandbox.relay().await?;
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(relay)).await?;
    proxy::spawn_until(connection.with_upgrades(), withdrawn());
    let visitor = hyper::upgrade::on(&mut request);
    let mut response = sender.send_request(request).await?;
    proxy::join_if_upgraded(visitor, &mut response, withdrawn());
    allow_framing(response.headers_mut());
    Ok(proxy::confine_response(response, None))
}

/// Siesta's page shows the preview in a frame. A published app keeps these headers.
fn allow_framing(headers: &mut HeaderMap) {
    headers.remove(header::X_FRAME_OPTIONS);
    let policies = headers.get_all(header::CONTENT_SECURITY_POLICY).iter();
    let policies: Vec<_> = policies.filter_map(|policy| Some(policy.to_str().ok()?.to_owned())).collect();
    headers.remove(header::CONTENT_SECURITY_POLICY);
    for policy in policies {
        let is_kept = |directive: &&str| !directive.trim_start().to_ascii_lowercase().starts_with("frame-ancestors");
        if let Ok(policy) = HeaderValue::try_from(policy.split(';').filter(is_kept).collect::<Vec<_>>().join(";")) {
            headers.append(header::CONTENT_SECURITY_POLICY, policy);
        }
    }
}

/// A socket or a stream would otherwise outlast the address that it was opened at, or its owner's account.
async fn until_withdrawn(store: Store, key: String) {
    loop {
        tokio::time::sleep(CHECK_ADDRESS_EVERY).await;
        if matches!(store.session_by_preview_key(&key).await, Err(StoreError::NotFound)) {
            return;
        }
    }
}
