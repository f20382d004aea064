//! Reset links. Each lets one user's password be set once, and only a hash of its code is stored.

use std::time::Duration;

use chrono::{DateTime, Utc};
use siesta_events::{TokenId, UserId};

use crate::{Result, Store, User, hash, random_hex, require_found, users::query_users};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reset {
    pub id: TokenId,
    pub user: UserId,
    pub made_by: Option<UserId>,
    pub expires_at: DateTime<Utc>,
}

impl Store {
    /// Returns a new link and its code. It takes the place of any earlier one for that user.
    pub async fn create_reset(&self, admin: &User, user: UserId, lasts: Duration) -> Result<(Reset, String)> {
        let mut tx = self.begin_as(admin).await?;
        let code = random_hex::<32>();
        let query = sqlx::query!(
            r#"WITH replaced AS (DELETE FROM tokens WHERE user_id = $2 AND kind = 'reset')
               INSERT INTO tokens (hash, user_id, kind, made_by, expires_at)
               VALUES ($1, $2, 'reset', $3, now() + $4::interval)
               RETURNING id, expires_at AS "expires_at!""#,
            hash(&code),
            user.0,
            admin.id.0,
            lasts as _
        );
        let row = query.fetch_one(&mut *tx).await?;
        tx.commit().await?;
        Ok((Reset { id: TokenId(row.id), user, made_by: Some(admin.id), expires_at: row.expires_at }, code))
    }

    /// The links that can still be used, oldest first.
    pub async fn resets(&self) -> Result<Vec<Reset>> {
        let query = sqlx::query!(
            r#"SELECT id, user_id, made_by, expires_at AS "expires_at!" FROM tokens
               WHERE kind = 'reset' AND expires_at > now() AND user_id NOT IN (SELECT id FROM users WHERE disabled)
               ORDER BY created_at"#
        );
        let resets = query.fetch_all(&self.pool).await?.into_iter().map(|row| Reset {
            id: TokenId(row.id),
            user: UserId(row.user_id),
            made_by: row.made_by.map(UserId),
            expires_at: row.expires_at,
        });
        Ok(resets.collect())
    }

    pub async fn withdraw_reset(&self, id: TokenId) -> Result<()> {
        let query = sqlx::query!("DELETE FROM tokens WHERE id = $1 AND kind = 'reset'", id.0);
        require_found(query.execute(&self.pool).await?.rows_affected())
    }

    /// Finds the user whom the code is for. It sets no password while they are disabled.
    pub async fn user_by_reset(&self, code: &str) -> Result<Option<User>> {
        let query = query_users!(
            from "tokens t JOIN users u ON u.id = t.user_id
             WHERE t.hash = $1 AND t.kind = 'reset' AND t.expires_at > now()",
            hash(code),
        );
        Ok(query.fetch_optional(&self.pool).await?)
    }
}
