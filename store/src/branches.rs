//! A project's sessions: its first, and those branched from another.

use chrono::{DateTime, Utc};
use siesta_events::{
    Body, Boundary, Hash, JobOutcome, NewEvent, ProjectId, Seq, SessionId,
    payload::{JobCompleted, PreviewStopped, SessionBranched},
};
use sqlx::{Row, postgres::PgRow};
use uuid::Uuid;

use crate::{Result, SessionRow, Store, StoreError, commit_sha, log, policy, random_hex, stored_choice};

const COPIED_AT_ONCE: u64 = 1000;

#[derive(Debug, Clone, PartialEq)]
pub struct Branch {
    pub session: SessionId,
    /// `None` for the project's first session.
    pub source: Option<(SessionId, Seq)>,
    pub created_at: DateTime<Utc>,
    pub updated_at: DateTime<Utc>,
    pub last_outcome: Option<JobOutcome>,
}

impl Branch {
    fn from_row(row: PgRow) -> Result<Self> {
        let source = row.try_get::<Option<Uuid>, _>("source_session_id")?.map(SessionId);
        Ok(Self {
            session: SessionId(row.try_get("id")?),
            source: source.zip(row.try_get::<Option<i64>, _>("source_seq")?.map(|seq| Seq(seq as u64))),
            created_at: row.try_get("created_at")?,
            updated_at: row.try_get("updated_at")?,
            last_outcome: row.try_get::<Option<String>, _>("last_outcome")?.map(stored_choice).transpose()?,
        })
    }
}

impl Store {
    /// Oldest first.
    pub async fn branches(&self, project: ProjectId) -> Result<Vec<Branch>> {
        let query = sqlx::query("SELECT * FROM sessions WHERE project_id = $1 ORDER BY created_at").bind(project.0);
        query.fetch_all(&self.pool).await?.into_iter().map(Branch::from_row).collect()
    }

    /// The source is only read, and not even locked. Jobs unfinished at the boundary end as `abandoned` in the branch.
    pub async fn branch(&self, source: &SessionRow, boundary: Boundary) -> Result<SessionId> {
        let mut tx = self.pool.begin().await?;
        // Holds off a delete or a change of policy until the new session can be seen.
        let project = sqlx::query(
            "SELECT *, (SELECT tip FROM packs WHERE project_id = $1 ORDER BY position LIMIT 1) AS first_commit
             FROM projects WHERE id = $1 AND NOT deleting FOR SHARE",
        );
        let project = project.bind(source.project.0).fetch_optional(&mut *tx).await?.ok_or(StoreError::NotFound)?;
        let commit = boundary.commit.map_or(commit_sha(project.try_get("first_commit")?), Ok)?;
        let session = SessionId::random();
        sqlx::query(
            "INSERT INTO sessions (id, project_id, head_hash, commit_sha, preview_key) VALUES ($1, $2, $3, $4, $5)",
        )
        .bind(session.0)
        .bind(source.project.0)
        .bind(Hash::START.0)
        .bind(commit.as_str())
        .bind(random_hex::<16>())
        .execute(&mut *tx)
        .await?;

        let mut tx = self.lock_in(tx, session).await?;
        while tx.head() < boundary.seq {
            let (after, count) = (tx.head(), (boundary.seq.0 - tx.head().0).min(COPIED_AT_ONCE) as u32);
            let events = log::page(&mut *tx.tx, source.id, after, count).await?;
            if events.is_empty() {
                return Err(StoreError::NotFound);
            }
            tx.inherit(source.id, events).await?;
        }
        let branched = SessionBranched { source_session_id: source.id, seq: boundary.seq, commit_sha: commit };
        let mut closing = vec![Body::SessionBranched(branched)];
        for job in tx.unfinished_jobs().await? {
            closing.push(Body::JobCompleted(JobCompleted { job_id: job.id, outcome: JobOutcome::Abandoned }));
        }
        closing.extend(tx.preview_url().await?.map(|_| Body::PreviewStopped(PreviewStopped {})));
        closing.push(Body::ProjectConfigured(policy::from_row(&project)?));
        for body in closing {
            tx.append(NewEvent::new(format!("branched:{}", tx.head()), None, body)).await?;
        }
        tx.commit().await?;
        Ok(session)
    }
}
