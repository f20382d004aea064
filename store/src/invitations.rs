//! Invitations. Each makes one account, and only a hash of its code is stored.

use std::time::Duration;

use chrono::{DateTime, Utc};
use siesta_events::{InvitationId, UserId};
use sqlx::PgConnection;
use uuid::Uuid;

use crate::{Result, Store, StoreError, User, random_hex, tokens::hash};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Invitation {
    pub id: InvitationId,
    pub email: Option<String>,
    pub made_by: Option<UserId>,
    pub expires_at: DateTime<Utc>,
}

impl Store {
    /// One for an email takes the place of any earlier one for it. Returns its code too.
    pub async fn invite(&self, admin: &User, email: Option<String>, lasts: Duration) -> Result<(Invitation, String)> {
        let (id, code) = (InvitationId::random(), random_hex::<24>());
        let mut tx = self.begin_as(admin).await?;
        let query = sqlx::query_scalar(
            "WITH replaced AS (DELETE FROM invitations WHERE email = $3)
             INSERT INTO invitations (id, hash, email, expires_at, made_by) VALUES ($1, $2, $3, now() + $4, $5)
             RETURNING expires_at",
        );
        let query = query.bind(id.0).bind(hash(&code)).bind(&email).bind(lasts).bind(admin.id.0);
        let expires_at = query.fetch_one(&mut *tx).await?;
        tx.commit().await?;
        Ok((Invitation { id, email, made_by: Some(admin.id), expires_at }, code))
    }

    /// Those that can still be used, oldest first.
    pub async fn invitations(&self) -> Result<Vec<Invitation>> {
        let query = sqlx::query_as(
            "SELECT id, email, made_by, expires_at FROM invitations WHERE expires_at > now() ORDER BY id",
        );
        let rows: Vec<(Uuid, _, Option<Uuid>, _)> = query.fetch_all(&self.pool).await?;
        let invitations = rows.into_iter().map(|(id, email, made_by, expires_at)| Invitation {
            id: InvitationId(id),
            email,
            made_by: made_by.map(UserId),
            expires_at,
        });
        Ok(invitations.collect())
    }

    /// False if there is no such invitation.
    pub async fn withdraw_invitation(&self, id: InvitationId) -> Result<bool> {
        let query = sqlx::query("DELETE FROM invitations WHERE id = $1");
        Ok(query.bind(id.0).execute(&self.pool).await?.rows_affected() == 1)
    }
}

pub(crate) async fn redeem(db: &mut PgConnection, code: &str, email: &str) -> Result<()> {
    let query =
        sqlx::query("DELETE FROM invitations WHERE hash = $1 AND expires_at > now() AND coalesce(email = $2, true)");
    match query.bind(hash(code)).bind(email).execute(db).await?.rows_affected() {
        0 => Err(StoreError::NotInvited),
        _ => Ok(()),
    }
}
