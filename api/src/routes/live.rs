//! How a live app stands, its log, and taking its data back.

use axum::{Json, extract::State, http::StatusCode};
use serde::Deserialize;
use siesta_events::{AppState, ProjectId};
use siesta_sandbox::app::ADMIN_LINK_FILE;
use siesta_store::Change;
use utoipa::IntoParams;

use crate::{
    Shared,
    extract::{Body, OwnedProject, Query},
    problem::ApiResult,
    wire::{
        DataBackup, DataRestore, DataRestored, HeldRelease, Live, LiveApp, LiveChanges, LiveLog, LiveLogEntry,
        ScheduledTask,
    },
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct LogQuery {
    /// An entry's id. Left out, the latest entries are given.
    after: Option<i64>,
}

/// The project's live app. It does not wake it.
#[utoipa::path(get, path = "/api/projects/{id}/live", operation_id = "getLive", params(("id" = ProjectId, Path)),
    responses((status = 200, body = Live)))]
pub async fn show(State(server): State<Shared>, OwnedProject(project, _): OwnedProject) -> ApiResult<Json<Live>> {
    let Some(app) = server.store.app(project.id).await? else { return Ok(Json(Live { app: None })) };
    let data = server.store.data_summary(project.id, ADMIN_LINK_FILE).await?;
    let published = server.store.published_release(project.id).await?.and_then(|release| release.server);
    let tasks = published.into_iter().flat_map(|server| server.tasks);
    let held = server.store.held_change(project.id).await?.and_then(|held| {
        let Change::Release(release_id) = held.change else { return None };
        Some(HeldRelease { release_id, losses: held.losses.into_iter().map(|loss| loss.text).collect() })
    });
    let backups = data.backups.into_iter();
    let app = LiveApp {
        is_awake: app.state == AppState::Awake,
        trouble: app.trouble,
        data_bytes: app.data_bytes,
        data_files: data.files,
        max_data_bytes: server.max_app_data_bytes,
        has_admin_link: data.has_file,
        can_send_mail: server.channels.sends_mail,
        hosts: app.hosts.into_iter().map(|approved| approved.host).collect(),
        tasks: tasks.map(|task| ScheduledTask { name: task.name, cron: task.cron, timezone: task.timezone }).collect(),
        held,
        earliest_data: data.earliest,
        backups: backups
            .map(|backup| DataBackup { at: backup.at, is_before_restore: backup.is_before_restore })
            .collect(),
    };
    Ok(Json(Live { app: Some(app) }))
}

/// Sets the hosts that the live app may reach. It is started again with them, and no request fails.
#[utoipa::path(patch, path = "/api/projects/{id}/live", operation_id = "changeLive", params(("id" = ProjectId, Path)),
    request_body = LiveChanges, responses((status = 200, body = Live)))]
pub async fn change(
    State(server): State<Shared>,
    OwnedProject(project, user): OwnedProject,
    Body(LiveChanges { hosts }): Body<LiveChanges>,
) -> ApiResult<Json<Live>> {
    server.apps.set_hosts(project.id, &user, &hosts).await?;
    show(State(server), OwnedProject(project, user)).await
}

/// Turns down the release that waits because it would lose data.
#[utoipa::path(delete, path = "/api/projects/{id}/live/held", operation_id = "dismissHeldRelease",
    params(("id" = ProjectId, Path)), responses((status = 204)))]
pub async fn dismiss(State(server): State<Shared>, OwnedProject(project, _): OwnedProject) -> ApiResult<StatusCode> {
    server.store.dismiss_held_change(project.id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Up to 200 entries of what the live app has printed.
#[utoipa::path(get, path = "/api/projects/{id}/live/log", operation_id = "getLiveLog",
    params(("id" = ProjectId, Path), LogQuery), responses((status = 200, body = LiveLog)))]
pub async fn log(
    State(server): State<Shared>,
    OwnedProject(project, _): OwnedProject,
    Query(query): Query<LogQuery>,
) -> ApiResult<Json<LiveLog>> {
    let entries = server.store.live_log(project.id, query.after).await?.into_iter();
    let entries =
        entries.map(|(id, entry)| LiveLogEntry { id, at: entry.at, is_error: entry.is_error, text: entry.text });
    Ok(Json(LiveLog { entries: entries.collect() }))
}

/// Takes the live data back to an earlier time. What it holds now is backed up first.
#[utoipa::path(post, path = "/api/projects/{id}/live/restore", operation_id = "restoreLiveData",
    params(("id" = ProjectId, Path)), request_body = DataRestore, responses((status = 200, body = DataRestored)))]
pub async fn restore(
    State(server): State<Shared>,
    OwnedProject(project, _): OwnedProject,
    Body(DataRestore { at }): Body<DataRestore>,
) -> ApiResult<Json<DataRestored>> {
    let restored = server.apps.restore_data(project.id, at).await?;
    Ok(Json(DataRestored { restored_to: restored.to, undo_at: restored.undo_at }))
}
