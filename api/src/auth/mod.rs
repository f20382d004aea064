//! Who is calling, and whether their browser was tricked into it.

pub mod cookies;
pub mod oidc;
pub mod passwords;
pub mod throttle;

use axum::{
    extract::{FromRequestParts, Request, State},
    http::{HeaderMap, StatusCode, header, request::Parts},
    middleware::Next,
    response::Response,
};
use siesta_gateway::headers::{bearer_token, text_of};
use siesta_store::User;

use crate::{
    Shared,
    problem::{ApiResult, Problem},
    wire::Signup,
};

/// The operator's settings for who may come in.
#[derive(Clone)]
pub struct Access {
    pub signup: Signup,
    pub oidc: Option<oidc::Provider>,
    /// Where browsers reach this server, if that is known.
    pub public_url: Option<url::Url>,
    /// Whether every request has passed a proxy that appends to `X-Forwarded-For`.
    pub behind_proxy: bool,
}

pub struct Caller(pub User);

impl FromRequestParts<Shared> for Caller {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, server: &Shared) -> ApiResult<Self> {
        let token = credential(server, &parts.headers).ok_or_else(|| {
            let detail = "Sign in, or send `Authorization: Bearer TOKEN`.";
            Problem::new(StatusCode::UNAUTHORIZED, "unauthenticated", detail)
        })?;
        server.store.user_by_token(&token).await?.map(Self).ok_or_else(wrong_token)
    }
}

pub struct Admin(pub User);

impl FromRequestParts<Shared> for Admin {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, server: &Shared) -> ApiResult<Self> {
        let Caller(user) = Caller::from_request_parts(parts, server).await?;
        if user.admin { Ok(Self(user)) } else { Err(Problem::forbidden("admin_only", "Only an admin may do this.")) }
    }
}

impl Signup {
    /// The invitation that a new account must redeem, if any.
    pub(crate) fn admit(self, invitation: Option<&str>) -> ApiResult<Option<&str>> {
        match (self, invitation.map(str::trim)) {
            (Self::Closed, _) => {
                Err(Problem::forbidden("signup_closed", "This server makes no new accounts (SIESTA_SIGNUP)."))
            }
            (Self::Invite, None) => {
                Err(Problem::forbidden("signup_closed", "A new account needs an invitation. Ask an admin for one."))
            }
            (_, invitation) => Ok(invitation),
        }
    }
}

pub fn credential(server: &Shared, headers: &HeaderMap) -> Option<String> {
    bearer_token(headers).map(str::to_owned).or_else(|| cookies::SIGN_IN.read(server, headers))
}

pub fn wrong_token() -> Problem {
    let detail = "That token is not this server's, or no longer works. `siesta up` prints the operator's.";
    Problem::new(StatusCode::UNAUTHORIZED, "unauthenticated", detail)
}

/// A browser names the page behind every write and socket. Any other page, a preview too, is refused.
pub async fn refuse_other_origins(State(server): State<Shared>, request: Request, next: Next) -> ApiResult<Response> {
    let headers = request.headers();
    let only_reads = request.method().is_safe() && !headers.contains_key(header::UPGRADE);
    let is_own = text_of(headers, header::ORIGIN).is_some_and(|origin| {
        origin.split_once("://").is_some_and(|(_, host)| Some(host) == text_of(headers, header::HOST))
            || server.access.public_url.as_ref().is_some_and(|url| url.origin().ascii_serialization() == origin)
    });
    if only_reads || is_own || !headers.contains_key(header::ORIGIN) {
        return Ok(next.run(request).await);
    }
    Err(Problem::forbidden("cross_origin", "This request came from another site's page."))
}
