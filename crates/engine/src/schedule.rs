//! Runs a graph's nodes, and the instances within each, on as many threads as it takes.
//!
//! Work starts on the calling thread. A supervisor adds threads while work is queued: up to one
//! per core, and past that, up to the parallelism, only while tasks turn out to be slow.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::graph::{Graph, NodeId};

/// Enough for the deepest expression and the deepest value.
const STACK_BYTES: usize = 16 << 20;
const BUSY_TICK: Duration = Duration::from_millis(1);
const IDLE_TICK: Duration = Duration::from_millis(10);
/// A task that takes longer than this is waiting rather than computing.
const SLOW_TASK: Duration = Duration::from_micros(500);
/// Further idle workers end at once, while others are still waiting for their answers.
const MAX_IDLE_WORKERS: usize = 10;

/// The independent tasks of one node.
pub struct Batch<'a>(Arc<dyn Tasks + 'a>);

impl<'a> Batch<'a> {
    /// Calls `each` on every item, from any thread, and then `finish` on the results in order.
    pub fn of<I: Send + 'a, R: Send + 'a>(
        items: Vec<I>,
        each: impl Fn(I) -> R + Send + Sync + 'a,
        finish: impl FnOnce(Vec<R>) + Send + 'a,
    ) -> Option<Self> {
        if items.len() <= 1 {
            finish(items.into_iter().map(each).collect());
            return None;
        }
        let results = Mutex::new((items.len(), items.iter().map(|_| None).collect()));
        let items = Mutex::new(items.into_iter().enumerate());
        Some(Self(Arc::new(Mapping { items, results, each, finish: Mutex::new(Some(finish)) })))
    }

    pub fn run_here(self) {
        while let Progress::RanOne = self.0.run_one() {}
    }
}

enum Progress {
    NothingLeft,
    RanOne,
    RanLast,
}

trait Tasks: Send + Sync {
    fn run_one(&self) -> Progress;
}

struct Mapping<I, R, Each, Finish> {
    items: Mutex<std::iter::Enumerate<std::vec::IntoIter<I>>>,
    /// With the number still missing.
    results: Mutex<(usize, Vec<Option<R>>)>,
    each: Each,
    finish: Mutex<Option<Finish>>,
}

impl<I: Send, R: Send, Each, Finish> Tasks for Mapping<I, R, Each, Finish>
where
    Each: Fn(I) -> R + Send + Sync,
    Finish: FnOnce(Vec<R>) + Send,
{
    fn run_one(&self) -> Progress {
        let Some((index, item)) = self.items.lock().next() else { return Progress::NothingLeft };
        let result = (self.each)(item);
        let mut guard = self.results.lock();
        let (missing, results) = &mut *guard;
        results[index] = Some(result);
        *missing -= 1;
        if *missing > 0 {
            return Progress::RanOne;
        }
        if let Some(finish) = self.finish.lock().take() {
            #[allow(clippy::filter_map_identity, reason = "unlike flatten, it collects in place")]
            finish(std::mem::take(results).into_iter().filter_map(|result| result).collect());
        }
        Progress::RanLast
    }
}

struct Queue<'a> {
    ready: VecDeque<NodeId>,
    batches: VecDeque<(NodeId, Arc<dyn Tasks + 'a>)>,
    waiting_for: Vec<usize>,
    unfinished: usize,
    workers: usize,
    idle_workers: usize,
    /// The supervisor found enough workers, and wants to hear when that changes.
    is_supervisor_resting: bool,
}

impl Queue<'_> {
    fn is_behind(&self) -> bool {
        self.idle_workers == 0 && self.ready.len() + self.batches.len() > 0
    }
}

struct Run<'a, 'g, Start> {
    graph: &'g Graph,
    start: Start,
    queue: Mutex<Queue<'a>>,
    work_arrived: Condvar,
    supervisor_needed: Condvar,
    tasks_ended: AtomicUsize,
}

/// Calls `start` for each node once all that it waits for have finished. A node finishes with its
/// batch, if it returns one. `tick` is called every few milliseconds on a thread that runs no task.
pub fn run<'a>(
    graph: &Graph,
    parallelism: usize,
    start: impl Fn(NodeId) -> Option<Batch<'a>> + Sync,
    tick: impl Fn() + Sync,
) {
    let waiting_for: Vec<_> = (0..graph.len()).map(|node| graph.dependencies(node).len()).collect();
    let ready = (0..graph.len()).filter(|&node| waiting_for[node] == 0).collect();
    let queue = Queue {
        ready,
        batches: VecDeque::new(),
        waiting_for,
        unfinished: graph.len(),
        workers: 1,
        idle_workers: 0,
        is_supervisor_resting: false,
    };
    let run = Run {
        graph,
        start,
        queue: Mutex::new(queue),
        work_arrived: Condvar::new(),
        supervisor_needed: Condvar::new(),
        tasks_ended: AtomicUsize::new(0),
    };
    thread::scope(|scope| {
        // Without more threads the work still gets done, on this one.
        let _ =
            thread::Builder::new().spawn_scoped(scope, || run.supervise(scope, parallelism, &tick));
        run.work();
    });
}

impl<'a, Start: Fn(NodeId) -> Option<Batch<'a>> + Sync> Run<'a, '_, Start> {
    fn work(&self) {
        let mut queue = self.queue.lock();
        while queue.unfinished > 0 {
            if let Some(node) = queue.ready.pop_front() {
                let batch = MutexGuard::unlocked(&mut queue, || (self.start)(node));
                self.tasks_ended.fetch_add(1, Ordering::Relaxed);
                match batch {
                    None => self.finish(&mut queue, node),
                    Some(Batch(tasks)) => {
                        queue.batches.push_back((node, tasks));
                        self.call_for_help(&mut queue);
                    }
                }
            } else if let Some((node, tasks)) = queue.batches.front().cloned() {
                let ran_last = MutexGuard::unlocked(&mut queue, || self.drain(&*tasks));
                queue.batches.pop_front_if(|(front, _)| *front == node);
                if ran_last {
                    self.finish(&mut queue, node);
                }
            } else if queue.idle_workers >= MAX_IDLE_WORKERS {
                queue.workers -= 1;
                return;
            } else {
                queue.idle_workers += 1;
                self.work_arrived.wait(&mut queue);
                queue.idle_workers -= 1;
            }
        }
    }

    fn drain(&self, tasks: &dyn Tasks) -> bool {
        loop {
            match tasks.run_one() {
                Progress::RanOne => self.tasks_ended.fetch_add(1, Ordering::Relaxed),
                Progress::RanLast => return true,
                Progress::NothingLeft => return false,
            };
        }
    }

    fn finish(&self, queue: &mut Queue<'a>, node: NodeId) {
        for &dependant in self.graph.dependants(node) {
            queue.waiting_for[dependant] -= 1;
            if queue.waiting_for[dependant] == 0 {
                queue.ready.push_back(dependant);
            }
        }
        queue.unfinished -= 1;
        if queue.unfinished == 0 {
            self.supervisor_needed.notify_one();
            self.work_arrived.notify_all();
        } else if queue.ready.len() > 1 {
            // This thread takes the first ready node itself.
            self.call_for_help(queue);
        }
    }

    fn call_for_help(&self, queue: &mut Queue<'a>) {
        self.work_arrived.notify_all();
        if std::mem::take(&mut queue.is_supervisor_resting) {
            self.supervisor_needed.notify_one();
        }
    }

    fn supervise<'s>(&'s self, scope: &'s thread::Scope<'s, '_>, limit: usize, tick: &dyn Fn()) {
        let mut cores = None;
        let mut pause = BUSY_TICK;
        let mut queue = self.queue.lock();
        while queue.unfinished > 0 {
            self.tasks_ended.store(0, Ordering::Relaxed);
            if !self.supervisor_needed.wait_for(&mut queue, pause).timed_out() {
                pause = BUSY_TICK;
                continue;
            }
            let (workers, is_behind) = (queue.workers, queue.is_behind());
            let ended = self.tasks_ended.load(Ordering::Relaxed);
            let is_slow = SLOW_TASK.mul_f64(ended as f64 / workers as f64) < pause;
            let wanted = match (is_behind, is_slow) {
                (false, _) => workers,
                (true, true) => workers * 2,
                (true, false) => *cores
                    .get_or_insert_with(|| thread::available_parallelism().map_or(1, usize::from)),
            };
            let more = wanted.min(limit).saturating_sub(workers);
            queue.workers += more;
            queue.is_supervisor_resting = !is_behind;
            let is_growing = more > 0 && queue.workers < limit;
            let failed = MutexGuard::unlocked(&mut queue, || {
                let worker = || thread::Builder::new().stack_size(STACK_BYTES);
                let spawned = (0..more).map(|_| worker().spawn_scoped(scope, || self.work()));
                let failed = spawned.filter(Result::is_err).count();
                tick();
                failed
            });
            queue.workers -= failed;
            let was_called = !is_behind && !queue.is_supervisor_resting;
            pause = if is_growing || was_called { BUSY_TICK } else { IDLE_TICK };
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use proptest::prelude::*;

    use super::*;
    use crate::graph::tests::{NODES, builder, edges, seeded};

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn each_node_starts_after_its_dependencies_have_finished(edges in edges()) {
            let graph = builder(&[], &edges).build().unwrap();
            let finished = &Mutex::new(Vec::new());
            let early = AtomicUsize::new(0);
            let start = |node| {
                let unmet = graph.dependencies(node).iter().filter(|&&d| {
                    !finished.lock().contains(&(d, (0..d).map(|i| i * 2).collect::<Vec<_>>()))
                });
                early.fetch_add(unmet.count(), Ordering::Relaxed);
                Batch::of((0..node).collect(), |i| i * 2, move |all| finished.lock().push((node, all)))
            };
            run(&graph, 4, start, || ());
            prop_assert_eq!((early.into_inner(), finished.lock().len()), (0, NODES));
        }
    }

    /// The second batch needs the workers back that ended after the first.
    #[test]
    fn waiting_tasks_use_the_whole_parallelism_and_no_more() {
        const LIMIT: usize = MAX_IDLE_WORKERS * 2;
        let graph = builder(&[], &[(1, 0)]).build().unwrap();
        let (together, running, most) =
            (Barrier::new(LIMIT), AtomicUsize::new(0), AtomicUsize::new(0));
        let task = |()| {
            most.fetch_max(running.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
            together.wait();
            running.fetch_sub(1, Ordering::SeqCst);
        };
        let tasks = |node| vec![(); if node <= 1 { LIMIT * 3 } else { 0 }];
        run(&graph, LIMIT, |node| Batch::of(tasks(node), task, drop), || ());
        assert_eq!(most.into_inner(), LIMIT);
    }
}
