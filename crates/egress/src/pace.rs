//! Rate limits.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use wardian_grants::http::Rate;

/// Hands out times to send at, in the order of asking. Nobody waits while holding its lock.
pub struct Pace {
    interval: Duration,
    /// How far ahead of the steady rate a burst may run.
    lead: Duration,
    /// When the next request is due at the steady rate.
    due: Mutex<Instant>,
}

impl Pace {
    pub fn new(rate: Rate, now: Instant) -> Self {
        let interval = Duration::from_secs_f64(1.0 / rate.per_second);
        let lead = interval * rate.burst.unwrap_or(1).saturating_sub(1);
        Self { interval, lead, due: Mutex::new(now) }
    }

    /// Takes a turn, and says how long it is until then.
    pub fn reserve(&self, now: Instant) -> Duration {
        let mut due = self.due.lock();
        let turn = now.max(*due);
        *due = turn + self.interval;
        (turn - now).saturating_sub(self.lead)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_goes_at_once_and_a_quiet_time_earns_only_one_more() {
        let start = Instant::now();
        let pace = Pace::new(Rate { per_second: 10.0, burst: Some(2) }, start);
        for now in [start, start + Duration::from_secs(60)] {
            assert_eq!([(); 4].map(|()| pace.reserve(now).as_millis()), [0, 0, 100, 200]);
        }
    }
}
