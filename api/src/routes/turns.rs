//! Asking for a job, and cancelling one.

use axum::{
    Json,
    extract::State,
    http::{HeaderMap, StatusCode},
};
use siesta_agent::models::{ModelName, Provider, demo};
use siesta_events::{Body as EventBody, JobId, SessionId, payload::UserMessage};
use siesta_store::{JobState, SessionRow, StoreError, User};
use uuid::Uuid;

use super::{address, in_background, models::default_model, projects::name_from};
use crate::{
    MAX_MESSAGE_BYTES, Server, Shared,
    extract::{Body, OwnedSession, too_large},
    problem::{Problem, Reply},
    wire::{CancelRequest, Cancelling, NewTurn, TurnAccepted},
};

const MAX_KEY_BYTES: usize = 255;

/// Logs a message and starts its job, or queues it behind the open one. A paused job is continued.
#[utoipa::path(post, path = "/api/sessions/{id}/turns", operation_id = "sendMessage",
    params(("id" = SessionId, Path), ("Idempotency-Key" = Option<String>, Header, description = "The same key gives the same job")),
    request_body = NewTurn, responses((status = 202, body = TurnAccepted)))]
pub async fn send(
    State(server): State<Shared>,
    OwnedSession(session, user): OwnedSession,
    headers: HeaderMap,
    Body(turn): Body<NewTurn>,
) -> Reply<(StatusCode, Json<TurnAccepted>)> {
    if turn.message.len() > MAX_MESSAGE_BYTES {
        return Err(too_large());
    }
    let name = name_from(&turn.message);
    if name.is_empty() {
        return Err(Problem::invalid("empty_message", "The message is empty. Say what to build or change."));
    }
    let request_key = request_key(&headers)?;
    let job_id =
        request_key.as_ref().map_or_else(JobId::random, |key| JobId(Uuid::new_v5(&session.id.0, key.as_bytes())));
    let accepted = |seq| Ok((StatusCode::ACCEPTED, Json(TurnAccepted { job_id, seq })));
    // Before the model is chosen: a repeat gets its first answer even if the default model has changed since.
    if request_key.is_some()
        && let Some(earlier) = server.store.job_message(session.id, job_id).await?
    {
        let is_repeat = matches!(&earlier.body, EventBody::UserMessage(sent)
            if sent.text == turn.message && turn.model.as_ref().is_none_or(|model| *model == sent.model));
        return if is_repeat { accepted(earlier.seq) } else { Err(StoreError::Conflict(job_id.to_string()).into()) };
    }

    let model = choose_model(&server, &user, &session, &turn).await?.to_string();
    if !session.project_is_named {
        server.store.change_project(user.id, session.project, Some(&name), None).await?;
    }
    let mut tx = server.store.lock(session.id).await?;
    let admission = tx.admit(UserMessage { text: turn.message, job_id, model, request_key }).await?;
    let continued = tx.continue_job().await?;
    tx.commit().await?;
    if admission.started {
        in_background(async move { server.dispatcher.start_job(address(&session, job_id)).await });
    } else if let Some(job) = continued {
        in_background(async move { server.dispatcher.wake_job(address(&session, job)).await });
    }
    accepted(admission.message_seq)
}

/// Stops the open job, or the one named. Its `job.completed` says when it has.
#[utoipa::path(post, path = "/api/sessions/{id}/cancel", operation_id = "cancelJob", params(("id" = SessionId, Path)),
    request_body = Option<CancelRequest>, responses((status = 202, body = Cancelling)))]
pub async fn cancel(
    State(server): State<Shared>,
    OwnedSession(session, _): OwnedSession,
    Body(request): Body<CancelRequest>,
) -> Reply<(StatusCode, Json<Cancelling>)> {
    if let Some(named) = request.job_id {
        server.store.job_message(session.id, named).await?.ok_or_else(|| Problem::not_found("job"))?;
    }
    let mut tx = server.store.lock(session.id).await?;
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

fn request_key(headers: &HeaderMap) -> Reply<Option<String>> {
    let Some(key) = headers.get("idempotency-key") else { return Ok(None) };
    let invalid = || {
        Problem::invalid(
            "invalid_idempotency_key",
            format!("An Idempotency-Key is 1 to {MAX_KEY_BYTES} ASCII characters."),
        )
    };
    let key = key.to_str().ok().filter(|key| (1..=MAX_KEY_BYTES).contains(&key.len())).ok_or_else(invalid)?;
    Ok(Some(key.to_owned()))
}

/// A model that cannot be reached for want of a setting is refused here, before anything is logged.
async fn choose_model(server: &Server, user: &User, session: &SessionRow, turn: &NewTurn) -> Reply<ModelName> {
    let default = default_model(server, user);
    let asks_for_demo = demo::is_prompt(&turn.message) && (default.is_none() || server.models.demo);
    let name = turn.model.clone().or(asks_for_demo.then(|| demo::MODEL.into())).or(default);
    let model: ModelName = name.ok_or_else(no_model)?.parse()?;
    if model.provider == Provider::Demo {
        let events = server.store.decisive_events(session.id, Default::default(), session.head).await?;
        if !demo::is_prompt(&turn.message) || events.iter().any(|event| matches!(event.body, EventBody::UserMessage(_)))
        {
            let detail = format!(
                "The demo's replies are scripted, so it answers only \"{}\", as a new project's first message.",
                demo::PROMPT
            );
            return Err(Problem::invalid("demo_only", detail));
        }
    }
    server.models.endpoint(&model, server.store.saved_access(&server.sealer, user.id, &model.to_string()).await?)?;
    Ok(model)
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
