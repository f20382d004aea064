//! Signing in, one's own account, and an admin's view of everyone's.

pub mod admin;
pub mod links;
pub mod own;
pub mod sign_in;
pub mod single_sign_on;

use axum::http::HeaderMap;
use axum_extra::extract::CookieJar;
use siesta_store::User;

use crate::{Server, auth::cookies::SIGN_IN, problem::ApiResult};

async fn signed_in(server: &Server, headers: &HeaderMap, user: &User) -> ApiResult<CookieJar> {
    Ok(CookieJar::new().add(SIGN_IN.set(server, headers, server.store.create_cookie(user, SIGN_IN.lasts()).await?)))
}
