//! One pass over a program's graph: the values found so far, and every node but resources.

mod checks;
mod doubled;
mod expand;
mod files;
mod modules;
mod scope;
mod values;

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use wardian_functions::Clock;
use wardian_provider::Provider;
use wardian_syntax::{Diagnostic, Diagnostics};
use wardian_value::Value;

pub use self::checks::Rule;
pub use self::expand::{Instance, Member, Repeat};
pub use self::scope::Place;
use crate::graph::{Graph, NodeId};
use crate::program::{Kind, Program};
use crate::resource::Leases;
use crate::schedule::{self, Batch};
use crate::{Context, Inputs};

/// The reason has been reported, or an earlier failure is the reason.
#[derive(Clone, Copy, Debug)]
pub struct Failed;

pub type Attempt<T> = Result<T, Failed>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// One stand-in for all instances of each block. Nothing stops at an error.
    Validate,
    /// Plan or apply, where every block's instances must be known.
    Change,
    /// Objects are only looked at or deleted, so what the state lacks stays unknown.
    Observe,
}

pub struct Walk<'w> {
    pub context: &'w Context<'w>,
    pub program: &'w Program<'w>,
    pub graph: &'w Graph,
    pub phase: Phase,
    pub clock: Clock,
    pub inputs: Inputs,
    /// Nodes that are not included do nothing. Those past the end are included.
    pub included: Vec<bool>,
    expansions: Vec<OnceLock<modules::Expansion>>,
    outcomes: Vec<Outcome>,
    diagnostics: Mutex<Diagnostics>,
    checks: Mutex<Vec<checks::Verdict>>,
    pub leases: Leases,
    instances: AtomicUsize,
    module_values: AtomicUsize,
    halted: AtomicBool,
}

#[derive(Default)]
struct Outcome {
    /// One for each instance of the node's module (for `Close`, of the caller); `None` if it failed.
    values: OnceLock<Vec<Option<Value>>>,
    provider: OnceLock<Arc<dyn Provider>>,
    failed: AtomicBool,
}

impl<'w> Walk<'w> {
    pub fn new(
        context: &'w Context<'w>,
        program: &'w Program<'w>,
        graph: &'w Graph,
        phase: Phase,
        clock: Clock,
        inputs: Inputs,
    ) -> Self {
        Self {
            context,
            program,
            graph,
            phase,
            clock,
            inputs,
            included: Vec::new(),
            expansions: program.modules.iter().map(|_| OnceLock::new()).collect(),
            outcomes: (0..graph.len()).map(|_| Outcome::default()).collect(),
            diagnostics: Mutex::default(),
            checks: Mutex::default(),
            leases: Leases::default(),
            instances: AtomicUsize::new(0),
            module_values: AtomicUsize::new(0),
            halted: AtomicBool::new(false),
        }
    }

    /// Visits every node. `own` gets resources, imports and any nodes added to the program's graph.
    pub fn run<'r>(&'r self, own: impl Fn(NodeId) -> Option<Batch<'r>> + Sync) {
        let start = |node: NodeId| match self.program.nodes.get(node).map(|it| &it.kind) {
            _ if !self.includes(node) => None,
            None | Some(Kind::Resource(_) | Kind::Import(_)) => own(node),
            Some(_) => self.start(node),
        };
        if self.phase == Phase::Validate {
            // Nothing here waits, so threads would only cost time.
            self.graph.order().iter().filter_map(|&node| start(node)).for_each(Batch::run_here);
            return;
        }
        let told_to_stop = AtomicBool::new(false);
        schedule::run(self.graph, self.context.parallelism, start, || {
            self.leases.renew_due(self);
            if self.is_stopping() && !told_to_stop.swap(true, Ordering::Relaxed) {
                self.outcomes.iter().filter_map(|it| it.provider.get()).for_each(|it| it.stop());
            }
        });
        self.leases.close_all(self);
        if self.context.stop.load(Ordering::Relaxed) {
            let detail = "The operations that were running have ended, and no more were started.";
            self.report(Diagnostic::error("Interrupted", detail));
        }
    }

    fn start<'r>(&'r self, node: NodeId) -> Option<Batch<'r>> {
        let module = self.program.nodes[node].module;
        if self.is_blocked(node, |_| false) {
            self.fail(node);
            return None;
        }
        match &self.program.nodes[node].kind {
            Kind::Expand => self.expand_module(node, module),
            Kind::Close => self.close_module(node, module),
            Kind::Provider(provider) => self.configure(node, provider),
            Kind::Variable(variable, argument) => return self.variable(node, variable, *argument),
            Kind::Validation(variable) => return self.validation(node, variable),
            Kind::Local(local) => return self.each_frame(node, |place| place.eval(&local.expr)),
            Kind::Output(output) => return self.each_frame(node, |place| place.output(output)),
            Kind::Check(check) => return self.check_block(node, check),
            Kind::Resource(_) | Kind::Import(_) => {}
        }
        None
    }

    /// Evaluates a node in each instance of its module.
    fn each_frame<'r>(
        &'r self,
        node: NodeId,
        evaluate: impl Fn(Place<'r>) -> Attempt<Value> + Send + Sync + 'r,
    ) -> Option<Batch<'r>> {
        let frames = (0..self.frames(self.program.nodes[node].module).len()).collect();
        let each = move |frame| {
            let place = self.place(node, frame);
            place.doubled_value().or_else(|| evaluate(place).ok())
        };
        Batch::of(frames, each, move |values| self.publish(node, values))
    }

    pub fn includes(&self, node: NodeId) -> bool {
        self.included.get(node).is_none_or(|&included| included)
    }

    /// Whether something that the node waits for has failed, other than those that are `excused`.
    pub fn is_blocked(&self, node: NodeId, excused: impl Fn(NodeId) -> bool) -> bool {
        let blocks = |&other: &NodeId| self.has_failed(other) && !excused(other);
        self.graph.dependencies(node).iter().any(blocks)
    }

    pub fn has_failed(&self, node: NodeId) -> bool {
        self.outcomes[node].failed.load(Ordering::Relaxed)
    }

    pub fn fail(&self, node: NodeId) {
        self.outcomes[node].failed.store(self.phase != Phase::Validate, Ordering::Relaxed);
    }

    pub fn publish(&self, node: NodeId, values: Vec<Option<Value>>) {
        if values.iter().any(Option::is_none) {
            self.fail(node);
        }
        self.outcomes[node].values.get_or_init(|| values);
    }

    pub fn value(&self, node: NodeId, frame: usize) -> Option<&Value> {
        self.outcomes[node].values.get()?.get(frame)?.as_ref()
    }

    pub fn provider(&self, node: NodeId) -> Attempt<&dyn Provider> {
        self.outcomes[node].provider.get().map(|provider| &**provider).ok_or(Failed)
    }

    /// Starts no more operations.
    pub fn halt(&self) {
        self.halted.store(true, Ordering::Relaxed);
    }

    pub fn is_stopping(&self) -> bool {
        self.halted.load(Ordering::Relaxed) || self.context.stop.load(Ordering::Relaxed)
    }

    pub fn report(&self, found: impl Into<Diagnostics>) -> Failed {
        self.diagnostics.lock().extend(found.into());
        Failed
    }

    /// What has been reported, in source order however the threads ran.
    pub fn take_diagnostics(&self) -> Diagnostics {
        let mut all: Vec<_> = std::mem::take(&mut *self.diagnostics.lock()).into_iter().collect();
        all.sort_by_cached_key(|it| {
            let place = it.span.map(|span| (self.context.sources.name(span.file), span.start));
            // Shorter first, so that [2] comes before [10].
            (place.is_none(), place, it.address.as_ref().map(String::len), it.address.clone())
        });
        all.dedup();
        all.into_iter().collect()
    }
}
