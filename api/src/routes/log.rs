//! Reading a session's log: in pages, live, and folded into jobs. Events go out as the bytes that were stored.

use std::time::Duration;

use axum::{
    Json,
    extract::{
        State, WebSocketUpgrade,
        ws::{Message, WebSocket, rejection::WebSocketUpgradeRejection},
    },
    http::{HeaderMap, header},
    response::{IntoResponse, Response},
};
use chrono::{DateTime, Utc};
use futures_util::SinkExt;
use serde::Deserialize;
use siesta_commands::has_anothers_job;
use siesta_events::{Event, Job, Jobs, Role, Seq, SessionId};
use siesta_store::{SessionRow, StoreError, Tail};
use siesta_telemetry::metrics::METRICS;
use utoipa::{IntoParams, ToSchema};

use crate::{
    Server, Shared, auth,
    extract::{Query, ViewedSession},
    problem::{ApiResult, Problem},
    wire::JobList,
};

const DEFAULT_PAGE: u32 = 1000;
const LARGEST_PAGE: u32 = 10_000;
/// Keeps proxies from closing a quiet socket.
const PING_EVERY: Duration = Duration::from_secs(20);
/// A socket outlives its token or its user by no more than this.
const CHECK_TOKEN_EVERY: Duration = Duration::from_secs(30);
const MAX_CLIENT_FRAME_BYTES: usize = 4096;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Cursor {
    /// The last `seq` that the caller has.
    #[serde(default)]
    #[param(required = false)]
    after: Seq,
    /// Of a page: 1,000 if left out, and never more than 10,000.
    limit: Option<u32>,
}

/// A page holds everything once its last `seq` is `head`.
#[derive(ToSchema)]
#[expect(dead_code, reason = "it documents a reply that is put together from stored bytes")]
struct EventPage {
    events: Vec<Event>,
    head: Seq,
}

/// One page of the log.
#[utoipa::path(get, path = "/api/sessions/{id}/events", operation_id = "listEvents", params(("id" = SessionId, Path), Cursor),
    responses((status = 200, body = EventPage)))]
pub async fn events(
    State(server): State<Shared>,
    ViewedSession(session, _): ViewedSession,
    Query(cursor): Query<Cursor>,
) -> ApiResult<impl IntoResponse> {
    let limit = cursor.limit.unwrap_or(DEFAULT_PAGE).clamp(1, LARGEST_PAGE);
    let page = server.store.page(session.id, cursor.after, limit).await?;
    let head = page.last().map_or(session.head, |last| last.seq.max(session.head));
    let events: Vec<_> = page.into_iter().map(|event| event.json).collect();
    Ok(([(header::CONTENT_TYPE, "application/json")], format!(r#"{{"events":[{}],"head":{head}}}"#, events.join(","))))
}

/// Every job of the session, in the order asked.
#[utoipa::path(get, path = "/api/sessions/{id}/jobs", operation_id = "listJobs", params(("id" = SessionId, Path)),
    responses((status = 200, body = JobList)))]
pub async fn jobs(State(server): State<Shared>, ViewedSession(session, _): ViewedSession) -> ApiResult<Json<JobList>> {
    let events = server.store.events_to_fold(session.id, Seq::default()).await?.0;
    Ok(Json(JobList { jobs: Jobs::fold(&events).0.iter().map(Job::view).collect() }))
}

/// A WebSocket that sends `{"type":"event","event":…}` for each event after `after`, and `{"type":"ready"}` once
/// it has caught up. Send `{"type":"presence"}` every 15 seconds while a person is looking. They are then sent no
/// notification of what came before it.
#[utoipa::path(get, path = "/api/sessions/{id}/ws", operation_id = "followEvents", params(("id" = SessionId, Path), Cursor),
    responses((status = 101)))]
pub async fn socket(
    State(server): State<Shared>,
    ViewedSession(session, _): ViewedSession,
    Query(cursor): Query<Cursor>,
    headers: HeaderMap,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> ApiResult<Response> {
    let upgrade = upgrade.map_err(|rejection| Problem::invalid("not_a_websocket", rejection.body_text()))?;
    let token = auth::credential(&server, &headers).unwrap_or_default();
    // The default buffers are 128 KB each, and there may be thousands of sockets.
    let upgrade = upgrade.max_message_size(MAX_CLIENT_FRAME_BYTES).max_frame_size(MAX_CLIENT_FRAME_BYTES);
    Ok(upgrade.read_buffer_size(256).write_buffer_size(8 << 10).on_upgrade(move |mut socket| async move {
        METRICS.open_sockets.inc();
        let mut watched_until = None;
        // Whatever ends it, the client's remedy is the same: connect again with its last seq.
        tokio::select! {
            ended = follow(&server, &mut socket, &session, cursor.after, &mut watched_until) => {
                tracing::debug!(?ended, "a socket ended");
                // The sandbox can now make room for the next project that they open. If this fails, the watch runs out.
                if let Some(until) = watched_until {
                    let _ = server.store.end_watch(session.id, until).await;
                }
            }
            () = server.stopping.cancelled() => {}
            () = revoked(&server, &token, &session) => {}
        }
        METRICS.open_sockets.dec();
        let _ = tokio::time::timeout(PING_EVERY, socket.close()).await;
    }))
}

async fn revoked(server: &Server, token: &str, session: &SessionRow) {
    loop {
        tokio::time::sleep(CHECK_TOKEN_EVERY).await;
        let is_signed_out = matches!(server.store.user_by_token(token).await, Ok(None));
        if is_signed_out || matches!(present_role(server, session).await, Err(StoreError::NotFound)) {
            return;
        }
    }
}

/// A member's role can change while their socket is open.
async fn present_role(server: &Server, session: &SessionRow) -> Result<Role, StoreError> {
    match session.role() {
        Role::Owner => Ok(Role::Owner),
        _ => server.store.role_in(session.project, session.actor()).await,
    }
}

#[derive(Debug, thiserror::Error)]
enum Ended {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Socket(#[from] axum::Error),
}

async fn follow(
    server: &Server,
    socket: &mut WebSocket,
    session: &SessionRow,
    after: Seq,
    watched_until: &mut Option<DateTime<Utc>>,
) -> Result<(), Ended> {
    let mut tail = server.feed.tail(session.id, after);
    let mut ready = Some(Message::text(r#"{"type":"ready"}"#));
    loop {
        let (events, is_caught_up) = tail.stored().await?;
        // This comes after the reading, so that nothing written since a member's removal reaches them.
        present_role(server, session).await?;
        for event in events {
            socket.feed(Message::text(format!(r#"{{"type":"event","event":{}}}"#, event.json))).await?;
        }
        if is_caught_up && let Some(ready) = ready.take() {
            socket.feed(ready).await?;
        }
        socket.flush().await?;
        if is_caught_up
            && let Waited::ClientHasLeft = wait_for_more(server, socket, &mut tail, session, watched_until).await?
        {
            return Ok(());
        }
    }
}

enum Waited {
    LogHasGrown,
    ClientHasLeft,
}

async fn wait_for_more(
    server: &Server,
    socket: &mut WebSocket,
    tail: &mut Tail,
    session: &SessionRow,
    watched_until: &mut Option<DateTime<Utc>>,
) -> Result<Waited, Ended> {
    loop {
        tokio::select! {
            grown = tail.grown() => return Ok(grown.map(|()| Waited::LogHasGrown)?),
            () = tokio::time::sleep(PING_EVERY) => socket.send(Message::Ping(Default::default())).await?,
            received = socket.recv() => match received.transpose()? {
                None | Some(Message::Close(_)) => return Ok(Waited::ClientHasLeft),
                Some(Message::Text(text)) if is_presence(&text) => *watched_until = note_presence(server, session).await?,
                Some(_) => {}
            },
        }
    }
}

/// A watched job may pay to replace a lost call, which only its author may cause. Returns when the watch runs out.
async fn note_presence(server: &Server, session: &SessionRow) -> Result<Option<DateTime<Utc>>, StoreError> {
    server.store.mark_seen(session.id, session.actor()).await?;
    let is_a_bystander = present_role(server, session).await? == Role::Viewer
        || has_anothers_job(&mut server.store.lock(session.id).await?, session).await?;
    if is_a_bystander {
        server.store.mark_active(session.id).await.map(|()| None)
    } else {
        server.store.mark_watched(session.id).await.map(Some)
    }
}

fn is_presence(frame: &str) -> bool {
    serde_json::from_str::<serde_json::Value>(frame).is_ok_and(|frame| frame["type"] == "presence")
}
