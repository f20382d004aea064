//! Who is calling, and whether their browser was tricked into it.

use std::time::Duration;

use axum::{
    extract::{FromRequestParts, Request},
    http::{HeaderMap, HeaderName, StatusCode, header, request::Parts},
    middleware::Next,
    response::Response,
};
use axum_extra::extract::cookie::{Cookie, CookieJar, SameSite};
use siesta_store::User;

use crate::{
    Shared,
    problem::{Problem, Reply},
};

pub const COOKIE_PREFIX: &str = "siesta_";
pub const COOKIE_LASTS: Duration = Duration::from_secs(90 * 24 * 3600);

pub struct Caller(pub User);

impl FromRequestParts<Shared> for Caller {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, server: &Shared) -> Reply<Self> {
        let token = bearer_token(&parts.headers).map(str::to_owned).or_else(|| cookie_token(&parts.headers));
        let token = token.ok_or_else(|| {
            let detail = "Send `Authorization: Bearer TOKEN`, or open the sign-in link that `siesta up` prints.";
            Problem::new(StatusCode::UNAUTHORIZED, "unauthenticated", detail)
        })?;
        server.store.user_by_token(&token).await?.map(Self).ok_or_else(wrong_token)
    }
}

pub fn wrong_token() -> Problem {
    Problem::new(
        StatusCode::UNAUTHORIZED,
        "unauthenticated",
        "That token is not this server's. `siesta up` prints the right one.",
    )
}

pub fn text_of(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

pub fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = text_of(headers, header::AUTHORIZATION)?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

pub fn cookie_token(headers: &HeaderMap) -> Option<String> {
    CookieJar::from_headers(headers).get(&cookie_name(headers)).map(|cookie| cookie.value().to_owned())
}

pub fn cookie(headers: &HeaderMap, value: String, lasts: Duration) -> CookieJar {
    let is_https = text_of(headers, HeaderName::from_static("x-forwarded-proto")) == Some("https");
    let cookie = Cookie::build((cookie_name(headers), value)).path("/").http_only(true).same_site(SameSite::Lax);
    CookieJar::new().add(cookie.secure(is_https).max_age(lasts.try_into().unwrap_or_default()))
}

/// Browsers share cookies between ports, and several instances may run side by side.
fn cookie_name(headers: &HeaderMap) -> String {
    let port = text_of(headers, header::HOST).and_then(|host| host.rsplit_once(':')?.1.parse::<u16>().ok());
    format!("{COOKIE_PREFIX}{}", port.unwrap_or_default())
}

/// A browser names the page behind every write and socket. Any other page, a preview too, is refused.
pub async fn refuse_other_origins(request: Request, next: Next) -> Reply<Response> {
    let headers = request.headers();
    let only_reads = request.method().is_safe() && !headers.contains_key(header::UPGRADE);
    let origin_host = text_of(headers, header::ORIGIN).and_then(|origin| Some(origin.split_once("://")?.1));
    let is_own = origin_host.is_some() && origin_host == text_of(headers, header::HOST);
    if only_reads || is_own || !headers.contains_key(header::ORIGIN) {
        return Ok(next.run(request).await);
    }
    Err(Problem::new(StatusCode::FORBIDDEN, "cross_origin", "This request came from another site's page."))
}
