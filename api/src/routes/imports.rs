//! A new project from a zip, a git bundle or a git URL.

use axum::{Json, extract::State, http::StatusCode};
use serde::Deserialize;
use siesta_commands::{
    imports::{self, Origin},
    remotes,
};
use siesta_history::MAX_IMPORT_BYTES;
use siesta_store::User;
use utoipa::IntoParams;

use crate::{
    Server, Shared,
    auth::Caller,
    extract::{Body, Query, Spooled},
    problem::ApiResult,
    wire::{GitImport, Imported},
};

type Created = ApiResult<(StatusCode, Json<Imported>)>;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Named {
    name: Option<String>,
}

/// From a zip or a git bundle. Its first job installs and checks it.
#[utoipa::path(post, path = "/api/imports", operation_id = "importFile", params(Named),
    request_body(content_type = "application/octet-stream"), responses((status = 201, body = Imported)))]
pub async fn from_file(
    State(server): State<Shared>,
    Caller(user): Caller,
    Query(Named { name }): Query<Named>,
    Spooled(file): Spooled<MAX_IMPORT_BYTES>,
) -> Created {
    import(&server, user, name, Origin::File(file)).await
}

/// From a repository's default branch, with its history. The project remembers the remote.
#[utoipa::path(post, path = "/api/imports/git", operation_id = "importRepository", request_body = GitImport,
    responses((status = 201, body = Imported)))]
pub async fn from_git(State(server): State<Shared>, Caller(user): Caller, Body(wanted): Body<GitImport>) -> Created {
    let GitImport { url, token, keep_token, name } = wanted;
    let named = remotes::Named { url: Some(url), branch: None, token, keep_token: keep_token == Some(true) };
    let remote = server.remotes.first_server(&user, &named)?;
    import(&server, user, name, Origin::Git(remote.into())).await
}

async fn import(server: &Server, user: User, name: Option<String>, origin: Origin) -> Created {
    let made = imports::import(server.queue.clone(), server.repositories.clone(), user, name, origin).await?;
    let imported =
        Imported { project_id: made.project, session_id: made.session, job_id: made.job.job, seq: made.job.seq };
    Ok((StatusCode::CREATED, Json(imported)))
}
