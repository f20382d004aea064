//! The bodies of the routes that say where a user is told of things.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use siesta_events::{ChannelId, ChannelKind};
use ts_rs::TS;
use utoipa::ToSchema;

requests! {
    pub struct NewChannel {
        pub kind: ChannelKind,
        /// A webhook's URL, or a push subscription's endpoint. Mail goes to the account's email, and only the operator
        /// can name another.
        pub address: Option<String>,
        /// A push subscription's.
        pub keys: Option<PushKeys>,
    }

    /// In base64url, as a browser gives them.
    pub struct PushKeys {
        pub p256dh: String,
        pub auth: String,
    }
}

replies! {
    pub struct Channel {
        pub channel_id: ChannelId,
        pub kind: ChannelKind,
        /// An email, or only the host of a URL, whose path may be a secret.
        pub label: String,
        pub created_at: DateTime<Utc>,
        pub delivered_at: Option<DateTime<Utc>>,
        /// Why the latest try failed, if it did.
        pub failure: Option<String>,
    }

    pub struct ChannelList {
        pub channels: Vec<Channel>,
        /// The `applicationServerKey` that a browser subscribes with, in base64url.
        pub push_key: String,
        /// Whether the operator has named a mail server.
        pub sends_mail: bool,
    }

    pub struct ChannelCreated {
        /// The same address always gives the same channel.
        pub channel_id: ChannelId,
        /// What a webhook's requests are signed with.
        pub secret: Option<String>,
    }
}
