//! The plans that are running, and the changes to one that need no fold.

use siesta_events::{
    Body, JobId, ProjectId, SessionId, UserId,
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
    /// Pauses the running plan, if there is one, for what became of its work.
    pub async fn pause_plan(&mut self, reason: PlanPause, text: impl Into<String>) -> Result<()> {
        let Some(plan_id) = self.state().running_plan() else { return Ok(()) };
        let paused = PlanPaused { plan_id, reason, text: text.into(), by_another: false };
        self.append_next(Body::PlanPaused(paused)).await.map(drop)
    }

    /// Pauses it because someone asked. With no `user`, that was the operator, from outside the API.
    pub async fn pause_plan_for(&mut self, user: Option<UserId>, text: &str) -> Result<()> {
        let Some(plan_id) = self.state().running_plan() else { return Ok(()) };
        let by_another = !self.is_author(user, plan_id).await?;
        let paused = PlanPaused { plan_id, reason: PlanPause::Owner, text: text.into(), by_another };
        self.append_next(Body::PlanPaused(paused)).await.map(drop)
    }

    /// Ends the open plan, if there is one.
    pub async fn stop_plan_for(&mut self, user: UserId) -> Result<()> {
        let Some(plan) = self.state().open_plan() else { return Ok(()) };
        let by_another = !self.is_author(Some(user), plan.id).await?;
        let stopped = PlanCompleted { plan_id: plan.id, outcome: PlanOutcome::Stopped, by_another };
        self.append_next(Body::PlanCompleted(stopped)).await.map(drop)
    }

    async fn is_author(&mut self, user: Option<UserId>, plan: JobId) -> Result<bool> {
        let request = self.request_event(plan).await?;
        Ok(user.is_some() && user == request.and_then(|request| Some(request.body.author()?.user_id)))
    }
}
