//! What live apps may use, and the server that sends their mail.

use std::time::Duration;

use anyhow::{Context, Result};
use siesta_activities::{AppSettings, Mailer};
use siesta_store::Rate;
use url::Url;

use super::read::{number, seconds, text, url_of};

pub fn from_environment() -> Result<AppSettings> {
    Ok(AppSettings {
        idle_after: seconds("SIESTA_APP_IDLE_SECONDS", 0)?.unwrap_or(Duration::from_secs(600)),
        max_awake: number("SIESTA_MAX_AWAKE_APPS", 1..=100_000)?.unwrap_or(32),
        max_data_bytes: number("SIESTA_APP_DISK_MB", 1..=1 << 30)?.unwrap_or(1024u64) << 20,
        mailer: url_of("SIESTA_SMTP_URL", &["smtp", "smtps"])?.map(mailer).transpose()?,
    })
}

pub fn max_request_bytes() -> Result<u64> {
    Ok(number("SIESTA_APP_REQUEST_MB", 1..=4000)?.unwrap_or(50u64) << 20)
}

fn mailer(url: Url) -> Result<Mailer> {
    let count = number("SIESTA_APP_MAILS_PER_HOUR", 1..=1_000_000)?.unwrap_or(100);
    let from = text("SIESTA_MAIL_FROM")?.unwrap_or_else(|| default_sender(&url));
    let rate = Rate { count, within: Duration::from_secs(3600) };
    Mailer::new(with_safe_tls(url).as_str(), &from, rate)
        .context("SIESTA_SMTP_URL, or SIESTA_MAIL_FROM, cannot be used")
}

/// Most servers let an account send only as itself.
fn default_sender(url: &Url) -> String {
    let user = url.username().replace("%40", "@");
    let domain = url.domain().filter(|host| host.parse::<std::net::IpAddr>().is_err()).unwrap_or("localhost");
    if user.contains('@') { user } else { format!("siesta@{domain}") }
}

/// Unless the URL says otherwise, a password leaves this machine only under TLS.
fn with_safe_tls(mut url: Url) -> Url {
    let is_this_machine = matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
    if url.scheme() == "smtp" && url.query().is_none() && !is_this_machine {
        url.set_query(Some(if url.password().is_some() { "tls=required" } else { "tls=opportunistic" }));
    }
    url
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_not_sent_in_the_clear_to_another_machine() {
        let safe = |url: &str| with_safe_tls(url.parse().unwrap()).query().map(str::to_owned);
        assert_eq!(safe("smtp://me:secret@mail.example.com:587").as_deref(), Some("tls=required"));
        assert_eq!(safe("smtp://me:secret@127.0.0.1:2525"), None);
        assert_eq!(
            default_sender(&"smtps://me%40example.com:secret@mail.example.com".parse().unwrap()),
            "me@example.com"
        );
    }
}
