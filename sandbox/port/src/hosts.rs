//! What a sandbox may reach.

use std::{fmt, net::IpAddr, str::FromStr};

use serde::{Deserialize, Serialize};

/// An exact host and port. There are no wildcards, so whatever is reached was named by a person.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Host {
    pub host: String,
    pub port: u16,
}

/// A host that a session's owner approved.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Grant {
    pub host: Host,
    pub by_operator: bool,
}

impl Host {
    pub fn of(url: &url::Url) -> Option<Self> {
        Some(Self { host: url.host_str()?.to_owned(), port: url.port_or_known_default()? })
    }

    /// The host as an IP address, or `None` if it is a name.
    pub fn address(&self) -> Option<IpAddr> {
        self.host.trim_matches(['[', ']']).parse().ok()
    }
}

impl Grant {
    /// Whether the grant allows the address that its host resolved to. A name can be made to point anywhere after it is
    /// approved, so only a spelled-out address may be a private one.
    pub fn covers(&self, resolved: IpAddr) -> bool {
        is_public(resolved) || (self.by_operator && self.host.address() == Some(resolved))
    }
}

pub fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => !matches!(
            address.octets(),
            [0 | 10 | 127 | 224.., ..]
                | [100, 64..=127, ..]
                | [169, 254, ..]
                | [172, 16..=31, ..]
                | [192, 168, ..]
                | [192, 0, 0, _]
                | [198, 18..=19, ..]
        ),
        // Global unicast, but for the two ranges that wrap an IPv4 address.
        IpAddr::V6(address) => match address.segments() {
            [0x2002, ..] | [0x2001, 0, ..] => false,
            [first, ..] => (0x2000..0x4000).contains(&first),
        },
    }
}

impl FromStr for Host {
    type Err = String;

    /// `host`, which means port 443, or `host:port`.
    fn from_str(text: &str) -> Result<Self, String> {
        let url = if text.contains(['/', '*', '@']) { None } else { url::Url::parse(&format!("https://{text}")).ok() };
        url.as_ref().and_then(Self::of).ok_or_else(|| format!("`{text}` is not a host or host:port"))
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_private_address_is_covered_only_if_the_operator_approved_that_very_address() {
        let covers = |host: &str, by_operator, resolved: &str| {
            Grant { host: host.parse().unwrap(), by_operator }.covers(resolved.parse().unwrap())
        };
        for private in
            ["127.0.0.1", "10.1.2.3", "169.254.1.1", "100.64.0.1", "0.0.0.0", "::1", "fd00::1", "::ffff:10.0.0.1"]
        {
            assert!(!covers("example.com", true, private), "{private}");
        }
        assert!(covers("example.com", false, "93.184.216.34") && covers("example.com", false, "2606:4700::1"));
        assert!(covers("10.1.2.3:80", true, "10.1.2.3") && covers("[::1]:80", true, "::1"));
        assert!(!covers("10.1.2.3:80", false, "10.1.2.3"));
    }
}
