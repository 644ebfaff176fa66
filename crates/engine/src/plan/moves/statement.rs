//! One `moved` block, and the order in which several run.

use foldhash::{HashMap, HashMapExt};
use wardian_addr::{InstanceKey, ModulePath, ModuleStep, ResourceInstance, Target};
use wardian_lang::Moved;
use wardian_state::{ObjectAddr, State};
use wardian_syntax::Diagnostic;
use wardian_value::Str;

use super::index::Index;
use super::pattern::{Pattern, first_in};
use crate::graph::GraphBuilder;

pub struct Statement {
    pub from: Pattern,
    pub to: Pattern,
    /// How deep the declaring module is.
    depth: usize,
    pub block: Moved,
}

impl Statement {
    pub fn new(declared_in: &ModulePath, block: &Moved) -> Self {
        let has_no_key = |target: &Target| match target {
            Target::Resource(instance) => instance.key == InstanceKey::None,
            Target::Module(module) => {
                module.steps().last().is_none_or(|step| step.key == InstanceKey::None)
            }
        };
        let is_whole = has_no_key(&block.from) && has_no_key(&block.to);
        let [from, to] =
            [&block.from, &block.to].map(|target| Pattern::new(declared_in, target, is_whole));
        Self { from, to, depth: declared_in.calls().len(), block: block.clone() }
    }

    /// Where an address that matches `from` goes.
    pub fn destination(&self, addr: &ResourceInstance) -> ResourceInstance {
        let (matched, inner) = addr.module.steps().split_at(self.from.steps.len());
        let step = |(i, (call, key)): (usize, &(Str, Option<InstanceKey>))| {
            let kept = || matched[if i < self.depth { i } else { matched.len() - 1 }].key.clone();
            ModuleStep { call: call.clone(), key: key.clone().unwrap_or_else(kept) }
        };
        let (resource, key) =
            self.to.resource.clone().unwrap_or_else(|| (addr.resource.clone(), None));
        let module =
            self.to.steps.iter().enumerate().map(step).chain(inner.iter().cloned()).collect();
        ResourceInstance { module, resource, key: key.unwrap_or_else(|| addr.key.clone()) }
    }

    /// Whether the module, block or instance that `destination` is in already has objects.
    pub fn is_occupied(&self, state: &State, destination: &ResourceInstance) -> bool {
        let mut lowest = destination.clone();
        match &self.to.resource {
            Some((_, Some(_))) => {}
            Some((_, None)) => lowest.key = InstanceKey::None,
            None => lowest = first_in(lowest.module),
        }
        let next = state.objects.range(ObjectAddr::from(lowest)..).next();
        next.is_some_and(|(addr, _)| {
            addr.instance.module == destination.module && self.to.matches(&addr.instance)
        })
    }

    pub fn error(&self, summary: &str, detail: String) -> Diagnostic {
        Diagnostic::error(summary, detail).at(self.block.span)
    }
}

/// A statement runs after those that feed it, and after those that take something out of its source.
pub fn order(statements: &[Statement]) -> Result<Vec<usize>, Vec<Diagnostic>> {
    let mut errors = Vec::new();
    let (mut by_source, mut by_destination) = (HashMap::new(), HashMap::new());
    for statement in statements {
        let Moved { from, to, .. } = &statement.block;
        let ambiguous = |detail| statement.error("Ambiguous move statements", detail);
        if statement.from == statement.to {
            errors.push(
                statement.error("Redundant move statement", format!("It moves {from} to itself.")),
            );
        } else if by_source
            .insert(&statement.from, &statement.to)
            .is_some_and(|other| *other != statement.to)
        {
            errors.push(ambiguous(format!("Another block already moves {from} somewhere else.")));
        } else if by_destination
            .insert(&statement.to, &statement.from)
            .is_some_and(|other| *other != statement.from)
        {
            errors.push(ambiguous(format!("Another block already moves something else to {to}.")));
        }
    }
    if !errors.is_empty() {
        return Err(errors);
    }
    let mut graph = GraphBuilder::default();
    statements.iter().for_each(|_| _ = graph.add_node());
    let sources = Index::of(statements.iter().map(|it| &it.from));
    for (i, first) in statements.iter().enumerate() {
        let mut related = [&first.from, &first.to].map(|end| sources.overlapping(end)).concat();
        related.sort_unstable();
        for j in related.into_iter().filter(|&j| j != i) {
            let next = &statements[j].from;
            if first.to == *next {
                graph.require(j, i);
            } else if first.to.covers(next)
                || next.covers(&first.to)
                || next.covers(&first.from) && next.precision() < first.from.precision()
            {
                graph.prefer(j, i);
            }
        }
    }
    graph.build().map(|graph| graph.order().to_vec()).map_err(|cycle| {
        let names: Vec<_> =
            cycle.iter().rev().map(|&i| statements[i].block.from.to_string()).collect();
        let detail =
            format!("These addresses move to each other in a circle: {}.", names.join(", "));
        cycle
            .iter()
            .take(1)
            .map(|&i| statements[i].error("Cyclic dependency in move statements", detail.clone()))
            .collect()
    })
}
