//! A project's sessions: its first, and those branched from another.

use chrono::{DateTime, Utc};
use siesta_events::{
    Body, Boundary, Hash, JobOutcome, NewEvent, ProjectId, Seq, SessionId,
    payload::{JobCompleted, PlanCompleted, PlanOutcome, PreviewStopped, SessionBranched},
};

use crate::{Result, SessionRow, Store, StoreError, commit_sha, log, policy::stored_policy, random_hex, stored_choice};

const COPIED_AT_ONCE: u64 = 1000;

#[derive(Debug, Clone, PartialEq)]
pub struct Branch {
    pub session: SessionId,
    /// It is `None` for the project's first session.
    pub source: Option<(SessionId, Seq)>,
    pub created_at: DateTime<Utc>,
    pub updated_at: DateTime<Utc>,
    pub last_outcome: Option<JobOutcome>,
}

impl Store {
    /// The project's sessions, oldest first.
    pub async fn branches(&self, project: ProjectId) -> Result<Vec<Branch>> {
        let query = sqlx::query!(
            "SELECT id, source_session_id, source_seq, created_at, updated_at, last_outcome FROM sessions
             WHERE project_id = $1 ORDER BY created_at",
            project.0
        );
        let mut branches = Vec::new();
        for row in query.fetch_all(&self.pool).await? {
            branches.push(Branch {
                session: SessionId(row.id),
                source: row.source_session_id.map(SessionId).zip(row.source_seq.map(|seq| Seq(seq as u64))),
                created_at: row.created_at,
                updated_at: row.updated_at,
                last_outcome: row.last_outcome.map(stored_choice).transpose()?,
            });
        }
        Ok(branches)
    }

    /// The source is only read, and not even locked. Jobs unfinished at the boundary end as `abandoned` in the branch,
    /// and an open plan as `stopped`.
    pub async fn branch(&self, source: &SessionRow, boundary: Boundary) -> Result<SessionId> {
        let mut tx = self.pool.begin().await?;
        // Holds off a delete or a change of policy until the new session can be seen.
        let project = sqlx::query!(
            r#"SELECT mode, job_cap_usd, project_cap_usd,
                      (SELECT tip FROM packs WHERE project_id = $1 ORDER BY position LIMIT 1) AS "first_commit!"
               FROM projects WHERE id = $1 AND NOT deleting FOR SHARE"#,
            source.project.0
        );
        let project = project.fetch_optional(&mut *tx).await?.ok_or(StoreError::NotFound)?;
        let commit = boundary.commit.unwrap_or(commit_sha(project.first_commit)?);
        let session = SessionId::random();
        sqlx::query!(
            "INSERT INTO sessions (id, project_id, head_hash, commit_sha, preview_key) VALUES ($1, $2, $3, $4, $5)",
            session.0,
            source.project.0,
            &Hash::START.0[..],
            commit.as_str(),
            random_hex::<16>()
        )
        .execute(&mut *tx)
        .await?;

        let mut tx = self.lock_in(tx, session).await?;
        tx.makes_news = false;
        while tx.head() < boundary.seq {
            let after = tx.head();
            let count = (boundary.seq.0 - after.0).min(COPIED_AT_ONCE) as u32;
            let events = log::page(tx.db().await?, source.id, after, count).await?;
            if events.is_empty() {
                return Err(StoreError::NotFound);
            }
            tx.inherit(source.id, events)?;
        }
        let branched = SessionBranched { source_session_id: source.id, seq: boundary.seq, commit_sha: commit };
        let mut closing = vec![Body::SessionBranched(branched)];
        for job in tx.state().unfinished_jobs() {
            closing.push(Body::JobCompleted(JobCompleted { job_id: job.id, outcome: JobOutcome::Abandoned }));
        }
        if let Some(plan) = tx.state().open_plan() {
            closing.push(Body::PlanCompleted(PlanCompleted {
                plan_id: plan.id,
                outcome: PlanOutcome::Stopped,
                by_another: false,
            }));
        }
        if tx.preview_url().await?.is_some() {
            closing.push(Body::PreviewStopped(PreviewStopped {}));
        }
        closing.push(Body::ProjectConfigured(stored_policy(
            project.mode,
            project.job_cap_usd,
            project.project_cap_usd,
        )?));
        for body in closing {
            tx.append(NewEvent::new(format!("branched:{}", tx.head()), None, body)).await?;
        }
        tx.commit().await?;
        Ok(session)
    }
}
