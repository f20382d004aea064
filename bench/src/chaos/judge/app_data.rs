//! The app's database is sound, holds no row twice, and holds every row that was acknowledged.
//!
//! Only a sandbox that loses its folder may lose rows, and only those since the last save. The log does not show saves,
//! but each job's end is owed one, unless the job was cancelled or a fault was in the way at that moment.

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::Value;

use super::{step_that, tally, text};
use crate::chaos::{Fault, Report, faults::Injection, project::Row};
use siesta_testkit::Log;

/// Connections that a fault has broken may still fail for this long after it.
const AFTERMATH: TimeDelta = TimeDelta::seconds(3);

/// The time whose rows a lost folder may have taken with it.
#[derive(Debug, PartialEq)]
pub struct Loss {
    saved_at: DateTime<Utc>,
    lost_at: DateTime<Utc>,
}

pub fn judge(data: &Value, acknowledged: &[Row], losses: &[Loss], report: &mut Report) -> Vec<String> {
    let mut violations = Vec::new();
    if data["integrity"] != "ok" {
        violations.push(format!("the app's database is damaged: {}", data["integrity"]));
    }
    let held = tally(data["rows"].as_array().into_iter().flatten().map(|name| text(name).to_owned()));
    for (name, count) in held.iter().filter(|(_, count)| **count > 1) {
        violations.push(format!("repeated effect: the app has the row {name} {count} times"));
    }
    let may_be_lost =
        |row: &&Row| losses.iter().any(|loss| row.acknowledged_at >= loss.saved_at && row.sent_at <= loss.lost_at);
    let missing = acknowledged.iter().filter(|row| !held.contains_key(&row.name));
    let (excused, mut lost): (Vec<_>, Vec<_>) = missing.partition(may_be_lost);
    report.rows += acknowledged.len();
    report.rows_lost_with_folder += excused.len();
    lost.sort_by_key(|row| row.acknowledged_at);
    if let (Some(first), Some(last)) = (lost.first(), lost.last()) {
        let [first, last] = [first, last].map(|row| format!("{} at {}", row.name, row.acknowledged_at.time()));
        violations.push(format!("lost data: {} acknowledged rows, from {first} to {last}", lost.len()));
    }
    violations
}

/// The rows that commands stored, by what their logged results say.
pub fn rows_of_commands(log: &Log) -> Vec<Row> {
    let mut rows = Vec::new();
    let mut sent_at = DateTime::default();
    for event in log.iter() {
        if event["type"] == "tool.call" {
            sent_at = time_of(event);
        } else if event["type"] == "tool.result"
            && let Some(name) = step_that("stored", &event["payload"]["output"])
        {
            rows.push(Row { name: name.into(), sent_at, acknowledged_at: time_of(event) });
        }
    }
    rows
}

pub fn losses(session: &str, log: &Log, injections: &[Injection]) -> Vec<Loss> {
    let is_hindered = |from: DateTime<Utc>, to: DateTime<Utc>| {
        let mut hindrances = injections.iter().filter(|injection| hinders_a_save(injection, session));
        hindrances.any(|fault| fault.began <= to && fault.ended.is_none_or(|ended| ended + AFTERMATH >= from))
    };
    // A job's save comes between its last step and its end.
    let mut saves = Vec::new();
    let mut last_step_at = DateTime::default();
    let mut is_cancelled = false;
    for event in log.iter() {
        match text(&event["type"]) {
            "job.started" => is_cancelled = false,
            "job.cancel_requested" => is_cancelled = true,
            "turn.completed" | "turn.failed" | "verification.completed" => last_step_at = time_of(event),
            "job.completed" if !is_cancelled && !is_hindered(last_step_at, time_of(event)) => {
                saves.push(last_step_at..time_of(event));
            }
            _ => {}
        }
    }
    let loss = |injection: &Injection| Loss {
        saved_at: saves.iter().rfind(|save| save.end < injection.began).map(|save| save.start).unwrap_or_default(),
        lost_at: injection.ended.unwrap_or(injection.began),
    };
    injections.iter().filter(|one| one.fault == Fault::LoseSandbox && one.session == session).map(loss).collect()
}

fn hinders_a_save(injection: &Injection, session: &str) -> bool {
    match injection.fault {
        Fault::StoreDown | Fault::FullDisk | Fault::PostgresDown | Fault::PowerCut | Fault::FreezeWorker => true,
        Fault::KillSandbox | Fault::LoseSandbox => injection.session == session,
        _ => false,
    }
}

fn time_of(event: &Value) -> DateTime<Utc> {
    text(&event["createdAt"]).parse().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn at(second: i64) -> DateTime<Utc> {
        DateTime::from_timestamp(second, 0).unwrap_or_default()
    }

    #[test]
    fn a_row_that_is_lost_or_doubled_is_noticed_and_one_that_was_never_acknowledged_is_not() {
        let row = |name: &str, second| Row { name: name.into(), sent_at: at(second), acknowledged_at: at(second) };
        let acknowledged = [row("a", 1), row("b", 3), row("c", 5)];
        let losses = [Loss { saved_at: at(2), lost_at: at(4) }];
        let violations = |integrity: &str, rows: &[&str]| {
            judge(&json!({"integrity": integrity, "rows": rows}), &acknowledged, &losses, &mut Report::default()).len()
        };
        assert_eq!(violations("ok", &["a", "b", "c", "d"]), 0);
        assert_eq!(violations("ok", &["a", "c"]), 0);
        assert_eq!(violations("ok", &["b", "c"]), 1);
        assert_eq!(violations("ok", &["a", "b"]), 1);
        assert_eq!(violations("ok", &["a", "b", "c", "d", "d"]), 1);
        assert_eq!(violations("Page 3 is never used", &["a", "b", "c"]), 1);
    }

    #[test]
    fn a_lost_folder_goes_back_to_the_last_job_whose_end_met_no_outage() {
        let events = [("turn.completed", 10), ("job.completed", 11), ("turn.completed", 30), ("job.completed", 31)];
        let log = Log(events.map(|(kind, second)| json!({"type": kind, "createdAt": at(second).to_rfc3339()})).into());
        let fault =
            |fault, second| Injection { fault, session: "s".into(), began: at(second), ended: Some(at(second)) };
        let losses_after = |other| losses("s", &log, &[fault(other, 30), fault(Fault::LoseSandbox, 40)]);
        assert_eq!(losses_after(Fault::KillApi), [Loss { saved_at: at(30), lost_at: at(40) }]);
        assert_eq!(losses_after(Fault::StoreDown), [Loss { saved_at: at(10), lost_at: at(40) }]);
        assert_eq!(losses("s", &log, &[fault(Fault::PowerCut, 40)]), []);
    }
}
