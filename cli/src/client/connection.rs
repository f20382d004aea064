//! Finding the server, calling it, and following a session's log through restarts.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use futures_util::{SinkExt, StreamExt, TryStreamExt};
use reqwest::Method;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, value::RawValue};
use siesta_api::wire::ProblemDocument;
use siesta_events::{Event, Seq, SessionId};
use tokio_tungstenite::tungstenite::{self, Message, client::IntoClientRequest};
use tokio_util::io::ReaderStream;

use crate::{
    folders::{Folders, TOKEN_FILE},
    settings::{self, DEFAULT_PORT},
};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(120);
/// The limit for an upload, and for a request that has the server wait on a git remote.
const TRANSFER_TIMEOUT: Duration = Duration::from_secs(1200);
const RECONNECT_TIMEOUT: Duration = Duration::from_secs(120);
const UPLOAD_PIECE_BYTES: usize = 256 << 10;
const PRESENCE: &str = r#"{"type":"presence"}"#;
const PRESENCE_EVERY: Duration = Duration::from_secs(15);

pub struct Client {
    http: reqwest::Client,
    url: String,
    token: String,
}

/// Whether the server is told that a person is watching the session.
#[derive(Clone, Copy, PartialEq)]
pub enum Presence {
    Attended,
    Unattended,
}

/// An error that the server answered with, as opposed to a failure to reach it.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.detail)]
struct Refusal(ProblemDocument);

pub fn was_refused(error: &anyhow::Error) -> bool {
    error.downcast_ref::<Refusal>().is_some_and(|refusal| refusal.0.status < 500)
}

pub fn has_code(error: &anyhow::Error, code: &str) -> bool {
    error.downcast_ref::<Refusal>().is_some_and(|refusal| refusal.0.code == code)
}

#[derive(Deserialize)]
struct Frame<'a> {
    #[serde(borrow)]
    event: Option<&'a RawValue>,
}

impl Presence {
    /// Only a person's presence may allow a lost model call to be paid for again, or keep a notification back.
    pub(super) fn of_terminal() -> Self {
        if std::io::IsTerminal::is_terminal(&std::io::stdout()) { Self::Attended } else { Self::Unattended }
    }
}

impl Client {
    pub fn new(folders: &Folders) -> Result<Self> {
        siesta_agent::models::use_ring_for_tls();
        let named = settings::url_of("SIESTA_URL", &["http", "https"])?;
        let is_here =
            named.as_ref().is_none_or(|url| matches!(url.host_str(), Some("127.0.0.1" | "localhost" | "[::1]")));
        let url = named.map(String::from).or_else(|| folders.addresses()?.url);
        // This machine's own token is never sent to another.
        let mut token = settings::token()?;
        if token.is_none() && is_here {
            token = folders.read_secret(TOKEN_FILE).ok();
        }
        let advice = || {
            format!(
                "no token was found in {}. Start the server with `siesta up`; if it runs elsewhere, give the same \
                 --data-dir, or set SIESTA_URL and SIESTA_TOKEN",
                folders.data.display()
            )
        };
        Ok(Self {
            http: reqwest::Client::builder().timeout(REQUEST_TIMEOUT).build()?,
            url: url.map_or(format!("http://127.0.0.1:{DEFAULT_PORT}"), |url| url.trim_end_matches('/').into()),
            token: token.with_context(advice)?,
        })
    }

    /// The server's address, if it could run a job now.
    pub async fn ready_at(&self, timeout: Duration) -> Result<&str> {
        self.send(self.request(Method::GET, "/readyz").timeout(timeout)).await.map(|_| &*self.url)
    }

    pub(super) async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.call(Method::GET, path, Value::Null).await
    }

    pub(super) async fn call<T: DeserializeOwned>(&self, method: Method, path: &str, body: Value) -> Result<T> {
        let bytes = self.exchange(method, path, body).await?;
        serde_json::from_slice(if bytes.is_empty() { b"null" } else { &bytes }).with_context(|| self.not_siesta())
    }

    pub(super) async fn exchange(&self, method: Method, path: &str, body: Value) -> Result<Vec<u8>> {
        let request = self.request(method, path);
        self.send(if body.is_null() { request } else { request.json(&body) }).await
    }

    pub(super) async fn upload<T: DeserializeOwned>(&self, path: &str, name: &str, bytes: Vec<u8>) -> Result<T> {
        self.send_transfer(self.request(Method::POST, path).query(&[("name", name)]).body(bytes)).await
    }

    /// Sends a file as it is read, and tells `sent` how many bytes have gone so far.
    pub(super) async fn upload_file<T: DeserializeOwned>(
        &self,
        path: &str,
        name: &str,
        file: std::fs::File,
        mut sent: impl FnMut(u64) + Send + 'static,
    ) -> Result<T> {
        let request = self.request(Method::POST, path).query(&[("name", name)]);
        let request = request.header(reqwest::header::CONTENT_LENGTH, file.metadata()?.len());
        let mut total = 0;
        let pieces = ReaderStream::with_capacity(tokio::fs::File::from_std(file), UPLOAD_PIECE_BYTES);
        let pieces = pieces.inspect_ok(move |piece| {
            total += piece.len() as u64;
            sent(total);
        });
        self.send_transfer(request.body(reqwest::Body::wrap_stream(pieces))).await
    }

    /// Sends a request that has the server wait on a git remote or a live app.
    pub(super) async fn transfer<T: DeserializeOwned>(&self, method: Method, path: &str, body: Value) -> Result<T> {
        self.send_transfer(self.request(method, path).json(&body)).await
    }

    async fn send_transfer<T: DeserializeOwned>(&self, request: reqwest::RequestBuilder) -> Result<T> {
        serde_json::from_slice(&self.send(request.timeout(TRANSFER_TIMEOUT)).await?).with_context(|| self.not_siesta())
    }

    fn request(&self, method: Method, path: &str) -> reqwest::RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url)).bearer_auth(&self.token)
    }

    async fn send(&self, request: reqwest::RequestBuilder) -> Result<Vec<u8>> {
        let response = request.send().await;
        let response = response.map_err(|error| {
            let advice = if error.is_connect() { ". Start it with `siesta up`, or set SIESTA_URL" } else { "" };
            let error = anyhow::Error::from(error);
            anyhow::anyhow!("Siesta does not answer at {} ({}){advice}", self.url, error.root_cause())
        })?;
        let status = response.status();
        let bytes = response.bytes().await?;

        if !status.is_success() {
            return Err(
                Refusal(serde_json::from_slice(&bytes).context(status).with_context(|| self.not_siesta())?).into()
            );
        }
        Ok(bytes.into())
    }

    fn not_siesta(&self) -> String {
        format!("{} answered, but not as Siesta does. Check SIESTA_URL", self.url)
    }

    /// Gives each event after `after` to `take`, once, until that has an answer.
    pub(super) async fn follow<T>(
        &self,
        session: SessionId,
        mut after: Seq,
        presence: Presence,
        mut take: impl FnMut(Event) -> Option<T>,
    ) -> Result<T> {
        let mut connected_at = Instant::now();
        loop {
            let mut request = format!("{}/api/sessions/{session}/ws?after={after}", self.url.replacen("http", "ws", 1))
                .into_client_request()?;
            request.headers_mut().insert("authorization", format!("Bearer {}", self.token).parse()?);
            let mut socket = match tokio_tungstenite::connect_async(request).await {
                Ok((socket, _)) => socket,
                Err(tungstenite::Error::Http(refusal)) if refusal.status().is_client_error() => {
                    anyhow::bail!("the session can no longer be followed: {}", refusal.status())
                }
                Err(_) if connected_at.elapsed() < RECONNECT_TIMEOUT => {
                    tokio::time::sleep(Duration::from_millis(500)).await;
                    continue;
                }
                Err(error) => {
                    return Err(error).context(format!(
                        "Siesta has stopped answering. The job is kept: see `siesta watch {session}`"
                    ));
                }
            };
            let mut heartbeat = tokio::time::interval(PRESENCE_EVERY);
            loop {
                let message = tokio::select! {
                    message = socket.next() => message,
                    _ = heartbeat.tick(), if presence == Presence::Attended => {
                        // If this fails, so does the next read.
                        let _ = socket.send(PRESENCE.into()).await;
                        continue;
                    }
                };
                let Some(Ok(message)) = message else { break };
                if let Message::Text(text) = message
                    && let Some(json) = serde_json::from_str::<Frame>(&text)?.event
                {
                    let event = Event::read(json.get())?;
                    after = event.seq;
                    if let Some(answer) = take(event) {
                        // They have seen the end, and need no notification of it.
                        if presence == Presence::Attended {
                            let _ = socket.send(PRESENCE.into()).await;
                        }
                        return Ok(answer);
                    }
                }
            }
            connected_at = Instant::now();
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    }
}
