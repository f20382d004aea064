//! How often a live app's files, and its databases that have no replica, are saved while they keep changing.

use std::time::{Duration, Instant};

/// A save pauses the app for a moment and lists all of its files, so there is this much rest for each of its seconds.
const REST_PER_SAVE: u32 = 10;
const FILES_REST: Duration = Duration::from_secs(1);
/// This leaves a save half of the 5 s that a database may lose.
const DATABASES_REST: Duration = Duration::from_secs(2);
/// A small write changes a few whole chunks of a database, and an app that writes without a break must stay under this.
const DATABASE_UPLOADS_PER_LIMIT: u64 = 8;
/// This keeps uploads within the minute that may be lost.
const LONGEST_REST: Duration = Duration::from_secs(30);
const HOUR: Duration = Duration::from_secs(3600);

/// Every version is kept for an hour, so an app that rewrites a large file at each request would fill the store.
pub struct Pace {
    shortest_rest: Duration,
    rest_per_save: u32,
    bytes_an_hour: u64,
    /// When all that has been uploaded would have been, at `bytes_an_hour`.
    paid_until: Instant,
}

impl Pace {
    pub fn of_files(max_data_bytes: u64) -> Self {
        let paid_until = Instant::now();
        Self { shortest_rest: FILES_REST, rest_per_save: REST_PER_SAVE, bytes_an_hour: max_data_bytes, paid_until }
    }

    pub fn of_databases(max_data_bytes: u64) -> Self {
        let bytes_an_hour = max_data_bytes * DATABASE_UPLOADS_PER_LIMIT;
        Self { shortest_rest: DATABASES_REST, rest_per_save: 0, bytes_an_hour, paid_until: Instant::now() }
    }

    pub fn rest_after(&mut self, began: Instant, ended: Instant, uploaded: u64) -> Duration {
        let cost = HOUR.mul_f64(uploaded as f64 / self.bytes_an_hour.max(1) as f64);
        let rest =
            (self.paid_until.max(ended) - ended + cost).saturating_sub(HOUR).max((ended - began) * self.rest_per_save);
        // A debt is forgiven past the longest rest, so that small saves are soon quick again.
        self.paid_until = (self.paid_until.max(ended) + cost).min(ended + HOUR + LONGEST_REST);
        rest.clamp(self.shortest_rest, LONGEST_REST)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn saves_in_an_hour(mut pace: Pace, bytes: u64) -> u32 {
        let start = Instant::now();
        let (mut now, mut saves) = (start, 0);
        while now < start + HOUR {
            now += pace.rest_after(now, now, bytes);
            saves += 1;
        }
        saves
    }

    #[test]
    fn only_an_app_that_uploads_more_than_its_limit_each_hour_is_saved_less_often() {
        assert_eq!(saves_in_an_hour(Pace::of_files(1 << 30), 500 << 10), 3600);
        assert!((120..180).contains(&saves_in_an_hour(Pace::of_files(1 << 30), 20 << 20)));
    }

    #[test]
    fn a_database_that_is_written_without_a_break_is_saved_every_two_seconds_however_long_that_takes() {
        assert_eq!(saves_in_an_hour(Pace::of_databases(1 << 30), 4 << 20), 1800);
        let began = Instant::now();
        assert_eq!(Pace::of_databases(1 << 30).rest_after(began, began + LONGEST_REST, 0), DATABASES_REST);
        assert!(saves_in_an_hour(Pace::of_databases(1 << 30), 500 << 20) < 150);
    }
}
