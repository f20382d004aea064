//! Bearer tokens and cookies. Only a hash of each is stored.

use std::time::Duration;

use chrono::{DateTime, Utc};
use siesta_events::{TokenId, UserId};
use uuid::Uuid;

use crate::{Result, Store, User, hash, random_hex, require_found, users::query_users};

/// It is fixed, so that processes which start at the same moment agree on who the operator is.
const OPERATOR: Uuid = Uuid::from_u128(1);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ApiToken {
    pub id: TokenId,
    pub name: String,
    pub created_at: DateTime<Utc>,
}

impl Store {
    /// Makes `token` the operator's. An earlier one stops working, with the cookies that came from it.
    pub async fn set_first_owner(&self, token: &str) -> Result<UserId> {
        sqlx::query!(
            "WITH owner AS (INSERT INTO users (id, operator) VALUES ($1, true) ON CONFLICT DO NOTHING),
                  stale AS (DELETE FROM tokens WHERE kind = 'setting' AND hash <> $2)
             INSERT INTO tokens (hash, user_id, kind) VALUES ($2, $1, 'setting') ON CONFLICT DO NOTHING",
            OPERATOR,
            hash(token)
        )
        .execute(&self.pool)
        .await?;
        Ok(UserId(OPERATOR))
    }

    /// Finds a user by a bearer token or a cookie's value. A disabled user's are nobody's.
    pub async fn user_by_token(&self, token: &str) -> Result<Option<User>> {
        let query = query_users!(
            from "tokens t JOIN users u ON u.id = t.user_id
             WHERE t.hash = $1 AND t.kind <> 'reset' AND coalesce(t.expires_at > now(), true) AND NOT u.disabled",
            hash(token),
        );
        Ok(query.fetch_optional(&self.pool).await?)
    }

    /// Trades a bearer token for a cookie's value, which ends when that token does. A token that is nobody's gets none.
    pub async fn trade_for_cookie(&self, token: &str, lasts: Duration) -> Result<Option<String>> {
        let cookie = random_hex::<32>();
        let created = sqlx::query!(
            "INSERT INTO tokens (hash, user_id, kind, parent, expires_at)
             SELECT $2, user_id, 'browser', hash, now() + $3::interval FROM tokens JOIN users u ON u.id = user_id
             WHERE hash = $1 AND kind IN ('setting', 'api') AND NOT u.disabled",
            hash(token),
            hash(&cookie),
            lasts as _
        );
        let created = created.execute(&self.pool).await?;
        Ok((created.rows_affected() == 1).then_some(cookie))
    }

    pub async fn create_cookie(&self, user: &User, lasts: Duration) -> Result<String> {
        Ok(self.issue(user, "browser", None, Some(lasts)).await?.1)
    }

    pub async fn end_cookie(&self, cookie: &str) -> Result<()> {
        let query = sqlx::query!("DELETE FROM tokens WHERE hash = $1 AND kind = 'browser'", hash(cookie));
        query.execute(&self.pool).await?;
        Ok(())
    }

    pub async fn create_api_token(&self, user: &User, name: &str) -> Result<(TokenId, String)> {
        self.issue(user, "api", Some(name), None).await
    }

    /// The user's API tokens, oldest first.
    pub async fn api_tokens(&self, user: UserId) -> Result<Vec<ApiToken>> {
        let query = sqlx::query_as!(
            ApiToken,
            r#"SELECT id, name AS "name!", created_at FROM tokens
               WHERE user_id = $1 AND kind = 'api' ORDER BY created_at"#,
            user.0
        );
        Ok(query.fetch_all(&self.pool).await?)
    }

    pub async fn revoke_api_token(&self, user: UserId, token: TokenId) -> Result<()> {
        let query = sqlx::query!("DELETE FROM tokens WHERE user_id = $1 AND id = $2 AND kind = 'api'", user.0, token.0);
        require_found(query.execute(&self.pool).await?.rows_affected())
    }

    async fn issue(
        &self,
        user: &User,
        kind: &str,
        name: Option<&str>,
        lasts: Option<Duration>,
    ) -> Result<(TokenId, String)> {
        let mut tx = self.begin_as(user).await?;
        let token = random_hex::<32>();
        let query = sqlx::query_scalar!(
            "INSERT INTO tokens (hash, user_id, kind, name, expires_at)
             VALUES ($1, $2, $3, $4, now() + $5::interval) RETURNING id",
            hash(&token),
            user.id.0,
            kind,
            name,
            lasts as _
        );
        let id = query.fetch_one(&mut *tx).await?;
        tx.commit().await?;
        Ok((TokenId(id), token))
    }
}
