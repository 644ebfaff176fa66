//! `-target` and `-exclude`: which nodes a walk visits, and which instances it may change.

use std::sync::LazyLock;

use foldhash::HashSet;
use wardian_addr::{InstanceKey, ModuleStep, ResourceInstance, Target};
use wardian_state::State;
use wardian_value::Str;

use crate::graph::NodeId;
use crate::program::{Kind, Node, Program, ROOT};
use crate::resource::group_objects;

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

/// Which way a listed address spreads.
#[derive(Clone, Copy, PartialEq)]
enum Spread {
    ToDependencies,
    ToDependants,
}

impl<'t> Selection<'t> {
    /// A target brings what it depends on; an exclusion takes away what depends on it.
    pub fn for_changes(
        program: &Program<'_>,
        targets: &'t [Target],
        excludes: &'t [Target],
    ) -> Self {
        if targets.is_empty() {
            return Self::new(
                program,
                excludes,
                true,
                spread(program, excludes, Spread::ToDependants, &[]),
            );
        }
        // As with stock clients, a target brings a whole block, unless that is listed in part.
        let mut taken_by = spread(program, targets, Spread::ToDependencies, &[]);
        for (node, resource) in program.resources() {
            let is_listed = targets.iter().any(|target| target.touches(&resource.addr));
            taken_by[node] =
                Vec::from_iter((!is_listed && !taken_by[node].is_empty()).then_some(&*EVERYWHERE));
        }
        Self::new(program, targets, false, taken_by)
    }

    /// The other way round, and by what the state records as well as by the configuration.
    pub fn for_destruction(
        program: &Program<'_>,
        state: &State,
        targets: &'t [Target],
        excludes: &'t [Target],
    ) -> Self {
        let (listed, direction) = match targets {
            [] => (excludes, Spread::ToDependencies),
            _ => (targets, Spread::ToDependants),
        };
        let mut stored = HashSet::default();
        if !listed.is_empty() {
            for (node, objects) in group_objects(program, state).into_iter().enumerate() {
                let blocks = objects.iter().flat_map(|(_, object)| object.dependencies.iter());
                stored.extend(
                    blocks.flat_map(|block| program.nodes_of(block)).map(|used| (node, used)),
                );
            }
        }
        Self::new(
            program,
            listed,
            targets.is_empty(),
            spread(program, listed, direction, &Vec::from_iter(stored)),
        )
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

/// For each node, the listed addresses that reach it from another block. `stored` has further
/// edges, from user to used, which need no following since a state records all the indirect ones.
fn spread<'t>(
    program: &Program<'_>,
    listed: &'t [Target],
    direction: Spread,
    stored: &[(NodeId, NodeId)],
) -> Vec<Vec<&'t Target>> {
    let graph = &program.graph;
    let mut taken_by = vec![Vec::new(); graph.len()];
    for target in listed {
        let is_named = |node| program.resource(node).is_some_and(|it| target.touches(&it.addr));
        let named: Vec<_> = (0..graph.len()).map(is_named).collect();
        let beside = |node| match direction {
            Spread::ToDependencies => graph.dependants(node),
            Spread::ToDependants => graph.dependencies(node),
        };
        let next =
            (0..graph.len()).map(|node| beside(node).iter().any(|&other| named[other])).collect();
        let mut taken = match direction {
            Spread::ToDependencies => graph.with_dependencies(next),
            Spread::ToDependants => graph.with_dependants(next),
        };
        for &(user, used) in stored.iter().filter(|(user, used)| user != used) {
            let (from, to) =
                if direction == Spread::ToDependants { (used, user) } else { (user, used) };
            taken[to] |= named[from];
        }
        (0..graph.len()).filter(|&node| taken[node]).for_each(|node| taken_by[node].push(target));
    }
    taken_by
}
