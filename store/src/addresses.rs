//! Which model addresses have ever answered. One that has not is more likely wrong than down.

use crate::{Result, Store};

impl Store {
    /// Only a hash is kept, as an address may hold a credential.
    pub async fn mark_answered(&self, address: &str) -> Result<()> {
        let query = sqlx::query("INSERT INTO answered_addresses VALUES (sha256($1)) ON CONFLICT DO NOTHING");
        query.bind(address.as_bytes()).execute(&self.pool).await?;
        Ok(())
    }

    pub async fn has_answered(&self, address: &str) -> Result<bool> {
        let query = sqlx::query_scalar("SELECT EXISTS (SELECT FROM answered_addresses WHERE hash = sha256($1))");
        Ok(query.bind(address.as_bytes()).fetch_one(&self.pool).await?)
    }
}
