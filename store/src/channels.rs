//! The places at which a user is told of things.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use siesta_events::{ChannelId, ChannelKind, UserId};

use crate::{Result, Sealer, Store, User, choice_name, require_found, stored_choice, unreadable};

/// It holds secrets, so it is not `Debug`.
#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Target {
    /// The keys are the browser's, in base64url.
    Push {
        url: String,
        p256dh: String,
        auth: String,
    },
    Mail {
        address: String,
    },
    Webhook {
        url: String,
        secret: String,
    },
}

#[derive(Debug, Clone, PartialEq)]
pub struct ChannelRow {
    pub id: ChannelId,
    pub kind: ChannelKind,
    pub label: String,
    pub created_at: DateTime<Utc>,
    pub delivered_at: Option<DateTime<Utc>>,
    pub failure: Option<String>,
}

impl Target {
    pub fn kind(&self) -> ChannelKind {
        match self {
            Self::Push { .. } => ChannelKind::Push,
            Self::Mail { .. } => ChannelKind::Mail,
            Self::Webhook { .. } => ChannelKind::Webhook,
        }
    }

    /// It is `None` if the server's secret has changed since.
    pub(crate) fn open(sealer: &Sealer, channel: ChannelId, sealed: &[u8]) -> Option<Self> {
        serde_json::from_str(&sealer.open(channel.0, sealed)?).ok()
    }
}

impl Store {
    pub async fn channels(&self, user: UserId) -> Result<Vec<ChannelRow>> {
        let query = sqlx::query!(
            "SELECT id, kind, label, created_at, delivered_at, failure FROM channels WHERE user_id = $1
             ORDER BY created_at",
            user.0
        );
        let mut channels = Vec::new();
        for row in query.fetch_all(&self.pool).await? {
            channels.push(ChannelRow {
                id: ChannelId(row.id),
                kind: stored_choice(row.kind)?,
                label: row.label,
                created_at: row.created_at,
                delivered_at: row.delivered_at,
                failure: row.failure,
            });
        }
        Ok(channels)
    }

    pub async fn save_channel(
        &self,
        sealer: &Sealer,
        user: &User,
        id: ChannelId,
        label: &str,
        target: &Target,
    ) -> Result<()> {
        let query = sqlx::query!(
            "INSERT INTO channels (id, user_id, kind, label, sealed_target) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (id) DO UPDATE SET sealed_target = $5",
            id.0,
            user.id.0,
            choice_name(target.kind()),
            label,
            sealer.seal(id.0, &serde_json::to_string(target).map_err(unreadable)?),
        );
        let mut tx = self.begin_as(user).await?;
        query.execute(&mut *tx).await?;
        Ok(tx.commit().await?)
    }

    pub async fn remove_channel(&self, user: UserId, id: ChannelId) -> Result<()> {
        let query = sqlx::query!("DELETE FROM channels WHERE id = $1 AND user_id = $2", id.0, user.0);
        require_found(query.execute(&self.pool).await?.rows_affected())
    }
}
