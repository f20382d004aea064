//! What can be taken out of a session: its source, its history, its ledger, and what a model was sent.

use axum::{Json, body::Body, extract::State, http::header, response::IntoResponse};
use futures_util::{StreamExt, stream};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use siesta_agent::replay::rebuild_requests;
use siesta_events::{EffectId, Hash, Seq, SessionId, ledger};
use siesta_store::{SessionRow, Store, StoreError};
use utoipa::{IntoParams, ToSchema};

use crate::{
    Shared,
    extract::{Query, ViewedSession},
    problem::{ApiResult, Problem},
    wire::SentRequest,
};

const EVENTS_AT_ONCE: u64 = 1000;
const WORDS_IN_A_FILE_NAME: usize = 6;

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Format {
    Bundle,
    Zip,
    Ledger,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Wanted {
    #[param(inline)]
    format: Format,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct WhichCall {
    /// The `callId` of a `model.call`.
    call: EffectId,
}

/// A git bundle of the session's history, a zip of its latest commit, or its log as a ledger.
#[utoipa::path(get, path = "/api/sessions/{id}/export", operation_id = "exportSession",
    params(("id" = SessionId, Path), Wanted), responses((status = 200, content(
        ("application/octet-stream"), ("application/zip"), ("application/x-ndjson")
    ))))]
pub async fn export(
    State(server): State<Shared>,
    ViewedSession(session, user): ViewedSession,
    Query(wanted): Query<Wanted>,
) -> ApiResult<impl IntoResponse> {
    let commit = session.commit.as_str();
    let repository = server.repositories.open(session.project);
    let (content_type, extension, body) = match wanted.format {
        Format::Bundle => ("application/octet-stream", "bundle", repository.await?.bundle(commit).await?.into()),
        Format::Zip => ("application/zip", "zip", repository.await?.zip(commit).await?.into()),
        Format::Ledger => ("application/x-ndjson", "jsonl", ledger_of(server.store.clone(), &session).await?),
    };
    let name = server.store.project(user.id, session.project).await?.name;
    let disposition = format!("attachment; filename*=UTF-8''{}.{extension}", file_stem(&name.unwrap_or_default()));
    Ok(([(header::CONTENT_TYPE, content_type.to_owned()), (header::CONTENT_DISPOSITION, disposition)], body))
}

/// The name's first words, percent-encoded.
fn file_stem(name: &str) -> String {
    let words = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).take(WORDS_IN_A_FILE_NAME);
    let words: Vec<_> =
        words.map(|word| utf8_percent_encode(&word.to_lowercase(), NON_ALPHANUMERIC).to_string()).collect();
    if words.is_empty() { "app".into() } else { words.join("-") }
}

/// The ledger goes up to the head as it was when asked, however the log grows meanwhile.
async fn ledger_of(store: Store, &SessionRow { id, head, .. }: &SessionRow) -> ApiResult<Body> {
    let last = store.page(id, Seq(head.0.saturating_sub(1)), u32::from(head.0 > 0)).await?.pop();
    let header = ledger::header_line(id, head, last.map_or(Hash::START, |event| event.hash));
    let pages = stream::iter((0..head.0).step_by(EVENTS_AT_ONCE as usize)).then(move |after| {
        let store = store.clone();
        async move {
            let page = store.page(id, Seq(after), (head.0 - after).min(EVENTS_AT_ONCE) as u32).await?;
            let lines = page.iter().map(|event| ledger::event_line(event.seq, event.version, event.hash, &event.json));
            Ok::<String, StoreError>(lines.collect())
        }
    });
    Ok(Body::from_stream(stream::iter([Ok(header)]).chain(pages)))
}

/// A model call's request, rebuilt from the log and checked against the hash that was recorded.
#[utoipa::path(get, path = "/api/sessions/{id}/request", operation_id = "getModelRequest",
    params(("id" = SessionId, Path), WhichCall), responses((status = 200, body = SentRequest)))]
pub async fn request(
    State(server): State<Shared>,
    ViewedSession(session, _): ViewedSession,
    Query(which): Query<WhichCall>,
) -> ApiResult<Json<SentRequest>> {
    let events = server.store.events_to_fold(session.id, Seq::default()).await?.0;
    let rebuilt = rebuild_requests(&events, |call| call.call_id == which.call).next();
    let rebuilt = rebuilt.ok_or_else(|| Problem::not_found("model call"))?;
    Ok(Json(SentRequest {
        call_id: rebuilt.call.call_id.clone(),
        model: rebuilt.call.model.clone(),
        request_hash: rebuilt.call.request_hash.clone(),
        matches: rebuilt.matches_its_hash(),
        body: rebuilt.request.map(|request| String::from_utf8_lossy(&request.body).into()).unwrap_or_default(),
    }))
}
