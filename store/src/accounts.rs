//! Users and their tokens. Only a token's hash is stored.

use std::time::Duration;

use sha2::{Digest, Sha256};
use siesta_events::UserId;
use uuid::Uuid;

use crate::{Result, Store, random_hex};

/// Fixed, so that processes which start at the same moment agree on who the first owner is.
const FIRST_OWNER: Uuid = Uuid::from_u128(1);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct User {
    pub id: UserId,
    pub operator: bool,
    pub default_model: Option<String>,
}

fn hash(token: &str) -> Vec<u8> {
    Sha256::digest(token).to_vec()
}

impl Store {
    /// Makes `token` the first owner's. An earlier one stops working, with the cookies that came from it.
    pub async fn set_first_owner(&self, token: &str) -> Result<UserId> {
        sqlx::query(
            "WITH owner AS (INSERT INTO users (id, operator) VALUES ($1, true) ON CONFLICT DO NOTHING),
                  stale AS (DELETE FROM tokens WHERE kind = 'setting' AND hash <> $2 OR expires_at < now())
             INSERT INTO tokens (hash, user_id, kind) VALUES ($2, $1, 'setting') ON CONFLICT DO NOTHING",
        )
        .bind(FIRST_OWNER)
        .bind(hash(token))
        .execute(&self.pool)
        .await?;
        Ok(UserId(FIRST_OWNER))
    }

    /// Returns the new user's bearer token.
    pub async fn create_user(&self) -> Result<(UserId, String)> {
        let (id, token) = (UserId::random(), random_hex::<32>());
        sqlx::query(
            "WITH created AS (INSERT INTO users (id, operator) VALUES ($1, false))
             INSERT INTO tokens (hash, user_id, kind) VALUES ($2, $1, 'api')",
        )
        .bind(id.0)
        .bind(hash(&token))
        .execute(&self.pool)
        .await?;
        Ok((id, token))
    }

    pub async fn user_by_token(&self, token: &str) -> Result<Option<User>> {
        let row: Option<(Uuid, bool, Option<String>)> = sqlx::query_as(
            "SELECT u.id, u.operator, u.default_model FROM tokens t JOIN users u ON u.id = t.user_id
             WHERE t.hash = $1 AND coalesce(t.expires_at > now(), true)",
        )
        .bind(hash(token))
        .fetch_optional(&self.pool)
        .await?;
        Ok(row.map(|(id, operator, default_model)| User { id: UserId(id), operator, default_model }))
    }

    /// Trades a bearer token for a cookie's value. `None` if the token is nobody's.
    pub async fn sign_in_browser(&self, token: &str, lasts: Duration) -> Result<Option<String>> {
        let cookie = random_hex::<32>();
        let created = sqlx::query(
            "INSERT INTO tokens (hash, user_id, kind, parent, expires_at)
             SELECT $2, user_id, 'browser', hash, now() + $3 FROM tokens WHERE hash = $1 AND kind <> 'browser'",
        )
        .bind(hash(token))
        .bind(hash(&cookie))
        .bind(lasts)
        .execute(&self.pool)
        .await?;
        Ok((created.rows_affected() == 1).then_some(cookie))
    }

    pub async fn sign_out_browser(&self, cookie: &str) -> Result<()> {
        let query = sqlx::query("DELETE FROM tokens WHERE hash = $1 AND kind = 'browser'");
        query.bind(hash(cookie)).execute(&self.pool).await?;
        Ok(())
    }
}
