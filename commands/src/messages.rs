//! Messages: submitting one, steering with one, and rewording one that is queued.

use siesta_agent::models::{ModelName, Provider, demo};
use siesta_events::{
    Body, JobId, JobKind, NewEvent, Payer, PolicyMode, TurnId,
    payload::{Image, MessageEdited, Reference, UserMessage, UserSteered},
};
use siesta_sandbox::Redactor;
use siesta_store::{SessionRow, SessionTx, StoreError, User};

use crate::{
    Accepted, CommandError, MAX_MESSAGE_BYTES, ModelAccess, Queue, RequestKey, Result, names, queue::is_callers,
    redactor,
};

#[derive(Default)]
pub struct Message {
    pub text: String,
    /// If it names none, the user's default model is used.
    pub model: Option<String>,
    /// If it names none, the project's mode is used.
    pub mode: Option<PolicyMode>,
    /// Hand it to the running turn, if there is one that can take it.
    pub steer: bool,
    pub images: Vec<Image>,
    pub references: Vec<Reference>,
    pub key: RequestKey,
}

/// Logs a message and starts its job, or queues it behind the open one, or steers that one.
pub async fn submit(
    queue: &Queue,
    models: &ModelAccess,
    user: &User,
    session: &SessionRow,
    message: Message,
) -> Result<Accepted> {
    check_text(&message.text)?;
    let message = message.redacted(&redactor(&models.sealer, session));
    let job_id = message.key.job_id(session.id);
    // Its error waits: a repeat gets its first answer, and a steer is delivered, whatever became of the default model.
    let model = choose_model(models, user, session, &message).await;
    if !session.project_is_named && model.is_ok() {
        queue.store.name_provisionally(session.project, &names::from_first_sentence(&message.text)).await?;
    }
    let mut tx = queue.store.lock(session.id).await?;
    if let Some(earlier) = tx.request_event(job_id).await? {
        return if message.became(&earlier.body) { Accepted::of(&earlier) } else { Err(CommandError::KeyReused) };
    }
    if let Some((job, turn)) = turn_to_steer(&mut tx, session, &message).await? {
        let steer =
            UserSteered { author: session.author(), job_id: job, text: message.text, request_key: message.key.0 };
        let logged = tx.append(NewEvent::new(job_id, Some(turn), Body::UserSteered(steer))).await?;
        queue.commit_and_continue(session, tx).await?;
        return Accepted::of(&logged);
    }
    let (model, payer) = model?;
    let request = UserMessage {
        request_key: message.key.0,
        mode: message.mode.unwrap_or(session.policy.mode),
        images: message.images,
        references: message.references,
        ..UserMessage::new(job_id, message.text, session.author(), model, payer)
    };
    queue.admit(session, tx, Body::UserMessage(request)).await
}

/// Rewords a message that is still queued.
pub async fn edit_queued(
    queue: &Queue,
    redactor: &Redactor,
    session: &SessionRow,
    job_id: JobId,
    text: String,
) -> Result<()> {
    check_text(&text)?;
    let mut tx = queue.store.lock(session.id).await?;
    let request = tx.request_event(job_id).await?.ok_or(CommandError::NotFound("job"))?;
    if !is_callers(session, request.body.author()) {
        return Err(CommandError::NotAllowed("Only its author can reword a message."));
    }
    match tx.append_next(Body::MessageEdited(MessageEdited { job_id, text: redactor.redact(text) })).await {
        Ok(_) => Ok(tx.commit().await?),
        Err(StoreError::Refused(_)) => Err(CommandError::NotQueued),
        Err(error) => Err(error.into()),
    }
}

impl Message {
    fn redacted(self, redactor: &Redactor) -> Self {
        let redact = |given: Reference| Reference {
            text: redactor.redact(given.text),
            path: given.path.map(|path| redactor.redact(path)),
            ..given
        };
        Self { text: redactor.redact(self.text), references: self.references.into_iter().map(redact).collect(), ..self }
    }

    /// Whether that event is what this very message became.
    fn became(&self, logged: &Body) -> bool {
        match logged {
            Body::UserMessage(sent) => {
                sent.text == self.text
                    && sent.images == self.images
                    && sent.references == self.references
                    && self.model.as_ref().is_none_or(|model| *model == sent.model)
                    && self.mode.is_none_or(|mode| mode == sent.mode)
            }
            Body::UserSteered(sent) => sent.text == self.text,
            _ => false,
        }
    }
}

/// The running turn, if the message is to steer it and can.
async fn turn_to_steer(tx: &mut SessionTx, session: &SessionRow, message: &Message) -> Result<Option<(JobId, TurnId)>> {
    if !message.steer || !message.images.is_empty() || !message.references.is_empty() {
        return Ok(None);
    }
    let Some(job) = tx.state().open_job().filter(|job| job.kind == JobKind::Build && !job.cancel_requested) else {
        return Ok(None);
    };
    let Some(turn) = tx.state().running_turn().map(|turn| turn.id) else { return Ok(None) };
    // A steer runs in its job's mode and at its author's cost, so any other message must wait for a job of its own.
    let fits = match tx.request_event(job.id).await?.map(|event| event.body) {
        Some(Body::UserMessage(running)) => {
            is_callers(session, running.author.as_ref()) && message.mode.is_none_or(|mode| mode == running.mode)
        }
        _ => false,
    };
    Ok(fits.then_some((job.id, turn)))
}

pub(crate) fn check_text(text: &str) -> Result<()> {
    if text.len() > MAX_MESSAGE_BYTES {
        return Err(CommandError::TooLong);
    }
    if names::from_message(text).is_empty() {
        return Err(CommandError::EmptyMessage);
    }
    Ok(())
}

/// A model that cannot be reached for want of a setting is refused here, before anything is logged.
pub(crate) async fn choose_model(
    models: &ModelAccess,
    user: &User,
    session: &SessionRow,
    message: &Message,
) -> Result<(String, Payer)> {
    let default = models.default_for(user).await?;
    let is_demo_prompt = demo::is_prompt(&message.text);
    let name = match (&message.model, default) {
        (Some(named), _) => named.clone(),
        (None, default) if is_demo_prompt && (default.is_none() || models.catalog.demo) => demo::MODEL.into(),
        (None, default) => default.ok_or(CommandError::NoModel)?,
    };
    let model: ModelName = name.parse()?;
    if model.provider == Provider::Demo {
        let is_first = models.store.events_of(session.id, &["user.message"]).await?.is_empty();
        if !is_demo_prompt || !is_first {
            return Err(CommandError::DemoOnly);
        }
    }
    Ok((model.to_string(), models.payer_for(user, &model).await?))
}
