//! Ties the database to one secret, so that no process runs with another and takes the stored values for absent.

use siesta_events::ProjectId;
use sqlx::{PgConnection, PgTransaction};

use crate::{Env, Result, SealedEnv, Sealer, Store};

const CHECK_TEXT: &str = "secret check";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SecretCheck {
    Matches,
    Differs,
}

/// How many projects' environment values a change of secret moved.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub struct MovedEnv {
    pub set_aside: usize,
    pub brought_back: usize,
}

impl Store {
    /// A database that has no secret on record takes this one, unless it holds encrypted values and none of them opens.
    pub async fn check_secret(&self, sealer: &Sealer) -> Result<SecretCheck> {
        let mut tx = self.lock_secret().await?;
        let check = sqlx::query_scalar!("SELECT sealed FROM secret_check").fetch_optional(&mut *tx).await?;
        if let Some(check) = check {
            let opens = sealer.open(CHECK_TEXT, &check).is_some();
            return Ok(if opens { SecretCheck::Matches } else { SecretCheck::Differs });
        }
        let values = sqlx::query!(
            r#"SELECT id AS "owner!", sealed_env AS "sealed!" FROM projects WHERE sealed_env IS NOT NULL
               UNION ALL SELECT user_id, sealed_key FROM saved_models WHERE sealed_key IS NOT NULL"#
        )
        .fetch_all(&mut *tx)
        .await?;
        if !values.is_empty() && values.iter().all(|value| sealer.open(value.owner, &value.sealed).is_none()) {
            return Ok(SecretCheck::Differs);
        }
        record_secret(&mut tx, sealer).await?;
        tx.commit().await?;
        Ok(SecretCheck::Matches)
    }

    /// Erases nothing, so a later change back to the earlier secret makes its values readable again.
    pub async fn replace_secret(&self, sealer: &Sealer) -> Result<MovedEnv> {
        let mut tx = self.lock_secret().await?;
        let moved = record_secret(&mut tx, sealer).await?;
        tx.commit().await?;
        Ok(moved)
    }

    /// Of processes that start together with different secrets, only the first may find no record.
    async fn lock_secret(&self) -> Result<PgTransaction<'static>> {
        let mut tx = self.pool.begin().await?;
        sqlx::query!("LOCK TABLE secret_check IN EXCLUSIVE MODE").execute(&mut *tx).await?;
        Ok(tx)
    }
}

async fn record_secret(db: &mut PgConnection, sealer: &Sealer) -> Result<MovedEnv> {
    sqlx::query!(
        "INSERT INTO secret_check (sealed) VALUES ($1) ON CONFLICT (only_row) DO UPDATE SET sealed = $1",
        sealer.seal(CHECK_TEXT, CHECK_TEXT)
    )
    .execute(&mut *db)
    .await?;
    Ok(MovedEnv { set_aside: set_aside_env(db, sealer).await?, brought_back: bring_back_env(db, sealer).await? })
}

/// A project's values are one encrypted object, so setting any value would otherwise overwrite them all.
async fn set_aside_env(db: &mut PgConnection, sealer: &Sealer) -> Result<usize> {
    let query = sqlx::query!(
        r#"SELECT id, sealed_env AS "sealed!" FROM projects WHERE sealed_env IS NOT NULL FOR NO KEY UPDATE"#
    );
    let mut projects = query.fetch_all(&mut *db).await?;
    projects.retain(|project| sealer.open(project.id, &project.sealed).is_none());
    for project in &projects {
        let insert =
            sqlx::query!("INSERT INTO set_aside_env (project_id, sealed) VALUES ($1, $2)", project.id, &project.sealed);
        insert.execute(&mut *db).await?;
        SealedEnv::write(db, sealer, ProjectId(project.id), &Env::new()).await?;
    }
    Ok(projects.len())
}

async fn bring_back_env(db: &mut PgConnection, sealer: &Sealer) -> Result<usize> {
    let query = sqlx::query!("SELECT id, project_id, sealed FROM set_aside_env ORDER BY id DESC");
    let rows = query.fetch_all(&mut *db).await?;
    let mut count = 0;
    for row in rows {
        let project = ProjectId(row.project_id);
        let Ok(mut env) = SealedEnv::new(project, Some(row.sealed), None).try_open(sealer) else { continue };
        let current = sqlx::query_scalar!("SELECT sealed_env FROM projects WHERE id = $1", project.0);
        env.extend(SealedEnv::new(project, current.fetch_one(&mut *db).await?, None).try_open(sealer)?);
        SealedEnv::write(db, sealer, project, &env).await?;
        sqlx::query!("DELETE FROM set_aside_env WHERE id = $1", row.id).execute(&mut *db).await?;
        count += 1;
    }
    Ok(count)
}
