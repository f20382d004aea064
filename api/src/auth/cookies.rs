//! Siesta's own cookies.

use std::time::Duration;

use axum::http::{HeaderMap, HeaderName, header};
use axum_extra::extract::cookie::{Cookie, SameSite};
use percent_encoding::percent_decode;

use super::text_of;
use crate::{Server, local_site};

const PREFIX: &str = "siesta_";
/// A browser lets no other host, such as a preview's, set a cookie whose name begins so.
const HOST_ONLY: &str = "__Host-";

pub const SIGN_IN: Kind = Kind { name: "", is_for_frames: false, lasts: Duration::from_secs(90 * 24 * 3600) };
pub const OIDC_FLOW: Kind = Kind { name: "oidc_", is_for_frames: false, lasts: Duration::from_secs(15 * 60) };
/// Says which app a preview's port is to show.
pub const APP: Kind = Kind { name: "app_", is_for_frames: true, lasts: SIGN_IN.lasts };

pub struct Kind {
    name: &'static str,
    /// In a frame on another site's page, which browsers allow only over TLS.
    is_for_frames: bool,
    pub lasts: Duration,
}

impl Kind {
    /// An app can set cookies for the whole site. So the name must match byte for byte, as the browser saw it, and what
    /// the other cookies hold must not matter. `CookieJar` decodes names, and drops a header that is not ASCII.
    pub fn read(&self, server: &Server, headers: &HeaderMap) -> Option<String> {
        let start = format!("{}=", self.cookie(server, headers).name());
        let value = sent(headers).filter_map(|cookie| cookie.strip_prefix(start.as_bytes())).last()?;
        percent_decode(value).decode_utf8().ok().map(Into::into)
    }

    pub fn set(&self, server: &Server, headers: &HeaderMap, value: String) -> Cookie<'static> {
        let mut cookie = self.cookie(server, headers);
        cookie.set_value(value);
        cookie.set_max_age(self.lasts.try_into().ok());
        cookie
    }

    pub fn end(&self, server: &Server, headers: &HeaderMap) -> Cookie<'static> {
        let mut cookie = self.cookie(server, headers);
        cookie.make_removal();
        cookie
    }

    /// Named after the port: browsers share cookies between ports, and several instances may run side by side.
    fn cookie(&self, server: &Server, headers: &HeaderMap) -> Cookie<'static> {
        let host = text_of(headers, header::HOST);
        let is_secure = text_of(headers, HeaderName::from_static("x-forwarded-proto")) == Some("https")
            || local_site::is_addressed(server, headers)
            || self.is_for_frames && server.previews.is_secure()
            || server
                .access
                .public_url
                .as_ref()
                .is_some_and(|url| url.scheme() == "https" && Some(url.authority()) == host);
        let port = host.and_then(|host| host.rsplit_once(':')?.1.parse::<u16>().ok()).unwrap_or_default();
        let name = format!("{}{PREFIX}{}{port}", if is_secure { HOST_ONLY } else { "" }, self.name);
        let cookie = Cookie::build(name).path("/").http_only(true).secure(is_secure);
        if self.is_for_frames && is_secure {
            cookie.same_site(SameSite::None).partitioned(true).build()
        } else {
            cookie.same_site(SameSite::Lax).build()
        }
    }
}

/// Each `name=value` of a request.
pub fn sent(headers: &HeaderMap) -> impl Iterator<Item = &[u8]> {
    let lines = headers.get_all(header::COOKIE).into_iter();
    lines.flat_map(|line| line.as_bytes().split(|byte| *byte == b';')).map(<[u8]>::trim_ascii)
}

pub fn is_own(cookie: &[u8]) -> bool {
    cookie.strip_prefix(HOST_ONLY.as_bytes()).unwrap_or(cookie).starts_with(PREFIX.as_bytes())
}
