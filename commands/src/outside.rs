//! Which addresses the server may dial for a user. Git remotes, webhooks and push services have the rule of a sandbox's
//! proxy.

use std::net::{IpAddr, SocketAddr};

use siesta_history::Reach;
use siesta_sandbox::{Grant, Host, is_public};
use url::Url;

#[derive(Clone)]
pub struct AddressRule {
    /// The hosts that the operator has allowed, which may be private.
    pub allowed_hosts: Vec<Host>,
    pub by_operator: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum AddressError {
    #[error("{0} does not resolve.")]
    Unresolved(String),
    #[error("{0} is a private address.")]
    Forbidden(String),
}

impl AddressRule {
    /// `address` is one that the URL's host resolves to.
    pub fn reach(&self, url: &Url, address: IpAddr) -> Reach {
        match Host::of(url) {
            _ if is_public(address) => Reach::Public,
            Some(host) if self.allowed_hosts.contains(&host) => Reach::Private,
            Some(host) if (Grant { host: host.clone(), by_operator: self.by_operator }).covers(address) => {
                Reach::Private
            }
            _ => Reach::Forbidden,
        }
    }

    /// The addresses that may be dialled. The caller must dial these, because the name may resolve otherwise next time.
    pub async fn resolve(&self, url: &Url) -> Result<Vec<SocketAddr>, AddressError> {
        let authority = Host::of(url).map(|host| host.to_string()).unwrap_or_default();
        let Ok(resolved) = tokio::net::lookup_host(authority.clone()).await else {
            return Err(AddressError::Unresolved(authority));
        };
        let allowed: Vec<_> = resolved.filter(|address| self.reach(url, address.ip()) != Reach::Forbidden).collect();
        if allowed.is_empty() { Err(AddressError::Forbidden(authority)) } else { Ok(allowed) }
    }
}

/// How a refusal's advice to use `SIESTA_ALLOW_HOSTS` begins.
pub(crate) fn remedy(by_operator: bool) -> &'static str {
    if by_operator { "Give its IP address, or allow it" } else { "The operator can allow it" }
}
