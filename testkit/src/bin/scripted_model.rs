//! The scripted model as a process, for the browser's tests. It prints the model's address and then that of the routes
//! which control it, and ends when its standard input does.

use std::{
    collections::{HashMap, VecDeque},
    sync::{Arc, Mutex},
};

use anyhow::Result;
use axum::{
    Json, Router,
    extract::{DefaultBodyLimit, Path, State},
    routing::{get, post, put},
};
use serde::Deserialize;
use serde_json::{Value, json};
use siesta_testkit::{
    lock,
    model::{Part, Received, Reply, ScriptedModel},
};
use tokio_util::sync::CancellationToken;

/// The only tool of the call with which Siesta checks a model's key.
const KEY_CHECK_TOOL: &str = "ready";

#[derive(Deserialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum GivenReply {
    Stream(Vec<GivenPart>),
    Error { status: u16, message: String, retry_after: Option<u64> },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum GivenPart {
    Text(String),
    Call {
        tool: String,
        input: Value,
    },
    /// Holds the stream open until this name is released.
    Hold(String),
    HangUp,
}

#[derive(Default)]
struct Script {
    /// If set, a request without it is refused.
    key: Option<String>,
    replies: VecDeque<Reply>,
    holds: HashMap<String, CancellationToken>,
    /// The body of each request but the key checks.
    requests: Vec<String>,
}

type Shared = Arc<Mutex<Script>>;

impl Script {
    fn answer(&mut self, request: &Received) -> Reply {
        if request.path != "/v1/chat/completions" {
            return Reply::error(404, "No such route");
        }
        if let Some(key) = &self.key
            && request.headers.get("authorization").is_none_or(|sent| *sent != format!("Bearer {key}"))
        {
            return Reply::error(401, "Incorrect API key");
        }
        if request.json["tools"][0]["function"]["name"] == KEY_CHECK_TOOL {
            return Reply::calls(&[(KEY_CHECK_TOOL, json!({}))]);
        }
        self.requests.push(String::from_utf8_lossy(&request.bytes).into());
        self.replies.pop_front().unwrap_or_else(|| Reply::error(400, "The script has run out"))
    }

    fn add(&mut self, given: GivenReply) {
        let reply = match given {
            GivenReply::Stream(parts) => self.stream(parts),
            GivenReply::Error { status, message, retry_after } => Reply::Error {
                status,
                headers: vec![("retry-after", retry_after.unwrap_or(0).to_string().leak())],
                body: json!({"error": {"message": message}}),
            },
        };
        self.replies.push_back(reply);
    }

    fn stream(&mut self, given: Vec<GivenPart>) -> Reply {
        let mut parts = vec![Part::delta(json!({"role": "assistant"}))];
        let mut calls = 0;
        for part in given {
            parts.push(match part {
                GivenPart::Text(text) => Part::delta(json!({"content": text})),
                GivenPart::Call { tool, input } => {
                    calls += 1;
                    Part::call(calls - 1, &tool, &input)
                }
                GivenPart::Hold(name) => Part::Hold(self.hold(name)),
                GivenPart::HangUp => Part::HangUp,
            });
        }
        parts.extend(Part::ending(calls));
        Reply::Stream(parts)
    }

    fn hold(&mut self, name: String) -> CancellationToken {
        self.holds.entry(name).or_default().clone()
    }
}

fn controls(script: Shared) -> Router {
    let set_key = async |State(script): State<Shared>, Json(key)| lock(&script).key = key;
    let add = async |State(script): State<Shared>, Json(replies): Json<Vec<GivenReply>>| {
        for reply in replies {
            lock(&script).add(reply);
        }
    };
    let release = async |State(script): State<Shared>, Path(name)| lock(&script).hold(name).cancel();
    let requests = async |State(script): State<Shared>| Json(lock(&script).requests.clone());
    Router::new()
        .route("/key", put(set_key))
        .route("/replies", post(add))
        .route("/release/{name}", post(release))
        .route("/requests", get(requests))
        .layer(DefaultBodyLimit::disable())
        .with_state(script)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let script = Shared::default();
    let answering = script.clone();
    let model = ScriptedModel::answering(move |request| lock(&answering).answer(request)).await?;
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    println!("{} http://{}", model.url, listener.local_addr()?);
    tokio::spawn(axum::serve(listener, controls(script)).into_future());
    tokio::io::copy(&mut tokio::io::stdin(), &mut tokio::io::sink()).await?;
    Ok(())
}
