//! The commands that pull from and push to a git remote, and set the one that a project remembers.

use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use reqwest::Method;
use serde_json::{Value, json};
use siesta_api::wire::{GitRemote, Pushed, TurnAccepted};
use siesta_events::SessionId;

use super::{Client, Progress, connection::has_code, exit_code};
use crate::settings;

/// A git remote's token is taken from this variable, as any user can read a command line.
const GIT_TOKEN: &str = "SIESTA_GIT_TOKEN";

#[derive(clap::Args)]
pub struct Token {
    /// Store the token in SIESTA_GIT_TOKEN with the project, encrypted
    #[arg(long)]
    keep_token: bool,
}

#[derive(clap::Args)]
pub struct Place {
    pub session: SessionId,
    /// Left out, the remote that the project remembers
    url: Option<String>,
    /// Left out, the remembered one. A push that names a URL goes to main
    #[arg(long)]
    branch: Option<String>,
    #[command(flatten)]
    token: Token,
}

#[derive(clap::Args)]
pub struct Pull {
    #[command(flatten)]
    pub place: Place,
    /// If there are conflicts, let the agent resolve them. That is a paid job
    #[arg(long)]
    resolve: bool,
    /// provider/name, in place of the default model
    #[arg(long, requires = "resolve")]
    model: Option<String>,
}

#[derive(clap::Args)]
pub struct Push {
    #[command(flatten)]
    pub place: Place,
    /// Push even if that gives the remote a file with secrets, such as a tracked .env
    #[arg(long)]
    allow_secrets: bool,
}

#[derive(clap::Args)]
pub struct Remote {
    #[command(flatten)]
    pub place: Place,
    /// Whether each of this session's checkpoints is pushed by itself
    #[arg(long, value_parser = ["on", "off"])]
    auto_push: Option<String>,
    /// Forget the stored token
    #[arg(long, conflicts_with = "keep_token")]
    forget_token: bool,
    /// Forget the remote and its token
    #[arg(long, conflicts_with_all = ["url", "branch", "keep_token", "auto_push", "forget_token"])]
    forget: bool,
}

impl Token {
    /// The fields of a request that give the token.
    pub(super) fn fields(&self) -> Result<Value> {
        let token = settings::text(GIT_TOKEN)?;
        ensure!(token.is_some() || !self.keep_token, "--keep-token needs the token in {GIT_TOKEN}");
        Ok(json!({"token": token, "keepToken": self.keep_token}))
    }
}

impl Place {
    fn fields(&self) -> Result<Value> {
        let mut fields = self.token.fields()?;
        fields["url"] = json!(self.url);
        fields["branch"] = json!(self.branch);
        Ok(fields)
    }
}

impl Client {
    pub async fn pull(self, Pull { place, resolve, model }: Pull) -> Result<ExitCode> {
        let mut wanted = place.fields()?;
        wanted["resolve"] = json!(resolve);
        wanted["model"] = json!(model);
        let route = format!("/api/sessions/{}/pull", place.session);
        let accepted: TurnAccepted = self.transfer(Method::POST, &route, wanted).await?;
        let (job, _) = self.follow_accepted(place.session, &accepted, &mut Progress::on_stdout()).await?;
        Ok(exit_code(&job))
    }

    pub async fn push(self, Push { place, allow_secrets }: Push) -> Result<()> {
        let mut wanted = place.fields()?;
        wanted["allowSecrets"] = json!(allow_secrets);
        let route = format!("/api/sessions/{}/push", place.session);
        let pushed: Pushed = match self.transfer(Method::POST, &route, wanted).await {
            Err(error) if has_code(&error, "holds_secrets") => bail!("{error} To push them too, add --allow-secrets."),
            pushed => pushed?,
        };
        println!("The branch {} of {} is at {}.", pushed.branch, pushed.url, pushed.commit_sha);
        Ok(())
    }

    pub async fn remote(self, Remote { place, auto_push, forget_token, forget }: Remote) -> Result<()> {
        let route = self.project_route(place.session, "remote").await?;
        let mut changes = json!({"url": place.url, "branch": place.branch, "autoPush": auto_push.map(|it| it == "on")});
        let is_changed = changes.as_object().is_some_and(|fields| fields.values().any(|value| !value.is_null()));
        if forget {
            self.call::<()>(Method::DELETE, &route, json!({})).await?;
        } else if is_changed || forget_token || place.token.keep_token {
            changes["sessionId"] = json!(place.session);
            if place.token.keep_token {
                changes["token"] = place.token.fields()?["token"].take();
            } else if forget_token {
                changes["token"] = Value::Null;
            }
            self.call::<GitRemote>(Method::PUT, &route, changes).await?;
        }
        let GitRemote { url, branch, has_token, session_id, .. } = self.get(&route).await?;
        let Some(url) = url else {
            println!("The project has no remote.");
            return Ok(());
        };
        println!("Remote: {url}\nBranch: {}", branch.as_deref().unwrap_or("not chosen yet"));
        println!("Token: {}", if has_token { "kept" } else { "not kept" });
        println!(
            "Automatic push: {}",
            session_id.map_or("off".into(), |session| format!("on, from session {session}"))
        );
        Ok(())
    }
}
