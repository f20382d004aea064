//! The form of Siesta's own cookies. They are known here because apps must neither read nor set them.

use std::time::Duration;

use axum::http::{HeaderMap, header};
use axum_extra::extract::cookie::{Cookie, SameSite};
use percent_encoding::percent_decode;

use crate::headers::text_of;

const PREFIX: &str = "siesta_";
/// A browser lets no other host, such as a preview's, set a cookie whose name begins so.
const HOST_ONLY: &str = "__Host-";

/// Says which app a shared port is to show.
pub(crate) const APP: CookieKind =
    CookieKind { is_for_frames: true, ..CookieKind::new("app_", Duration::from_secs(90 * 24 * 3600)) };
/// Shows that a visitor has given a site's password.
pub(crate) const PASSWORD: CookieKind = CookieKind::new("site_", Duration::from_secs(30 * 24 * 3600));

/// Whether the browser counts its connection as secure.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Transport {
    Plain,
    Secure,
}

pub struct CookieKind {
    name: &'static str,
    /// It is also sent in a frame on another site's page, which browsers allow only over TLS.
    is_for_frames: bool,
    pub lasts: Duration,
}

impl CookieKind {
    pub const fn new(name: &'static str, lasts: Duration) -> Self {
        Self { name, is_for_frames: false, lasts }
    }

    /// An app can set cookies for the whole site. So the name must match byte for byte, as the browser saw it, and what
    /// the other cookies hold must not matter. `CookieJar` decodes names, and drops a header that is not ASCII.
    pub fn read(&self, headers: &HeaderMap, transport: Transport) -> Option<String> {
        let start = format!("{}=", self.cookie(headers, transport).name());
        let value = sent(headers).filter_map(|cookie| cookie.strip_prefix(start.as_bytes())).last()?;
        percent_decode(value).decode_utf8().ok().map(Into::into)
    }

    pub fn set(&self, headers: &HeaderMap, transport: Transport, value: String) -> Cookie<'static> {
        let mut cookie = self.cookie(headers, transport);
        cookie.set_value(value);
        cookie.set_max_age(self.lasts.try_into().ok());
        cookie
    }

    pub fn end(&self, headers: &HeaderMap, transport: Transport) -> Cookie<'static> {
        let mut cookie = self.cookie(headers, transport);
        cookie.make_removal();
        cookie
    }

    /// It is named after the port: browsers share cookies between ports, and several instances may run side by side.
    fn cookie(&self, headers: &HeaderMap, transport: Transport) -> Cookie<'static> {
        let host = text_of(headers, header::HOST);
        let is_secure = transport == Transport::Secure;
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
pub(crate) fn sent(headers: &HeaderMap) -> impl Iterator<Item = &[u8]> {
    let lines = headers.get_all(header::COOKIE).into_iter();
    lines.flat_map(|line| line.as_bytes().split(|byte| *byte == b';')).map(<[u8]>::trim_ascii)
}

pub(crate) fn is_own(cookie: &[u8]) -> bool {
    cookie.strip_prefix(HOST_ONLY.as_bytes()).unwrap_or(cookie).starts_with(PREFIX.as_bytes())
}
