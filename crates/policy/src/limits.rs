//! The interpreter counts no memory, and cannot stop inside a built-in function. So it runs on a
//! thread of its own, and is watched from outside.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{fs, thread};

use crate::program::explain;
use crate::{Error, PolicySet};

const DEFAULT_SECONDS: u64 = 60;
const MAX_MEMORY_BYTES: u64 = 4 << 30;
const STACK_BYTES: usize = 64 << 20;
/// Most evaluations end before the first look.
const LOOK_EVERY: Duration = Duration::from_millis(100);

pub(crate) struct Limits {
    seconds: u64,
    /// By how many bytes the process may grow.
    memory: u64,
}

impl Limits {
    pub fn of(set: &PolicySet) -> Self {
        let seconds = set.terms.seconds.map_or(DEFAULT_SECONDS, Into::into);
        Self { seconds, memory: MAX_MEMORY_BYTES }
    }

    /// `evaluate` is given the time after which to give up by itself. Until then it goes on, even
    /// when it is past a limit.
    pub fn watch<T: Send + 'static>(
        &self,
        set: &str,
        evaluate: impl FnOnce(Duration) -> anyhow::Result<T> + Send + 'static,
    ) -> Result<T, Error> {
        let failed = |reason| Error::Failed { set: set.into(), reason };
        let (time, (sender, receiver)) = (Duration::from_secs(self.seconds), mpsc::channel());
        let work = move || sender.send(evaluate(time.saturating_add(Duration::from_secs(1))));
        let spawned = thread::Builder::new().stack_size(STACK_BYTES).spawn(work);
        spawned.map_err(|error| failed(error.to_string()))?;

        let (start, mut at_first) = (Instant::now(), None);
        while start.elapsed() < time {
            match receiver.recv_timeout(LOOK_EVERY) {
                Ok(outcome) => return outcome.map_err(|error| failed(explain(&error))),
                Err(RecvTimeoutError::Timeout) => {}
                Err(_) => return Err(failed("the interpreter crashed".into())),
            }
            let grown =
                resident_bytes().map(|now| now.saturating_sub(*at_first.get_or_insert(now)));
            if grown.is_some_and(|bytes| bytes > self.memory) {
                return Err(Error::TooMuchMemory { set: set.into(), mib: self.memory >> 20 });
            }
        }
        Err(Error::TooSlow { set: set.into(), seconds: self.seconds })
    }
}

/// Only Linux tells.
fn resident_bytes() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:"))?;
    Some(line.trim().strip_suffix(" kB")?.parse::<u64>().ok()? << 10)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn an_evaluation_that_keeps_growing_is_given_up() {
        let (_keep_going, signal) = mpsc::channel::<()>();
        let outcome = Limits { seconds: 5, memory: 8 << 20 }.watch("p", move |_| {
            let mut hoard = Vec::new();
            while signal.recv_timeout(LOOK_EVERY / 10) == Err(RecvTimeoutError::Timeout) {
                hoard.push(vec![1_u8; 1 << 20]);
            }
            Ok(hoard)
        });
        assert!(matches!(outcome, Err(Error::TooMuchMemory { mib: 8, .. })));
    }
}
