//! A live app's earlier data: which moments are kept, going back to one, and forgetting the rest.
//!
//! Every moment of the last hour is kept, every tenth minute of the last week, and a change's backup for thirty days.
//! The oldest of the first two kinds go sooner if they take too much room.

use std::{collections::HashSet, time::Duration};

use chrono::{DateTime, Utc};
use siesta_events::ProjectId;
use sqlx::{PgConnection, PgPool};

use crate::{Result, Store};

const ALL_KEPT_FOR: Duration = Duration::from_secs(3600);
const MARKS_EVERY: Duration = Duration::from_secs(600);
const MARKS_KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 3600);
const BACKUPS_KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 3600);

#[derive(Debug, Clone, Copy)]
pub struct DataBackup {
    pub at: DateTime<Utc>,
    pub is_before_restore: bool,
}

#[derive(Debug, Clone)]
pub struct DataSummary {
    pub files: u64,
    pub has_file: bool,
    pub earliest: Option<DateTime<Utc>>,
    /// Newest first.
    pub backups: Vec<DataBackup>,
}

impl Store {
    /// `has_file` says whether the data holds the file at `path`.
    pub async fn data_summary(&self, project: ProjectId, path: &str) -> Result<DataSummary> {
        let query = sqlx::query_as!(
            DataBackup,
            r#"SELECT backup_at AS "at!", release_id IS NULL AS "is_before_restore!" FROM live_changes c
               WHERE project_id = $1 AND state = 'done' AND backup_at > now() - $2::interval
                 AND EXISTS (SELECT FROM live_files WHERE project_id = $1 AND since <= backup_at AND until > backup_at)
               ORDER BY backup_at DESC"#,
            project.0,
            BACKUPS_KEPT_FOR as _
        );
        let backups = query.fetch_all(&self.pool).await?;
        let query = sqlx::query!(
            r#"SELECT count(DISTINCT path) FILTER (WHERE until = 'infinity') AS "files!",
                      coalesce(bool_or(path = $2 AND until = 'infinity'), false) AS "has_file!",
                      CASE WHEN count(*) > 0 THEN greatest(min(since), now() - $3::interval, max(kept_since)) END AS earliest
               FROM live_files JOIN live_apps USING (project_id) WHERE project_id = $1"#,
            project.0,
            path.as_bytes(),
            MARKS_KEPT_FOR as _
        );
        let row = query.fetch_one(&self.pool).await?;
        let earliest = row.earliest.into_iter().chain(backups.last().map(|backup| backup.at)).min();
        Ok(DataSummary { files: row.files as u64, has_file: row.has_file, earliest, backups })
    }

    /// The latest kept moment that is not after `at`, if the app had data then.
    pub async fn kept_moment(&self, project: ProjectId, at: DateTime<Utc>) -> Result<Option<DateTime<Utc>>> {
        kept_moment(&mut *self.pool.acquire().await?, project, at).await
    }

    /// Whether the data has been taken back to before the latest release, whose seeds it then lacks.
    pub async fn is_data_older_than_release(&self, project: ProjectId) -> Result<bool> {
        let query = sqlx::query_scalar!(
            r#"SELECT EXISTS (
                   SELECT FROM live_changes, (
                       SELECT max(backup_at) AS released_at FROM live_changes
                       WHERE project_id = $1 AND state = 'done' AND release_id IS NOT NULL
                   ) AS latest
                   WHERE project_id = $1 AND state = 'done' AND restore_to <= released_at AND backup_at > released_at
               ) AS "is_older!""#,
            project.0
        );
        Ok(query.fetch_one(&self.pool).await?)
    }

    /// Takes some of the apps that have earlier data, and were not pruned within the hour or have since replaced more
    /// than `most_bytes`.
    pub async fn claim_apps_to_prune(&self, most: u32, most_bytes: u64) -> Result<Vec<ProjectId>> {
        let query = sqlx::query_scalar!(
            "UPDATE live_apps SET pruned_at = now() WHERE project_id IN (
                 SELECT project_id FROM live_apps a
                 WHERE (pruned_at < now() - $1::interval
                        AND EXISTS (SELECT FROM live_files f WHERE f.project_id = a.project_id AND until < 'infinity'))
                    OR (SELECT sum(size) FROM live_files f
                        WHERE f.project_id = a.project_id AND until > pruned_at AND until < 'infinity') > $3::bigint
                 ORDER BY pruned_at LIMIT $2 FOR NO KEY UPDATE SKIP LOCKED
             ) RETURNING project_id",
            ALL_KEPT_FOR as _,
            i64::from(most),
            most_bytes as i64
        );
        Ok(query.fetch_all(&self.pool).await?.into_iter().map(ProjectId).collect())
    }

    /// Forgets the versions that no kept moment has. The recent moments and the tenth minutes may each take `most_bytes`.
    /// Returns the chunks that are still named, and the time before which any other chunk can never come to be.
    pub async fn prune_data(&self, project: ProjectId, most_bytes: u64) -> Result<(HashSet<String>, DateTime<Utc>)> {
        // Counting is slow, so it is done without the app's lock, which saves wait for.
        let recent_overflow = overflow(&self.pool, project, None, most_bytes).await?;
        let mut tx = self.pool.begin().await?;
        let query = sqlx::query_scalar!(
            "UPDATE live_apps SET all_kept_since = greatest(all_kept_since, now() - $2::interval, $3)
             WHERE project_id = $1 RETURNING all_kept_since",
            project.0,
            ALL_KEPT_FOR as _,
            recent_overflow
        );
        let before = query.fetch_one(&mut *tx).await?;
        forget_unkept(&mut tx, project, before).await?;
        tx.commit().await?;

        let marks_overflow = overflow(&self.pool, project, Some(before), most_bytes).await?;
        let mut tx = self.pool.begin().await?;
        let query = sqlx::query!(
            "UPDATE live_apps SET kept_since = greatest(kept_since, $2) WHERE project_id = $1",
            project.0,
            marks_overflow
        );
        query.execute(&mut *tx).await?;
        forget_unkept(&mut tx, project, before).await?;
        tx.commit().await?;

        let query = sqlx::query_scalar!("SELECT chunks FROM live_files WHERE project_id = $1", project.0);
        let lists = query.fetch_all(&self.pool).await?;
        Ok((lists.iter().flat_map(|list| list.split_whitespace()).map(Into::into).collect(), before))
    }
}

/// Counts back over the chunks that went out of use, from `before` or from now, and returns when they pass `most_bytes`.
async fn overflow(
    db: &PgPool,
    project: ProjectId,
    before: Option<DateTime<Utc>>,
    most_bytes: u64,
) -> Result<Option<DateTime<Utc>>> {
    let query = sqlx::query_scalar!(
        "WITH chunks AS (
             SELECT max(until) AS until, max(size / cardinality(string_to_array(chunks, ' '))) AS bytes
             FROM live_files, string_to_table(chunks, ' ') AS chunk WHERE project_id = $1 GROUP BY chunk
         ), past AS (
             SELECT until, sum(bytes) OVER (ORDER BY until DESC) AS bytes FROM chunks
             WHERE until < coalesce($2, timestamptz 'infinity')
         )
         SELECT max(until) FROM past WHERE bytes > $3::bigint",
        project.0,
        before,
        most_bytes as i64
    );
    Ok(query.fetch_one(db).await?)
}

async fn forget_unkept(db: &mut PgConnection, project: ProjectId, before: DateTime<Utc>) -> Result<()> {
    let query = sqlx::query!(
        "DELETE FROM live_files WHERE project_id = $1 AND until < $2
           AND NOT (until > greatest(now() - $4::interval, (SELECT kept_since FROM live_apps WHERE project_id = $1))
                    AND date_bin($3, until - interval '1 microsecond', timestamptz 'epoch') >= since)
           AND NOT EXISTS (SELECT FROM live_changes WHERE project_id = $1 AND backup_at > now() - $5::interval
                                                      AND since <= backup_at AND until > backup_at)",
        project.0,
        before,
        MARKS_EVERY as _,
        MARKS_KEPT_FOR as _,
        BACKUPS_KEPT_FOR as _
    );
    query.execute(db).await?;
    Ok(())
}

pub(super) async fn kept_moment(
    db: &mut PgConnection,
    project: ProjectId,
    at: DateTime<Utc>,
) -> Result<Option<DateTime<Utc>>> {
    let query = sqlx::query_scalar!(
        r#"SELECT max(moment) FROM (
               SELECT least($2, now()) FROM live_apps
               WHERE project_id = $1 AND $2 > now() - $3::interval AND $2 >= all_kept_since
               UNION ALL SELECT mark FROM date_bin($4, least($2, now()), timestamptz 'epoch') AS mark
                         WHERE mark > now() - $5::interval AND mark >= (SELECT kept_since FROM live_apps WHERE project_id = $1)
               UNION ALL SELECT backup_at FROM live_changes
                         WHERE project_id = $1 AND backup_at <= $2 AND backup_at > now() - $6::interval
           ) AS kept (moment)
           WHERE EXISTS (SELECT FROM live_files WHERE project_id = $1 AND since <= moment AND until > moment)"#,
        project.0,
        at,
        ALL_KEPT_FOR as _,
        MARKS_EVERY as _,
        MARKS_KEPT_FOR as _,
        BACKUPS_KEPT_FOR as _
    );
    Ok(query.fetch_one(db).await?)
}

/// Returns a moment that has the data as it is now. It is a whole millisecond, which any client can hand back unchanged.
pub(super) async fn mark_backup(db: &mut PgConnection, project: ProjectId) -> Result<DateTime<Utc>> {
    let query = sqlx::query_scalar!(
        "UPDATE live_apps SET clock = date_trunc('milliseconds', greatest(clock, clock_timestamp())) + '1 millisecond'
         WHERE project_id = $1 RETURNING clock",
        project.0
    );
    Ok(query.fetch_one(db).await?)
}

/// Makes the data of an earlier moment the latest. The sandbox is given up, so that the next is made from that.
pub(super) async fn rewind(db: &mut PgConnection, project: ProjectId, to: DateTime<Utc>) -> Result<()> {
    let query = sqlx::query!(
        "WITH app AS (
             UPDATE live_apps SET state = 'gone', launched = NULL, sleep_cause = NULL, is_full = false,
                                  clock = greatest(clock + '1 microsecond', clock_timestamp())
             WHERE project_id = $1 RETURNING clock
         ), ended AS (
             UPDATE live_files SET until = clock FROM app WHERE project_id = $1 AND until = 'infinity' AND since > $2
         )
         INSERT INTO live_files (project_id, since, path, lineage, number, mode, size, modified_ms, link_target, chunks)
         SELECT $1, clock, path, lineage, number, mode, size, modified_ms, link_target, chunks FROM live_files, app
         WHERE project_id = $1 AND since <= $2 AND until > $2 AND until < 'infinity'",
        project.0,
        to
    );
    query.execute(db).await?;
    Ok(())
}
