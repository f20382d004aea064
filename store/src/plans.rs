//! The plans that are running, and the changes to one that need no fold.

use siesta_events::{
    Body, JobId, ProjectId, SessionId,
    payload::{PlanCompleted, PlanOutcome, PlanPause, PlanPaused},
};

use crate::{Result, SessionTx, Store, jobs::STALLED_AFTER};

#[derive(Debug, Clone, Copy)]
pub struct RunningPlan {
    pub project: ProjectId,
    pub session: SessionId,
    pub id: JobId,
    /// It has no job, and nothing has been logged for a while.
    pub is_stalled: bool,
}

impl Store {
    pub async fn running_plans(&self) -> Result<Vec<RunningPlan>> {
        let query = sqlx::query_as!(
            RunningPlan,
            r#"SELECT s.project_id AS "project!", s.id AS "session!", s.running_plan AS "id!",
                      s.updated_at < now() - $1::interval
                          AND NOT EXISTS (SELECT FROM unfinished_jobs WHERE session_id = s.id) AS "is_stalled!"
               FROM sessions s WHERE s.running_plan IS NOT NULL"#,
            STALLED_AFTER as _,
        );
        Ok(query.fetch_all(&self.pool).await?)
    }
}

impl SessionTx {
    /// Pauses the running plan, if there is one.
    pub async fn pause_plan(&mut self, reason: PlanPause, text: impl Into<String>) -> Result<()> {
        let Some(plan_id) = self.state().running_plan() else { return Ok(()) };
        self.append_next(Body::PlanPaused(PlanPaused { plan_id, reason, text: text.into() })).await.map(drop)
    }

    /// Ends the open plan, if there is one.
    pub async fn end_plan(&mut self, outcome: PlanOutcome) -> Result<()> {
        let Some(plan) = self.state().open_plan() else { return Ok(()) };
        self.append_next(Body::PlanCompleted(PlanCompleted { plan_id: plan.id, outcome })).await.map(drop)
    }
}
