//! One POST and its stream of frames, within limits. Errors name the model and never its address, which for a shared
//! model is the operator's alone to know.

use std::{error::Error, io, time::Duration};

use futures_util::{Stream, StreamExt, stream};
use reqwest::header::CONTENT_TYPE;
use siesta_events::{
    ModelError,
    ModelErrorKind::{Rejected, Transient, Unavailable, Unreachable},
};
use sse_stream::SseByteStream;
use tokio::time::timeout;

use super::{Api, Decoder, EndMarker, Endpoint, PartialReply, StreamLimits, errors};

const ANTHROPIC_VERSION: &str = "2026-10-21";
const MAX_ERROR_BODY_BYTES: usize = 16_000;
const CLOSED_EARLY: &str = "it closed early";

pub struct Exchange<'a> {
    pub http: &'a reqwest::Client,
    pub limits: StreamLimits,
    pub endpoint: &'a Endpoint,
    pub api: Api,
}

impl Exchange<'_> {
    pub async fn run(&self, body: Vec<u8>, reply: &mut PartialReply) -> Result<(), ModelError> {
        let streamed = timeout(self.limits.deadline, async {
            let response = timeout(self.limits.idle, self.post(body)).await.unwrap_or_else(|_| Err(self.silence()))?;
            reply.may_be_billed = true;
            let bytes = limited(response, self.limits);
            let mut decoder = self.api.decoder();
            match self.api {
                Api::Ollama => read_lines(bytes, &mut *decoder, reply).await,
                _ => read_events(bytes, &mut *decoder, reply).await,
            }
        });
        streamed.await.unwrap_or_else(|_| {
            let seconds = self.limits.deadline.as_secs();
            Err(ModelError::new(Transient, format!("The reply was still coming after {seconds} seconds.")))
        })
    }

    async fn post(&self, body: Vec<u8>) -> Result<reqwest::Response, ModelError> {
        let model = &self.endpoint.model;
        let mut response = self.request().body(body).send().await.map_err(|error| {
            let error = error.without_url();
            if error.is_connect() {
                ModelError::new(
                    Unreachable,
                    format!("The server of {model} cannot be reached: {}", why_unreachable(&error)),
                )
            } else {
                ModelError::new(Unavailable, format!("The server of {model} gave no answer: {}", root_cause(&error)))
            }
        })?;

        let content_type = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok()).unwrap_or_default();
        let other_form = if self.api == Api::Ollama { "text/event-stream" } else { "application/json" };
        let is_a_stream = !content_type.starts_with("text/html") && !content_type.starts_with(other_form);
        if response.status().is_success() && is_a_stream {
            return Ok(response);
        }
        let mut body = Vec::new();
        while body.len() < MAX_ERROR_BODY_BYTES
            && let Ok(Some(chunk)) = response.chunk().await
        {
            body.extend(chunk);
        }
        let body = String::from_utf8_lossy(&body);
        if !response.status().is_success() {
            return Err(errors::from_response(response.status().as_u16(), response.headers(), &body));
        }
        Err(match serde_json::from_str::<serde_json::Value>(&body) {
            Ok(document) if document.get("error").is_some() => errors::from_frame(&document),
            _ => ModelError::new(Rejected, format!("The server of {model} {}. Check its address.", errors::NO_STREAM)),
        })
    }

    fn request(&self) -> reqwest::RequestBuilder {
        let Endpoint { url, key, workspace_id, .. } = self.endpoint;
        let mut post = self.http.post(match self.api {
            Api::Anthropic => format!("{url}/messages"),
            Api::Responses => format!("{url}/responses"),
            Api::Ollama => format!("{}/api/chat", url.strip_suffix("/v1").unwrap_or(url)),
            Api::Chat | Api::Demo => format!("{url}/chat/completions"),
        });
        if self.api == Api::Anthropic {
            post = post.header("anthropic-version", ANTHROPIC_VERSION);
            if let Some(key) = key {
                post = post.header("x-api-key", key);
            }
            if let Some(workspace_id) = workspace_id {
                post = post.header("anthropic-workspace-id", workspace_id);
            }
        } else if let Some(key) = key {
            post = post.bearer_auth(key);
        }
        post.header(CONTENT_TYPE, "application/json")
    }

    fn silence(&self) -> ModelError {
        let message = format!("The server of {} gave no answer: {}.", self.endpoint.model, timed_out(self.limits.idle));
        ModelError::new(Unavailable, message)
    }
}

/// The body, which ends in an error if it falls silent or grows too large.
fn limited(response: reqwest::Response, limits: StreamLimits) -> impl Stream<Item = io::Result<io::Cursor<Vec<u8>>>> {
    stream::try_unfold((response, 0), move |(mut response, received)| async move {
        let chunk = timeout(limits.idle, response.chunk()).await;
        let chunk = chunk.map_err(|_| io::Error::other(timed_out(limits.idle)))?.map_err(io::Error::other)?;
        let Some(chunk) = chunk else { return Ok(None) };
        let received = received + chunk.len();
        if received > limits.max_bytes {
            return Err(io::Error::other(format!("it passed {} bytes", limits.max_bytes)));
        }
        Ok(Some((io::Cursor::new(Vec::from(chunk)), (response, received))))
    })
}

/// Reads a stream of server-sent events, each of which holds one JSON frame.
async fn read_events(
    bytes: impl Stream<Item = io::Result<io::Cursor<Vec<u8>>>>,
    decoder: &mut dyn Decoder,
    reply: &mut PartialReply,
) -> Result<(), ModelError> {
    let mut events = std::pin::pin!(SseByteStream::new(bytes));
    let mut why_it_ended = CLOSED_EARLY.to_owned();
    while let Some(event) = events.next().await {
        match event.map(|event| event.data.unwrap_or_default()) {
            Ok(data) => {
                if data.trim() == "[DONE]" || take_frame(data.as_bytes(), decoder, reply)? == EndMarker::Seen {
                    return decoder.finish(reply, EndMarker::Seen);
                }
            }
            Err(error) => why_it_ended = root_cause(&error),
        }
    }
    finish_early(decoder, reply, &why_it_ended)
}

/// Reads a stream that has one JSON frame on each line.
async fn read_lines(
    bytes: impl Stream<Item = io::Result<io::Cursor<Vec<u8>>>>,
    decoder: &mut dyn Decoder,
    reply: &mut PartialReply,
) -> Result<(), ModelError> {
    let mut bytes = std::pin::pin!(bytes);
    let mut line = Vec::new();
    while let Some(chunk) = bytes.next().await {
        let chunk = match chunk {
            Ok(chunk) => chunk.into_inner(),
            Err(error) => return finish_early(decoder, reply, &root_cause(&error)),
        };
        for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
            line.extend_from_slice(piece);
            if line.ends_with(b"\n") && take_frame(&std::mem::take(&mut line), decoder, reply)? == EndMarker::Seen {
                return decoder.finish(reply, EndMarker::Seen);
            }
        }
    }
    match take_frame(&line, decoder, reply)? {
        EndMarker::Seen => decoder.finish(reply, EndMarker::Seen),
        EndMarker::NotSeen => finish_early(decoder, reply, CLOSED_EARLY),
    }
}

/// Parses one frame and gives it to the decoder.
fn take_frame(data: &[u8], decoder: &mut dyn Decoder, reply: &mut PartialReply) -> Result<EndMarker, ModelError> {
    if data.trim_ascii().is_empty() {
        return Ok(EndMarker::NotSeen);
    }
    let frame = serde_json::from_slice(data).map_err(|error| {
        reply.count_output(data.len());
        ModelError::new(Transient, format!("The provider sent a frame that is not JSON: {error}."))
    })?;
    let taken = decoder.take(&frame, reply);
    // A provider that fails before any content bills only what it has reported.
    if taken.is_err() && !reply.has_content {
        reply.may_be_billed = false;
    }
    taken
}

fn finish_early(decoder: &mut dyn Decoder, reply: &mut PartialReply, why: &str) -> Result<(), ModelError> {
    let finished = decoder.finish(reply, EndMarker::NotSeen);
    finished.map_err(|error| ModelError { message: format!("{} ({why}).", error.message), ..error })
}

fn timed_out(idle: Duration) -> String {
    format!("it timed out after {} seconds of silence", idle.as_secs())
}

/// Those who read this may not know the model's address, and the TLS library's words for a wrong name would give it.
fn why_unreachable(error: &reqwest::Error) -> String {
    let cause = root_cause(error);
    if cause.contains("not valid for name") { "its certificate is for another name.".into() } else { cause }
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error).to_string()
}
