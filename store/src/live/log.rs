//! What a live app has printed, and what Siesta has to say of it. It may hold visitors' data, so it is no event.

use chrono::{DateTime, Utc};
use siesta_events::ProjectId;

use crate::{Result, Store};

const ENTRIES_KEPT: i64 = 5000;
const PAGE: i64 = 200;

#[derive(Debug, Clone)]
pub struct LogEntry {
    pub at: DateTime<Utc>,
    pub is_error: bool,
    pub text: String,
}

impl Store {
    pub async fn append_to_live_log(&self, project: ProjectId, entries: &[LogEntry]) -> Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        let query = sqlx::query!(
            "WITH trimmed AS (
                 DELETE FROM live_log WHERE project_id = $1
                   AND id <= (SELECT id FROM live_log WHERE project_id = $1 ORDER BY id DESC OFFSET $5 LIMIT 1)
             )
             INSERT INTO live_log (project_id, at, is_error, text)
             SELECT $1, * FROM unnest($2::timestamptz[], $3::boolean[], $4::text[])",
            project.0,
            &entries.iter().map(|entry| entry.at).collect::<Vec<_>>(),
            &entries.iter().map(|entry| entry.is_error).collect::<Vec<_>>(),
            &entries.iter().map(|entry| entry.text.replace('\0', "")).collect::<Vec<_>>(),
            ENTRIES_KEPT
        );
        query.execute(&self.pool).await?;
        Ok(())
    }

    /// A page of entries with their ids, oldest first: those that follow `after`, or else the latest.
    pub async fn live_log(&self, project: ProjectId, after: Option<i64>) -> Result<Vec<(i64, LogEntry)>> {
        let query = sqlx::query!(
            "SELECT id, at, is_error, text FROM live_log WHERE project_id = $1
               AND id > coalesce($2, (SELECT id FROM live_log WHERE project_id = $1 ORDER BY id DESC OFFSET $3 LIMIT 1), 0)
             ORDER BY id LIMIT $3",
            project.0,
            after,
            PAGE
        );
        let rows = query.fetch_all(&self.pool).await?.into_iter();
        Ok(rows.map(|row| (row.id, LogEntry { at: row.at, is_error: row.is_error, text: row.text })).collect())
    }
}
