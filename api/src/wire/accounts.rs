//! The bodies of the routes for accounts.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use siesta_events::{InvitationId, TokenId, UserId};
use ts_rs::TS;
use utoipa::ToSchema;

use super::given;

/// Who may make an account.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Signup {
    #[default]
    Closed,
    Invite,
    Open,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum LinkKind {
    Invitation,
    Reset,
}

requests! {
    pub struct TokenSignIn {
        pub token: String,
    }

    pub struct SignIn {
        pub email: String,
        pub password: String,
    }

    pub struct SignUp {
        pub email: String,
        pub password: String,
        /// An invitation's code.
        pub invitation: Option<String>,
    }

    pub struct PasswordChange {
        pub password: String,
        /// Needed if the account has one, unless it is the operator's.
        pub current_password: Option<String>,
        /// Needed, and taken, only if the account has none.
        pub email: Option<String>,
        /// Whether to revoke the account's API tokens, unlink its single sign-on, and withdraw the links that it made.
        /// Left out, it is true unless this is the account's first password.
        pub end_other_access: Option<bool>,
    }

    pub struct PasswordReset {
        pub code: String,
        pub password: String,
    }

    pub struct EmailChange {
        pub email: String,
        /// The current one.
        pub password: String,
        /// The code of an invitation that the new email may use. Only an admin needs none, unless sign-up is open.
        pub invitation: Option<String>,
    }

    pub struct LinkCheck {
        pub kind: LinkKind,
        pub code: String,
    }

    pub struct NewToken {
        pub name: String,
    }

    pub struct NewInvitation {
        /// Left out, anyone who has the code may use it.
        pub email: Option<String>,
    }

    pub struct AccountChanges {
        pub admin: Option<bool>,
        pub disabled: Option<bool>,
        /// `null` means the server's default.
        #[serde(default, deserialize_with = "given")]
        #[ts(as = "Option<f64>")]
        pub allowance_usd: Option<Option<f64>>,
    }
}

replies! {
    pub struct AuthOptions {
        pub signup: Signup,
        /// `null` unless there is an OpenID provider.
        pub oidc_label: Option<String>,
    }

    pub struct OpenLink {
        /// Whom it is for. `null` for an invitation that anyone may use.
        pub email: Option<String>,
    }

    pub struct Me {
        pub user_id: UserId,
        pub email: Option<String>,
        pub operator: bool,
        pub admin: bool,
        pub has_password: bool,
        /// Whether single sign-on is linked.
        pub has_identity: bool,
        /// Of the operator's models, in a calendar month. `null` for the operator.
        pub allowance_usd: Option<f64>,
        pub allowance_spent_usd: f64,
        /// For the operator: a job's workflow is at this address followed by `/job-<jobId>`.
        pub temporal_workflows_url: Option<String>,
        pub max_message_bytes: usize,
        pub version: String,
    }

    pub struct ApiToken {
        pub token_id: TokenId,
        pub name: String,
        pub created_at: DateTime<Utc>,
    }

    pub struct TokenList {
        pub tokens: Vec<ApiToken>,
    }

    pub struct TokenCreated {
        pub token_id: TokenId,
        /// Never shown again.
        pub token: String,
    }

    pub struct Account {
        pub user_id: UserId,
        pub email: Option<String>,
        pub operator: bool,
        pub admin: bool,
        pub disabled: bool,
        pub allowance_usd: Option<f64>,
        /// If not, it follows the server's default.
        pub has_own_allowance: bool,
        pub allowance_spent_usd: f64,
        pub created_at: DateTime<Utc>,
    }

    pub struct AccountList {
        pub users: Vec<Account>,
    }

    pub struct Reset {
        pub reset_id: TokenId,
        pub user_id: UserId,
        /// `null` if that was not recorded.
        pub made_by: Option<UserId>,
        pub expires_at: DateTime<Utc>,
    }

    pub struct ResetList {
        pub resets: Vec<Reset>,
    }

    pub struct ResetCreated {
        pub reset_id: TokenId,
        /// For the link `/reset#CODE`.
        pub code: String,
        pub expires_at: DateTime<Utc>,
    }

    pub struct Invitation {
        pub invitation_id: InvitationId,
        pub email: Option<String>,
        /// `null` if that was not recorded.
        pub made_by: Option<UserId>,
        pub expires_at: DateTime<Utc>,
    }

    pub struct InvitationList {
        pub invitations: Vec<Invitation>,
    }

    pub struct InvitationCreated {
        pub invitation_id: InvitationId,
        /// For the link `/join#CODE`. Never shown again.
        pub code: String,
        pub expires_at: DateTime<Utc>,
    }
}
