//! Publishing a checkpoint. It is built in a clean room, or was by its checks, so none of the app's data can end up in it. Static files are
//! served at once, and a server is handed over to the live app's own workflow.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};
use siesta_events::{ApprovedHost, ChangeState, CommitSha, EnvScope, FailureReason, ProjectId, ServerRelease};
use siesta_history::Blob;
use siesta_sandbox::{blob_id, proto};
use siesta_store::SiteFile;
use siesta_verify::{Release, ServerBuild, build_release};

use super::{
    clean_room::{CleanRooms, Learned},
    commit::turn_completed,
    ready_sandbox, requested_commit, running_turn,
};
use crate::{
    Error, Result,
    journal::{Fence, Write, Writes},
    releases::Releases,
    sandboxes::Sandboxes,
    workspaces::Workspaces,
};

const UPLOADS_AT_ONCE: usize = 8;
/// It names nothing of the data, which no event may hold.
const HELD: &str = "This release would lose live data, so it waits for you. Publish shows what would go.";

pub async fn publish(
    fence: &mut Fence<'_>,
    sandboxes: &Arc<Sandboxes>,
    workspaces: &Workspaces,
    releases: &Releases,
) -> Result<Writes> {
    let address = fence.input().address;
    let job = fence.job().await?;
    let turn = running_turn(&job)?;
    let commit = requested_commit(&job)?.clone();
    if !releases.is_handed_over(address).await? {
        match build(fence, sandboxes, workspaces, &commit).await? {
            Release::Refused(why) => return Err(not_published(&why)),
            Release::Files(built) => {
                let files = upload(workspaces, address.project, built).await?;
                return Ok(vec![Write::Release { turn: turn.id, commit, files }, turn_completed(turn, None)]);
            }
            Release::Server(built) => hand_over(fence, workspaces, commit, built).await?,
        }
    }
    let change = fence.unless_cancelled(releases.outcome(address)).await?;
    match change.state {
        ChangeState::Done => Ok(vec![turn_completed(turn, None)]),
        ChangeState::Held => Err(not_published(HELD)),
        _ => Err(not_published(&change.failure)),
    }
}

async fn build(
    fence: &mut Fence<'_>,
    sandboxes: &Arc<Sandboxes>,
    workspaces: &Workspaces,
    commit: &CommitSha,
) -> Result<Release> {
    let (session, sandbox) = ready_sandbox(fence, sandboxes).await?;
    let (_, epoch) = fence.take_over(Writes::new()).await?;
    let sandbox = sandbox.at_epoch(epoch);
    let repository = workspaces.repository(session.project).await?;
    let rooms =
        CleanRooms { sandbox: &sandbox, session: &session, workspaces, repository: &repository, side: EnvScope::Live };
    if let Some(release) = Box::pin(rooms.release_kept_build(fence, commit)).await? {
        return Ok(release);
    }
    Ok(match rooms.run(fence, commit, |checkout| Box::pin(build_release(checkout)), |_| false).await? {
        Learned::Verdict(release) => release,
        Learned::Nothing(why) => Release::Refused(format!("The built site could not be tried: {why}")),
        Learned::NeedsHosts { hosts, .. } => {
            let hosts = hosts.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
            Release::Refused(format!("Its build needs {hosts}, which you have not approved. Check again to be asked."))
        }
    })
}

async fn hand_over(fence: &Fence<'_>, workspaces: &Workspaces, commit: CommitSha, built: ServerBuild) -> Result<()> {
    let project = fence.input().address.project;
    let parts = built.archive.into_iter().map(|content| proto::File { content, ..Default::default() });
    let archive = upload(workspaces, project, parts.collect()).await?.into_iter().map(|part| part.blob_id).collect();
    let files = upload(workspaces, project, built.assets).await?;
    let grants = fence.view(|fold, _| Ok(fold.grants.clone())).await?.into_iter();
    let hosts = grants.map(|grant| ApprovedHost { host: grant.host.to_string(), by_operator: grant.by_operator });
    let server = ServerRelease { command: built.command, archive, tasks: built.tasks };
    fence.write(vec![Write::ServerRelease { commit, files, server, hosts: hosts.collect() }]).await.map(drop)
}

/// The files come back in their order.
async fn upload(workspaces: &Workspaces, project: ProjectId, files: Vec<proto::File>) -> Result<Vec<SiteFile>> {
    let upload = async |proto::File { path, content, .. }| {
        let blob_id = blob_id(&content);
        workspaces.save_blob(project, Blob::Published(&blob_id), content).await?;
        Result::<_>::Ok(SiteFile { path, blob_id })
    };
    futures::stream::iter(files).map(upload).buffered(UPLOADS_AT_ONCE).try_collect().await
}

fn not_published(why: &str) -> Error {
    Error::turn_failed(FailureReason::Internal, format!("Nothing was published. {why}"))
}
