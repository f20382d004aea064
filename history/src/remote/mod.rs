//! Fetching from and pushing to a git server. libgit2 speaks git's protocol, over the HTTP client in `http.rs`, so that
//! every address which is dialled, after any redirect too, passes the caller's rule.

mod http;
mod packets;
mod transport;

use std::{net::IpAddr, sync::Arc};

use git2::{AutotagOption, Direction, FetchOptions, Oid, PushOptions, RemoteCallbacks};
use percent_encoding::percent_decode_str;
use url::Url;

pub(crate) use transport::register as register_transport;

use crate::{Repository, Result};

const BRANCHES: &str = "refs/heads/";

/// Says whether an address that a remote's name resolves to may be dialled.
pub type AddressRule = Arc<dyn Fn(&Url, IpAddr) -> Reach + Send + Sync>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Public,
    /// It is on a private network, and allowed.
    Private,
    Forbidden,
}

/// These messages are for whoever named the remote.
#[derive(Debug, thiserror::Error)]
pub enum RemoteError {
    #[error("Give the repository's https:// address. SSH is not supported.")]
    NotHttp,
    #[error("A token is sent across the internet only by https.")]
    TokenInTheClear,
    #[error("{0} is on a private network.")]
    ForbiddenAddress(String),
    #[error("The repository is larger than {0} MB.")]
    TooLarge(usize),
    #[error("The git server cannot be used: {0:.500}.")]
    Failed(String),
    /// It may pass.
    #[error("The git server cannot be reached: {0:.500}.")]
    Unreachable(String),
    #[error("The git server cannot be used: {0:.500}.")]
    Denied(String),
    #[error("The git server refused the push: {0:.1500}")]
    PushRefused(String),
    #[error("The repository has no branch {0}.")]
    NoBranch(String),
}

#[derive(Clone)]
pub struct Remote {
    /// It holds no credentials, and follows the server's redirects.
    url: Url,
    login: Login,
    /// Whether the server has answered that it wants a login.
    is_challenged: bool,
    rule: AddressRule,
}

#[derive(Clone, Default)]
pub struct Login {
    pub name: Option<String>,
    pub token: Option<String>,
}

/// A branch that is now in the cache, with all of its history.
pub struct Fetched {
    pub head: String,
    /// It is `None` if the remote's `HEAD` is on no branch.
    pub branch: Option<String>,
}

/// One of a remote's refs.
pub struct RemoteRef {
    pub name: String,
    pub commit: String,
}

impl Remote {
    /// A token may be given apart, or in the address as git would take it.
    pub fn new(url: &str, token: Option<&str>, rule: AddressRule) -> Result<Self, RemoteError> {
        let url = Url::parse(url.trim()).ok().filter(|url| matches!(url.scheme(), "https" | "http"));
        let mut url = url.ok_or(RemoteError::NotHttp)?;
        let decoded = |text: &str| {
            Some(percent_decode_str(text).decode_utf8_lossy().into_owned()).filter(|text| !text.is_empty())
        };
        let token = token.map(str::trim).filter(|token| !token.is_empty()).map(str::to_owned);
        let login = Login { name: decoded(url.username()), token: token.or(url.password().and_then(decoded)) };
        // Neither can fail for an address that has a host.
        let _ = url.set_username("");
        let _ = url.set_password(None);
        url.set_query(None);
        url.set_fragment(None);
        Ok(Self { url, login, is_challenged: false, rule })
    }

    pub fn url(&self) -> &Url {
        &self.url
    }

    pub fn login(&self) -> &Login {
        &self.login
    }

    /// Takes from a saved login whatever was not given.
    pub fn complete_login(&mut self, saved: Login) {
        self.login =
            Login { name: self.login.name.take().or(saved.name), token: self.login.token.take().or(saved.token) };
    }

    /// What a server wrote, on one line and without the token, which it may repeat.
    fn quote(&self, said: &[u8]) -> String {
        let said = String::from_utf8_lossy(said).split_whitespace().collect::<Vec<_>>().join(" ");
        match self.login.token.as_ref().or(self.login.name.as_ref()) {
            Some(token) => said.replace(token, "[token]"),
            None => said,
        }
    }
}

impl Repository {
    /// Brings a branch into the cache, or else the remote's default one. The server need not send what leads to `known`.
    pub async fn fetch(&self, remote: &mut Remote, branch: Option<&str>, known: Option<&str>) -> Result<Fetched> {
        if let Some(known) = known.map(Oid::from_str).transpose()? {
            // libgit2 tells a server only of what a ref leads to. If another fetch holds the ref, more is downloaded.
            self.with_git(move |git| Ok(_ = git.reference("refs/known", known, true, ""))).await?;
        }
        let wanted = branch.map(|branch| format!("{BRANCHES}{branch}"));
        let fetched = transport::run(self, remote, move |git| {
            git.connect(Direction::Fetch)?;
            let found = match wanted {
                Some(wanted) => refs_of(git)?.into_iter().find(|listed| listed.name == wanted),
                None => Some(default_branch(git)?),
            };
            let Some(RemoteRef { name, commit }) = found else { return Ok(None) };
            git.download(&[&name], Some(FetchOptions::new().download_tags(AutotagOption::None)))?;
            Ok(Some(Fetched { head: commit, branch: name.strip_prefix(BRANCHES).map(Into::into) }))
        });
        Ok(fetched.await?.ok_or_else(|| RemoteError::NoBranch(branch.unwrap_or_default().into()))?)
    }

    /// The refs that a push would meet.
    pub async fn remote_refs(&self, remote: &mut Remote) -> Result<Vec<RemoteRef>> {
        transport::run(self, remote, |git| {
            git.connect(Direction::Push)?;
            refs_of(git)
        })
        .await
    }

    /// Moves the remote's branch forward to `commit`. It never overwrites commits that are there.
    pub async fn push(&self, remote: &mut Remote, commit: &str, branch: &str) -> Result<()> {
        let refspec = format!("{}:{BRANCHES}{branch}", Oid::from_str(commit)?);
        let pushed = transport::run(self, remote, move |git| {
            let mut report = None;
            // A hook gives its reason here, and the report says only that it declined.
            let mut said = Vec::new();
            let mut callbacks = RemoteCallbacks::new();
            callbacks.sideband_progress(|text| {
                said.extend_from_slice(text);
                true
            });
            callbacks.push_update_reference(|_, refusal| {
                report = Some(refusal.map(str::to_owned));
                Ok(())
            });
            git.push(&[&refspec], Some(PushOptions::new().remote_callbacks(callbacks)))?;
            let refusal = report.ok_or_else(|| git2::Error::from_str("it did not confirm the push"))?;
            Ok(refusal.map(|why| [why.as_bytes(), b". ", &said].concat()))
        });
        match pushed.await? {
            Some(refusal) => Err(RemoteError::PushRefused(remote.quote(&refusal)).into()),
            None => Ok(()),
        }
    }
}

/// Most servers say which branch `HEAD` is on. For the others it is one at the same commit.
fn default_branch(git: &git2::Remote) -> Result<RemoteRef, git2::Error> {
    let said = git.list()?.iter().find(|head| head.name() == "HEAD").and_then(|head| head.symref_target());
    let mut refs = refs_of(git)?;
    let head = refs.iter().find(|listed| listed.name == "HEAD").map(|head| head.commit.clone());
    let is_at_head = |listed: &RemoteRef| head.as_ref().is_none_or(|head| *head == listed.commit);
    let named = |name: &str| refs.iter().position(|listed| listed.name == name && is_at_head(listed));
    let usual = said.into_iter().chain(["refs/heads/main", "refs/heads/master"]).find_map(named);
    // libgit2 would take a bare `HEAD` for a tag or a branch of that name, which some repositories have.
    let any = refs.iter().position(|listed| listed.name.starts_with(BRANCHES) && Some(&listed.commit) == head.as_ref());
    let found = usual.or(any).or(named("HEAD")).ok_or_else(|| git2::Error::from_str("it has no default branch"))?;
    Ok(refs.swap_remove(found))
}

fn refs_of(git: &git2::Remote) -> Result<Vec<RemoteRef>, git2::Error> {
    Ok(git.list()?.iter().map(|head| RemoteRef { name: head.name().into(), commit: head.oid().to_string() }).collect())
}
