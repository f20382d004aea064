//! Recording what has been saved of a live app's data.
//!
//! Any number of workers may save at once. Each takes a ticket before it looks at the sandbox, so a save with a later
//! ticket holds all that was written before an earlier one was taken.

use std::collections::{HashMap, HashSet};

use chrono::{DateTime, Utc};
use siesta_events::ProjectId;
use sqlx::{PgConnection, PgTransaction};

use crate::{Result, Store, StoreError, Transition};

#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct DataFile {
    /// Relative to the data folder.
    pub path: Vec<u8>,
    /// If it is not empty, this is file `number` of a replica of the database at `path`.
    pub lineage: String,
    pub number: u64,
    pub mode: u32,
    pub size: u64,
    pub modified_ms: i64,
    pub link_target: Vec<u8>,
    pub chunks: Vec<String>,
}

/// Leave to save the data of one generation's sandbox.
#[derive(Debug, Clone, Copy)]
pub struct Ticket {
    pub project: ProjectId,
    pub generation: u64,
    pub at: DateTime<Utc>,
}

struct Recording {
    tx: PgTransaction<'static>,
    now: DateTime<Utc>,
    all_kept_since: DateTime<Utc>,
    files_saved_at: DateTime<Utc>,
    lineages: Vec<String>,
    databases_saved_at: DateTime<Utc>,
    database_paths: Vec<Vec<u8>>,
}

impl Recording {
    /// The paths that a save of only the databases has recorded with a later ticket.
    fn newer_than(&self, ticket: Ticket) -> HashSet<Vec<u8>> {
        let is_newer = self.databases_saved_at > ticket.at;
        if is_newer { self.database_paths.iter().cloned().collect() } else { HashSet::new() }
    }
}

impl Store {
    /// It is `Fenced` unless that generation's sandbox is awake.
    pub async fn ticket(&self, project: ProjectId, generation: u64) -> Result<Ticket> {
        let Recording { tx, now, .. } = self.begin_recording(project, generation).await?;
        tx.commit().await?;
        Ok(Ticket { project, generation, at: now })
    }

    /// The data as it was last saved.
    pub async fn data_files(&self, project: ProjectId) -> Result<Vec<DataFile>> {
        let files = current(&mut *self.pool.acquire().await?, project, i64::MAX).await?;
        Ok(files.into_iter().map(|(_, file)| file).collect())
    }

    /// How many files of a lineage are saved.
    pub async fn replica_length(&self, project: ProjectId, lineage: &str) -> Result<u64> {
        replica_length(&mut *self.pool.acquire().await?, project, lineage).await
    }

    /// Makes `files` the data, but for the databases in `replicas`, each of which is given with its lineage.
    pub async fn record_files(
        &self,
        ticket: Ticket,
        files: Vec<DataFile>,
        replicas: &[(String, String)],
    ) -> Result<()> {
        let mut recording = self.begin_recording_for(ticket).await?;
        if recording.files_saved_at > ticket.at {
            return Ok(());
        }
        let mut left_alone = recording.newer_than(ticket);
        // The older plain copy of a covered database stays, as its next plain copy shares most of its chunks.
        left_alone.extend(replicas.iter().flat_map(|(path, _)| [path.clone().into(), format!("{path}-wal").into()]));
        replace(&mut recording, ticket, files, |path| !left_alone.contains(path)).await?;
        let lineages: Vec<_> = replicas.iter().map(|(_, lineage)| lineage.clone()).collect();
        let query = sqlx::query!(
            "UPDATE live_apps SET files_saved_at = $2, lineages = $3 WHERE project_id = $1",
            ticket.project.0,
            ticket.at,
            &lineages
        );
        query.execute(&mut *recording.tx).await?;
        Ok(recording.tx.commit().await?)
    }

    /// Makes `files` the data at `paths`, and leaves the rest as it is.
    pub async fn record_databases(&self, ticket: Ticket, files: Vec<DataFile>, paths: &[Vec<u8>]) -> Result<()> {
        let mut recording = self.begin_recording_for(ticket).await?;
        if recording.files_saved_at.max(recording.databases_saved_at) > ticket.at {
            return Ok(());
        }
        let covered: HashSet<_> = paths.iter().map(Vec::as_slice).collect();
        replace(&mut recording, ticket, files, |path| covered.contains(path)).await?;
        let query = sqlx::query!(
            "UPDATE live_apps SET databases_saved_at = $2, database_paths = $3 WHERE project_id = $1",
            ticket.project.0,
            ticket.at,
            paths
        );
        query.execute(&mut *recording.tx).await?;
        Ok(recording.tx.commit().await?)
    }

    /// Adds the next files of one lineage. Its first takes the place of the database's earlier lineage.
    pub async fn record_replica(&self, ticket: Ticket, files: &[DataFile]) -> Result<Transition> {
        let Some(first) = files.first() else { return Ok(Transition::Made) };
        let recording = self.begin_recording_for(ticket).await?;
        let has_newer_copy = recording.newer_than(ticket).contains(&first.path);
        let Recording { mut tx, now, files_saved_at, lineages, .. } = recording;
        let follows = replica_length(&mut tx, ticket.project, &first.lineage).await? + 1 == first.number;
        let has_ended_since = files_saved_at > ticket.at && !lineages.contains(&first.lineage);
        if !follows || has_ended_since || has_newer_copy {
            return Ok(Transition::Stale);
        }
        if first.number == 1 {
            let query = sqlx::query!(
                "UPDATE live_files SET until = $2 WHERE project_id = $1 AND until = 'infinity' AND path = $3 AND number > 0",
                ticket.project.0,
                now,
                first.path
            );
            query.execute(&mut *tx).await?;
        }
        insert(&mut tx, ticket.project, now, files).await?;
        tx.commit().await?;
        Ok(Transition::Made)
    }

    async fn begin_recording_for(&self, ticket: Ticket) -> Result<Recording> {
        let recording = self.begin_recording(ticket.project, ticket.generation).await?;
        // Pruning may have deleted a chunk that this save uploaded, or that it shares with an earlier one.
        if ticket.at < recording.all_kept_since {
            return Err(StoreError::Refused("the data took too long to save"));
        }
        Ok(recording)
    }

    async fn begin_recording(&self, project: ProjectId, generation: u64) -> Result<Recording> {
        let mut tx = self.pool.begin().await?;
        let query = sqlx::query!(
            "UPDATE live_apps SET clock = greatest(clock + '1 microsecond', clock_timestamp())
             WHERE project_id = $1 AND generation = $2 AND state = 'awake'
             RETURNING clock, all_kept_since, files_saved_at, lineages, databases_saved_at, database_paths",
            project.0,
            generation as i64
        );
        let row = query.fetch_optional(&mut *tx).await?.ok_or(StoreError::Fenced)?;
        Ok(Recording {
            tx,
            now: row.clock,
            all_kept_since: row.all_kept_since,
            files_saved_at: row.files_saved_at,
            lineages: row.lineages,
            databases_saved_at: row.databases_saved_at,
            database_paths: row.database_paths,
        })
    }
}

/// Makes `files` all that there is at the paths which the save covers.
async fn replace(
    Recording { tx, now, .. }: &mut Recording,
    ticket: Ticket,
    files: Vec<DataFile>,
    covers: impl Fn(&[u8]) -> bool,
) -> Result<()> {
    let files = files.into_iter().filter(|file| covers(&file.path));
    let mut added: HashMap<_, _> = files.map(|file| (file.path.clone(), file)).collect();
    let (mut ended, mut lineages) = (Vec::new(), Vec::new());
    for (id, file) in current(tx, ticket.project, 1).await?.into_iter().filter(|(_, file)| covers(&file.path)) {
        if file.number == 1 {
            lineages.push(file.lineage);
        } else if added.get(&file.path) == Some(&file) {
            added.remove(&file.path);
        } else {
            ended.push(id);
        }
    }
    // A replica that was begun after the ticket was taken is newer than this save.
    let query = sqlx::query!(
        "UPDATE live_files SET until = $2 WHERE project_id = $1 AND until = 'infinity' AND (id = ANY($3) OR lineage IN (
             SELECT lineage FROM live_files
             WHERE project_id = $1 AND until = 'infinity' AND number = 1 AND lineage = ANY($4) AND since < $5
         ))",
        ticket.project.0,
        *now,
        &ended,
        &lineages,
        ticket.at
    );
    query.execute(&mut **tx).await?;
    insert(tx, ticket.project, *now, &added.into_values().collect::<Vec<_>>()).await
}

async fn replica_length(db: &mut PgConnection, project: ProjectId, lineage: &str) -> Result<u64> {
    let query = sqlx::query_scalar!(
        "SELECT max(number) FROM live_files WHERE project_id = $1 AND until = 'infinity' AND lineage = $2",
        project.0,
        lineage
    );
    Ok(query.fetch_one(db).await?.unwrap_or(0) as u64)
}

/// A plain file's number is 0.
async fn current(db: &mut PgConnection, project: ProjectId, last_number: i64) -> Result<Vec<(i64, DataFile)>> {
    let query = sqlx::query!(
        "SELECT id, path, lineage, number, mode, size, modified_ms, link_target, chunks FROM live_files
         WHERE project_id = $1 AND until = 'infinity' AND number <= $2 ORDER BY path, number",
        project.0,
        last_number
    );
    let files = query.fetch_all(db).await?.into_iter().map(|row| {
        let file = DataFile {
            path: row.path,
            lineage: row.lineage,
            number: row.number as u64,
            mode: row.mode as u32,
            size: row.size as u64,
            modified_ms: row.modified_ms,
            link_target: row.link_target,
            chunks: row.chunks.split_whitespace().map(Into::into).collect(),
        };
        (row.id, file)
    });
    Ok(files.collect())
}

async fn insert(db: &mut PgConnection, project: ProjectId, since: DateTime<Utc>, files: &[DataFile]) -> Result<()> {
    fn column<T>(files: &[DataFile], of: impl Fn(&DataFile) -> T) -> Vec<T> {
        files.iter().map(of).collect()
    }
    let query = sqlx::query!(
        "INSERT INTO live_files (project_id, since, path, lineage, number, mode, size, modified_ms, link_target, chunks)
         SELECT $1, $2, * FROM unnest(
             $3::bytea[], $4::text[], $5::bigint[], $6::bigint[], $7::bigint[], $8::bigint[], $9::bytea[], $10::text[]
         )",
        project.0,
        since,
        &column(files, |file| file.path.clone()),
        &column(files, |file| file.lineage.clone()),
        &column(files, |file| file.number as i64),
        &column(files, |file| i64::from(file.mode)),
        &column(files, |file| file.size as i64),
        &column(files, |file| file.modified_ms),
        &column(files, |file| file.link_target.clone()),
        &column(files, |file| file.chunks.join(" "))
    );
    query.execute(db).await?;
    Ok(())
}
