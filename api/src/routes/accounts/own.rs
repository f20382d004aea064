//! The caller's own account: its password, its email and its API tokens.

use axum::{
    Json,
    extract::State,
    http::{HeaderMap, StatusCode},
};
use axum_extra::extract::CookieJar;
use siesta_commands::names;
use siesta_events::TokenId;
use siesta_store::{OtherAccess, User};

use super::signed_in;
use crate::{
    MAX_MESSAGE_BYTES, Server, Shared,
    auth::{
        Caller, passwords,
        throttle::{self, Attempt},
    },
    extract::{Body, Id},
    problem::{ApiResult, Problem},
    wire::{ApiToken, EmailChange, Me, NewToken, PasswordChange, Signup, TokenCreated, TokenList},
};

const MAX_TOKENS: usize = 100;

/// The caller, and the server's limits.
#[utoipa::path(get, path = "/api/me", responses((status = 200, body = Me)))]
pub async fn me(State(server): State<Shared>, Caller(user): Caller) -> ApiResult<Json<Me>> {
    describe(&server, user).await
}

pub async fn describe(server: &Server, user: User) -> ApiResult<Json<Me>> {
    let allowance = server.store.allowance(user.id, &server.limits).await?;
    Ok(Json(Me {
        user_id: user.id,
        email: user.email,
        operator: user.operator,
        admin: user.admin,
        has_password: user.has_password,
        has_identity: server.store.has_identity(user.id).await?,
        allowance_usd: allowance.usd,
        allowance_spent_usd: allowance.spent_usd,
        temporal_workflows_url: if user.operator { server.temporal_workflows_url.clone() } else { None },
        max_message_bytes: MAX_MESSAGE_BYTES,
        version: env!("CARGO_PKG_VERSION").into(),
    }))
}

/// Sets the caller's password, and signs their other browsers out. A change also ends their other ways in by default.
#[utoipa::path(put, path = "/api/me/password", operation_id = "changePassword", request_body = PasswordChange,
    responses((status = 204)))]
pub async fn change_password(
    State(server): State<Shared>,
    Caller(user): Caller,
    headers: HeaderMap,
    mut attempt: Attempt,
    Body(change): Body<PasswordChange>,
) -> ApiResult<(StatusCode, CookieJar)> {
    let email = passwords::plain_email(&user.email.clone().or(change.email).unwrap_or_default())?;
    // Nobody can give the operator a reset link, so their token is how they get back in.
    if user.has_password && !user.operator {
        require_password(&server, &mut attempt, &email, change.current_password.unwrap_or_default()).await?;
    }
    attempt.succeeded().await?;
    let others =
        if change.end_other_access.unwrap_or(user.has_password) { OtherAccess::End } else { OtherAccess::Keep };
    let user = server.store.set_password(&user, &passwords::hash(change.password).await?, &email, others).await?;
    throttle::unlock(&server, &user).await?;
    Ok((StatusCode::NO_CONTENT, signed_in(&server, &headers, &user).await?))
}

/// Changes the email that the caller signs in with, and that projects are shared with them by. It needs a password.
#[utoipa::path(put, path = "/api/me/email", operation_id = "changeEmail", request_body = EmailChange,
    responses((status = 204)))]
pub async fn change_email(
    State(server): State<Shared>,
    Caller(user): Caller,
    mut attempt: Attempt,
    Body(change): Body<EmailChange>,
) -> ApiResult<StatusCode> {
    let Some(present) = user.email.as_deref().filter(|_| user.has_password) else {
        return Err(Problem::conflict(
            "no_password",
            "Set a password first. It is asked for when the email is changed.",
        ));
    };
    let email = passwords::plain_email(&change.email)?;
    require_password(&server, &mut attempt, present, change.password).await?;
    // Emails are not verified, so a user may take only one with which they could have signed up.
    let invitation = change.invitation.as_deref().map(str::trim);
    if invitation.is_none() && !user.admin && server.access.signup != Signup::Open {
        return Err(Problem::forbidden("invalid_invitation", "Ask an admin for an invitation for the new email."));
    }
    // A taken email stays counted, so that this is no quick way to find out who has an account.
    server.store.set_email(&user, &email, invitation).await?;
    attempt.succeeded().await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn require_password(server: &Server, attempt: &mut Attempt, email: &str, password: String) -> ApiResult<()> {
    attempt.on(email).await?;
    let hash = server.store.user_by_email(email).await?.and_then(|(_, hash)| hash);
    if !passwords::matches(password, hash).await? {
        return Err(Problem::new(StatusCode::UNAUTHORIZED, "wrong_password", "The current password is wrong."));
    }
    Ok(())
}

/// The caller's API tokens, oldest first.
#[utoipa::path(get, path = "/api/tokens", operation_id = "listTokens", responses((status = 200, body = TokenList)))]
pub async fn tokens(State(server): State<Shared>, Caller(user): Caller) -> ApiResult<Json<TokenList>> {
    let tokens = server.store.api_tokens(user.id).await?.into_iter();
    let tokens = tokens.map(|token| ApiToken { token_id: token.id, name: token.name, created_at: token.created_at });
    Ok(Json(TokenList { tokens: tokens.collect() }))
}

/// A bearer token that may do all that the caller may, until it is revoked.
#[utoipa::path(post, path = "/api/tokens", operation_id = "createToken", request_body = NewToken,
    responses((status = 201, body = TokenCreated)))]
pub async fn create_token(
    State(server): State<Shared>,
    Caller(user): Caller,
    Body(new): Body<NewToken>,
) -> ApiResult<(StatusCode, Json<TokenCreated>)> {
    if server.store.api_tokens(user.id).await?.len() >= MAX_TOKENS {
        return Err(Problem::conflict("too_many_tokens", format!("You have {MAX_TOKENS} tokens. Revoke one first.")));
    }
    let (token_id, token) = server.store.create_api_token(&user, names::valid(&new.name)?).await?;
    Ok((StatusCode::CREATED, Json(TokenCreated { token_id, token })))
}

/// Ends a token, and any cookie that it was traded for.
#[utoipa::path(delete, path = "/api/tokens/{tokenId}", operation_id = "revokeToken",
    params(("tokenId" = TokenId, Path)), responses((status = 204)))]
pub async fn revoke_token(
    State(server): State<Shared>,
    Caller(user): Caller,
    Id(token): Id<TokenId>,
) -> ApiResult<StatusCode> {
    server.store.revoke_api_token(user.id, token).await.map_err(Problem::or_not_found("token"))?;
    Ok(StatusCode::NO_CONTENT)
}
