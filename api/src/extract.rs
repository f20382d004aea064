//! Reading requests, so that whatever is wrong with one comes back as a problem document that names it.

use axum::{
    body::{Bytes, HttpBody},
    extract::{DefaultBodyLimit, FromRequest, FromRequestParts, Path, Request},
    http::{StatusCode, request::Parts},
};
use futures_util::StreamExt;
use serde::de::DeserializeOwned;
use siesta_commands::{CommandError, RequestKey};
use siesta_events::Role;
use siesta_history::HistoryError;
use siesta_store::{ProjectRow, SessionRow, User};
use tokio::io::AsyncWriteExt;

use crate::{
    Shared,
    auth::Caller,
    problem::{ApiResult, Problem},
};

const MAX_KEY_BYTES: usize = 255;

/// JSON, whatever the `Content-Type` says. No body at all means `{}`.
pub struct Body<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> ApiResult<Self> {
        let bytes = Bytes::from_request(request, state).await.map_err(|rejection| match rejection.status() {
            StatusCode::PAYLOAD_TOO_LARGE => CommandError::TooLong.into(),
            _ => Problem::invalid("invalid_body", rejection.body_text()),
        })?;
        // Some editors and shells put a byte order mark before a file's JSON.
        let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii();
        let parsed = axum::Json::from_bytes(if json.is_empty() { b"{}" } else { json });
        parsed.map(|json| Self(json.0)).map_err(|rejection| Problem::invalid("invalid_json", rejection.body_text()))
    }
}

/// A body of bytes, up to `LIMIT`. One that declares more is refused before any of it is read.
pub struct Upload<const LIMIT: usize>(pub Bytes);

impl<const LIMIT: usize, S: Send + Sync> FromRequest<S> for Upload<LIMIT> {
    type Rejection = Problem;

    async fn from_request(mut request: Request, state: &S) -> ApiResult<Self> {
        require_within(LIMIT, request.body().size_hint().lower())?;
        DefaultBodyLimit::max(LIMIT).apply(&mut request);
        Bytes::from_request(request, state).await.map(Self).map_err(|rejection| match rejection.status() {
            StatusCode::PAYLOAD_TOO_LARGE => too_large(LIMIT),
            _ => Problem::invalid("invalid_body", rejection.body_text()),
        })
    }
}

/// As `Upload`, but it is written to a file as it comes.
pub struct Spooled<const LIMIT: usize>(pub std::fs::File);

impl<const LIMIT: usize> FromRequest<Shared> for Spooled<LIMIT> {
    type Rejection = Problem;

    async fn from_request(request: Request, server: &Shared) -> ApiResult<Self> {
        require_within(LIMIT, request.body().size_hint().lower())?;
        let mut file = tokio::fs::File::from_std(server.repositories.history.scratch_file()?);
        let mut pieces = request.into_body().into_data_stream();
        let mut received = 0;
        while let Some(piece) = pieces.next().await {
            let piece = piece.map_err(|error| Problem::invalid("invalid_body", error.to_string()))?;
            received += piece.len() as u64;
            require_within(LIMIT, received)?;
            file.write_all(&piece).await.map_err(HistoryError::Io)?;
        }
        file.flush().await.map_err(HistoryError::Io)?;
        Ok(Self(file.into_std().await))
    }
}

fn require_within(limit: usize, bytes: u64) -> ApiResult<()> {
    if bytes > limit as u64 { Err(too_large(limit)) } else { Ok(()) }
}

fn too_large(limit: usize) -> Problem {
    Problem::too_large(format!("This is too large: the limit is {limit} bytes."))
}

/// The `Idempotency-Key` header.
pub struct IdempotencyKey(pub RequestKey);

impl<S: Send + Sync> FromRequestParts<S> for IdempotencyKey {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> ApiResult<Self> {
        let Some(key) = parts.headers.get("idempotency-key") else { return Ok(Self(RequestKey(None))) };
        let key = key.to_str().ok().filter(|key| (1..=MAX_KEY_BYTES).contains(&key.len())).ok_or_else(|| {
            let detail = format!("An Idempotency-Key is 1 to {MAX_KEY_BYTES} ASCII characters.");
            Problem::invalid("invalid_idempotency_key", detail)
        })?;
        Ok(Self(RequestKey(Some(key.into()))))
    }
}

pub struct Query<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> ApiResult<Self> {
        let query = axum::extract::Query::try_from_uri(&parts.uri);
        query.map(|query| Self(query.0)).map_err(|rejection| Problem::invalid("invalid_query", rejection.body_text()))
    }
}

/// The id in the path. One that is malformed names nothing.
pub struct Id<T>(pub T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Id<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> ApiResult<Self> {
        Path::from_request_parts(parts, state).await.map(|id| Self(id.0)).map_err(|_| Problem::not_found("id"))
    }
}

#[derive(serde::Deserialize)]
struct InPath<T> {
    id: T,
}

/// Declares extractors of the session and the project in the path, for a caller who has at least that role. A handler
/// has no other way to either.
macro_rules! for_role {
    ($role:expr, $session:ident, $project:ident) => {
        #[allow(dead_code, reason = "not every role has a handler that needs the user")]
        pub struct $session(pub SessionRow, pub User);

        impl FromRequestParts<Shared> for $session {
            type Rejection = Problem;

            async fn from_request_parts(parts: &mut Parts, server: &Shared) -> ApiResult<Self> {
                let (user, id) = caller_and_id(parts, server, "session").await?;
                let session = server.store.session_for(&user, id).await?;
                require(session.role(), $role)?;
                Ok(Self(session, user))
            }
        }

        #[allow(dead_code, reason = "not every role has a handler that needs the user")]
        pub struct $project(pub ProjectRow, pub User);

        impl FromRequestParts<Shared> for $project {
            type Rejection = Problem;

            async fn from_request_parts(parts: &mut Parts, server: &Shared) -> ApiResult<Self> {
                let (user, id) = caller_and_id(parts, server, "project").await?;
                let project = server.store.project(user.id, id).await?;
                require(project.role, $role)?;
                Ok(Self(project, user))
            }
        }
    };
}

for_role!(Role::Viewer, ViewedSession, ViewedProject);
for_role!(Role::Editor, EditedSession, EditedProject);
for_role!(Role::Owner, OwnedSession, OwnedProject);

async fn caller_and_id<T: DeserializeOwned + Send>(
    parts: &mut Parts,
    server: &Shared,
    of: &str,
) -> ApiResult<(User, T)> {
    let Caller(user) = Caller::from_request_parts(parts, server).await?;
    let Path(InPath { id }) = Path::from_request_parts(parts, server).await.map_err(|_| Problem::not_found(of))?;
    Ok((user, id))
}

pub fn require(role: Role, needed: Role) -> Result<(), CommandError> {
    match needed {
        _ if role >= needed => Ok(()),
        Role::Owner => Err(CommandError::NotAllowed("Only the project's owner can do this.")),
        _ => Err(CommandError::NotAllowed("This project is shared with you to view. Its owner can let you edit it.")),
    }
}
