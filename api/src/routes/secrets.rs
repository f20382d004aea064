//! Naming the secrets that would leave with a session's history or ledger. No answer holds a value.

use axum::{Json, extract::State};
use siesta_commands::secrets;
use siesta_events::SessionId;

use crate::{
    Shared,
    extract::ViewedSession,
    problem::ApiResult,
    wire::{SecretFile, Secrets},
};

/// The files with secrets that an export or a push would hold, and the environment values that the ledger would.
#[utoipa::path(get, path = "/api/sessions/{id}/secrets", operation_id = "listSecrets", params(("id" = SessionId, Path)),
    responses((status = 200, body = Secrets)))]
pub async fn list(State(server): State<Shared>, ViewedSession(session, _): ViewedSession) -> ApiResult<Json<Secrets>> {
    let redactor = server.redactor(&session);
    let repository = server.repositories.open(session.project).await?;
    let found = secrets::in_history(&repository, &redactor, &session, &[]).await?;
    let files = found.into_iter().map(|(path, file)| SecretFile {
        path,
        names: file.names.into_iter().collect(),
        in_latest_commit: file.in_tip,
    });
    Ok(Json(Secrets {
        files: files.collect(),
        in_ledger: secrets::in_ledger(&server.store, &redactor, &session).await?,
    }))
}
