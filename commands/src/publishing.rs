//! Publishing a checkpoint, going back to an earlier release, and taking the site down.

use siesta_events::{
    Body, ChangeKind, CommitSha, JobId, ProjectId,
    payload::{ChangeRequested, SiteUnpublished},
};
use siesta_sandbox::PreviewBase;
use siesta_store::{ProjectRow, Release, SessionRow, Store, Transition};

use crate::{Accepted, CommandError, Queue, RequestKey, Result, live::LiveApps, site_settings::published};

/// Asks for a job that builds a checkpoint and publishes the result. If none is named, it is the session's latest.
pub async fn publish(
    queue: &Queue,
    session: &SessionRow,
    wanted: Option<CommitSha>,
    key: RequestKey,
) -> Result<Accepted> {
    let events = queue.store.events_of(session.id, &["job.checkpointed"]).await?;
    let mut checkpoints = events.into_iter().filter_map(|event| match event.body {
        Body::JobCheckpointed(checkpoint) => Some(checkpoint.commit_sha),
        _ => None,
    });
    let commit_sha = checkpoints.rfind(|checkpoint| wanted.as_ref().is_none_or(|wanted| wanted == checkpoint));
    let commit_sha = commit_sha.ok_or(CommandError::NotACheckpoint)?;
    let objective = format!("Publish {}", &commit_sha.as_str()[..7]);
    let request = ChangeRequested {
        author: session.author(),
        job_id: key.job_id(session.id),
        kind: ChangeKind::Publish,
        commit_sha,
        objective,
    };
    queue.admit_once(session, request).await
}

/// Serves a release that was built before: a static one at once, and one with a server once it has been tried.
pub async fn serve_release(
    apps: &LiveApps,
    previews: &PreviewBase,
    project: &ProjectRow,
    id: JobId,
    accepts_losses: bool,
) -> Result<()> {
    let release = find_release(&apps.store, project.id, id).await?;
    if release.server.is_some() && project.release != Some(id) {
        return apps.switch(project.id, id, accepts_losses).await;
    }
    let mut tx = apps.store.lock(release.session).await?;
    if release.server.is_none() && tx.serve_release(project.id, Some(id)).await? == Transition::Made {
        tx.withdraw_releases(project.id).await?;
        let address = tx.site_address(project.id).await?;
        tx.append_next(published(previews, &address, &release)).await?;
    }
    tx.commit().await?;
    apps.notify(project.id).await
}

/// Takes the site down. Its address, its releases and its data are kept.
pub async fn unpublish(apps: &LiveApps, project: &ProjectRow) -> Result<()> {
    let Some(id) = project.release else { return Ok(()) };
    let mut tx = apps.store.lock(find_release(&apps.store, project.id, id).await?.session).await?;
    if tx.serve_release(project.id, None).await? == Transition::Made {
        tx.withdraw_releases(project.id).await?;
        tx.append_next(Body::SiteUnpublished(SiteUnpublished {})).await?;
    }
    tx.commit().await?;
    apps.notify(project.id).await
}

async fn find_release(store: &Store, project: ProjectId, id: JobId) -> Result<Release> {
    store.release(project, id).await?.ok_or(CommandError::NotFound("release of this project"))
}
