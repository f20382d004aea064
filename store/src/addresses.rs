//! Which model addresses have ever answered. One that has not is more likely wrong than down.

use crate::{Result, Store};

impl Store {
    /// Only a hash is kept, as an address may hold a credential.
    pub async fn mark_answered(&self, address: &str) -> Result<()> {
        let query = sqlx::query!(
            "INSERT INTO answered_addresses VALUES (sha256($1)) ON CONFLICT DO NOTHING",
            address.as_bytes()
        );
        query.execute(&self.pool).await?;
        Ok(())
    }

    pub async fn has_answered(&self, address: &str) -> Result<bool> {
        let query = sqlx::query_scalar!(
            r#"SELECT EXISTS (SELECT FROM answered_addresses WHERE hash = sha256($1)) AS "found!""#,
            address.as_bytes()
        );
        Ok(query.fetch_one(&self.pool).await?)
    }
}
