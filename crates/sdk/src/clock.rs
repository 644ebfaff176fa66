//! The time, and waiting.

use std::time::Duration;

use crate::bindings::wardian::provider::host;
use crate::{Problem, Result};

/// The time since 1970 began, in UTC.
pub fn now() -> Duration {
    let now = wasip2::clocks::wall_clock::now();
    Duration::new(now.seconds, now.nanoseconds)
}

/// Waits. It fails, and returns early, if the user interrupts the run.
pub fn sleep(duration: Duration) -> Result {
    host::sleep(duration.as_nanos().try_into().unwrap_or(u64::MAX))
        .map_err(|()| Problem::error("Interrupted", "The run was stopped during a wait."))
}
