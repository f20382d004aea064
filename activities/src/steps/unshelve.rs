//! Gives a turn the work of the failed one that it carries on.

use std::sync::Arc;

use siesta_events::{Body, payload::TurnUnshelved};

use super::{commit::in_turn, ready_sandbox, running_turn, shelve_now};
use crate::{
    Result,
    journal::{Fence, Write, Writes},
    sandboxes::Sandboxes,
    workspaces::{Install, Workspaces, install_packages, source},
};

const NOTE: &str = "You were stopped before you had finished, and the owner has asked you to go on. The project's files \
                    are as you left them, but /tmp may have been emptied. Do not repeat what you have done already.";

pub async fn unshelve(fence: &mut Fence<'_>, sandboxes: &Arc<Sandboxes>, workspaces: &Workspaces) -> Result<Writes> {
    // This comes first, because work that was left in a sandbox is shelved before a new one is made.
    let (session, sandbox) = ready_sandbox(fence, sandboxes).await?;
    let (job, epoch) = fence.take_over(Writes::new()).await?;
    let sandbox = sandbox.at_epoch(epoch);
    let turn = running_turn(&job)?;
    let shelves = fence.view(|fold, job| Ok(fold.jobs.shelves_for(job))).await?;
    let repository = workspaces.repository(session.project).await?;

    // The app may have written to those very files since the turn failed.
    shelve_now(fence, workspaces, &sandbox, &job).await?;
    let laying_out = async {
        let mut written = Vec::new();
        for shelf in &shelves {
            let (delete, write) = source::difference(&repository, &session.commit, shelf).await?;
            written.extend(write.iter().map(|file| file.path.clone()));
            sandbox.apply(delete, source::to_sandbox(write)).await?;
        }
        let install = install_packages(&sandbox, &written).await?;
        if install != Install::NotNeeded {
            sandbox.start_preview().await?;
        }
        // A sandbox that is lost from here on comes back with this work.
        workspaces.save(&sandbox, session.id).await?;
        Ok(install)
    };
    let install = fence.unless_cancelled(laying_out).await?;

    let mut writes = vec![in_turn(turn, ":unshelved", Body::note(NOTE))];
    writes.extend(install.events(turn.id).into_iter().map(Write::Event));
    writes.push(in_turn(turn, "", Body::TurnUnshelved(TurnUnshelved { shelf_shas: shelves })));
    Ok(writes)
}
