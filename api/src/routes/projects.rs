//! Projects.

use axum::{
    Json,
    extract::State,
    http::{StatusCode, header},
    response::IntoResponse,
};
use siesta_commands::{names, projects};
use siesta_events::{ProjectId, payload::ProjectPolicy};
use siesta_history::Blob;
use siesta_store::ProjectRow;

use crate::{
    Shared,
    auth::Caller,
    extract::{Body, OwnedProject, ViewedProject},
    problem::{ApiResult, Problem},
    wire::{NewProject, Project, ProjectChanges, ProjectCreated, ProjectList},
};

/// The projects that the caller owns or that are shared with them, most recently worked on first.
#[utoipa::path(get, path = "/api/projects", operation_id = "listProjects", responses((status = 200, body = ProjectList)))]
pub async fn list(State(server): State<Shared>, Caller(user): Caller) -> ApiResult<Json<ProjectList>> {
    Ok(Json(ProjectList { projects: server.store.projects(user.id).await?.into_iter().map(project).collect() }))
}

/// Makes a project whose first commit is the template. With no name, it takes its first message's words, and then the app's title.
#[utoipa::path(post, path = "/api/projects", operation_id = "createProject", request_body = NewProject,
    responses((status = 201, body = ProjectCreated)))]
pub async fn create(
    State(server): State<Shared>,
    Caller(user): Caller,
    Body(new): Body<NewProject>,
) -> ApiResult<(StatusCode, Json<ProjectCreated>)> {
    let (project_id, session_id) =
        projects::create(&server.queue, &server.repositories, user.id, new.name.as_deref()).await?;
    Ok((StatusCode::CREATED, Json(ProjectCreated { project_id, session_id })))
}

/// One project.
#[utoipa::path(get, path = "/api/projects/{id}", operation_id = "getProject", params(("id" = ProjectId, Path)),
    responses((status = 200, body = Project)))]
pub async fn show(ViewedProject(row, _): ViewedProject) -> Json<Project> {
    Json(project(row))
}

/// Changes what is given, and leaves the rest.
#[utoipa::path(patch, path = "/api/projects/{id}", operation_id = "changeProject", params(("id" = ProjectId, Path)),
    request_body = ProjectChanges, responses((status = 200, body = Project)))]
pub async fn change(
    State(server): State<Shared>,
    OwnedProject(row, user): OwnedProject,
    Body(changes): Body<ProjectChanges>,
) -> ApiResult<Json<Project>> {
    let name = changes.name.as_deref().map(names::valid).transpose()?;
    if [changes.job_cap_usd, changes.project_cap_usd].into_iter().flatten().flatten().any(|cap| cap < 0.0) {
        return Err(Problem::invalid("invalid_cap", "A cap is a number of dollars, 0 or more, or null for none."));
    }
    server.store.change_project(user.id, row.id, name, changes.unattended_retries).await?;
    let change = |policy: &mut ProjectPolicy| {
        policy.mode = changes.mode.unwrap_or(policy.mode);
        policy.job_cap_usd = changes.job_cap_usd.unwrap_or(policy.job_cap_usd);
        policy.project_cap_usd = changes.project_cap_usd.unwrap_or(policy.project_cap_usd);
    };
    server.store.change_policy(row.id, change).await?;
    Ok(Json(project(server.store.project(user.id, row.id).await?)))
}

/// Deletes the project with its sandbox, history and log. 409 while it is busy.
#[utoipa::path(delete, path = "/api/projects/{id}", operation_id = "deleteProject", params(("id" = ProjectId, Path)),
    responses((status = 204)))]
pub async fn delete(State(server): State<Shared>, OwnedProject(row, user): OwnedProject) -> ApiResult<StatusCode> {
    projects::delete(&server.queue, user.id, row.id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// The app as it last rendered.
#[utoipa::path(get, path = "/api/projects/{id}/screenshot", operation_id = "getScreenshot", params(("id" = ProjectId, Path)),
    responses((status = 200, content_type = "image/jpeg")))]
pub async fn screenshot(
    State(server): State<Shared>,
    ViewedProject(row, _): ViewedProject,
) -> ApiResult<impl IntoResponse> {
    let commit = row.screenshot_commit.ok_or_else(|| Problem::not_found("screenshot"))?;
    let headers = [(header::CONTENT_TYPE, "image/jpeg"), (header::CACHE_CONTROL, "private, max-age=60")];
    Ok((headers, server.repositories.history.blob(row.id, Blob::Screenshot(commit.as_str())).await?))
}

fn project(row: ProjectRow) -> Project {
    Project {
        project_id: row.id,
        session_id: row.first_session,
        name: row.name.unwrap_or_else(|| "Untitled".into()),
        created_at: row.created_at,
        updated_at: row.updated_at,
        running: row.running,
        busy: row.busy,
        paused: row.paused,
        published: row.release.is_some(),
        last_outcome: row.last_outcome,
        last_stopped: row.last_stopped,
        last_cause: row.last_cause,
        screenshot_url: row.screenshot_commit.map(|commit| format!("/api/projects/{}/screenshot?v={commit}", row.id)),
        unattended_retries: row.unattended_retries,
        mode: row.policy.mode,
        job_cap_usd: row.policy.job_cap_usd,
        project_cap_usd: row.policy.project_cap_usd,
        spent_usd: row.spent_usd,
        role: row.role,
        owner_email: row.owner_email,
    }
}
