//! The cookies of Siesta's own origin.

use std::time::Duration;

use axum::http::{HeaderMap, header};
use axum_extra::extract::cookie::Cookie;
use siesta_gateway::{
    cookies::{CookieKind, Transport},
    headers::{text_of, was_forwarded_from_https},
};

use crate::Server;

pub const SIGN_IN: OwnCookie = OwnCookie(CookieKind::new("", Duration::from_secs(90 * 24 * 3600)));
pub const OIDC_FLOW: OwnCookie = OwnCookie(CookieKind::new("oidc_", Duration::from_secs(15 * 60)));

pub struct OwnCookie(CookieKind);

impl OwnCookie {
    pub fn lasts(&self) -> Duration {
        self.0.lasts
    }

    pub fn read(&self, server: &Server, headers: &HeaderMap) -> Option<String> {
        self.0.read(headers, transport(server, headers))
    }

    pub fn set(&self, server: &Server, headers: &HeaderMap, value: String) -> Cookie<'static> {
        self.0.set(headers, transport(server, headers), value)
    }

    pub fn end(&self, server: &Server, headers: &HeaderMap) -> Cookie<'static> {
        self.0.end(headers, transport(server, headers))
    }
}

fn transport(server: &Server, headers: &HeaderMap) -> Transport {
    let host = text_of(headers, header::HOST);
    let public_url = server.access.public_url.as_ref();
    let is_secure = was_forwarded_from_https(headers)
        || server.is_at_local_site(headers)
        || public_url.is_some_and(|url| url.scheme() == "https" && Some(url.authority()) == host);
    if is_secure { Transport::Secure } else { Transport::Plain }
}
