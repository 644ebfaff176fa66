//! The time, and waiting.

use std::time::Duration;

use crate::sys::{self, host};
use crate::{Problem, Result};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// The time since 1970 began, in UTC.
pub fn now() -> Duration {
    let now = sys::now();
    Duration::new(now.seconds, now.nanoseconds)
}

/// Waits. It fails, and returns early, if the user interrupts the run.
pub fn sleep(duration: Duration) -> Result {
    host::sleep(duration.as_nanos().try_into().unwrap_or(u64::MAX))
        .map_err(|()| Problem::error("Interrupted", "The run was stopped during a wait."))
}

/// Calls `check` until it gives a value or an error, with ever longer pauses.
///
/// `what` continues "waiting for", as in "the database to start".
pub fn poll<T>(
    what: &str,
    timeout: Duration,
    mut check: impl FnMut() -> Result<Option<T>>,
) -> Result<T> {
    let (deadline, mut pause) = (now().saturating_add(timeout), FIRST_PAUSE);
    loop {
        if let Some(value) = check()? {
            return Ok(value);
        }
        let left = deadline.saturating_sub(now());
        if left.is_zero() {
            let detail = format!("Gave up waiting for {what} after {timeout:?}.");
            return Err(Problem::error("Timed out", detail));
        }
        sleep(pause.min(left))?;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}
