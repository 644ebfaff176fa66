//! Work that is done once, however many requests wait for it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::anyhow;
use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::db::Database;
use crate::error::{Error, Result};

/// Bounds the connections to upstreams, and the disk that their downloads take.
const MOST_AT_ONCE: usize = 32;
/// A replica that has not renewed its lease for this long is taken for dead.
const LEASE_SECONDS: i64 = 15;
const RENEWAL: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(200);

type Flight = Shared<BoxFuture<'static, std::result::Result<(), Arc<Error>>>>;

pub(super) struct Flights {
    under_way: Arc<Mutex<HashMap<String, Flight>>>,
    turns: Arc<Semaphore>,
}

impl Default for Flights {
    fn default() -> Self {
        Self { under_way: Arc::default(), turns: Semaphore::new(MOST_AT_ONCE).into() }
    }
}

impl Flights {
    /// Starts `work` now, unless the same is under way. It goes on when its waiters give up, so a
    /// client that times out on a large file finds it there when it comes back.
    pub(super) fn share<W>(&self, key: String, work: W) -> BoxFuture<'static, Result<()>>
    where
        W: Future<Output = Result<()>> + Send + 'static,
    {
        let (under_way, turns) = (self.under_way.clone(), self.turns.clone());
        let start = |key: &String| {
            let key = key.clone();
            let task = tokio::spawn(async move {
                let _turn = turns.acquire().await;
                let outcome = work.await;
                under_way.lock().remove(&key);
                outcome
            });
            task.map(|joined| joined?).map(|outcome| outcome.map_err(Arc::new)).boxed().shared()
        };
        let flight = self.under_way.lock().entry(key).or_insert_with_key(start).clone();
        let copy = |error: Arc<Error>| match &*error {
            Error::Refused(status, reason) => Error::refused(*status, reason),
            Error::Internal(cause) => anyhow!("{cause:#}").into(),
        };
        flight.map(move |outcome| outcome.map_err(copy)).boxed()
    }

    /// The same, and replicas take turns at it. `work` must first look whether it is still needed.
    pub(super) fn share_with_replicas<W>(
        &self,
        database: &Database,
        key: String,
        work: W,
    ) -> BoxFuture<'static, Result<()>>
    where
        W: Future<Output = Result<()>> + Send + 'static,
    {
        let database = database.clone();
        self.share(key.clone(), async move {
            let (holder, done) = (fastrand::i64(..), CancellationToken::new());
            while !database.lease_fetch(&key, holder, LEASE_SECONDS).await? {
                sleep(POLL).await;
            }
            let renew = async {
                while done.run_until_cancelled(sleep(RENEWAL)).await.is_some() {
                    // Losing the lease costs only a second fetch: pinning is safe without it.
                    drop(database.lease_fetch(&key, holder, LEASE_SECONDS).await);
                }
            };
            let (outcome, ()) = tokio::join!(work.inspect(|_| done.cancel()), renew);
            database.release_fetch(&key, holder).await?;
            outcome
        })
    }
}
