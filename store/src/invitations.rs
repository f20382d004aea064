//! Invitations. Each makes one account, and only a hash of its code is stored.

use std::time::Duration;

use chrono::{DateTime, Utc};
use siesta_events::InvitationId;
use sqlx::PgConnection;
use uuid::Uuid;

use crate::{Result, Store, StoreError, random_hex, tokens::hash};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Invitation {
    pub id: InvitationId,
    pub email: Option<String>,
    pub expires_at: DateTime<Utc>,
}

impl Store {
    /// Returns its code too.
    pub async fn invite(&self, email: Option<String>, lasts: Duration) -> Result<(Invitation, String)> {
        let (id, code) = (InvitationId::random(), random_hex::<24>());
        let query = sqlx::query_scalar("INSERT INTO invitations VALUES ($1, $2, $3, now() + $4) RETURNING expires_at");
        let expires_at = query.bind(id.0).bind(hash(&code)).bind(&email).bind(lasts).fetch_one(&self.pool).await?;
        Ok((Invitation { id, email, expires_at }, code))
    }

    /// Those that can still be used, oldest first.
    pub async fn invitations(&self) -> Result<Vec<Invitation>> {
        let query =
            sqlx::query_as("SELECT id, email, expires_at FROM invitations WHERE expires_at > now() ORDER BY id");
        let rows: Vec<(Uuid, _, _)> = query.fetch_all(&self.pool).await?;
        Ok(rows
            .into_iter()
            .map(|(id, email, expires_at)| Invitation { id: InvitationId(id), email, expires_at })
            .collect())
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
