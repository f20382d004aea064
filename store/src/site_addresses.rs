//! The addresses of a project's site, and who may open it.

use siesta_events::{AppState, JobId, ProjectId, SiteAccess};
use sqlx::PgExecutor;

use crate::{Result, SessionTx, Store, StoreError, choice_name, stored_choice};

#[derive(Debug, Clone, PartialEq)]
pub struct SiteAddress {
    pub key: String,
    pub access: SiteAccess,
    pub name: Option<String>,
    pub domain: Option<String>,
}

/// All that it takes to answer a visitor.
#[derive(Debug, Clone, PartialEq)]
pub struct SiteRow {
    pub project: ProjectId,
    pub address: SiteAddress,
    pub password_hash: Option<String>,
    /// It is `None` while the site is down, or its owner disabled.
    pub release: Option<JobId>,
    pub has_server: bool,
    /// The generation and the place of its sandbox, if that is awake.
    pub sandbox: Option<(u64, String)>,
    pub is_full: bool,
}

impl SiteAddress {
    pub(crate) fn stored(key: String, access: String, name: Option<String>, domain: Option<String>) -> Result<Self> {
        Ok(Self { key, access: stored_choice(access)?, name, domain })
    }
}

impl SiteRow {
    /// Whether a visitor who gives this key, name or domain is shown the site.
    pub fn is_served_at(&self, label: &str) -> bool {
        self.release.is_some() && (label == self.address.key || self.address.access != SiteAccess::Link)
    }
}

impl Store {
    /// Finds a site by its key, its name or its domain, no two of which can look alike.
    pub async fn site_at(&self, label: &str) -> Result<Option<SiteRow>> {
        let query = sqlx::query!(
            r#"SELECT p.id, p.site_key, p.site_access, p.site_name, p.site_domain, p.site_password_hash,
                      CASE WHEN NOT p.deleting AND NOT u.disabled THEN p.release_id END AS release_id,
                      r.server IS NOT NULL AS "has_server!",
                      a.state AS "state?", a.generation AS "generation?", a.place AS "place?", a.is_full AS "is_full?"
               FROM projects p JOIN users u ON u.id = p.owner_id
               LEFT JOIN releases r ON r.id = p.release_id LEFT JOIN live_apps a ON a.project_id = p.id
               WHERE p.site_key = $1 OR p.site_name = $1 OR p.site_domain = $1"#,
            label
        );
        let Some(row) = query.fetch_optional(&self.pool).await? else { return Ok(None) };
        let is_awake = row.state.map(stored_choice).transpose()? == Some(AppState::Awake);
        Ok(Some(SiteRow {
            project: ProjectId(row.id),
            address: SiteAddress::stored(row.site_key, row.site_access, row.site_name, row.site_domain)?,
            password_hash: row.site_password_hash,
            release: row.release_id.map(JobId),
            has_server: row.has_server,
            sandbox: row.generation.filter(|_| is_awake).map(|generation| generation as u64).zip(row.place),
            is_full: row.is_full.unwrap_or_default(),
        }))
    }

    pub async fn site_address(&self, project: ProjectId) -> Result<SiteAddress> {
        address_of(&self.pool, project).await
    }
}

impl SessionTx {
    pub async fn site_address(&mut self, project: ProjectId) -> Result<SiteAddress> {
        address_of(self.db().await?, project).await
    }

    pub async fn replace_site_key(&mut self, project: ProjectId) -> Result<()> {
        sqlx::query!("UPDATE projects SET site_key = DEFAULT WHERE id = $1", project.0)
            .execute(self.db().await?)
            .await?;
        Ok(())
    }

    /// Sets all but the key. A site keeps a password only while it asks for one.
    pub async fn set_site_address(
        &mut self,
        project: ProjectId,
        address: &SiteAddress,
        new_password_hash: Option<&str>,
    ) -> Result<()> {
        let query = sqlx::query!(
            "UPDATE projects SET site_access = $2, site_name = $3, site_domain = $4,
                                 site_password_hash = CASE WHEN $2 = 'password' THEN coalesce($5, site_password_hash) END
             WHERE id = $1",
            project.0,
            choice_name(address.access),
            address.name,
            address.domain,
            new_password_hash
        );
        match query.execute(self.db().await?).await {
            Err(sqlx::Error::Database(refusal)) if refusal.is_unique_violation() => Err(StoreError::AddressTaken),
            updated => Ok(updated.map(drop)?),
        }
    }
}

async fn address_of(db: impl PgExecutor<'_>, project: ProjectId) -> Result<SiteAddress> {
    let query =
        sqlx::query!("SELECT site_key, site_access, site_name, site_domain FROM projects WHERE id = $1", project.0);
    let row = query.fetch_optional(db).await?.ok_or(StoreError::NotFound)?;
    SiteAddress::stored(row.site_key, row.site_access, row.site_name, row.site_domain)
}
