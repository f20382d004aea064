//! Where previews are served, and asking a dev server for its front page.

use std::io;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};

use crate::Duplex;

/// Where the dev server listens, on the sandbox's own loopback.
pub const PREVIEW_PORT: u16 = 5173;

/// The address that previews are subdomains of: under `http://localhost:7878`, one is `http://<key>.localhost:7878/`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PreviewBase(url::Url);

impl PreviewBase {
    pub fn url_for(&self, key: &str) -> String {
        format!("{}://{key}.{}/", self.0.scheme(), self.0.authority())
    }

    /// The key in a request's `Host`, if that is a preview's.
    pub fn key_in<'a>(&self, host: &'a str) -> Option<&'a str> {
        let (key, rest) = host.split(':').next()?.split_once('.')?;
        let is_key = key.len() == 32 && key.bytes().all(|byte| byte.is_ascii_hexdigit());
        (is_key && rest.eq_ignore_ascii_case(self.0.domain()?)).then_some(key)
    }

    pub fn port(&self) -> u16 {
        self.0.port_or_known_default().unwrap_or_default()
    }
}

impl std::str::FromStr for PreviewBase {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_bare = |url: &url::Url| url.domain().is_some() && url.path() == "/" && !url.authority().contains('@');
        (url::Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https") && is_bare(url)).map(Self))
            .ok_or("expected an http or https address with a host name and no path, such as https://apps.example.com")
    }
}

pub async fn front_page_status(mut connection: impl Duplex) -> io::Result<u16> {
    let request =
        format!("GET / HTTP/1.1\r\nHost: localhost:{PREVIEW_PORT}\r\nAccept: text/html\r\nConnection: close\r\n\r\n");
    connection.write_all(request.as_bytes()).await?;
    let mut status_line = String::new();
    BufReader::new(connection.take(256)).read_line(&mut status_line).await?;
    let status = status_line.split_whitespace().nth(1).and_then(|status| status.parse().ok());
    status.ok_or_else(|| io::Error::other("the dev server did not answer in HTTP"))
}
