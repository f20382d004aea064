//! Messages: sending one, steering with one, rewording or cancelling its job, and accepting a plan.

use axum::{Json, extract::State, http::StatusCode};
use siesta_agent::models::{ModelName, Provider, demo};
use siesta_events::{
    Body as EventBody, JobId, Jobs, NewEvent, Payer, PolicyMode, SessionId, clip,
    payload::{Image, MessageEdited, Reference, UserMessage, UserSteered},
};
use siesta_store::{JobState, SessionRow, StoreError, User};
use uuid::Uuid;

use super::{
    address,
    admission::{Accepted, RequestKey, admit, commit_and_continue, repeat},
    attachments, in_background,
    models::{default_model, payer_for},
    projects::name_from,
};
use crate::{
    MAX_MESSAGE_BYTES, Server, Shared,
    extract::{Body, OwnedSession, too_large},
    problem::{Problem, Reply},
    wire::{CancelRequest, Cancelling, NewTurn, PlanAcceptance, QueuedEdit, TurnAccepted},
};

/// Logs a message and starts its job, or queues it behind the open one, or steers that one. A job that a lost call
/// paused is continued.
#[utoipa::path(post, path = "/api/sessions/{id}/turns", operation_id = "sendMessage",
    params(("id" = SessionId, Path), ("Idempotency-Key" = Option<String>, Header, description = "The same key gives the same job")),
    request_body = NewTurn, responses((status = 202, body = TurnAccepted)))]
pub async fn send(
    State(server): State<Shared>,
    OwnedSession(session, user): OwnedSession,
    key: RequestKey,
    Body(mut turn): Body<NewTurn>,
) -> Reply<Accepted> {
    check_message(&turn.message)?;
    let redactor = server.redactor(&session);
    turn.message = redactor.redact(turn.message);
    let references = attachments::references(turn.references.as_deref().unwrap_or_default(), &redactor)?;
    let images = attachments::images(&server, &session, turn.images.as_deref().unwrap_or_default()).await?;
    let job_id = key.job_id(session.id);
    // Its error waits: a repeat gets its first answer, and a steer is delivered, whatever became of the default model.
    let model = choose_model(&server, &user, &session, &turn).await;
    if !session.project_is_named && model.is_ok() {
        server.store.change_project(user.id, session.project, Some(&name_from(&turn.message)), None).await?;
    }
    let mut tx = server.store.lock(session.id).await?;
    if let Some(earlier) = tx.request_event(job_id).await? {
        return repeat(&earlier, is_made_from(&earlier.body, &turn, &images, &references));
    }
    if turn.steer == Some(true)
        && images.is_empty()
        && references.is_empty()
        && let Some(job) = tx.open_job().await?.filter(|job| job.steerable_turn.is_some() && !job.cancel_requested)
        && tx.request_event(job.id).await?.is_some_and(|running| shares_mode(&running.body, &turn))
    {
        let steer = UserSteered { job_id: job.id, text: turn.message, request_key: key.0 };
        let logged = tx.append(NewEvent::new(job_id, job.steerable_turn, EventBody::UserSteered(steer))).await?;
        commit_and_continue(&server, &session, tx).await?;
        return repeat(&logged, true);
    }
    let ((model, payer), mode) = (model?, turn.mode.unwrap_or(session.policy.mode));
    let message = UserMessage {
        text: turn.message,
        job_id,
        model,
        request_key: key.0,
        mode,
        accepted_plan: None,
        payer,
        images,
        references,
    };
    admit(&server, &session, tx, job_id, EventBody::UserMessage(message)).await
}

/// A steer runs in its job's mode, so one that asks for another must wait for a job of its own.
fn shares_mode(running: &EventBody, steer: &NewTurn) -> bool {
    matches!(running, EventBody::UserMessage(message) if steer.mode.is_none_or(|mode| mode == message.mode))
}

/// Rewords a message that is still queued. To withdraw one, cancel its job.
#[utoipa::path(patch, path = "/api/sessions/{id}/turns", operation_id = "editQueuedMessage",
    params(("id" = SessionId, Path)), request_body = QueuedEdit, responses((status = 204)))]
pub async fn edit(
    State(server): State<Shared>,
    OwnedSession(session, _): OwnedSession,
    Body(QueuedEdit { job_id, message }): Body<QueuedEdit>,
) -> Reply<StatusCode> {
    check_message(&message)?;
    let message = server.redactor(&session).redact(message);
    let mut tx = server.store.lock(session.id).await?;
    tx.request_event(job_id).await?.ok_or_else(|| Problem::not_found("job"))?;
    let edited = NewEvent::new(tx.head(), None, EventBody::MessageEdited(MessageEdited { job_id, text: message }));
    if let Err(error) = tx.append(edited).await {
        let too_late = || Problem::conflict("not_queued", "That is not a queued message any more. Send a new one.");
        return Err(if matches!(error, StoreError::Refused(_)) { too_late() } else { error.into() });
    }
    tx.commit().await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Asks for a job that carries a plan out, with the model that made it. Accepting it again gives the same job.
#[utoipa::path(post, path = "/api/sessions/{id}/accept", operation_id = "acceptPlan",
    params(("id" = SessionId, Path)), request_body = PlanAcceptance, responses((status = 202, body = TurnAccepted)))]
pub async fn accept_plan(
    State(server): State<Shared>,
    OwnedSession(session, user): OwnedSession,
    Body(accepted): Body<PlanAcceptance>,
) -> Reply<Accepted> {
    let jobs = Jobs::fold(&server.store.decisive_events(session.id, Default::default()).await?.0).0;
    let planned = jobs.into_iter().find(|job| job.id == accepted.job_id).ok_or_else(|| Problem::not_found("job"))?;
    let (Some(_), Some(model)) = (planned.plan, planned.model) else {
        return Err(Problem::conflict("no_plan", "That job has proposed no plan."));
    };
    if accepted.mode == Some(PolicyMode::Plan) {
        return Err(Problem::invalid("invalid_mode", "A plan is carried out in `auto` or `ask` mode."));
    }
    let mode = accepted.mode.or(Some(session.policy.mode)).filter(|mode| *mode != PolicyMode::Plan).unwrap_or_default();
    let job_id = JobId(Uuid::new_v5(&planned.id.0, session.id.0.as_bytes()));
    let payer = payer_for(&server, &user, &model.parse()?).await;
    let mut tx = server.store.lock(session.id).await?;
    if let Some(earlier) = tx.request_event(job_id).await? {
        return repeat(&earlier, true);
    }
    let text = format!("Carry out the plan for: {}", clip(&planned.objective, MAX_MESSAGE_BYTES / 2));
    let message = UserMessage {
        text,
        job_id,
        model,
        request_key: None,
        mode,
        accepted_plan: Some(planned.id),
        payer: payer?,
        images: Vec::new(),
        references: Vec::new(),
    };
    admit(&server, &session, tx, job_id, EventBody::UserMessage(message)).await
}

/// Stops the open job, or the one named. Its `job.completed` says when it has.
#[utoipa::path(post, path = "/api/sessions/{id}/cancel", operation_id = "cancelJob", params(("id" = SessionId, Path)),
    request_body = Option<CancelRequest>, responses((status = 202, body = Cancelling)))]
pub async fn cancel(
    State(server): State<Shared>,
    OwnedSession(session, _): OwnedSession,
    Body(request): Body<CancelRequest>,
) -> Reply<(StatusCode, Json<Cancelling>)> {
    let mut tx = server.store.lock(session.id).await?;
    if let Some(named) = request.job_id {
        tx.request_event(named).await?.ok_or_else(|| Problem::not_found("job"))?;
    }
    let mut unfinished = tx.unfinished_jobs().await?.into_iter();
    let job = unfinished.find(|job| request.job_id.map_or(job.state != JobState::Queued, |named| named == job.id));
    if let Some(job) = job {
        tx.request_cancel(job).await?;
        tx.commit().await?;
        if job.state != JobState::Queued {
            in_background(async move { server.dispatcher.wake_job(address(&session, job.id)).await });
        }
    }
    Ok((StatusCode::ACCEPTED, Json(Cancelling { job_id: job.map(|job| job.id) })))
}

fn check_message(message: &str) -> Reply<()> {
    if message.len() > MAX_MESSAGE_BYTES {
        return Err(too_large());
    }
    if name_from(message).is_empty() {
        return Err(Problem::invalid("empty_message", "The message is empty. Say what to build or change."));
    }
    Ok(())
}

fn is_made_from(logged: &EventBody, turn: &NewTurn, images: &[Image], references: &[Reference]) -> bool {
    match logged {
        EventBody::UserMessage(sent) => {
            sent.text == turn.message
                && sent.images == images
                && sent.references == references
                && turn.model.as_ref().is_none_or(|model| *model == sent.model)
                && turn.mode.is_none_or(|mode| mode == sent.mode)
        }
        EventBody::UserSteered(sent) => sent.text == turn.message,
        _ => false,
    }
}

/// A model that cannot be reached for want of a setting is refused here, before anything is logged.
async fn choose_model(server: &Server, user: &User, session: &SessionRow, turn: &NewTurn) -> Reply<(String, Payer)> {
    let default = default_model(server, user);
    let asks_for_demo = demo::is_prompt(&turn.message) && (default.is_none() || server.models.demo);
    let name = turn.model.clone().or(asks_for_demo.then(|| demo::MODEL.into())).or(default);
    let model: ModelName = name.ok_or_else(no_model)?.parse()?;
    if model.provider == Provider::Demo {
        let events = server.store.decisive_events(session.id, Default::default()).await?.0;
        if !demo::is_prompt(&turn.message) || events.iter().any(|event| matches!(event.body, EventBody::UserMessage(_)))
        {
            let detail = format!(
                "The demo's replies are scripted, so it answers only \"{}\", as a new project's first message.",
                demo::PROMPT
            );
            return Err(Problem::invalid("demo_only", detail));
        }
    }
    Ok((model.to_string(), payer_for(server, user, &model).await?))
}

fn no_model() -> Problem {
    let example = Provider::Anthropic.facts().suggested_models[0];
    let detail = format!(
        "No model is set up. Add one in the web app, or start Siesta with SIESTA_MODEL and SIESTA_MODEL_KEY set, such as \
         SIESTA_MODEL=anthropic/{example}. To see Siesta work without one, run the scripted demo: siesta build \"{}\"",
        demo::PROMPT
    );
    Problem::invalid("no_model", detail)
}
