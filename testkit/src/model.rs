//! A model provider's stand-in, at the wire. It records what it is sent, and says what it was told to.

use std::{
    collections::VecDeque,
    io,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering},
    },
    time::{Duration, Instant},
};

use anyhow::Result;
use axum::{
    Router,
    body::{Body, Bytes},
    extract::{DefaultBodyLimit, State},
    http::{HeaderMap, StatusCode, Uri},
    response::{IntoResponse, Response},
    serve::ListenerExt,
};
use serde_json::{Value, json};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use crate::lock;

/// A command, for runs of many jobs that are not about the checks.
pub const DROP_CHECKS: &str = r#"sed -i -E 's/"(typecheck|lint|build|test)": ".*"/"\1": ""/' package.json"#;

/// A command, for jobs that are about neither the checks nor the preview. With no packages, no sandbox has to start Vite.
pub const DROP_PACKAGES: &str = r#"echo '{"scripts": {"lint": ""}}' >package.json"#;

#[derive(Clone)]
pub enum Part {
    Bytes(String),
    /// Holds the stream open until the token is cancelled.
    Hold(CancellationToken),
    Pause(Duration),
    HangUp,
}

#[derive(Clone)]
pub enum Reply {
    Stream(Vec<Part>),
    Error { status: u16, headers: Vec<(&'static str, &'static str)>, body: Value },
}

#[derive(Debug, Clone)]
pub struct Received {
    pub path: String,
    pub headers: HeaderMap,
    pub bytes: Bytes,
    pub json: Value,
    pub at: Instant,
}

type Responder = Box<dyn Fn(&Received) -> Reply + Send + Sync>;

#[derive(Default)]
struct Shared {
    script: Mutex<VecDeque<Reply>>,
    otherwise: Option<Responder>,
    received: Mutex<Vec<Received>>,
    open_streams: AtomicUsize,
}

pub struct ScriptedModel {
    /// Ends with `/v1`.
    pub url: String,
    shared: Arc<Shared>,
    _server: AbortOnDropHandle<io::Result<()>>,
}

impl Part {
    pub fn frame(data: Value) -> Self {
        Self::Bytes(format!("data: {data}\n\n"))
    }

    /// Of Chat Completions.
    pub fn delta(delta: Value) -> Self {
        Self::frame(json!({"choices": [{"index": 0, "delta": delta}]}))
    }

    /// The `index`th tool call of a Chat Completions reply.
    pub fn call(index: usize, name: &str, input: &Value) -> Self {
        let function = json!({"name": name, "arguments": input.to_string()});
        Self::delta(json!({"tool_calls": [{"index": index, "id": format!("call_{index}"), "function": function}]}))
    }

    /// The end of a Chat Completions reply that made so many calls. It counts 1,000 tokens in and 100 out.
    pub fn ending(calls: usize) -> [Self; 3] {
        let reason = if calls == 0 { "stop" } else { "tool_calls" };
        [
            Self::frame(json!({"choices": [{"delta": {}, "finish_reason": reason}]})),
            Self::frame(json!({"choices": [], "usage": {"prompt_tokens": 1000, "completion_tokens": 100}})),
            Self::Bytes("data: [DONE]\n\n".into()),
        ]
    }
}

impl Reply {
    pub fn frames(frames: impl IntoIterator<Item = Value>) -> Self {
        Self::Stream(frames.into_iter().map(Part::frame).collect())
    }

    /// A whole Chat Completions reply.
    pub fn chat(text: &str, calls: &[(&str, Value)]) -> Self {
        let mut parts = vec![Part::delta(json!({"role": "assistant", "content": text}))];
        parts.extend(calls.iter().enumerate().map(|(index, (name, input))| Part::call(index, name, input)));
        parts.extend(Part::ending(calls.len()));
        Self::Stream(parts)
    }

    pub fn calls(calls: &[(&str, Value)]) -> Self {
        Self::chat("", calls)
    }

    pub fn done() -> Self {
        Self::chat("Done.", &[])
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self::Error { status, headers: vec![("retry-after-ms", "10")], body: json!({"error": {"message": message}}) }
    }

    /// Puts `part` after the reply's first frame.
    pub fn interrupted_by(mut self, part: Part) -> Self {
        if let Self::Stream(parts) = &mut self {
            parts.insert(1, part);
        }
        self
    }
}

impl Received {
    fn messages(&self) -> &[Value] {
        self.json["messages"].as_array().map_or(&[], Vec::as_slice)
    }

    /// The latest message in the user's role, of a Chat Completions request with no pictures.
    pub fn last_prompt(&self) -> &str {
        let latest = self.messages().iter().rfind(|message| message["role"] == "user");
        latest.and_then(|message| message["content"].as_str()).unwrap_or_default()
    }

    pub fn follows_a_tool(&self) -> bool {
        self.messages().last().is_some_and(|last| last["role"] == "tool")
    }

    pub fn is_for_a_reviewer(&self) -> bool {
        self.messages().first().is_some_and(|system| system["content"].to_string().contains("You are the second look"))
    }
}

/// A reply that draws up a plan.
pub fn milestones(titles: impl IntoIterator<Item = impl std::fmt::Display>) -> Reply {
    let lines = titles.into_iter().zip(1..).map(|(title, number)| format!("{number}. {title}: You can use {title}.\n"));
    Reply::chat(&format!("Decided.\n\n<milestones>\n{}</milestones>", lines.collect::<String>()), &[])
}

pub fn write(path: &str, content: &str) -> (&'static str, Value) {
    ("write_file", json!({"path": path, "content": content}))
}

pub fn run(command: &str) -> (&'static str, Value) {
    ("run_command", json!({"command": command}))
}

impl ScriptedModel {
    pub async fn start() -> Result<Self> {
        Self::serve(Shared::default()).await
    }

    /// `responder` answers whenever the script is empty.
    pub async fn answering(responder: impl Fn(&Received) -> Reply + Send + Sync + 'static) -> Result<Self> {
        Self::serve(Shared { otherwise: Some(Box::new(responder)), ..Shared::default() }).await
    }

    async fn serve(shared: Shared) -> Result<Self> {
        let (shared, listener) = (Arc::new(shared), tokio::net::TcpListener::bind("127.0.0.1:0").await?);
        let url = format!("http://{}/v1", listener.local_addr()?);
        let router = Router::new().fallback(answer).layer(DefaultBodyLimit::disable()).with_state(shared.clone());
        Ok(Self {
            url,
            shared,
            _server: AbortOnDropHandle::new(tokio::spawn(
                axum::serve(listener.tap_io(|connection| _ = connection.set_nodelay(true)), router).into_future(),
            )),
        })
    }

    pub fn will(&self, replies: impl IntoIterator<Item = Reply>) {
        lock(&self.shared.script).extend(replies);
    }

    /// One turn: these calls, and then "Done."
    pub fn will_do(&self, calls: &[(&str, Value)]) {
        self.will([Reply::calls(calls), Reply::done()]);
    }

    pub fn received(&self) -> Vec<Received> {
        lock(&self.shared.received).clone()
    }

    pub fn open_streams(&self) -> usize {
        self.shared.open_streams.load(Ordering::SeqCst)
    }

    /// `127.0.0.1:port`.
    pub fn authority(&self) -> &str {
        self.url.trim_start_matches("http://").trim_end_matches("/v1")
    }

    /// A shell command that is seen here as a request for `/effect/<name>`, which outlasts the sandbox that ran it.
    pub fn witnessed(authority: &str, name: &str) -> String {
        let request = format!(r"GET http://{authority}/effect/{name} HTTP/1.1\r\nConnection: close\r\n\r\n");
        format!("exec 3<>/dev/tcp/127.0.0.1/3128 && printf '{request}' >&3 && head -n 1 <&3")
    }
}

struct OpenStream(Arc<Shared>);

impl Drop for OpenStream {
    fn drop(&mut self) {
        self.0.open_streams.fetch_sub(1, Ordering::SeqCst);
    }
}

async fn answer(State(shared): State<Arc<Shared>>, uri: Uri, headers: HeaderMap, bytes: Bytes) -> Response {
    let request = Received {
        path: uri.path().into(),
        headers,
        json: serde_json::from_slice(&bytes).unwrap_or_default(),
        bytes,
        at: Instant::now(),
    };
    lock(&shared.received).push(request.clone());
    if request.path.starts_with("/effect/") {
        return StatusCode::OK.into_response();
    }
    let scripted =
        lock(&shared.script).pop_front().or_else(|| shared.otherwise.as_ref().map(|respond| respond(&request)));
    let parts = match scripted.unwrap_or_else(|| Reply::error(400, "The script has run out.")) {
        Reply::Stream(parts) => parts,
        Reply::Error { status, headers, body } => {
            let status = StatusCode::from_u16(status).unwrap_or_default();
            return (status, axum::response::AppendHeaders(headers), axum::Json(body)).into_response();
        }
    };
    shared.open_streams.fetch_add(1, Ordering::SeqCst);
    let stream =
        futures_util::stream::unfold((parts.into_iter(), OpenStream(shared)), |(mut parts, open)| async move {
            loop {
                match parts.next()? {
                    Part::Bytes(text) => return Some((Ok(text), (parts, open))),
                    Part::Hold(release) => release.cancelled().await,
                    Part::Pause(pause) => tokio::time::sleep(pause).await,
                    Part::HangUp => {
                        // Lets what came before be sent.
                        tokio::task::yield_now().await;
                        return Some((Err(io::Error::other("hung up")), (parts, open)));
                    }
                }
            }
        });
    ([("content-type", "text/event-stream")], Body::from_stream(stream)).into_response()
}
