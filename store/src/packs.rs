//! The record of a project's history: which packs it is made of, and where each session's branch points.

use siesta_events::{CommitSha, ProjectId};
use sqlx::PgExecutor;

use crate::{Result, SessionTx, Store};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PackKind {
    Commit,
    Shelf,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PackRecord {
    pub name: String,
    pub tip: CommitSha,
    pub kind: PackKind,
}

impl Store {
    /// Oldest first.
    pub async fn packs(&self, project: ProjectId) -> Result<Vec<String>> {
        let query = sqlx::query_scalar("SELECT name FROM packs WHERE project_id = $1 ORDER BY position");
        Ok(query.bind(project.0).fetch_all(&self.pool).await?)
    }

    /// Whether a commit or shelf was ever recorded. A cache may also hold those of attempts that never were.
    pub async fn has_commit(&self, project: ProjectId, commit: &CommitSha) -> Result<bool> {
        let query = sqlx::query_scalar("SELECT EXISTS (SELECT FROM packs WHERE project_id = $1 AND tip = $2)");
        Ok(query.bind(project.0).bind(commit.as_str()).fetch_one(&self.pool).await?)
    }
}

impl SessionTx {
    /// A commit also moves the session's branch; a shelf does not.
    pub async fn record_pack(&mut self, project: ProjectId, pack: &PackRecord) -> Result<()> {
        insert(&mut *self.tx, project, pack).await?;
        if pack.kind == PackKind::Commit {
            sqlx::query("UPDATE sessions SET commit_sha = $2 WHERE id = $1")
                .bind(self.session.0)
                .bind(pack.tip.as_str())
                .execute(&mut *self.tx)
                .await?;
        }
        Ok(())
    }
}

pub(crate) async fn insert(db: impl PgExecutor<'_>, project: ProjectId, pack: &PackRecord) -> Result<()> {
    sqlx::query("INSERT INTO packs (project_id, name, tip, kind) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING")
        .bind(project.0)
        .bind(&pack.name)
        .bind(pack.tip.as_str())
        .bind(match pack.kind {
            PackKind::Commit => "commit",
            PackKind::Shelf => "shelf",
        })
        .execute(db)
        .await?;
    Ok(())
}
