//! The memory and the processor time that Linux has counted.

use std::fs;

use nix::unistd::Pid;

const MS_PER_TICK: f64 = 10.0;

/// Sums a field of a file in `/proc` over these processes.
pub fn megabytes(processes: &[Pid], file: &str, field: &str) -> f64 {
    let kilobytes = |pid| {
        let text = fs::read_to_string(format!("/proc/{pid}/{file}")).ok()?;
        text.lines().find_map(|line| {
            line.strip_prefix(field)?.strip_prefix(':')?.trim().strip_suffix(" kB")?.parse::<f64>().ok()
        })
    };
    processes.iter().filter_map(kilobytes).sum::<f64>() / 1024.0
}

/// The processor time that these processes have used since they started, in user and kernel mode.
pub fn processor_ms(processes: &[Pid]) -> f64 {
    let ticks = |pid| {
        let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
        Some(
            stat.rsplit_once(") ")?
                .1
                .split(' ')
                .skip(11)
                .take(4)
                .filter_map(|ticks| ticks.parse::<f64>().ok())
                .sum::<f64>(),
        )
    };
    processes.iter().filter_map(ticks).sum::<f64>() * MS_PER_TICK
}

/// The processor time that the whole machine has used, which counts processes that have ended too.
pub fn machine_processor_ms() -> f64 {
    // The other columns are idle time, and time that was spent waiting for a disk or for the hypervisor.
    const BUSY_COLUMNS: [usize; 5] = [1, 2, 3, 6, 7];
    let stat = fs::read_to_string("/proc/stat").unwrap_or_default();
    let columns: Vec<_> = stat.split_whitespace().collect();
    BUSY_COLUMNS.iter().filter_map(|column| columns.get(*column)?.parse::<f64>().ok()).sum::<f64>() * MS_PER_TICK
}
