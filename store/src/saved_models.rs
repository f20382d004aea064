//! The models that users set up themselves, with their keys encrypted at rest.

use siesta_events::{GivenPrice, SavedAccess, UserId};

use crate::{Result, Sealer, Store, StoreError, require_found};

/// A shorter key would be half given away by its hint.
const SHORTEST_HINTED_KEY: usize = 12;

#[derive(Debug, Clone, PartialEq)]
pub struct SavedModel {
    pub model: String,
    pub url: Option<String>,
    pub key_hint: Option<String>,
    pub price: Option<GivenPrice>,
}

struct ModelRow {
    model: String,
    url: Option<String>,
    sealed_key: Option<Vec<u8>>,
    key_hint: Option<String>,
    workspace_id: Option<String>,
    input_usd: Option<f64>,
    output_usd: Option<f64>,
    cache_read_usd: Option<f64>,
}

macro_rules! query_models {
    ($condition:literal, $($argument:tt)*) => {
        sqlx::query_as!(
            ModelRow,
            "SELECT model, url, sealed_key, key_hint, workspace_id, input_usd, output_usd, cache_read_usd
             FROM saved_models " + $condition, $($argument)*
        )
    };
}

impl ModelRow {
    fn price(&self) -> Option<GivenPrice> {
        Some(GivenPrice { input: self.input_usd?, output: self.output_usd?, cache_read: self.cache_read_usd })
    }

    /// Another model's row lends its key, but not its price.
    fn access_for(self, model: &str, sealer: &Sealer, owner: UserId) -> Result<SavedAccess> {
        let price = if self.model == model { self.price() } else { None };
        let key = self.sealed_key.map(|sealed| sealer.open(owner.0, &sealed).ok_or(StoreError::Unsealable));
        Ok(SavedAccess { url: self.url, key: key.transpose()?, workspace_id: self.workspace_id, price })
    }
}

impl Store {
    /// The owner's models, most recently saved first.
    pub async fn saved_models(&self, owner: UserId) -> Result<Vec<SavedModel>> {
        let rows = query_models!("WHERE user_id = $1 ORDER BY saved_at DESC", owner.0).fetch_all(&self.pool).await?;
        let saved =
            |row: ModelRow| SavedModel { price: row.price(), model: row.model, url: row.url, key_hint: row.key_hint };
        Ok(rows.into_iter().map(saved).collect())
    }

    /// What was saved with this model. One that was not saved is at its provider's usual address, so it gets only a
    /// key that was saved for that address.
    pub async fn saved_access(&self, sealer: &Sealer, owner: UserId, model: &str) -> Result<Option<SavedAccess>> {
        let query =
            query_models!(
            "WHERE user_id = $1 AND split_part(model, '/', 1) = split_part($2, '/', 1) AND (model = $2 OR url IS NULL)
             ORDER BY model = $2 DESC, saved_at DESC LIMIT 1", owner.0, model,
        );
        let row = query.fetch_optional(&self.pool).await?;
        row.map(|row| row.access_for(model, sealer, owner)).transpose()
    }

    /// What was saved for this model's provider at this address.
    pub async fn saved_access_at(
        &self,
        sealer: &Sealer,
        owner: UserId,
        model: &str,
        url: Option<&str>,
    ) -> Result<Option<SavedAccess>> {
        let query =
            query_models!(
            "WHERE user_id = $1 AND split_part(model, '/', 1) = split_part($2, '/', 1) AND url IS NOT DISTINCT FROM $3
             ORDER BY model = $2 DESC, saved_at DESC LIMIT 1", owner.0, model, url,
        );
        let row = query.fetch_optional(&self.pool).await?;
        row.map(|row| row.access_for(model, sealer, owner)).transpose()
    }

    /// Saves a model as the owner's default. Its key replaces that of the provider's other models at the same address.
    pub async fn save_model(&self, sealer: &Sealer, owner: UserId, model: &str, access: &SavedAccess) -> Result<()> {
        let key = access.key.as_deref();
        let hint = key.map(|key| match key.len() {
            ..SHORTEST_HINTED_KEY => "…".to_owned(),
            length => format!("…{}", &key[key.ceil_char_boundary(length - 4)..]),
        });
        sqlx::query!(
            "WITH chosen AS (UPDATE users SET default_model = $2 WHERE id = $1),
             neighbours AS (
                 UPDATE saved_models SET sealed_key = $4, key_hint = $5, workspace_id = $6
                 WHERE user_id = $1 AND model <> $2 AND split_part(model, '/', 1) = split_part($2, '/', 1)
                   AND url IS NOT DISTINCT FROM $3 AND $4::bytea IS NOT NULL
             )
             INSERT INTO saved_models
                 (user_id, model, url, sealed_key, key_hint, workspace_id, input_usd, output_usd, cache_read_usd)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
             ON CONFLICT (user_id, model) DO UPDATE SET url = $3, sealed_key = $4, key_hint = $5, workspace_id = $6,
                 input_usd = $7, output_usd = $8, cache_read_usd = $9, saved_at = now()",
            owner.0,
            model,
            access.url.as_deref(),
            key.map(|key| sealer.seal(owner.0, key)),
            hint,
            access.workspace_id.as_deref(),
            access.price.map(|price| price.input),
            access.price.map(|price| price.output),
            access.price.and_then(|price| price.cache_read)
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    /// The saved models that the operator lets everyone call, most recently saved first.
    pub async fn shared_models(&self) -> Result<Vec<String>> {
        let query = sqlx::query_scalar!("SELECT model FROM saved_models WHERE shared ORDER BY saved_at DESC");
        Ok(query.fetch_all(&self.pool).await?)
    }

    /// What the operator saved with this very model, if they share it.
    pub async fn shared_access(&self, sealer: &Sealer, model: &str) -> Result<Option<SavedAccess>> {
        let query = sqlx::query_scalar!("SELECT user_id FROM saved_models WHERE shared AND model = $1", model);
        let Some(operator) = query.fetch_optional(&self.pool).await? else { return Ok(None) };
        let row = query_models!("WHERE shared AND model = $1", model).fetch_optional(&self.pool).await?;
        row.map(|row| row.access_for(model, sealer, UserId(operator))).transpose()
    }

    pub async fn share_model(&self, operator: UserId, model: &str, shared: bool) -> Result<()> {
        let query = sqlx::query!(
            "UPDATE saved_models SET shared = $3 WHERE user_id = $1 AND model = $2",
            operator.0,
            model,
            shared
        );
        require_found(query.execute(&self.pool).await?.rows_affected())
    }

    pub async fn forget_model(&self, owner: UserId, model: &str) -> Result<()> {
        sqlx::query!(
            "WITH forgotten AS (DELETE FROM saved_models WHERE user_id = $1 AND model = $2)
             UPDATE users SET default_model = (
                 SELECT model FROM saved_models WHERE user_id = $1 AND model <> $2 ORDER BY saved_at DESC LIMIT 1
             ) WHERE id = $1 AND default_model = $2",
            owner.0,
            model
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }
}
