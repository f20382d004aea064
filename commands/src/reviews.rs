//! Asking for a second look at the app.

use siesta_events::{Body, PolicyMode, payload::UserMessage};
use siesta_store::{SessionRow, User};

use crate::{
    Accepted, CommandError, ModelAccess, Queue, RequestKey, Result,
    messages::{Message, choose_model},
    plans::Folded,
    requests::review,
};

/// Only an app that has passed its checks is looked at, so that whatever fails afterwards is the reviewer's finding.
pub async fn ask(
    queue: &Queue,
    models: &ModelAccess,
    user: &User,
    session: &SessionRow,
    model: Option<String>,
    key: RequestKey,
) -> Result<Accepted> {
    let job_id = key.job_id(session.id);
    // Its error waits, so that a repeat gets its first answer.
    let chosen = choose_model(models, user, session, &Message { model, ..Message::default() }).await;
    let Folded { mut tx, jobs, plan } = Folded::lock(&queue.store, session.id).await?;
    if let Some(earlier) = tx.request_event(job_id).await? {
        let is_the_same = matches!(&earlier.body, Body::UserMessage(message) if message.is_review);
        return if is_the_same { Accepted::of(&earlier) } else { Err(CommandError::KeyReused) };
    }
    if !tx.state().unfinished_jobs().is_empty() || tx.state().running_plan().is_some() {
        return Err(CommandError::Busy);
    }
    if !jobs.are_verified() {
        return Err(CommandError::NotVerified);
    }
    let (model, payer) = chosen?;
    let message = UserMessage::new(job_id, String::new(), session.author(), model, payer);
    let mode = if session.policy.mode == PolicyMode::Ask { PolicyMode::Ask } else { PolicyMode::Auto };
    let request = UserMessage { request_key: key.0, mode, ..review(plan.as_ref(), &jobs, message) };
    queue.admit(session, tx, Body::UserMessage(request)).await
}
