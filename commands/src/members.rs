//! Sharing a project with another account, and taking that back.

use siesta_events::{ProjectId, Role, UserId};
use siesta_store::StoreError;

use crate::{CommandError, Queue, Result};

const MAX_MEMBERS: usize = 100;
const NO_ACCOUNT: &str = "No account has that email. Its holder has to be invited to this Siesta first.";

/// Gives an account a role, or another one.
pub async fn share(queue: &Queue, project: ProjectId, email: &str, role: Role) -> Result<()> {
    if role == Role::Owner {
        return Err(CommandError::InvalidMember("A project is shared with an `editor` or a `viewer`."));
    }
    let email = email.trim().to_lowercase();
    let found = if email.contains('\0') { None } else { queue.store.user_by_email(&email).await? };
    let (user, _) = found.ok_or(CommandError::InvalidMember(NO_ACCOUNT))?;
    let members = queue.store.members(project).await?;
    match members.iter().find(|member| member.user == user.id).map(|member| member.role) {
        Some(Role::Owner) => return Err(CommandError::InvalidMember("That is the project's owner.")),
        None if members.len() > MAX_MEMBERS => {
            return Err(CommandError::InvalidMember("A project is shared with at most 100 accounts."));
        }
        _ => queue.store.set_member(project, user.id, role).await?,
    }
    if role == Role::Viewer { stop_jobs_of(queue, project, user.id).await } else { Ok(()) }
}

pub async fn remove(queue: &Queue, project: ProjectId, user: UserId) -> Result<()> {
    match queue.store.remove_member(project, user).await {
        Err(StoreError::NotFound) => Err(CommandError::NotFound("member")),
        removed => removed.map_err(Into::into),
    }?;
    stop_jobs_of(queue, project, user).await
}

/// What a stopped job has done so far goes on a shelf.
async fn stop_jobs_of(queue: &Queue, project: ProjectId, user: UserId) -> Result<()> {
    for branch in queue.store.branches(project).await? {
        let mut tx = queue.store.lock(branch.session).await?;
        let mut theirs = Vec::new();
        for job in tx.state().unfinished_jobs().to_vec() {
            let request = tx.request_event(job.id).await?;
            if request.is_some_and(|event| event.body.author().is_some_and(|author| author.user_id == user)) {
                theirs.push(job.id);
            }
        }
        tx.commit().await?;
        // The queued go first, so that none of them starts in the open one's place.
        for job in theirs.into_iter().rev() {
            queue.cancel(project, branch.session, Some(job), None).await?;
        }
    }
    Ok(())
}
