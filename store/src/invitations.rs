//! Invitations. Each makes one account, and only a hash of its code is stored.

use std::time::Duration;

use chrono::{DateTime, Utc};
use siesta_events::{InvitationId, UserId};
use sqlx::PgConnection;

use crate::{Result, Store, StoreError, User, hash, random_hex, require_found};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Invitation {
    pub id: InvitationId,
    pub email: Option<String>,
    pub made_by: Option<UserId>,
    pub expires_at: DateTime<Utc>,
}

impl Store {
    /// Returns a new invitation and its code. It takes the place of any earlier one for the same email.
    pub async fn invite(&self, admin: &User, email: Option<String>, lasts: Duration) -> Result<(Invitation, String)> {
        let id = InvitationId::random();
        let code = random_hex::<24>();
        let mut tx = self.begin_as(admin).await?;
        let query = sqlx::query_scalar!(
            "WITH replaced AS (DELETE FROM invitations WHERE email = $3)
             INSERT INTO invitations (id, hash, email, expires_at, made_by)
             VALUES ($1, $2, $3, now() + $4::interval, $5)
             RETURNING expires_at",
            id.0,
            hash(&code),
            email.as_deref(),
            lasts as _,
            admin.id.0
        );
        let expires_at = query.fetch_one(&mut *tx).await?;
        tx.commit().await?;
        Ok((Invitation { id, email, made_by: Some(admin.id), expires_at }, code))
    }

    /// The invitations that can still be used, oldest first.
    pub async fn invitations(&self) -> Result<Vec<Invitation>> {
        let query =
            sqlx::query!("SELECT id, email, made_by, expires_at FROM invitations WHERE expires_at > now() ORDER BY id");
        let invitations = query.fetch_all(&self.pool).await?.into_iter().map(|row| Invitation {
            id: InvitationId(row.id),
            email: row.email,
            made_by: row.made_by.map(UserId),
            expires_at: row.expires_at,
        });
        Ok(invitations.collect())
    }

    /// The email that a usable invitation is for, if it names one.
    pub async fn invited_email(&self, code: &str) -> Result<Option<String>> {
        let query =
            sqlx::query_scalar!("SELECT email FROM invitations WHERE hash = $1 AND expires_at > now()", hash(code));
        query.fetch_optional(&self.pool).await?.ok_or(StoreError::NotInvited)
    }

    pub async fn withdraw_invitation(&self, id: InvitationId) -> Result<()> {
        let query = sqlx::query!("DELETE FROM invitations WHERE id = $1", id.0);
        require_found(query.execute(&self.pool).await?.rows_affected())
    }
}

pub(crate) async fn redeem(db: &mut PgConnection, code: &str, email: &str) -> Result<()> {
    let query = sqlx::query!(
        "DELETE FROM invitations WHERE hash = $1 AND expires_at > now() AND coalesce(email = $2, true)",
        hash(code),
        email
    );
    match query.execute(db).await?.rows_affected() {
        0 => Err(StoreError::NotInvited),
        _ => Ok(()),
    }
}
