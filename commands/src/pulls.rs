//! Pulling a remote's branch. It is fetched here, so that a token which is not to be kept is never stored. The job then
//! merges what was fetched.

use siesta_events::{
    Body, ChangeKind, CommitSha, Event, JobId, PolicyMode, Role,
    payload::{ChangeRequested, UserMessage},
};
use siesta_history::{HistoryError, Merge, NewMerge, RemoteError, Repository};
use siesta_store::{PackKind, PackRecord, SessionRow, User};

use crate::{
    Accepted, CommandError, ModelAccess, Queue, RequestKey, Result,
    messages::{Message, choose_model},
    remotes::{GitServer, Named, Remotes},
    repositories::commit_sha,
};

/// The words around a branch's name in a job's request.
const PULL: &str = "Pull ";
const MERGE: &str = "Merge ";
const RESOLVE: &str = "\n\nResolve the conflicts.";

pub struct Pull {
    pub remote: Named,
    /// If the branch conflicts with the session, a model resolves that.
    pub resolve: bool,
    /// If it names none, the user's default model is used.
    pub model: Option<String>,
    /// An earlier pull. What that fetched is merged, and the remote is not asked.
    pub job: Option<JobId>,
    pub key: RequestKey,
}

/// Asks for a job that merges the branch, and remembers the remote. It queues behind an open job.
pub async fn pull(
    queue: &Queue,
    remotes: &Remotes,
    models: &ModelAccess,
    user: &User,
    session: &SessionRow,
    pull: Pull,
) -> Result<Accepted> {
    if session.role() != Role::Owner && pull.remote.is_given() {
        return Err(CommandError::NotAllowed("Only the project's owner can name a remote, a branch or a token."));
    }
    if let Some(job) = pull.job {
        let request = queue.store.lock(session.id).await?.request_event(job).await?;
        let fetched = request.and_then(|request| Fetched::by(request.body)).ok_or(CommandError::NotFound("pull"))?;
        return admit(queue, remotes, models, user, session, &pull, fetched).await;
    }
    let job_id = pull.key.job_id(session.id);
    let mut server = remotes.server_for(session, &pull.remote).await?;
    // The same key gives the same job, though the branch may have moved on since.
    let earlier = queue.store.lock(session.id).await?.request_event(job_id).await?;
    if let Some(earlier) = earlier {
        return pull.repeated(&branch_of(&server), &earlier);
    }
    // Fetches are counted apart from jobs, because one that is refused never becomes a job.
    if !user.operator
        && let Some(wait) = queue.store.attempt(&format!("pulls {}", user.id), queue.limits.turns).await?
    {
        return Err(CommandError::RateLimited { what: "pulls of yours this hour", wait });
    }

    let repository = remotes.repositories.open(session.project).await?;
    let commit = match fetch(remotes, &repository, session, &mut server).await {
        // The token that fetched a conflict may not have been kept, and resolving it needs none.
        Err(denied @ CommandError::History(HistoryError::Remote(RemoteError::Denied(_))))
            if pull.resolve && !pull.remote.is_given() =>
        {
            unmerged_pull(queue, &repository, session, &server).await?.ok_or(denied)?
        }
        fetched => fetched?,
    };
    server.learn(remotes, session.project, &pull.remote).await?;
    admit(queue, remotes, models, user, session, &pull, Fetched { source: branch_of(&server), commit }).await
}

async fn admit(
    queue: &Queue,
    remotes: &Remotes,
    models: &ModelAccess,
    user: &User,
    session: &SessionRow,
    pull: &Pull,
    Fetched { source, commit: theirs }: Fetched,
) -> Result<Accepted> {
    let job_id = pull.key.job_id(session.id);
    let repository = remotes.repositories.open(session.project).await?;
    let request = if pull.resolve && conflicts(&repository, session, &theirs).await? {
        let text = format!("{MERGE}{source}{RESOLVE}");
        let message = Message { text, model: pull.model.clone(), ..Message::default() };
        let (model, payer) = choose_model(models, user, session, &message).await?;
        Body::UserMessage(UserMessage {
            request_key: pull.key.0.clone(),
            mode: if session.policy.mode == PolicyMode::Plan { PolicyMode::Auto } else { session.policy.mode },
            merges: Some(theirs),
            ..UserMessage::new(job_id, message.text, session.author(), model, payer)
        })
    } else {
        let objective = format!("{PULL}{source}");
        Body::ChangeRequested(ChangeRequested {
            author: session.author(),
            job_id,
            kind: ChangeKind::Pull,
            commit_sha: theirs,
            objective,
        })
    };
    let mut tx = queue.store.lock(session.id).await?;
    match tx.request_event(job_id).await? {
        Some(earlier) => pull.repeated(&source, &earlier),
        None => queue.admit(session, tx, request).await,
    }
}

impl Pull {
    /// Answers a key that has been used before, which must have been for this very request.
    fn repeated(&self, source: &str, earlier: &Event) -> Result<Accepted> {
        let is_the_same = Fetched::by(earlier.body.clone()).is_some_and(|fetched| fetched.source == source)
            && (self.resolve || matches!(earlier.body, Body::ChangeRequested(_)));
        if is_the_same { Accepted::of(earlier) } else { Err(CommandError::KeyReused) }
    }
}

struct Fetched {
    /// The branch and its remote, in words.
    source: String,
    commit: CommitSha,
}

impl Fetched {
    /// What a job's request merges, if it is a pull's.
    fn by(request: Body) -> Option<Self> {
        match request {
            Body::ChangeRequested(change) if change.kind == ChangeKind::Pull => {
                Some(Self { source: change.objective.strip_prefix(PULL)?.into(), commit: change.commit_sha })
            }
            Body::UserMessage(message) => {
                let source = message.text.strip_prefix(MERGE)?.strip_suffix(RESOLVE)?.into();
                Some(Self { source, commit: message.merges? })
            }
            _ => None,
        }
    }
}

fn branch_of(server: &GitServer) -> String {
    format!("{} of {}", server.branch.as_deref().unwrap_or("HEAD"), server.url)
}

/// Returns the commit to merge, which is then part of the project's history, off the session's branch.
async fn fetch(
    remotes: &Remotes,
    repository: &Repository,
    session: &SessionRow,
    server: &mut GitServer,
) -> Result<CommitSha> {
    let ours = session.commit.as_str();
    let fetched = repository.fetch(&mut server.remote, server.branch.as_deref(), Some(ours)).await;
    let fetched = fetched.map_err(|error| server.explain(error))?;
    server.branch = fetched.branch;
    if !repository.are_related(ours, &fetched.head).await? {
        return Err(CommandError::UnrelatedHistories(branch_of(server)));
    }
    if repository.leads_to(&fetched.head, ours).await? {
        return commit_sha(fetched.head);
    }
    store_arrival(remotes, repository, session, &fetched.head).await
}

async fn store_arrival(
    remotes: &Remotes,
    repository: &Repository,
    session: &SessionRow,
    head: &str,
) -> Result<CommitSha> {
    let vetted = repository.vet(head).await.map_err(|error| match error {
        HistoryError::Refused(why) => CommandError::InvalidPull(why),
        other => other.into(),
    })?;
    let tip = commit_sha(vetted.commit)?;
    if !remotes.store.has_commit(session.project, &tip).await? {
        repository.store_history(tip.as_str(), session.commit.as_str()).await?;
        let mut tx = remotes.store.lock(session.id).await?;
        tx.record_pack(session.project, &PackRecord { tip: tip.clone(), kind: PackKind::Shelf }).await?;
        tx.commit().await?;
    }
    Ok(tip)
}

/// What the session's last pull of this branch fetched, unless that has been merged.
async fn unmerged_pull(
    queue: &Queue,
    repository: &Repository,
    session: &SessionRow,
    server: &GitServer,
) -> Result<Option<CommitSha>> {
    let changes = queue.store.events_of(session.id, &["change.requested"]).await?;
    let mut pulls = changes.into_iter().rev().filter_map(|event| Fetched::by(event.body));
    let Some(Fetched { commit: last, .. }) = pulls.find(|fetched| fetched.source == branch_of(server)) else {
        return Ok(None);
    };
    Ok((!repository.leads_to(last.as_str(), session.commit.as_str()).await?).then_some(last))
}

async fn conflicts(repository: &Repository, session: &SessionRow, theirs: &CommitSha) -> Result<bool> {
    let trial =
        NewMerge { ours: session.commit.to_string(), theirs: theirs.to_string(), message: String::new(), unix_time: 0 };
    Ok(matches!(repository.merge(trial).await?, Merge::Drafted { conflicts, .. } if !conflicts.is_empty()))
}
