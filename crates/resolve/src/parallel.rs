//! Work that may wait for a network, spread over threads, and answers that threads share.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::Hash;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;

/// Enough to hide a network's delay. An ssh server drops logins past ten at once.
const THREADS: usize = 8;
/// As much as a main thread has, since the work includes parsing.
const STACK_BYTES: usize = 8 << 20;
/// Work that finishes no item in this time is waiting, and has use for more threads than cores.
const STALL: Duration = Duration::from_millis(3);

/// `work` on each item, with the results in the items' order. One item starts no thread.
pub fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let (next, results) = (&AtomicUsize::new(0), Mutex::new(Vec::with_capacity(items.len())));
    let worker = || {
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else { return };
            let result = work(item);
            results.lock().push((index, result));
        }
    };
    let most = items.len().min(THREADS);
    let at_first = if most > 1 {
        most.min(thread::available_parallelism().map_or(1, usize::from))
    } else {
        most
    };
    thread::scope(|scope| {
        // A thread that cannot start leaves its share to the others.
        let start = move |count| {
            for _ in 0..count {
                let _ = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, worker);
            }
        };
        start(at_first.saturating_sub(1));
        let (_working, ended) = mpsc::channel::<()>();
        if at_first < most {
            let _ = thread::Builder::new().spawn_scoped(scope, move || {
                if stalls(next, &ended) {
                    start(most - at_first);
                }
            });
        }
        worker();
    });
    let mut results = results.into_inner();
    results.sort_unstable_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Watches a count until it stands still, or until the work has `ended`.
fn stalls(count: &AtomicUsize, ended: &mpsc::Receiver<()>) -> bool {
    loop {
        let before = count.load(Ordering::Relaxed);
        if ended.recv_timeout(STALL) != Err(RecvTimeoutError::Timeout) {
            return false;
        } else if count.load(Ordering::Relaxed) == before {
            return true;
        }
    }
}

/// Works each answer out once. Those who ask meanwhile wait for it.
pub(crate) struct Memo<K, V>(Mutex<HashMap<K, Slot<V>>>);

/// Locked while its answer is being worked out.
type Slot<V> = Arc<Mutex<Option<V>>>;

impl<K: Eq + Hash + Clone, V: Clone> Memo<K, V> {
    pub(crate) fn get(&self, key: &K, answer: impl FnOnce() -> V) -> V {
        let slot = self.0.lock().entry(key.clone()).or_default().clone();
        slot.lock().get_or_insert_with(answer).clone()
    }

    pub(crate) fn peek(&self, key: &K) -> Option<V> {
        let slot = self.0.lock().get(key)?.clone();
        slot.lock().clone()
    }

    /// Works out together those of `keys` that nobody has asked for. Any that `answers` leaves out
    /// is left to [`get`](Self::get).
    pub(crate) fn fill(&self, keys: &[K], answers: impl FnOnce(&[&K]) -> HashMap<K, V>) {
        let fresh = Vec::from_iter(keys.iter().map(|_| Slot::default()));
        let (mut slots, mut taken, mut guards) = (self.0.lock(), Vec::new(), Vec::new());
        for (key, slot) in keys.iter().zip(&fresh) {
            if let Entry::Vacant(entry) = slots.entry(key.clone()) {
                entry.insert(slot.clone());
                taken.push(key);
                guards.push(slot.lock());
            }
        }
        drop(slots);
        let mut answers = answers(&taken);
        for (key, mut guard) in taken.into_iter().zip(guards) {
            *guard = answers.remove(key);
        }
    }

    pub(crate) fn known(&self) -> Vec<(K, V)> {
        let slots = self.0.lock();
        let known = |(key, slot): (&K, &Slot<V>)| Some((key.clone(), slot.try_lock()?.clone()?));
        slots.iter().filter_map(known).collect()
    }
}

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_that_waits_gets_every_thread_whatever_the_cores() {
        let together = std::sync::Barrier::new(THREADS);
        let items = Vec::from_iter(0..2 * THREADS);
        let wait = |item: &usize| (together.wait(), *item).1;
        assert_eq!(in_parallel(&items, wait), items);
    }

    #[test]
    fn a_batch_asks_only_what_is_new_and_may_leave_some_out() {
        let memo = Memo::default();
        memo.get(&1, || "alone");
        memo.fill(&[1, 2, 3, 2], |keys| {
            assert_eq!(keys, [&2, &3]);
            [(1, "unasked"), (2, "together")].into()
        });
        assert_eq!([1, 2, 3].map(|key| memo.get(&key, || "later")), ["alone", "together", "later"]);
    }
}
