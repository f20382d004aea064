//! Fetching from and pushing to a git server, by git's smart HTTP protocol. It is spoken here, and not by libgit2, so
//! that every address which is dialled, after any redirect too, passes the rule of the sandbox's proxy.

use std::time::Duration;

use axum::{
    body::Bytes,
    http::{Method, StatusCode, header},
};
use percent_encoding::percent_decode_str;
use siesta_events::prefix;
use siesta_history::{MAX_IMPORT_BYTES, Source};
use siesta_sandbox::{Grant, Host, is_public};
use url::Url;

use crate::{
    Server,
    problem::{Problem, Reply},
};

const UPLOAD: &str = "git-upload-pack";
const RECEIVE: &str = "git-receive-pack";
const NO_COMMIT: &str = "0000000000000000000000000000000000000000";
const MAX_REDIRECTS: usize = 3;
const PATIENCE: Duration = Duration::from_secs(100);

pub struct Remote<'a> {
    server: &'a Server,
    by_operator: bool,
    /// With no credentials in it.
    pub url: Url,
    login: Option<(String, String)>,
}

impl<'a> Remote<'a> {
    pub fn new(server: &'a Server, by_operator: bool, url: &str, token: Option<&str>) -> Reply<Self> {
        let url = Url::parse(url.trim()).ok().filter(|url| matches!(url.scheme(), "https" | "http"));
        let mut url = url.ok_or_else(|| {
            Problem::invalid("invalid_url", "Give the repository's https:// address. SSH is not supported.")
        })?;
        let decoded = |text: &str| {
            Some(percent_decode_str(text).decode_utf8_lossy().into_owned()).filter(|text| !text.is_empty())
        };
        let token = token.map(str::trim).filter(|token| !token.is_empty()).map(str::to_owned);
        let login = match (decoded(url.username()), token.or(url.password().and_then(decoded))) {
            (name, Some(token)) => Some((name.unwrap_or_else(|| "x-access-token".into()), token)),
            (name, None) => name.map(|token| (token, String::new())),
        };
        let _ = (url.set_username(""), url.set_password(None), url.set_query(None), url.set_fragment(None));
        Ok(Self { server, by_operator, url, login })
    }

    /// Its default branch, with all of that history.
    pub async fn fetch(mut self) -> Reply<Source> {
        let refs = self.refs(UPLOAD).await?;
        let head = ["HEAD", "refs/heads/main", "refs/heads/master"].iter().find_map(|name| id_of(&refs, name));
        let head = head.ok_or_else(|| failed("it has no default branch"))?;
        let request = [packet(&format!("want {head} ofs-delta\n")), "0000".into(), packet("done\n")].concat();
        let mut pack = self.call(UPLOAD, request.into()).await?;
        match next_packet(&mut pack).as_deref().map(str::trim) {
            Some("NAK") => Ok(Source::Fetched { head, pack }),
            said => Err(failed(said.unwrap_or("it sent no pack"))),
        }
    }

    /// Where the branch is now, if it exists, and where all of the remote's refs are.
    pub async fn branch(&mut self, branch: &str) -> Reply<(Option<String>, Vec<String>)> {
        let refs = self.refs(RECEIVE).await?;
        let ids = refs.iter().filter_map(|line| Some(line.split_once(' ')?.0)).filter(|id| id.len() == NO_COMMIT.len());
        Ok((id_of(&refs, &format!("refs/heads/{branch}")), ids.map(str::to_owned).collect()))
    }

    /// The server refuses it if the branch is no longer at `old`.
    pub async fn push(&self, branch: &str, old: Option<&str>, new: &str, pack: Vec<u8>) -> Reply<()> {
        let command = packet(&format!("{} {new} refs/heads/{branch}\0 report-status\n", old.unwrap_or(NO_COMMIT)));
        let mut report = self.call(RECEIVE, [command.as_bytes(), b"0000", &pack].concat()).await?;
        let lines: Vec<_> = std::iter::from_fn(|| next_packet(&mut report)).collect();
        match lines.iter().any(|line| line.trim() == format!("ok refs/heads/{branch}")) {
            true => Ok(()),
            false => Err(failed(lines.concat().replace("unpack ok\n", "").trim())),
        }
    }

    /// Lines of an id and a name. Only this first request may be redirected, as with git itself.
    async fn refs(&mut self, service: &str) -> Reply<Vec<String>> {
        for _ in 0..=MAX_REDIRECTS {
            let path = format!("/info/refs?service={service}");
            let response = self.request(Method::GET, &path).await?.send().await.map_err(unreachable)?;
            let Some(location) =
                response.headers().get(header::LOCATION).filter(|_| response.status().is_redirection())
            else {
                let mut listing = body_of(response).await?;
                let lines: Vec<_> = std::iter::from_fn(|| next_packet(&mut listing)).collect();
                return lines
                    .first()
                    .is_some_and(|line| line.contains(service))
                    .then_some(lines)
                    .ok_or_else(|| failed("it is not a git repository"));
            };
            let moved = location.to_str().ok().and_then(|to| response.url().join(to).ok());
            let moved = moved
                .as_ref()
                .and_then(|to| to.as_str().strip_suffix(&path))
                .ok_or_else(|| failed("it leads to a page, perhaps for signing in"))?;
            let moved = Self::new(self.server, self.by_operator, moved, None)?.url;
            self.login = self.login.take().filter(|_| moved.origin() == self.url.origin());
            self.url = moved;
        }
        Err(failed("it redirects too often"))
    }

    async fn call(&self, service: &str, body: Vec<u8>) -> Reply<Bytes> {
        let request = self.request(Method::POST, &format!("/{service}")).await?.body(body);
        let request = request.header(header::CONTENT_TYPE, format!("application/x-{service}-request"));
        body_of(request.send().await.map_err(unreachable)?).await
    }

    /// The name is resolved once, so the address that is checked is the one that is dialled.
    async fn request(&self, method: Method, path: &str) -> Reply<reqwest::RequestBuilder> {
        let host = Host::of(&self.url).ok_or_else(|| failed("it has no host"))?;
        let resolved = tokio::net::lookup_host(host.to_string())
            .await
            .map_err(|_| failed(format!("{} does not resolve", host.host)))?;
        let (is_named, grant) =
            (self.server.allowed_hosts.contains(&host), Grant { host, by_operator: self.by_operator });
        let addresses: Vec<_> = resolved.filter(|at| is_named || grant.covers(at.ip())).collect();
        if addresses.is_empty() {
            let remedy =
                if self.by_operator { "Give its IP address, or allow it" } else { "The operator can allow it" };
            let detail = format!("{} is on a private network. {remedy} with SIESTA_ALLOW_HOSTS.", grant.host);
            return Err(Problem::forbidden("forbidden_address", detail));
        }
        if self.login.is_some() && self.url.scheme() == "http" && addresses.iter().any(|at| is_public(at.ip())) {
            return Err(Problem::invalid("invalid_url", "A token is sent across the internet only by https."));
        }
        let http = reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).timeout(PATIENCE);
        let http = http
            .resolve_to_addrs(&grant.host.host, &addresses)
            .user_agent("git/2 (siesta)")
            .build()
            .map_err(Problem::internal)?;
        let request = http.request(method, format!("{}{path}", self.url.as_str().trim_end_matches('/')));
        Ok(self.login.iter().fold(request, |request, (name, token)| request.basic_auth(name, Some(token))))
    }
}

async fn body_of(mut response: reqwest::Response) -> Reply<Bytes> {
    match response.status() {
        StatusCode::OK => {}
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
            return Err(failed("it refused: a token is missing, wrong, or not allowed to do this"));
        }
        StatusCode::NOT_FOUND => return Err(failed("there is no such repository, or it is private and needs a token")),
        status => return Err(failed(format!("it answered {status}"))),
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_IMPORT_BYTES {
            return Err(Problem::too_large(format!("The repository is larger than {} MB.", MAX_IMPORT_BYTES >> 20)));
        }
    }
    Ok(body.into())
}

fn id_of(refs: &[String], name: &str) -> Option<String> {
    let mut named = refs.iter().filter_map(|line| line.split(['\0', '\n']).next()?.split_once(' '));
    named.find(|(id, found)| *found == name && id.len() == NO_COMMIT.len()).map(|(id, _)| id.into())
}

/// After its length, itself included, as four hexadecimal digits.
fn packet(line: &str) -> String {
    format!("{:04x}{line}", line.len() + 4)
}

/// A flush packet is an empty line.
fn next_packet(bytes: &mut Bytes) -> Option<String> {
    let length = usize::from_str_radix(str::from_utf8(bytes.get(..4)?).ok()?, 16).ok()?.max(4);
    (length <= bytes.len()).then(|| String::from_utf8_lossy(&bytes.split_to(length)[4..]).into())
}

fn unreachable(error: reqwest::Error) -> Problem {
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    failed(causes.last().map(ToString::to_string).unwrap_or_default())
}

fn failed(why: impl AsRef<str>) -> Problem {
    Problem::invalid("remote_failed", format!("The git server cannot be used: {}.", prefix(why.as_ref(), 500)))
}
