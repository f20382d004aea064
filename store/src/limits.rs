//! What a user or an address has used, counted here so that a limit holds across processes.

use std::time::Duration;

use siesta_events::UserId;
use sqlx::PgExecutor;

use crate::{Result, SessionTx, Store};

#[derive(Debug, Clone, Copy)]
pub struct Rate {
    pub count: u32,
    pub within: Duration,
}

/// The operator's settings for everyone else.
#[derive(Debug, Clone, Copy)]
pub struct UserLimits {
    pub turns: Rate,
    pub sandboxes: u32,
    pub allowance_usd: f64,
}

impl Store {
    /// Counts one attempt. Past the rate, it returns how long it is until the count starts again.
    pub async fn attempt(&self, key: &str, rate: Rate) -> Result<Option<Duration>> {
        attempt(&self.pool, key, rate).await
    }

    pub async fn uncount_attempts(&self, keys: &[String]) -> Result<()> {
        let query = sqlx::query!("UPDATE attempts SET count = count - 1 WHERE key = ANY($1) AND count > 0", keys);
        query.execute(&self.pool).await?;
        Ok(())
    }

    pub async fn clear_attempts(&self, key: &str) -> Result<()> {
        sqlx::query!("DELETE FROM attempts WHERE key = $1", key).execute(&self.pool).await?;
        Ok(())
    }

    pub async fn forget_expired(&self) -> Result<()> {
        sqlx::query!(
            "WITH attempts AS (DELETE FROM attempts WHERE until < now()),
                  invitations AS (DELETE FROM invitations WHERE expires_at < now())
             DELETE FROM tokens WHERE expires_at < now()"
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }
}

impl SessionTx {
    /// Counts a job as `Store::attempt` does. The owner's other admissions then wait for this transaction, and so see
    /// what it adds.
    pub async fn attempt_turn(&mut self, owner: UserId, rate: Rate) -> Result<Option<Duration>> {
        attempt(self.db().await?, &format!("turns {owner}"), rate).await
    }

    /// Whether this session would need a sandbox while `limit` of its owner's others are at work or being looked at.
    pub async fn exceeds_sandboxes(&mut self, owner: UserId, limit: u32) -> Result<bool> {
        let query = sqlx::query_scalar!(
            r#"SELECT count(*) >= $3 AND NOT coalesce(bool_or(s.id = $1), false) AS "exceeds!"
               FROM sessions s JOIN projects p ON p.id = s.project_id
               LEFT JOIN unfinished_jobs j ON j.session_id = s.id AND j.state = 'running'
               LEFT JOIN sandboxes b ON b.session_id = s.id AND b.state <> 'gone'
               WHERE p.owner_id = $2 AND NOT p.deleting
                 AND (j.job_id IS NOT NULL OR b.state IS NOT NULL AND (s.watched_until > now() OR s.id = $1))"#,
            self.session.0,
            owner.0,
            i64::from(limit)
        );
        Ok(query.fetch_one(self.db().await?).await?)
    }
}

async fn attempt(db: impl PgExecutor<'_>, key: &str, rate: Rate) -> Result<Option<Duration>> {
    let query = sqlx::query!(
        r#"INSERT INTO attempts AS a VALUES ($1, 1, now() + $2::interval) ON CONFLICT (key) DO UPDATE
         SET count = CASE WHEN a.until > now() THEN a.count + 1 ELSE 1 END,
               until = CASE WHEN a.until > now() THEN a.until ELSE excluded.until END
         RETURNING count, extract(epoch FROM until - now())::float8 AS "seconds!""#,
        key,
        rate.within as _
    );
    let row = query.fetch_one(db).await?;
    Ok((row.count as u32 > rate.count).then(|| Duration::from_secs_f64(row.seconds)))
}
