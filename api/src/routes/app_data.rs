//! What an app keeps, for its owner: its tables, its admin link and, in the preview, its mail. Each route of a live app
//! has a twin for a session's preview.

use axum::{
    Json,
    body::Body,
    extract::State,
    http::header,
    response::{IntoResponse, Response},
};
use futures_util::{StreamExt, stream};
use serde::Deserialize;
use siesta_commands::site_settings::site_url;
use siesta_events::{ProjectId, SessionId};
use siesta_sandbox::{
    Inspection, Sandbox, SandboxError, SandboxName, Scratch,
    app::{ADMIN_LINK_FILE, DATA_FOLDER},
};
use siesta_store::SessionRow;
use url::Url;
use utoipa::IntoParams;

use crate::{
    Server, Shared,
    extract::{EditedSession, OwnedProject, Query},
    problem::{ApiResult, Problem},
    wire::{Address, DataRows, Databases, Outbox},
};

const MAX_LINK_BYTES: u64 = 2000;
const MAILS_SHOWN: usize = 50;
const MAX_MAIL_BYTES: u64 = 1 << 20;

#[derive(Clone, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RowsQuery {
    database: String,
    table: String,
    offset: Option<u32>,
}

#[derive(Clone, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct DownloadQuery {
    database: String,
    /// If given, that table as CSV. Otherwise the whole database, as a SQLite file.
    table: Option<String>,
}

/// The live app's SQLite databases and their tables. Like the routes beside it, it wakes the app.
#[utoipa::path(get, path = "/api/projects/{id}/live/tables", operation_id = "listLiveTables",
    params(("id" = ProjectId, Path)), responses((status = 200, body = Databases)))]
pub async fn live_tables(
    State(server): State<Shared>,
    OwnedProject(project, _): OwnedProject,
) -> ApiResult<Json<Databases>> {
    Ok(server.apps.ask(project.id, |app| tables(app.0)).await??)
}

/// The SQLite databases in the preview's `data/`, and their tables.
#[utoipa::path(get, path = "/api/sessions/{id}/preview/tables", operation_id = "listPreviewTables",
    params(("id" = SessionId, Path)), responses((status = 200, body = Databases)))]
pub async fn preview_tables(
    State(server): State<Shared>,
    EditedSession(session, _): EditedSession,
) -> ApiResult<Json<Databases>> {
    Ok(tables(preview(&server, &session)?).await?)
}

/// A page of a live table.
#[utoipa::path(get, path = "/api/projects/{id}/live/rows", operation_id = "listLiveRows",
    params(("id" = ProjectId, Path), RowsQuery), responses((status = 200, body = DataRows)))]
pub async fn live_rows(
    State(server): State<Shared>,
    OwnedProject(project, _): OwnedProject,
    Query(query): Query<RowsQuery>,
) -> ApiResult<Json<DataRows>> {
    Ok(server.apps.ask(project.id, |app| rows(app.0, query.clone())).await??)
}

/// A page of a table of the preview.
#[utoipa::path(get, path = "/api/sessions/{id}/preview/rows", operation_id = "listPreviewRows",
    params(("id" = SessionId, Path), RowsQuery), responses((status = 200, body = DataRows)))]
pub async fn preview_rows(
    State(server): State<Shared>,
    EditedSession(session, _): EditedSession,
    Query(query): Query<RowsQuery>,
) -> ApiResult<Json<DataRows>> {
    Ok(rows(preview(&server, &session)?, query).await?)
}

/// A live table or database, as a file.
#[utoipa::path(get, path = "/api/projects/{id}/live/download", operation_id = "downloadLiveData",
    params(("id" = ProjectId, Path), DownloadQuery), responses((status = 200, description = "The file")))]
pub async fn live_download(
    State(server): State<Shared>,
    OwnedProject(project, _): OwnedProject,
    Query(query): Query<DownloadQuery>,
) -> ApiResult<Response> {
    Ok(server.apps.ask(project.id, |app| download(app.0, query.clone())).await??)
}

/// A table or a database of the preview, as a file.
#[utoipa::path(get, path = "/api/sessions/{id}/preview/download", operation_id = "downloadPreviewData",
    params(("id" = SessionId, Path), DownloadQuery), responses((status = 200, description = "The file")))]
pub async fn preview_download(
    State(server): State<Shared>,
    EditedSession(session, _): EditedSession,
    Query(query): Query<DownloadQuery>,
) -> ApiResult<Response> {
    Ok(download(preview(&server, &session)?, query).await?)
}

/// The link that makes whoever opens it an admin of the live app. The app replaces it once it is used.
#[utoipa::path(get, path = "/api/projects/{id}/live/admin-link", operation_id = "getLiveAdminLink",
    params(("id" = ProjectId, Path)), responses((status = 200, body = Address)))]
pub async fn live_admin_link(
    State(server): State<Shared>,
    OwnedProject(project, _): OwnedProject,
) -> ApiResult<Json<Address>> {
    let address = site_url(&server.previews, &server.store.site_address(project.id).await?);
    admin_link(server.apps.ask(project.id, |app| admin_path(app.0)).await??, &address)
}

/// The link that makes whoever opens it an admin of the preview.
#[utoipa::path(get, path = "/api/sessions/{id}/preview/admin-link", operation_id = "getPreviewAdminLink",
    params(("id" = SessionId, Path)), responses((status = 200, body = Address)))]
pub async fn preview_admin_link(
    State(server): State<Shared>,
    EditedSession(session, _): EditedSession,
) -> ApiResult<Json<Address>> {
    let sandbox = preview(&server, &session)?;
    let mut path = admin_path(sandbox.clone()).await?;
    if path.is_none() {
        // An app writes it as it starts, and it has started once its front page answers.
        sandbox.probe().await?;
        path = admin_path(sandbox).await?;
    }
    admin_link(path, &server.previews.url_for(&session.preview_key))
}

/// The latest mail that the preview tried to send. None of it was sent.
#[utoipa::path(get, path = "/api/sessions/{id}/preview/outbox", operation_id = "getOutbox",
    params(("id" = SessionId, Path)), responses((status = 200, body = Outbox)))]
pub async fn outbox(State(server): State<Shared>, EditedSession(session, _): EditedSession) -> ApiResult<Json<Outbox>> {
    let outbox = preview(&server, &session)?.in_scratch(Scratch::Outbox);
    let entries = outbox.scan(Vec::new()).await?.entries.into_iter().rev().filter(|entry| entry.size <= MAX_MAIL_BYTES);
    let files = outbox.fetch(entries.take(MAILS_SHOWN).map(|entry| entry.path).collect()).await?;
    Ok(Json(Outbox { mails: files.iter().filter_map(|file| serde_json::from_slice(&file.content).ok()).collect() }))
}

fn preview(server: &Server, session: &SessionRow) -> ApiResult<Sandbox> {
    let running = session.sandbox.as_ref().ok_or(SandboxError::Gone)?;
    Ok(Sandbox::new(server.apps.sandboxes.clone(), SandboxName::new(session.id, running.generation).at(&running.place)))
}

async fn tables(sandbox: Sandbox) -> Result<Json<Databases>, SandboxError> {
    Ok(Json(sandbox.inspect_as(&Inspection::Tables).await?))
}

async fn rows(sandbox: Sandbox, query: RowsQuery) -> Result<Json<DataRows>, SandboxError> {
    let RowsQuery { database, table, offset } = query;
    let offset = offset.unwrap_or_default().into();
    Ok(Json(sandbox.inspect_as(&Inspection::Rows { database, table, offset }).await?))
}

async fn download(
    sandbox: Sandbox,
    DownloadQuery { database, table }: DownloadQuery,
) -> Result<Response, SandboxError> {
    let (name, kind, inspection) = match table {
        Some(table) => (format!("{table}.csv"), "text/csv; charset=utf-8", Inspection::Csv { database, table }),
        None => (database.clone(), "application/vnd.sqlite3", Inspection::Copy { database }),
    };
    let mut content = sandbox.inspect(&inspection).await?;
    // A failure comes in the place of the first chunk, and can then still be a problem document.
    let first = content.next().await?;
    let rest = stream::try_unfold(content, async |mut content| {
        Ok::<_, SandboxError>(content.next().await?.map(|chunk| (chunk, content)))
    });
    let body = Body::from_stream(stream::iter(first.map(Ok)).chain(rest));
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c), "_");
    let headers = [
        (header::CONTENT_TYPE, kind.to_owned()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"{name}\"")),
        (header::CACHE_CONTROL, "no-store".into()),
    ];
    Ok((headers, body).into_response())
}

async fn admin_path(sandbox: Sandbox) -> Result<Option<String>, SandboxError> {
    match sandbox.read(&format!("{DATA_FOLDER}/{ADMIN_LINK_FILE}"), MAX_LINK_BYTES).await {
        Err(SandboxError::NotFound(_) | SandboxError::Refused(_)) => Ok(None),
        file => Ok(Some(String::from_utf8_lossy(&file?.content).trim().into())),
    }
}

fn admin_link(path: Option<String>, address: &str) -> ApiResult<Json<Address>> {
    let address = Url::parse(address).map_err(Problem::internal)?;
    // The app wrote the path, so it must not lead anywhere else.
    let link = path.and_then(|path| address.join(&path).ok());
    let link = link.filter(|link| link.scheme() == address.scheme() && link.origin() == address.origin());
    let mut link = link.ok_or_else(|| Problem::not_found("admin link"))?;
    if address.query().is_some() {
        link.query_pairs_mut().extend_pairs(address.query_pairs());
    }
    Ok(Json(Address { url: link.into() }))
}
