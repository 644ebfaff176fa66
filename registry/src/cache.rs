//! Keeps what the database said in memory, for as long as it is known to be true.
//!
//! Every change leaves an audit event, so the audit trail doubles as news for the replicas. Each
//! reads it several times a second, and before it answers a write of its own. A replica that cannot
//! read it stops using its caches.

use std::borrow::Borrow;
use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use prometheus_client::metrics::counter::Counter;
use quick_cache::Weighter;
use wardian_package::PackageName;
use wardian_package::api::AuditEvent;

use crate::db::Database;

const POLL: Duration = Duration::from_millis(200);
/// The longest that a replica answers from memory without having heard from the database.
const TRUST: Duration = Duration::from_secs(2);
/// Bounds the life of an entry when the database is changed by hand, which leaves no event.
const LIFETIME: Duration = Duration::from_secs(300);
/// After more events than this at once, everything is forgotten without reading them.
const MOST_EVENTS: i64 = 256;
const STRIPES: usize = 4096;

/// Counts the changes that this replica has heard of.
pub struct Changes {
    general: AtomicU64,
    /// Changes to one package, by the hash of its name. Sharing a count costs only a reload.
    by_package: Box<[AtomicU64]>,
    hasher: RandomState,
    started: Instant,
    /// In milliseconds since `started`.
    trusted_until: AtomicU64,
    /// The last event that was read, and how long after `started` that read began.
    last_read: tokio::sync::Mutex<(i64, Duration)>,
}

/// When a value was read. It is taken before the read, so a change during the read outdates it.
#[derive(Clone, Copy)]
pub struct Stamp {
    changes: u64,
    millis: u64,
    is_trusted: bool,
}

impl Changes {
    pub fn new() -> Self {
        Self {
            general: AtomicU64::new(0),
            by_package: (0..STRIPES).map(|_| AtomicU64::new(0)).collect(),
            hasher: RandomState::new(),
            started: Instant::now(),
            trusted_until: AtomicU64::new(0),
            last_read: Default::default(),
        }
    }

    /// The present moment, for what is known of one package or for anything else.
    pub fn stamp(&self, package: Option<&PackageName>) -> Stamp {
        let millis = self.started.elapsed().as_millis() as u64;
        let is_trusted = millis < self.trusted_until.load(Ordering::SeqCst);
        let own = package.map_or(0, |package| self.stripe(package).load(Ordering::SeqCst));
        Stamp { changes: self.general.load(Ordering::SeqCst) + own, millis, is_trusted }
    }

    pub async fn follow(self: Arc<Self>, database: Database) {
        let mut was_heard = true;
        loop {
            let heard = self.catch_up(&database).await;
            if let (Err(error), true) = (&heard, was_heard) {
                tracing::error!("cannot read the database: {error:#}");
            }
            was_heard = heard.is_ok();
            tokio::time::sleep(POLL).await;
        }
    }

    /// Once this returns, even with an error, nothing cached is older than the call.
    pub async fn catch_up(&self, database: &Database) -> Result<()> {
        let read = tokio::time::timeout(TRUST, self.read_events(database)).await;
        let read = read.unwrap_or_else(|late| Err(late.into()));
        read.inspect_err(|_| self.count(None))
    }

    async fn read_events(&self, database: &Database) -> Result<()> {
        let called = self.started.elapsed();
        let mut last_read = self.last_read.lock().await;
        let (last, began) = *last_read;
        if began > called {
            // Callers that queued together share one read.
            return Ok(());
        }
        let asked = self.started.elapsed();
        let latest = database.latest_event().await?;
        match latest - last {
            0 => {}
            new @ 1..=MOST_EVENTS => {
                for event in database.audit_events(None, last, new).await? {
                    if !outdates_nothing(&event) {
                        self.count(only_package(&event).as_ref());
                    }
                }
            }
            _ => self.count(None),
        }
        *last_read = (latest, asked);
        self.trusted_until.store((asked + TRUST).as_millis() as u64, Ordering::SeqCst);
        Ok(())
    }

    fn count(&self, package: Option<&PackageName>) {
        package
            .map_or(&self.general, |package| self.stripe(package))
            .fetch_add(1, Ordering::SeqCst);
    }

    fn stripe(&self, package: &PackageName) -> &AtomicU64 {
        &self.by_package[self.hasher.hash_one(package) as usize % STRIPES]
    }
}

/// Sessions, webhooks and pins are never cached, and neither is the absence of a job's new token.
fn outdates_nothing(event: &AuditEvent) -> bool {
    let is_uncached = |thing| event.action.starts_with(thing);
    ["session.", "webhook.", "mirror."].into_iter().any(is_uncached)
        || event.action == "identity.use"
}

/// The package that an event is confined to. Any other event may have changed anything.
fn only_package(event: &AuditEvent) -> Option<PackageName> {
    let (package, _version) = event.subject.split_once(' ')?;
    event.action.starts_with("version.").then(|| package.parse().ok())?
}

/// Values of bounded total size, each good until a change is heard of.
pub struct Cache<K, V> {
    entries: quick_cache::sync::Cache<K, (Stamp, V), Weigh<V>>,
    misses: Counter,
}

#[derive(Clone)]
struct Weigh<V>(fn(&V) -> u64);

impl<K, V> Weighter<K, (Stamp, V)> for Weigh<V> {
    fn weight(&self, _: &K, (_, value): &(Stamp, V)) -> u64 {
        self.0(value)
    }
}

impl<K: Hash + Eq, V: Clone> Cache<K, V> {
    /// `capacity` is in the unit that `weigh` returns.
    pub fn new(capacity: u64, weigh: fn(&V) -> u64, misses: Counter) -> Self {
        let entries = quick_cache::sync::Cache::with_weighter(10_000, capacity, Weigh(weigh));
        Self { entries, misses }
    }

    /// What does not exist is not remembered, so anything new is found at once on every replica.
    pub async fn get<Q, F>(
        &self,
        key: &Q,
        now: Stamp,
        load: impl FnOnce() -> F,
    ) -> Result<Option<V>>
    where
        K: Borrow<Q>,
        Q: Hash + Eq + ToOwned<Owned = K> + ?Sized,
        F: Future<Output = Result<Option<V>>>,
    {
        if let Some((then, value)) = self.entries.get(key)
            && now.is_trusted
            && now.changes == then.changes
            && now.millis < then.millis + LIFETIME.as_millis() as u64
        {
            return Ok(Some(value));
        }
        self.misses.inc();
        // Boxed, so that a hit does not pay for moving a query's large state.
        let loaded = Box::pin(load()).await?;
        if let Some(value) = &loaded {
            self.entries.insert(key.to_owned(), (now, value.clone()));
        }
        Ok(loaded)
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn a_value_is_kept_until_a_change_that_may_touch_it_or_silence() {
        let (changes, package) = (Changes::new(), "acme/vpc/aws".parse().unwrap());
        let cache = Cache::<String, u8>::new(100, |_| 1, Counter::default());
        let get = |now, fresh| {
            cache.get("key", now, async || Ok(Some(fresh))).now_or_never().unwrap().unwrap()
        };
        let now = || changes.stamp(Some(&package));
        changes.trusted_until.store(u64::MAX, Ordering::SeqCst);
        assert_eq!((get(now(), 1), get(now(), 2)), (Some(1), Some(1)));

        changes.count(Some(&package));
        assert_eq!(get(now(), 3), Some(3));

        let before_the_change = now();
        changes.count(None);
        assert_eq!(get(now(), 4), Some(4));
        assert_eq!(get(before_the_change, 5), Some(5));
        assert_eq!(get(now(), 6), Some(6), "a slow read must not hide a change");

        changes.trusted_until.store(0, Ordering::SeqCst);
        assert_eq!(get(now(), 7), Some(7));
    }
}
