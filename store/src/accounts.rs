//! Users, and the ways in which each is recognised: a password, or an identity at an OpenID provider.

use chrono::{DateTime, Utc};
use siesta_events::UserId;
use sqlx::{Row, postgres::PgRow};

use crate::{Result, Store, StoreError, invitations};

#[derive(Debug, Clone, PartialEq)]
pub struct User {
    pub id: UserId,
    pub email: Option<String>,
    /// Runs the server, and holds `SIESTA_TOKEN`.
    pub operator: bool,
    pub admin: bool,
    pub disabled: bool,
    pub has_password: bool,
    pub allowance_usd: Option<f64>,
    pub default_model: Option<String>,
    pub created_at: DateTime<Utc>,
    /// As it was when this was read. Once it has been raised, nothing is issued on the strength of this value.
    pub access_version: i32,
}

pub struct Identity {
    pub issuer: String,
    pub subject: String,
}

pub enum Credential<'a> {
    PasswordHash(&'a str),
    Identity(&'a Identity),
}

impl User {
    pub(crate) fn from_row(row: &PgRow) -> Result<Self> {
        let operator = row.try_get("operator")?;
        Ok(Self {
            id: UserId(row.try_get("id")?),
            email: row.try_get("email")?,
            operator,
            admin: operator || row.try_get("admin")?,
            disabled: row.try_get("disabled")?,
            has_password: row.try_get::<Option<&str>, _>("password_hash")?.is_some(),
            allowance_usd: row.try_get("allowance_usd")?,
            default_model: row.try_get("default_model")?,
            created_at: row.try_get("created_at")?,
            access_version: row.try_get("access_version")?,
        })
    }
}

impl Store {
    /// An invitation is used up only if the user is made.
    pub async fn create_user(&self, email: &str, credential: Credential<'_>, invitation: Option<&str>) -> Result<User> {
        let mut tx = self.pool.begin().await?;
        if let Some(code) = invitation {
            invitations::redeem(&mut tx, code, email).await?;
        }
        let (password_hash, identity) = match credential {
            Credential::PasswordHash(hash) => (Some(hash), None),
            Credential::Identity(identity) => (None, Some(identity)),
        };
        let created = sqlx::query(
            "WITH created AS (
                 INSERT INTO users (id, operator, email, password_hash) VALUES ($1, false, $2, $3) RETURNING *
             ), linked AS (INSERT INTO identities SELECT $4, $5, $1 WHERE $4 IS NOT NULL)
             SELECT * FROM created",
        )
        .bind(UserId::random().0)
        .bind(email)
        .bind(password_hash)
        .bind(identity.map(|identity| &identity.issuer))
        .bind(identity.map(|identity| &identity.subject));
        let user = User::from_row(&created.fetch_one(&mut *tx).await.map_err(email_taken)?)?;
        tx.commit().await?;
        Ok(user)
    }

    pub async fn user(&self, id: UserId) -> Result<User> {
        let row = sqlx::query("SELECT * FROM users WHERE id = $1").bind(id.0).fetch_optional(&self.pool).await?;
        User::from_row(&row.ok_or(StoreError::NotFound)?)
    }

    /// Oldest first, each with what the operator has paid for them this month.
    pub async fn users(&self) -> Result<Vec<(User, f64)>> {
        let query = sqlx::query(
            "SELECT u.*, (
                 SELECT coalesce(sum(usd), 0) FROM charges WHERE user_id = u.id AND at >= date_trunc('month', now(), 'UTC')
             ) AS charged FROM users u ORDER BY created_at",
        );
        let rows = query.fetch_all(&self.pool).await?;
        rows.iter().map(|row| Ok((User::from_row(row)?, row.try_get("charged")?))).collect()
    }

    /// With the hash of their password, if they have one.
    pub async fn user_by_email(&self, email: &str) -> Result<Option<(User, Option<String>)>> {
        let row = sqlx::query("SELECT * FROM users WHERE email = $1").bind(email).fetch_optional(&self.pool).await?;
        row.map(|row| Ok((User::from_row(&row)?, row.try_get("password_hash")?))).transpose()
    }

    pub async fn user_by_identity(&self, Identity { issuer, subject }: &Identity) -> Result<Option<User>> {
        let query = sqlx::query(
            "SELECT u.* FROM identities i JOIN users u ON u.id = i.user_id WHERE i.issuer = $1 AND i.subject = $2",
        );
        query.bind(issuer).bind(subject).fetch_optional(&self.pool).await?.as_ref().map(User::from_row).transpose()
    }

    /// An identity that is someone's already stays theirs.
    pub async fn link_identity(&self, user: &User, Identity { issuer, subject }: &Identity) -> Result<()> {
        let mut tx = self.begin_as(user).await?;
        let query = sqlx::query("INSERT INTO identities VALUES ($1, $2, $3) ON CONFLICT DO NOTHING");
        query.bind(issuer).bind(subject).bind(user.id.0).execute(&mut *tx).await?;
        Ok(tx.commit().await?)
    }

    pub async fn has_identity(&self, user: UserId) -> Result<bool> {
        let query = sqlx::query_scalar("SELECT EXISTS (SELECT FROM identities WHERE user_id = $1)");
        Ok(query.bind(user.0).fetch_one(&self.pool).await?)
    }
}

pub(crate) fn email_taken(error: sqlx::Error) -> StoreError {
    let is_taken = error.as_database_error().is_some_and(|error| error.is_unique_violation());
    if is_taken { StoreError::EmailTaken } else { error.into() }
}
