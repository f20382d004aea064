//! Signing in through the OpenID provider. A browser is at the other end, so each answer is a redirect.

use axum::{extract::State, http::HeaderMap, response::Redirect};
use axum_extra::extract::CookieJar;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::{Deserialize, Serialize};
use siesta_events::{UserId, prefix};
use siesta_store::{Credential, User};
use utoipa::IntoParams;

use super::{sign_in::disabled, signed_in};
use crate::{
    Server, Shared,
    auth::{
        Caller,
        cookies::OIDC_FLOW,
        oidc::{Failure, Provider, Secrets},
        passwords,
        throttle::Attempt,
    },
    extract::Query,
    problem::{ApiResult, Problem},
};

const SEALED_FOR: &str = "oidc";

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Purpose {
    /// An invitation's code, for someone who has no account yet.
    invitation: Option<String>,
    /// Add the identity to the account that is signed in.
    link: Option<bool>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Returned {
    code: Option<String>,
    state: Option<String>,
    error: Option<String>,
}

/// Sealed in a cookie, so that any API process can finish what another began.
#[derive(Serialize, Deserialize)]
struct Flow {
    secrets: Secrets,
    invitation: Option<String>,
    link_to: Option<UserId>,
}

/// Sends the browser to the provider.
#[utoipa::path(get, path = "/api/auth/oidc", operation_id = "beginSingleSignOn", security(()), params(Purpose),
    responses((status = 303)))]
pub async fn begin(
    State(server): State<Shared>,
    headers: HeaderMap,
    caller: ApiResult<Caller>,
    Query(purpose): Query<Purpose>,
) -> ApiResult<(CookieJar, Redirect)> {
    let provider = provider(&server)?;
    let link_to = (purpose.link == Some(true)).then_some(caller).transpose()?.map(|Caller(user)| user.id);
    // Another site could otherwise link whoever it has signed this browser in as, at the provider.
    if link_to.is_some() && headers.get("sec-fetch-site").is_some_and(|site| site != "same-origin" && site != "none") {
        return Err(Problem::forbidden("cross_origin", "This request came from another site's page."));
    }
    let (url, secrets) = match provider.begin().await {
        Ok(begun) => begun,
        Err(error) => return Ok((CookieJar::new(), back_with(&failed(error)))),
    };
    let invitation = purpose.invitation.map(|code| prefix(&code, 100).to_owned());
    let flow = serde_json::json!(Flow { secrets, invitation, link_to }).to_string();
    let sealed = BASE64_URL_SAFE_NO_PAD.encode(server.sealer.seal(SEALED_FOR, &flow));
    Ok((CookieJar::new().add(OIDC_FLOW.set(&server, &headers, sealed)), Redirect::to(url.as_str())))
}

/// Where the provider sends it back. From here it goes to `/`, or to `/?signin=` and a problem's code.
#[utoipa::path(get, path = "/api/auth/oidc/callback", operation_id = "finishSingleSignOn", security(()),
    params(Returned), responses((status = 303)))]
pub async fn finish(
    State(server): State<Shared>,
    headers: HeaderMap,
    attempt: Attempt,
    caller: ApiResult<Caller>,
    Query(returned): Query<Returned>,
) -> ApiResult<(CookieJar, Redirect)> {
    let ended = OIDC_FLOW.end(&server, &headers);
    match recognise(&server, provider(&server)?, &headers, caller.ok(), returned).await {
        Ok(user) => {
            attempt.succeeded().await?;
            Ok((signed_in(&server, &headers, &user).await?.add(ended), Redirect::to("/")))
        }
        Err(problem) => Ok((CookieJar::new().add(ended), back_with(&problem))),
    }
}

/// An identity never joins an account by its email alone: Siesta has not checked that the account's is true.
async fn recognise(
    server: &Server,
    provider: &Provider,
    headers: &HeaderMap,
    caller: Option<Caller>,
    returned: Returned,
) -> ApiResult<User> {
    let unseal = |cookie: String| server.sealer.open(SEALED_FOR, &BASE64_URL_SAFE_NO_PAD.decode(cookie).ok()?);
    let flow = OIDC_FLOW.read(server, headers).and_then(unseal).and_then(|flow| serde_json::from_str(&flow).ok());
    let flow: Flow = flow.ok_or_else(|| failed("this browser began no sign-in, or took too long".into()))?;
    let code = returned.code.ok_or_else(|| failed(format!("the provider answered {:?}", returned.error).into()))?;
    let (identity, email) =
        provider.finish(flow.secrets, &returned.state.unwrap_or_default(), code).await.map_err(failed)?;

    if let Some(user) = flow.link_to {
        let caller = caller.filter(|caller| caller.0.id == user);
        let Caller(user) = caller.ok_or_else(|| failed("another user is signed in now".into()))?;
        server.store.link_identity(&user, &identity).await?;
    }
    match server.store.user_by_identity(&identity).await? {
        Some(user) if flow.link_to.is_some_and(|linking| linking != user.id) => {
            Err(Problem::conflict("identity_taken", "Another account has this identity."))
        }
        Some(user) if user.disabled => Err(disabled()),
        Some(user) => Ok(user),
        None => {
            let invitation = provider.signup.admit(flow.invitation.as_deref())?;
            let email = email.and_then(|email| passwords::plain_email(&email).ok());
            let email =
                email.ok_or_else(|| Problem::forbidden("no_email", "The provider gave no email for this user."))?;
            Ok(server.store.create_user(&email, Credential::Identity(&identity), invitation).await?)
        }
    }
}

fn provider(server: &Server) -> ApiResult<&Provider> {
    server.access.oidc.as_ref().ok_or_else(|| Problem::not_found("OpenID provider on this server"))
}

fn failed(error: Failure) -> Problem {
    let causes = std::iter::successors(Some(&*error as &dyn std::error::Error), |error| error.source());
    tracing::warn!(cause = causes.map(ToString::to_string).collect::<Vec<_>>().join(": "), "single sign-on failed");
    Problem::forbidden("oidc_failed", "Single sign-on failed. Siesta's log says why.")
}

fn back_with(problem: &Problem) -> Redirect {
    Redirect::to(&format!("/?signin={}", problem.code()))
}
