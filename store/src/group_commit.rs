//! Stores the streamed text of many sessions in one commit.

use std::time::Duration;

use siesta_events::SessionId;
use sqlx::PgPool;
use tokio::sync::{mpsc, oneshot};
use uuid::Uuid;

use crate::{
    Result, StoreError,
    draft::{Draft, Rows},
    publisher::Publisher,
    unreadable,
};

/// Text that arrives within this time of a commit waits for the next. A server that is quiet adds no wait.
const COMMIT_EVERY: Duration = Duration::from_millis(10);
const MAX_SESSIONS: usize = 256;

type Waiting = (Draft, oneshot::Sender<()>);

#[derive(Debug, Clone)]
pub(crate) struct GroupCommit(mpsc::UnboundedSender<Waiting>);

impl GroupCommit {
    pub(crate) fn start(pool: PgPool, publisher: Publisher) -> Self {
        let (sender, mut waiting) = mpsc::unbounded_channel::<Waiting>();
        tokio::spawn(async move {
            let mut group = Vec::new();
            while waiting.recv_many(&mut group, MAX_SESSIONS).await > 0 {
                let next_commit = tokio::time::sleep(COMMIT_EVERY);
                group.retain(|(_, stored)| !stored.is_closed());
                // Whoever is not answered tries again alone, and so meets any error that is its own.
                let stored = store_all(&pool, &mut group).await.unwrap_or_default();
                group.retain(|(draft, _)| stored.contains(&draft.tip.session));
                publisher.publish(group.iter().map(|(draft, _)| (draft.tip.session, draft.tip.state.head())));
                group.drain(..).for_each(|(_, stored)| _ = stored.send(()));
                if waiting.len() < MAX_SESSIONS {
                    next_commit.await;
                }
            }
        });
        Self(sender)
    }

    pub(crate) async fn store(&self, draft: Draft) -> Result<()> {
        let (stored, is_stored) = oneshot::channel();
        let _ = self.0.send((draft, stored));
        is_stored.await.map_err(|_| StoreError::Stale)
    }
}

/// Returns the sessions that were as their drafts expect. One that is locked is passed over, so that it holds up no other.
async fn store_all(pool: &PgPool, group: &mut Vec<Waiting>) -> Result<Vec<SessionId>> {
    // The answer names sessions, so it could not tell two drafts of one apart.
    group.sort_by_key(|(draft, _)| draft.tip.session.0);
    group.dedup_by_key(|(draft, _)| draft.tip.session);
    let mut rows = Rows::default();
    let mut sessions_of_rows = Vec::new();
    for (draft, _) in group.iter_mut() {
        sessions_of_rows.extend(draft.rows.seqs.iter().map(|_| draft.tip.session.0));
        rows.append(std::mem::take(&mut draft.rows));
    }
    let drafts = || group.iter().map(|(draft, _)| draft);
    let states: Result<Vec<_>, _> = drafts().map(|draft| serde_json::to_string(&draft.tip.state)).collect();
    let query = sqlx::query_scalar!(
        r#"WITH moved AS (
               UPDATE sessions s SET head = d.head, head_hash = d.hash, log_state = d.state,
                   updated_at = now(), active_at = now()
               FROM unnest($1::uuid[], $2::bigint[], $3::bigint[], $4::bigint[], $5::bytea[], $6::text[])
                   AS d (id, stored_head, epoch, head, hash, state)
               WHERE s.id = (SELECT id FROM sessions WHERE id = d.id FOR NO KEY UPDATE SKIP LOCKED)
                 AND s.head = d.stored_head AND s.epoch = d.epoch
               RETURNING s.id),
           logged AS (
               INSERT INTO events (session_id, seq, key, type, version, bytes, hash)
               SELECT * FROM unnest($7::uuid[], $8::bigint[], $9::text[], $10::text[], $11::smallint[], $12::bytea[],
                                    $13::bytea[]) AS e (session_id)
               WHERE session_id IN (SELECT id FROM moved))
           SELECT id AS "id!" FROM moved"#,
        &drafts().map(|draft| draft.tip.session.0).collect::<Vec<Uuid>>(),
        &drafts().map(|draft| draft.stored_head.0 as i64).collect::<Vec<_>>(),
        &drafts().map(|draft| draft.stored_epoch as i64).collect::<Vec<_>>(),
        &drafts().map(|draft| draft.tip.state.head().0 as i64).collect::<Vec<_>>(),
        &drafts().map(|draft| draft.tip.hash.0.to_vec()).collect::<Vec<_>>(),
        &states.map_err(unreadable)?,
        &sessions_of_rows,
        &rows.seqs,
        &rows.keys,
        &rows.types,
        &rows.versions,
        &rows.bytes,
        &rows.hashes,
    );
    Ok(query.fetch_all(pool).await?.into_iter().map(SessionId).collect())
}
