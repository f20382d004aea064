//! The models that users set up themselves, with their keys encrypted at rest.

use siesta_events::{GivenPrice, SavedAccess, UserId};
use sqlx::{Row, postgres::PgRow};

use crate::{Result, Sealer, Store, StoreError};

/// A shorter key would be half given away by its hint.
const SHORTEST_HINTED_KEY: usize = 12;

#[derive(Debug, Clone, PartialEq)]
pub struct SavedModel {
    pub model: String,
    pub url: Option<String>,
    pub key_hint: Option<String>,
    pub price: Option<GivenPrice>,
}

fn price_in(row: &PgRow) -> Result<Option<GivenPrice>> {
    let Some(input) = row.try_get::<Option<f64>, _>("input_usd")? else { return Ok(None) };
    Ok(Some(GivenPrice { input, output: row.try_get("output_usd")?, cache_read: row.try_get("cache_read_usd")? }))
}

/// Another model's row lends its key, but not its price.
fn access_in(row: &PgRow, sealer: &Sealer, owner: UserId, model: &str) -> Result<SavedAccess> {
    let sealed: Option<Vec<u8>> = row.try_get("sealed_key")?;
    let is_own_row = row.try_get::<String, _>("model")? == model;
    Ok(SavedAccess {
        url: row.try_get("url")?,
        key: sealed.map(|sealed| sealer.open(owner.0, &sealed).ok_or(StoreError::Unsealable)).transpose()?,
        workspace_id: row.try_get("workspace_id")?,
        price: if is_own_row { price_in(row)? } else { None },
    })
}

impl Store {
    /// Most recently saved first.
    pub async fn saved_models(&self, owner: UserId) -> Result<Vec<SavedModel>> {
        let query = sqlx::query("SELECT * FROM saved_models WHERE user_id = $1 ORDER BY saved_at DESC");
        let read = |row: &PgRow| -> Result<SavedModel> {
            Ok(SavedModel {
                model: row.try_get("model")?,
                url: row.try_get("url")?,
                key_hint: row.try_get("key_hint")?,
                price: price_in(row)?,
            })
        };
        query.bind(owner.0).fetch_all(&self.pool).await?.iter().map(read).collect()
    }

    /// What was saved with this model. One that was not saved is at its provider's usual address, so it gets only a
    /// key that was saved for that address.
    pub async fn saved_access(&self, sealer: &Sealer, owner: UserId, model: &str) -> Result<Option<SavedAccess>> {
        let query = sqlx::query(
            "SELECT * FROM saved_models
             WHERE user_id = $1 AND split_part(model, '/', 1) = split_part($2, '/', 1) AND (model = $2 OR url IS NULL)
             ORDER BY model = $2 DESC, saved_at DESC LIMIT 1",
        );
        let row = query.bind(owner.0).bind(model).fetch_optional(&self.pool).await?;
        row.map(|row| access_in(&row, sealer, owner, model)).transpose()
    }

    /// What was saved for this model's provider at this address.
    pub async fn saved_access_at(
        &self,
        sealer: &Sealer,
        owner: UserId,
        model: &str,
        url: Option<&str>,
    ) -> Result<Option<SavedAccess>> {
        let query = sqlx::query(
            "SELECT * FROM saved_models
             WHERE user_id = $1 AND split_part(model, '/', 1) = split_part($2, '/', 1) AND url IS NOT DISTINCT FROM $3
             ORDER BY model = $2 DESC, saved_at DESC LIMIT 1",
        );
        let row = query.bind(owner.0).bind(model).bind(url).fetch_optional(&self.pool).await?;
        row.map(|row| access_in(&row, sealer, owner, model)).transpose()
    }

    /// Also makes it the owner's default. Its key replaces that of the provider's other models at the same address.
    pub async fn save_model(&self, sealer: &Sealer, owner: UserId, model: &str, access: &SavedAccess) -> Result<()> {
        let key = access.key.as_deref();
        let hint = key.map(|key| match key.len() {
            ..SHORTEST_HINTED_KEY => "…".to_owned(),
            length => format!("…{}", &key[key.ceil_char_boundary(length - 4)..]),
        });
        sqlx::query(
            "WITH chosen AS (UPDATE users SET default_model = $2 WHERE id = $1),
             neighbours AS (
                 UPDATE saved_models SET sealed_key = $4, key_hint = $5, workspace_id = $6
                 WHERE user_id = $1 AND model <> $2 AND split_part(model, '/', 1) = split_part($2, '/', 1)
                   AND url IS NOT DISTINCT FROM $3 AND $4 IS NOT NULL
             )
             INSERT INTO saved_models
                 (user_id, model, url, sealed_key, key_hint, workspace_id, input_usd, output_usd, cache_read_usd)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
             ON CONFLICT (user_id, model) DO UPDATE SET url = $3, sealed_key = $4, key_hint = $5, workspace_id = $6,
                 input_usd = $7, output_usd = $8, cache_read_usd = $9, saved_at = now()",
        )
        .bind(owner.0)
        .bind(model)
        .bind(access.url.as_deref())
        .bind(key.map(|key| sealer.seal(owner.0, key)))
        .bind(hint)
        .bind(access.workspace_id.as_deref())
        .bind(access.price.map(|price| price.input))
        .bind(access.price.map(|price| price.output))
        .bind(access.price.and_then(|price| price.cache_read))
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
