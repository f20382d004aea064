//! Moves a browser from `127.0.0.1` or `localhost` to `siesta.localhost`, where the previews are on the UI's own site
//! and so keep their storage and cookies. Programs are never moved.

use axum::{
    extract::{Request, State},
    http::{HeaderMap, Method, header},
    middleware::Next,
    response::{IntoResponse, Redirect, Response},
};
use axum_extra::extract::CookieJar;
use chrono::Utc;
use serde::{Deserialize, Serialize};
use siesta_gateway::headers::text_of;
use siesta_sandbox::LOCAL_SITE;

use crate::{
    Server, Shared,
    auth::cookies::SIGN_IN,
    authority,
    problem::{ApiResult, Problem},
    web::{SIGN_IN_LINK, is_navigation},
};

const LOOPBACK: &[&str] = &["127.0.0.1", "localhost", "[::1]"];
/// These resolve every name under `localhost`, and keep a `Secure` cookie for it. Safari could not sign in there.
const MOVED_BROWSERS: &[&str] = &["Chrome/", "Firefox/"];
const PROXY_HEADERS: &[&str] = &["forwarded", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto"];
const ARRIVAL: &str = "/signin/moved";
const TICKET_LASTS_SECONDS: i64 = 60;

/// Carries a sign-in to the new name. It travels sealed, in the query.
#[derive(Serialize, Deserialize)]
struct Ticket {
    cookie: String,
    destination: String,
    expires_at: i64,
}

pub async fn move_browsers(State(server): State<Shared>, request: Request, next: Next) -> ApiResult<Response> {
    let headers = request.headers();
    let uri = request.uri();
    if request.method() != Method::GET || !is_navigation(headers) {
        return Ok(next.run(request).await);
    }
    if uri.path() == ARRIVAL && server.is_at_local_site(headers) {
        return arrive(&server, headers, uri.query().unwrap_or_default()).await;
    }
    let Some(origin) = new_origin(&server, headers) else { return Ok(next.run(request).await) };
    let destination = format!("{origin}{}", uri.path_and_query().map_or("/", |path| path.as_str()));
    let Some(cookie) = SIGN_IN.read(&server, headers) else { return Ok(Redirect::to(&destination).into_response()) };

    // A cookie that stayed behind would sign the browser in again after it had signed out.
    let ended = CookieJar::new().add(SIGN_IN.end(&server, headers));
    if uri.path() == SIGN_IN_LINK {
        return Ok((ended, Redirect::to(&destination)).into_response());
    }
    let ticket = Ticket { cookie, destination, expires_at: Utc::now().timestamp() + TICKET_LASTS_SECONDS };
    let sealed = server.sealer.seal(ARRIVAL, &serde_json::to_string(&ticket).map_err(Problem::internal)?);
    Ok((ended, Redirect::to(&format!("{origin}{ARRIVAL}?{}", hex::encode(sealed)))).into_response())
}

/// Where this browser belongs, if it is to be moved.
fn new_origin(server: &Server, headers: &HeaderMap) -> Option<String> {
    let addressed = authority(headers).filter(|to| LOOPBACK.contains(&to.host()))?;
    let browser = text_of(headers, header::USER_AGENT)?;
    // A proxy may name loopback as the host for a browser that is on another machine.
    let may_be_proxied = server.access.behind_proxy
        || PROXY_HEADERS.iter().any(|name| headers.contains_key(*name))
        || server.access.public_url.as_ref().is_some_and(|url| !is_on_this_machine(url));
    if !server.previews.is_local() || may_be_proxied || !MOVED_BROWSERS.iter().any(|name| browser.contains(name)) {
        return None;
    }
    Some(format!("http://{LOCAL_SITE}:{}", addressed.port_u16().unwrap_or(80)))
}

fn is_on_this_machine(url: &url::Url) -> bool {
    url.scheme() == "http" && url.host_str().is_some_and(|host| LOOPBACK.contains(&host) || host == LOCAL_SITE)
}

/// A sign-in that the browser already has here is kept.
async fn arrive(server: &Server, headers: &HeaderMap, sealed: &str) -> ApiResult<Response> {
    let ticket = hex::decode(sealed).ok().and_then(|sealed| server.sealer.open(ARRIVAL, &sealed));
    let Some(ticket) = ticket.and_then(|json| serde_json::from_str::<Ticket>(&json).ok()) else {
        return Ok(Redirect::to("/").into_response());
    };
    let is_signed_in = match SIGN_IN.read(server, headers) {
        Some(cookie) => server.store.user_by_token(&cookie).await?.is_some(),
        None => false,
    };
    let mut cookies = CookieJar::new();
    if !is_signed_in && Utc::now().timestamp() < ticket.expires_at {
        cookies = cookies.add(SIGN_IN.set(server, headers, ticket.cookie));
    }
    Ok((cookies, Redirect::to(&ticket.destination)).into_response())
}
