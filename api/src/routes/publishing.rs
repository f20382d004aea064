//! Publishing a checkpoint, going back to an earlier release, and taking the site down.

use axum::{Json, extract::State, http::StatusCode};
use siesta_events::{
    Body as EventBody, ChangeKind, JobId, Jobs, NewEvent, ProjectId, SessionId,
    payload::{ChangeRequested, SitePublished, SiteUnpublished},
};
use siesta_store::ProjectRow;

use super::admission::{Accepted, RequestKey, admit_once};
use crate::{
    Server, Shared,
    extract::{Body, OwnedProject, OwnedSession},
    problem::{Problem, Reply},
    wire::{PublishRequest, Release, Site, SiteChange, TurnAccepted},
};

/// Asks for a job that builds a checkpoint and publishes the result. `site.published` says when it has.
#[utoipa::path(post, path = "/api/sessions/{id}/publish", operation_id = "publish",
    params(("id" = SessionId, Path), ("Idempotency-Key" = Option<String>, Header, description = "The same key gives the same job")),
    request_body = Option<PublishRequest>, responses((status = 202, body = TurnAccepted)))]
pub async fn publish(
    State(server): State<Shared>,
    OwnedSession(session, _): OwnedSession,
    key: RequestKey,
    Body(wanted): Body<PublishRequest>,
) -> Reply<Accepted> {
    let jobs = Jobs::fold(&server.store.decisive_events(session.id, Default::default()).await?.0).0;
    let mut checkpoints = jobs.into_iter().filter_map(|job| job.checkpoint);
    let commit_sha =
        checkpoints.rfind(|checkpoint| wanted.commit_sha.as_ref().is_none_or(|wanted| wanted == checkpoint));
    let commit_sha = commit_sha.ok_or_else(|| {
        Problem::conflict("not_a_checkpoint", "Only a commit whose checks passed in this session can be published.")
    })?;
    let objective = format!("Publish {}", &commit_sha.as_str()[..7]);
    admit_once(
        &server,
        &session,
        ChangeRequested { job_id: key.job_id(session.id), kind: ChangeKind::Publish, commit_sha, objective },
    )
    .await
}

/// The published address, and every release.
#[utoipa::path(get, path = "/api/projects/{id}/site", operation_id = "getSite", params(("id" = ProjectId, Path)),
    responses((status = 200, body = Site)))]
pub async fn show(State(server): State<Shared>, OwnedProject(project, _): OwnedProject) -> Reply<Json<Site>> {
    let releases = server.store.releases(project.id).await?.into_iter();
    let releases = releases.map(|release| Release {
        release_id: release.id,
        commit_sha: release.commit,
        created_at: release.created_at,
    });
    let url = project.release.map(|_| server.previews.site_url_for(&project.site_key));
    Ok(Json(Site { url, release_id: project.release, releases: releases.collect() }))
}

/// Serves a release that was built before, at once.
#[utoipa::path(put, path = "/api/projects/{id}/site", operation_id = "serveRelease", params(("id" = ProjectId, Path)),
    request_body = SiteChange, responses((status = 200, body = Site)))]
pub async fn serve(
    State(server): State<Shared>,
    OwnedProject(project, user): OwnedProject,
    Body(SiteChange { release_id }): Body<SiteChange>,
) -> Reply<Json<Site>> {
    switch(&server, &project, release_id, true).await?;
    show(State(server), OwnedProject(ProjectRow { release: Some(release_id), ..project }, user)).await
}

/// Takes the site down. Its address and its releases are kept.
#[utoipa::path(delete, path = "/api/projects/{id}/site", operation_id = "unpublish", params(("id" = ProjectId, Path)),
    responses((status = 204)))]
pub async fn unpublish(State(server): State<Shared>, OwnedProject(project, _): OwnedProject) -> Reply<StatusCode> {
    if let Some(release) = project.release {
        switch(&server, &project, release, false).await?;
    }
    Ok(StatusCode::NO_CONTENT)
}

async fn switch(server: &Server, project: &ProjectRow, release_id: JobId, on: bool) -> Reply<()> {
    let release = server.store.releases(project.id).await?.into_iter().find(|release| release.id == release_id);
    let release = release.ok_or_else(|| Problem::not_found("release of this project"))?;
    let published =
        SitePublished { url: server.previews.site_url_for(&project.site_key), release_id, commit_sha: release.commit };
    let body = if on { EventBody::SitePublished(published) } else { EventBody::SiteUnpublished(SiteUnpublished {}) };
    let mut tx = server.store.lock(release.session).await?;
    if tx.serve_release(project.id, on.then_some(release_id)).await? {
        tx.append(NewEvent::new(tx.head(), None, body)).await?;
    }
    Ok(tx.commit().await?)
}
