//! One POST and its event stream, within limits.

use std::{error::Error, io};

use futures_util::{StreamExt, TryStreamExt};
use reqwest::header::CONTENT_TYPE;
use siesta_events::{ModelError, ModelErrorKind};
use sse_stream::SseByteStream;

use super::{Decoder, Endpoint, Provider, Reply, Request, StreamLimits, errors};

const ANTHROPIC_VERSION: &str = "2026-10-21";
const MAX_ERROR_BODY_BYTES: usize = 16_000;

pub async fn exchange(
    http: &reqwest::Client,
    limits: StreamLimits,
    endpoint: &Endpoint,
    request: Request,
    decoder: &mut dyn Decoder,
    reply: &mut Reply,
) -> Result<(), ModelError> {
    let streamed = tokio::time::timeout(limits.deadline, async {
        let response = post(http, endpoint, request).await?;
        reply.began = true;
        read_stream(response, limits, decoder, reply).await
    });
    let too_slow = || transient(format!("The reply was still coming after {} seconds.", limits.deadline.as_secs()));
    streamed.await.unwrap_or_else(|_| Err(too_slow()))
}

async fn post(http: &reqwest::Client, endpoint: &Endpoint, request: Request) -> Result<reqwest::Response, ModelError> {
    let to = |path| http.post(format!("{}/{path}", endpoint.url));
    let post = match endpoint.model.provider {
        Provider::Anthropic => to("messages").header("anthropic-version", ANTHROPIC_VERSION),
        Provider::OpenAi => to("responses"),
        _ => to("chat/completions"),
    };
    let post = match (&endpoint.key, endpoint.model.provider) {
        (Some(key), Provider::Anthropic) => post.header("x-api-key", key),
        (Some(key), _) => post.bearer_auth(key),
        (None, _) => post,
    };
    let mut response =
        (post.header(CONTENT_TYPE, "application/json").body(request.body).send().await).map_err(|error| {
            transient(format!("The model at {} cannot be reached: {}", endpoint.url, root_cause(&error)))
        })?;

    let content_type = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok()).unwrap_or_default();
    let is_a_document = ["text/html", "application/json"].iter().any(|kind| content_type.starts_with(kind));
    if response.status().is_success() && !is_a_document {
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
        _ => ModelError::new(
            ModelErrorKind::Rejected,
            format!("{} did not answer with an event stream. Check the server's address.", endpoint.url),
        ),
    })
}

async fn read_stream(
    response: reqwest::Response,
    limits: StreamLimits,
    decoder: &mut dyn Decoder,
    reply: &mut Reply,
) -> Result<(), ModelError> {
    let mut received = 0;
    let bytes = response.bytes_stream().map_err(io::Error::other).and_then(move |chunk| {
        received += chunk.len();
        let too_large = || io::Error::other(format!("it passed {} bytes", limits.max_bytes));
        std::future::ready(if received > limits.max_bytes { Err(too_large()) } else { Ok(chunk) })
    });
    let mut events = std::pin::pin!(SseByteStream::new(bytes));
    let mut broke = "it closed early".to_owned();
    while let Some(event) = events.next().await {
        match event.map(|event| event.data.unwrap_or_default()) {
            Ok(data) if data.trim().is_empty() => {}
            Ok(data) if data.trim() == "[DONE]" => return decoder.finish(reply, true),
            Ok(data) => {
                let frame: serde_json::Value = serde_json::from_str(&data)
                    .map_err(|error| transient(format!("The provider sent a frame that is not JSON: {error}.")))?;
                if decoder.take(&frame, reply)? {
                    return decoder.finish(reply, true);
                }
            }
            Err(error) => broke = root_cause(&error),
        }
    }
    decoder
        .finish(reply, false)
        .map_err(|error| ModelError { message: format!("{} ({broke}).", error.message), ..error })
}

fn transient(message: String) -> ModelError {
    ModelError::new(ModelErrorKind::Transient, message)
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error).to_string()
}
