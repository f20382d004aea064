//! Reading requests, so that whatever is wrong with one comes back as a problem document that names it.

use axum::{
    body::{Bytes, HttpBody},
    extract::{DefaultBodyLimit, FromRequest, FromRequestParts, Path, Request},
    http::{StatusCode, request::Parts},
};
use serde::de::DeserializeOwned;
use siesta_store::{ProjectRow, SessionRow, User};

use crate::{
    MAX_EDIT_BYTES, MAX_MESSAGE_BYTES, Shared,
    auth::Caller,
    problem::{Problem, Reply},
};

/// JSON, whatever the `Content-Type` says. No body at all means `{}`.
pub struct Body<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Reply<Self> {
        let bytes = Bytes::from_request(request, state).await.map_err(|rejection| match rejection.status() {
            StatusCode::PAYLOAD_TOO_LARGE => too_large(),
            _ => Problem::invalid("invalid_body", rejection.body_text()),
        })?;
        // Some editors and shells put a byte order mark before a file's JSON.
        let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii();
        let parsed = axum::Json::from_bytes(if json.is_empty() { b"{}" } else { json });
        parsed.map(|json| Self(json.0)).map_err(|rejection| Problem::invalid("invalid_json", rejection.body_text()))
    }
}

pub fn too_large() -> Problem {
    let detail = format!(
        "This is too long: a message may hold at most {MAX_MESSAGE_BYTES} bytes, and an edited file {MAX_EDIT_BYTES}."
    );
    Problem::too_large(detail)
}

/// A body of bytes, up to `LIMIT`. One that declares more is refused before any of it is read.
pub struct Upload<const LIMIT: usize>(pub Bytes);

impl<const LIMIT: usize, S: Send + Sync> FromRequest<S> for Upload<LIMIT> {
    type Rejection = Problem;

    async fn from_request(mut request: Request, state: &S) -> Reply<Self> {
        let too_large = || Problem::too_large(format!("This is too large: the limit is {LIMIT} bytes."));
        if request.body().size_hint().lower() > LIMIT as u64 {
            return Err(too_large());
        }
        DefaultBodyLimit::max(LIMIT).apply(&mut request);
        Bytes::from_request(request, state).await.map(Self).map_err(|rejection| match rejection.status() {
            StatusCode::PAYLOAD_TOO_LARGE => too_large(),
            _ => Problem::invalid("invalid_body", rejection.body_text()),
        })
    }
}

pub struct Query<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Reply<Self> {
        let query = axum::extract::Query::try_from_uri(&parts.uri);
        query.map(|query| Self(query.0)).map_err(|rejection| Problem::invalid("invalid_query", rejection.body_text()))
    }
}

/// The id in the path. One that is malformed names nothing.
pub struct Id<T>(pub T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Id<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Reply<Self> {
        Path::from_request_parts(parts, state).await.map(|id| Self(id.0)).map_err(|_| Problem::not_found("id"))
    }
}

#[derive(serde::Deserialize)]
struct Owned<T> {
    id: T,
}

/// The session in the path, if it is the caller's. A handler has no other way to one.
pub struct OwnedSession(pub SessionRow, pub User);

impl FromRequestParts<Shared> for OwnedSession {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, server: &Shared) -> Reply<Self> {
        let Caller(user) = Caller::from_request_parts(parts, server).await?;
        let Path(Owned { id }) =
            Path::from_request_parts(parts, server).await.map_err(|_| Problem::not_found("session"))?;
        Ok(Self(server.store.owned_session(user.id, id).await?, user))
    }
}

pub struct OwnedProject(pub ProjectRow, pub User);

impl FromRequestParts<Shared> for OwnedProject {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, server: &Shared) -> Reply<Self> {
        let Caller(user) = Caller::from_request_parts(parts, server).await?;
        let Path(Owned { id }) =
            Path::from_request_parts(parts, server).await.map_err(|_| Problem::not_found("project"))?;
        Ok(Self(server.store.project(user.id, id).await?, user))
    }
}
