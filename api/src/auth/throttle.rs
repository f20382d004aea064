//! Limits on guessing. An attempt is counted before it is judged, so that many at once cannot slip past.

use std::time::Duration;

use axum::{extract::FromRequestParts, http::request::Parts};
use siesta_gateway::headers::{client_address, network_of};
use siesta_store::{Rate, User};

use crate::{
    Server, Shared,
    problem::{ApiResult, Problem},
};

const WINDOW: Duration = Duration::from_secs(15 * 60);
const PER_EMAIL: Rate = Rate { count: 10, within: WINDOW };
const PER_ADDRESS: Rate = Rate { count: 50, within: WINDOW };

/// Extracting it counts an attempt by the client's address.
pub struct Attempt {
    server: Shared,
    keys: Vec<String>,
}

impl FromRequestParts<Shared> for Attempt {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, server: &Shared) -> ApiResult<Self> {
        let mut attempt = Self { server: server.clone(), keys: Vec::new() };
        // From loopback it is the operator, or a proxy that all users share.
        if let Some(address) =
            client_address(&parts.headers, &parts.extensions, server.access.behind_proxy).filter(|at| !at.is_loopback())
        {
            attempt.count(format!("address {}", network_of(address)), PER_ADDRESS).await?;
        }
        Ok(attempt)
    }
}

impl Attempt {
    pub async fn on(&mut self, email: &str) -> ApiResult<()> {
        self.count(email_key(email), PER_EMAIL).await
    }

    /// It was no guess after all.
    pub async fn succeeded(self) -> ApiResult<()> {
        Ok(self.server.store.uncount_attempts(&self.keys).await?)
    }

    async fn count(&mut self, key: String, rate: Rate) -> ApiResult<()> {
        let wait = self.server.store.attempt(self.keys.push_mut(key), rate).await?;
        wait.map_or(Ok(()), |wait| Err(Problem::rate_limited("attempts to sign in", wait)))
    }
}

/// The guesses so far were at a password that is gone, and must not keep its owner out.
pub async fn unlock(server: &Server, user: &User) -> ApiResult<()> {
    if let Some(email) = &user.email {
        server.store.clear_attempts(&email_key(email)).await?;
    }
    Ok(())
}

fn email_key(email: &str) -> String {
    format!("email {email}")
}
