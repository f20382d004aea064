//! The HTTP requests under git's protocol. Each goes only to an address that the remote's rule allows.

use std::time::Duration;

use bstr::ByteSlice;
use reqwest::{Method, RequestBuilder, Response, StatusCode, header};

use super::{Login, Reach, Remote, RemoteError};
use crate::MAX_IMPORT_BYTES;

const MAX_REDIRECTS: usize = 3;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(100);
/// A git server's answer names its service within so many bytes.
const GREETING_BYTES: usize = 64;

impl Remote {
    /// Gets the list of refs. Only this first request may be redirected, as with git itself.
    pub(super) async fn advertisement(&mut self, service: &str) -> Result<Vec<u8>, RemoteError> {
        let path = format!("/info/refs?service={service}");
        for _ in 0..=MAX_REDIRECTS {
            let mut response = self.request(Method::GET, &path).await?.send().await.map_err(unreachable)?;
            if response.status() == StatusCode::UNAUTHORIZED
                && self.credentials().is_none()
                && self.login.name.is_some()
            {
                self.is_challenged = true;
                response = self.request(Method::GET, &path).await?.send().await.map_err(unreachable)?;
            }
            if !response.status().is_redirection() {
                let body = self.body_of(response).await?;
                let is_git = body[..body.len().min(GREETING_BYTES)].contains_str(service);
                return if is_git { Ok(body) } else { Err(failed("it is not a git repository")) };
            }
            let location = response.headers().get(header::LOCATION).and_then(|to| to.to_str().ok());
            let location = location.and_then(|to| response.url().join(to).ok());
            let moved = location.as_ref().and_then(|to| to.as_str().strip_suffix(&path));
            let moved = moved.ok_or_else(|| failed("it leads to a page, perhaps for signing in"))?;
            let moved = Self::new(moved, None, self.rule.clone())?.url;
            if moved.origin() != self.url.origin() {
                self.login = Login::default();
            }
            self.url = moved;
        }
        Err(failed("it redirects too often"))
    }

    pub(super) async fn call(&self, service: &str, body: Vec<u8>) -> Result<Vec<u8>, RemoteError> {
        let request = self.request(Method::POST, &format!("/{service}")).await?.body(body);
        let request = request.header(header::CONTENT_TYPE, format!("application/x-{service}-request"));
        let request = request.header(header::ACCEPT, format!("application/x-{service}-result"));
        self.body_of(request.send().await.map_err(unreachable)?).await
    }

    /// As with git, a name that has no token is sent only to a server that asks. Some take a token in the name's place.
    fn credentials(&self) -> Option<(&str, &str)> {
        match (&self.login.name, &self.login.token) {
            (name, Some(token)) => Some((name.as_deref().unwrap_or("x-access-token"), token)),
            (Some(name), None) if self.is_challenged => Some((name, "")),
            _ => None,
        }
    }

    /// The name is resolved once, so the address that is checked is the one that is dialled.
    async fn request(&self, method: Method, path: &str) -> Result<RequestBuilder, RemoteError> {
        let host = self.url.host_str().ok_or_else(|| failed("it has no host"))?;
        let authority = format!("{host}:{}", self.url.port_or_known_default().unwrap_or_default());
        let resolved = tokio::net::lookup_host(&authority).await;
        let resolved = resolved.map_err(|_| RemoteError::Unreachable(format!("{host} does not resolve")))?;
        let reach = |address: &std::net::SocketAddr| (self.rule)(&self.url, address.ip());
        let addresses: Vec<_> = resolved.filter(|address| reach(address) != Reach::Forbidden).collect();
        if addresses.is_empty() {
            return Err(RemoteError::ForbiddenAddress(authority));
        }
        let is_public = addresses.iter().any(|address| reach(address) == Reach::Public);
        if self.credentials().is_some() && self.url.scheme() == "http" && is_public {
            return Err(RemoteError::TokenInTheClear);
        }
        let client = reqwest::Client::builder()
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .timeout(REQUEST_TIMEOUT)
            .resolve_to_addrs(host, &addresses)
            .user_agent("git/2 (siesta)")
            .build()
            .map_err(unreachable)?;
        let request = client.request(method, format!("{}{path}", self.url.as_str().trim_end_matches('/')));
        Ok(match self.credentials() {
            Some((name, token)) => request.basic_auth(name, Some(token)),
            None => request,
        })
    }

    async fn body_of(&self, response: Response) -> Result<Vec<u8>, RemoteError> {
        match response.status() {
            StatusCode::OK => read(response).await,
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                let why = "it refused: a token is missing, wrong, or not allowed to do this";
                Err(RemoteError::Denied(format!("{why}{}", self.reason_in(response).await)))
            }
            StatusCode::NOT_FOUND => {
                Err(RemoteError::Denied("there is no such repository, or it is private and needs a token".into()))
            }
            status if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS => {
                Err(RemoteError::Unreachable(format!("it answered {status}")))
            }
            status => Err(failed(format!("it answered {status}{}", self.reason_in(response).await))),
        }
    }

    /// As git does, this shows a refusal's body only if it is plain text.
    async fn reason_in(&self, response: Response) -> String {
        let kind = response.headers().get(header::CONTENT_TYPE);
        if !kind.is_some_and(|kind| kind.as_bytes().starts_with(b"text/plain")) {
            return String::new();
        }
        let said = self.quote(&read(response).await.unwrap_or_default());
        if said.is_empty() { said } else { format!(" ({said})") }
    }
}

async fn read(mut response: Response) -> Result<Vec<u8>, RemoteError> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_IMPORT_BYTES {
            return Err(RemoteError::TooLarge(MAX_IMPORT_BYTES >> 20));
        }
    }
    Ok(body)
}

fn unreachable(error: reqwest::Error) -> RemoteError {
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    RemoteError::Unreachable(causes.last().map(ToString::to_string).unwrap_or_default())
}

fn failed(why: impl Into<String>) -> RemoteError {
    RemoteError::Failed(why.into())
}
