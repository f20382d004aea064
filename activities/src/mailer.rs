//! The operator's mail server.

use std::time::Duration;

use lettre::{Address, AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor};
use siesta_store::Rate;

/// This is within the time that an app's guest waits for the result.
const SEND_TIMEOUT: Duration = Duration::from_secs(45);

#[derive(Clone)]
pub struct Mailer {
    transport: AsyncSmtpTransport<Tokio1Executor>,
    pub(crate) from: Address,
    /// That of each live app. It counts each recipient.
    pub(crate) rate: Rate,
}

/// The server's own words may name the operator's account, so only the operator's log has them.
#[derive(Debug, thiserror::Error)]
#[error("{text}")]
pub struct NotSent {
    pub text: String,
    pub is_for_good: bool,
}

impl Mailer {
    pub fn new(url: &str, from: &str, rate: Rate) -> anyhow::Result<Self> {
        let transport = AsyncSmtpTransport::<Tokio1Executor>::from_url(url)?.build();
        Ok(Self { transport, from: from.parse()?, rate })
    }

    pub(crate) async fn send(&self, message: Message) -> Result<(), NotSent> {
        match tokio::time::timeout(SEND_TIMEOUT, self.transport.send(message)).await {
            Ok(Ok(_)) => Ok(()),
            Ok(Err(error)) => {
                tracing::warn!(%error, "the mail server did not take a mail");
                let text = match error.status() {
                    Some(code) => format!("The operator's mail server refused it with {code}."),
                    None => "The operator's mail server cannot be reached.".into(),
                };
                Err(NotSent { text, is_for_good: error.is_permanent() })
            }
            Err(_) => {
                Err(NotSent { text: "The operator's mail server did not answer in time.".into(), is_for_good: false })
            }
        }
    }
}

/// A header's text.
pub fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}
