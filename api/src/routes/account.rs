//! Signing a browser in and out.

use std::time::Duration;

use axum::{
    Json,
    extract::State,
    http::{HeaderMap, StatusCode},
    response::Redirect,
};
use axum_extra::extract::CookieJar;

use crate::{
    MAX_MESSAGE_BYTES, Shared,
    auth::{self, COOKIE_LASTS, Caller},
    extract::{Body, Query},
    problem::Reply,
    wire::{Me, TokenSignIn},
};

/// The link that `siesta up` prints. It sets the cookie, and takes the token out of the address bar.
#[utoipa::path(get, path = "/signin", operation_id = "followSignInLink", security(()),
    params(("token" = String, Query)), responses((status = 303)))]
pub async fn follow_link(
    State(server): State<Shared>,
    headers: HeaderMap,
    Query(link): Query<TokenSignIn>,
) -> Reply<(CookieJar, Redirect)> {
    Ok(match server.store.sign_in_browser(&link.token, COOKIE_LASTS).await? {
        Some(value) => (auth::cookie(&headers, value, COOKIE_LASTS), Redirect::to("/")),
        None => (CookieJar::new(), Redirect::to("/?signin=failed")),
    })
}

/// Trades a bearer token for a cookie.
#[utoipa::path(post, path = "/api/auth/token", operation_id = "signInWithToken", security(()),
    request_body = TokenSignIn, responses((status = 204)))]
pub async fn sign_in(
    State(server): State<Shared>,
    headers: HeaderMap,
    Body(body): Body<TokenSignIn>,
) -> Reply<(StatusCode, CookieJar)> {
    let value = server.store.sign_in_browser(body.token.trim(), COOKIE_LASTS).await?.ok_or_else(auth::wrong_token)?;
    Ok((StatusCode::NO_CONTENT, auth::cookie(&headers, value, COOKIE_LASTS)))
}

/// Ends this browser's cookie.
#[utoipa::path(post, path = "/api/auth/signout", operation_id = "signOut", security(()), responses((status = 204)))]
pub async fn sign_out(State(server): State<Shared>, headers: HeaderMap) -> Reply<(StatusCode, CookieJar)> {
    if let Some(value) = auth::cookie_token(&headers) {
        server.store.sign_out_browser(&value).await?;
    }
    Ok((StatusCode::NO_CONTENT, auth::cookie(&headers, String::new(), Duration::ZERO)))
}

/// The caller, and the server's limits.
#[utoipa::path(get, path = "/api/me", responses((status = 200, body = Me)))]
pub async fn me(State(server): State<Shared>, Caller(user): Caller) -> Json<Me> {
    Json(Me {
        user_id: user.id,
        operator: user.operator,
        temporal_workflows_url: server.temporal_workflows_url.clone().filter(|_| user.operator),
        max_message_bytes: MAX_MESSAGE_BYTES,
        version: env!("CARGO_PKG_VERSION").into(),
    })
}
