//! A user's row.

use chrono::{DateTime, Utc};
use siesta_events::UserId;

use crate::{Result, Store, StoreError};

#[derive(Debug, Clone, PartialEq)]
pub struct User {
    pub id: UserId,
    pub email: Option<String>,
    /// The operator runs the server, and holds `SIESTA_TOKEN`.
    pub operator: bool,
    pub admin: bool,
    pub disabled: bool,
    pub has_password: bool,
    pub allowance_usd: Option<f64>,
    pub default_model: Option<String>,
    pub created_at: DateTime<Utc>,
    /// Once the stored version has been raised past this one, nothing is issued on the strength of this value.
    pub access_version: i32,
}

/// A query for `User`s. The text that it is given must name the table, or a change to it, as `u`.
macro_rules! query_users {
    ($(with $with:literal)? from $from:literal $(, $($argument:tt)*)?) => {
        sqlx::query_as!(
            $crate::users::User,
            $($with +)? r#" SELECT u.id, u.email, u.operator, u.operator OR u.admin AS "admin!", u.disabled,
                u.password_hash IS NOT NULL AS "has_password!", u.allowance_usd, u.default_model, u.created_at,
                u.access_version FROM "# + $from $(, $($argument)*)?
        )
    };
}
pub(crate) use query_users;

impl Store {
    pub async fn user(&self, id: UserId) -> Result<User> {
        query_users!(from "users u WHERE id = $1", id.0).fetch_optional(&self.pool).await?.ok_or(StoreError::NotFound)
    }

    /// Every user, oldest first.
    pub async fn users(&self) -> Result<Vec<User>> {
        Ok(query_users!(from "users u ORDER BY created_at").fetch_all(&self.pool).await?)
    }
}

pub(crate) fn email_taken(error: sqlx::Error) -> StoreError {
    let is_taken = error.as_database_error().is_some_and(|error| error.is_unique_violation());
    if is_taken { StoreError::EmailTaken } else { error.into() }
}
