//! The commands that say where you are told that work has ended or needs you.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use reqwest::Method;
use serde_json::json;
use siesta_api::wire::{Channel, ChannelCreated, ChannelList};
use siesta_events::ChannelId;

use super::{Client, plain};

const PATH: &str = "/api/me/notifications";
/// It is longer than a try may take.
const TEST_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(clap::Subcommand)]
pub enum Notify {
    /// List your channels. A browser is added in the web app
    List,
    /// Have a signed request sent to an address, such as one of Slack's or ntfy's, and print its secret
    Webhook {
        url: String,
    },
    /// Be told by mail
    Mail {
        /// Left out, your account's. Only the operator can name another
        address: Option<String>,
    },
    /// Send a test to a channel, and say whether it arrived
    Test {
        channel: ChannelId,
    },
    Remove {
        channel: ChannelId,
    },
}

impl Client {
    pub async fn notify(self, command: Notify) -> Result<()> {
        let add = async |kind, address: Option<String>| {
            self.call::<ChannelCreated>(Method::POST, PATH, json!({"kind": kind, "address": address})).await
        };
        let ChannelCreated { channel_id, secret } = match command {
            Notify::List => return self.list_channels().await,
            Notify::Test { channel } => return self.test_channel(channel).await,
            Notify::Remove { channel } => {
                return self.call(Method::DELETE, &format!("{PATH}/{channel}"), json!({})).await;
            }
            Notify::Webhook { url } => add("webhook", Some(url)).await?,
            Notify::Mail { address } => add("mail", address).await?,
        };
        println!("Added. Try it with: siesta notify test {channel_id}");
        if let Some(secret) = secret {
            println!("Its requests are signed with {secret}");
        }
        Ok(())
    }

    async fn list_channels(&self) -> Result<()> {
        for Channel { channel_id, kind, label, failure, .. } in self.get::<ChannelList>(PATH).await?.channels {
            let kind = format!("{kind:?}").to_lowercase();
            println!(
                "{channel_id}  {kind:7}  {}",
                plain(format!("{label}  {}", failure.unwrap_or_default()).trim_end())
            );
        }
        Ok(())
    }

    async fn test_channel(&self, id: ChannelId) -> Result<()> {
        let look = async || {
            let channels = self.get::<ChannelList>(PATH).await?.channels;
            channels.into_iter().find(|channel| channel.channel_id == id).context("there is no such channel")
        };
        let before = look().await?.delivered_at;
        self.call::<()>(Method::POST, &format!("{PATH}/{id}/test"), json!({})).await?;
        let deadline = Instant::now() + TEST_TIMEOUT;
        while Instant::now() < deadline {
            tokio::time::sleep(Duration::from_millis(250)).await;
            let channel = look().await?;
            if let Some(failure) = channel.failure {
                bail!("the test did not arrive. {failure}");
            }
            if channel.delivered_at != before {
                println!("The test was taken.");
                return Ok(());
            }
        }
        bail!("no worker has sent the test yet")
    }
}
