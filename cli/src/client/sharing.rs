//! The commands that share a project, and take that back.

use anyhow::{Context, Result};
use reqwest::Method;
use serde_json::json;
use siesta_api::wire::MemberList;
use siesta_events::{Role, SessionId};

use super::{Client, plain};

#[derive(clap::Args)]
pub struct Share {
    session: SessionId,
    /// An account's email. Left out, nothing changes
    email: Option<String>,
    /// Let them edit, and not only view
    #[arg(long, requires = "email")]
    edit: bool,
}

#[derive(clap::Args)]
pub struct Unshare {
    session: SessionId,
    email: String,
    /// Leave the previews at the addresses that they know
    #[arg(long)]
    keep_addresses: bool,
}

impl Client {
    pub async fn share(self, Share { session, email, edit }: Share) -> Result<()> {
        let route = self.project_route(session, "members").await?;
        let role = if edit { Role::Editor } else { Role::Viewer };
        let MemberList { members } = match email {
            Some(email) => self.call(Method::POST, &route, json!({"email": email, "role": role})).await?,
            None => self.get(&route).await?,
        };
        for member in members {
            println!("{:7} {}", member.role.to_string(), plain(member.email.as_deref().unwrap_or("the operator")));
        }
        Ok(())
    }

    pub async fn unshare(self, Unshare { session, email, keep_addresses }: Unshare) -> Result<()> {
        let route = self.project_route(session, "members").await?;
        let MemberList { members } = self.get(&route).await?;
        let email = Some(email.trim().to_lowercase());
        let member = members.iter().find(|member| member.email == email && member.role != Role::Owner);
        let member = member.context("the project is not shared with that email")?;
        let route = format!("{route}/{}?keepAddresses={keep_addresses}", member.user_id);
        self.call::<()>(Method::DELETE, &route, json!({})).await?;
        println!("They can no longer open the project.");
        Ok(())
    }
}
