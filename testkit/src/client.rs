//! Siesta's API as a script sees it: JSON, with none of the server's own types.

use std::{
    ops::Deref,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use futures_util::{SinkExt, StreamExt};
use reqwest::{Method, RequestBuilder, header::HeaderMap};
use serde_json::{Value, json};
use tokio_tungstenite::{
    MaybeTlsStream, WebSocketStream,
    tungstenite::{Message, client::IntoClientRequest, protocol::WebSocketConfig},
};

use crate::{WAIT_TIMEOUT, eventually, pause_since};

/// A job is many waits in a row. Its checks log nothing until they end, and take minutes on a busy machine.
const JOB_TIMEOUT: Duration = Duration::from_secs(600);

#[derive(Clone)]
pub struct Api {
    pub url: String,
    pub token: String,
    pub http: reqwest::Client,
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
    /// `null` if the body is not JSON.
    pub json: Value,
}

#[derive(Clone)]
pub struct Session {
    pub api: Api,
    pub id: String,
    pub project: String,
}

#[derive(Debug, Default, Clone, PartialEq)]
pub struct Log(pub Vec<Value>);

pub struct Socket(WebSocketStream<MaybeTlsStream<tokio::net::TcpStream>>);

impl Answer {
    pub async fn to(request: RequestBuilder) -> Result<Self> {
        let response = request.send().await?;
        let (status, headers, text) = (response.status().as_u16(), response.headers().clone(), response.text().await?);
        Ok(Self { status, headers, json: serde_json::from_str(&text).unwrap_or_default(), text })
    }

    pub fn job_id(self) -> Result<String> {
        Ok(self.ok()?["jobId"].as_str().context("no job id")?.into())
    }

    pub fn ok(self) -> Result<Value> {
        ensure!(self.status < 300, "{}: {}", self.status, self.text);
        Ok(self.json)
    }
}

impl Api {
    /// The password of the users that `invite` makes.
    pub const PASSWORD: &str = "correct horse";

    pub fn new(url: String, token: &str) -> Result<Self> {
        siesta_agent::models::use_ring_for_tls();
        let http =
            reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).timeout(WAIT_TIMEOUT);
        Ok(Self { url, token: token.into(), http: http.build()? })
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url)).bearer_auth(&self.token)
    }

    pub async fn get(&self, path: &str) -> Result<Answer> {
        Answer::to(self.request(Method::GET, path)).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Result<Answer> {
        self.call(Method::POST, path, body).await
    }

    pub async fn call(&self, method: Method, path: &str, body: Value) -> Result<Answer> {
        Answer::to(self.request(method, path).json(&body)).await
    }

    /// A new user, whom this admin invites.
    pub async fn invite(&self, email: &str) -> Result<Self> {
        let code = self.post("/api/admin/invitations", json!({})).await?.ok()?["code"].take();
        self.signed_in_by(
            self.post("/api/auth/signup", json!({"email": email, "password": Self::PASSWORD, "invitation": code}))
                .await?,
        )
    }

    /// The caller whose cookie that answer set. A cookie's value works as a bearer token too.
    pub fn signed_in_by(&self, answer: Answer) -> Result<Self> {
        let mut cookies = answer.headers.get_all("set-cookie").iter().filter_map(|cookie| cookie.to_str().ok());
        let token = cookies
            .find_map(|cookie| Some(cookie.split(';').next()?.split_once('=')?.1).filter(|value| !value.is_empty()));
        Ok(Self { token: token.with_context(|| format!("no cookie was set: {}", answer.text))?.into(), ..self.clone() })
    }

    pub async fn create_project(&self) -> Result<Session> {
        Ok(self.session_of(&self.post("/api/projects", json!({})).await?.ok()?))
    }

    pub async fn sessions(&self) -> Result<Vec<Session>> {
        let list = self.get("/api/projects").await?.ok()?;
        Ok(list["projects"].as_array().context("no list")?.iter().map(|project| self.session_of(project)).collect())
    }

    /// The session of anything with a `sessionId` and a `projectId`.
    pub fn session_of(&self, ids: &Value) -> Session {
        let id = |key: &str| ids[key].as_str().unwrap_or_default().to_owned();
        Session { api: self.clone(), id: id("sessionId"), project: id("projectId") }
    }

    /// A preview's host is a name that not every resolver knows, so it goes in the header.
    pub fn preview(&self, url: &str, path: &str) -> RequestBuilder {
        self.http
            .get(format!("{}{path}", self.url))
            .header("host", url.trim_start_matches("http://").trim_end_matches('/'))
    }
}

impl Session {
    pub fn path(&self, rest: &str) -> String {
        format!("/api/sessions/{}{rest}", self.id)
    }

    pub async fn get(&self, rest: &str) -> Result<Answer> {
        self.api.get(&self.path(rest)).await
    }

    pub async fn call(&self, method: Method, rest: &str, body: Value) -> Result<Answer> {
        self.api.call(method, &self.path(rest), body).await
    }

    pub async fn post(&self, rest: &str, body: Value) -> Result<Answer> {
        self.call(Method::POST, rest, body).await
    }

    /// Changes its project's settings.
    pub async fn configure(&self, changes: Value) -> Result<Answer> {
        self.api.call(Method::PATCH, &format!("/api/projects/{}", self.project), changes).await
    }

    pub async fn preview_url(&self) -> Result<String> {
        let url = || async { Some(self.get("").await.ok()?.json["previewUrl"].as_str()?.to_owned()) };
        eventually("the preview", url).await
    }

    /// Every session of its project, itself included.
    pub async fn siblings(&self) -> Result<Vec<Self>> {
        let list = self.api.get(&format!("/api/projects/{}/sessions", self.project)).await?.ok()?;
        let sibling = |listed: &Value| Self { id: self.api.session_of(listed).id, ..self.clone() };
        Ok(list["sessions"].as_array().context("no list")?.iter().map(sibling).collect())
    }

    /// Posts with no body, as `/cancel`, `/open` and `/close` may be. Returns the status.
    pub async fn ask(&self, rest: &str) -> Result<u16> {
        Ok(Answer::to(self.api.request(Method::POST, &self.path(rest))).await?.status)
    }

    /// Returns the job's id.
    pub async fn send(&self, message: &str) -> Result<String> {
        self.post("/turns", json!({"message": message})).await?.job_id()
    }

    /// Runs a job to its end, and returns its part of the log.
    pub async fn job(&self, message: &str) -> Result<Log> {
        self.finish(&self.send(message).await?).await
    }

    pub async fn finish(&self, job: &str) -> Result<Log> {
        let is = |kind: &str, event: &Value| event["type"] == kind && event["payload"]["jobId"] == job;
        let log = self.wait_until("the job's end", |log| log.iter().any(|event| is("job.completed", event))).await?;
        let from_its_message =
            log.0.into_iter().skip_while(|event| event["payload"]["jobId"] != job).collect::<Vec<_>>();
        let end = from_its_message.iter().position(|event| is("job.completed", event)).context("no end")?;
        Ok(Log(from_its_message[..=end].to_vec()))
    }

    /// Waits until the log holds `count` events of this type.
    pub async fn wait_for(&self, count: usize, kind: &str) -> Result<Log> {
        self.wait_until(kind, |log| log.of(kind).len() >= count).await
    }

    /// Gives up once the log has stood still for `WAIT_TIMEOUT` outside the checks, or after `JOB_TIMEOUT` in all.
    pub async fn wait_until(&self, what: &str, holds: impl Fn(&Log) -> bool) -> Result<Log> {
        let mut log = Log::default();
        let began = Instant::now();
        let (mut length, mut grew_at) = (0, began);
        // The API may be down for a while, and what has been read stays true.
        while self.read_on(&mut log).await.is_err() || !holds(&log) {
            if log.len() > length {
                (length, grew_at) = (log.len(), Instant::now());
            }
            let is_stuck = grew_at.elapsed() > WAIT_TIMEOUT && !log.is_being_checked();
            ensure!(
                !is_stuck && began.elapsed() < JOB_TIMEOUT,
                "gave up waiting for {what}, {} s after {}. The log ends with:\n{}",
                grew_at.elapsed().as_secs(),
                log.last().map_or(&Value::Null, |event| &event["type"]),
                log.tail()
            );
            pause_since(began).await;
        }
        Ok(log)
    }

    pub async fn log(&self) -> Result<Log> {
        let mut log = Log::default();
        self.read_on(&mut log).await?;
        Ok(log)
    }

    /// Adds the events that the log lacks.
    pub async fn read_on(&self, Log(log): &mut Log) -> Result<()> {
        loop {
            let mut page = self.get(&format!("/events?after={}", log.len())).await?.ok()?;
            log.append(page["events"].as_array_mut().context("no events")?);
            if page["head"].as_u64() <= Some(log.len() as u64) {
                return Ok(());
            }
        }
    }

    /// A file's text at the latest commit.
    pub async fn file(&self, path: &str) -> Result<Option<String>> {
        let answer = Answer::to(self.api.request(Method::GET, &self.path("/file")).query(&[("path", path)])).await?;
        ensure!([200, 404].contains(&answer.status), "{}: {}", answer.status, answer.text);
        Ok((answer.status == 200).then_some(answer.text))
    }

    pub async fn socket(&self, after: usize) -> Result<Socket> {
        let url = format!("{}{}", self.api.url.replacen("http", "ws", 1), self.path(&format!("/ws?after={after}")));
        let mut request = url.into_client_request()?;
        request.headers_mut().insert("authorization", format!("Bearer {}", self.api.token).parse()?);
        Ok(Socket(
            tokio_tungstenite::connect_async_with_config(
                request,
                Some(WebSocketConfig::default().read_buffer_size(4096)),
                true,
            )
            .await?
            .0,
        ))
    }
}

impl Socket {
    /// `None` once it has closed. Safe to cancel.
    pub async fn next(&mut self) -> Option<Value> {
        loop {
            if let Message::Text(text) = self.0.next().await?.ok()? {
                return serde_json::from_str(&text).ok();
            }
        }
    }

    pub async fn close(&mut self) {
        let _ = self.0.close(None).await;
    }

    pub async fn send(&mut self, frame: Value) -> Result<()> {
        Ok(self.0.send(frame.to_string().into()).await?)
    }
}

impl Deref for Log {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.0
    }
}

impl Log {
    /// The payloads of one type.
    pub fn of(&self, kind: &str) -> Vec<&Value> {
        self.iter().filter(|event| event["type"] == kind).map(|event| &event["payload"]).collect()
    }

    /// One field of each of those.
    pub fn all(&self, kind: &str, field: &str) -> Vec<&Value> {
        self.of(kind).into_iter().map(|payload| &payload[field]).collect()
    }

    /// That field of the last, as text.
    pub fn last_text(&self, kind: &str, field: &str) -> &str {
        self.all(kind, field).last().and_then(|value| value.as_str()).unwrap_or_default()
    }

    /// Of the first event of that type.
    pub fn seq_of(&self, kind: &str) -> u64 {
        self.iter().find(|event| event["type"] == kind).and_then(|event| event["seq"].as_u64()).unwrap_or_default()
    }

    pub fn outcome(&self) -> &str {
        self.last_text("job.completed", "outcome")
    }

    fn is_being_checked(&self) -> bool {
        let bounds = ["verification.started", "verification.completed", "job.completed"];
        let latest = self.iter().rfind(|event| bounds.iter().any(|kind| event["type"] == *kind));
        latest.is_some_and(|event| event["type"] == "verification.started")
    }

    pub fn tail(&self) -> String {
        let line = |event: &Value| {
            format!("{} {} {}\n", event["seq"], event["type"], siesta_events::clip(&event["payload"].to_string(), 700))
        };
        self[self.len().saturating_sub(25)..].iter().map(line).collect()
    }
}
