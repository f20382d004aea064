//! Pushing a session's history to a remote's branch. It never overwrites commits that are there.

use siesta_events::{Body, CommitSha, payload::SessionPushed};
use siesta_history::{RemoteRef, Repository};
use siesta_store::{DuePush, SessionRow};

use crate::{
    CommandError, Result, redactor,
    remotes::{GitServer, Named, Remotes, given},
    secrets,
};

const DEFAULT_BRANCH: &str = "main";

/// What becomes of a push that would give the remote a file with secrets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Secrets {
    Refuse,
    Allow,
}

/// A remote's branch, as it stands before a push.
struct Target {
    repository: Repository,
    branch: String,
    refs: Vec<RemoteRef>,
    head: Option<String>,
}

/// Pushes the latest commit, and remembers the remote.
pub async fn push(remotes: &Remotes, session: &SessionRow, named: Named, secrets: Secrets) -> Result<SessionPushed> {
    let mut server = remotes.server_for(session, &named).await?;
    // Scripts that give a URL alone count on this branch, whatever is remembered.
    if given(&named.url).is_some() && given(&named.branch).is_none() {
        server.branch = None;
    }
    let target = Target::find(remotes, session, &mut server).await?;
    let pushed = target.advance(remotes, session, &mut server, secrets).await?;
    if named.is_given() {
        server.branch = Some(pushed.branch.clone());
        server.learn(remotes, session.project, &named).await?;
    }
    let mut tx = remotes.store.lock(session.id).await?;
    tx.append_next(Body::SessionPushed(pushed.clone())).await?;
    tx.commit().await?;
    Ok(pushed)
}

/// Returns what to log. There is nothing if the remote has the checkpoint already, or it is not to be pushed any more.
pub async fn push_checkpoint(remotes: &Remotes, due: &DuePush) -> Result<Option<SessionPushed>> {
    let session = SessionRow { commit: due.commit.clone(), ..remotes.store.session(due.session).await? };
    let saved = remotes.saved(due.project).await?.filter(|saved| saved.auto_push_session == Some(session.id));
    if saved.is_none() || session.owner_is_disabled {
        return Ok(None);
    }
    let mut server = remotes.server(session.owner_is_operator, &Named::default(), saved)?;
    let target = Target::find(remotes, &session, &mut server).await?;
    if target.has(&session.commit).await? {
        return Ok(None);
    }
    target.advance(remotes, &session, &mut server, Secrets::Refuse).await.map(Some)
}

impl Target {
    async fn find(remotes: &Remotes, session: &SessionRow, server: &mut GitServer) -> Result<Self> {
        let branch = server.branch.clone().unwrap_or_else(|| DEFAULT_BRANCH.into());
        let repository = remotes.repositories.open(session.project).await?;
        let refs = repository.remote_refs(&mut server.remote).await.map_err(|error| server.explain(error))?;
        let head = refs.iter().find(|listed| listed.name == format!("refs/heads/{branch}"));
        Ok(Self { head: head.map(|head| head.commit.clone()), repository, branch, refs })
    }

    async fn has(&self, commit: &CommitSha) -> Result<bool> {
        let Some(head) = &self.head else { return Ok(false) };
        Ok(self.repository.leads_to(commit.as_str(), head).await?)
    }

    /// Moves the branch forward to the session's commit.
    async fn advance(
        self,
        remotes: &Remotes,
        session: &SessionRow,
        server: &mut GitServer,
        secrets: Secrets,
    ) -> Result<SessionPushed> {
        let Self { repository, branch, refs, head } = self;
        let ours = session.commit.as_str();
        if let Some(head) = &head
            && !repository.leads_to(head, ours).await?
        {
            return Err(CommandError::NotFastForward(branch));
        }
        if secrets == Secrets::Refuse {
            let has: Vec<_> = refs.into_iter().map(|listed| listed.commit).collect();
            let files = secrets::in_history(&repository, &redactor(&remotes.sealer, session), session, &has).await?;
            if !files.is_empty() {
                return Err(CommandError::HoldsSecrets(secrets::listed(&files)));
            }
        }
        if head.as_deref() != Some(ours) {
            repository.push(&mut server.remote, ours, &branch).await.map_err(|error| server.explain(error))?;
        }
        Ok(SessionPushed { url: server.remote.url().to_string(), branch, commit_sha: session.commit.clone() })
    }
}
