//! Where previews are served, and asking a dev server for its front page.

use std::{collections::HashMap, io, ops::RangeInclusive};

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};

use crate::Duplex;

/// Where the dev server listens, on the sandbox's own loopback.
pub const PREVIEW_PORT: u16 = 5173;
/// A framework compiles its front page when that is first asked for, which on a busy machine takes minutes.
pub const PROBE_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(180);

/// The query parameter that holds the key, in the address of an app that has a port and no subdomain.
pub const KEY_PARAMETER: &str = "siesta";

/// The parent name of the UI and the previews on one machine. To a browser each name directly under `localhost` is a
/// site of its own, and a frame from another site may get no storage and no cookies.
pub const LOCAL_SITE: &str = "siesta.localhost";

/// Gives each app an origin that is not Siesta's own. Under `https://example.com` one is `https://<key>.example.com/`.
/// With ports, for a server with no wildcard DNS, it is `http://host:7903/?siesta=<key>`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PreviewBase {
    url: url::Url,
    ports: Option<RangeInclusive<u16>>,
}

/// What a request's `Host` says of the app that it is for.
#[derive(Debug, PartialEq, Eq)]
pub enum Addressed<'a> {
    Key(&'a str),
    Port(u16),
    /// It is the app's that has this name, if any has.
    Name(&'a str),
}

impl PreviewBase {
    pub fn new(url: &str, ports: Option<RangeInclusive<u16>>) -> Result<Self, &'static str> {
        let is_bare = |url: &url::Url| url.path() == "/" && !url.authority().contains('@');
        let url = (url::Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https") && is_bare(url)))
            .ok_or("expected an http or https address with no path, such as https://apps.example.com")?;
        if url.domain().is_none() && ports.is_none() {
            return Err("an IP address has no subdomains, so set SIESTA_PREVIEW_PORTS too");
        }
        Ok(Self { url, ports })
    }

    /// Whether previews are under `LOCAL_SITE`.
    pub fn is_local(&self) -> bool {
        self.ports.is_none() && !self.is_secure() && self.url.domain() == Some("localhost")
    }

    /// A preview's address.
    pub fn url_for(&self, key: &str) -> String {
        if self.is_local() {
            let port = self.url.port().map(|port| format!(":{port}")).unwrap_or_default();
            return format!("http://{key}.{LOCAL_SITE}{port}/");
        }
        self.site_url_for(key)
    }

    /// A published app's address. It is never framed, so it has no need of `LOCAL_SITE`.
    pub fn site_url_for(&self, key: &str) -> String {
        match self.ports {
            Some(_) => format!("{}:{}/?{KEY_PARAMETER}={key}", self.without_port(), self.port_for(key)),
            None => format!("{}://{key}.{}/", self.url.scheme(), self.url.authority()),
        }
    }

    /// The address that a readable name gives the app with that key.
    pub fn named_url_for(&self, name: &str, key: &str) -> String {
        match self.ports {
            Some(_) => format!("{}:{}/?{KEY_PARAMETER}={name}", self.without_port(), self.port_for(key)),
            None => self.site_url_for(name),
        }
    }

    /// An app's address at a domain of its own, which leads to the same place as the previews' does.
    pub fn domain_url_for(&self, domain: &str) -> String {
        let port = self.url.port().map(|port| format!(":{port}")).unwrap_or_default();
        format!("{}://{domain}{port}/", self.url.scheme())
    }

    /// Whether a host is the previews' own, or lies under it.
    pub fn covers(&self, host: &str) -> bool {
        let own = self.url.host_str().unwrap_or_default();
        host == own || self.ports.is_none() && host.ends_with(&format!(".{own}"))
    }

    /// Whether apps share a host name, and so would share their cookies.
    pub fn uses_ports(&self) -> bool {
        self.ports.is_some()
    }

    /// The port that an app is served on. It follows from the key, so an app keeps its origin, and what browsers have
    /// stored there.
    pub fn port_for(&self, key: &str) -> u16 {
        let Some(ports) = &self.ports else { return self.url.port_or_known_default().unwrap_or_default() };
        let number = key.get(..8).and_then(|digits| usize::from_str_radix(digits, 16).ok()).unwrap_or_default();
        ports.start() + (number % ports.len()) as u16
    }

    /// Every app's origin, for a content security policy.
    pub fn origins(&self) -> String {
        if self.ports.is_some() { format!("{}:*", self.without_port()) } else { self.site_url_for("*") }
    }

    /// The ports that Siesta listens on itself. With https there are none, as a proxy listens instead.
    pub fn own_ports(&self) -> impl Iterator<Item = u16> {
        let ports = if self.is_secure() { None } else { self.ports.clone() };
        ports.into_iter().flatten()
    }

    pub fn is_secure(&self) -> bool {
        self.url.scheme() == "https"
    }

    pub fn addressed<'a>(&self, host: &'a str) -> Option<Addressed<'a>> {
        if let Some(ports) = &self.ports {
            return host.rsplit_once(':')?.1.parse().ok().filter(|port| ports.contains(port)).map(Addressed::Port);
        }
        let (key, rest) = host.split(':').next()?.split_once('.')?;
        let is_ours =
            rest.eq_ignore_ascii_case(self.url.domain()?) || self.is_local() && rest.eq_ignore_ascii_case(LOCAL_SITE);
        is_ours.then_some(if is_key(key) { Addressed::Key(key) } else { Addressed::Name(key) })
    }

    fn without_port(&self) -> String {
        format!("{}://{}", self.url.scheme(), self.url.host_str().unwrap_or_default())
    }
}

/// How an app is told its address. `APP_URL` is an origin, so that a path can be added to it. Where visitors need the key
/// in the query too, `APP_LINK` has the whole address.
pub fn address_variables(address: &str) -> HashMap<String, String> {
    let (origin, query) = address.split_once('?').unwrap_or((address, ""));
    let mut variables = HashMap::from([("APP_URL".into(), origin.trim_end_matches('/').into())]);
    if !query.is_empty() {
        variables.insert("APP_LINK".into(), address.into());
    }
    variables
}

pub fn is_key(text: &str) -> bool {
    text.len() == 32 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub async fn front_page_status(connection: impl Duplex) -> io::Result<u16> {
    let request =
        format!("GET / HTTP/1.1\r\nHost: localhost:{PREVIEW_PORT}\r\nAccept: text/html\r\nConnection: close\r\n\r\n");
    status_of(&request, connection).await
}

/// Sends a request that has no body, and reads just the status of its answer.
pub async fn status_of(request: &str, mut connection: impl Duplex) -> io::Result<u16> {
    connection.write_all(request.as_bytes()).await?;
    let mut status_line = String::new();
    BufReader::new(connection.take(256)).read_line(&mut status_line).await?;
    let status = status_line.split_whitespace().nth(1).and_then(|status| status.parse().ok());
    status.ok_or_else(|| io::Error::other("the server did not answer in HTTP"))
}
