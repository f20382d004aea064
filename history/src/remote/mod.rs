//! Fetching from and pushing to a git server. libgit2 speaks git's protocol, over the HTTP client in `http.rs`, so that
//! every address which is dialled, after any redirect too, passes the caller's rule.

mod http;
mod packets;
mod transport;

use std::{cell::Cell, net::IpAddr, sync::Arc};

use git2::{AutotagOption, Direction, FetchOptions, Oid, PushOptions, RemoteCallbacks};
use percent_encoding::percent_decode_str;
use url::Url;

pub(crate) use transport::register as register_transport;

use crate::{Repository, Result, Source};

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
}

#[derive(Clone)]
pub struct Remote {
    /// It holds no credentials, and follows the server's redirects.
    url: Url,
    login: Option<Login>,
    rule: AddressRule,
}

#[derive(Clone)]
struct Login {
    name: String,
    password: String,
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
        let login = match (decoded(url.username()), token.or(url.password().and_then(decoded))) {
            (name, Some(password)) => Some(Login { name: name.unwrap_or_else(|| "x-access-token".into()), password }),
            (Some(name), None) => Some(Login { name, password: String::new() }),
            (None, None) => None,
        };
        // Neither can fail for an address that has a host.
        let _ = url.set_username("");
        let _ = url.set_password(None);
        url.set_query(None);
        url.set_fragment(None);
        Ok(Self { url, login, rule })
    }

    pub fn url(&self) -> &Url {
        &self.url
    }
}

impl Repository {
    /// Brings the remote's default branch into the cache, with all of its history, for `import`.
    pub async fn fetch(&self, remote: &mut Remote) -> Result<Source> {
        let fetched = transport::run(self, remote, |git| {
            git.connect(Direction::Fetch)?;
            let refs = refs_of(git)?;
            let find = |name| refs.iter().find(|listed| listed.name == name);
            let head = find("HEAD").or(find("refs/heads/main")).or(find("refs/heads/master"));
            let head = head.ok_or_else(|| git2::Error::from_str("it has no default branch"))?;
            // libgit2 would take a bare `HEAD` for a tag or a branch of that name, which some repositories have.
            let branch =
                refs.iter().find(|listed| listed.name.starts_with("refs/heads/") && listed.commit == head.commit);
            git.download(
                &[&branch.unwrap_or(head).name],
                Some(FetchOptions::new().download_tags(AutotagOption::None)),
            )?;
            Ok(head.commit.clone())
        });
        Ok(Source::Fetched { head: fetched.await? })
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
        let refspec = format!("{}:refs/heads/{branch}", Oid::from_str(commit)?);
        transport::run(self, remote, move |git| {
            let is_confirmed = Cell::new(false);
            let mut callbacks = RemoteCallbacks::new();
            callbacks.push_update_reference(|_, refusal| {
                is_confirmed.set(true);
                refusal.map_or(Ok(()), |why| Err(git2::Error::from_str(why)))
            });
            git.push(&[&refspec], Some(PushOptions::new().remote_callbacks(callbacks)))?;
            if is_confirmed.get() { Ok(()) } else { Err(git2::Error::from_str("it did not confirm the push")) }
        })
        .await
    }
}

fn refs_of(git: &git2::Remote) -> Result<Vec<RemoteRef>, git2::Error> {
    Ok(git.list()?.iter().map(|head| RemoteRef { name: head.name().into(), commit: head.oid().to_string() }).collect())
}
