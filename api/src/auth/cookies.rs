//! Siesta's own cookies.

use std::time::Duration;

use axum::http::{HeaderMap, HeaderName, header};
use axum_extra::extract::cookie::{Cookie, CookieJar, SameSite};

use super::text_of;
use crate::Server;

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
    pub fn read(&self, server: &Server, headers: &HeaderMap) -> Option<String> {
        CookieJar::from_headers(headers).get(self.cookie(server, headers).name()).map(|cookie| cookie.value().into())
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

pub fn is_own(cookie: &[u8]) -> bool {
    cookie.strip_prefix(HOST_ONLY.as_bytes()).unwrap_or(cookie).starts_with(PREFIX.as_bytes())
}
