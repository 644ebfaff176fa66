//! Runs roots side by side, each after those that it needs.

use std::collections::BTreeSet;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::thread;

use crate::order::reversed;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Done,
    /// Done, and there were changes.
    Changed,
    Unaffected,
    AwaitsApproval,
    Failed,
    /// By this root, which did not succeed.
    HeldBack(usize),
    /// An interrupt came first.
    NotStarted,
}

impl Outcome {
    pub fn is_success(self) -> bool {
        matches!(self, Self::Done | Self::Changed | Self::Unaffected)
    }
}

/// `needs` has no cycle. Once `stop` is set, nothing more starts.
pub fn schedule(
    needs: &[BTreeSet<usize>],
    jobs: usize,
    stop: &AtomicBool,
    work: &(dyn Fn(usize) -> Outcome + Sync),
) -> Vec<Outcome> {
    let (readers, mut waiting) = (reversed(needs), Vec::from_iter(needs.iter().map(BTreeSet::len)));
    let mut ready = BTreeSet::from_iter((0..needs.len()).filter(|root| waiting[*root] == 0));
    let mut outcomes = vec![Outcome::NotStarted; needs.len()];
    let (sender, finished) = mpsc::channel();
    thread::scope(|scope| {
        let mut running = 0;
        loop {
            while running < jobs
                && !stop.load(Ordering::Relaxed)
                && let Some(root) = ready.pop_first()
            {
                running += 1;
                let sender = sender.clone();
                match needs[root].iter().find(|need| !outcomes[**need].is_success()) {
                    Some(need) => _ = sender.send((root, Outcome::HeldBack(*need))),
                    None => _ = scope.spawn(move || sender.send((root, work(root)))),
                }
            }
            let Some(Ok((root, outcome))) = (running > 0).then(|| finished.recv()) else { break };
            running -= 1;
            outcomes[root] = outcome;
            for &reader in &readers[root] {
                waiting[reader] -= 1;
                ready.extend((waiting[reader] == 0).then_some(reader));
            }
        }
    });
    outcomes
}

/// Work that needs no order. `None` if `stop` was set before all of it had started.
pub fn in_parallel<T: Send + Sync>(
    count: usize,
    jobs: usize,
    stop: &AtomicBool,
    work: &(dyn Fn(usize) -> T + Sync),
) -> Option<Vec<T>> {
    let results = Vec::from_iter((0..count).map(|_| OnceLock::new()));
    schedule(&vec![BTreeSet::new(); count], jobs, stop, &|root| {
        results[root].get_or_init(|| work(root));
        Outcome::Done
    });
    results.into_iter().map(OnceLock::into_inner).collect()
}
