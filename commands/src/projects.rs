//! Making a project from the template, and deleting one.

use siesta_events::{ProjectId, SessionId, UserId};
use siesta_history::{File, Mode, NewCommit};
use siesta_store::{PackKind, PackRecord};
use siesta_workflows::Maintenance;

use crate::{Queue, Repositories, Result, names, repositories::commit_sha};

/// A project that is given no name takes one from its first message.
pub async fn create(
    queue: &Queue,
    repositories: &Repositories,
    owner: UserId,
    name: Option<&str>,
) -> Result<(ProjectId, SessionId)> {
    let name = names::valid_if_given(name)?;
    let project = ProjectId::random();
    let template = siesta_sandbox::template::files().into_iter();
    let commit = NewCommit {
        write: template.map(|file| File { path: file.path, mode: Mode::Regular, content: file.content }).collect(),
        message: "Start from the template".into(),
        unix_time: chrono::Utc::now().timestamp(),
        ..NewCommit::default()
    };
    let tip = commit_sha(repositories.history.open(project, &[]).await?.commit(commit).await?)?;
    let session = queue.store.create_project(owner, project, name, &PackRecord { tip, kind: PackKind::Commit }).await?;
    Ok((project, session))
}

/// From here on its owner no longer sees the project. A worker removes its sandboxes, history and logs.
pub async fn delete(queue: &Queue, owner: UserId, project: ProjectId) -> Result<()> {
    queue.store.begin_deleting(owner, project).await?;
    let work = Maintenance::Delete(project);
    queue.dispatcher.in_background(move |dispatcher| async move { dispatcher.start_maintenance(work).await });
    Ok(())
}
