//! A live app's row. Its workflow's steps change it only at the epoch that they took.

use siesta_events::{AppState, ApprovedHost, JobId, ProjectId, SleepCause};
use sqlx::{PgConnection, PgTransaction};

use super::{from_json, to_json};
use crate::{Result, SealedEnv, SessionTx, SiteAddress, Store, StoreError, choice_name, stored_choice};

/// The advisory lock under which awake apps are counted.
const CAPACITY_LOCK: i64 = 0x5135_7A04;

#[derive(Debug, Clone)]
pub struct AppRow {
    pub project: ProjectId,
    pub project_name: Option<String>,
    pub state: AppState,
    pub generation: u64,
    pub place: String,
    pub launched: Option<String>,
    pub is_wanted: bool,
    pub sleep_cause: Option<SleepCause>,
    /// The release that is published, which may be a static one.
    pub release: Option<JobId>,
    pub scheduled_release: Option<JobId>,
    pub schedule_count: u32,
    pub is_deleting: bool,
    pub owner_is_disabled: bool,
    pub hosts: Vec<ApprovedHost>,
    pub env: SealedEnv,
    pub address: SiteAddress,
    pub trouble: Option<String>,
    pub data_bytes: u64,
}

/// One step's hold on an app. A write with it is `Fenced` once another step has begun.
#[derive(Debug, Clone, Copy)]
pub struct AppEpoch {
    pub project: ProjectId,
    pub number: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reservation {
    Made,
    NoRoom,
}

impl Store {
    pub async fn app(&self, project: ProjectId) -> Result<Option<AppRow>> {
        let query = sqlx::query!(
            r#"SELECT a.state, a.generation, a.place, a.launched, a.wanted_until > now() AS "is_wanted!", a.sleep_cause,
                      a.scheduled_release, a.schedule_count, a.hosts, a.trouble, a.data_bytes, u.disabled,
                      p.name, p.release_id, p.deleting, p.sealed_env, p.sealed_former_env,
                      p.site_key, p.site_access, p.site_name, p.site_domain
               FROM live_apps a JOIN projects p ON p.id = a.project_id JOIN users u ON u.id = p.owner_id
               WHERE a.project_id = $1"#,
            project.0
        );
        let Some(row) = query.fetch_optional(&self.pool).await? else { return Ok(None) };
        Ok(Some(AppRow {
            project,
            project_name: row.name,
            state: stored_choice(row.state)?,
            generation: row.generation as u64,
            place: row.place,
            launched: row.launched,
            is_wanted: row.is_wanted,
            sleep_cause: row.sleep_cause.map(stored_choice).transpose()?,
            release: row.release_id.map(JobId),
            scheduled_release: row.scheduled_release.map(JobId),
            schedule_count: row.schedule_count as u32,
            is_deleting: row.deleting,
            owner_is_disabled: row.disabled,
            hosts: from_json(&row.hosts)?,
            env: SealedEnv::new(project, row.sealed_env, row.sealed_former_env),
            address: SiteAddress::stored(row.site_key, row.site_access, row.site_name, row.site_domain)?,
            trouble: row.trouble,
            data_bytes: row.data_bytes as u64,
        }))
    }

    /// The apps that may have a step to take. That leaves out those which only sleep, however many they are.
    pub async fn stirring_apps(&self) -> Result<Vec<ProjectId>> {
        let query = sqlx::query_scalar!(
            "SELECT a.project_id FROM live_apps a JOIN projects p ON p.id = a.project_id
             WHERE a.state NOT IN ('gone', 'asleep') OR a.wanted_until > now()
                OR a.scheduled_release IS DISTINCT FROM p.release_id
                OR a.project_id IN (SELECT project_id FROM live_changes WHERE state IN ('asked', 'tried', 'switching'))"
        );
        Ok(query.fetch_all(&self.pool).await?.into_iter().map(ProjectId).collect())
    }

    pub async fn apps_with_tasks(&self) -> Result<Vec<ProjectId>> {
        let query = sqlx::query_scalar!("SELECT project_id FROM live_apps WHERE schedule_count > 0");
        Ok(query.fetch_all(&self.pool).await?.into_iter().map(ProjectId).collect())
    }

    /// Says that someone waits for the app. It lapses unless it is said again.
    pub async fn want_app(&self, project: ProjectId) -> Result<()> {
        let query = sqlx::query!("UPDATE live_apps SET wanted_until = now() + '20 s' WHERE project_id = $1", project.0);
        query.execute(&self.pool).await?;
        Ok(())
    }

    pub async fn ask_app_to_sleep(&self, project: ProjectId, generation: u64, cause: SleepCause) -> Result<()> {
        let query = sqlx::query!(
            "UPDATE live_apps SET sleep_cause = $3
             WHERE project_id = $1 AND generation = $2 AND state = 'awake' AND (sleep_cause IS NULL OR $3 = 'moving')",
            project.0,
            generation as i64,
            choice_name(cause)
        );
        query.execute(&self.pool).await?;
        Ok(())
    }

    /// Gives up the files of a sleeping app's sandbox, which are all saved.
    pub async fn forget_sleeping_sandbox(&self, project: ProjectId, generation: u64) -> Result<()> {
        let query = sqlx::query!(
            "UPDATE live_apps SET state = 'gone', epoch = epoch + 1
             WHERE project_id = $1 AND generation = $2 AND state = 'asleep'",
            project.0,
            generation as i64
        );
        query.execute(&self.pool).await?;
        Ok(())
    }

    pub async fn set_app_hosts(&self, project: ProjectId, hosts: &[ApprovedHost]) -> Result<()> {
        let query = sqlx::query!("UPDATE live_apps SET hosts = $2 WHERE project_id = $1", project.0, to_json(hosts));
        query.execute(&self.pool).await?;
        Ok(())
    }

    pub async fn take_over_app(&self, project: ProjectId) -> Result<AppEpoch> {
        let query = sqlx::query_scalar!(
            "UPDATE live_apps SET epoch = epoch + 1 WHERE project_id = $1 RETURNING epoch",
            project.0
        );
        let number = query.fetch_optional(&self.pool).await?.ok_or(StoreError::NotFound)?;
        Ok(AppEpoch { project, number: number as u64 })
    }

    /// Moves the app to `starting` with that generation, unless `ceiling` others hold a sandbox's processes, or wait
    /// and have an owner with fewer apps that do.
    pub async fn reserve_app(&self, epoch: AppEpoch, generation: u64, ceiling: u32) -> Result<Reservation> {
        let mut tx = self.lock_app_at(epoch).await?;
        sqlx::query!("SELECT FROM pg_advisory_xact_lock($1)", CAPACITY_LOCK).execute(&mut *tx).await?;
        let query = sqlx::query!(
            "UPDATE live_apps SET state = 'starting', generation = $2, launched = NULL, sleep_cause = NULL
             WHERE project_id = $1 AND (state NOT IN ('gone', 'asleep')
                 OR $3 > (SELECT coalesce(sum(up), 0)::bigint + count(*) FILTER (WHERE waiting > 0 AND up < (
                     SELECT up FROM live_app_owners JOIN projects USING (owner_id) WHERE id = $1
                 )) FROM live_app_owners))",
            epoch.project.0,
            generation as i64,
            i64::from(ceiling)
        );
        let made = query.execute(&mut *tx).await?.rows_affected() > 0;
        tx.commit().await?;
        Ok(if made { Reservation::Made } else { Reservation::NoRoom })
    }

    /// Records where the sandbox is and how it stands. No launch is known to be open from here on.
    pub async fn move_app(&self, epoch: AppEpoch, state: AppState, place: &str) -> Result<()> {
        let query = sqlx::query!(
            "UPDATE live_apps SET state = $3, place = $4, launched = NULL, sleep_cause = NULL
             WHERE project_id = $1 AND epoch = $2",
            epoch.project.0,
            epoch.number as i64,
            choice_name(state),
            place
        );
        unless_fenced(query.execute(&self.pool).await?.rows_affected())
    }

    /// Whoever waited for the app has it now.
    pub async fn record_launch(&self, epoch: AppEpoch, launch: &str) -> Result<()> {
        let query = sqlx::query!(
            "UPDATE live_apps SET launched = $3, wanted_until = '-infinity' WHERE project_id = $1 AND epoch = $2",
            epoch.project.0,
            epoch.number as i64,
            launch
        );
        unless_fenced(query.execute(&self.pool).await?.rows_affected())
    }

    /// `count` must cover every schedule that Temporal may have, so it is raised before any is made.
    pub async fn record_schedules(&self, epoch: AppEpoch, release: Option<JobId>, count: u32) -> Result<()> {
        let query = sqlx::query!(
            "UPDATE live_apps SET scheduled_release = $3, schedule_count = $4 WHERE project_id = $1 AND epoch = $2",
            epoch.project.0,
            epoch.number as i64,
            release.map(|id| id.0),
            count as i32
        );
        unless_fenced(query.execute(&self.pool).await?.rows_affected())
    }

    pub(super) async fn lock_app_at(&self, epoch: AppEpoch) -> Result<PgTransaction<'static>> {
        let mut tx = self.pool.begin().await?;
        require_epoch(&mut tx, epoch).await?;
        Ok(tx)
    }
}

impl SessionTx {
    /// Makes the project a live app, if it is none yet. It gets each host that a session has approved once, so one that
    /// its owner has taken away does not come back with the next release.
    pub async fn ensure_app(&mut self, project: ProjectId, approved: Vec<ApprovedHost>) -> Result<()> {
        let query = sqlx::query!(
            "INSERT INTO live_apps (project_id) VALUES ($1)
             ON CONFLICT (project_id) DO UPDATE SET project_id = $1 RETURNING hosts, inherited_hosts",
            project.0
        );
        let row = query.fetch_one(self.db().await?).await?;
        let mut hosts: Vec<ApprovedHost> = from_json(&row.hosts)?;
        let mut inherited: Vec<String> = from_json(&row.inherited_hosts)?;
        for approved in approved {
            if !inherited.contains(&approved.host) {
                inherited.push(approved.host.clone());
                hosts.retain(|host| host.host != approved.host);
                hosts.push(approved);
            }
        }
        let query = sqlx::query!(
            "UPDATE live_apps SET hosts = $2, inherited_hosts = $3 WHERE project_id = $1",
            project.0,
            to_json(hosts),
            to_json(inherited)
        );
        query.execute(self.db().await?).await?;
        Ok(())
    }
}

pub(super) async fn require_epoch(db: &mut PgConnection, epoch: AppEpoch) -> Result<()> {
    let query = sqlx::query_scalar!(
        "SELECT epoch FROM live_apps WHERE project_id = $1 AND epoch = $2 FOR NO KEY UPDATE",
        epoch.project.0,
        epoch.number as i64
    );
    query.fetch_optional(db).await?.map(drop).ok_or(StoreError::Fenced)
}

fn unless_fenced(rows: u64) -> Result<()> {
    if rows == 0 { Err(StoreError::Fenced) } else { Ok(()) }
}
