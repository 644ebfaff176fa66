//! Takes a lock, keeps it alive and releases it.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use crate::keeper::Keeper;
use crate::lock::HEARTBEAT_INTERVAL;
use crate::{Error, LockInfo, Options};

const FIRST_RETRY: Duration = Duration::from_millis(50);
const LONGEST_LOCAL_RETRY: Duration = Duration::from_millis(100);
const LONGEST_REMOTE_RETRY: Duration = Duration::from_secs(1);

/// Dropping it releases the lock.
pub(crate) struct Holding {
    keeper: Arc<Keeper>,
    /// The heartbeat stops when this is dropped.
    _alive: Option<Sender<()>>,
    on_unlock_failure: Option<fn(&Error)>,
}

impl Holding {
    /// Waits up to `timeout`. However long a holder has been silent, its lock stays its own.
    pub fn acquire(
        keeper: &Arc<Keeper>,
        operation: &str,
        timeout: Duration,
        options: &Options<'_>,
    ) -> Result<Self, Error> {
        let (start, info, mut pause) = (Instant::now(), LockInfo::new(operation), FIRST_RETRY);
        let longest = if keeper.is_remote { LONGEST_REMOTE_RETRY } else { LONGEST_LOCAL_RETRY };
        while let Err(error) = keeper.lock(info.renewed()) {
            let left = timeout.saturating_sub(start.elapsed());
            let may_wait = matches!(error, Error::Locked { .. }) && !left.is_zero();
            if !may_wait || options.keep_waiting.is_some_and(|ask| !ask(&error)) {
                return Err(error);
            }
            thread::sleep(pause.min(left));
            pause = longest.min(pause * 3 / 2);
        }
        let _alive = keeper.is_remote.then(|| start_heartbeat(keeper));
        Ok(Self { keeper: keeper.clone(), _alive, on_unlock_failure: options.on_unlock_failure })
    }

    pub fn release(self) -> Result<(), Error> {
        self.keeper.unlock()
    }
}

fn start_heartbeat(keeper: &Arc<Keeper>) -> Sender<()> {
    let (alive, ended) = mpsc::channel();
    let keeper = Arc::downgrade(keeper);
    thread::spawn(move || {
        while ended.recv_timeout(HEARTBEAT_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            keeper.upgrade().inspect(|keeper| keeper.beat());
        }
    });
    alive
}

impl Drop for Holding {
    fn drop(&mut self) {
        if let Err(error) = self.keeper.unlock() {
            match self.on_unlock_failure {
                Some(report) => report(&error),
                None => tracing::warn!(%error, "could not release the state lock"),
            }
        }
    }
}
