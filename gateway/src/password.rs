//! The page that asks for a site's password, and the cookie that shows it was given.

use std::time::Duration;

use axum::{
    extract::Request,
    http::{HeaderMap, Method, StatusCode, header},
    response::{Html, IntoResponse, Response},
};
use axum_extra::extract::CookieJar;
use siesta_store::{Rate, SiteRow};

use crate::{
    Gateway, GatewayError, cookies,
    headers::{client_address, network_of},
};

const PAGE: &str = include_str!("password.html");
/// The page posts to its own address, so that a visitor goes on to the page that they asked for.
const FIELD: &str = "siesta-password";
const MAX_FORM_BYTES: usize = 16 << 10;
const GUESSES: Rate = Rate { count: 20, within: Duration::from_secs(15 * 60) };

pub fn lets_in(gateway: &Gateway, site: &SiteRow, headers: &HeaderMap) -> bool {
    let Some(hash) = &site.password_hash else { return true };
    let given = cookies::PASSWORD.read(headers, gateway.transport(headers)).unwrap_or_default();
    // What is compared is derived once more, so that the time which that takes says nothing of the cookie.
    let blinded = |cookie: &str| gateway.sealer.derive("comparison", cookie);
    blinded(&given) == blinded(&cookie_for(gateway, hash))
}

pub async fn ask(gateway: &Gateway, site: &SiteRow, request: Request) -> Result<Response, GatewayError> {
    let (request, body) = request.into_parts();
    let form = match request.method {
        Method::POST => axum::body::to_bytes(body, MAX_FORM_BYTES).await.unwrap_or_default(),
        _ => Default::default(),
    };
    let Some((_, password)) = url::form_urlencoded::parse(&form).find(|(name, _)| name == FIELD) else {
        return Ok(page(StatusCode::UNAUTHORIZED, ""));
    };
    let visitor = client_address(&request.headers, &request.extensions, gateway.behind_proxy).map(network_of);
    let key = format!("site {} {visitor:?}", site.project);
    if gateway.store.attempt(&key, GUESSES).await?.is_some() {
        return Ok(page(StatusCode::TOO_MANY_REQUESTS, "There have been too many tries. Wait a quarter of an hour."));
    }
    let hash = gateway.sealer.site_password_hash(site.project, &password);
    if site.password_hash.as_ref() != Some(&hash) {
        return Ok(page(StatusCode::UNAUTHORIZED, "That is not the password."));
    }
    gateway.store.uncount_attempts(&[key]).await?;
    let cookie =
        cookies::PASSWORD.set(&request.headers, gateway.transport(&request.headers), cookie_for(gateway, &hash));
    // A path that begins with two slashes would lead to another site.
    let asked = request.uri.path_and_query().map_or("", |asked| asked.as_str());
    let location = format!("/{}", asked.trim_start_matches(['/', '\\']));
    Ok((StatusCode::SEE_OTHER, CookieJar::new().add(cookie), [(header::LOCATION, location)]).into_response())
}

/// It changes with the password, which shuts out those who gave the old one.
fn cookie_for(gateway: &Gateway, password_hash: &str) -> String {
    gateway.sealer.derive("site cookie", password_hash)
}

fn page(status: StatusCode, problem: &'static str) -> Response {
    (status, [(header::CACHE_CONTROL, "no-store")], Html(PAGE.replace("{problem}", problem))).into_response()
}
