//! `-target` and `-exclude`: which nodes a walk visits, and which instances it may change.

use std::sync::LazyLock;

use wardian_addr::{InstanceKey, ModuleStep, ResourceInstance, Target};
use wardian_state::State;
use wardian_value::Str;

use crate::graph::NodeId;
use crate::program::{Kind, Node, Program, ROOT};
use crate::resource::{group_objects, stored_dependencies};

/// A target that is related to every instance of every module.
static EVERYWHERE: LazyLock<Target> = LazyLock::new(|| Target::Module(Default::default()));

pub struct Selection<'t> {
    /// The targets or the exclusions. With neither, this is an empty list of exclusions.
    listed: &'t [Target],
    is_exclusion: bool,
    /// For each node, the listed addresses that take its instances along with them.
    taken_by: Vec<Vec<&'t Target>>,
    /// For each node, whether any of its instances can be admitted.
    reached: Vec<bool>,
    pub included: Vec<bool>,
}

impl<'t> Selection<'t> {
    /// A target brings what it depends on; an exclusion takes away what depends on it.
    pub fn for_changes(
        program: &Program<'_>,
        targets: &'t [Target],
        excludes: &'t [Target],
    ) -> Self {
        let (graph, names) = (&program.graph, |it: &_, node| names(program, it, node));
        if targets.is_empty() {
            let users = |node| graph.dependants(node).iter();
            return Self::new(program, excludes, true, spread(program, excludes, names, users));
        }
        // As with stock clients, a target brings a whole block, unless that is listed in part.
        let mut taken_by = spread(program, targets, names, |node| graph.dependencies(node).iter());
        for (node, resource) in program.resources() {
            let is_listed = targets.iter().any(|target| target.touches(&resource.addr));
            taken_by[node] =
                Vec::from_iter((!is_listed && !taken_by[node].is_empty()).then_some(&*EVERYWHERE));
        }
        Self::new(program, targets, false, taken_by)
    }

    /// The other way round. Only an object that exists takes others with it, and only those that
    /// the state records as its users. An exclusion also spares what the configuration gives it.
    pub fn for_destruction(
        program: &Program<'_>,
        state: &State,
        targets: &'t [Target],
        excludes: &'t [Target],
    ) -> Self {
        if targets.is_empty() && excludes.is_empty() {
            return Self::for_changes(program, targets, excludes);
        }
        let objects = group_objects(program, state);
        let (mut used, mut users) = (Vec::new(), vec![Vec::new(); objects.len()]);
        for (node, own) in objects.iter().enumerate() {
            used.push(stored_dependencies(program, node, own.iter().map(|(_, object)| *object)));
            used[node].iter().for_each(|&other| users[other].push(node));
        }
        if targets.is_empty() {
            let names = |it: &_, node| names(program, it, node);
            let used = |node| program.graph.dependencies(node).iter().chain(&used[node]);
            return Self::new(program, excludes, true, spread(program, excludes, names, used));
        }
        let holds = |target: &Target, node: NodeId| {
            objects[node].iter().any(|(addr, _)| target.contains(&addr.instance))
        };
        Self::new(program, targets, false, spread(program, targets, holds, |it| users[it].iter()))
    }

    fn new(
        program: &Program<'_>,
        listed: &'t [Target],
        is_exclusion: bool,
        taken_by: Vec<Vec<&'t Target>>,
    ) -> Self {
        let mut reached = vec![false; program.nodes.len()];
        for (node, resource) in program.resources() {
            let mut naming = listed.iter().filter(|target| target.touches(&resource.addr));
            let spares_some = |target: &Target| {
                keyed_steps(target, resource.addr.module.calls().iter()).next().is_some()
            };
            let has_key = |target: &Target| matches!(target, Target::Resource(it) if it.key != InstanceKey::None);
            reached[node] = match is_exclusion {
                true => {
                    naming.all(|it| has_key(it) || spares_some(it))
                        && taken_by[node].iter().all(|it| spares_some(it))
                }
                false => naming.next().is_some() || !taken_by[node].is_empty(),
            };
        }
        let mut selection = Self { listed, is_exclusion, taken_by, reached, included: Vec::new() };
        if selection.is_partial() {
            selection.included = selection.needed_nodes(program);
        }
        selection
    }

    /// An output or a check is in the walk when all the resources behind it are, and it has some.
    fn needed_nodes(&self, program: &Program<'_>) -> Vec<bool> {
        let graph = &program.graph;
        let left_out =
            (0..graph.len()).map(|node| program.resource(node).is_some() && !self.reached[node]);
        let (fed, starved) = (
            graph.with_dependants(self.reached.clone()),
            graph.with_dependants(left_out.collect()),
        );
        let is_wanted = |(node, it): (NodeId, &Node<'_>)| match it.kind {
            Kind::Variable(..) | Kind::Validation(_) => it.module == ROOT && !starved[node],
            Kind::Output(_) | Kind::Check(_) => it.module == ROOT && !starved[node] && fed[node],
            _ => self.reached[node],
        };
        graph.with_dependencies(program.nodes.iter().enumerate().map(is_wanted).collect())
    }

    pub fn is_partial(&self) -> bool {
        !self.listed.is_empty()
    }

    pub fn reaches(&self, node: NodeId) -> bool {
        self.reached[node]
    }

    pub fn admits(&self, node: NodeId, instance: &ResourceInstance) -> bool {
        // One instance of a module has nothing to do with another.
        let steps = instance.module.steps();
        let is_related = |target: &&Target| {
            keyed_steps(target, steps.iter().map(|step| &step.call))
                .all(|(depth, step)| step.key == steps[depth].key)
        };
        let is_hit = self.listed.iter().any(|target| target.contains(instance))
            || self.taken_by[node].iter().any(is_related);
        is_hit != self.is_exclusion
    }
}

/// The steps with a key that `target` has in common with a module path, and their depths.
fn keyed_steps<'a>(
    target: &'a Target,
    calls: impl Iterator<Item = &'a Str>,
) -> impl Iterator<Item = (usize, &'a ModuleStep)> {
    let shared =
        target.module().steps().iter().zip(calls).take_while(|(step, call)| step.call == **call);
    shared.map(|(step, _)| step).enumerate().filter(|(_, step)| step.key != InstanceKey::None)
}

fn names(program: &Program<'_>, target: &Target, node: NodeId) -> bool {
    program.resource(node).is_some_and(|it| target.touches(&it.addr))
}

/// For each node, the listed addresses that reach it from another block. Each `starts` at some
/// nodes, and goes on to the `next` ones.
fn spread<'t, 'n, Next: Iterator<Item = &'n NodeId>>(
    program: &Program<'_>,
    listed: &'t [Target],
    starts: impl Fn(&Target, NodeId) -> bool,
    next: impl Fn(NodeId) -> Next,
) -> Vec<Vec<&'t Target>> {
    let mut taken_by = vec![Vec::new(); program.nodes.len()];
    for target in listed {
        let first = (0..taken_by.len()).filter(|&node| starts(target, node));
        let mut unvisited: Vec<_> = first.flat_map(&next).collect();
        while let Some(&node) = unvisited.pop() {
            if taken_by[node].last() != Some(&target) {
                taken_by[node].push(target);
                unvisited.extend(next(node));
            }
        }
    }
    taken_by
}
