//! Holds a live app to one core, so that one which spins starves neither jobs nor other apps.

use std::{
    fs,
    sync::Arc,
    time::{Duration, Instant},
};

use nix::unistd::Pid;

use crate::processes::{self, Processes};

const CHECK_EVERY: Duration = Duration::from_millis(250);
/// A start or a burst may use this much beyond one core's time before it is slowed.
const BURST_SECONDS: f64 = 3.0;
const LONGEST_PAUSE_SECONDS: f64 = 2.0;
/// Linux reports processor time in hundredths of a second, whatever its own tick is.
const TICKS_PER_SECOND: f64 = 100.0;

pub async fn limit_to_one_core(processes: Arc<Processes>) {
    let mut credit = BURST_SECONDS;
    let mut used_before = 0;
    let mut checked_at = Instant::now();
    loop {
        tokio::time::sleep(CHECK_EVERY).await;
        let used: u64 = processes::all().map(used_ticks).sum();
        let spent = used.saturating_sub(used_before) as f64 / TICKS_PER_SECOND;
        credit = (credit + checked_at.elapsed().as_secs_f64() - spent).min(BURST_SECONDS);
        used_before = used;
        checked_at = Instant::now();
        if credit < 0.0
            && let Ok(_paused) = processes.pause().await
        {
            tokio::time::sleep(Duration::from_secs_f64(LONGEST_PAUSE_SECONDS.min(-credit))).await;
        }
    }
}

/// The time that a process has used, with that of the children which it has waited for.
fn used_ticks(pid: Pid) -> u64 {
    let stat = fs::read(format!("/proc/{pid}/stat")).unwrap_or_default();
    let stat = String::from_utf8_lossy(&stat);
    // The fields follow the name, which is in parentheses and may hold anything.
    let fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
    fields.skip(11).take(4).filter_map(|ticks| ticks.parse::<u64>().ok()).sum()
}
