//! The accounts that may open a project.

use siesta_events::{ProjectId, Role, UserId};

use crate::{Result, Store, StoreError, stored_choice};

#[derive(Debug, Clone, PartialEq)]
pub struct Member {
    pub user: UserId,
    pub email: Option<String>,
    pub role: Role,
}

impl Store {
    /// It is `NotFound` for anyone whom the project is not shared with.
    pub async fn role_in(&self, project: ProjectId, user: UserId) -> Result<Role> {
        let query = sqlx::query_scalar!(
            r#"SELECT role AS "role!" FROM roles WHERE project_id = $1 AND user_id = $2"#,
            project.0,
            user.0
        );
        stored_choice(query.fetch_optional(&self.pool).await?.ok_or(StoreError::NotFound)?)
    }

    /// The owner, and then the others in the order in which they came.
    pub async fn members(&self, project: ProjectId) -> Result<Vec<Member>> {
        let query = sqlx::query!(
            r#"SELECT u.id, u.email, r.role AS "role!" FROM roles r JOIN users u ON u.id = r.user_id
               WHERE r.project_id = $1 ORDER BY r.created_at"#,
            project.0
        );
        let rows = query.fetch_all(&self.pool).await?.into_iter();
        rows.map(|row| Ok(Member { user: UserId(row.id), email: row.email, role: stored_choice(row.role)? })).collect()
    }

    pub async fn set_member(&self, project: ProjectId, user: UserId, role: Role) -> Result<()> {
        let query = sqlx::query!(
            "INSERT INTO members (project_id, user_id, role) VALUES ($1, $2, $3)
             ON CONFLICT (project_id, user_id) DO UPDATE SET role = $3",
            project.0,
            user.0,
            role.to_string()
        );
        query.execute(&self.pool).await?;
        Ok(())
    }

    pub async fn remove_member(&self, project: ProjectId, user: UserId) -> Result<()> {
        let query = sqlx::query!("DELETE FROM members WHERE project_id = $1 AND user_id = $2", project.0, user.0);
        if query.execute(&self.pool).await?.rows_affected() == 0 { Err(StoreError::NotFound) } else { Ok(()) }
    }
}
