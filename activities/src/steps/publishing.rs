//! Publishing a checkpoint. It is built in a clean room, so none of the app's data can end up in it.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};
use siesta_events::FailureReason;
use siesta_history::Blob;
use siesta_sandbox::{blob_id, proto};
use siesta_store::SiteFile;
use siesta_verify::{Release, build_release};

use super::{
    clean_room::{CleanRooms, Learned},
    commit::turn_completed,
    ready_sandbox, requested_commit, running_turn,
};
use crate::{
    Error, Result,
    journal::{Fence, Write, Writes},
    sandboxes::Sandboxes,
    workspaces::Workspaces,
};

const UPLOADS_AT_ONCE: usize = 8;

pub async fn publish(fence: &mut Fence<'_>, sandboxes: &Arc<Sandboxes>, workspaces: &Workspaces) -> Result<Writes> {
    let (session, sandbox) = ready_sandbox(fence, sandboxes).await?;
    let (job, epoch) = fence.take_over(Writes::new()).await?;
    let sandbox = sandbox.at_epoch(epoch);
    let commit = requested_commit(&job)?;
    let repository = workspaces.repository(session.project).await?;
    let rooms = CleanRooms { sandbox: &sandbox, session: &session, workspaces, repository: &repository };
    let built = match rooms.run(fence, commit, |checkout| Box::pin(build_release(checkout))).await? {
        Learned::Verdict(Release::Files(files)) => files,
        Learned::Verdict(Release::Refused(why)) => return Err(not_published(&why)),
        Learned::Nothing(why) => return Err(not_published(&format!("The built site could not be tried: {why}"))),
    };

    let upload = async |proto::File { path, content, .. }| {
        let blob_id = blob_id(&content);
        workspaces.save_blob(session.project, Blob::Published(&blob_id), content).await?;
        Result::<_>::Ok(SiteFile { path, blob_id })
    };
    let files = futures::stream::iter(built).map(upload).buffer_unordered(UPLOADS_AT_ONCE).try_collect().await?;
    let turn = running_turn(&job)?;
    Ok(vec![Write::Release { turn: turn.id, commit: commit.clone(), files }, turn_completed(turn, None)])
}

fn not_published(why: &str) -> Error {
    Error::turn_failed(FailureReason::Internal, format!("Nothing was published. {why}"))
}
