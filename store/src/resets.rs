//! Reset links. Each lets one user's password be set once, and only a hash of its code is stored.

use std::time::Duration;

use chrono::{DateTime, Utc};
use siesta_events::{TokenId, UserId};
use uuid::Uuid;

use crate::{Result, Store, User, random_hex, tokens::hash};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reset {
    pub id: TokenId,
    pub user: UserId,
    pub made_by: Option<UserId>,
    pub expires_at: DateTime<Utc>,
}

impl Store {
    /// Takes the place of any earlier one for that user. Returns its code too.
    pub async fn create_reset(&self, admin: &User, user: UserId, lasts: Duration) -> Result<(Reset, String)> {
        let (mut tx, code) = (self.begin_as(admin).await?, random_hex::<32>());
        let query = sqlx::query_as(
            "WITH replaced AS (DELETE FROM tokens WHERE user_id = $2 AND kind = 'reset')
             INSERT INTO tokens (hash, user_id, kind, made_by, expires_at) VALUES ($1, $2, 'reset', $3, now() + $4)
             RETURNING id, expires_at",
        );
        let query = query.bind(hash(&code)).bind(user.0).bind(admin.id.0).bind(lasts);
        let (id, expires_at) = query.fetch_one(&mut *tx).await?;
        tx.commit().await?;
        Ok((Reset { id: TokenId(id), user, made_by: Some(admin.id), expires_at }, code))
    }

    /// Those that can still be used, oldest first.
    pub async fn resets(&self) -> Result<Vec<Reset>> {
        let query = sqlx::query_as(
            "SELECT id, user_id, made_by, expires_at FROM tokens WHERE kind = 'reset' AND expires_at > now()
             ORDER BY created_at",
        );
        let rows: Vec<(Uuid, Uuid, Option<Uuid>, _)> = query.fetch_all(&self.pool).await?;
        let resets = rows.into_iter().map(|(id, user, made_by, expires_at)| Reset {
            id: TokenId(id),
            user: UserId(user),
            made_by: made_by.map(UserId),
            expires_at,
        });
        Ok(resets.collect())
    }

    /// False if there is no such link.
    pub async fn withdraw_reset(&self, id: TokenId) -> Result<bool> {
        let query = sqlx::query("DELETE FROM tokens WHERE id = $1 AND kind = 'reset'");
        Ok(query.bind(id.0).execute(&self.pool).await?.rows_affected() == 1)
    }

    /// Whose password the code can set now.
    pub async fn user_by_reset(&self, code: &str) -> Result<Option<User>> {
        let query = sqlx::query(
            "SELECT u.* FROM tokens t JOIN users u ON u.id = t.user_id
             WHERE t.hash = $1 AND t.kind = 'reset' AND t.expires_at > now() AND NOT u.disabled",
        );
        query.bind(hash(code)).fetch_optional(&self.pool).await?.as_ref().map(User::from_row).transpose()
    }
}
