//! How often a live app's files are saved while they keep changing.

use std::time::{Duration, Instant};

/// A save pauses the app for a moment and lists all of its files, so there is this much rest for each of its seconds.
const REST_PER_SAVE: u32 = 10;
const SHORTEST_REST: Duration = Duration::from_secs(1);
/// This keeps uploads within the minute that may be lost.
const LONGEST_REST: Duration = Duration::from_secs(30);
const HOUR: Duration = Duration::from_secs(3600);

/// Every version is kept for an hour, so an app that rewrites a large file at each request would fill the store.
pub struct Pace {
    bytes_an_hour: u64,
    /// When all that has been uploaded would have been, at `bytes_an_hour`.
    paid_until: Instant,
}

impl Pace {
    pub fn new(bytes_an_hour: u64) -> Self {
        Self { bytes_an_hour, paid_until: Instant::now() }
    }

    pub fn rest_after(&mut self, began: Instant, ended: Instant, uploaded: u64) -> Duration {
        let cost = HOUR.mul_f64(uploaded as f64 / self.bytes_an_hour.max(1) as f64);
        let rest =
            (self.paid_until.max(ended) - ended + cost).saturating_sub(HOUR).max((ended - began) * REST_PER_SAVE);
        // A debt is forgiven past the longest rest, so that small saves are soon quick again.
        self.paid_until = (self.paid_until.max(ended) + cost).min(ended + HOUR + LONGEST_REST);
        rest.clamp(SHORTEST_REST, LONGEST_REST)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn saves_in_an_hour(bytes: u64) -> u32 {
        let (mut pace, start) = (Pace::new(1 << 30), Instant::now());
        let (mut now, mut saves) = (start, 0);
        while now < start + HOUR {
            now += pace.rest_after(now, now, bytes);
            saves += 1;
        }
        saves
    }

    #[test]
    fn only_an_app_that_uploads_more_than_its_limit_each_hour_is_saved_less_often() {
        assert_eq!(saves_in_an_hour(500 << 10), 3600);
        assert!((120..180).contains(&saves_in_an_hour(20 << 20)));
    }
}
