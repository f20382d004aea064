//! What becomes of an app's mail. A live app's waits here for a worker, which alone has the operator's password. Any
//! other goes to the outbox.

use std::{collections::HashMap, fs, io, sync::Mutex, time::Duration};

use mail_parser::{Address, Message, MessageParser, MimeHeaders};
use serde_json::json;
use siesta_sandbox::{
    Scratch,
    proto::{Attachment, Mail, MailResult},
};
use tokio::sync::oneshot;

use crate::lock;

const RESULT_TIMEOUT: Duration = Duration::from_secs(60);
const OUTBOX_MAILS: usize = 200;

#[derive(Default)]
pub struct Mailroom(Mutex<State>);

#[derive(Default)]
struct State {
    sends: bool,
    last_id: u64,
    waiting: Vec<Mail>,
    results: HashMap<u64, oneshot::Sender<String>>,
}

impl Mailroom {
    pub fn set_sends(&self, sends: bool) {
        lock(&self.0).sends = sends;
    }

    /// It succeeds only once the mail has been taken, so that an app never says "sent" of one that was not.
    pub async fn deliver(&self, recipients: Vec<String>, raw: &[u8]) -> Result<(), String> {
        let message = MessageParser::default().parse(raw).ok_or("That is not a mail")?;
        let (report, result) = oneshot::channel();
        let id = {
            let mut state = lock(&self.0);
            state.last_id += 1;
            let mail = to_mail(state.last_id, recipients, &message);
            if !state.sends {
                let from = addresses(message.from()).next().unwrap_or_default();
                return write_to_outbox(&mail, &from).map_err(|error| format!("The outbox cannot be written: {error}"));
            }
            state.results.insert(mail.id, report);
            state.waiting.push(mail);
            state.last_id
        };
        let result = tokio::time::timeout(RESULT_TIMEOUT, result).await;
        let mut state = lock(&self.0);
        state.waiting.retain(|mail| mail.id != id);
        state.results.remove(&id);
        match result {
            Ok(Ok(failure)) if failure.is_empty() => Ok(()),
            Ok(Ok(failure)) => Err(failure),
            _ => Err("Siesta did not say in time whether it was sent".into()),
        }
    }

    /// Each mail is handed out once, so none is sent twice.
    pub fn take_waiting(&self) -> Vec<Mail> {
        std::mem::take(&mut lock(&self.0).waiting)
    }

    pub fn report(&self, result: MailResult) {
        if let Some(report) = lock(&self.0).results.remove(&result.id) {
            let _ = report.send(result.failure);
        }
    }
}

fn to_mail(id: u64, recipients: Vec<String>, message: &Message) -> Mail {
    let attachments = message.attachments().map(|part| Attachment {
        name: part.attachment_name().unwrap_or("attachment").into(),
        media_type: (part.content_type())
            .map(|kind| format!("{}/{}", kind.ctype(), kind.subtype().unwrap_or_default()))
            .unwrap_or_default(),
        content: part.contents().into(),
    });
    let html = message.html_part(0).filter(|part| part.is_text_html());
    Mail {
        id,
        recipients,
        to: addresses(message.to()).chain(addresses(message.cc())).collect(),
        from_name: message.from().and_then(|from| from.first()?.name()).unwrap_or_default().into(),
        reply_to: addresses(message.reply_to()).next().unwrap_or_default(),
        subject: message.subject().unwrap_or_default().into(),
        text: message.body_text(0).unwrap_or_default().into(),
        html: html.and_then(|part| part.text_contents()).map(Into::into),
        attachments: attachments.collect(),
    }
}

fn addresses(header: Option<&Address>) -> impl Iterator<Item = String> {
    header.into_iter().flat_map(Address::iter).filter_map(|one| one.address()).map(Into::into)
}

fn write_to_outbox(mail: &Mail, from: &str) -> io::Result<()> {
    let folder = Scratch::Outbox.path();
    fs::create_dir_all(&folder)?;
    let now = chrono::Utc::now();
    let content = json!({
        "to": mail.recipients, "from": from, "subject": mail.subject, "text": mail.text, "html": mail.html, "at": now,
    });
    // It is renamed into place, as a flow may be watching for it.
    let draft = format!("/tmp/.mail-{}", uuid::Uuid::new_v4());
    fs::write(&draft, content.to_string())?;
    fs::rename(draft, format!("{folder}/{}-{:06}.json", now.timestamp_millis(), mail.id))?;

    let mut files: Vec<_> = fs::read_dir(folder)?.flatten().map(|entry| entry.path()).collect();
    files.sort();
    files.iter().rev().skip(OUTBOX_MAILS).try_for_each(fs::remove_file)
}
