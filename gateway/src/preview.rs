//! Passes a visitor's requests on to a session's dev server.

use axum::{
    extract::Request,
    http::{HeaderValue, header},
    response::Response,
};
use hyper_util::rt::TokioIo;
use siesta_sandbox::{PREVIEW_PORT, Sandbox, SandboxError, SandboxName};
use siesta_store::{SessionRow, Store, StoreError};

use crate::{
    Gateway, GatewayError,
    headers::text_of,
    proxy::{self, CHECK_ADDRESS_EVERY},
};

pub async fn forward(gateway: &Gateway, session: SessionRow, mut request: Request) -> Result<Response, GatewayError> {
    let running = session.sandbox.as_ref().ok_or(SandboxError::Gone)?;
    let name = SandboxName::new(session.id, running.generation).at(&running.place);
    // Loading a page is a person's doing. The hot-reload socket of a forgotten tab is not.
    if text_of(request.headers(), header::ACCEPT).is_some_and(|accept| accept.contains("text/html")) {
        gateway.store.mark_active(session.id).await?;
    }
    proxy::prepare_request(gateway, &mut request, None, None).await?;
    // Vite refuses hosts that it does not know.
    if let Ok(host) = HeaderValue::try_from(format!("localhost:{PREVIEW_PORT}")) {
        request.headers_mut().insert(header::HOST, host);
    }

    let withdrawn = || until_withdrawn(gateway.store.clone(), session.preview_key.clone());
    let relay = Sandbox::new(gateway.sandboxes.clone(), name).relay().await?;
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(relay)).await?;
    proxy::spawn_until(connection.with_upgrades(), withdrawn());
    let visitor = hyper::upgrade::on(&mut request);
    let mut response = sender.send_request(request).await?;
    proxy::join_if_upgraded(visitor, &mut response, withdrawn());
    Ok(proxy::confine_response(response, None))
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
