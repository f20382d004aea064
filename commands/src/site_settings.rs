//! A site's addresses, and who may open it.

use siesta_events::{Body, SiteAccess, payload::SitePublished};
use siesta_sandbox::{Host, PreviewBase, is_key};
use siesta_store::{ProjectRow, Release, Sealer, SessionTx, SiteAddress, Store};

use crate::{CommandError, Result, live::LiveApps};

const NAME_LENGTHS: std::ops::RangeInclusive<usize> = 3..=40;
const PASSWORD_LENGTHS: std::ops::RangeInclusive<usize> = 8..=1024;
const MAX_DOMAIN_BYTES: usize = 253;
/// Under a shared domain these would pass for the operator's own.
const RESERVED_NAMES: [&str; 7] = ["siesta", "www", "api", "admin", "mail", "autoconfig", "autodiscover"];

/// What is not given stays. A name or a domain that is given as `None` is removed.
pub struct Changes {
    pub access: Option<SiteAccess>,
    pub password: Option<String>,
    pub name: Option<Option<String>>,
    pub domain: Option<Option<String>>,
}

/// What keeps an app from taking an address that is Siesta's own.
pub struct OwnHosts {
    pub known: Vec<String>,
    /// If not, Siesta may have other names that only an admin knows of.
    pub is_complete: bool,
}

/// The address to send: the site's domain or name if it is open by those, and otherwise its secret one.
pub fn site_url(previews: &PreviewBase, address: &SiteAddress) -> String {
    match (address.access, &address.domain, &address.name) {
        (SiteAccess::Link, ..) | (_, None, None) => previews.site_url_for(&address.key),
        (_, Some(domain), _) => previews.domain_url_for(domain),
        (_, None, Some(name)) => previews.named_url_for(name, &address.key),
    }
}

/// The event that says where a release is served.
pub fn published(previews: &PreviewBase, address: &SiteAddress, release: &Release) -> Body {
    let url = site_url(previews, address);
    Body::SitePublished(SitePublished { url, release_id: release.id, commit_sha: release.commit.clone() })
}

/// Gives the site a new secret address, and ends the old one. It returns the address to send.
pub async fn replace_key(apps: &LiveApps, previews: &PreviewBase, project: &ProjectRow) -> Result<String> {
    let (mut tx, release, before) = lock_site(&apps.store, project).await?;
    tx.replace_site_key(project.id).await?;
    announce(apps, tx, previews, project, release, &before).await
}

pub async fn change(
    apps: &LiveApps,
    previews: &PreviewBase,
    sealer: &Sealer,
    own_hosts: &OwnHosts,
    project: &ProjectRow,
    changes: Changes,
) -> Result<()> {
    let (mut tx, release, before) = lock_site(&apps.store, project).await?;
    let mut address = SiteAddress { access: changes.access.unwrap_or(before.access), ..before.clone() };
    if let Some(name) = changes.name {
        address.name = name.map(|name| checked_name(&name, previews, own_hosts)).transpose()?;
    }
    if let Some(domain) = changes.domain {
        address.domain = domain.map(|domain| checked_domain(&domain, previews, own_hosts)).transpose()?;
    }
    let has_password = address.access == SiteAccess::Password;
    match &changes.password {
        Some(_) if !has_password => return Err(invalid("A password counts only if access is `password`.")),
        Some(password) if !PASSWORD_LENGTHS.contains(&password.chars().count()) => {
            return Err(invalid(format!("A password has at least {} characters.", PASSWORD_LENGTHS.start())));
        }
        None if has_password && before.access != SiteAccess::Password => return Err(invalid("Choose a password.")),
        _ => {}
    }
    let hash = changes.password.map(|password| sealer.site_password_hash(project.id, &password));
    tx.set_site_address(project.id, &address, hash.as_deref()).await?;
    announce(apps, tx, previews, project, release, &before).await.map(drop)
}

/// Locks the log that speaks of the published release, and the project.
async fn lock_site(store: &Store, project: &ProjectRow) -> Result<(SessionTx, Option<Release>, SiteAddress)> {
    let release = store.published_release(project.id).await?;
    let mut tx = store.lock(release.as_ref().map_or(project.first_session, |release| release.session)).await?;
    let served = tx.served_release(project.id).await?;
    let address = tx.site_address(project.id).await?;
    Ok((tx, release.filter(|release| Some(release.id) == served), address))
}

async fn announce(
    apps: &LiveApps,
    mut tx: SessionTx,
    previews: &PreviewBase,
    project: &ProjectRow,
    release: Option<Release>,
    before: &SiteAddress,
) -> Result<String> {
    let address = tx.site_address(project.id).await?;
    let url = site_url(previews, &address);
    if let Some(release) = release.filter(|_| url != site_url(previews, before)) {
        tx.append_next(published(previews, &address, &release)).await?;
    }
    tx.commit().await?;
    apps.notify(project.id).await?;
    Ok(url)
}

fn checked_name(name: &str, previews: &PreviewBase, own_hosts: &OwnHosts) -> Result<String> {
    let name = name.trim().to_ascii_lowercase();
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    if !is_plain || !NAME_LENGTHS.contains(&name.len()) || name.starts_with('-') || name.ends_with('-') || is_key(&name)
    {
        let (least, most) = NAME_LENGTHS.into_inner();
        return Err(invalid(format!("A name is {least} to {most} of the letters a to z, digits and inner hyphens.")));
    }
    let is_siestas = own_hosts.known.iter().any(|host| previews.covers(host) && host.starts_with(&format!("{name}.")));
    if is_siestas || RESERVED_NAMES.contains(&&*name) {
        return Err(invalid(format!("The name {name} is reserved. Choose another.")));
    }
    Ok(name)
}

/// It takes a domain as people paste one, with a scheme, a last slash, capitals or accents.
fn checked_domain(domain: &str, previews: &PreviewBase, own_hosts: &OwnHosts) -> Result<String> {
    let bare = domain.trim().trim_start_matches("https://").trim_start_matches("http://").trim_end_matches(['/', '.']);
    let host = bare.parse::<Host>().ok().filter(|host| host.address().is_none() && !bare.contains([':', '?', '#']));
    let domain = host.map(|host| host.host).filter(|host| host.contains('.') && host.len() <= MAX_DOMAIN_BYTES);
    let domain = domain.ok_or_else(|| invalid("A domain is a name such as classes.example.com."))?;
    if previews.covers(&domain) || own_hosts.known.contains(&domain) {
        return Err(invalid(format!("{domain} is Siesta's own. Choose another domain.")));
    }
    if !own_hosts.is_complete {
        return Err(invalid("Apps can have domains of their own once the operator has set SIESTA_PUBLIC_URL."));
    }
    Ok(domain)
}

fn invalid(why: impl Into<String>) -> CommandError {
    CommandError::InvalidSite(why.into())
}
