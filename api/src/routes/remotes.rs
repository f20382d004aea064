//! A project's git remote, and pulling from and pushing to it.

use axum::{Json, extract::State, http::StatusCode};
use siesta_commands::{
    pulls::{self, Pull},
    pushes::{self, Secrets},
    remotes::{Named, Settings},
};
use siesta_events::{ProjectId, SessionId};

use super::{JobAccepted, accepted};
use crate::{
    Server, Shared,
    extract::{Body, EditedProject, EditedSession, IdempotencyKey, OwnedProject, OwnedSession},
    problem::ApiResult,
    wire::{GitRemote, GitRemoteChanges, PullRequest, PushRequest, Pushed, TurnAccepted},
};

/// The remote that the project remembers. Its token is never returned.
#[utoipa::path(get, path = "/api/projects/{id}/remote", operation_id = "getRemote", params(("id" = ProjectId, Path)),
    responses((status = 200, body = GitRemote)))]
pub async fn show(
    State(server): State<Shared>,
    EditedProject(project, _): EditedProject,
) -> ApiResult<Json<GitRemote>> {
    remote_of(&server, project.id).await
}

/// What is left out stays as it is. Another URL drops the branch and the token, and turns the automatic push off.
#[utoipa::path(put, path = "/api/projects/{id}/remote", operation_id = "setRemote", params(("id" = ProjectId, Path)),
    request_body = GitRemoteChanges, responses((status = 200, body = GitRemote)))]
pub async fn set(
    State(server): State<Shared>,
    OwnedProject(project, user): OwnedProject,
    Body(GitRemoteChanges { url, branch, token, auto_push, session_id }): Body<GitRemoteChanges>,
) -> ApiResult<Json<GitRemote>> {
    let auto_push = auto_push.map(|is_on| is_on.then_some(session_id.unwrap_or(project.first_session)));
    server.remotes.configure(&user, project.id, Settings { url, branch, token, auto_push }).await?;
    remote_of(&server, project.id).await
}

/// Forgets the remote and its token.
#[utoipa::path(delete, path = "/api/projects/{id}/remote", operation_id = "forgetRemote",
    params(("id" = ProjectId, Path)), responses((status = 204)))]
pub async fn forget(State(server): State<Shared>, OwnedProject(project, _): OwnedProject) -> ApiResult<StatusCode> {
    server.store.forget_remote(project.id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Fetches a branch, and answers with the job that merges and checks it. It queues behind an open job.
#[utoipa::path(post, path = "/api/sessions/{id}/pull", operation_id = "pullSession",
    params(("id" = SessionId, Path), ("Idempotency-Key" = Option<String>, Header, description = "The same key gives the same job")),
    request_body = PullRequest, responses((status = 202, body = TurnAccepted)))]
pub async fn pull(
    State(server): State<Shared>,
    EditedSession(session, user): EditedSession,
    IdempotencyKey(key): IdempotencyKey,
    Body(PullRequest { url, branch, token, keep_token, resolve, model, job_id }): Body<PullRequest>,
) -> ApiResult<JobAccepted> {
    let remote = Named { url, branch, token, keep_token: keep_token == Some(true) };
    let pull = Pull { remote, resolve: resolve == Some(true), model, job: job_id, key };
    Ok(accepted(pulls::pull(&server.queue, &server.remotes, &server.models, &user, &session, pull).await?))
}

/// Pushes the session's history to a branch of a git remote. It never overwrites commits that are there.
/// Without `allowSecrets`, it answers 409 `holds_secrets` if the remote would get a secret that it does not have.
#[utoipa::path(post, path = "/api/sessions/{id}/push", operation_id = "pushSession", params(("id" = SessionId, Path)),
    request_body = PushRequest, responses((status = 200, body = Pushed)))]
pub async fn push(
    State(server): State<Shared>,
    OwnedSession(session, _): OwnedSession,
    Body(PushRequest { url, branch, token, keep_token, allow_secrets }): Body<PushRequest>,
) -> ApiResult<Json<Pushed>> {
    let remote = Named { url, branch, token, keep_token: keep_token == Some(true) };
    let secrets = if allow_secrets == Some(true) { Secrets::Allow } else { Secrets::Refuse };
    let pushed = pushes::push(&server.remotes, &session, remote, secrets).await?;
    Ok(Json(Pushed { url: pushed.url, branch: pushed.branch, commit_sha: pushed.commit_sha }))
}

async fn remote_of(server: &Server, project: ProjectId) -> ApiResult<Json<GitRemote>> {
    let remote = server.remotes.saved(project).await?.map(|saved| GitRemote {
        url: Some(saved.url),
        branch: saved.branch,
        has_token: saved.login.token.is_some(),
        auto_push: saved.auto_push_session.is_some(),
        session_id: saved.auto_push_session,
    });
    Ok(Json(remote.unwrap_or_default()))
}
