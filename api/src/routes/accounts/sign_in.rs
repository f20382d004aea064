//! Signing a browser up, in and out.

use axum::{
    Json,
    extract::State,
    http::{HeaderMap, StatusCode},
    response::Redirect,
};
use axum_extra::extract::CookieJar;
use siesta_store::{Credential, User};

use super::{own::describe, signed_in};
use crate::{
    Shared,
    auth::{
        self,
        cookies::SIGN_IN,
        passwords,
        throttle::{self, Attempt},
    },
    extract::{Body, Query},
    problem::{ApiResult, Problem},
    wire::{AuthOptions, LinkCheck, LinkKind, Me, OpenLink, PasswordReset, SignIn, SignUp, TokenSignIn},
};

/// The ways in that this server offers.
#[utoipa::path(get, path = "/api/auth", operation_id = "getAuthOptions", security(()),
    responses((status = 200, body = AuthOptions)))]
pub async fn options(State(server): State<Shared>) -> Json<AuthOptions> {
    let oidc_label = server.access.oidc.as_ref().map(|provider| provider.label.clone());
    Json(AuthOptions { signup: server.access.signup, oidc_label })
}

/// Makes an account, and sets the cookie.
#[utoipa::path(post, path = "/api/auth/signup", operation_id = "signUp", security(()), request_body = SignUp,
    responses((status = 201, body = Me)))]
pub async fn sign_up(
    State(server): State<Shared>,
    headers: HeaderMap,
    attempt: Attempt,
    Body(new): Body<SignUp>,
) -> ApiResult<(StatusCode, CookieJar, Json<Me>)> {
    let invitation = server.access.signup.admit(new.invitation.as_deref())?;
    let email = passwords::plain_email(&new.email)?;
    let hash = passwords::hash(new.password).await?;
    let user = server.store.create_user(&email, Credential::PasswordHash(&hash), invitation).await?;
    // An open sign-up stays counted, as each account comes with an allowance.
    if invitation.is_some() {
        attempt.succeeded().await?;
    }
    Ok((StatusCode::CREATED, signed_in(&server, &headers, &user).await?, describe(&server, user).await?))
}

/// Sets the cookie.
#[utoipa::path(post, path = "/api/auth/signin", operation_id = "signIn", security(()), request_body = SignIn,
    responses((status = 200, body = Me)))]
pub async fn with_password(
    State(server): State<Shared>,
    headers: HeaderMap,
    mut attempt: Attempt,
    Body(given): Body<SignIn>,
) -> ApiResult<(CookieJar, Json<Me>)> {
    let email = passwords::plain_email(&given.email)?;
    attempt.on(&email).await?;
    let (user, hash) = server.store.user_by_email(&email).await?.unzip();
    let matches = passwords::matches(given.password, hash.flatten()).await?;
    let (Some(user), true) = (user, matches) else { return Err(wrong_password()) };
    attempt.succeeded().await?;
    if user.disabled {
        return Err(disabled());
    }
    Ok((signed_in(&server, &headers, &user).await?, describe(&server, user).await?))
}

/// Sets a new password with a code from an admin, ends every other way into the account, and sets the cookie.
#[utoipa::path(post, path = "/api/auth/reset", operation_id = "resetPassword", security(()),
    request_body = PasswordReset, responses((status = 200, body = Me)))]
pub async fn reset(
    State(server): State<Shared>,
    headers: HeaderMap,
    attempt: ApiResult<Attempt>,
    Body(reset): Body<PasswordReset>,
) -> ApiResult<(CookieJar, Json<Me>)> {
    let code = reset.code.trim();
    count_if_wrong(attempt, user_to_reset(&server, code).await).await?;
    let hash = passwords::hash(reset.password).await?;
    let user = server.store.reset_password(code, &hash).await?.ok_or_else(invalid_reset)?;
    throttle::unlock(&server, &user).await?;
    Ok((signed_in(&server, &headers, &user).await?, describe(&server, user).await?))
}

/// Says whether an invitation or a reset link can be used, and uses neither up.
#[utoipa::path(post, path = "/api/auth/link", operation_id = "checkLink", security(()), request_body = LinkCheck,
    responses((status = 200, body = OpenLink)))]
pub async fn check_link(
    State(server): State<Shared>,
    attempt: ApiResult<Attempt>,
    Body(link): Body<LinkCheck>,
) -> ApiResult<Json<OpenLink>> {
    let code = link.code.trim();
    let email = match link.kind {
        LinkKind::Invitation => server.store.invited_email(code).await.map_err(Problem::from),
        LinkKind::Reset => user_to_reset(&server, code).await.map(|user| user.email),
    };
    Ok(Json(OpenLink { email: count_if_wrong(attempt, email).await? }))
}

async fn user_to_reset(server: &Shared, code: &str) -> ApiResult<User> {
    let user = server.store.user_by_reset(code).await?.ok_or_else(invalid_reset)?;
    if user.disabled {
        return Err(Problem::forbidden("invalid_reset", "An admin has disabled the account that this link is for."));
    }
    Ok(user)
}

/// A good code is no guess, so it works even from an address that has made too many.
async fn count_if_wrong<T>(attempt: ApiResult<Attempt>, found: ApiResult<T>) -> ApiResult<T> {
    match attempt {
        Ok(attempt) if found.is_ok() => attempt.succeeded().await?,
        Err(too_many) if found.is_err() => return Err(too_many),
        _ => {}
    }
    found
}

/// The link that `siesta up` prints. It sets the cookie, and takes the token out of the address bar.
#[utoipa::path(get, path = "/signin", operation_id = "followSignInLink", security(()),
    params(("token" = String, Query)), responses((status = 303)))]
pub async fn follow_link(
    State(server): State<Shared>,
    headers: HeaderMap,
    attempt: Attempt,
    Query(link): Query<TokenSignIn>,
) -> ApiResult<(Option<CookieJar>, Redirect)> {
    let cookie = trade(&server, &headers, attempt, &link.token).await?;
    let to = Redirect::to(if cookie.is_some() { "/" } else { "/?signin=failed" });
    Ok((cookie, to))
}

/// Trades a bearer token for a cookie.
#[utoipa::path(post, path = "/api/auth/token", operation_id = "signInWithToken", security(()),
    request_body = TokenSignIn, responses((status = 204)))]
pub async fn with_token(
    State(server): State<Shared>,
    headers: HeaderMap,
    attempt: Attempt,
    Body(body): Body<TokenSignIn>,
) -> ApiResult<(StatusCode, CookieJar)> {
    Ok((StatusCode::NO_CONTENT, trade(&server, &headers, attempt, &body.token).await?.ok_or_else(auth::wrong_token)?))
}

/// Ends this browser's cookie.
#[utoipa::path(post, path = "/api/auth/signout", operation_id = "signOut", security(()), responses((status = 204)))]
pub async fn sign_out(State(server): State<Shared>, headers: HeaderMap) -> ApiResult<(StatusCode, CookieJar)> {
    if let Some(value) = SIGN_IN.read(&server, &headers) {
        server.store.end_cookie(&value).await?;
    }
    Ok((StatusCode::NO_CONTENT, CookieJar::new().add(SIGN_IN.end(&server, &headers))))
}

async fn trade(server: &Shared, headers: &HeaderMap, attempt: Attempt, token: &str) -> ApiResult<Option<CookieJar>> {
    let Some(value) = server.store.trade_for_cookie(token.trim(), SIGN_IN.lasts()).await? else { return Ok(None) };
    attempt.succeeded().await?;
    Ok(Some(CookieJar::new().add(SIGN_IN.set(server, headers, value))))
}

fn invalid_reset() -> Problem {
    let detail = "This link has been used, withdrawn or replaced, or has expired. Ask an admin for a new one.";
    Problem::forbidden("invalid_reset", detail)
}

fn wrong_password() -> Problem {
    Problem::new(StatusCode::UNAUTHORIZED, "wrong_password", "The email or the password is wrong.")
}

pub fn disabled() -> Problem {
    Problem::forbidden("disabled", "An admin has disabled this account.")
}
