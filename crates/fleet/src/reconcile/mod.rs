//! Following a branch: its files, its rounds, its held plans, its pace and its health.

mod checkout;
pub mod hold;
mod monitor;
mod round;

use std::time::Duration;

pub use checkout::{Checkout, REPOSITORY_VARIABLE};
pub use monitor::Monitor;
pub use round::{Follower, Round};

const LONGEST_PAUSE: Duration = Duration::from_secs(15 * 60);

/// Doubles with each failed round in a row.
pub fn pause(interval: Duration, failures: u32) -> Duration {
    interval.saturating_mul(2u32.saturating_pow(failures)).min(LONGEST_PAUSE.max(interval))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pause_doubles_up_to_a_limit_and_never_shrinks() {
        let seconds = |interval, failures| pause(Duration::from_secs(interval), failures).as_secs();
        assert_eq!(
            [0, 1, 3, 4, 99].map(|failures| seconds(60, failures)),
            [60, 120, 480, 900, 900]
        );
        assert_eq!(seconds(3600, 5), 3600);
    }
}
