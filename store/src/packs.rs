//! The record of a project's history: which packs it is made of, and where each session's branch points.

use siesta_events::{CommitSha, ProjectId};
use sqlx::PgExecutor;

use crate::{Result, SessionTx, Store};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PackKind {
    Commit,
    Shelf,
}

/// A pack is named after its tip.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PackRecord {
    pub tip: CommitSha,
    pub kind: PackKind,
}

impl Store {
    /// The names of the project's packs, oldest first.
    pub async fn packs(&self, project: ProjectId) -> Result<Vec<String>> {
        let query = sqlx::query_scalar!("SELECT name FROM packs WHERE project_id = $1 ORDER BY position", project.0);
        Ok(query.fetch_all(&self.pool).await?)
    }

    /// Whether a commit or shelf was ever recorded. A cache may also hold those of attempts that never were.
    pub async fn has_commit(&self, project: ProjectId, commit: &CommitSha) -> Result<bool> {
        let query = sqlx::query_scalar!(
            r#"SELECT EXISTS (SELECT FROM packs WHERE project_id = $1 AND tip = $2) AS "found!""#,
            project.0,
            commit.as_str()
        );
        Ok(query.fetch_one(&self.pool).await?)
    }
}

impl SessionTx {
    /// A commit also moves the session's branch; a shelf does not.
    pub async fn record_pack(&mut self, project: ProjectId, pack: &PackRecord) -> Result<()> {
        if pack.kind == PackKind::Shelf {
            return insert(self.db().await?, project, pack).await;
        }
        let query = sqlx::query!(
            "WITH moved AS (UPDATE sessions SET commit_sha = $2 WHERE id = $3)
             INSERT INTO packs (project_id, name, tip, kind) VALUES ($1, $2, $2, 'commit') ON CONFLICT DO NOTHING",
            project.0,
            pack.tip.as_str(),
            self.session.0,
        );
        query.execute(self.db().await?).await?;
        Ok(())
    }
}

pub(crate) async fn insert(db: impl PgExecutor<'_>, project: ProjectId, pack: &PackRecord) -> Result<()> {
    let kind = match pack.kind {
        PackKind::Commit => "commit",
        PackKind::Shelf => "shelf",
    };
    sqlx::query!(
        "INSERT INTO packs (project_id, name, tip, kind) VALUES ($1, $2, $2, $3) ON CONFLICT DO NOTHING",
        project.0,
        pack.tip.as_str(),
        kind
    )
    .execute(db)
    .await?;
    Ok(())
}
