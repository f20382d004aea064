//! E2B's HTTP interfaces: its control plane, and the daemon in each of its sandboxes.

use std::{
    collections::BTreeMap,
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use chrono::{DateTime, Utc};
use reqwest::{Method, RequestBuilder, Response, StatusCode, header::HeaderMap};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use siesta_sandbox::{Result, SandboxError};
use url::Url;

const DAEMON_PORT: u16 = 49983;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Whether E2B has answered this process at all. If not, its address is more likely wrong than down.
static HAS_ANSWERED: AtomicBool = AtomicBool::new(false);

/// E2B's own settings, as its SDKs read them. Not `Debug`: it holds a key.
#[derive(Clone)]
pub struct Account {
    pub key: String,
    pub domain: Option<String>,
    pub api_url: Option<Url>,
    pub sandbox_url: Option<Url>,
}

pub struct Service {
    pub http: reqwest::Client,
    account: Account,
}

/// One of E2B's sandboxes. Siesta's runs inside it, so here it is called a machine.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Machine {
    #[serde(rename = "sandboxID")]
    pub id: String,
    envd_access_token: Option<String>,
    pub traffic_access_token: Option<String>,
    domain: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListedMachine {
    #[serde(rename = "sandboxID")]
    pub id: String,
    pub end_at: DateTime<Utc>,
    #[serde(default)]
    pub metadata: BTreeMap<String, String>,
}

impl Service {
    pub fn new(account: Account) -> Result<Self> {
        let http = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).timeout(REQUEST_TIMEOUT);
        Ok(Self { http: http.connect_timeout(CONNECT_TIMEOUT).build().map_err(failed)?, account })
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let base = self.account.api_url.as_ref().map_or(format!("https://api.{}", self.domain()), Url::to_string);
        self.http
            .request(method, format!("{}{path}", base.trim_end_matches('/')))
            .header("x-api-key", &self.account.key)
    }

    /// Makes a machine in which nothing can be reached without its tokens.
    pub async fn create(&self, template: &str, metadata: Value, lasts: Duration) -> Result<Machine> {
        let network = json!({"allowPublicTraffic": false});
        let new = json!({"templateID": template, "metadata": metadata, "timeout": lasts.as_secs(), "network": network});
        read(self.request(Method::POST, "/v2/sandboxes").json(&new)).await
    }

    pub async fn connect(&self, id: &str) -> Result<Machine> {
        read(self.request(Method::POST, &format!("/v2/sandboxes/{id}/connect")).json(&json!({}))).await
    }

    pub async fn extend(&self, id: &str, lasts: Duration) -> Result<()> {
        let request = self.request(Method::POST, &format!("/sandboxes/{id}/timeout"));
        send(request.json(&json!({"timeout": lasts.as_secs()}))).await.map(drop)
    }

    pub async fn kill(&self, id: &str) -> Result<()> {
        match send(self.request(Method::DELETE, &format!("/sandboxes/{id}"))).await {
            Err(SandboxError::Gone) => Ok(()),
            killed => killed.map(drop),
        }
    }

    /// Lists the machines that have this `metadata`, which is written `key=value`.
    pub async fn list(&self, metadata: &str) -> Result<Vec<ListedMachine>> {
        let mut listed = Vec::new();
        let mut next: Option<String> = None;
        loop {
            let request = self.request(Method::GET, "/v2/sandboxes").query(&[("metadata", metadata), ("limit", "100")]);
            let page = send(request.query(&[("nextToken", &next)])).await?;
            next = page.headers().get("x-next-token").and_then(|token| token.to_str().ok()).map(Into::into);
            listed.extend(page.json::<Vec<_>>().await.map_err(failed)?);
            if next.as_ref().is_none_or(String::is_empty) {
                return Ok(listed);
            }
        }
    }

    /// The base address of one of a machine's ports, and the headers that lead there.
    pub fn route(&self, machine: &Machine, port: u16) -> Result<(String, HeaderMap)> {
        let domain = machine.domain.as_deref().filter(|domain| !domain.is_empty()).unwrap_or(self.domain());
        let url =
            self.account.sandbox_url.as_ref().map_or(format!("https://{port}-{}.{domain}", machine.id), Url::to_string);
        let mut headers = HeaderMap::new();
        headers.insert("e2b-sandbox-id", machine.id.parse().map_err(failed)?);
        headers.insert("e2b-sandbox-port", port.into());
        Ok((url.trim_end_matches('/').into(), headers))
    }

    /// Starts a command as root, and leaves it running. The request has no `Connect-Timeout-Ms`, which would kill the
    /// command.
    pub async fn start(&self, machine: &Machine, command: &str, envs: &BTreeMap<String, String>) -> Result<()> {
        let start =
            json!({"process": {"cmd": "/bin/bash", "args": ["-l", "-c", command], "envs": envs}, "stdin": false});
        let start = start.to_string();
        let (url, headers) = self.route(machine, DAEMON_PORT)?;
        let request = (self.http.post(format!("{url}/process.Process/Start")).headers(headers))
            .header("x-access-token", machine.envd_access_token.as_deref().unwrap_or_default())
            .header("content-type", "application/connect+json")
            .header("connect-protocol-version", "1")
            .basic_auth("root", Some(""))
            .body([&[0][..], &(start.len() as u32).to_be_bytes(), start.as_bytes()].concat());
        let mut stream = send(request).await?;
        let mut received = Vec::new();
        while let Some(chunk) = stream.chunk().await.map_err(failed)? {
            received.extend(chunk);
            match first_frame(&received) {
                Some(frame) if frame["event"]["start"].is_object() => return Ok(()),
                Some(frame) => return Err(failed(frame)),
                None => {}
            }
        }
        Err(failed("its daemon started nothing"))
    }

    fn domain(&self) -> &str {
        self.account.domain.as_deref().unwrap_or("e2b.app")
    }
}

/// Reads the first frame of a Connect stream: a flag byte, a length, and that much JSON.
fn first_frame(received: &[u8]) -> Option<Value> {
    let (length, rest) = received.get(1..)?.split_first_chunk()?;
    serde_json::from_slice(rest.get(..u32::from_be_bytes(*length) as usize)?).ok()
}

pub async fn read<T: DeserializeOwned>(request: RequestBuilder) -> Result<T> {
    send(request).await?.json().await.map_err(failed)
}

pub async fn send(request: RequestBuilder) -> Result<Response> {
    let response = match request.send().await.map_err(reqwest::Error::without_url) {
        Ok(response) => response,
        Err(error) if HAS_ANSWERED.load(Ordering::Relaxed) => return Err(failed(error)),
        Err(error) => return Err(failed(format!("it has never answered, so its address may be wrong ({error})"))),
    };
    HAS_ANSWERED.store(true, Ordering::Relaxed);
    match response.status() {
        status if status.is_success() => Ok(response),
        StatusCode::NOT_FOUND => Err(SandboxError::Gone),
        StatusCode::TOO_MANY_REQUESTS => Err(SandboxError::NoRoom),
        StatusCode::UNAUTHORIZED => Err(SandboxError::Refused("E2B refuses E2B_API_KEY".into())),
        status => {
            let said: Value = response.json().await.unwrap_or_default();
            let why = format!("{status}: {}", said["message"].as_str().unwrap_or_default());
            let is_retryable =
                !status.is_client_error() || matches!(status, StatusCode::REQUEST_TIMEOUT | StatusCode::CONFLICT);
            Err(if is_retryable { failed(why) } else { SandboxError::Refused(format!("E2B: {why}")) })
        }
    }
}

pub fn failed(error: impl std::fmt::Display) -> SandboxError {
    SandboxError::Unreachable(format!("E2B: {error}"))
}
