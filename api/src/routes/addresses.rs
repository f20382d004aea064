//! Replacing an app's address, which is the only permission to see it.

use axum::{Json, extract::State};
use siesta_events::{
    Body, NewEvent, ProjectId, SessionId,
    payload::{PreviewReady, SitePublished},
};

use crate::{
    Shared,
    extract::{OwnedProject, OwnedSession},
    problem::Reply,
    wire::Address,
};

/// Gives the preview a new address, and closes what is open at the old one. If it is running, `preview.ready` says so.
#[utoipa::path(post, path = "/api/sessions/{id}/preview/address", operation_id = "replacePreviewAddress",
    params(("id" = SessionId, Path)), responses((status = 200, body = Address)))]
pub async fn replace_preview(
    State(server): State<Shared>,
    OwnedSession(session, _): OwnedSession,
) -> Reply<Json<Address>> {
    let mut tx = server.store.lock(session.id).await?;
    let key = tx.replace_preview_key().await?;
    let url = server.previews.url_for(&key);
    if tx.preview_url().await?.is_some() {
        let ready = PreviewReady { url: url.clone(), port: server.previews.port_for(&key) };
        tx.append(NewEvent::new(tx.head(), None, Body::PreviewReady(ready))).await?;
    }
    tx.commit().await?;
    Ok(Json(Address { url }))
}

/// Gives the site a new address, and ends the old one. If it is published, `site.published` says so.
#[utoipa::path(post, path = "/api/projects/{id}/site/address", operation_id = "replaceSiteAddress",
    params(("id" = ProjectId, Path)), responses((status = 200, body = Address)))]
pub async fn replace_site(
    State(server): State<Shared>,
    OwnedProject(project, _): OwnedProject,
) -> Reply<Json<Address>> {
    let live = server.store.releases(project.id).await?.into_iter().find(|release| Some(release.id) == project.release);
    let mut tx = server.store.lock(live.as_ref().map_or(project.first_session, |release| release.session)).await?;
    let (key, served) = tx.replace_site_key(project.id).await?;
    let url = server.previews.site_url_for(&key);
    if let Some(release) = live.filter(|release| Some(release.id) == served) {
        let published = SitePublished { url: url.clone(), release_id: release.id, commit_sha: release.commit };
        tx.append(NewEvent::new(tx.head(), None, Body::SitePublished(published))).await?;
    }
    tx.commit().await?;
    Ok(Json(Address { url }))
}
