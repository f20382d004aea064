//! News by mail.

use lettre::message::{Mailbox, SinglePart};

use super::{Failure, Message, malformed};
use crate::{
    Mailer,
    mailer::{NotSent, one_line},
};

pub async fn send(mailer: Option<&Mailer>, address: &str, message: &Message) -> Result<(), Failure> {
    let mailer = mailer.ok_or_else(|| Failure::Passing("The operator has set up no mail server.".into()))?;
    let Message { id, title, message: text, url, .. } = message;
    let body = format!("{text}\n\n{url}\n\nTo stop these mails, open your account's page in Siesta.\n");
    let mail = lettre::Message::builder()
        .from(Mailbox::new(Some("Siesta".into()), mailer.from.clone()))
        .to(Mailbox::new(None, address.parse().map_err(malformed)?))
        .subject(one_line(&format!("{title}: {text}")))
        .message_id(Some(format!("<{id}@{}>", mailer.from.domain())))
        .singlepart(SinglePart::plain(body))
        .map_err(malformed)?;
    mailer.send(mail).await.map_err(
        |NotSent { text, is_for_good }| {
            if is_for_good { Failure::Lasting(text) } else { Failure::Passing(text) }
        },
    )
}
