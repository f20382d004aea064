//! The bodies of the routes that share a project.

use serde::{Deserialize, Serialize};
use siesta_events::{Role, UserId};
use ts_rs::TS;
use utoipa::ToSchema;

requests! {
    pub struct NewMember {
        pub email: String,
        /// `editor` or `viewer`.
        pub role: Role,
    }
}

replies! {
    pub struct Member {
        pub user_id: UserId,
        /// The operator may have none.
        pub email: Option<String>,
        pub role: Role,
    }

    pub struct MemberList {
        /// The owner comes first.
        pub members: Vec<Member>,
    }
}
