//! What a chaos run found.

use std::{collections::BTreeMap, fmt, path::PathBuf, time::Duration};

use super::Fault;

#[derive(Debug, Default)]
pub struct Report {
    pub outcomes: BTreeMap<String, usize>,
    pub faults: BTreeMap<Fault, FaultCounts>,
    pub events: usize,
    pub model_requests: usize,
    pub commands: usize,
    pub indeterminate: usize,
    pub waits: usize,
    /// How many rows the app acknowledged.
    pub rows: usize,
    /// How many of those rows went with a sandbox's folder before they were due to be saved.
    pub rows_lost_with_folder: usize,
    /// How many files of finished steps were looked for in history.
    pub files: usize,
    pub publications: usize,
    /// How many plans were built beside the jobs.
    pub plans: usize,
    /// How many writes the live app acknowledged, and how many of those went with its sandbox's folder.
    pub live_writes: usize,
    pub live_writes_lost_with_folder: usize,
    pub live_switches: usize,
    pub elapsed: Duration,
    pub violations: Vec<String>,
    /// Where the processes' and the sessions' logs are kept, if there is a violation.
    pub logs: Option<PathBuf>,
}

#[derive(Debug, Default, Clone, Copy)]
pub struct FaultCounts {
    pub injected: usize,
    pub in_publication: usize,
    pub in_browser_check: usize,
    /// The longest that a job stood still after the fault was over.
    pub longest_recovery: Duration,
}

impl FaultCounts {
    pub(super) fn add(&mut self, other: &Self) {
        self.injected += other.injected;
        self.in_publication += other.in_publication;
        self.in_browser_check += other.in_browser_check;
        self.longest_recovery = self.longest_recovery.max(other.longest_recovery);
    }
}

impl Report {
    pub fn total(&self) -> FaultCounts {
        let mut total = FaultCounts::default();
        for counts in self.faults.values() {
            total.add(counts);
        }
        total
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:24} injected  in a publication  in a browser check  longest recovery", "fault")?;
        let rows = self.faults.iter().map(|(fault, counts)| (format!("{fault:?}"), *counts));
        for (name, row) in rows.chain([("all".into(), self.total())]) {
            let FaultCounts { injected, in_publication, in_browser_check, longest_recovery } = row;
            let seconds = longest_recovery.as_secs_f64();
            writeln!(f, "{name:24} {injected:>8} {in_publication:>17} {in_browser_check:>19} {seconds:>15.1} s")?;
        }
        writeln!(f, "\nfaults: {} in {} s", self.total().injected, self.elapsed.as_secs())?;
        writeln!(f, "jobs: {} {:?}", self.outcomes.values().sum::<usize>(), self.outcomes)?;
        let Self { events, model_requests, commands, indeterminate, waits, .. } = self;
        writeln!(
            f,
            "events: {events}, model requests: {model_requests}, commands: {commands}, indeterminate effects: \
             {indeterminate}, waits: {waits}"
        )?;
        let Self { rows, rows_lost_with_folder, files, publications, plans, .. } = self;
        writeln!(
            f,
            "acknowledged rows: {rows}, of which lost unsaved with a sandbox's folder: {rows_lost_with_folder}"
        )?;
        writeln!(f, "files of finished steps: {files}, publications: {publications}, plans: {plans}")?;
        let Self { live_writes, live_writes_lost_with_folder: lost, live_switches, .. } = self;
        writeln!(f, "live writes: {live_writes}, of which lost with its folder: {lost}, switches: {live_switches}")?;
        writeln!(f, "violations: {}", self.violations.len())?;
        for violation in &self.violations {
            writeln!(f, "  {violation}")?;
        }
        match &self.logs {
            Some(folder) => writeln!(f, "The logs are in {}", folder.display()),
            None => Ok(()),
        }
    }
}
