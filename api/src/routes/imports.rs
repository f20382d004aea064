//! A new project from a zip, a git bundle or a git URL.

use axum::{Json, extract::State, http::StatusCode};
use serde::Deserialize;
use siesta_events::{
    Body as EventBody, ChangeKind, CommitSha, JobId, NewEvent, NoticeCode, ProjectId, clip, payload::ChangeRequested,
};
use siesta_history::{MAX_IMPORT_BYTES, Source};
use siesta_store::{PackKind, PackRecord, User};
use siesta_workflows::Errand;
use tokio::sync::Semaphore;
use utoipa::IntoParams;

use super::{admission::admit, in_background, projects::valid_name, secrets};
use crate::{
    Shared,
    auth::Caller,
    extract::{Body, Query, Upload},
    git_remote::Remote,
    problem::{Problem, Reply},
    wire::{GitImport, Imported},
};

/// Each is unpacked in memory.
static UNPACKING: Semaphore = Semaphore::const_new(2);

type Created = Reply<(StatusCode, Json<Imported>)>;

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
    Upload(bytes): Upload<MAX_IMPORT_BYTES>,
) -> Created {
    count_attempt(&server, &user).await?;
    import(server, user, name, Source::File(bytes)).await
}

/// From a repository's default branch, with its history.
#[utoipa::path(post, path = "/api/imports/git", operation_id = "importRepository", request_body = GitImport,
    responses((status = 201, body = Imported)))]
pub async fn from_git(State(server): State<Shared>, Caller(user): Caller, Body(wanted): Body<GitImport>) -> Created {
    let remote = Remote::new(&server, user.operator, &wanted.url, wanted.token.as_deref())?;
    let its_own = remote.url.path().trim_end_matches('/').trim_end_matches(".git").rsplit('/').next();
    let name = wanted.name.or(its_own.and_then(|name| valid_name(name).ok()).map(Into::into));
    count_attempt(&server, &user).await?;
    let source = remote.fetch().await?;
    import(server, user, name, source).await
}

/// Apart from jobs, because one that is refused after it was fetched and unpacked never becomes a job.
async fn count_attempt(server: &Shared, user: &User) -> Reply<()> {
    if !user.operator
        && let Some(wait) = server.store.attempt(&format!("imports {}", user.id), server.limits.turns).await?
    {
        return Err(Problem::rate_limited("imports of yours this hour", wait));
    }
    Ok(())
}

/// On a task of its own, so that a caller who hangs up leaves all of a project or nothing.
async fn import(server: Shared, user: User, name: Option<String>, source: Source) -> Created {
    let whole = async move {
        let project = ProjectId::random();
        let imported = fill(&server, &user, project, name, source).await;
        if imported.is_err() {
            match server.store.begin_deleting(user.id, project).await {
                Ok(()) => in_background(async move { server.dispatcher.start_errand(Errand::Delete(project)).await }),
                Err(siesta_store::StoreError::NotFound) => server.history.delete(project).await?,
                Err(_) => {}
            }
        }
        Ok((StatusCode::CREATED, Json(imported?)))
    };
    tokio::spawn(whole).await.map_err(Problem::internal)?
}

async fn fill(
    server: &Shared,
    user: &User,
    project_id: ProjectId,
    name: Option<String>,
    source: Source,
) -> Reply<Imported> {
    let name = name.as_deref().filter(|name| !name.trim().is_empty()).map(valid_name).transpose()?;
    let repository = server.history.open(project_id, &[]).await?;
    let imported = {
        let _turn = UNPACKING.acquire().await;
        repository.import(source, chrono::Utc::now().timestamp()).await?
    };
    let commit_sha = CommitSha::try_from(imported.commit.clone()).map_err(Problem::internal)?;
    let first = PackRecord { name: imported.commit, tip: commit_sha.clone(), kind: PackKind::Commit };
    let session_id = server.store.create_project(user.id, project_id, name, &first).await?;

    let session = server.store.owned_session(user.id, session_id).await?;
    let secret_files = secrets::in_history(server, &session, &repository, &[]).await?;
    let mut tx = server.store.lock(session_id).await?;
    if !secret_files.is_empty() {
        let text = format!(
            "Its history holds secrets: {}. The model can read them, and they go with an export or a push. Replace any \
             key that matters, and give the app the new one under Environment values.",
            secrets::listed(&secret_files)
        );
        tx.append(NewEvent::new("import:secrets", None, EventBody::warning(NoticeCode::SecretsInHistory, text)))
            .await?;
    }
    if !imported.remarks.is_empty() {
        let notice = EventBody::info(NoticeCode::ImportTidied, clip(&imported.remarks.join(" "), 2000));
        tx.append(NewEvent::new("import", None, notice)).await?;
    }
    let job_id = JobId::random();
    let request = ChangeRequested { job_id, kind: ChangeKind::Import, commit_sha, objective: "Import".into() };
    let (_, Json(accepted)) = admit(server, &session, tx, job_id, EventBody::ChangeRequested(request)).await?;
    Ok(Imported { project_id, session_id, job_id, seq: accepted.seq })
}
