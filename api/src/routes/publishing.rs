//! Publishing a checkpoint, going back to an earlier release, and taking the site down.

use axum::{Json, extract::State, http::StatusCode};
use siesta_commands::{publishing, site_settings::site_url};
use siesta_events::{ProjectId, SessionId};
use siesta_store::ProjectRow;

use super::{JobAccepted, accepted};
use crate::{
    Shared,
    extract::{Body, IdempotencyKey, OwnedProject, OwnedSession, ViewedProject},
    problem::ApiResult,
    wire::{PublishRequest, Release, Site, SiteChange, TurnAccepted},
};

/// Asks for a job that builds a checkpoint and publishes the result. `site.published` says when it has.
#[utoipa::path(post, path = "/api/sessions/{id}/publish", operation_id = "publish",
    params(("id" = SessionId, Path), ("Idempotency-Key" = Option<String>, Header, description = "The same key gives the same job")),
    request_body = Option<PublishRequest>, responses((status = 202, body = TurnAccepted)))]
pub async fn publish(
    State(server): State<Shared>,
    OwnedSession(session, _): OwnedSession,
    IdempotencyKey(key): IdempotencyKey,
    Body(wanted): Body<PublishRequest>,
) -> ApiResult<JobAccepted> {
    Ok(accepted(publishing::publish(&server.queue, &session, wanted.commit_sha, key).await?))
}

/// The published address, and every release.
#[utoipa::path(get, path = "/api/projects/{id}/site", operation_id = "getSite", params(("id" = ProjectId, Path)),
    responses((status = 200, body = Site)))]
pub async fn show(State(server): State<Shared>, ViewedProject(project, _): ViewedProject) -> ApiResult<Json<Site>> {
    let releases = server.store.releases(project.id).await?.into_iter();
    let releases = releases.map(|release| Release {
        release_id: release.id,
        commit_sha: release.commit,
        created_at: release.created_at,
        has_server: release.server.is_some(),
    });
    let address = server.store.site_address(project.id).await?;
    let url = project.release.map(|_| site_url(&server.previews, &address));
    Ok(Json(Site {
        url,
        release_id: project.release,
        releases: releases.collect(),
        values_changed_at: project.live_env_changed_at,
    }))
}

/// Serves a release that was built before. One with a server is first tried on a copy of the live data.
#[utoipa::path(put, path = "/api/projects/{id}/site", operation_id = "serveRelease", params(("id" = ProjectId, Path)),
    request_body = SiteChange, responses((status = 200, body = Site)))]
pub async fn serve(
    State(server): State<Shared>,
    OwnedProject(project, user): OwnedProject,
    Body(SiteChange { release_id, accept_loss }): Body<SiteChange>,
) -> ApiResult<Json<Site>> {
    publishing::serve_release(&server.apps, &server.previews, &project, release_id, accept_loss == Some(true)).await?;
    show(State(server), ViewedProject(ProjectRow { release: Some(release_id), ..project }, user)).await
}

/// Takes the site down. Its address, its releases and its data are kept.
#[utoipa::path(delete, path = "/api/projects/{id}/site", operation_id = "unpublish", params(("id" = ProjectId, Path)),
    responses((status = 204)))]
pub async fn unpublish(State(server): State<Shared>, OwnedProject(project, _): OwnedProject) -> ApiResult<StatusCode> {
    publishing::unpublish(&server.apps, &project).await?;
    Ok(StatusCode::NO_CONTENT)
}
