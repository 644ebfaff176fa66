//! `-target` and `-exclude`: which nodes a walk visits, and which instances it may change.

use foldhash::HashSet;
use wardian_addr::{InstanceKey, ResourceInstance, Target};
use wardian_state::State;

use crate::graph::NodeId;
use crate::program::{Kind, Program, ROOT, ResourceNode};
use crate::resource::group_objects;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    Nothing,
    /// The instances that a target names, or that no exclusion names.
    Listed,
    Everything,
}

pub struct Selection<'t> {
    targets: &'t [Target],
    excludes: &'t [Target],
    reach: Vec<Reach>,
    pub included: Vec<bool>,
}

impl<'t> Selection<'t> {
    /// A target brings what it depends on; an exclusion takes away what depends on it.
    pub fn for_changes(
        program: &Program<'_>,
        targets: &'t [Target],
        excludes: &'t [Target],
    ) -> Self {
        let graph = &program.graph;
        let reach = if !targets.is_empty() {
            let named = touched(program, targets, |_| true);
            reach_by(
                &named,
                &graph.with_dependencies(named.clone()),
                Reach::Everything,
                Reach::Nothing,
            )
        } else {
            let partly = touched(program, excludes, has_key);
            let wholly = touched(program, excludes, |target| !has_key(target));
            let held_back = graph.with_dependants(touched(program, excludes, |_| true));
            let beyond_help = graph.with_dependants(wholly);
            let partly: Vec<_> =
                partly.iter().zip(beyond_help).map(|(&partly, lost)| partly && !lost).collect();
            reach_by(&partly, &held_back, Reach::Nothing, Reach::Everything)
        };
        Self::new(program, targets, excludes, reach)
    }

    /// The other way round: a target brings what depends on it, by configuration or by state.
    pub fn for_destruction(
        program: &Program<'_>,
        state: &State,
        targets: &'t [Target],
        excludes: &'t [Target],
    ) -> Self {
        if targets.is_empty() && excludes.is_empty() {
            return Self::for_changes(program, targets, excludes);
        }
        let groups = group_objects(program, state);
        let stored_dependencies = |node: NodeId| -> HashSet<NodeId> {
            let blocks = groups[node].iter().flat_map(|(_, object)| object.dependencies.iter());
            blocks.flat_map(|block| program.nodes_of(block)).collect()
        };
        let reach = if !targets.is_empty() {
            let named = touched(program, targets, |_| true);
            let mut doomed = program.graph.with_dependants(named.clone());
            for (node, doomed) in doomed.iter_mut().enumerate() {
                *doomed |= stored_dependencies(node).iter().any(|&other| named[other]);
            }
            reach_by(&named, &doomed, Reach::Everything, Reach::Nothing)
        } else {
            let named = touched(program, excludes, |_| true);
            let mut kept = program.graph.with_dependencies(named.clone());
            for other in (0..named.len()).filter(|&node| named[node]).flat_map(stored_dependencies)
            {
                kept[other] = true;
            }
            reach_by(&named, &kept, Reach::Nothing, Reach::Everything)
        };
        Self::new(program, targets, excludes, reach)
    }

    fn new(
        program: &Program<'_>,
        targets: &'t [Target],
        excludes: &'t [Target],
        reach: Vec<Reach>,
    ) -> Self {
        let mut selection = Self { targets, excludes, reach, included: Vec::new() };
        if selection.is_partial() {
            selection.included = selection.needed_nodes(program);
        }
        selection
    }

    fn needed_nodes(&self, program: &Program<'_>) -> Vec<bool> {
        let graph = &program.graph;
        let resources = |wanted: bool| {
            let is_chosen = |node| (self.reach[node] != Reach::Nothing) == wanted;
            (0..graph.len())
                .map(|node| program.resource(node).is_some() && is_chosen(node))
                .collect()
        };
        let (fed, starved) =
            (graph.with_dependants(resources(true)), graph.with_dependants(resources(false)));
        let is_wanted = |(node, it): (NodeId, &crate::program::Node<'_>)| match it.kind {
            Kind::Resource(_) => self.reach[node] != Reach::Nothing,
            Kind::Variable(..) | Kind::Validation(_) => it.module == ROOT && !starved[node],
            Kind::Output(_) | Kind::Check(_) => {
                it.module == ROOT && !starved[node] && (fed[node] || self.targets.is_empty())
            }
            _ => false,
        };
        graph.with_dependencies(program.nodes.iter().enumerate().map(is_wanted).collect())
    }

    pub fn is_partial(&self) -> bool {
        !self.targets.is_empty() || !self.excludes.is_empty()
    }

    pub fn reaches(&self, node: NodeId) -> bool {
        self.reach[node] != Reach::Nothing
    }

    pub fn admits(&self, node: NodeId, instance: &ResourceInstance) -> bool {
        let is_in = |list: &[Target]| list.iter().any(|target| target.contains(instance));
        match self.reach[node] {
            Reach::Nothing => false,
            Reach::Listed => {
                !is_in(self.excludes) && (self.targets.is_empty() || is_in(self.targets))
            }
            Reach::Everything => true,
        }
    }
}

fn has_key(target: &Target) -> bool {
    let own = matches!(target, Target::Resource(instance) if instance.key != InstanceKey::None);
    own || target.module().steps().iter().any(|step| step.key != InstanceKey::None)
}

fn touched(
    program: &Program<'_>,
    targets: &[Target],
    counts: impl Fn(&Target) -> bool,
) -> Vec<bool> {
    let is_touched = |resource: &ResourceNode<'_>| {
        targets.iter().any(|it| counts(it) && it.touches(&resource.addr))
    };
    (0..program.nodes.len()).map(|node| program.resource(node).is_some_and(is_touched)).collect()
}

fn reach_by(named: &[bool], related: &[bool], of_related: Reach, of_others: Reach) -> Vec<Reach> {
    let reach = |pair| match pair {
        (&true, _) => Reach::Listed,
        (_, &true) => of_related,
        _ => of_others,
    };
    named.iter().zip(related).map(reach).collect()
}
