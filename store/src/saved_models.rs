//! The models that users set up themselves, with their keys encrypted at rest.

use ring::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use sha2::{Digest, Sha256};
use siesta_events::UserId;

use crate::{Result, Store, StoreError, random_bytes};

/// A shorter key would be half given away by its hint.
const SHORTEST_HINTED_KEY: usize = 12;

#[derive(Clone)]
pub struct Sealer(LessSafeKey);

impl Sealer {
    pub fn new(secret: &str) -> Self {
        let key = UnboundKey::new(&AES_256_GCM, &Sha256::digest(secret)).expect("SHA-256 is as long as an AES-256 key");
        Self(LessSafeKey::new(key))
    }

    /// The nonce, then the ciphertext. It is bound to its owner, so it is useless in another user's row.
    fn seal(&self, owner: UserId, key: &str) -> Vec<u8> {
        let nonce = random_bytes::<NONCE_LEN>();
        let mut sealed = key.as_bytes().to_vec();
        (self.0.seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::from(owner.0), &mut sealed))
            .expect("a model key is far below AES-GCM's size limit");
        [&nonce[..], &sealed].concat()
    }

    fn open(&self, owner: UserId, sealed: &[u8]) -> Option<String> {
        let (nonce, ciphertext) = sealed.split_first_chunk::<NONCE_LEN>()?;
        let mut buffer = ciphertext.to_vec();
        let plain = self.0.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::from(owner.0), &mut buffer).ok()?;
        String::from_utf8(plain.to_vec()).ok()
    }
}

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
        let key = sealed.map(|sealed| sealer.open(owner, &sealed).ok_or(StoreError::Unsealable)).transpose()?;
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
        .bind(key.map(|key| sealer.seal(owner, key)))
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
