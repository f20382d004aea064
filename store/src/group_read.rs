//! Reads the newest events of many sessions in one query, for readers that have caught up.

use siesta_events::{Seq, SessionId};
use sqlx::PgPool;
use tokio::sync::{mpsc, oneshot};

use crate::{Result, StoredEvent};

/// A reader that is further behind reads alone, so that it holds up no other.
pub(crate) const MAX_EVENTS: u64 = 20;
const MAX_READERS: usize = 256;

struct Reader {
    session: SessionId,
    after: Seq,
    up_to: Seq,
    answer: oneshot::Sender<Vec<StoredEvent>>,
}

#[derive(Clone)]
pub(crate) struct GroupRead(mpsc::UnboundedSender<Reader>);

impl GroupRead {
    pub(crate) fn start(pool: PgPool) -> Self {
        let (sender, mut waiting) = mpsc::unbounded_channel::<Reader>();
        tokio::spawn(async move {
            while let Some(first) = waiting.recv().await {
                // Readers are woken together, and this lets the others ask too.
                tokio::task::yield_now().await;
                let others = std::iter::from_fn(|| waiting.try_recv().ok());
                let readers: Vec<_> = std::iter::once(first).chain(others).take(MAX_READERS).collect();
                if let Ok(pages) = read_all(&pool, &readers).await {
                    readers.into_iter().zip(pages).for_each(|(reader, page)| _ = reader.answer.send(page));
                }
            }
        });
        Self(sender)
    }

    /// It returns `None` if the query failed. The caller then reads alone, and so learns why.
    pub(crate) async fn read(&self, session: SessionId, after: Seq, up_to: Seq) -> Option<Vec<StoredEvent>> {
        let (answer, page) = oneshot::channel();
        self.0.send(Reader { session, after, up_to, answer }).ok()?;
        page.await.ok()
    }
}

async fn read_all(pool: &PgPool, readers: &[Reader]) -> Result<Vec<Vec<StoredEvent>>> {
    let query = sqlx::query!(
        r#"SELECT r.number AS "number!", e.seq AS "seq!", e.version AS "version!", e.bytes AS "bytes!", e.hash AS "hash!"
           FROM unnest($1::uuid[], $2::bigint[], $3::bigint[]) WITH ORDINALITY AS r (session_id, after, up_to, number),
           LATERAL (SELECT * FROM events WHERE session_id = r.session_id AND seq > r.after AND seq <= r.up_to
                    ORDER BY seq) e"#,
        &readers.iter().map(|reader| reader.session.0).collect::<Vec<_>>(),
        &readers.iter().map(|reader| reader.after.0 as i64).collect::<Vec<_>>(),
        &readers.iter().map(|reader| reader.up_to.0 as i64).collect::<Vec<_>>(),
    );
    let mut pages = vec![Vec::new(); readers.len()];
    for row in query.fetch_all(pool).await? {
        pages[row.number as usize - 1].push(StoredEvent::from_row(row.seq, row.version, row.bytes, row.hash)?);
    }
    pages.iter_mut().for_each(|page| page.sort_by_key(|event| event.seq));
    Ok(pages)
}
