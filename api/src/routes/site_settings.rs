//! A site's name, its domain, and who may open it.

use axum::{
    Json,
    extract::State,
    http::{HeaderMap, StatusCode},
};
use serde::Deserialize;
use siesta_commands::site_settings::{self, Changes, OwnHosts, site_url};
use siesta_events::ProjectId;
use siesta_sandbox::Host;
use utoipa::IntoParams;

use crate::{
    Shared, authority,
    extract::{Body, OwnedProject, Query},
    problem::{ApiResult, Problem},
    wire::{SiteSettings, SiteSettingsChanges},
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct DomainQuery {
    domain: String,
}

/// The site's address, and who may open it.
#[utoipa::path(get, path = "/api/projects/{id}/site/settings", operation_id = "getSiteSettings",
    params(("id" = ProjectId, Path)), responses((status = 200, body = SiteSettings)))]
pub async fn show(
    State(server): State<Shared>,
    OwnedProject(project, user): OwnedProject,
) -> ApiResult<Json<SiteSettings>> {
    let address = server.store.site_address(project.id).await?;
    let url = site_url(&server.previews, &address);
    let is_local = url.parse().ok().and_then(|url| Host::of(&url)).is_some_and(|host| match host.address() {
        Some(address) => address.is_loopback(),
        None => host.host == "localhost" || host.host.ends_with(".localhost"),
    });
    Ok(Json(SiteSettings {
        name_pattern: server.previews.named_url_for("NAME", &address.key),
        network_address: server.network_address.filter(|_| is_local && user.admin).map(|address| address.to_string()),
        url,
        is_local,
        access: address.access,
        name: address.name,
        domain: address.domain,
    }))
}

/// Changes what is given. If that changes the address of a published site, `site.published` says so.
#[utoipa::path(patch, path = "/api/projects/{id}/site/settings", operation_id = "changeSiteSettings",
    params(("id" = ProjectId, Path)), request_body = SiteSettingsChanges, responses((status = 200, body = SiteSettings)))]
pub async fn change(
    State(server): State<Shared>,
    OwnedProject(project, user): OwnedProject,
    headers: HeaderMap,
    Body(SiteSettingsChanges { access, password, name, domain }): Body<SiteSettingsChanges>,
) -> ApiResult<Json<SiteSettings>> {
    let public = server.access.public_url.as_ref().and_then(|url| url.host_str()).map(str::to_owned);
    let asked = authority(&headers).map(|authority| authority.host().to_ascii_lowercase());
    let own_hosts =
        OwnHosts { is_complete: public.is_some() || user.admin, known: public.into_iter().chain(asked).collect() };
    let changes = Changes { access, password, name, domain };
    site_settings::change(&server.apps, &server.previews, &server.sealer, &own_hosts, &project, changes).await?;
    show(State(server), OwnedProject(project, user)).await
}

/// Whether a published app has this domain. A proxy asks before it gets a certificate, as Caddy's `on_demand_tls` does.
#[utoipa::path(get, path = "/api/domains/served", operation_id = "isDomainServed", security(()), params(DomainQuery),
    responses((status = 204)))]
pub async fn is_served(State(server): State<Shared>, Query(query): Query<DomainQuery>) -> ApiResult<StatusCode> {
    let domain = query.domain.to_ascii_lowercase().replace('\0', "");
    let site = server.store.site_at(&domain).await?;
    let is_served =
        site.is_some_and(|site| site.address.domain.as_ref() == Some(&domain) && site.is_served_at(&domain));
    if is_served { Ok(StatusCode::NO_CONTENT) } else { Err(Problem::not_found("app")) }
}
