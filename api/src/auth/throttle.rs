//! Limits on guessing. An attempt is counted before it is judged, so that many at once cannot slip past.

use std::{
    net::{IpAddr, Ipv6Addr, SocketAddr},
    time::Duration,
};

use axum::{
    extract::{ConnectInfo, FromRequestParts},
    http::request::Parts,
};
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
        if let Some(address) = client_address(parts, server.access.behind_proxy).filter(|at| !at.is_loopback()) {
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

/// Only the last forwarded address is the proxy's own word. The client wrote any before it.
fn client_address(parts: &Parts, behind_proxy: bool) -> Option<IpAddr> {
    let forwarded = parts.headers.get_all("x-forwarded-for").iter().next_back().filter(|_| behind_proxy);
    let forwarded = forwarded.and_then(|list| list.to_str().ok()?.rsplit(',').next()?.trim().parse().ok());
    let peer = parts.extensions.get::<ConnectInfo<SocketAddr>>().map(|peer| peer.ip());
    forwarded.or(peer).map(|address: IpAddr| address.to_canonical())
}

/// One customer of an IPv6 network has a whole /64.
fn network_of(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}
