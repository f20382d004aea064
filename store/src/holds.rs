//! Money that is held for replies which are still being written, so that jobs which share a limit cannot pass it
//! together.

use siesta_events::{ProjectId, UserId};
use sqlx::PgExecutor;

use crate::{Result, SessionTx, Store, StoreError};

/// The first key of the advisory lock on one user's spending.
const SPENDING_LOCK: i32 = 0x5135_7A03;

/// What counts against a limit.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Committed {
    /// It includes the estimates of the calls in flight.
    pub spent_usd: f64,
    pub held_usd: f64,
}

impl SessionTx {
    /// Until this transaction ends, no other job of these users or their projects can claim a call under a shared limit.
    pub async fn lock_spending(&mut self, users: [UserId; 2]) -> Result<()> {
        // One order for all, or two who share projects could wait for each other.
        for user in std::collections::BTreeSet::from(users.map(|user| user.0)) {
            let query =
                sqlx::query!("SELECT FROM pg_advisory_xact_lock($1, hashtext($2::uuid::text))", SPENDING_LOCK, user);
            query.execute(self.db().await?).await?;
        }
        Ok(())
    }

    pub async fn committed_by_project(&mut self, project: ProjectId) -> Result<Committed> {
        committed_by_project(self.db().await?, project).await
    }

    /// What the user has committed of the operator's money this month.
    pub async fn committed_by_user(&mut self, user: UserId) -> Result<Committed> {
        let query = sqlx::query_as!(
            Committed,
            r#"SELECT coalesce(sum(usd), 0) AS "spent_usd!", coalesce(sum(c.held_usd), 0) AS "held_usd!"
               FROM charges LEFT JOIN claims c USING (session_id, effect_id)
               WHERE user_id = $1 AND at >= date_trunc('month', now(), 'UTC')"#,
            user.0
        );
        Ok(query.fetch_one(self.db().await?).await?)
    }

    /// Holds money for the call that has just been claimed. The hold ends with its claim.
    pub fn hold_usd(&mut self, usd: f64) -> Result<()> {
        self.draft.claimed.as_mut().ok_or(StoreError::Refused("money is held for a claim"))?.held_usd = usd;
        Ok(())
    }
}

impl Store {
    pub async fn committed_by_project(&self, project: ProjectId) -> Result<Committed> {
        committed_by_project(&self.pool, project).await
    }
}

async fn committed_by_project(db: impl PgExecutor<'_>, project: ProjectId) -> Result<Committed> {
    let query = sqlx::query_as!(
        Committed,
        r#"SELECT coalesce(sum(s.spent_usd + coalesce(c.estimated_usd, 0)), 0) AS "spent_usd!",
                  coalesce(sum(c.held_usd), 0) AS "held_usd!"
           FROM sessions s LEFT JOIN claims c ON c.session_id = s.id WHERE s.project_id = $1"#,
        project.0
    );
    Ok(query.fetch_one(db).await?)
}
