//! Who may come in, and how much each may use.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use siesta_api::{Access, OidcProvider};
use siesta_store::{Rate, UserLimits};

use super::read::{choice, number, parsed, text, url_of};

pub fn access() -> Result<Access> {
    let signup = choice("SIESTA_SIGNUP")?.unwrap_or_default();
    let public_url = url_of("SIESTA_PUBLIC_URL", &["http", "https"])?;
    ensure!(public_url.iter().all(|url| url.path() == "/"), "SIESTA_PUBLIC_URL: Siesta cannot be served under a path");
    url_of("SIESTA_OIDC_ISSUER", &["http", "https"])?;
    let provider = |issuer| {
        anyhow::Ok(OidcProvider {
            issuer,
            label: text("SIESTA_OIDC_LABEL")?.unwrap_or_else(|| "single sign-on".into()),
            client_id: text("SIESTA_OIDC_CLIENT_ID")?.context("SIESTA_OIDC_CLIENT_ID: SIESTA_OIDC_ISSUER needs it")?,
            client_secret: text("SIESTA_OIDC_CLIENT_SECRET")?,
            public_url: public_url.clone().context("SIESTA_PUBLIC_URL: SIESTA_OIDC_ISSUER needs it")?,
            signup: choice("SIESTA_OIDC_SIGNUP")?.unwrap_or(signup),
        })
    };
    let oidc = text("SIESTA_OIDC_ISSUER")?.map(provider).transpose()?;
    Ok(Access { signup, oidc, public_url, behind_proxy: parsed("SIESTA_BEHIND_PROXY")?.unwrap_or(false) })
}

pub fn limits(max_sandboxes: Option<u32>) -> Result<UserLimits> {
    let turns = number("SIESTA_USER_JOBS_PER_HOUR", 1..=1_000_000)?.unwrap_or(120);
    // A user gets at most half of the sandboxes, so that there is always room for another.
    let share = max_sandboxes.map_or(3, |all| (all / 2).clamp(1, 3));
    Ok(UserLimits {
        turns: Rate { count: turns, within: Duration::from_secs(3600) },
        sandboxes: number("SIESTA_USER_SANDBOXES", 1..=100_000)?.unwrap_or(share),
        allowance_usd: number("SIESTA_ALLOWANCE_USD", 0.0..=1e6)?.unwrap_or(10.0),
    })
}
