//! The models that users set up themselves, with their keys encrypted at rest.

use siesta_events::UserId;

use crate::{Result, Sealer, Store, StoreError};

/// A shorter key would be half given away by its hint.
const SHORTEST_HINTED_KEY: usize = 12;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SavedModel {
    pub model: String,
    pub key_hint: Option<String>,
}

impl Store {
    /// Most recently saved first.
    pub async fn saved_models(&self, owner: UserId) -> Result<Vec<SavedModel>> {
        let query =
            sqlx::query_as("SELECT model, key_hint FROM saved_models WHERE user_id = $1 ORDER BY saved_at DESC");
        let rows: Vec<(String, _)> = query.bind(owner.0).fetch_all(&self.pool).await?;
        Ok(rows.into_iter().map(|(model, key_hint)| SavedModel { model, key_hint }).collect())
    }

    /// The address and key saved with this model, or else with the latest of the same provider.
    pub async fn saved_access(
        &self,
        sealer: &Sealer,
        owner: UserId,
        model: &str,
    ) -> Result<Option<(Option<String>, Option<String>)>> {
        let row: Option<(Option<String>, Option<Vec<u8>>)> = sqlx::query_as(
            "SELECT url, sealed_key FROM saved_models
             WHERE user_id = $1 AND split_part(model, '/', 1) = split_part($2, '/', 1)
             ORDER BY model = $2 DESC, saved_at DESC LIMIT 1",
        )
        .bind(owner.0)
        .bind(model)
        .fetch_optional(&self.pool)
        .await?;
        let Some((url, sealed)) = row else { return Ok(None) };
        let key = sealed.map(|sealed| sealer.open(owner.0, &sealed).ok_or(StoreError::Unsealable)).transpose()?;
        Ok(Some((url, key)))
    }

    /// Also makes it the owner's default.
    pub async fn save_model(
        &self,
        sealer: &Sealer,
        owner: UserId,
        model: &str,
        url: Option<&str>,
        key: Option<&str>,
    ) -> Result<()> {
        let hint = key.map(|key| match key.len() {
            ..SHORTEST_HINTED_KEY => "…".to_owned(),
            length => format!("…{}", &key[key.ceil_char_boundary(length - 4)..]),
        });
        sqlx::query(
            "WITH chosen AS (UPDATE users SET default_model = $2 WHERE id = $1)
             INSERT INTO saved_models (user_id, model, url, sealed_key, key_hint) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (user_id, model) DO UPDATE SET url = $3, sealed_key = $4, key_hint = $5, saved_at = now()",
        )
        .bind(owner.0)
        .bind(model)
        .bind(url)
        .bind(key.map(|key| sealer.seal(owner.0, key)))
        .bind(hint)
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    pub async fn forget_model(&self, owner: UserId, model: &str) -> Result<()> {
        sqlx::query(
            "WITH forgotten AS (DELETE FROM saved_models WHERE user_id = $1 AND model = $2)
             UPDATE users SET default_model = (
                 SELECT model FROM saved_models WHERE user_id = $1 AND model <> $2 ORDER BY saved_at DESC LIMIT 1
             ) WHERE id = $1 AND default_model = $2",
        )
        .bind(owner.0)
        .bind(model)
        .execute(&self.pool)
        .await?;
        Ok(())
    }
}
