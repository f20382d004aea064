//! Which worker watches each awake app, and what it has seen.

use siesta_events::ProjectId;
use uuid::Uuid;

use crate::{LEASE, Result, Store, Transition};

#[derive(Debug, Clone)]
pub struct Watched {
    pub project: ProjectId,
    pub generation: u64,
    pub place: String,
    pub is_save_asked: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Health {
    pub trouble: Option<String>,
    pub is_full: bool,
    pub data_bytes: u64,
}

impl Store {
    /// Renews this watcher's leases, takes those that have lapsed, and returns the apps of both. The leases of
    /// the `offered` apps are left for any other watcher to take.
    pub async fn watch_apps(&self, watcher: Uuid, offered: &[ProjectId]) -> Result<Vec<Watched>> {
        let query = sqlx::query!(
            "UPDATE live_apps SET watcher = $1,
                 watched_until = CASE WHEN project_id = ANY($3) THEN now() ELSE now() + $2::interval END
             WHERE project_id IN (
                 SELECT project_id FROM live_apps WHERE state = 'awake' AND (watcher = $1 OR watched_until <= now())
                 ORDER BY project_id FOR NO KEY UPDATE
             ) RETURNING project_id, generation, place, is_save_asked",
            watcher,
            LEASE as _,
            &offered.iter().map(|project| project.0).collect::<Vec<_>>()
        );
        let watched = query.fetch_all(&self.pool).await?.into_iter().map(|row| Watched {
            project: ProjectId(row.project_id),
            generation: row.generation as u64,
            place: row.place,
            is_save_asked: row.is_save_asked,
        });
        Ok(watched.collect())
    }

    /// Lets another worker take over at once.
    pub async fn stop_watching_apps(&self, watcher: Uuid) -> Result<()> {
        let query =
            sqlx::query!("UPDATE live_apps SET watched_until = now() WHERE watcher = $1 AND state = 'awake'", watcher);
        query.execute(&self.pool).await?;
        Ok(())
    }

    /// Whether an app waits to wake while `ceiling` others are up.
    pub async fn apps_are_crowded(&self, ceiling: u32) -> Result<bool> {
        let query = sqlx::query_scalar!(
            r#"SELECT count(*) FILTER (WHERE state NOT IN ('gone', 'asleep')) >= $1
                      AND count(*) FILTER (WHERE state IN ('gone', 'asleep') AND wanted_until > now()) > 0 AS "crowded!"
               FROM live_apps"#,
            i64::from(ceiling)
        );
        Ok(query.fetch_one(&self.pool).await?)
    }

    /// Picks an app of the owner who has most awake, if that is at least two more than an owner who waits has.
    pub async fn ask_an_app_to_give_way(&self) -> Result<Option<ProjectId>> {
        let query = sqlx::query_scalar!(
            "UPDATE live_apps SET sleep_cause = 'giving_way' WHERE state = 'awake' AND sleep_cause IS NULL AND project_id = (
                 SELECT project_id FROM live_apps JOIN projects p ON p.id = project_id JOIN live_app_owners USING (owner_id)
                 WHERE state = 'awake' AND up >= 2 + (SELECT min(up) FROM live_app_owners WHERE waiting > 0)
                 ORDER BY up DESC, clock LIMIT 1
             ) RETURNING project_id"
        );
        Ok(query.fetch_optional(&self.pool).await?.map(ProjectId))
    }

    /// It is stale if the app has that trouble already.
    pub async fn set_trouble(&self, project: ProjectId, trouble: &str) -> Result<Transition> {
        let query = sqlx::query!(
            "UPDATE live_apps SET trouble = $2 WHERE project_id = $1 AND trouble IS DISTINCT FROM $2",
            project.0,
            trouble
        );
        Ok(Transition::after_updating(query.execute(&self.pool).await?.rows_affected()))
    }

    pub async fn clear_trouble(&self, project: ProjectId, trouble: &str) -> Result<()> {
        let query = sqlx::query!(
            "UPDATE live_apps SET trouble = NULL WHERE project_id = $1 AND trouble = $2",
            project.0,
            trouble
        );
        query.execute(&self.pool).await?;
        Ok(())
    }

    /// `kept` is a trouble that a watcher cannot see, and so does not clear.
    pub async fn record_health(&self, project: ProjectId, generation: u64, health: &Health, kept: &str) -> Result<()> {
        let query = sqlx::query!(
            "UPDATE live_apps SET is_full = $4, data_bytes = $5,
                                  trouble = CASE WHEN trouble = $6 THEN trouble ELSE $3 END
             WHERE project_id = $1 AND generation = $2",
            project.0,
            generation as i64,
            health.trouble,
            health.is_full,
            health.data_bytes as i64,
            kept
        );
        query.execute(&self.pool).await?;
        Ok(())
    }

    pub async fn finish_asked_save(&self, project: ProjectId) -> Result<()> {
        let query = sqlx::query!("UPDATE live_apps SET is_save_asked = false WHERE project_id = $1", project.0);
        query.execute(&self.pool).await?;
        Ok(())
    }
}
