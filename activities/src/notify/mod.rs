//! Brings news to its channels. What is due is a row in Postgres, so any worker can take it up after a crash. It arrives
//! at least once, and under the same id each time.

mod mail;
mod post;
mod push;
mod webhook;

use std::{sync::Arc, time::Duration};

use chrono::{TimeDelta, Utc};
use serde::Serialize;
use siesta_commands::channels::Channels;
use siesta_events::NewsKind;
use siesta_store::{Delivery, Target};
use tokio::task::JoinSet;
use uuid::Uuid;

use crate::{Mailer, Result};

const ASK_EVERY: Duration = Duration::from_secs(1);
const DELIVERIES_AT_ONCE: usize = 32;
/// It is longer than any try may take.
const LEASE: Duration = Duration::from_secs(60);
const LONGEST_PAUSE: Duration = Duration::from_secs(900);
const TRIED_FOR: TimeDelta = TimeDelta::hours(24);

pub struct Notifier {
    pub channels: Channels,
    pub mailer: Option<Mailer>,
    /// Where browsers find Siesta, with no slash at its end.
    pub public_url: String,
}

/// What every channel is told.
#[derive(Serialize)]
struct Message {
    id: Uuid,
    r#type: NewsKind,
    /// The project's name.
    title: String,
    message: String,
    url: String,
}

/// The text is shown to the channel's user, and never holds its address.
enum Failure {
    Passing(String),
    Lasting(String),
    /// The browser has withdrawn its subscription.
    Unsubscribed,
}

impl Notifier {
    pub async fn run(self: Arc<Self>) {
        let Channels { store, sealer, .. } = &self.channels;
        let mut delivering = JoinSet::new();
        loop {
            while delivering.try_join_next().is_some() {}
            let room = DELIVERIES_AT_ONCE - delivering.len();
            // The reconciler reports an outage of Postgres already.
            for delivery in store.claim_deliveries(sealer, room, LEASE).await.unwrap_or_default() {
                let notifier = self.clone();
                delivering.spawn(async move {
                    if let Err(error) = notifier.deliver(&delivery).await {
                        tracing::warn!(%error, "a notification will be tried again");
                    }
                });
            }
            tokio::time::sleep(ASK_EVERY).await;
        }
    }

    async fn deliver(&self, delivery: &Delivery) -> Result<()> {
        let store = &self.channels.store;
        if delivery.is_barred {
            return Ok(store.drop_delivery(delivery).await?);
        }
        let may_try_again = delivery.kind != NewsKind::Test && Utc::now() - delivery.created_at < TRIED_FOR;
        match self.send(delivery).await {
            Ok(()) => store.end_delivery(delivery, None).await?,
            Err(Failure::Passing(why)) if may_try_again => {
                let pause = Duration::from_secs(2u64.saturating_pow(delivery.tries)).min(LONGEST_PAUSE);
                store.postpone_delivery(delivery, &why, pause).await?
            }
            Err(Failure::Passing(why) | Failure::Lasting(why)) => store.end_delivery(delivery, Some(&why)).await?,
            Err(Failure::Unsubscribed) => store.remove_channel(delivery.user, delivery.channel).await?,
        }
        Ok(())
    }

    async fn send(&self, delivery: &Delivery) -> Result<(), Failure> {
        let path = delivery.place.map(|(project, session)| format!("projects/{project}/{session}"));
        let message = Message {
            id: delivery.id,
            r#type: delivery.kind,
            title: delivery.project_name.clone().unwrap_or_else(|| "Siesta".into()),
            message: delivery.text.clone(),
            url: format!("{}/{}", self.public_url, path.unwrap_or_default()),
        };
        let rule = self.channels.rule(delivery.by_operator);
        match &delivery.target {
            Some(Target::Webhook { url, secret }) => webhook::send(&rule, url, secret, delivery, &message).await,
            Some(Target::Push { url, p256dh, auth }) => push::send(self, &rule, url, (p256dh, auth), &message).await,
            Some(Target::Mail { address }) => mail::send(self.mailer.as_ref(), address, &message).await,
            None => Err(Failure::Lasting("The server's secret has changed. Remove this, and add it again.".into())),
        }
    }
}

/// For what cannot go wrong with a channel that was checked when it was added.
fn malformed(error: impl std::fmt::Display) -> Failure {
    Failure::Lasting(format!("It could not be put together: {error}."))
}
