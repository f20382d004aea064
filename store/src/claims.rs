//! Who may act on a session: epochs, and the claims and leases of effects.

use std::time::Duration;

use siesta_events::{NewEvent, SessionId};
use uuid::Uuid;

use crate::{Result, SessionTx, Store, StoreError};

/// How long silence must last before a worker is presumed dead.
pub const LEASE: Duration = Duration::from_secs(6);

/// The right to write to a session, until someone raises its epoch again.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Fence {
    pub session: SessionId,
    pub epoch: u64,
}

/// The right to carry out one effect.
#[derive(Debug, Clone, Copy)]
pub struct Claim {
    pub fence: Fence,
    nonce: Uuid,
}

impl Store {
    /// Locks the session, unless it has been taken over since `fence` was issued.
    pub async fn lock_fenced(&self, fence: Fence) -> Result<SessionTx> {
        let tx = self.lock(fence.session).await?;
        if tx.is_held_by(fence) { Ok(tx) } else { Err(StoreError::Fenced) }
    }

    pub async fn holds(&self, fence: Fence) -> Result<bool> {
        let query = sqlx::query_scalar("SELECT EXISTS (SELECT FROM sessions WHERE id = $1 AND epoch = $2)");
        Ok(query.bind(fence.session.0).bind(fence.epoch as i64).fetch_one(&self.pool).await?)
    }

    /// False once the effect is settled or someone else has taken it over.
    pub async fn renew(&self, claim: Claim) -> Result<bool> {
        // It need not be flushed: a renewal that a crash forgets is made again.
        let renewed = sqlx::query(
            "UPDATE claims SET lease_until = now() + $3 WHERE session_id = $1 AND nonce = $2
             RETURNING set_config('synchronous_commit', 'off', true)",
        )
        .bind(claim.fence.session.0)
        .bind(claim.nonce)
        .bind(LEASE)
        .execute(&self.pool)
        .await?;
        Ok(renewed.rows_affected() == 1)
    }
}

impl SessionTx {
    pub fn is_held_by(&self, fence: Fence) -> bool {
        self.epoch == fence.epoch
    }

    /// Takes the session over: every earlier fence stops working.
    pub fn raise_epoch(&mut self) -> Fence {
        self.epoch += 1;
        Fence { session: self.session, epoch: self.epoch }
    }

    /// Appends a `model.call` or `tool.call`. `None` means that it was claimed before, and must not be carried out.
    pub async fn claim(&mut self, call: NewEvent) -> Result<Option<Claim>> {
        if !self.insert(call).await?.1 {
            return Ok(None);
        }
        let claim = self.take_lease(true).await?;
        claim.map(Some).ok_or(StoreError::Refused("a cancelled job claims no effect"))
    }

    /// Takes the open effect's lease. `None` while its holder is alive, or if no effect is open.
    pub async fn take_over(&mut self) -> Result<Option<Claim>> {
        self.take_lease(false).await
    }

    async fn take_lease(&mut self, unless_cancelled: bool) -> Result<Option<Claim>> {
        let nonce = Uuid::new_v4();
        let taken = sqlx::query(
            "UPDATE claims SET nonce = $2, lease_until = clock_timestamp() + $3
             WHERE session_id = $1 AND lease_until < clock_timestamp()
               AND NOT ($4 AND EXISTS (SELECT FROM unfinished_jobs WHERE session_id = $1 AND cancel_requested))",
        )
        .bind(self.session.0)
        .bind(nonce)
        .bind(LEASE)
        .bind(unless_cancelled)
        .execute(&mut *self.tx)
        .await?;
        if taken.rows_affected() == 0 {
            return Ok(None);
        }
        Ok(Some(Claim { fence: self.raise_epoch(), nonce }))
    }

    pub async fn has_open_effect(&mut self) -> Result<bool> {
        let query = sqlx::query_scalar("SELECT EXISTS (SELECT FROM claims WHERE session_id = $1)");
        Ok(query.bind(self.session.0).fetch_one(&mut *self.tx).await?)
    }

    /// Answers a tool call without running it. Nothing is claimed, so this is allowed after a cancel.
    pub async fn decline_tool(&mut self, call: NewEvent, result: NewEvent) -> Result<()> {
        self.insert(call).await?;
        self.insert(result).await.map(drop)
    }
}
