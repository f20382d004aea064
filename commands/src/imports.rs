//! A new project from a zip, a git bundle or a git server. Its first job installs and checks it.

use siesta_events::{
    Body, ChangeKind, JobId, NewEvent, NoticeCode, ProjectId, SessionId, clip, payload::ChangeRequested,
};
use siesta_history::Source;
use siesta_sandbox::Redactor;
use siesta_store::{PackKind, PackRecord, StoreError, User};

use crate::{
    Accepted, CommandError, Queue, Repositories, Result, names, projects, remotes::GitServer, repositories::commit_sha,
    secrets,
};

pub enum Origin {
    /// A zip or a git bundle.
    File(std::fs::File),
    Git(Box<GitServer>),
}

pub struct Imported {
    pub project: ProjectId,
    pub session: SessionId,
    pub job: Accepted,
}

/// It runs on a task of its own, so that a caller who hangs up leaves all of a project or nothing.
pub async fn import(
    queue: Queue,
    repositories: Repositories,
    user: User,
    name: Option<String>,
    origin: Origin,
) -> Result<Imported> {
    // Imports are counted apart from jobs, because one that is refused after it was unpacked never becomes a job.
    if !user.operator
        && let Some(wait) = queue.store.attempt(&format!("imports {}", user.id), queue.limits.turns).await?
    {
        return Err(CommandError::RateLimited { what: "imports of yours this hour", wait });
    }
    let whole = async move {
        let project = ProjectId::random();
        let imported = fill(&queue, &repositories, &user, project, name, origin).await;
        if imported.is_err()
            && let Err(CommandError::Store(StoreError::NotFound)) = projects::delete(&queue, user.id, project).await
        {
            // The project never got its row, so no worker would find its objects.
            repositories.history.delete(project).await?;
        }
        imported
    };
    tokio::spawn(whole).await.map_err(|error| CommandError::Internal(error.to_string()))?
}

async fn fill(
    queue: &Queue,
    repositories: &Repositories,
    user: &User,
    project: ProjectId,
    name: Option<String>,
    origin: Origin,
) -> Result<Imported> {
    let name = name.or_else(|| origin.own_name().map(|name| names::fitted(&name)));
    let name = names::valid_if_given(name.as_deref())?;
    let repository = repositories.history.open(project, &[]).await?;
    let (source, server) = match origin {
        Origin::File(file) => (Source::File(file), None),
        Origin::Git(mut server) => {
            let fetched =
                repository.fetch(&mut server.remote, None, None).await.map_err(|error| server.explain(error))?;
            server.branch = fetched.branch;
            (Source::Fetched { head: fetched.head }, Some(server))
        }
    };
    let imported = repository.import(source, chrono::Utc::now().timestamp()).await?;
    let commit = commit_sha(imported.commit)?;
    let first = PackRecord { tip: commit.clone(), kind: PackKind::Commit };
    let session = queue.store.create_project(user.id, project, name, &first).await?;
    let session = queue.store.session_for(user, session).await?;
    if let Some(server) = server {
        server.remember(&queue.store, project).await?;
    }

    // A new project has no environment values yet.
    let secret_files = secrets::in_history(&repository, &Redactor::default(), &session, &[]).await?;
    let mut tx = queue.store.lock(session.id).await?;
    if !secret_files.is_empty() {
        let text = format!(
            "Its history holds secrets: {}. The model can read them, and they go with an export or a push. Replace any \
             key that matters, and give the app the new one under Environment values.",
            secrets::listed(&secret_files)
        );
        tx.append(NewEvent::new("import:secrets", None, Body::warning(NoticeCode::SecretsInHistory, text))).await?;
    }
    if !imported.remarks.is_empty() {
        let notice = Body::info(NoticeCode::ImportTidied, clip(&imported.remarks.join(" "), 2000));
        tx.append(NewEvent::new("import", None, notice)).await?;
    }
    let request = ChangeRequested {
        author: session.author(),
        job_id: JobId::random(),
        kind: ChangeKind::Import,
        commit_sha: commit,
        objective: "Import".into(),
    };
    let job = queue.admit(&session, tx, Body::ChangeRequested(request)).await?;
    Ok(Imported { project, session: session.id, job })
}

impl Origin {
    /// A repository is named by the end of its address.
    fn own_name(&self) -> Option<String> {
        let Self::Git(server) = self else { return None };
        let name = server.remote.url().path().trim_end_matches('/').trim_end_matches(".git").rsplit('/').next()?;
        names::valid(name).ok().map(Into::into)
    }
}
