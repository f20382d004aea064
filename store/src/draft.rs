//! Events that the log's rules have taken and Postgres has not yet, and the one statement that stores them.

use siesta_events::{
    Body, EffectId, EffectKind, Event, FORMAT_VERSION, Hash, LogState, NewEvent, Payer, Seq, SessionId, UserId,
    payload::ModelCall,
};
use sqlx::PgExecutor;
use uuid::Uuid;

use crate::{LEASE, Result, StoreError, StoredEvent, unreadable};

/// The end of a log, as its session's row has it.
#[derive(Debug, Clone)]
pub(crate) struct Tip {
    pub session: SessionId,
    pub epoch: u64,
    pub hash: Hash,
    pub state: LogState,
}

pub(crate) struct Draft {
    /// Where the log ends once this is stored.
    pub tip: Tip,
    /// What the session's row must still say, or else nothing is stored.
    pub stored_head: Seq,
    pub stored_epoch: u64,
    pub rows: Rows,
    pub claimed: Option<Claimed>,
    pub settled: Option<Settled>,
}

/// Rows of `events`, by column.
#[derive(Default)]
pub(crate) struct Rows {
    pub seqs: Vec<i64>,
    pub keys: Vec<String>,
    pub types: Vec<String>,
    pub versions: Vec<i16>,
    pub bytes: Vec<Vec<u8>>,
    pub hashes: Vec<Vec<u8>>,
}

/// A new row of `claims`.
pub(crate) struct Claimed {
    pub effect: EffectId,
    pub nonce: Uuid,
    pub kept_at: Option<String>,
    pub estimated_usd: Option<f64>,
    pub held_usd: f64,
    is_charged_to_operator: bool,
    user: Option<UserId>,
}

pub(crate) struct Settled {
    effect: EffectId,
    /// A call whose cost is not known counts as its estimate.
    cost_usd: Option<f64>,
}

impl Claimed {
    pub fn of(call: &Body, kept_at: Option<&str>) -> Option<Self> {
        let (effect, model) = match call {
            Body::ModelCall(call) => (&call.call_id, Some::<&ModelCall>(call)),
            Body::ToolCall(call) => (&call.tool_call_id, None),
            _ => return None,
        };
        Some(Self {
            effect: effect.clone(),
            nonce: Uuid::new_v4(),
            kept_at: kept_at.map(Into::into),
            estimated_usd: model.and_then(|call| call.estimated_cost_usd),
            held_usd: 0.0,
            is_charged_to_operator: model.is_some_and(|call| call.payer == Payer::Operator),
            user: model.and_then(|call| call.user_id),
        })
    }
}

impl Settled {
    pub fn by(body: &Body) -> Option<Self> {
        let (effect, cost_usd) = match body {
            Body::ModelResult(result) => (&result.call_id, Some(result.cost_usd.unwrap_or(0.0))),
            Body::EffectIndeterminate(lost) if lost.kind == EffectKind::Model => (&lost.effect_id, None),
            Body::ToolResult(result) => (&result.tool_call_id, None),
            _ => return None,
        };
        Some(Self { effect: effect.clone(), cost_usd })
    }
}

impl Rows {
    pub fn append(&mut self, other: Self) {
        self.seqs.extend(other.seqs);
        self.keys.extend(other.keys);
        self.types.extend(other.types);
        self.versions.extend(other.versions);
        self.bytes.extend(other.bytes);
        self.hashes.extend(other.hashes);
    }
}

impl Draft {
    pub fn after(tip: Tip) -> Self {
        let (stored_head, stored_epoch) = (tip.state.head(), tip.epoch);
        Self { tip, stored_head, stored_epoch, rows: Rows::default(), claimed: None, settled: None }
    }

    pub fn is_empty(&self) -> bool {
        self.rows.seqs.is_empty() && self.tip.epoch == self.stored_epoch
    }

    /// A statement claims or settles one effect at most.
    pub fn has_effect(&self) -> bool {
        self.claimed.is_some() || self.settled.is_some()
    }

    pub fn event(&self, key: &str) -> Result<Option<Event>> {
        let index = self.rows.keys.iter().position(|own| own == key);
        index.map(|index| crate::log::read(&self.rows.bytes[index])).transpose()
    }

    /// Nothing changes if the event is refused.
    pub fn push(&mut self, new: NewEvent) -> Result<Event> {
        if new.body == Body::Unknown {
            return Err(StoreError::Refused("an event of unknown type cannot be appended"));
        }
        let key = new.key.clone();
        let event = new.at(self.tip.session, self.tip.state.head().next());
        let json = event.to_json();
        // What cannot be read back, such as input nested too deeply, would make the whole log unreadable.
        Event::read(&json).map_err(unreadable)?;
        self.tip.state.apply(&event).map_err(StoreError::Refused)?;
        self.push_row(key, &event, FORMAT_VERSION, json);
        Ok(event)
    }

    /// Takes another session's event as this one's. Only the session's id differs in its bytes.
    pub fn inherit(&mut self, source: SessionId, stored: StoredEvent) -> Result<Event> {
        let stamp = |session| format!(r#""sessionId":"{session}""#);
        let copy = StoredEvent { json: stored.json.replacen(&stamp(source), &stamp(self.tip.session), 1), ..stored };
        let event = copy.read()?;
        self.tip.state.apply_stored(&event);
        self.push_row(format!("inherited:{}", copy.seq), &event, copy.version, copy.json);
        Ok(event)
    }

    fn push_row(&mut self, key: String, event: &Event, version: i16, json: String) {
        self.tip.hash = self.tip.hash.then(json.as_bytes());
        self.rows.seqs.push(event.seq.0 as i64);
        self.rows.keys.push(key);
        self.rows.types.push(event.body.type_name().into());
        self.rows.versions.push(version);
        self.rows.bytes.push(json.into_bytes());
        self.rows.hashes.push(self.tip.hash.0.to_vec());
    }

    /// Stores all of it, and leaves it empty. The update takes the session's row lock, and all else follows from it.
    pub async fn store(&mut self, db: impl PgExecutor<'_>) -> Result<()> {
        let is_stored =
            if self.has_effect() { self.store_with_effect(db).await? } else { self.store_events(db).await? };
        if !is_stored {
            return Err(StoreError::Stale);
        }
        *self = Self::after(self.tip.clone());
        Ok(())
    }

    /// Postgres prepares to run every part of a statement, even one that has nothing to do, so these two are apart.
    async fn store_events(&self, db: impl PgExecutor<'_>) -> Result<bool> {
        let Self { tip, rows, .. } = self;
        let query = sqlx::query_scalar!(
            r#"WITH moved AS (
                   UPDATE sessions SET head = $4, head_hash = $5, epoch = $6, log_state = $7,
                       updated_at = CASE head WHEN $4 THEN updated_at ELSE now() END,
                       active_at = CASE head WHEN $4 THEN active_at ELSE now() END
                   WHERE id = $1 AND head = $2 AND epoch = $3 RETURNING id),
               logged AS (
                   INSERT INTO events (session_id, seq, key, type, version, bytes, hash)
                   SELECT * FROM moved,
                       unnest($8::bigint[], $9::text[], $10::text[], $11::smallint[], $12::bytea[], $13::bytea[]))
               SELECT EXISTS (SELECT FROM moved) AS "is_stored!""#,
            tip.session.0,
            self.stored_head.0 as i64,
            self.stored_epoch as i64,
            tip.state.head().0 as i64,
            &tip.hash.0[..],
            tip.epoch as i64,
            serde_json::to_string(&tip.state).map_err(unreadable)?,
            &rows.seqs,
            &rows.keys,
            &rows.types,
            &rows.versions,
            &rows.bytes,
            &rows.hashes,
        );
        Ok(query.fetch_one(db).await?)
    }

    async fn store_with_effect(&self, db: impl PgExecutor<'_>) -> Result<bool> {
        let Self { tip, rows, claimed, settled, .. } = self;
        let (claimed, settled) = (claimed.as_ref(), settled.as_ref());
        let query = sqlx::query_scalar!(
            r#"WITH moved AS (
                   UPDATE sessions SET head = $4, head_hash = $5, epoch = $6, log_state = $7,
                       updated_at = now(), active_at = now(),
                       spent_usd = spent_usd + CASE WHEN $22::text IS NULL THEN 0 ELSE
                           coalesce($23::float8, (SELECT estimated_usd FROM claims WHERE session_id = $1), 0) END
                   WHERE id = $1 AND head = $2 AND epoch = $3 RETURNING project_id),
               logged AS (
                   INSERT INTO events (session_id, seq, key, type, version, bytes, hash)
                   SELECT $1, e.* FROM moved,
                       unnest($8::bigint[], $9::text[], $10::text[], $11::smallint[], $12::bytea[], $13::bytea[]) e),
               claimed AS (
                   INSERT INTO claims (session_id, effect_id, nonce, lease_until, kept_at, estimated_usd, held_usd)
                   SELECT $1, $14, $15, clock_timestamp() + $16::interval, $17, $18, $19
                   FROM moved WHERE $14::text IS NOT NULL),
               charged AS (
                   INSERT INTO charges (session_id, effect_id, user_id, usd)
                   SELECT $1, $14, coalesce($21, (SELECT owner_id FROM projects WHERE id = project_id)),
                          coalesce($18::float8, 0)
                   FROM moved WHERE $20 ON CONFLICT DO NOTHING),
               settled AS (DELETE FROM claims USING moved WHERE session_id = $1 AND $22 IS NOT NULL),
               priced AS (
                   UPDATE charges SET usd = $23 FROM moved WHERE session_id = $1 AND effect_id = $22 AND $23 IS NOT NULL)
               SELECT EXISTS (SELECT FROM moved) AS "is_stored!""#,
            tip.session.0,
            self.stored_head.0 as i64,
            self.stored_epoch as i64,
            tip.state.head().0 as i64,
            &tip.hash.0[..],
            tip.epoch as i64,
            serde_json::to_string(&tip.state).map_err(unreadable)?,
            &rows.seqs,
            &rows.keys,
            &rows.types,
            &rows.versions,
            &rows.bytes,
            &rows.hashes,
            claimed.map(|claimed| &claimed.effect.0),
            claimed.map(|claimed| claimed.nonce),
            LEASE as _,
            claimed.and_then(|claimed| claimed.kept_at.as_ref()),
            claimed.and_then(|claimed| claimed.estimated_usd),
            claimed.map(|claimed| claimed.held_usd),
            claimed.is_some_and(|claimed| claimed.is_charged_to_operator),
            claimed.and_then(|claimed| Some(claimed.user?.0)),
            settled.map(|settled| &settled.effect.0),
            settled.and_then(|settled| settled.cost_usd),
        );
        Ok(query.fetch_one(db).await?)
    }
}
