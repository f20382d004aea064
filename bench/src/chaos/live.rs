//! A live app that meets every fault of a run. A visitor writes to it and lets it sleep, while its owner switches
//! between two releases.

use std::{
    cell::{Cell, RefCell},
    collections::HashSet,
    time::Duration,
};

use anyhow::Result;
use chrono::{DateTime, TimeDelta, Utc};
use reqwest::Method;
use serde_json::{Value, json};
use siesta_testkit::{Api, LiveApp, eventually};
use tokio::time::{sleep, timeout};

use super::{Fault, Report, faults::Injection, project::Row};

pub const IDLE_SECONDS: &str = "1";
const WRITE_EVERY: Duration = Duration::from_millis(100);
const WRITES_IN_A_ROW: usize = 80;
const LONG_ENOUGH_TO_SLEEP: Duration = Duration::from_secs(4);
const SWITCH_EVERY: Duration = Duration::from_secs(12);
const WRITE_TIMEOUT: Duration = Duration::from_secs(20);
/// What losing a sandbox with its files may take of a database.
const MAY_BE_LOST: TimeDelta = TimeDelta::seconds(5);
/// After another fault, saving goes on only once a lease has lapsed and the backlog is stored.
const TAKEOVER: TimeDelta = TimeDelta::seconds(10);

pub struct Live {
    pub app: LiveApp,
    releases: Vec<Value>,
    rows: RefCell<Vec<Row>>,
    switches: Cell<usize>,
    violations: RefCell<Vec<String>>,
}

impl Live {
    pub async fn publish(api: &Api) -> Result<Self> {
        let app = LiveApp::publish_notes(&api.create_project().await?, json!({"version": 1}), json!({})).await?;
        app.commit(json!({"version": 2, "migration": "ALTER TABLE notes ADD pinned INTEGER"})).await?;
        app.session.finish(&app.session.post("/publish", json!({})).await?.job_id()?).await?;
        app.session.ask("/close").await?;
        let site = app.owner(Method::GET, "/site", json!({})).await?.ok()?;
        let releases = site["releases"].as_array().into_iter().flatten().map(|release| release["releaseId"].clone());
        let releases = releases.collect();
        Ok(Self { app, releases, rows: RefCell::default(), switches: Cell::new(0), violations: RefCell::default() })
    }

    /// It never returns.
    pub async fn run(&self) {
        tokio::join!(self.visit(), self.switch_releases());
    }

    /// No row is sent twice, whatever became of it.
    async fn visit(&self) {
        for number in 1usize.. {
            let (name, sent_at) = (format!("visit-{number}"), Utc::now());
            if matches!(timeout(WRITE_TIMEOUT, self.app.note(&name)).await, Ok(Ok(()))) {
                self.rows.borrow_mut().push(Row { name, sent_at, acknowledged_at: Utc::now() });
            }
            sleep(if number.is_multiple_of(WRITES_IN_A_ROW) { LONG_ENOUGH_TO_SLEEP } else { WRITE_EVERY }).await;
        }
    }

    async fn switch_releases(&self) {
        for release in self.releases.iter().rev().cycle() {
            sleep(SWITCH_EVERY).await;
            match self.app.owner(Method::PUT, "/site", json!({"releaseId": release})).await {
                Ok(answer) if answer.status == 200 => self.switches.set(self.switches.get() + 1),
                Ok(answer) if answer.json["code"] == "would_lose_data" => {
                    self.violations.borrow_mut().push(format!("a harmless release was held: {}", answer.text));
                }
                _ => {}
            }
        }
    }

    /// `losses` are the times at which its sandbox was taken with its files. The project is deleted afterwards.
    pub async fn judge(
        &self,
        losses: &[DateTime<Utc>],
        injections: &[Injection],
        report: &RefCell<Report>,
    ) -> Result<Vec<String>> {
        let notes = eventually("the live app", || async { self.app.notes().await.ok() }).await?;
        let stored: HashSet<_> = notes.iter().collect();
        let mut violations = self.violations.take();
        if stored.len() < notes.len() {
            violations.push("the live app holds a write twice".into());
        }
        let integrity = self.app.post("/sql", "PRAGMA integrity_check").await?;
        if integrity.json != json!([{"integrity_check": "ok"}]) {
            violations.push(format!("the live database is damaged: {}", integrity.text));
        }
        let rows = self.rows.take();
        let missing: Vec<_> = rows.iter().filter(|row| !stored.contains(&row.name)).collect();
        for row in &missing {
            let took_it =
                |at: &DateTime<Utc>| row.sent_at <= *at && row.acknowledged_at >= unsaved_since(*at, injections);
            if !losses.iter().any(took_it) {
                violations.push(format!("the live app lost {row:?}, and its sandbox was taken at {losses:?}"));
            }
        }
        self.app.owner(Method::DELETE, "", json!({})).await?;
        let mut report = report.borrow_mut();
        report.live_writes = rows.len();
        report.live_writes_lost_with_folder = missing.len();
        report.live_switches = self.switches.get();
        Ok(violations)
    }
}

/// The earliest write that a loss may take. Nothing can be saved while a worker, Postgres or the store is down.
fn unsaved_since(loss: DateTime<Utc>, injections: &[Injection]) -> DateTime<Utc> {
    use Fault::*;
    let stops_saving = |one: &&Injection| {
        matches!(
            one.fault,
            KillOneWorker
                | KillAllWorkers
                | FreezeWorker
                | PostgresDown
                | StoreDown
                | KillSandbox
                | PowerCut
                | FullDisk
        )
    };
    let mut outages: Vec<_> = injections.iter().filter(stops_saving).filter(|one| one.began <= loss).collect();
    outages.sort_by_key(|one| std::cmp::Reverse(one.began));
    let mut since = loss;
    for outage in outages {
        if outage.ended.is_none_or(|ended| ended + TAKEOVER >= since) {
            since = since.min(outage.began);
        }
    }
    since - MAY_BE_LOST
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loss_may_take_five_seconds_and_what_an_outage_just_before_it_kept_from_being_saved() {
        let at = |seconds| DateTime::from_timestamp(seconds, 0).unwrap();
        let one =
            |fault, began| Injection { fault, session: String::new(), began: at(began), ended: Some(at(began + 3)) };
        assert_eq!(unsaved_since(at(100), &[one(Fault::StoreDown, 50), one(Fault::KillApi, 98)]), at(95));
        assert_eq!(unsaved_since(at(100), &[one(Fault::StoreDown, 90)]), at(85));
    }
}
