//! Headers that both an app's origin and Siesta's own read or set.

use axum::http::{HeaderMap, HeaderName, HeaderValue, header};

/// Asks for a process for each origin, and not each site, so that an app which hangs does not hang Siesta's page.
pub const OWN_PROCESS: (HeaderName, HeaderValue) =
    (HeaderName::from_static("origin-agent-cluster"), HeaderValue::from_static("?1"));

pub fn text_of(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

pub fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = text_of(headers, header::AUTHORIZATION)?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

pub fn was_forwarded_from_https(headers: &HeaderMap) -> bool {
    text_of(headers, HeaderName::from_static("x-forwarded-proto")) == Some("https")
}
