//! Passes a visitor's requests on to a live app, and wakes it first if it sleeps.

use std::{
    error::Error,
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    body::{Body, HttpBody},
    extract::Request,
    http::{Method, StatusCode, header},
    response::Response,
};
use http_body_util::{LengthLimitError, Limited};
use hyper_util::rt::TokioIo;
use siesta_sandbox::{Sandbox, SandboxError, SandboxName, app::AppSandbox};
use siesta_store::{SiteRow, StoreError};

use crate::{
    Gateway, GatewayError, app_cookies, files,
    headers::text_of,
    pool::{Connection, Pool},
    proxy::{self, CHECK_ADDRESS_EVERY},
    sites::{REMEMBERED_FOR, Site},
};

const WAKE_TIMEOUT: Duration = Duration::from_secs(60);
const FIRST_LOOK_AFTER: Duration = Duration::from_millis(10);
const SLOWEST_LOOK: Duration = Duration::from_millis(500);
/// An app that is full still takes this much, so that people can sign in and delete things.
const SMALL_BODY_BYTES: u64 = 16 << 10;

pub async fn forward(
    gateway: &Arc<Gateway>,
    label: &str,
    mut site: Arc<Site>,
    mut request: Request,
) -> Result<Response, GatewayError> {
    let limit = if site.row.is_full { SMALL_BODY_BYTES } else { gateway.max_request_bytes };
    if request.body().size_hint().lower() > limit {
        return Err(too_large(&site.row, limit));
    }
    let accepts_events = text_of(request.headers(), header::ACCEPT).is_some_and(|it| it.contains("text/event-stream"));
    // A release does not wait for a stream, and a `POST` that is answered with events may be a write.
    let wants_events = accepts_events && request.method() == Method::GET;
    let is_stream = wants_events || request.headers().contains_key(header::UPGRADE);
    let chunk = (request.method() == Method::GET && files::may_be_a_chunk(request.uri().path()))
        .then(|| Request::builder().uri(request.uri()).body(()).unwrap_or_default().into_parts().0);
    let tag = gateway.previews.uses_ports().then(|| app_cookies::tag_of(site.row.project));
    proxy::prepare_request(gateway, &mut request, Some(&site.apps_tokens), tag.as_deref()).await?;
    let visitor = is_stream.then(|| hyper::upgrade::on(&mut request));
    let mut request = request.map(|body| Body::new(Limited::new(body, limit as usize)));

    let pool = gateway.caches.pools.of(site.row.project);
    let (mut response, connection) = loop {
        let pooled = if is_stream { None } else { pool.take() };
        let is_new = pooled.is_none();
        let mut connection = match pooled {
            Some(connection) => connection,
            None => match open_in_time(gateway, label, &mut site, &pool, is_stream).await? {
                Some(connection) => connection,
                None => return files::serve(gateway, &site.row, &request.into_parts().0).await,
            },
        };
        match connection.sender.try_send_request(request).await {
            Ok(response) => break (response, connection),
            Err(mut failure) => match failure.take_message() {
                // None of it was sent, so it cannot happen twice.
                Some(unsent) if !is_new => request = unsent,
                _ if is_past_limit(failure.error()) => return Err(too_large(&site.row, limit)),
                _ => return Err(failure.into_error().into()),
            },
        }
    };
    match visitor {
        Some(visitor) => {
            let withdrawn = until_withdrawn(gateway.clone(), label.into(), site.clone());
            proxy::join_if_upgraded(visitor, &mut response, async move {
                withdrawn.await;
                drop(connection.permit);
            });
        }
        None => pool.put_back(connection),
    }

    // An app answers for a file that it lacks with 404, or with its front page.
    let is_page = text_of(response.headers(), header::CONTENT_TYPE).is_some_and(|kind| kind.contains("html"));
    if let Some(chunk) = chunk
        && (response.status() == StatusCode::NOT_FOUND || response.status() == StatusCode::OK && is_page)
        && let Some(former) = files::serve_former(gateway, &site.row, &chunk).await?
    {
        return Ok(former);
    }
    Ok(proxy::confine_response(response, tag.as_deref()))
}

async fn open_in_time(
    gateway: &Arc<Gateway>,
    label: &str,
    site: &mut Arc<Site>,
    pool: &Arc<Pool>,
    is_stream: bool,
) -> Result<Option<Connection>, GatewayError> {
    let opening = tokio::time::timeout(WAKE_TIMEOUT, open(gateway, label, site, pool, is_stream));
    opening.await.unwrap_or_else(|_| Err(unavailable("This app cannot be reached just now. Try again in a moment.")))
}

/// It is `None` if the site has become a static one meanwhile.
async fn open(
    gateway: &Arc<Gateway>,
    label: &str,
    site: &mut Arc<Site>,
    pool: &Arc<Pool>,
    is_stream: bool,
) -> Result<Option<Connection>, GatewayError> {
    let began = Instant::now();
    let permit = pool.room.clone().acquire_owned().await.map_err(|closed| unavailable(&closed.to_string()))?;
    let relay = loop {
        if !site.row.has_server {
            return Ok(None);
        }
        if let Some((generation, place)) = &site.row.sandbox {
            let name = SandboxName::live(site.row.project, *generation).at(place);
            let sandbox = AppSandbox(Sandbox::new(gateway.sandboxes.clone(), name));
            tokio::select! {
                connected = sandbox.connect(is_stream) => match connected {
                    Ok(relay) => break relay,
                    Err(SandboxError::Refused(_)) => return Err(unavailable("This app is down. Its owner can see why.")),
                    Err(_) => {}
                },
                () = until_moved(gateway, label, &site.row) => {}
            }
        }
        if pool.should_ask_to_wake() {
            gateway.store.want_app(site.row.project).await?;
            (gateway.wake)(site.row.project);
        }
        let failed_at = Instant::now();
        tokio::time::sleep((began.elapsed() / 10).clamp(FIRST_LOOK_AFTER, SLOWEST_LOOK)).await;
        let _turn = pool.looking.lock().await;
        *site = gateway.served_site_since(label, failed_at).await?;
    };
    let (sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(relay)).await?;
    let opened = Connection { sender, opened_at: Instant::now(), permit: Arc::new(permit) };
    let permit = opened.permit.clone();
    let withdrawn = until_withdrawn(gateway.clone(), label.into(), site.clone());
    proxy::spawn_until(connection.with_upgrades(), async move {
        withdrawn.await;
        drop(permit);
    });
    pool.close_when_old();
    Ok(Some(opened))
}

/// A visitor who waits at a sandbox's door must not wait on once the site is served from elsewhere, or not at all.
async fn until_moved(gateway: &Gateway, label: &str, before: &SiteRow) {
    loop {
        tokio::time::sleep(REMEMBERED_FOR).await;
        match gateway.served_site(label).await {
            Ok(site) if !site.row.has_server || site.row.sandbox != before.sandbox => return,
            Err(StoreError::NotFound) => return,
            _ => {}
        }
    }
}

/// A socket or a stream would otherwise outlast the address or the password that it was opened with, or go on writing
/// to a sandbox that has been replaced.
async fn until_withdrawn(gateway: Arc<Gateway>, label: String, opened: Arc<Site>) {
    loop {
        tokio::time::sleep(CHECK_ADDRESS_EVERY).await;
        match gateway.served_site(&label).await {
            Ok(site) if site.row.password_hash.is_some() && site.row.password_hash != opened.row.password_hash => {
                return;
            }
            Ok(site) if site.row.sandbox != opened.row.sandbox => return,
            Err(StoreError::NotFound) => return,
            _ => {}
        }
    }
}

fn is_past_limit(error: &(dyn Error + 'static)) -> bool {
    std::iter::successors(Some(error), |error| (*error).source()).any(|cause| cause.is::<LengthLimitError>())
}

fn too_large(site: &SiteRow, limit: u64) -> GatewayError {
    if site.is_full {
        GatewayError::Refused(StatusCode::INSUFFICIENT_STORAGE, "This app has no room for more data.".into())
    } else {
        GatewayError::Refused(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("This is too large: the limit is {} MB.", limit >> 20),
        )
    }
}

fn unavailable(text: &str) -> GatewayError {
    GatewayError::Refused(StatusCode::SERVICE_UNAVAILABLE, text.into())
}
