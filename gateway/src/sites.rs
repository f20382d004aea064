//! Finds the site that a key, a name or a domain stands for. A live app that is awake is remembered for a moment.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use siesta_store::{SiteRow, StoreError};

use crate::Gateway;

/// A change through this process counts at once, and one through another within this time.
pub const REMEMBERED_FOR: Duration = Duration::from_millis(500);
const TIDY_PAST: usize = 1024;

pub struct Site {
    pub row: SiteRow,
    read_at: Instant,
    /// Bearer tokens that have been found not to be Siesta's own.
    pub apps_tokens: Mutex<HashSet<String>>,
}

#[derive(Default)]
pub struct Sites(Mutex<HashMap<String, Arc<Site>>>);

impl Sites {
    pub fn get(&self, label: &str) -> Option<Arc<Site>> {
        let is_fresh = |site: &&Arc<Site>| site.row.sandbox.is_some() && site.read_at.elapsed() < REMEMBERED_FOR;
        lock(&self.0).get(label).filter(is_fresh).cloned()
    }

    pub fn clear(&self) {
        lock(&self.0).clear();
    }

    fn remember(&self, label: &str, site: Arc<Site>) {
        let mut sites = lock(&self.0);
        if sites.len() > TIDY_PAST {
            sites.retain(|_, site| site.read_at.elapsed() < REMEMBERED_FOR);
        }
        sites.insert(label.into(), site);
    }
}

impl Gateway {
    pub(crate) async fn site(&self, label: &str) -> Result<Option<Arc<Site>>, StoreError> {
        match self.caches.sites.get(label) {
            Some(site) => Ok(Some(site)),
            None => self.read_site(label).await,
        }
    }

    async fn read_site(&self, label: &str) -> Result<Option<Arc<Site>>, StoreError> {
        let read_at = Instant::now();
        // Postgres takes no text with a zero byte, and a cookie can hold one.
        let Some(row) = self.store.site_at(&label.replace('\0', "?")).await? else { return Ok(None) };
        let site = Arc::new(Site { row, read_at, apps_tokens: Mutex::default() });
        if site.row.has_server {
            self.caches.sites.remember(label, site.clone());
        }
        Ok(Some(site))
    }

    /// It is `NotFound` unless the site is published, and open by that label.
    pub(crate) async fn served_site(&self, label: &str) -> Result<Arc<Site>, StoreError> {
        self.site(label).await?.filter(|site| site.row.is_served_at(label)).ok_or(StoreError::NotFound)
    }

    /// The same, as it was at `since` or later.
    pub(crate) async fn served_site_since(&self, label: &str, since: Instant) -> Result<Arc<Site>, StoreError> {
        let known = lock(&self.caches.sites.0).get(label).filter(|site| site.read_at >= since).cloned();
        let site = if known.is_some() { known } else { self.read_site(label).await? };
        site.filter(|site| site.row.is_served_at(label)).ok_or(StoreError::NotFound)
    }
}

/// A poisoned lock guards nothing here that a panic could leave half changed.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
