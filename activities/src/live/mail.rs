//! Sends a live app's mail through the operator's server. The message is put together anew, so an app chooses neither
//! its sender's address nor any other header.

use lettre::{
    Address, Message,
    address::Envelope,
    message::{Attachment, Mailbox, MultiPart, SinglePart, header::ContentType},
};
use siesta_events::ProjectId;
use siesta_sandbox::{app::AppSandbox, proto};

use super::AppRunner;
use crate::{Mailer, Result, mailer::one_line};

impl Mailer {
    fn compose(&self, mail: proto::Mail, app_name: Option<String>) -> anyhow::Result<Message> {
        let recipients = mail.recipients.iter().map(|address| address.parse()).collect::<Result<_, _>>()?;
        let name = Some(mail.from_name).filter(|name| !name.is_empty()).or(app_name);
        let mut message = Message::builder()
            .envelope(Envelope::new(Some(self.from.clone()), recipients)?)
            .from(Mailbox::new(name.map(|name| one_line(&name)), self.from.clone()))
            .subject(one_line(&mail.subject))
            .message_id(None);
        for address in mail.to.iter().filter_map(|address| address.parse::<Address>().ok()) {
            message = message.to(address.into());
        }
        if let Ok(address) = mail.reply_to.parse::<Address>() {
            message = message.reply_to(address.into());
        }
        let mut parts = match mail.html {
            Some(html) => MultiPart::mixed().multipart(MultiPart::alternative_plain_html(mail.text, html)),
            None if mail.attachments.is_empty() => return Ok(message.singlepart(SinglePart::plain(mail.text))?),
            None => MultiPart::mixed().singlepart(SinglePart::plain(mail.text)),
        };
        for proto::Attachment { name, media_type, content } in mail.attachments {
            let media_type =
                ContentType::parse(&media_type).or_else(|_| ContentType::parse("application/octet-stream"))?;
            parts = parts.singlepart(Attachment::new(one_line(&name)).body(content, media_type));
        }
        Ok(message.multipart(parts)?)
    }
}

impl AppRunner {
    /// Sends a mail at most once, and tells the app whether it was taken.
    pub(super) async fn send_mail(&self, sandbox: &AppSandbox, project: ProjectId, mail: proto::Mail) -> Result<()> {
        let id = mail.id;
        let failure = self.try_to_send(project, mail).await.err().map(|why| why.to_string());
        sandbox.report_mail(proto::MailResult { id, failure: failure.clone().unwrap_or_default() }).await?;
        match failure {
            Some(why) => self.log(project, format!("A mail was not sent. {why}")).await,
            None => Ok(()),
        }
    }

    async fn try_to_send(&self, project: ProjectId, mail: proto::Mail) -> anyhow::Result<()> {
        let Some(mailer) = &self.settings.mailer else { anyhow::bail!("The operator has set up no mail server.") };
        let recipients = mail.recipients.len();
        let message = mailer.compose(mail, self.row(project).await?.project_name)?;
        for _ in 0..recipients {
            if self.store.attempt(&format!("mail {project}"), mailer.rate).await?.is_some() {
                anyhow::bail!("This app has sent its {} mails for this hour.", mailer.rate.count);
            }
        }
        Ok(mailer.send(message).await?)
    }
}
