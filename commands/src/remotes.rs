//! The git servers that a user may reach, and pushing to one.

use std::sync::Arc;

use siesta_events::{Body, payload::SessionPushed};
use siesta_history::{HistoryError, Reach, Remote, RemoteError};
use siesta_sandbox::{Grant, Host, Redactor, is_public};
use siesta_store::{SessionRow, Store, User};

use crate::{CommandError, Repositories, Result, secrets};

/// A git server, as one user may reach it.
pub struct GitServer {
    pub(crate) remote: Remote,
    by_operator: bool,
}

pub struct Push {
    /// If it is blank, the branch is `main`.
    pub branch: String,
    /// Push even if that gives the remote a file with secrets.
    pub allow_secrets: bool,
}

impl GitServer {
    /// Its addresses must pass the rule of the sandbox's proxy. `allowed_hosts` are the operator's, and may be private.
    pub fn new(user: &User, allowed_hosts: &[Host], url: &str, token: Option<&str>) -> Result<Self> {
        let by_operator = user.operator;
        let allowed_hosts = allowed_hosts.to_vec();
        let rule = move |url: &_, address| match Host::of(url) {
            _ if is_public(address) => Reach::Public,
            Some(host) if allowed_hosts.contains(&host) => Reach::Private,
            Some(host) if (Grant { host: host.clone(), by_operator }).covers(address) => Reach::Private,
            _ => Reach::Forbidden,
        };
        Ok(Self { remote: Remote::new(url, token, Arc::new(rule)).map_err(HistoryError::from)?, by_operator })
    }

    /// Adds what this user can do about an address that is refused.
    pub(crate) fn explain(&self, error: HistoryError) -> CommandError {
        let HistoryError::Remote(error @ RemoteError::ForbiddenAddress(_)) = error else { return error.into() };
        let remedy = if self.by_operator { "Give its IP address, or allow it" } else { "The operator can allow it" };
        CommandError::ForbiddenAddress { error, remedy }
    }
}

/// Pushes the session's history to a branch. It never overwrites commits that are there.
pub async fn push(
    store: &Store,
    repositories: &Repositories,
    redactor: &Redactor,
    session: &SessionRow,
    mut server: GitServer,
    push: Push,
) -> Result<SessionPushed> {
    let branch = match push.branch.trim() {
        "" => "main",
        named => named,
    };
    if !siesta_history::is_branch_name(branch) {
        return Err(CommandError::InvalidBranch);
    }
    let repository = repositories.open(session.project).await?;
    let refs = repository.remote_refs(&mut server.remote).await.map_err(|error| server.explain(error))?;
    let ours = session.commit.as_str();
    let theirs = refs.iter().find(|listed| listed.name == format!("refs/heads/{branch}")).map(|listed| &*listed.commit);
    if let Some(theirs) = theirs
        && !repository.leads_to(theirs, ours).await?
    {
        return Err(CommandError::NotFastForward(branch.into()));
    }
    if !push.allow_secrets {
        let has: Vec<_> = refs.iter().map(|listed| listed.commit.clone()).collect();
        let files = secrets::in_history(&repository, redactor, session, &has).await?;
        if !files.is_empty() {
            return Err(CommandError::HoldsSecrets(secrets::listed(&files)));
        }
    }
    if theirs != Some(ours) {
        repository.push(&mut server.remote, ours, branch).await.map_err(|error| server.explain(error))?;
    }
    let pushed = SessionPushed {
        url: server.remote.url().to_string(),
        branch: branch.into(),
        commit_sha: session.commit.clone(),
    };
    let mut tx = store.lock(session.id).await?;
    tx.append_next(Body::SessionPushed(pushed.clone())).await?;
    tx.commit().await?;
    Ok(pushed)
}
