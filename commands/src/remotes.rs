//! The git servers that a user may reach, and the one that a project remembers.

use std::sync::Arc;

use siesta_events::{ProjectId, SessionId};
use siesta_history::{HistoryError, Login, Remote, RemoteError};
use siesta_sandbox::Host;
use siesta_store::{RemoteChange, SavedLogin, SavedRemote, Sealer, SessionRow, Store, User};

use crate::{
    CommandError, Repositories, Result,
    outside::{AddressRule, remedy},
};

const MAX_URL_BYTES: usize = 2000;

#[derive(Clone)]
pub struct Remotes {
    pub store: Store,
    pub repositories: Repositories,
    pub sealer: Sealer,
    /// The hosts that the operator has allowed, which a git URL may name even if they are private.
    pub allowed_hosts: Vec<Host>,
}

/// What a request says of a remote. What it leaves out or blank is taken from the one that the project remembers.
#[derive(Default)]
pub struct Named {
    pub url: Option<String>,
    pub branch: Option<String>,
    pub token: Option<String>,
    pub keep_token: bool,
}

/// What is `None` stays as it is, unless the URL changes.
pub struct Settings {
    pub url: Option<String>,
    pub branch: Option<String>,
    /// `Some(None)` forgets the token.
    pub token: Option<Option<String>>,
    /// The session whose checkpoints are pushed by themselves. `Some(None)` turns that off.
    pub auto_push: Option<Option<SessionId>>,
}

/// A git server, as one user may reach it.
pub struct GitServer {
    pub(crate) remote: Remote,
    /// The address as it was given, without credentials. That of `remote` follows redirects.
    pub(crate) url: String,
    pub(crate) branch: Option<String>,
    login_to_save: Option<SavedLogin>,
    by_operator: bool,
    sealer: Sealer,
}

pub(crate) fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

impl Named {
    /// Whether it says anything at all.
    pub(crate) fn is_given(&self) -> bool {
        [&self.url, &self.branch, &self.token].into_iter().any(|text| given(text).is_some())
    }
}

impl Remotes {
    pub async fn saved(&self, project: ProjectId) -> Result<Option<SavedRemote>> {
        Ok(self.store.remote(&self.sealer, project).await?)
    }

    /// The server is not asked, so a wrong address or token shows at the first pull or push.
    pub async fn configure(&self, user: &User, project: ProjectId, settings: Settings) -> Result<()> {
        let Settings { url, branch, token, auto_push } = settings;
        if let Some(Some(session)) = auto_push
            && self.store.session_for(user, session).await?.project != project
        {
            return Err(CommandError::NotFound("session in this project"));
        }
        let forgets_token = token.as_ref().is_some_and(|token| given(token).is_none());
        let named = Named { url, branch, token: token.flatten(), keep_token: true };
        let mut server = self.server(user.operator, &named, self.saved(project).await?)?;
        if forgets_token {
            server.login_to_save = Some(SavedLogin::default());
        }
        server.remember(&self.store, project).await?;
        if let Some(session) = auto_push {
            self.store.set_auto_push(project, session).await?;
        }
        Ok(())
    }

    /// A server for a project that is yet to be made.
    pub fn first_server(&self, user: &User, named: &Named) -> Result<GitServer> {
        given(&named.url).ok_or(HistoryError::from(RemoteError::NotHttp))?;
        self.server(user.operator, named, None)
    }

    pub(crate) async fn server_for(&self, session: &SessionRow, named: &Named) -> Result<GitServer> {
        self.server(session.owner_is_operator, named, self.saved(session.project).await?)
    }

    pub(crate) fn server(&self, by_operator: bool, named: &Named, saved: Option<SavedRemote>) -> Result<GitServer> {
        let rule = AddressRule { allowed_hosts: self.allowed_hosts.clone(), by_operator };
        let rule = move |url: &_, address| rule.reach(url, address);
        let address = given(&named.url).or(saved.as_ref().map(|saved| &*saved.url)).ok_or(CommandError::NoRemote)?;
        let mut remote = Remote::new(address, given(&named.token), Arc::new(rule)).map_err(HistoryError::from)?;
        let url = remote.url().as_str().trim_end_matches('/').to_owned();
        if url.len() > MAX_URL_BYTES {
            return Err(CommandError::UrlTooLong(MAX_URL_BYTES));
        }
        let mut branch = given(&named.branch).map(str::to_owned);
        if branch.as_deref().is_some_and(|branch| !siesta_history::is_branch_name(branch)) {
            return Err(CommandError::InvalidBranch);
        }

        let given_login = remote.login().clone();
        let SavedLogin { name: saved_name, token: saved_token } = match saved.filter(|saved| saved.url == url) {
            Some(saved) => {
                branch = branch.or(saved.branch);
                saved.login
            }
            None => SavedLogin::default(),
        };
        let has_saved_token = saved_token.is_some();
        remote.complete_login(Login { name: saved_name, token: saved_token });
        let Login { name, token } = remote.login().clone();
        let login_to_save = if given_login.name.is_none() && given_login.token.is_none() {
            None
        } else if named.keep_token {
            Some(SavedLogin { name, token })
        } else if given_login.name.is_some() && given(&named.token).is_some() && !has_saved_token {
            // Only beside a token that is given apart is a name known to be no token itself.
            Some(SavedLogin { name, token: None })
        } else {
            None
        };
        Ok(GitServer { remote, url, branch, login_to_save, by_operator, sealer: self.sealer.clone() })
    }
}

impl GitServer {
    pub(crate) async fn remember(&self, store: &Store, project: ProjectId) -> Result<()> {
        let change = RemoteChange { url: &self.url, branch: self.branch.as_deref(), login: self.login_to_save.clone() };
        Ok(store.save_remote(&self.sealer, project, change).await?)
    }

    /// Remembers the place of a pull or a push that has worked. The settings are read anew, as they may have changed
    /// meanwhile. The automatic push was agreed to for one branch, so a single visit to another does not move it.
    pub(crate) async fn learn(&self, remotes: &Remotes, project: ProjectId, named: &Named) -> Result<()> {
        let is_news = match remotes.saved(project).await? {
            None => named.is_given(),
            Some(saved) if !named.is_given() => saved.url == self.url && saved.branch.is_none(),
            Some(saved) => saved.auto_push_session.is_none() || (saved.url == self.url && saved.branch == self.branch),
        };
        if is_news { self.remember(&remotes.store, project).await } else { Ok(()) }
    }

    /// Adds what this user can do about an address that is refused.
    pub(crate) fn explain(&self, error: HistoryError) -> CommandError {
        let HistoryError::Remote(error @ RemoteError::ForbiddenAddress(_)) = error else { return error.into() };
        CommandError::ForbiddenAddress { error: error.to_string(), remedy: remedy(self.by_operator) }
    }
}
