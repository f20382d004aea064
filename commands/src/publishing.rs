//! Publishing a checkpoint, going back to an earlier release, and taking the site down.

use siesta_events::{
    Body, ChangeKind, CommitSha, JobId, ProjectId,
    payload::{ChangeRequested, SitePublished, SiteUnpublished},
};
use siesta_sandbox::PreviewBase;
use siesta_store::{ProjectRow, Release, SessionRow, Store, Transition};

use crate::{Accepted, CommandError, Queue, RequestKey, Result};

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
    let request = ChangeRequested { job_id: key.job_id(session.id), kind: ChangeKind::Publish, commit_sha, objective };
    queue.admit_once(session, request).await
}

/// Serves a release that was built before, at once.
pub async fn serve_release(store: &Store, previews: &PreviewBase, project: &ProjectRow, id: JobId) -> Result<()> {
    let release = find_release(store, project.id, id).await?;
    let mut tx = store.lock(release.session).await?;
    if tx.serve_release(project.id, Some(id)).await? == Transition::Made {
        let url = previews.site_url_for(&project.site_key);
        tx.append_next(Body::SitePublished(SitePublished { url, release_id: id, commit_sha: release.commit })).await?;
    }
    Ok(tx.commit().await?)
}

/// Takes the site down. Its address and its releases are kept.
pub async fn unpublish(store: &Store, project: &ProjectRow) -> Result<()> {
    let Some(id) = project.release else { return Ok(()) };
    let mut tx = store.lock(find_release(store, project.id, id).await?.session).await?;
    if tx.serve_release(project.id, None).await? == Transition::Made {
        tx.append_next(Body::SiteUnpublished(SiteUnpublished {})).await?;
    }
    Ok(tx.commit().await?)
}

/// Gives the site a new address, which it returns, and ends the old one.
pub async fn replace_address(store: &Store, previews: &PreviewBase, project: &ProjectRow) -> Result<String> {
    let live = store.releases(project.id).await?.into_iter().find(|release| Some(release.id) == project.release);
    let mut tx = store.lock(live.as_ref().map_or(project.first_session, |release| release.session)).await?;
    let (key, served) = tx.replace_site_key(project.id).await?;
    let url = previews.site_url_for(&key);
    if let Some(release) = live.filter(|release| Some(release.id) == served) {
        let published = SitePublished { url: url.clone(), release_id: release.id, commit_sha: release.commit };
        tx.append_next(Body::SitePublished(published)).await?;
    }
    tx.commit().await?;
    Ok(url)
}

async fn find_release(store: &Store, project: ProjectId, id: JobId) -> Result<Release> {
    let release = store.releases(project).await?.into_iter().find(|release| release.id == id);
    release.ok_or(CommandError::NotFound("release of this project"))
}
