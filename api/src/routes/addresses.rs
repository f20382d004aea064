//! Replacing an app's secret address.

use axum::{Json, extract::State};
use siesta_commands::{sessions, site_settings};
use siesta_events::{ProjectId, SessionId};

use crate::{
    Shared,
    extract::{OwnedProject, OwnedSession},
    problem::ApiResult,
    wire::Address,
};

/// Gives the preview a new address, and closes what is open at the old one. If it is running, `preview.ready` says so.
#[utoipa::path(post, path = "/api/sessions/{id}/preview/address", operation_id = "replacePreviewAddress",
    params(("id" = SessionId, Path)), responses((status = 200, body = Address)))]
pub async fn replace_preview(
    State(server): State<Shared>,
    OwnedSession(session, _): OwnedSession,
) -> ApiResult<Json<Address>> {
    let url =
        sessions::replace_address(&server.queue, &server.apps.sandboxes, &server.sealer, &server.previews, &session)
            .await?;
    Ok(Json(Address { url }))
}

/// Gives the site a new address, and ends the old one. If it is published, `site.published` says so.
#[utoipa::path(post, path = "/api/projects/{id}/site/address", operation_id = "replaceSiteAddress",
    params(("id" = ProjectId, Path)), responses((status = 200, body = Address)))]
pub async fn replace_site(
    State(server): State<Shared>,
    OwnedProject(project, _): OwnedProject,
) -> ApiResult<Json<Address>> {
    Ok(Json(Address { url: site_settings::replace_key(&server.apps, &server.previews, &project).await? }))
}
