//! One POST to an address that a user gave.

use std::time::Duration;

use reqwest::{RequestBuilder, StatusCode, Url};
use siesta_commands::outside::{AddressError, AddressRule};

use super::{Failure, malformed};

const TIMEOUT: Duration = Duration::from_secs(20);

/// The name is resolved once and no redirect is followed, so the address that is checked is the one that is dialled.
pub async fn to(rule: &AddressRule, url: &Url) -> Result<RequestBuilder, Failure> {
    let addresses = rule.resolve(url).await.map_err(|error| match error {
        AddressError::Unresolved(_) => Failure::Passing(error.to_string()),
        AddressError::Forbidden(_) => Failure::Lasting(error.to_string()),
    })?;
    let client = reqwest::Client::builder()
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none())
        .timeout(TIMEOUT)
        .resolve_to_addrs(url.host_str().unwrap_or_default(), &addresses)
        .user_agent(concat!("siesta/", env!("CARGO_PKG_VERSION")));
    Ok(client.build().map_err(malformed)?.post(url.clone()))
}

/// The answer's body is never read.
pub async fn send(request: RequestBuilder) -> Result<StatusCode, Failure> {
    let answer = request.send().await.map_err(|error| {
        Failure::Passing(if error.is_timeout() { "It did not answer in time." } else { "It cannot be reached." }.into())
    })?;
    Ok(answer.status())
}

pub fn judge(status: StatusCode) -> Result<(), Failure> {
    let text = format!("It answered {status}.");
    match status {
        _ if status.is_success() => Ok(()),
        StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS => Err(Failure::Passing(text)),
        _ if status.is_server_error() => Err(Failure::Passing(text)),
        _ => Err(Failure::Lasting(text)),
    }
}
