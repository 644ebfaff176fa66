//! Work that mostly waits, spread over threads, and answers that threads share.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread;

use parking_lot::Mutex;

/// Enough to hide a network's delay. An ssh server drops logins past ten at once.
const THREADS: usize = 8;
/// As much as a main thread has, since the work includes parsing.
const STACK_BYTES: usize = 8 << 20;

/// `work` on each item, with the results in the items' order. One item starts no thread.
pub fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let (next, results) = (AtomicUsize::new(0), Mutex::new(Vec::with_capacity(items.len())));
    let worker = || {
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else { return };
            let result = work(item);
            results.lock().push((index, result));
        }
    };
    thread::scope(|scope| {
        for _ in 1..items.len().min(THREADS) {
            // A thread that cannot start leaves its share to the others.
            let _ = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, worker);
        }
        worker();
    });
    let mut results = results.into_inner();
    results.sort_unstable_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Works each answer out once. Those who ask meanwhile wait for it.
pub(crate) struct Memo<K, V>(Mutex<HashMap<K, Arc<OnceLock<V>>>>);

impl<K: Eq + Hash + Clone, V: Clone> Memo<K, V> {
    pub(crate) fn get(&self, key: &K, answer: impl FnOnce() -> V) -> V {
        let slot = self.0.lock().entry(key.clone()).or_default().clone();
        slot.get_or_init(answer).clone()
    }

    pub(crate) fn known(&self) -> Vec<(K, V)> {
        let slots = self.0.lock();
        slots.iter().filter_map(|(key, slot)| Some((key.clone(), slot.get()?.clone()))).collect()
    }
}

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}
