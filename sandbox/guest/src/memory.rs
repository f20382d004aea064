//! The memory watchdog. An rlimit cannot do this job: Node and Chromium reserve far more than they use.

use std::{fs, sync::Arc, time::Duration};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};

use crate::processes::{self, Processes};

const CHECK_EVERY: Duration = Duration::from_millis(250);

/// Kills the largest process whenever all of them together hold more than `limit_bytes`.
pub async fn watch(processes: Arc<Processes>, limit_bytes: u64) {
    loop {
        tokio::time::sleep(CHECK_EVERY).await;
        let usage: Vec<(u64, Pid)> = processes::all().map(|pid| (private_bytes(pid), pid)).collect();
        if usage.iter().map(|(bytes, _)| bytes).sum::<u64>() > limit_bytes
            && let Some((_, largest)) = usage.into_iter().max()
        {
            processes.record_limit_passed(format!("the sandbox used more than its {} MB of memory", limit_bytes >> 20));
            let _ = kill(largest, Signal::SIGKILL);
        }
    }
}

/// The memory that a process holds. Mapped files are left out: the kernel can drop those pages.
fn private_bytes(pid: Pid) -> u64 {
    let status = fs::read(format!("/proc/{pid}/status")).unwrap_or_default();
    String::from_utf8_lossy(&status)
        .lines()
        .filter(|line| ["RssAnon:", "RssShmem:", "VmSwap:"].iter().any(|field| line.starts_with(field)))
        .filter_map(|line| line.split_whitespace().nth(1)?.parse::<u64>().ok())
        .sum::<u64>()
        * 1024
}
