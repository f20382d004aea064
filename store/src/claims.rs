//! Who may act on a session: epochs, and the claims and leases of effects.

use siesta_events::{NewEvent, SessionId};
use uuid::Uuid;

use crate::{Epoch, LEASE, Lease, Result, SessionTx, Store, StoreError, append::Inserted, draft::Claimed};

/// The right to carry out one effect.
#[derive(Debug, Clone, Copy)]
pub struct Claim {
    pub epoch: Epoch,
    nonce: Uuid,
}

impl Store {
    /// Locks the session, unless it has been taken over since `epoch` began.
    pub async fn lock_at(&self, epoch: Epoch) -> Result<SessionTx> {
        let tx = self.lock(epoch.session).await?;
        if tx.draft.tip.epoch == epoch.number { Ok(tx) } else { Err(StoreError::Fenced) }
    }

    pub async fn is_current(&self, epoch: Epoch) -> Result<bool> {
        let query = sqlx::query_scalar!(
            r#"SELECT EXISTS (SELECT FROM sessions WHERE id = $1 AND epoch = $2) AS "is_current!""#,
            epoch.session.0,
            epoch.number as i64,
        );
        Ok(query.fetch_one(&self.pool).await?)
    }

    /// Where the session's open model call is kept. The first release made its calls in the worker, and kept none.
    pub async fn call_kept_at(&self, session: SessionId) -> Result<Option<String>> {
        let query = sqlx::query_scalar!("SELECT kept_at FROM claims WHERE session_id = $1", session.0);
        Ok(query.fetch_optional(&self.pool).await?.flatten())
    }

    /// Whether a worker that still lives has the session's open effect.
    pub async fn is_effect_held(&self, session: SessionId) -> Result<bool> {
        let query = sqlx::query_scalar!(
            r#"SELECT EXISTS (SELECT FROM claims WHERE session_id = $1 AND lease_until > now()) AS "is_held!""#,
            session.0
        );
        Ok(query.fetch_one(&self.pool).await?)
    }

    /// The lease is lost once the effect is settled, or someone else has taken it over.
    pub async fn renew_claim(&self, claim: Claim) -> Result<Lease> {
        // It need not be flushed: a renewal that a crash forgets is made again.
        let query = sqlx::query!(
            "UPDATE claims SET lease_until = now() + $3::interval WHERE session_id = $1 AND nonce = $2
             RETURNING set_config('synchronous_commit', 'off', true)",
            claim.epoch.session.0,
            claim.nonce,
            LEASE as _,
        );
        Ok(Lease::after_renewing(query.fetch_all(&self.pool).await?.len() as u64))
    }
}

impl SessionTx {
    /// Takes the session over, so that every earlier epoch stops working.
    pub fn raise_epoch(&mut self) -> Epoch {
        self.draft.tip.epoch += 1;
        Epoch { session: self.session, number: self.draft.tip.epoch }
    }

    /// Appends a `model.call` or `tool.call`. It returns `None` if that was claimed before, and must not be carried
    /// out. `kept_at` says where a model call will be kept.
    pub async fn claim(&mut self, call: NewEvent, kept_at: Option<&str>) -> Result<Option<Claim>> {
        let claimed = Claimed::of(&call.body, kept_at).ok_or(StoreError::Refused("only an effect is claimed"))?;
        if self.draft.has_effect() {
            self.db().await?;
        }
        if let Inserted::Repeated(_) = self.insert(call).await? {
            return Ok(None);
        }
        if self.state().open_job().is_some_and(|job| job.cancel_requested) {
            return Err(self.stale_if_optimistic(StoreError::Refused("a cancelled job claims no effect")));
        }
        let nonce = self.draft.claimed.insert(claimed).nonce;
        Ok(Some(Claim { epoch: self.raise_epoch(), nonce }))
    }

    /// Takes the open effect's lease. It returns `None` while the holder is alive, or if no effect is open.
    pub async fn take_over_effect(&mut self) -> Result<Option<Claim>> {
        let nonce = Uuid::new_v4();
        let query = sqlx::query!(
            "UPDATE claims SET nonce = $2, lease_until = clock_timestamp() + $3::interval
             WHERE session_id = $1 AND lease_until < clock_timestamp()",
            self.session.0,
            nonce,
            LEASE as _,
        );
        if query.execute(self.db().await?).await?.rows_affected() == 0 {
            return Ok(None);
        }
        Ok(Some(Claim { epoch: self.raise_epoch(), nonce }))
    }

    /// Answers a tool call without running it. Nothing is claimed, so this is allowed after a cancel.
    pub async fn decline_tool(&mut self, call: NewEvent, result: NewEvent) -> Result<()> {
        self.insert(call).await?;
        self.insert(result).await?;
        Ok(())
    }
}
